"""Training and prediction on a Dask cluster. The model is the one that one machine would make."""

try:
    import distributed  # noqa: F401
except ImportError as error:
    raise ImportError('leafwise.dask needs Dask: run `pip install "dask[complete]"`') from error

from ._dataset import Dataset
from ._engine import predict, train
from ._estimators import DaskLGBMClassifier, DaskLGBMRanker, DaskLGBMRegressor

__all__ = [
    "DaskLGBMClassifier",
    "DaskLGBMRanker",
    "DaskLGBMRegressor",
    "Dataset",
    "predict",
    "train",
]
