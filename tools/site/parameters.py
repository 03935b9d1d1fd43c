"""A Sphinx extension for the page of parameters.

Its tables of five columns are too wide for the site, so they become lists. A search for a
parameter, or for an alias, leads to its entry.
"""

from __future__ import annotations

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx


def _entry(cells: dict[str, nodes.Element]) -> nodes.definition_list_item:
    """One parameter, from the text of its row under each heading."""
    name, meaning = cells.pop("Name"), cells.pop("Meaning")
    spellings = [*name.findall(nodes.literal), *cells["Aliases"].findall(nodes.literal)]
    anchor = f"parameter-{spellings[0].astext()}"
    index = [("single", each.astext(), anchor, "main", None) for each in spellings]
    facts = nodes.paragraph(classes=["parameter-facts"])
    for heading, text in cells.items():
        if text.astext():
            facts += [nodes.Text(f"{heading}: "), *text.children, nodes.Text(". ")]
    return nodes.definition_list_item(
        "",
        nodes.term("", "", *name.children, ids=[anchor]),
        nodes.definition("", addnodes.index(entries=index), meaning, facts),
    )


def _replace_tables(app: Sphinx, page: nodes.document) -> None:
    if app.env.docname != "docs/parameters":
        return
    for table in list(page.findall(nodes.table)):
        header, *rows = table.findall(nodes.row)
        headings = [cell.astext() for cell in header]
        if "Aliases" in headings:
            entries = [_entry(dict(zip(headings, row.findall(nodes.paragraph)))) for row in rows]
            table.replace_self(nodes.definition_list("", *entries))


def setup(app: Sphinx) -> None:
    """Sphinx calls this as it loads the extension."""
    app.connect("doctree-read", _replace_tables, priority=100)
