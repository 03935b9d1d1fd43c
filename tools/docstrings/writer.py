"""Writes shared descriptions into the docstrings of the package's source.

An argument or result gets the shared text if its docstring leaves it out, or has words that another
docstring has too. Words that stand in one place only are that function's own, and stay.
"""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from . import table
from .docstring import Docstring, wrapped
from .interface import Item, items
from .shared import AUTOMATIC, SHARED, TAKE_PARAMETERS


def _matches(item: Item, patterns: str) -> bool:
    return any(fnmatchcase(item.key, pattern) for pattern in patterns.split())


def shared_text(item: Item, name: str) -> str | None:
    """What `shared.py` says of an argument, or of a result such as `-> Self`."""
    found = (
        texts[name] for patterns, texts in SHARED if name in texts and _matches(item, patterns)
    )
    return next(found, None)


def _table_text(item: Item, name: str) -> str | None:
    is_xgboost, arguments = item.key.startswith("xgboost."), item.arguments
    if not _matches(item, TAKE_PARAMETERS) or name not in table.by_name(is_xgboost):
        return None
    parameter = table.by_name(is_xgboost)[name]
    # `weight`, for one, is also a name for a column of a file.
    if parameter.section == "Data files":
        return None
    with_default = arguments[name].default is None and not _matches(item, AUTOMATIC)
    return table.describe(name, arguments, is_xgboost, with_default)


def _result_heading(item: Item) -> str:
    return "Yields" if (item.result() or "").startswith("Iterator") else "Returns"


def descriptions(item: Item) -> dict[str, str]:
    """The lines that an item's source has for each argument, and for its result."""
    docstring = Docstring.parse(ast.get_docstring(item.node))
    result = docstring.sections.get(_result_heading(item))
    return docstring.entries("Args") | ({f"-> {item.result()}": result} if result else {})


def _words(lines: str) -> str:
    return " ".join(lines.split())


def _completed(item: Item, uses: Counter[str]) -> Docstring:
    docstring, written = Docstring.parse(ast.get_docstring(item.node)), descriptions(item)
    margin = item.node.body[0].col_offset

    def lines(name: str, label: str | None) -> str:
        own, text = written.get(name), shared_text(item, name)
        if text is None:
            text = _table_text(item, name)
        elif own and uses[_words(own)] == 1 and not _words(own).endswith(_words(text)):
            text = None
        return wrapped(text, margin, label) if text else own or ""

    fields = docstring.entries("Attributes") if hasattr(item.value, "__match_args__") else {}
    entries = (lines(name, name) for name in item.arguments if name not in fields)
    docstring.sections["Args"] = "\n".join(filter(None, entries))
    if item.result():
        docstring.sections[_result_heading(item)] = lines(f"-> {item.result()}", None)
    return docstring


def rewritten(docstrings: list[tuple[Item, Docstring]]) -> Iterator[tuple[Path, str]]:
    """The text of each file, with these docstrings in place of the present ones."""
    for path in {item.path for item, _ in docstrings}:
        lines = path.read_text(encoding="utf-8").split("\n")
        here = [(item.node.body[0], new) for item, new in docstrings if item.path == path]
        for old, new in sorted(here, key=lambda pair: -pair[0].lineno):
            lines[old.lineno - 1 : old.end_lineno] = [new.source(old.col_offset)]
        yield path, "\n".join(lines)


def files() -> dict[Path, str]:
    """What each source file with something public in it should hold."""
    public = [item for item in items() if ast.get_docstring(item.node)]
    uses = Counter(_words(lines) for item in public for lines in descriptions(item).values())
    return dict(rewritten([(item, _completed(item, uses)) for item in public]))
