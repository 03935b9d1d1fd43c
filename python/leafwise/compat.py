"""Lets tools that insist on the name `lightgbm` find leafwise under it."""

from __future__ import annotations

import copyreg
import importlib
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

__all__ = ["install_as_lightgbm"]

_LIGHTGBM_VERSION = "4.7.0"
_SUBMODULES = ("basic", "callback", "engine", "plotting", "sklearn")
# MLflow and skforecast recognise these classes by the dotted name alone.
_RENAMED = {
    "basic": ("Booster",),
    "sklearn": ("LGBMClassifier", "LGBMModel", "LGBMRanker", "LGBMRegressor"),
}


class _Alias(ModuleType):
    """The package under LightGBM's name, reporting the version whose interface it has."""

    def __getattr__(self, name: str) -> Any:
        # What the package loads only on demand, such as the Dask estimators.
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(sys.modules["leafwise"], name)


class _DaskImporter(MetaPathFinder, Loader):
    """Gives `lightgbm.dask` when it is asked for, since Dask is slow to import, or absent."""

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return ModuleSpec(fullname, self) if fullname == "lightgbm.dask" else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module("leafwise.dask")


def install_as_lightgbm() -> None:
    """Makes `import lightgbm` give leafwise for the rest of this process.

    Call it before importing the tools that need it. Nothing on disk changes, and pickles still
    refer to leafwise, so they open in a process that has not made this call.
    """
    present = sys.modules.get("lightgbm")
    if isinstance(present, _Alias):
        return
    if present is not None:
        raise RuntimeError(
            "LightGBM itself is already imported, and whatever imported it would go on using it. "
            "Call install_as_lightgbm() before those imports, or hand the tool "
            "booster.to_lightgbm()."
        )

    modules = {name: importlib.import_module(f"leafwise.{name}") for name in _SUBMODULES}
    alias = _Alias("lightgbm", "leafwise, under LightGBM's name.")
    alias.__spec__ = ModuleSpec("lightgbm", None, is_package=True)
    # Optuna reads the module's own dictionary, so no name can be left to load lazily.
    package = sys.modules["leafwise"]
    vars(alias).update({name: getattr(package, name) for name in package.__all__}, **modules)
    vars(alias).update(__all__=package.__all__, __path__=[], __version__=_LIGHTGBM_VERSION)
    sys.modules["lightgbm"] = alias
    sys.modules.update({f"lightgbm.{name}": module for name, module in modules.items()})
    # The importer outlives an alias that was taken out of `sys.modules`, as test fixtures do.
    if not any(isinstance(finder, _DaskImporter) for finder in sys.meta_path):
        sys.meta_path.append(_DaskImporter())

    for module, names in _RENAMED.items():
        for name in names:
            renamed = getattr(modules[module], name)
            renamed.__module__ = f"lightgbm.{module}"
            copyreg.pickle(renamed, _reduce_under_own_name)
    # Without this, onnxmltools loads LightGBM's C library to dump the model.
    modules["basic"].Booster.is_mock = True
    # MLflow's autolog finds the estimators through this private name of LightGBM's.
    vars(modules["sklearn"])["_LGBMModelBase"] = modules["sklearn"].LGBMModel.__base__


def _reduce_under_own_name(instance: Any) -> tuple[Any, ...]:
    return _new, (type(instance).__name__,), instance.__getstate__()


def _new(name: str) -> Any:
    """An empty instance of a class of the package. Pickles refer to this function by name."""
    return object.__new__(getattr(sys.modules["leafwise"], name))
