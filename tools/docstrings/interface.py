"""The package's public classes, functions, methods and properties, and where they are written."""

from __future__ import annotations

import ast
import importlib
import inspect
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from .table import ROOT

PACKAGE = ROOT / "python/leafwise"
Definition = ast.ClassDef | ast.FunctionDef
# Classes that users are handed, though no module exports them.
_RESULTS = (
    "_auto_summary.AutoMember",
    "_auto_summary.AutoSummary",
    "callback.CallbackEnv",
    "xgboost._matrix.Categories",
    "xgboost.training.CVPack",
)


@dataclass(frozen=True)
class Item:
    """Something public. `key` is its module and qualified name, as in `_forest.Forest.predict`."""

    key: str
    value: Any
    path: Path
    node: Definition

    @cached_property
    def arguments(self) -> dict[str, inspect.Parameter]:
        """What a caller can pass, by the names that a docstring gives them."""
        is_class = inspect.isclass(self.value)
        if isinstance(self.value, property) or (is_class and not _has_constructor(self.value)):
            return {}
        stars = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
        return {
            stars.get(each.kind, "") + name: each
            for name, each in inspect.signature(self.value).parameters.items()
            if name not in ("self", "cls") and not name.startswith("_")
        }

    def result(self) -> str | None:
        """The annotated result of a function or method that has one."""
        if isinstance(self.node, ast.ClassDef) or isinstance(self.value, property):
            return None
        annotation = "Any" if self.node.returns is None else ast.unparse(self.node.returns)
        return None if annotation in ("None", "Iterator[None]") else annotation


def _has_constructor(kind: type) -> bool:
    return inspect.isfunction(inspect.getattr_static(kind, "__init__")) or hasattr(kind, "_fields")


@cache
def definitions(path: Path) -> dict[str, Definition]:
    """A file's classes, functions and methods, by qualified name. A getter hides its setter."""
    found: dict[str, Definition] = {}

    def visit(body: list[ast.stmt], prefix: str) -> None:
        for node in body:
            if isinstance(node, Definition):
                if "overload" not in map(ast.unparse, node.decorator_list):
                    found.setdefault(prefix + node.name, node)
                if isinstance(node, ast.ClassDef):
                    visit(node.body, f"{node.name}.")

    visit(ast.parse(path.read_text(encoding="utf-8")).body, "")
    return found


def _module_name(path: Path) -> str:
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(
        ".__init__"
    )


def _exported() -> Iterator[Any]:
    for path in sorted(PACKAGE.rglob("*.py")):
        if "._" not in (name := _module_name(path)):
            module = importlib.import_module(name)
            yield from (getattr(module, each) for each in getattr(module, "__all__", ()))
    for dotted in _RESULTS:
        module_name, _, name = dotted.rpartition(".")
        yield getattr(importlib.import_module(f"leafwise.{module_name}"), name)


def items() -> list[Item]:
    """All that is public and written in Python. An inherited member comes once."""
    exported, found = list(_exported()), {}
    # Classes take the `__module__` that pickles should name, so that cannot find their source.
    homes = {
        id(getattr(module, name)): (path, name)
        for path in PACKAGE.rglob("*.py")
        if (module := sys.modules.get(_module_name(path)))
        for name in definitions(path)
        if "." not in name
    }

    def add(value: Any, path: Path, name: str) -> None:
        if node := definitions(path).get(name):
            key = f"{_module_name(path)}.{name}".removeprefix("leafwise.")
            found[key] = Item(key, value, path, node)

    for value in (each for each in exported if id(each) in homes):
        add(value, *homes[id(value)])
        for ancestor in getattr(value, "__mro__", ()):
            if id(ancestor) in homes:
                path, owner = homes[id(ancestor)]
                for name, member in vars(ancestor).items():
                    if not name.startswith("_"):
                        add(getattr(member, "__func__", member), path, f"{owner}.{name}")
    return list(found.values())
