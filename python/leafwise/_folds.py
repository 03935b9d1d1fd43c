"""The rows of each fold of `cv`.

The same seed gives the folds that LightGBM gets from NumPy and scikit-learn, which is why these
are drawn here, from NumPy's generator, and not in the core.
"""

from __future__ import annotations

import heapq
from typing import Any

import numpy as np

from ._dataset import Dataset
from ._native import LightGBMError
from ._types import Array


def given(folds: Any, data: Dataset) -> list[tuple[Any, Any]]:
    """The training and validation rows that a list of pairs or a scikit-learn splitter names."""
    if hasattr(folds, "split"):
        sizes, rows = data.get_group(), data.num_data()
        query = (
            np.zeros(rows, np.int32) if sizes is None else np.repeat(np.arange(len(sizes)), sizes)
        )
        return list(folds.split(X=np.empty(rows), y=data.get_label(), groups=query))
    if not hasattr(folds, "__iter__"):
        raise AttributeError("folds must yield (train rows, test rows), or have a split method")
    return list(folds)


def drawn(
    data: Dataset, count: int, by_query: bool, stratified: bool, seed: int | None, shuffle: bool
) -> list[tuple[Any, Any]]:
    """The training and validation rows of `count` folds."""
    sizes = data.get_group() if by_query else None
    if by_query and sizes is None:
        raise LightGBMError("ranking needs queries; give the Dataset a group")
    units, noun = (data.num_data(), "rows") if sizes is None else (len(sizes), "queries")
    if not 2 <= count <= units:
        raise ValueError(f"nfold must be from 2 to the number of {noun} ({units}), but is {count}")
    random = np.random.RandomState(seed) if shuffle else None
    label = data.get_label()
    if sizes is not None:
        fold_of_row = _by_query(sizes, count)
    elif stratified and label is not None and label.ndim == 1:
        fold_of_row = _by_class(label, count, random)
    else:
        order = np.arange(units) if random is None else random.permutation(units)
        fold_of_row = np.empty(units, np.intp)
        for fold, rows in enumerate(np.array_split(order, count)):
            fold_of_row[rows] = fold
    return [
        (np.flatnonzero(fold_of_row != k), np.flatnonzero(fold_of_row == k)) for k in range(count)
    ]


def _by_query(sizes: Array, count: int) -> Array:
    """From the largest query down, each joins the fold that has the fewest rows."""
    loads = [(0, fold) for fold in range(count)]
    fold_of_query = np.empty(len(sizes), np.intp)
    for query in np.argsort(sizes, kind="stable")[::-1]:
        rows, fold_of_query[query] = loads[0]
        heapq.heapreplace(loads, (rows + int(sizes[query]), loads[0][1]))
    return np.repeat(fold_of_query, sizes)


def _by_class(label: Array, count: int, random: np.random.RandomState | None) -> Array:
    """Deals out the rows like cards, class after class in order of first appearance."""
    _, firsts, sizes = np.unique(label, return_index=True, return_counts=True)
    if np.any(label != np.trunc(label)) or sizes.max() < count:
        raise ValueError(
            "stratified folds need class labels with at least nfold rows in some class, but "
            "these labels look continuous; pass stratified=False"
        )
    rows_of_class = np.split(np.argsort(label, kind="stable"), np.cumsum(sizes)[:-1])
    fold_of_row, dealt = np.empty(len(label), np.intp), 0
    for rows in (rows_of_class[position] for position in np.argsort(firsts)):
        hand = np.sort((dealt + np.arange(len(rows))) % count)
        if random is not None:
            random.shuffle(hand)
        fold_of_row[rows], dealt = hand, dealt + len(rows)
    return fold_of_row
