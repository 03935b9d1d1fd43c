"""Diagrams of single trees."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from .. import _native
from ..basic import Booster
from ._drawing import MISSING_THRESHOLD, Pair, booster_of, require
from ._graph import markup_text, show_graph
from ._text import Precision, number, short

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Node = dict[str, Any]

_MEASURES = {
    "split_gain": "gain",
    "internal_value": "value",
    "internal_weight": "weight",
    "internal_count": "rows",
    "leaf_weight": "weight",
    "leaf_count": "rows",
}
_MONOTONE = {1: ("increasing", "#d9f0d3"), -1: ("decreasing", "#fddbc7")}
_ON_PATH = {"color": "blue", "penwidth": "3"}
_TEXT = {"fontname": "Helvetica", "fontsize": "11"}
_BOX = {"shape": "rectangle", "margin": "0.07,0.04", "height": "0.2", **_TEXT}
_LEAF = {"style": "rounded,filled", "fillcolor": "#eeeeee", "color": "#999999"}
# Categories fill at most this many lines of this many characters.
_CATEGORY_LINES, _LINE_LENGTH = 2, 24
# LightGBM splits at zero with a threshold just beside it.
_ZERO = 1e-34


class _Visit(NamedTuple):
    """A node, with its parent's name and the answer that leads to it."""

    node: Node
    parent: str | None
    answer: str
    depth: int


def create_tree_digraph(
    booster: Any,
    tree_index: int = 0,
    show_info: list[str] | None = None,
    precision: Precision = "auto",
    orientation: str = "auto",
    example_case: Any = None,
    max_category_values: int = 10,
    *,
    max_depth: int | None = None,
    **kwargs: Any,
) -> Any:
    """One tree of a booster or estimator as a `graphviz.Digraph`.

    Args:
        booster: A booster or a fitted estimator.
        tree_index: The tree to draw, counting from 0.
        show_info: What to add to the nodes, from "split_gain", "internal_value", "internal_count",
            "internal_weight", "leaf_count", "leaf_weight" and "data_percentage".
        precision: The decimals to show. None shows all, and "auto" four digits or the whole part.
        orientation: "horizontal", "vertical", or "auto" for the one that is likely to be narrower.
        example_case: One row, as an array or a frame, whose path is highlighted.
        max_category_values: The most categories to list in a node, which has two short lines for
            them. Its tooltip lists them all.
        max_depth: How many levels of splits to draw. Each deeper branch becomes one box.
        **kwargs: Passed to `graphviz.Digraph`.

    Returns:
        The graph.
    """
    model = booster_of(booster)
    if not -model.num_trees() <= tree_index < model.num_trees():
        raise IndexError(f"tree_index is out of range: the model has {model.num_trees()} trees.")
    trees_a_round = model.num_trees() // model.current_iteration()
    iteration, place = divmod(tree_index % model.num_trees(), trees_a_round)
    dump = model.dump_model(start_iteration=iteration, num_iteration=1)
    root = dump["tree_info"][place]["tree_structure"]
    if max_depth is not None and max_depth < 0:
        raise ValueError(f"max_depth must be at least 0, got {max_depth}.")
    nodes = _top_down(root)
    drawn = [each for each in nodes if max_depth is None or each.depth <= max_depth]
    if orientation == "auto":
        orientation = _narrower(drawn)
    path = set()
    if example_case is not None:
        path = _path_to(f"leaf{_leaf_reached(model, example_case, iteration, place)}", nodes)
    style = _Style(
        model,
        dump["feature_names"],
        dump.get("monotone_constraints") or [],
        show_info or [],
        precision,
        max_category_values,
        _row_count(root),
    )

    graph = require("graphviz").Digraph(**kwargs)
    layout = {"rankdir": "LR" if orientation == "horizontal" else "TB", "nodesep": "0.12"}
    graph.attr("graph", **_unless_given(layout | {"ranksep": "0.1"}, graph.graph_attr))
    graph.attr("node", **_unless_given(_BOX, graph.node_attr))
    arrows = _TEXT | {"fontsize": "9", "arrowsize": "0.6", "color": "#777777"}
    graph.attr("edge", **_unless_given(arrows, graph.edge_attr))
    for node, parent, answer, depth in drawn:
        name, is_branch = _name(node), depth == max_depth and "split_index" in node
        highlight = _ON_PATH if name in path else {}
        is_end = is_branch or "split_index" not in node
        look = _unless_given(_LEAF, graph.node_attr) if is_end else {}
        contents = style.branch(node) if is_branch else style.attributes(node)
        graph.node(name, **look | contents | highlight)
        if parent is not None:
            graph.edge(parent, name, answer, **highlight)
    return graph


