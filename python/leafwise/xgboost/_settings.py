"""Parameters as XGBoost's users give them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any


def as_dict(params: Any) -> dict[str, Any]:
    """A dict or a list of pairs as a dict, in which the metrics of several pairs add up."""
    pairs = params.items() if isinstance(params, Mapping) else params or ()
    return merged({}, pairs)


def merged(settings: dict[str, Any], pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """The later of two names for one parameter wins, so a changed one moves to the end."""
    settings = dict(settings)
    for name, value in pairs:
        earlier = settings.pop(name, None)
        if name == "eval_metric" and value is not None:
            metrics = [value] if isinstance(value, str) or callable(value) else value
            value = list(dict.fromkeys([*(earlier or ()), *metrics]))
        if value is not None:
            settings[name] = value
    return settings


def by_position(settings: dict[str, Any], names: list[str] | None) -> dict[str, Any]:
    """The same, with constraints that name features turned into positions."""
    positions = {name: position for position, name in enumerate(names or ())}

    def position(feature: Any) -> Any:
        if isinstance(feature, str) and feature not in positions:
            raise ValueError(f"a constraint names {feature!r}, which is not a feature's name")
        return positions.get(feature, feature)

    settings = dict(settings)
    if isinstance(monotone := settings.get("monotone_constraints"), Mapping):
        signs = {position(feature): sign for feature, sign in monotone.items()}
        width = max(signs, default=-1) + 1
        settings["monotone_constraints"] = [signs.get(column, 0) for column in range(width)]
    if not isinstance(lists := settings.get("interaction_constraints", ""), str):
        settings["interaction_constraints"] = [list(map(position, each)) for each in lists]
    return settings
