"""Names and numbers in figures: short, never read as markup, and in a font that has them."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal

from .. import _native

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.text import Text

Precision = int | Literal["auto"] | None

# Names come from data: `$` in one must not start mathematics, nor may LaTeX read it.
AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}


def short(name: Any) -> str:
    """A name on one line, without its middle if it is long."""
    return _native.short_text(str(name))


def number(value: float, precision: Precision = "auto", digits: int = 3) -> str:
    """With `precision` decimals, with all for None, or for "auto" with `digits` significant."""
    if precision == "auto":
        return _native.short_number(value, digits)
    return str(value) if precision is None else f"{value:.{precision}f}"


def filled(template: str | None, placeholder: str, name: Any) -> str | None:
    """A title with a name put in. The title may hold mathematics; the name stays text."""
    return template and template.replace(placeholder, short(name).replace("$", r"\$"))


def legend(ax: Axes, handles: Sequence[Any], names: Sequence[str], **options: Any) -> None:
    """A legend with every name as it is: matplotlib would drop those that start with `_`."""
    for text, name in zip(ax.legend(handles, ["-"] * len(names), **options).get_texts(), names):
        text.set(text=short(name), **AS_TEXT)


def add_fallback_fonts(texts: Iterable[Text]) -> None:
    """Lets each text use installed fonts that have the characters which its own font lacks."""
    for text in texts:
        if not text.get_text().isascii():
            own = importlib.import_module("matplotlib.font_manager").findfont(
                text.get_fontproperties()
            )
            lacking = {ord(char) for char in text.get_text()} - _characters(own)
            others = {family for code in lacking if (family := _family_with(code))}
            if others:
                text.set_fontfamily([*text.get_fontfamily(), *sorted(others)])


@functools.lru_cache(maxsize=8)
def _characters(font: str) -> frozenset[int]:
    return frozenset(importlib.import_module("matplotlib.ft2font").FT2Font(font).get_charmap())


_found_fonts: dict[str, str] = {}


@functools.cache
def _family_with(code: int) -> str | None:
    # A font that served before is likely to serve again, and opening every font is slow.
    for path, family in _found_fonts.items():
        if code in _characters(path):
            return family
    fonts = importlib.import_module("matplotlib.font_manager").fontManager.ttflist
    for font in sorted(fonts, key=lambda font: ("Sans" not in font.name, font.name)):
        # This font has a placeholder for every character.
        if font.style != "normal" or font.weight != 400 or font.name.startswith("Last Resort"):
            continue
        try:
            has_character = code in _characters(font.fname)
        except (OSError, RuntimeError):
            continue
        if has_character:
            return str(_found_fonts.setdefault(font.fname, font.name))
    return None
