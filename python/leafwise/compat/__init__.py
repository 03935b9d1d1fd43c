"""Lets tools that insist on the name `lightgbm` or `xgboost` find leafwise under it."""

from __future__ import annotations

from . import _alias
from ._libraries import LIGHTGBM, XGBOOST
from ._pickles import _new as _new
from ._pickles import _new_renamed as _new_renamed

__all__ = ["install_as_lightgbm", "install_as_xgboost"]


def install_as_lightgbm() -> None:
    """Makes `import lightgbm` give leafwise, in this process and in its workers.

    Call it before importing the tools that need it. The workers are those that `multiprocessing`,
    `concurrent.futures` and joblib start from now on. Nothing on disk changes, and other programs
    are not affected. Pickles still refer to leafwise, so they open without this call.

    Raises:
        RuntimeError: LightGBM itself is already imported.
    """
    _alias.install(LIGHTGBM)


def install_as_xgboost() -> None:
    """Makes `import xgboost` give `leafwise.xgboost`, in this process and in its workers.

    It works as `install_as_lightgbm` does, and a program may call both.

    Raises:
        RuntimeError: XGBoost itself is already imported.
    """
    _alias.install(XGBOOST)
