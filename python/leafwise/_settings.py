"""The command's `key=value` settings, from its arguments and from a configuration file."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from . import _log
from ._params import canonical


class Settings:
    """Text values by main parameter name. Arguments override the file, under any alias."""

    def __init__(self, arguments: Iterable[str]) -> None:
        given = _pairs((f"argument {n}", text) for n, text in enumerate(arguments, 1))
        path = given.pop("config", "")
        self._texts = {**(_read(path) if path else {}), **given}

    def take(self, name: str, default: str = "") -> str:
        """Removes a setting that the command itself acts on, and returns it."""
        return self._texts.pop(name, "") or default

    def take_flag(self, name: str) -> bool:
        text = self.take(name, "false")
        value = {"true": True, "+": True, "1": True, "false": False, "-": False, "0": False}
        if text.lower() not in value:
            raise ValueError(f"{name} must be true or false, got {text!r}")
        return value[text.lower()]

    def take_integer(self, name: str, default: int) -> int:
        text = self.take(name, str(default))
        try:
            return int(text)
        except ValueError:
            raise ValueError(f"{name} must be a whole number, got {text!r}") from None

    def params(self) -> dict[str, Any]:
        """The settings that remain, as parameters."""
        return {name: _typed(text) for name, text in self._texts.items() if text}


def _read(path: str) -> dict[str, str]:
    try:
        lines = Path(path).read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text: {error}") from None
    return _pairs((f"{path}, line {n}", line.partition("#")[0]) for n, line in enumerate(lines, 1))


def _pairs(entries: Iterable[tuple[str, str]]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for place, entry in entries:
        if not entry.strip():
            continue
        key, equals, value = (part.strip().strip("\"'") for part in entry.partition("="))
        if not key or not equals:
            raise ValueError(f"{place}: expected key=value, found {entry.strip()!r}")
        first = pairs.setdefault(canonical(key), value)
        if first != value:
            _log.warn(f"{place}: {key}={value} is ignored, as it was already set to {first}")
    return pairs


def _typed(text: str) -> Any:
    """Flags and whole numbers as such, since `train` reads some. The core parses the rest."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    return int(text) if text.removeprefix("-").isdecimal() else text
