"""Reads JSON that nests deeper than `json.loads` can go, as the dump of a very deep tree does."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from typing import Any

_BRACE_OR_TEXT = re.compile(r'"(?:[^"\\]|\\.)*"|[{}]')


def loads(text: str, object_hook: Callable[[dict[str, Any]], Any] | None) -> Any:
    try:
        return json.loads(text, object_hook=object_hook)
    except RecursionError:
        return _loads_inside_out(text, object_hook or (lambda finished: finished))


def _loads_inside_out(text: str, object_hook: Callable[[dict[str, Any]], Any]) -> Any:
    """Parses each object as it closes, with `{}` standing in for the objects inside it."""
    open_objects: list[tuple[list[str], list[Any]]] = [([], [])]
    position = 0
    for token in _BRACE_OR_TEXT.finditer(text):
        if token[0] == "{":
            open_objects[-1][0].append(text[position : token.start()] + "{}")
            open_objects.append(([], []))
            position = token.start()
        elif token[0] == "}":
            pieces, inner = open_objects.pop()
            inner.reverse()
            finished = json.loads(
                "".join(pieces) + text[position : token.end()],
                object_hook=lambda found, inner=inner: inner.pop() if inner else found,  # type: ignore[misc]
            )
            open_objects[-1][1].append(object_hook(finished))
            position = token.end()
    return open_objects[0][1][0]
