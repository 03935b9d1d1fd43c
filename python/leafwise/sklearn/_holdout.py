"""Chooses the rows that `validation_fraction` keeps out of training."""

from __future__ import annotations

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray


def held_out_rows(
    fraction: Any,
    num_rows: int,
    seed: int,
    classes: NDArray[Any] | None = None,
    query_sizes: Any = None,
) -> NDArray[np.bool_]:
    """Marks a share of the rows, of each class's rows, or of the queries, taken whole."""
    if not isinstance(fraction, Real) or not 0 < float(fraction) < 1:
        raise ValueError(f"validation_fraction must lie between 0 and 1, got {fraction!r}.")
    # RandomState's sequence is frozen, so the same rows are held out under every NumPy.
    random = np.random.RandomState(seed % 2**32)
    if query_sizes is not None:
        sizes = np.asarray(query_sizes).astype(np.intp)
        return np.repeat(_draw(np.zeros_like(sizes), float(fraction), random, "queries"), sizes)
    strata = np.zeros(num_rows, dtype=np.intp) if classes is None else classes
    return _draw(strata, float(fraction), random, "rows")


def _draw(
    strata: NDArray[Any], fraction: float, random: np.random.RandomState, units: str
) -> NDArray[np.bool_]:
    counts = np.bincount(strata)
    # Training keeps at least one member of every stratum.
    quotas = np.minimum(np.maximum(np.round(counts * fraction), 1), counts - 1)
    if quotas.max(initial=0) < 1:
        raise ValueError(
            f"validation_fraction cannot hold out any of {len(strata)} {units} and still train "
            f"on {'every class' if len(counts) > 1 else 'the rest'}."
        )
    shuffled = random.permutation(len(strata))
    grouped = shuffled[np.argsort(strata[shuffled], kind="stable")]
    place_in_stratum = np.arange(len(strata)) - np.repeat(np.cumsum(counts) - counts, counts)
    held_out = np.empty(len(strata), dtype=np.bool_)
    held_out[grouped] = place_in_stratum < np.repeat(quotas, counts)
    return held_out
