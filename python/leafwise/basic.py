"""Datasets and boosters."""

from ._booster import Booster
from ._dataset import Dataset
from ._evaluation import EvalResult as EvalResult
from ._input import Sequence
from ._log import LGBMDeprecationWarning, register_logger
from ._native import LightGBMError

__all__ = [
    "Booster",
    "Dataset",
    "LGBMDeprecationWarning",
    "LightGBMError",
    "Sequence",
    "register_logger",
]
