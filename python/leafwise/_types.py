"""Type aliases that the package's modules share."""

from __future__ import annotations

import os
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = "np.ndarray[Any, np.dtype[Any]]"
FilePath: TypeAlias = "str | os.PathLike[str]"
# A dataset, a metric, its value, whether higher is better, and its standard deviation over folds.
Score = tuple[str, str, float, bool, float | None]
