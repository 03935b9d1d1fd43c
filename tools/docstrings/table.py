"""The core's parameter table, read from the page that the core writes of it."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Parameter:
    name: str
    section: str
    is_ours: bool
    default: str
    takes: str
    help: str
    aliases: tuple[str, ...]


def _codes(text: str) -> list[str]:
    return re.findall(r"`([^`]+)`", text)


@cache
def _page() -> str:
    return (ROOT / "docs/parameters.md").read_text(encoding="utf-8")


def _rows() -> Iterable[tuple[str, list[str]]]:
    """The cells of each row, with the heading above it."""
    for section in _page().split("\n## ")[1:]:
        heading, *lines = section.splitlines()
        yield from ((heading, line[2:-2].split(" | ")) for line in lines if line.startswith("| `"))


@cache
def parameters() -> list[Parameter]:
    """Every parameter, in the order of the page."""
    found = []
    for heading, cells in _rows():
        if len(cells) == 5:
            name, default, takes, meaning, aliases = cells
            # Links lead to other pages, which help() and R do not have.
            meaning = re.sub(r"; see \[.*?\]\(.*?\)", "", meaning)
            meaning = re.sub(r"\[([^]]*)\]\(.*?\)", r"\1", meaning)
            row = (default.strip("`"), takes, meaning, tuple(_codes(aliases)))
            found.append(Parameter(_codes(name)[0], heading, "†" in name, *row))
    return found


@cache
def by_name(is_xgboost: bool = False) -> dict[str, Parameter]:
    """The parameters under each of their names, in LightGBM's interface or in XGBoost's."""
    if not is_xgboost:
        return {name: each for each in parameters() for name in (each.name, *each.aliases)}
    native = by_name()
    kept = _codes(_page().partition("These keep their names:")[2].partition("\n")[0])
    renamed = [cells for heading, cells in _rows() if heading == "XGBoost's names"]
    return {name: native[name] for name in kept} | {
        name: native[_codes(ours)[0]] for theirs, ours in renamed for name in _codes(theirs)
    }


def _default(parameter: Parameter, is_xgboost: bool) -> str:
    """The default as Python spells it, or nothing."""
    changed = _codes(_page().partition("These defaults differ:")[2].partition(". ")[0])
    theirs = dict(zip(changed[::2], changed[1::2])) if is_xgboost else {}
    text = theirs.get(parameter.name, parameter.default)
    if parameter.takes == "flag":
        return text.capitalize()
    return f'"{text}"' if parameter.takes.startswith("one of") else text


def describe(name: str, others: Iterable[str], is_xgboost: bool, with_default: bool) -> str:
    """The help for an argument that is a parameter, in terms of the `others` beside it."""
    known = by_name(is_xgboost)
    parameter, spelt = known[name], {known[each].name: each for each in others if each in known}

    def applies(sentence: str) -> bool:
        if not is_xgboost:
            return "dialect" not in sentence and "leafwise.xgboost" not in sentence
        named = {each.name for each in parameters()}.intersection(_codes(sentence))
        return "dialect" not in sentence and named <= {each.name for each in known.values()}

    text = " ".join(filter(applies, re.split(r"(?<=\.) ", parameter.help)))
    text = re.sub(r"`(\w+)`", lambda code: f"`{spelt.get(code[1], code[1])}`", text)
    text, facts = text.replace("`None`", '"None"'), []
    if parameter.takes.startswith("one of "):
        words = parameter.takes.removeprefix("one of ").split(", ")
        if not all(f"`{word}`" in text for word in words):
            facts.append("one of " + ", ".join(f'"{word}"' for word in words))
    # The table's range is the wider of the two dialects'.
    elif (limits := parameter.takes.partition(", ")[2]) and "dialect" not in parameter.help:
        facts.append(f"each {limits}" if parameter.takes.startswith("list") else limits)
    if with_default and (default := _default(parameter, is_xgboost)):
        facts.append(f"by default {default}")
    note = "; ".join(facts)
    return f"{text} {note[0].upper()}{note[1:]}." if note else text
