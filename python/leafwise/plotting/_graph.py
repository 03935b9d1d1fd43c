"""Graphviz: text that stays text, and a graph shown on matplotlib's axes."""

from __future__ import annotations

import io
from typing import TYPE_CHECKING, Any

from ._drawing import Pair, axes, require

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PIXELS_AN_INCH = 100
_LONGEST_SIDE = 40

# Graphviz expands \N and its like even inside markup, and its parser trips on a bare bracket.
_ESCAPES = {ord(char): f"&#{ord(char)};" for char in "<>&\"'[]"} | {ord("\\"): "\\\\"}


def markup_text(text: Any) -> str:
    """Text for an HTML-like label, which may hold no control character and no empty element."""
    visible = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))
    return visible.translate(_ESCAPES) or " "


def show_graph(graph: Any, ax: Axes | None, figsize: Pair | None, dpi: int | None) -> Axes:
    """Renders a graph with the `dot` program and shows the picture.

    A new figure takes the picture's own size, so that its text can be read.
    """
    picture = require("matplotlib.image").imread(io.BytesIO(graph.pipe(format="png")))
    height, width = picture.shape[:2]
    pixels_an_inch = max(_PIXELS_AN_INCH, width / _LONGEST_SIDE, height / _LONGEST_SIDE)
    target = axes(ax, figsize or (width / pixels_an_inch, height / pixels_an_inch), dpi)
    if ax is None:
        target.set_position((0, 0, 1, 1))
    target.imshow(picture)
    target.set_axis_off()
    return target
