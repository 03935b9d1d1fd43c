"""Pieces of the Markdown that MyST reads."""

from __future__ import annotations

import re
from collections.abc import Iterable


def code_block(text: str, language: str | None) -> str:
    """A fenced block, whatever backticks the text has."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language or ''}\n{text.rstrip()}\n{fence}\n"


def toctree(pages: Iterable[str], caption: str | None = None) -> str:
    """Puts pages in the sidebar, below the page that holds this."""
    options = [":hidden:", *([f":caption: {caption}"] if caption else [])]
    return code_block("\n".join([*options, "", *pages]), "{toctree}")


def found_by(names: Iterable[str]) -> str:
    """Makes the next paragraph the first result of a search for any of the names."""
    return "".join(code_block("", f"{{index}} ! {name}") for name in names)


def list_of_pages(pages: list[tuple[str, str, str]]) -> str:
    """Links to pages, each a name, a path and a summary, which go in the sidebar too."""
    items = "".join(f"- [`{name}`]({path}): {summary}\n" for name, path, summary in pages)
    return f"{items}\n" + toctree(f"{name} <{path}>" for name, path, _ in pages)
