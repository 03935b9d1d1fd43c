"""An estimator's parameters as those of `train` and `Booster.predict`."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _native
from .._params import canonical

PREDICTION_PARAMETERS = frozenset(
    {
        "num_threads",
        "pred_early_stop",
        "pred_early_stop_freq",
        "pred_early_stop_margin",
        "predict_disable_shape_check",
    }
)


def without_shadowed_defaults(params: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    """Drops unset parameters, and each default that a keyword sets under another name."""
    given = {name: value for name, value in params.items() if value is not None}
    keywords = {canonical(name) for name in given if name not in defaults}
    return {
        name: value
        for name, value in given.items()
        if not (name in defaults and canonical(name) in keywords and value == defaults[name])
    }


def with_thread_count(params: dict[str, Any]) -> dict[str, Any]:
    """`params` with joblib's negative counts resolved, under whichever name they were given."""
    return {
        name: _thread_count(value) if canonical(name) == "num_threads" else value
        for name, value in params.items()
    }


def _thread_count(n_jobs: Any) -> Any:
    """A count for the core, to which 0 means all that it may use. As in joblib, -2 spares one."""
    if not isinstance(n_jobs, int | np.integer) or n_jobs >= 0:
        return n_jobs
    return 0 if n_jobs == -1 else max(_native.thread_count(0) + 1 + int(n_jobs), 1)


def draw_seed(generator: np.random.RandomState | np.random.Generator) -> int:
    """A seed for the core, from either kind of NumPy generator."""
    draw = generator.integers if isinstance(generator, np.random.Generator) else generator.randint
    return int(draw(2**31 - 1))
