"""What every estimator takes from scikit-learn, and parameters beyond a constructor's own."""

from __future__ import annotations

import inspect
import sys
from functools import cache
from typing import TYPE_CHECKING, Any

from .._keywords import ConstructorSignature
from ..basic import Booster, LightGBMError

if TYPE_CHECKING:
    from typing_extensions import Self

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.exceptions import NotFittedError
except ImportError:
    # The estimators can still be imported; making one says what to install.
    _HAS_SKLEARN = False
    BaseEstimator, ClassifierMixin, RegressorMixin = (
        type(name, (), {}) for name in ("BaseEstimator", "ClassifierMixin", "RegressorMixin")
    )
    NotFittedError = AttributeError
else:
    _HAS_SKLEARN = True

__all__ = ["BoosterEstimator", "ClassifierMixin", "NotFittedError", "RegressorMixin"]

_PICKLE_VERSION = 1


@cache
def constructor_arguments(estimator: type, skipped: type | None = None) -> tuple[str, ...]:
    """The named arguments of the constructors of a class and of its ancestors but `skipped`."""
    names = {
        argument.name
        for ancestor in estimator.__mro__
        if "__init__" in vars(ancestor) and ancestor is not skipped
        for argument in list(inspect.signature(vars(ancestor)["__init__"]).parameters.values())[1:]
        if argument.kind in (argument.POSITIONAL_OR_KEYWORD, argument.KEYWORD_ONLY)
    }
    return tuple(sorted(names))


def named_arguments(variables: dict[str, Any]) -> dict[str, Any]:
    """A method's named arguments, from its `locals()` before it has other variables."""
    others = ("self", "__class__", "kwargs")
    return {name: value for name, value in variables.items() if name not in others}


class BoosterEstimator(BaseEstimator):
    """An estimator around a booster, whose `**kwargs` are parameters like any other."""

    _Booster: Booster | None = None
    _keyword_names: tuple[str, ...] = ()

    __signature__ = ConstructorSignature()

    def __init__(self, **kwargs: Any) -> None:
        if not _HAS_SKLEARN:
            raise LightGBMError(
                f"{type(self).__name__} needs scikit-learn: run `pip install scikit-learn`"
            )
        self.set_params(**kwargs)

    @classmethod
    def _get_param_names(cls) -> list[str]:
        estimator: type = cls
        return list(constructor_arguments(estimator))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Lists the parameters.

        Args:
            deep: Whether to add the parameters of any value that is itself an estimator.

        Returns:
            The constructor's arguments, with the keywords given to it or to `set_params`.
        """
        params: dict[str, Any] = super().get_params(deep=deep)
        params.update((name, getattr(self, name)) for name in self._keyword_names)
        return params

    def set_params(self, **params: Any) -> Self:
        """Sets parameters for the next fit.

        Args:
            **params: The new values, under any of their names.

        Returns:
            The estimator itself.
        """
        named = self._get_param_names()
        for name, value in params.items():
            setattr(self, name, value)
            if name not in named and name not in self._keyword_names:
                self._keyword_names += (name,)
        return self

    def _fitted_booster(self) -> Booster:
        if self._Booster is None:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first")
        return self._Booster

    def __sklearn_clone__(self) -> Any:
        clone = super().__sklearn_clone__()
        if "skforecast" in sys.modules:
            from ..compat import _skforecast

            _skforecast.adapt_clone(clone)
        return clone

    def __sklearn_is_fitted__(self) -> bool:
        return self._Booster is not None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        tags.target_tags.required = True
        tags.target_tags.one_d_labels = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_pickle_version": _PICKLE_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        version = state.pop("_pickle_version", _PICKLE_VERSION)
        if version > _PICKLE_VERSION:
            raise LightGBMError(
                f"This {type(self).__name__} was pickled in format {version}, and this release "
                f"reads up to {_PICKLE_VERSION}: upgrade leafwise"
            )
        self.__dict__.update(state)
        if "_other_params" in state:
            # LightGBM's own pickle, opened while leafwise is installed under its name.
            self.set_params(**self.__dict__.pop("_other_params"))
            self._has_feature_names = state.get("_fitted_with_feature_names", True)
