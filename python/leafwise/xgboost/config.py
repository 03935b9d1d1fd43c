"""Defaults that apply to every booster whose own parameters do not set them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import MappingProxyType
from typing import Any

from .. import _native
from ._errors import XGBoostError

# The last two choose how a GPU allocates memory, and have no effect.
_DEFAULTS = {"verbosity": 1, "nthread": 0, "use_rmm": False, "use_cuda_async_pool": False}
_current: ContextVar[MappingProxyType[str, Any]] = ContextVar(
    "config", default=MappingProxyType(_DEFAULTS)
)


def get_config() -> dict[str, Any]:
    """Reads this thread's settings.

    Returns:
        A copy of them, by name.
    """
    return dict(_current.get())


def set_config(**new_config: Any) -> None:
    """Sets this thread's defaults, for every booster whose own parameters do not set them.

    Args:
        **new_config: `verbosity` (0 is silent, 1 shows warnings) or `nthread`.
    """
    changes = {name: value for name, value in new_config.items() if value is not None}
    for name in changes.keys() - _DEFAULTS.keys():
        raise XGBoostError(f"unknown setting {name}; use one of {', '.join(_DEFAULTS)}")
    if changes.get("verbosity", 0) not in range(4):
        raise XGBoostError(f"verbosity must be 0, 1, 2 or 3, not {changes['verbosity']!r}")
    _current.set(MappingProxyType({**_current.get(), **changes}))


@contextmanager
def config_context(**new_config: Any) -> Iterator[None]:
    """As `set_config`, for the length of a `with` block.

    Args:
        **new_config: `verbosity` (0 is silent, 1 shows warnings) or `nthread`.
    """
    before = _current.get()
    set_config(**new_config)
    try:
        yield
    finally:
        _current.set(before)


def build_info() -> dict[str, Any]:
    """Describes this build.

    Returns:
        XGBoost's flags for optional parts, and leafwise's version.
    """
    return {"USE_CUDA": False, "USE_NCCL": False, "LEAFWISE_VERSION": _native.__version__}
