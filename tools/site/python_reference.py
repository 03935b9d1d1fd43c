"""The Python reference: a page for each public name, which autodoc fills from its docstrings."""

from __future__ import annotations

import importlib
import inspect
from typing import Any

from docutils import nodes
from markdown_parts import list_of_pages
from sphinx import addnodes
from sphinx.application import Sphinx

MODULES = (
    "leafwise",
    "leafwise.batches",
    "leafwise.dask",
    "leafwise.xgboost",
    "leafwise.xgboost.callback",
    "leafwise.xgboost.dask",
)


def _own_members(kind: type) -> list[tuple[str, str]]:
    """The public methods and properties that our classes give this one, each with its directive."""
    members = {}
    for ancestor in reversed(kind.__mro__):
        if ancestor.__module__.startswith("leafwise"):
            members.update(vars(ancestor))
    return [
        (name, "autoproperty" if isinstance(member, property) else "automethod")
        for name, member in sorted(members.items())
        if not name.startswith("_") and (inspect.isroutine(member) or isinstance(member, property))
        # scikit-learn writes `set_fit_request` and its like into each subclass.
        if not type(member).__module__.startswith("sklearn")
    ]


def _page(full_name: str, value: Any) -> str:
    lines = [full_name, "=" * len(full_name), ""]
    if inspect.isclass(value):
        lines += [f".. autoclass:: {full_name}", ""]
        lines += [f"   .. {directive}:: {name}" for name, directive in _own_members(value)]
    else:
        lines.append(f".. autofunction:: {full_name}")
    return "\n".join([*lines, ""])


def _summary(value: Any) -> str:
    return " ".join((inspect.getdoc(value) or "").partition("\n\n")[0].split())


def pages() -> dict[str, str]:
    """The text of each page, by its path. The first is the index."""
    found, sections = {}, ["# Python\n"]
    for module_name in MODULES:
        module, rows = importlib.import_module(module_name), []
        for name in sorted(module.__all__, key=str.lower):
            value = getattr(module, name)
            if not inspect.ismodule(value):
                full_name = f"{module_name}.{name}"
                path = f"python/{full_name}.rst"
                found[path] = _page(full_name, value)
                rows.append((full_name.removeprefix("leafwise."), path, _summary(value)))
        sections.append(f"## `{module_name}`\n\n{_summary(module)}\n\n{list_of_pages(rows)}")
    return {"python.md": "\n".join(sections), **found}


def qualify_types(app: Sphinx, page: nodes.document) -> None:
    """Links a name that several modules have, such as `Booster`, to the nearest one's."""
    full_name = app.env.docname.rpartition("/")[2]
    enclosing = [name for name in MODULES if full_name.startswith(f"{name}.")]
    for link in page.findall(addnodes.pending_xref):
        for module in sorted(enclosing, key=len, reverse=True):
            if link["reftarget"] in importlib.import_module(module).__all__:
                link["reftarget"] = f"{module}.{link['reftarget']}"
