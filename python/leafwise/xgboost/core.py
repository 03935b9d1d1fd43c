"""The matrices, the booster and the error, under the module name that XGBoost gives them."""

from ._batches import DataIter, ExtMemQuantileDMatrix
from ._booster import Booster
from ._errors import XGBoostError
from ._matrix import DMatrix, QuantileDMatrix

__all__ = [
    "Booster",
    "DMatrix",
    "DataIter",
    "ExtMemQuantileDMatrix",
    "QuantileDMatrix",
    "XGBoostError",
]
