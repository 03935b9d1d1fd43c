"""A model with its parameters, and the rounds that grow it."""

from __future__ import annotations

import copy
import json
import os
from collections.abc import Callable, Iterator, Sequence
from types import EllipsisType
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _input, _log, _native
from .._types import Array, Score
from . import _settings
from ._errors import XGBoostError, translated
from ._fit import Fit
from ._matrix import DMatrix, checked_names, checked_types
from .config import get_config

if TYPE_CHECKING:
    from typing_extensions import Self

CustomObjective = Callable[[Array, DMatrix], tuple[Any, Any]]
CustomMetric = Callable[[Array, DMatrix], Any]
Evals = Sequence[tuple[DMatrix, str]]

_PICKLE_VERSION = 1


class Learner:
    """The base of `Booster`: its state, parameters, training and files."""

    _names: list[str] | None
    _types: list[str] | None
    _first_matrix: DMatrix | None

    @translated
    def __init__(
        self,
        params: Any = None,
        cache: Sequence[DMatrix] | None = None,
        model_file: Learner | bytearray | bytes | str | os.PathLike[str] | None = None,
    ) -> None:
        self._clear()
        if isinstance(model_file, Learner):
            self._copy_from(model_file)
        elif model_file is not None:
            self.load_model(model_file)
        for data in cache or ():
            self._check_matrix(data)
        self._first_matrix = cache[0] if cache else None
        self.set_param(params)

    def _clear(self) -> None:
        self._settings: dict[str, Any] = {}
        self._attributes: dict[str, str] = {}
        self._names = self._types = None
        # While there is a fit, this may be out of date; see `_model_or_none`.
        self._model: _native.XgboostModel | None = None
        self._fit: Fit | None = None
        self._first_matrix = None
        self._pending_objective: str | None = None
        self._logger = _log.Logger()
        self._num_folds: int | None = None

    def _copy_from(self, other: Learner) -> None:
        self._settings, self._attributes = copy.deepcopy(other._settings), other.attributes()
        # As in XGBoost, a copy of an updated model goes back to growing trees.
        if self._settings.pop("process_type", None) == "update":
            self._settings.pop("updater", None)
        self._names, self._types = other.feature_names, other.feature_types
        self._model = other._model_or_none()

    def _check_matrix(self, data: DMatrix) -> None:
        """Takes a matrix's feature names, or checks them."""
        if not isinstance(data, DMatrix):
            raise TypeError(f"expected a DMatrix, not a {type(data).__name__}")
        if self._names is None and self._model is None and self._fit is None:
            self._names = data.feature_names
        self._types = self._types or data.feature_types
        self._check_names(data.feature_names)

    def _check_names(self, names: list[str] | None) -> None:
        """Columns may come in any order, but must be the model's."""
        if self._names is None or names == self._names:
            return
        if names is None:
            raise ValueError(
                "data did not contain feature names, but the model expects: "
                + ", ".join(self._names)
            )
        lacking, extra = set(self._names) - set(names), set(names) - set(self._names)
        if lacking or extra:
            raise ValueError(
                f"feature_names mismatch: the data lacks {sorted(lacking)}, and has "
                f"{sorted(extra)} that the model was not trained on"
            )

    def _model_or_none(self) -> _native.XgboostModel | None:
        if self._fit is not None:
            self._model = self._fit.model()
        return self._model

    @translated
    def _require_model(self) -> _native.XgboostModel:
        if self._model is None and self._fit is None and self._first_matrix is not None:
            self._fit_on(self._first_matrix, fits_intercept=False)
        model = self._model_or_none()
        if model is None:
            raise XGBoostError("the booster has no model: train it, or call load_model")
        return model

    # Parameters.

    def _all_settings(self) -> dict[str, Any]:
        """The user's parameters, after those that the configuration and the model imply."""
        implied = {name: get_config()[name] for name in ("verbosity", "nthread")}
        if self._model is not None:
            wanted = self._settings.get("objective")
            implied.update(self._model.implied_params(wanted and str(wanted)))
        return _settings.merged(implied, self._settings.items())

    def _parse(self, settings: dict[str, Any]) -> _native.Params:
        params = _native.xgboost_params(_settings.by_position(settings, self._names))
        self._logger.verbosity = params["verbosity"]
        self._logger.warn(params.warnings)
        return params

    @translated
    def set_param(self, params: Any, value: Any = None) -> None:
        """Sets parameters.

        Args:
            params: A dict, a list of pairs, or one parameter's name.
            value: The value for that one name.
        """
        changes = _settings.as_dict({params: value} if isinstance(params, str) else params)
        fit = self._fit
        if (
            fit is not None
            and not fit.is_empty
            and all(map(_native.changes_between_rounds, changes))
        ):
            self._logger.warn(fit.trainer.update_params(changes))
        elif fit is not None and fit.is_update and "process_type" not in changes:
            raise XGBoostError(f"{', '.join(changes)} cannot change during process_type=update")
        else:
            self.reset()
        if self._model is not None and (wanted := changes.get("objective")) is not None:
            # `reg:linear` and a custom objective are both saved as the default.
            is_same = wanted in (self._model.objective, "reg:linear", "custom")
            self._pending_objective = None if is_same else wanted
        self._settings = _settings.merged(self._settings, changes.items())

    @translated
    def save_config(self) -> str:
        """Describes the parameters.

        Returns:
            JSON that `load_config` takes.
        """
        model, settings = self._model_or_none(), self._all_settings()
        config = json.loads(_native.XgboostModel.config(model, self._parse(settings)))
        return json.dumps(config | {"leafwise": settings}, default=lambda value: value.tolist())

    @translated
    def load_config(self, config: str) -> None:
        """Takes saved parameters.

        Args:
            config: What `save_config` gave, here or in XGBoost.
        """
        own = json.loads(config).get("leafwise")
        self.set_param(own or _native.XgboostModel.params_of_config(config))

    # Training.

    @translated
    def _fit_on(self, dtrain: DMatrix, fits_intercept: bool) -> Fit:
        """The fit on this matrix, begun afresh if the matrix is new or has changed."""
        fit = self._fit
        if fit is not None and fit.continues(dtrain, fits_intercept):
            return fit
        if fit is not None and fit.is_update:
            raise XGBoostError("the data cannot change during process_type=update")
        self._check_matrix(dtrain)
        if self._names not in (None, dtrain.feature_names):
            raise ValueError("feature_names mismatch: train on the columns in the model's order")
        init = None
        if self.num_boosted_rounds() > 0:
            init = fit.trainer.model() if fit else self._require_model().native()
        settings = {**dtrain._implied_params(), **self._all_settings()}
        if not fits_intercept:
            settings.setdefault("base_score", 0.5)
            if dtrain.num_row() and "label" not in dtrain._contents.fields and init is None:
                settings.setdefault("objective", "custom")
        if dtrain.num_row() == 0:
            is_default = settings.get("objective", "reg:squarederror") == "reg:squarederror"
            settings = {"base_score": 0 if is_default else 0.5, **settings, "eta": 0}
            settings.pop("learning_rate", None)
        params = self._parse(settings)
        self._fit = Fit(params, dtrain, init, self._logger, fits_intercept, self._num_folds)
        self._model = self._pending_objective = None
        return self._fit

    @translated
    def update(self, dtrain: DMatrix, iteration: int, fobj: CustomObjective | None = None) -> None:
        """Boosts one round.

        Args:
            dtrain: The matrix to train on.
            iteration: The round's number. It has no effect on the model.
            fobj: A custom objective, `fobj(margins, dtrain) -> (gradients, hessians)`.
        """
        fit = self._fit_on(dtrain, fits_intercept=fobj is None)
        gradients = None if fobj is None else fit.gradients(fobj)
        self._logger.warn(fit.trainer.step(gradients)[1])

    def boost(
        self,
        dtrain: DMatrix,
        iteration: int,
        grad: Any = None,
        hess: Any = None,
        fobj: CustomObjective | None = None,
    ) -> None:
        """Boosts one round on the given gradients and hessians, or on those from `fobj`.

        Args:
            dtrain: The matrix to train on.
            iteration: The round's number. It has no effect on the model.
            grad: The gradient of the loss for each row and output.
            hess: The hessian that goes with each gradient.
            fobj: A custom objective, `fobj(margins, dtrain) -> (gradients, hessians)`.
        """
        if (fobj is None) == (grad is None or hess is None):
            raise ValueError("give either grad and hess, or fobj")
        self.update(dtrain, iteration, fobj or (lambda *_: (grad, hess)))

    @translated
    def _evaluate(
        self, evals: Evals, metric: CustomMetric | None, output_margin: bool
    ) -> list[Score]:
        scores = []
        for data, name in evals:
            if not isinstance(name, str):
                raise TypeError(f"each of evals must be a DMatrix and a name, not a {type(name)}")
            self._check_matrix(data)
            # A booster that is not training scores through a trainer that takes no step.
            scorer = self if self._fit else self.copy()
            fit = scorer._fit or scorer._fit_on(data, fits_intercept=False)
            as_class = metric is not None and scorer._settings.get("objective") == "multi:softmax"
            scores += fit.evaluate(data, name, metric, output_margin, as_class)
        return scores

    def eval_set(
        self,
        evals: Evals,
        iteration: int = 0,
        feval: CustomMetric | None = None,
        output_margin: bool = True,
    ) -> str:
        """Scores several matrices.

        Args:
            evals: Pairs of a matrix and its name, to score.
            iteration: The round's number, with which the line starts.
            feval: A custom metric, `feval(predictions, matrix) -> (name, value)`.
            output_margin: Whether `feval` gets margins.

        Returns:
            A line with each metric on each matrix.
        """
        scores = self._evaluate(evals, feval, output_margin)
        return f"[{iteration}]" + "".join(f"\t{data}-{name}:{x!r}" for data, name, x, *_ in scores)

    def eval(self, data: DMatrix, name: str = "eval", iteration: int = 0) -> str:
        """Scores one matrix.

        Args:
            data: The matrix, with its labels.
            name: Its name in the line.
            iteration: The number with which the line starts.

        Returns:
            A line with each metric.
        """
        return self.eval_set([(data, name)], iteration)

    @translated
    def _restore_best(self, rounds: int) -> None:
        """Makes the first rounds predict as they did when scored, which DART's later ones undo."""
        if self._fit is not None:
            self._fit.trainer.restore_best(rounds)

    @translated
    def reset(self) -> Self:
        """Frees the training data.

        Returns:
            The booster itself.
        """
        if self._fit is None and self._model is None:
            return self
        self._model, self._fit, self._first_matrix = self._model_or_none(), None, None
        return self

    # The model.

    def num_boosted_rounds(self) -> int:
        """Counts the rounds.

        Returns:
            The rounds in the model, with any after the best.
        """
        if self._fit is not None:
            return self._fit.trainer.num_iterations()
        return self._model.num_rounds if self._model else 0

    def num_features(self) -> int:
        """Counts the features.

        Returns:
            The number of columns that the model was trained on.
        """
        return self._fit.width if self._fit else self._require_model().num_features

    @translated
    def __getitem__(self, val: int | slice | EllipsisType) -> Self:
        """A booster with only some rounds. It keeps no best iteration."""
        rounds = range(self.num_boosted_rounds())
        if isinstance(val, slice) and (val.stop or 0) > len(rounds):
            raise IndexError(f"the model has only {len(rounds)} rounds")
        if not isinstance(val, slice | int | np.integer) and val is not Ellipsis:
            raise TypeError(f"a booster's index must be an integer or a slice, not {val!r}")
        if isinstance(val, int | np.integer) and not -len(rounds) <= val < len(rounds):
            raise IndexError(f"the model has only {len(rounds)} rounds")
        chosen = rounds if val is Ellipsis else rounds[val]
        part = self.copy()
        part._model = self._require_model().select(
            [chosen] if isinstance(chosen, int) else list(chosen)
        )
        part.set_attr(best_iteration=None, best_score=None)
        return part

    def __iter__(self) -> Iterator[Self]:
        return (self[number] for number in range(self.num_boosted_rounds()))

    def copy(self) -> Self:
        """Copies the model and its parameters.

        Returns:
            A booster that can change without changing this one.
        """
        other = object.__new__(type(self))
        Learner.__init__(other, model_file=self)
        return other

    __copy__ = copy

    def attr(self, key: str) -> str | None:
        """Reads one of the texts that are saved with the model.

        Args:
            key: Its name.

        Returns:
            The text, or None if there is none of that name.
        """
        return self._attributes.get(key)

    def attributes(self) -> dict[str, str]:
        """Reads all the texts that are saved with the model.

        Returns:
            The texts by name.
        """
        return dict(self._attributes)

    def set_attr(self, **kwargs: Any) -> None:
        """Sets texts to save with the model.

        Args:
            **kwargs: The texts by name. None removes one.
        """
        for key, value in kwargs.items():
            if value is None:
                self._attributes.pop(key, None)
            else:
                self._attributes[key] = str(value)

    def _from_early_stopping(self, key: str) -> str:
        if key not in self._attributes:
            raise AttributeError(f"`{key}` is only defined when early stopping is used.")
        return self._attributes[key]

    @property
    def best_iteration(self) -> int:
        """The best round that early stopping saw, counting from 0."""
        return int(self._from_early_stopping("best_iteration"))

    @best_iteration.setter
    def best_iteration(self, iteration: int) -> None:
        self.set_attr(best_iteration=iteration)

    @property
    def best_score(self) -> float:
        """The score of that round."""
        return float(self._from_early_stopping("best_score"))

    @best_score.setter
    def best_score(self, score: float) -> None:
        self.set_attr(best_score=score)

    @property
    def feature_names(self) -> list[str] | None:
        """The features' names."""
        return self._names and list(self._names)

    @feature_names.setter
    def feature_names(self, names: list[str] | None) -> None:
        model = self.reset()._model
        self._names = checked_names(names, model.num_features if model else None)
        self._model = model and model.renamed(self._names)

    @property
    def feature_types(self) -> list[str] | None:
        """The features' types, as in `DMatrix`."""
        return self._types and list(self._types)

    @feature_types.setter
    def feature_types(self, types: list[str] | None) -> None:
        model = self._model_or_none()
        self._types = checked_types(types, model.num_features if model else len(types or ()))

    # Files.

    @translated
    def save_raw(self, raw_format: str = "ubj") -> bytearray:
        """Saves the model in memory.

        Args:
            raw_format: XGBoost's "ubj" or "json" format.

        Returns:
            Bytes that `load_model` takes.
        """
        if raw_format not in ("ubj", "json"):
            raise XGBoostError(f"raw_format must be ubj or json, not {raw_format!r}")
        types = self._types or []
        return bytearray(
            self._require_model().to_bytes(raw_format == "json", self._attributes, types)
        )

    @translated
    def save_model(self, fname: str | os.PathLike[str]) -> None:
        """Saves the model in XGBoost's format. A failed write leaves an old file intact.

        Args:
            fname: A path. If it ends in `.json` the format is JSON, and otherwise UBJSON.
        """
        path = os.path.expanduser(fname)
        raw_format = "json" if path.lower().endswith(".json") else "ubj"
        _native.write_file(path, bytes(self.save_raw(raw_format)))

    @translated
    def load_model(self, fname: str | os.PathLike[str] | bytearray | bytes) -> None:
        """Replaces the model by one from XGBoost, LightGBM or leafwise.

        Args:
            fname: The path of its file, or its bytes.
        """
        if isinstance(fname, bytes | bytearray):
            loaded = _native.Model.from_bytes(bytes(fname))
        elif _input.is_path(fname):
            loaded = _native.Model.load(os.path.expanduser(fname))
        else:
            raise TypeError(f"cannot load a model from a {type(fname).__name__}")
        model = _native.XgboostModel(loaded)
        self._model, self._fit, self._names = model, None, model.feature_names()
        self._pending_objective = None
        self._attributes, types = model.annotations()
        self._types = types or None
        for name in ("objective", "num_class", "num_parallel_tree"):
            self._settings.pop(name, None)

    @translated
    def __getstate__(self) -> dict[str, Any]:
        model = self._model_or_none()
        return {
            "version": _PICKLE_VERSION,
            "model": model and model.native().to_text((0, 0), "split"),
            "settings": self._settings,
            "attributes": self._attributes,
            "names": self._names,
            "types": self._types,
            "own": {name: value for name, value in vars(self).items() if name[0] != "_"},
        }

    @translated
    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["version"] > _PICKLE_VERSION:
            raise XGBoostError("this booster was pickled by a later release; upgrade leafwise")
        self._clear()
        if state["model"] is not None:
            self.load_model(state["model"].encode())
        self._settings, self._attributes = state["settings"], state["attributes"]
        self._names, self._types = state["names"], state["types"]
        vars(self).update(state["own"])
