"""What other tools expect of each library that leafwise stands in for."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any


@dataclass(frozen=True)
class Library:
    """A library, and the package of ours that has its interface."""

    title: str
    package: str
    # The release whose interface it is, unless the package reports that itself.
    version: str | None
    # Submodules that the package has under the same name.
    modules: tuple[str, ...]
    # Submodules that are slow to import or need other packages, with the full names of ours.
    modules_on_demand: dict[str, str]
    # The submodule of each class that tools recognise by its dotted name alone.
    classes: dict[str, str]
    # Gives our classes and modules the private attributes that tools read.
    add_private_names: Callable[[], None]

    @property
    def name(self) -> str:
        """The name that it is imported by."""
        return self.title.lower()

    def own_class(self, name: str) -> Any:
        """Our class of this name."""
        return getattr(importlib.import_module(self.package), name)

    def module_of(self, name: str) -> str:
        """The module that the library's class of this name reports."""
        return f"{self.name}.{self.classes[name]}"


def _add_lightgbms_private_names() -> None:
    from .. import basic, sklearn

    booster: Any = basic.Booster
    # Without this, onnxmltools loads LightGBM's C library to dump the model.
    booster.is_mock = True
    # dtreeviz reads this.
    booster._Booster__num_class = property(booster.num_model_per_iteration)
    # MLflow's autolog finds the estimators through this.
    vars(sklearn)["_LGBMModelBase"] = sklearn.LGBMModel.__base__


def _add_xgboosts_private_names() -> None:
    from ..xgboost import core

    # onnxmltools takes XGBoost for absent unless its C library has this. It never calls it.
    vars(core)["_LIB"] = SimpleNamespace(XGBoosterDumpModelEx=None)


LIGHTGBM = Library(
    title="LightGBM",
    package="leafwise",
    version="4.7.0",
    modules=("basic", "callback", "engine", "plotting", "sklearn"),
    modules_on_demand={"compat": "leafwise.compat._lightgbm_compat", "dask": "leafwise.dask"},
    classes={
        "Booster": "basic",
        "LGBMClassifier": "sklearn",
        "LGBMModel": "sklearn",
        "LGBMRanker": "sklearn",
        "LGBMRegressor": "sklearn",
    },
    add_private_names=_add_lightgbms_private_names,
)

XGBOOST = Library(
    title="XGBoost",
    package="leafwise.xgboost",
    version=None,
    modules=("callback", "config", "core", "plotting", "sklearn", "training"),
    modules_on_demand={"dask": "leafwise.xgboost.dask"},
    classes={
        "Booster": "core",
        "XGBClassifier": "sklearn",
        "XGBModel": "sklearn",
        "XGBRFClassifier": "sklearn",
        "XGBRFRegressor": "sklearn",
        "XGBRanker": "sklearn",
        "XGBRegressor": "sklearn",
    },
    add_private_names=_add_xgboosts_private_names,
)

LIBRARIES = {library.name: library for library in (LIGHTGBM, XGBOOST)}
