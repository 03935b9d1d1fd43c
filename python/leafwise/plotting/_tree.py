"""Diagrams of single trees."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..basic import Booster
from ._drawing import Pair, booster_of, number, require
from ._graph import markup_text, show_graph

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


def create_tree_digraph(
    booster: Any,
    tree_index: int = 0,
    show_info: list[str] | None = None,
    precision: int | None = 3,
    orientation: str = "horizontal",
    example_case: Any = None,
    max_category_values: int = 10,
    **kwargs: Any,
) -> Any:
    """One tree of a booster or estimator as a `graphviz.Digraph`.

    Parameters
    ----------
    show_info : What to add to the nodes, from "split_gain", "internal_value", "internal_count",
        "internal_weight", "leaf_count", "leaf_weight" and "data_percentage".
    precision : Decimals to show; None shows them all.
    orientation : "horizontal" or "vertical".
    example_case : One row, as an array or a frame, whose path is highlighted.
    max_category_values : The most categories to list in a node. Its tooltip lists them all.
    **kwargs : Passed to `graphviz.Digraph`.
    """
    model = booster_of(booster)
    if not -model.num_trees() <= tree_index < model.num_trees():
        raise IndexError(f"tree_index is out of range: the model has {model.num_trees()} trees.")
    iteration, place = divmod(tree_index % model.num_trees(), model.num_model_per_iteration())
    dump = model.dump_model(start_iteration=iteration, num_iteration=1)
    root = dump["tree_info"][place]["tree_structure"]
    nodes = _top_down(root)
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
    layout = {"rankdir": "LR" if orientation == "horizontal" else "TB", "nodesep": "0.1"}
    graph.attr("graph", **_unless_given(layout | {"ranksep": "0.3"}, graph.graph_attr))
    for node, parent, answer in nodes:
        name = _name(node)
        highlight = _ON_PATH if name in path else {}
        shape = {"shape": "rectangle"} if "split_index" in node else {}
        attributes = _unless_given(shape, graph.node_attr) | style.attributes(node) | highlight
        graph.node(name, **attributes)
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
    precision: int | None = 3,
    orientation: str = "horizontal",
    example_case: Any = None,
    **kwargs: Any,
) -> Axes:
    """Shows `create_tree_digraph`'s diagram on matplotlib's axes. It needs the `dot` program."""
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


def _top_down(root: Node) -> list[tuple[Node, str | None, str]]:
    """Each node, with its parent's name and the answer that leads to it, without recursion."""
    nodes: list[tuple[Node, str | None, str]] = [(root, None, "")]
    for node, _, _ in nodes:
        if "split_index" in node:
            nodes.append((node["left_child"], _name(node), "yes"))
            nodes.append((node["right_child"], _name(node), "no"))
    return nodes


def _leaf_reached(model: Booster, row: Any, iteration: int, place: int) -> int:
    shape: Sequence[int] = getattr(row, "shape", ())
    if len(shape) != 2 or shape[0] != 1:
        raise ValueError("example_case must be a single row of a two-dimensional array or a frame.")
    leaves = model.predict(row, pred_leaf=True, start_iteration=iteration, num_iteration=1)
    return int(leaves.reshape(-1)[place])


def _path_to(leaf: str, nodes: list[tuple[Node, str | None, str]]) -> set[str]:
    path = {leaf}
    for node, parent, _ in reversed(nodes):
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
    precision: int | None
    max_categories: int
    total_rows: int

    def attributes(self, node: Node) -> dict[str, str]:
        if "split_index" not in node:
            value = number(node["leaf_value"], self.precision)
            return {"label": self._label(node, f"leaf {node.get('leaf_index', 0)}: <B>{value}</B>")}
        attributes: dict[str, str] = {}
        feature = node["split_feature"]
        heading = f"<B>{markup_text(self.feature_names[feature])}</B> "
        if node["decision_type"] == "==":
            categories = self._categories(feature, str(node["threshold"]))
            shown = categories[: self.max_categories]
            if len(shown) < len(categories):
                shown.append(f"and {len(categories) - len(shown)} more")
                attributes["tooltip"] = ", ".join(categories)
            heading += f"in <B>{', '.join(shown)}</B>"
        else:
            heading += f"&#8804; <B>{number(node['threshold'], self.precision)}</B>"
        if self.constraints and self.constraints[feature]:
            direction, colour = _MONOTONE[self.constraints[feature]]
            heading += f"<BR/><I>{direction}</I>"
            attributes.update(style="filled", fillcolor=colour)
        return {"label": self._label(node, heading), **attributes}

    def _categories(self, feature: int, threshold: str) -> list[str]:
        labels = self.model._category_labels(feature) or []
        codes = [int(code) for code in threshold.split("||") if code]
        return [markup_text(labels[code] if code < len(labels) else code) for code in codes]

    def _label(self, node: Node, heading: str) -> str:
        lines = [heading]
        for key, caption in _MEASURES.items():
            if key in self.show_info and key in node:
                precision = None if caption == "rows" else self.precision
                lines.append(f"{caption}: {number(node[key], precision)}")
        if "data_percentage" in self.show_info and self.total_rows:
            lines.append(f"{_row_count(node) / self.total_rows:.2%} of data")
        return f"<{'<BR/>'.join(lines)}>"
