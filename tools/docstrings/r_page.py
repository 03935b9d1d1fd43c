"""Writes the parameter table as a page of R's help."""

from __future__ import annotations

import itertools
import re
from pathlib import Path

from . import table

_OPENING = r"""% Generated: python -m tools.docstrings
\name{lgb.parameters}
\alias{lgb.parameters}
\alias{leafwise-parameters}
\title{Parameters}
\description{
What \code{params} takes in \code{\link[=lgb.train]{lgb.train()}} and the other fitting functions.
The parameters are LightGBM's, unless marked as leafwise's own. An unknown name, or a setting that
the others leave without effect, draws a warning that gives the fix.
}"""
# R's functions have no use for these.
_LEFT_OUT = ("Linear booster", "LightGBM's sockets")


def _markup(text: str) -> str:
    return re.sub(r"`([^`]+)`", r"\\code{\1}", re.sub(r"([%\\{}])", r"\\\1", text))


def _item(parameter: table.Parameter) -> str:
    default = parameter.default.upper() if parameter.takes == "flag" else parameter.default
    notes = [
        parameter.help,
        f"Takes: {parameter.takes}.",
        f"Default: `{default}`." if default else "",
        f"Aliases: `{'`, `'.join(parameter.aliases)}`." if parameter.aliases else "",
        "It is leafwise's own." if parameter.is_ours else "",
    ]
    return rf"\item{{\code{{{parameter.name}}}}}{{{_markup(' '.join(filter(None, notes)))}}}"


def files() -> dict[Path, str]:
    """What the page should hold."""
    lines = [_OPENING]
    for section, rows in itertools.groupby(table.parameters(), lambda each: each.section):
        if section not in _LEFT_OUT:
            lines += [rf"\section{{{section}}}{{", r"\describe{", *map(_item, rows), "}", "}"]
    return {table.ROOT / "r-package/man/lgb.parameters.Rd": "\n".join([*lines, ""])}
