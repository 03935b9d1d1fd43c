"""`Booster`: a model that can be trained round by round, copied and pickled."""

from __future__ import annotations

import copy
import os
from typing import Any

from . import _input, _log, _native, _params, _prediction
from ._dataset import Dataset
from ._decisions import Decisions
from ._evaluation import EvalResult, by_dataset
from ._fit import Fit, Metrics, Objective
from ._input import is_path
from ._named_columns import column_values
from ._native import LightGBMError
from ._types import FilePath

_PICKLE_FORMAT = 1


class Booster(Decisions):
    """A boosted model. Give it a dataset to train on, or a saved model to load.

    Args:
        params: The training parameters. A loaded model has its own.
        train_set: The data that `update` trains on.
        model_file: The path of a model saved by leafwise or LightGBM.
        model_str: The text of such a model.

    Attributes:
        params: The parameters that the model was trained with.
        best_iteration: The rounds that early stopping kept, which predicting and saving use by
            default. It is not positive if there was no early stopping.
        best_score: The scores of that round, or of the last, by dataset and metric. A model
            file keeps them.
    """

    __module__ = "leafwise.basic"

    def __init__(
        self,
        params: dict[str, Any] | None = None,
        train_set: Dataset | None = None,
        model_file: FilePath | None = None,
        model_str: str | None = None,
    ) -> None:
        if train_set is not None:
            self._begin(Fit(_params.copied(params), train_set))
            return
        if model_file is not None:
            self._begin(_native.Model.load(model_file))
        elif model_str is not None:
            self._begin(_native.Model.from_bytes(_encoded(model_str)))
        elif is_path(params):
            raise TypeError("the first argument is params; for a file, use Booster(model_file=...)")
        else:
            raise TypeError("a Booster needs a train_set, a model_file or a model_str")
        if params and int(_params.lookup(params, "verbosity", 0)) >= 0:
            _log.warn("params is ignored: a loaded model keeps the parameters in its file")

    @classmethod
    def _of(cls, source: Fit | _native.Model) -> Booster:
        booster = cls.__new__(cls)
        booster._begin(source)
        return booster

    def _begin(self, source: Fit | _native.Model) -> None:
        self._source = source
        self._train_data_name = "training"
        self.best_iteration = -1
        self.best_score = {} if isinstance(source, Fit) else by_dataset(source.best_score())
        self.params = source.params if isinstance(source, Fit) else source.parameters()
        self.name_valid_sets: list[str] = []

    # Copies

    def _attributes(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_source"}

    def __copy__(self) -> Booster:
        return self.__deepcopy__({})

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Booster:
        clone = type(self).__new__(type(self))
        vars(clone).update(copy.deepcopy(self._attributes(), memo), _source=self._model().copy())
        return clone

    def __getstate__(self) -> dict[str, Any]:
        text = self._model().to_text((0, 0), "split")
        return {"format": _PICKLE_FORMAT, "model": text, "attributes": self._attributes()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if isinstance(state.get("_handle"), str):
            # LightGBM's own pickle, opened while leafwise is installed under its name.
            public = {name: state[name] for name in ("params", "best_iteration", "best_score")}
            state = {"format": _PICKLE_FORMAT, "model": state["_handle"], "attributes": public}
        if state.get("format") != _PICKLE_FORMAT:
            raise LightGBMError("this Booster was pickled by a newer leafwise; upgrade to open it")
        self._begin(_native.Model.from_bytes(_encoded(state["model"])))
        vars(self).update(state["attributes"])

    def model_from_string(self, model_str: str) -> Booster:
        """Replace the model with one from `model_to_string`.

        Args:
            model_str: The text that `model_to_string` gave.

        Returns:
            The booster itself.
        """
        self._source = _native.Model.from_bytes(_encoded(model_str))
        self.params = self._source.parameters()
        self.best_score = by_dataset(self._source.best_score())
        return self

    # Training

    def _fit(self) -> Fit:
        if isinstance(self._source, Fit):
            return self._source
        raise _NoTrainingData(
            "this Booster has no training data; pass keep_training_booster=True to train(), or "
            "continue it with train(..., init_model=booster)"
        )

    @property
    def train_set(self) -> Dataset:
        """The dataset being trained on."""
        return self._fit().datasets[0]

    @property
    def train_set_version(self) -> int:
        """The `version` of the training set when its fields were last read."""
        return self._fit().train_version

    @property
    def valid_sets(self) -> list[Dataset]:
        """The validation sets, in order of adding."""
        return self._fit().datasets[1:]

    def update(self, train_set: Dataset | None = None, fobj: Objective | None = None) -> bool:
        """Boost one round.

        Args:
            train_set: Other data to train on from now on.
            fobj: A custom objective, `fobj(raw_scores, train_set) -> (gradients, hessians)`.

        Returns:
            Whether no tree could be split.
        """
        fit = self._fit()
        if train_set is not None and train_set is not fit.datasets[0]:
            fit.set_train_data(train_set)
        if fobj is not None and self.params.get("objective") != "none":
            self.params = _params.merged(self.params, {"objective": "none"})
        return fit.step(fobj)

    def rollback_one_iter(self) -> Booster:
        """Undo the last round.

        Returns:
            The booster itself.
        """
        self._fit().trainer.rollback()
        return self

    def reset_parameter(self, params: dict[str, Any]) -> Booster:
        """Change parameters for the rounds to come.

        Args:
            params: The parameters to change. Those that shape the bins cannot change.

        Returns:
            The booster itself.
        """
        if isinstance(self._source, Fit):
            self._source.logger.warn(self._source.trainer.update_params(params))
        self.params = _params.merged(self.params, params)
        return self

    def add_valid(self, data: Dataset, name: str) -> Booster:
        """Add a validation set.

        Args:
            data: The dataset, which takes the training set's bins.
            name: The name that its scores will carry.

        Returns:
            The booster itself.
        """
        self._fit().add_valid(data, name)
        self.name_valid_sets.append(name)
        return self

    def set_train_data_name(self, name: str) -> Booster:
        """Name the training set.

        Args:
            name: The name that scores on the training set carry.

        Returns:
            The booster itself.
        """
        self._train_data_name = name
        if isinstance(self._source, Fit):
            self._source.names[0] = name
            self._source.trainer.set_train_name(str(name))
        return self

    def eval(self, data: Dataset, name: str, feval: Metrics = None) -> list[EvalResult]:
        """Score a dataset, which becomes a validation set if it is new.

        Args:
            data: The dataset to score.
            name: The name that the scores carry.
            feval: One or more custom metrics, `feval(predictions, dataset)`, each of which returns
                `(name, value, is_higher_better)` or a list of those.

        Returns:
            An `EvalResult` for each dataset and metric.
        """
        if not isinstance(data, Dataset):
            raise TypeError(f"only a Dataset can be evaluated, not a {type(data).__name__}")
        fit = self._fit()
        if data is not fit.datasets[0] and data not in fit.valid_numbers:
            self.add_valid(data, name)
        number = 0 if data is fit.datasets[0] else fit.valid_numbers[data]
        return [EvalResult(name, *score[1:4]) for score in fit.evaluate(number, number + 1, feval)]

    def eval_train(self, feval: Metrics = None) -> list[EvalResult]:
        """Score the training set.

        Args:
            feval: One or more custom metrics, `feval(predictions, dataset)`, each of which returns
                `(name, value, is_higher_better)` or a list of those.

        Returns:
            An `EvalResult` for each dataset and metric.
        """
        return self._fit().evaluate(0, 1, feval)

    def eval_valid(self, feval: Metrics = None) -> list[EvalResult]:
        """Score every validation set.

        Args:
            feval: One or more custom metrics, `feval(predictions, dataset)`, each of which returns
                `(name, value, is_higher_better)` or a list of those.

        Returns:
            An `EvalResult` for each dataset and metric.
        """
        fit = self._source
        return fit.evaluate(1, len(fit.datasets), feval) if isinstance(fit, Fit) else []

    def free_dataset(self) -> Booster:
        """Let go of the datasets and everything else that only training needs.

        Returns:
            The booster itself.
        """
        self._source = self._model()
        return self

    def refit(
        self,
        data: Any,
        label: Any,
        decay_rate: float = 0.9,
        reference: Dataset | None = None,
        weight: Any = None,
        group: Any = None,
        init_score: Any = None,
        feature_name: Any = "auto",
        categorical_feature: Any = "auto",
        dataset_params: dict[str, Any] | None = None,
        free_raw_data: bool = True,
        validate_features: bool = False,
        **kwargs: Any,
    ) -> Booster:
        """Fit the leaves to new data, keeping the splits and the objective.

        Args:
            data: Features in any form that `Dataset` takes, or a dictionary as one row. A frame's
                columns are matched by name, and its categories by label.
            label: The target of each row. If `data` is a file, None takes the file's.
            decay_rate: The share of its old value that each leaf keeps.
            reference: It has no effect, as nothing is binned.
            weight: How much each row counts. None counts all alike.
            group: For ranking, the number of rows in each query, in row order.
            init_score: The raw score that each row starts from, with a column for each class.
            feature_name: It has no effect, as the model has the names.
            categorical_feature: It has no effect, as the model knows which are categorical.
            dataset_params: Parameters for reading the data, such as `header`.
            free_raw_data: It has no effect, as the data is not kept.
            validate_features: Insist that a frame has the model's columns in the model's order.
            **kwargs: Other parameters to change, such as `lambda_l2`.

        Returns:
            A new booster. This one is left as it is.
        """
        model = self._model()
        changes = {**(dataset_params or {}), **kwargs, "refit_decay_rate": decay_rate}
        # A model file lists header=false even if the training file's header was recognised.
        own = {name: value for name, value in self.params.items() if name != "header" or value}
        settings = _params.merged(own, changes)
        settings = _params.merged(settings, model.inherited_params(settings))
        params = _native.Params(settings)
        given = {"label": label, "weight": weight, "group": group, "init_score": init_score}
        if _input.is_path(data) and isinstance(label, str | None):
            in_file = Dataset(data, params=_params.of_dataset(settings), **given).construct()
            given = {name: getattr(in_file, name) for name in given}
        data = _input.rereadable(data)
        given = {role: column_values(data, role, values) for role, values in given.items()}
        table = _prediction.table_of(model, data, params)
        if validate_features:
            _prediction.check_names(model, table)
        model, warnings = model.refit(table, _prediction.fields(**given), params)
        _log.Logger(params["verbosity"]).warn([*warnings, *_input.index_warnings(data, given)])
        refitted = type(self)._of(model)
        refitted.params = settings
        return refitted

    def set_network(
        self,
        machines: list[str] | set[str] | str,
        local_listen_port: int = 12400,
        listen_time_out: int = 120,
        num_machines: int = 1,
    ) -> Booster:
        """Accept a network of one machine. For several, use `leafwise.dask`.

        Args:
            machines: Their addresses, which are not used.
            local_listen_port: A port, which is not opened.
            listen_time_out: Minutes to wait for others. It has no effect.
            num_machines: The number of machines. More than one is refused.

        Returns:
            The booster itself.
        """
        if num_machines > 1:
            raise LightGBMError(
                f"num_machines is {num_machines}, but leafwise trains on one machine"
            )
        return self

    def free_network(self) -> Booster:
        """Leave the network of `set_network`, which holds no resources.

        Returns:
            The booster itself.
        """
        return self


class _NoTrainingData(LightGBMError, AttributeError, ValueError):
    """LightGBM raises one of these three when a finished model is asked to train."""


def _encoded(text: str | bytes) -> bytes:
    if not isinstance(text, str | bytes):
        raise TypeError(f"model_str must be text, not a {type(text).__name__}")
    return text if isinstance(text, bytes) else text.encode(errors="replace")


def initial_model(init_model: Any) -> _native.Model | None:
    """The model that a fit continues: a booster's, or that in a file."""
    if init_model is None:
        return None
    if isinstance(init_model, Booster):
        return init_model._model()
    if isinstance(init_model, str | os.PathLike):
        return _native.Model.load(init_model)
    if hasattr(init_model, "model_to_string"):
        return _native.Model.from_bytes(_encoded(init_model.model_to_string(num_iteration=-1)))
    raise TypeError(f"init_model must be a Booster or a path, not a {type(init_model).__name__}")
