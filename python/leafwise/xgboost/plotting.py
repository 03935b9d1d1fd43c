"""Pictures of a booster or an estimator."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING, Any

from ..plotting._drawing import Pair, axes, finish, require, size_for_lines
from ..plotting._graph import show_graph
from ..plotting._importance import draw_bars
from ..plotting._text import number, short
from ._booster import Booster

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["plot_importance", "plot_tree", "to_graphviz"]

# The first six codes of a categorical split, and the others if they are many.
_LONG_SET = re.compile(r"(:\{\d+(?:,\d+){5})((?:,\d+){4,})\}")


def _booster_of(model: Any) -> Booster:
    booster = model.get_booster() if hasattr(model, "get_booster") else model
    if not isinstance(booster, Booster):
        raise ValueError(f"expected a Booster or an XGBModel, not {type(model).__name__}")
    return booster


def plot_importance(
    booster: Any,
    ax: Axes | None = None,
    height: float = 0.7,
    xlim: Pair | None = None,
    ylim: Pair | None = None,
    title: str | None = "Feature importance",
    xlabel: str | None = "Importance score",
    ylabel: str | None = "Features",
    fmap: str | os.PathLike[str] = "",
    importance_type: str = "weight",
    max_num_features: int | None = None,
    grid: bool = True,
    show_values: bool = True,
    values_format: str = "{v}",
    **kwargs: Any,
) -> Axes:
    """Draws a bar for each feature, the highest on top.

    Args:
        booster: A booster, a fitted estimator, or a dict of scores by name.
        ax: The matplotlib axes to draw on. None makes a new figure.
        height: The thickness of a bar, as a share of the space between bars.
        xlim: The two ends of the x axis. None fits them to the picture.
        ylim: The two ends of the y axis. None fits them to the picture.
        title: The title. None leaves it out.
        xlabel: The label of the x axis. None leaves it out.
        ylabel: The label of the y axis. None leaves it out.
        fmap: A file with a line for each feature: its number, name and type, between tabs. By
            default the model's own names are used.
        importance_type: "weight", "gain", "cover", "total_gain" or "total_cover", as in
            `Booster.get_score`.
        max_num_features: The most features to show.
        grid: Whether to draw grid lines.
        show_values: Whether to write each score at the end of its bar.
        values_format: The format of that text, in which `v` is the score.
        **kwargs: Arguments of `Axes.barh`, such as `color`.

    Returns:
        The axes that were drawn on.
    """
    scores = booster
    if not isinstance(scores, dict):
        scores = _booster_of(booster).get_score(fmap, importance_type)
    if not scores:
        raise ValueError("No feature has any importance, as the model has no splits.")
    names = sorted(scores, key=scores.__getitem__)[-(max_num_features or 0) :]
    values = [scores[name] for name in names]
    # Left to itself, a gain would show all 17 digits.
    shown = [number(value) if values_format == "{v}" else value for value in values]
    texts = [values_format.format(v=value) for value in shown] if show_values else []
    names = [short(name) for name in names]
    target = axes(ax, size_for_lines(names), None)
    draw_bars(target, names, values, texts, height=height, **kwargs)
    labels = {"title": title, "xlabel": xlabel, "ylabel": ylabel}
    return finish(target, ax is None, grid and "x", **labels, xlim=xlim, ylim=ylim)


def to_graphviz(
    booster: Any,
    fmap: str | os.PathLike[str] = "",
    num_trees: int | None = None,
    rankdir: str | None = None,
    yes_color: str | None = None,
    no_color: str | None = None,
    condition_node_params: dict[str, Any] | None = None,
    leaf_node_params: dict[str, Any] | None = None,
    with_stats: bool = False,
    tree_idx: int = 0,
    **kwargs: Any,
) -> Any:
    """Describes one tree for Graphviz.

    Args:
        booster: A booster or a fitted estimator.
        fmap: A file with a line for each feature: its number, name and type, between tabs. By
            default the model's own names are used.
        num_trees: The older name of `tree_idx`.
        rankdir: The direction in which the tree grows: "TB" (the default), "LR", "BT" or "RL".
        yes_color: The colour of the edge that a row takes when a split's condition holds.
        no_color: The colour of the other edge.
        condition_node_params: Graphviz attributes for splits.
        leaf_node_params: Graphviz attributes for leaves.
        with_stats: Whether to add each node's gain and cover.
        tree_idx: The tree to draw, counting from 0.
        **kwargs: Graphviz attributes for the graph.

    Returns:
        A `graphviz.Source`, which a notebook shows as a picture.
    """
    if num_trees is not None and tree_idx not in (0, num_trees):
        raise ValueError("num_trees is the older name of tree_idx: give only one")
    graph = {"rankdir": rankdir or "TB", **kwargs}
    source = _booster_of(booster)._dump(
        fmap,
        with_stats,
        "dot",
        tree=tree_idx if num_trees is None else num_trees,
        colors=(yes_color, no_color),
        attributes=(graph, condition_node_params, leaf_node_params),
    )
    return require("graphviz").Source(_LONG_SET.sub(_shortened, source[0]))


def _shortened(codes: re.Match[str]) -> str:
    return f"{codes[1]} and {codes[2].count(',')} more}}"


def plot_tree(
    booster: Any,
    fmap: str | os.PathLike[str] = "",
    num_trees: int | None = None,
    rankdir: str | None = None,
    ax: Axes | None = None,
    with_stats: bool = False,
    tree_idx: int = 0,
    **kwargs: Any,
) -> Axes:
    """Draws the graph of `to_graphviz` on matplotlib's axes.

    Args:
        booster: A booster or a fitted estimator.
        fmap: A file with a line for each feature: its number, name and type, between tabs. By
            default the model's own names are used.
        num_trees: The older name of `tree_idx`.
        rankdir: The direction in which the tree grows: "TB" (the default), "LR", "BT" or "RL".
        ax: The matplotlib axes to draw on. None makes a new figure.
        with_stats: Whether to add each node's gain and cover.
        tree_idx: The tree to draw, counting from 0.
        **kwargs: Other arguments of `to_graphviz`.

    Returns:
        The axes that were drawn on.
    """
    chosen = {"with_stats": with_stats, "tree_idx": tree_idx, **kwargs}
    return show_graph(to_graphviz(booster, fmap, num_trees, rankdir, **chosen), ax, None, None)