def plot_tree(
    booster: Any,
    ax: Axes | None = None,
    tree_index: int = 0,
    figsize: Pair | None = None,
    dpi: int | None = None,
    show_info: list[str] | None = None,
    precision: Precision = "auto",
    orientation: str = "auto",
    example_case: Any = None,
    **kwargs: Any,
) -> Axes:
    """Shows `create_tree_digraph`'s diagram on matplotlib's axes. It needs the `dot` program.

    A new figure is as large as the tree needs. For a large tree, pass `max_depth`.

    Args:
        booster: A booster or a fitted estimator.
        ax: The matplotlib axes to draw on. None makes a new figure.
        tree_index: The tree to draw, counting from 0.
        figsize: The width and height of a new figure, in inches.
        dpi: The dots per inch of a new figure.
        show_info: What to add to the nodes, from "split_gain", "internal_value", "internal_count",
            "internal_weight", "leaf_count", "leaf_weight" and "data_percentage".
        precision: The decimals to show. None shows all, and "auto" four digits or the whole part.
        orientation: "horizontal", "vertical", or "auto" for the one that is likely to be narrower.
        example_case: One row, as an array or a frame, whose path is highlighted.
        **kwargs: Passed to `create_tree_digraph`, such as `max_depth`.

    Returns:
        The axes that were drawn on.
    """
    graph = create_tree_digraph(
        booster, tree_index, show_info, precision, orientation, example_case, **kwargs
    )
    return show_graph(graph, ax, figsize, dpi)


def _unless_given(defaults: dict[str, str], given: dict[str, str]) -> dict[str, str]:
    return {key: value for key, value in defaults.items() if key not in given}


def _name(node: Node) -> str:
    if "split_index" in node:
        return f"split{node['split_index']}"
    return f"leaf{node.get('leaf_index', 0)}"


def _row_count(node: Node) -> int:
    return int(node.get("internal_count") or node.get("leaf_count") or 0)


def _top_down(root: Node) -> list[_Visit]:
    """Each node, level by level, without recursion."""
    nodes = [_Visit(root, None, "", 0)]
    for node, _, _, depth in nodes:
        if "split_index" in node:
            nodes.append(_Visit(node["left_child"], _name(node), "yes", depth + 1))
            nodes.append(_Visit(node["right_child"], _name(node), "no", depth + 1))
    return nodes


def _narrower(nodes: list[_Visit]) -> str:
    """A horizontal tree has a box and an arrow for each level. A vertical one leans as it falls."""
    levels, widest = nodes[-1].depth + 1, max(Counter(each.depth for each in nodes).values())
    return "horizontal" if 1.5 * levels <= widest + levels / 4 else "vertical"


def _leaf_reached(model: Booster, row: Any, iteration: int, place: int) -> int:
    shape: Sequence[int] = getattr(row, "shape", ())
    if len(shape) != 2 or shape[0] != 1:
        raise ValueError("example_case must be a single row of a two-dimensional array or a frame.")
    leaves = model.predict(row, pred_leaf=True, start_iteration=iteration, num_iteration=1)
    return int(leaves.reshape(-1)[place])


