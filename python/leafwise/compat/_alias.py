"""Puts a package of ours under another library's name, here and in worker processes."""

from __future__ import annotations

import importlib
import multiprocessing
import sys
import warnings
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from . import _pickles
from ._libraries import LIBRARIES, Library

_ON_DEMAND = {
    f"{library.name}.{name}": own_name
    for library in LIBRARIES.values()
    for name, own_name in library.modules_on_demand.items()
}


class _Alias(ModuleType):
    """A package of ours under the library's name."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        library = LIBRARIES[self.__name__]
        if name in library.modules_on_demand:
            return importlib.import_module(f"{library.name}.{name}")
        # What the package loads only on demand, such as the Dask estimators.
        return getattr(sys.modules[library.package], name)


class _Importer(MetaPathFinder, Loader):
    """Gives the submodules of an alias that are imported only on demand."""

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        """A specification of this loader's, for one of those submodules."""
        is_ours = fullname in _ON_DEMAND and _is_installed(fullname.partition(".")[0])
        return ModuleSpec(fullname, self) if is_ours else None

    def exec_module(self, module: ModuleType) -> None:
        """Puts our module in the place of the empty one."""
        sys.modules[module.__name__] = importlib.import_module(_ON_DEMAND[module.__name__])


def _is_installed(name: str) -> bool:
    return isinstance(sys.modules.get(name), _Alias)


def install(library: Library) -> None:
    """Makes importing the library give our package. A second call does nothing."""
    if _is_installed(library.name):
        return
    if sys.modules.get(library.name) is not None:
        raise RuntimeError(
            f"{library.title} itself is already imported, and whatever imported it would go on "
            f"using it. Call install_as_{library.name}() before those imports, or hand the tool "
            f"model.to_{library.name}()."
        )
    _add_modules(library)
    for name in library.classes:
        kind = library.own_class(name)
        kind.__module__ = library.module_of(name)
        _pickles.keep_own_name(kind, library.name)
    library.add_private_names()
    _pass_on_to_workers(library)


def _add_modules(library: Library) -> None:
    package = importlib.import_module(library.package)
    modules = {
        name: importlib.import_module(f"{library.package}.{name}") for name in library.modules
    }
    alias = _Alias(library.name, f"{library.package}, under {library.title}'s name.")
    alias.__spec__ = ModuleSpec(library.name, None, is_package=True)
    # Optuna reads the module's own dictionary, so no name can be left to load lazily.
    vars(alias).update({name: getattr(package, name) for name in package.__all__}, **modules)
    version = library.version or package.__version__
    vars(alias).update(__all__=package.__all__, __path__=[], __version__=version)
    sys.modules[library.name] = alias
    sys.modules.update({f"{library.name}.{name}": module for name, module in modules.items()})
    # The importer outlives an alias that was taken out of `sys.modules`, as test fixtures do.
    if not any(isinstance(finder, _Importer) for finder in sys.meta_path):
        sys.meta_path.append(_Importer())


class _InstallWhenUnpickled:
    """Installs an alias in the process that unpickles it."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __reduce__(self) -> tuple[Any, ...]:
        return _install_in_worker, (self.name,)


def _install_in_worker(name: str) -> _InstallWhenUnpickled:
    try:
        install(LIBRARIES[name])
    except RuntimeError as error:
        # A pool replaces a worker that dies while starting, for ever.
        warnings.warn(f"This worker has no alias. {error}", RuntimeWarning, stacklevel=1)
    return _InstallWhenUnpickled(name)


def _pass_on_to_workers(library: Library) -> None:
    # Each `Process`, loky's too, copies its parent's `_config`, and a spawned one is unpickled
    # before its task. Unlike the environment or a file, that reaches no other program.
    process: Any = multiprocessing.current_process()
    process._config[f"leafwise as {library.name}"] = _InstallWhenUnpickled(library.name)
    # joblib keeps its workers between calls, unless their arguments have changed.
    executors: Any = sys.modules.get("joblib.executor")
    if getattr(executors, "_executor_args", None):
        executors._executor_args = {}
