"""A booster at a glance: one line in a terminal, a small card in a notebook."""

from __future__ import annotations

from html import escape
from typing import TYPE_CHECKING

import numpy as np

from . import _native, _params

if TYPE_CHECKING:
    from ._auto_summary import AutoSummary
    from ._forest import Forest

_TOP_FEATURES = 10
_LONGEST_TEXT = 40
_CELL = "padding:2px 10px 2px 0;text-align:left;border:0;background:none;white-space:nowrap"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _objective(model: _native.Model) -> str:
    return model.objective().replace("custom", "custom objective")


def as_line(booster: Forest) -> str:
    model = booster._model()
    rounds, features = (
        _count(model.num_iterations(), "round"),
        _count(model.num_features(), "feature"),
    )
    return f"<leafwise.Booster: {_objective(model)}, {rounds}, {features}>"


def _text(value: object) -> str:
    """Any value as text that a page shows as it is, shortened but whole in its tooltip."""
    text = str(value)
    short = text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 1] + "…"
    return f'<span title="{escape(text[:1000])}">{escape(short)}</span>'


def _section(title: str, rows: list[tuple[str, ...]]) -> str:
    """A titled table. The cells are markup already."""
    if not rows:
        return ""
    cells = ("".join(f'<td style="{_CELL}">{cell}</td>' for cell in row) for row in rows)
    body = "".join(f'<tr style="background:none">{row}</tr>' for row in cells)
    return (
        f'<div><div style="font-weight:600;margin-bottom:4px">{title}</div>'
        f'<table style="border-collapse:collapse;margin:0;font:inherit;color:inherit">'
        f"{body}</table></div>"
    )


def _facts(booster: Forest, model: _native.Model) -> list[tuple[str, ...]]:
    leaves = model.leaf_counts()
    facts: list[tuple[str, ...]] = [("Rounds", f"{model.num_iterations():,}")]
    if booster.best_iteration > 0:
        facts.append(("Best round", f"{booster.best_iteration:,}"))
    if model.num_outputs() > 1:
        facts.append(("Outputs", f"{model.num_outputs():,}"))
    if leaves:
        facts.append(("Leaves a tree", f"{np.mean(leaves):.1f} (at most {max(leaves):,})"))
    used = np.count_nonzero(booster.feature_importance())
    facts.append(("Features used", f"{used:,} of {model.num_features():,}"))
    for dataset, scores in booster.best_score.items():
        facts += [(_text(f"{dataset} {name}"), f"{value:.6g}") for name, value in scores.items()]
    return facts


def _importances(booster: Forest) -> list[tuple[str, ...]]:
    gains, names = booster.feature_importance("gain"), booster.feature_name()
    rows: list[tuple[str, ...]] = []
    for feature in np.argsort(-gains, kind="stable")[:_TOP_FEATURES]:
        if gains[feature] > 0:
            width = max(120 * gains[feature] / gains.max(), 1)
            bar = f'<div style="width:{width:.0f}px;height:10px;background:#3a9a5c"></div>'
            rows.append((_text(names[feature]), bar, f"{gains[feature] / gains.sum():.1%}"))
    return rows


def _changed_parameters(booster: Forest) -> list[tuple[str, ...]]:
    defaults = _native.Params({})
    hidden = ("objective", "num_iterations", "verbosity", "categorical_feature")
    shown = _params.without(booster.params, *hidden)
    return [
        (_text(name), _text(", ".join(map(str, value)) if isinstance(value, list) else value))
        for name, value in shown.items()
        if value is not None and _params.is_known(name) and str(value) != str(defaults[name])
    ]


def _choices(summary: AutoSummary) -> str:
    score = "undefined" if summary.score is None else f"{summary.score:.6g}"
    facts: list[tuple[str, ...]] = [
        ("Effort", _text(summary.effort + ("" if summary.is_complete else ", stopped early"))),
        (_text(f"Held-out {summary.metric}"), score),
        ("Folds", f"{summary.folds:,}"),
    ]
    if summary.classes:
        facts.append(("Classes", _text(", ".join(summary.classes))))
    members: list[tuple[str, ...]] = [
        (
            f"{member.weight:.0%}",
            f"{_count(member.rounds, 'round')} at {member.learning_rate:.3g}",
            _text(member.parameters),
        )
        for member in summary.members
    ]
    return _section("Automatic mode", facts) + _section("Blend", members)


def as_html(booster: Forest) -> str:
    model, summary = booster._model(), booster.summary()
    sections = (
        _section("Model", _facts(booster, model))
        + _section("Share of gain", _importances(booster))
        + (_choices(summary) if summary else _section("Parameters", _changed_parameters(booster)))
    )
    # The classes keep MathJax from reading a name with dollar signs as a formula.
    return (
        '<div class="tex2jax_ignore mathjax_ignore" style="display:inline-block;padding:10px 14px;'
        'border:1px solid #8886;border-radius:6px;font:13px/1.4 system-ui,sans-serif">'
        f'<div style="font-size:15px;margin-bottom:8px"><b>leafwise.Booster</b> · '
        f"{_text(_objective(model))}</div>"
        f'<div style="display:flex;flex-wrap:wrap;gap:8px 28px">{sections}</div></div>'
    )