def _path_to(leaf: str, nodes: list[_Visit]) -> set[str]:
    path = {leaf}
    for node, parent, *_ in reversed(nodes):
        if parent is not None and _name(node) in path:
            path.add(parent)
    return path


@dataclass
class _Style:
    """Turns a node of a dumped tree into graphviz's attributes."""

    model: Booster
    feature_names: Sequence[str]
    constraints: Sequence[int]
    show_info: Sequence[str]
    precision: Precision
    max_categories: int
    total_rows: int

    def attributes(self, node: Node) -> dict[str, str]:
        if "split_index" not in node:
            value = number(node["leaf_value"], self.precision, digits=4)
            return {"label": self._label(node, f"leaf {node.get('leaf_index', 0)}: <B>{value}</B>")}
        attributes: dict[str, str] = {}
        feature = node["split_feature"]
        if node["decision_type"] == "==":
            codes = [float(code) for code in str(node["threshold"]).split("||") if code]
            categories = _native.value_texts(self.model._model(), feature, codes)
            lines = self._category_lines(categories)
            attributes["tooltip"] = ", ".join(map(markup_text, categories))
        else:
            lines = [self._comparison(node)]
        name = markup_text(short(self.feature_names[feature]))
        heading = [f"<B>{name}</B>", *map(markup_text, lines)]
        if feature < len(self.constraints) and self.constraints[feature]:
            direction, colour = _MONOTONE[self.constraints[feature]]
            heading.append(f"<I>{direction}</I>")
            attributes.update(style="filled", fillcolor=colour)
        return {"label": self._label(node, *heading), **attributes}

    def branch(self, node: Node) -> dict[str, str]:
        """One box for all that lies below a split."""
        visits = _top_down(node)
        values = [each.node["leaf_value"] for each in visits if "split_index" not in each.node]
        low, high = (number(pick(values), self.precision, digits=4) for pick in (min, max))
        return {"label": self._label(node, f"{len(values)} leaves: <B>{low} to {high}</B>")}

    def _comparison(self, node: Node) -> str:
        model, feature, threshold = self.model._model(), node["split_feature"], node["threshold"]
        if threshold >= MISSING_THRESHOLD:
            return "is not missing"
        is_column = feature < model.num_features()
        if is_column and model.labels_of(feature):
            text = short(*_native.value_texts(model, feature, [threshold]))
        elif is_column and _native.time_kind(model, feature):
            (text,) = _native.value_texts(model, feature, [threshold])
        else:
            text = number(0.0 if abs(threshold) < _ZERO else threshold, self.precision, digits=4)
        takes_missing = node["missing_type"] == "NaN" and node["default_left"]
        return f"≤ {text}{' or missing' * takes_missing}"

    def _category_lines(self, categories: list[str]) -> list[str]:
        """The first categories, wrapped, and a count of the others."""
        lines, shown = ["in"], 0
        for category in map(short, categories[: self.max_categories]):
            if shown and len(lines[-1]) + len(category) >= _LINE_LENGTH:
                if len(lines) == _CATEGORY_LINES:
                    break
                lines.append("")
            shown += 1
            lines[-1] = f"{lines[-1]} {category}{',' * (shown < len(categories))}".lstrip()
        rest = len(categories) - shown
        return [*lines, f"{'and ' * bool(shown)}{rest} more"] if rest else lines

    def _label(self, node: Node, *heading: str) -> str:
        lines = list(heading)
        for key, caption in _MEASURES.items():
            if key in self.show_info and key in node:
                precision = "auto" if caption == "rows" else self.precision
                lines.append(f"{caption}: {number(node[key], precision, digits=4)}")
        if "data_percentage" in self.show_info and self.total_rows:
            lines.append(f"{_row_count(node) / self.total_rows:.2%} of data")
        # Line breaks would leave no room for an underscore.
        rows = "".join(f"<TR><TD>{line}</TD></TR>" for line in lines)
        return f'<<TABLE BORDER="0" CELLSPACING="0" CELLPADDING="1">{rows}</TABLE>>'
