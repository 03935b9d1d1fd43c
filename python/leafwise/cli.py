"""The `leafwise` command, which takes LightGBM's configuration files and arguments."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import __version__, _auto, _auto_input, _log, _native
from ._export import refuse_early_stop
from ._settings import Settings
from .basic import Booster, Dataset, LightGBMError
from .callback import log_evaluation
from .engine import train

_USAGE = """\
usage: leafwise [config=FILE] [key=value ...]

Arguments override the file, which has a key=value on each line and comments after #.

  task=train        data=FILE [valid=FILE,...] [input_model=FILE] [output_model=FILE]
  task=auto         data=FILE [effort=quick|standard|best] [time_limit=SECONDS] [output_model=FILE]
                    [groups=COLUMN | time=COLUMN]
  task=predict      data=FILE input_model=FILE [init_score=FILE] [output_result=FILE]
                    [predict_quantiles=LEVEL,... | predict_parameters=true]
  task=refit        data=FILE input_model=FILE [output_model=FILE]
  task=save_binary  data=FILE [valid=FILE,...]
  task=convert_model  input_model=FILE convert_model=FILE.onnx|.c|.sql [table=NAME dialect=NAME]

Every other key is a parameter, such as objective=binary, num_trees=200 or header=true."""

_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs the command and returns its exit status."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if not arguments:
        print(_USAGE, file=sys.stderr)
        return 2
    if "-h" in arguments or "--help" in arguments:
        print(_USAGE)
        return 0
    if "--version" in arguments:
        print(f"leafwise {__version__}")
        return 0
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            _Job(Settings(arguments)).run()
    except (LightGBMError, ValueError, TypeError, OSError, MemoryError) as error:
        print(f"leafwise: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    return 0


def _show_warning(message: Any, *_: Any, **__: Any) -> None:
    print(f"leafwise: warning: {message}", file=sys.stderr)


def _tab_separated(row: Any) -> str:
    return "\t".join(map(repr, row.tolist()))


class _Job:
    """One run. A configuration file may serve several tasks, so each ignores the others' keys."""

    def __init__(self, settings: Settings) -> None:
        self.task = settings.take("task", "train")
        self.data = settings.take("data")
        self.valid = [path.strip() for path in settings.take("valid").split(",") if path.strip()]
        self.input_model = settings.take("input_model")
        self.output_model = settings.take("output_model", "LightGBM_model.txt")
        self.output_result = settings.take("output_result", "LightGBM_predict_result.txt")
        self.init_score = settings.take("init_score")
        self.levels = settings.take("predict_quantiles")
        self.writes_parameters = settings.take_flag("predict_parameters")
        self.effort = settings.take("effort", "standard")
        self.time_limit = settings.take("time_limit")
        self.held_out_by = {role: settings.take(role) or None for role in ("groups", "time")}
        self.convert_model = settings.take("convert_model", "gbdt_prediction.cpp")
        self.language = settings.take("convert_model_language")
        self.table = settings.take("table")
        self.saves_binary = settings.take_flag("save_binary")
        self.reports_training = settings.take_flag("is_provide_training_metric")
        self.metric_freq = settings.take_integer("metric_freq", 1)
        self.verbosity = settings.take_integer("verbosity", 1)
        saves_gain = settings.take_integer("saved_feature_importance_type", 0)
        self.importance_type = "gain" if saves_gain else "split"
        self.prediction = {
            "start_iteration": settings.take_integer("start_iteration_predict", 0),
            "num_iteration": settings.take_integer("num_iteration_predict", -1),
            "raw_score": settings.take_flag("predict_raw_score"),
            "pred_leaf": settings.take_flag("predict_leaf_index"),
            "pred_contrib": settings.take_flag("predict_contrib"),
        }
        self.params = settings.params() | {"verbosity": self.verbosity}

    def run(self) -> None:
        tasks: dict[tuple[str, ...], Callable[[], object]] = {
            ("train", "training"): self._train,
            ("auto",): self._auto,
            ("predict", "prediction", "test"): self._predict,
            ("refit", "refit_tree"): self._refit,
            ("save_binary",): self._save_binary,
            ("convert_model",): self._convert_model,
        }
        task = next((run for names, run in tasks.items() if self.task.lower() in names), None)
        if task is None:
            raise ValueError(
                f"task={self.task} is not supported: use train, auto, predict, refit, save_binary "
                "or convert_model"
            )
        if not self.data and task != self._convert_model:
            raise ValueError(f"task={self.task} needs data=FILE")
        if self.init_score and task != self._predict:
            _log.warn(f"init_score is for task=predict; other tasks read {self.data}.init")
        task()

    def _train(self) -> None:
        self._check_output("output_model", self.output_model, self.data, *self.valid)
        if self.language:
            self._check_export()
        datasets = self._save_binary() if self.saves_binary else self._datasets()
        names = ["training", *(f"valid_{n}" for n in range(1, len(datasets)))]
        first = 0 if self.reports_training else 1
        try:
            booster = train(
                self.params | {"output_model": self.output_model},
                datasets[0],
                valid_sets=datasets[first:],
                valid_names=names[first:],
                init_model=self.input_model or None,
                callbacks=[log_evaluation(self.metric_freq)] if self.verbosity > 0 else [],
            )
        except KeyboardInterrupt as interrupt:
            # Under a name of its own, so as not to replace a finished model.
            if (finished := getattr(interrupt, "booster", None)) is not None:
                self._save(finished, f"{self.output_model}.interrupted")
            raise
        self._save(booster, self.output_model)
        if self.language:
            self._export(booster)

    def _auto(self) -> None:
        self._check_output("output_model", self.output_model, self.data, *self.valid)
        try:
            time_limit = float(self.time_limit) if self.time_limit else None
        except ValueError:
            raise ValueError(f"time_limit must be a number, got {self.time_limit!r}") from None
        if (self.valid or self.input_model) and self.verbosity >= 0:
            _log.warn("task=auto ignores valid and input_model: it holds out rows of data")
        _, held_out, params = _auto_input.take_named_columns(
            self.data, self.held_out_by, self.params
        )
        booster, interrupt = _auto.fit(
            Dataset(self.data), params, self.effort, time_limit, **held_out
        )
        self._say(str(booster.summary()))
        if interrupt is not None:
            _log.warn(_auto.INTERRUPTED)
            self._save(booster, f"{self.output_model}.interrupted")
            raise interrupt
        self._save(booster, self.output_model)

    def _predict(self) -> None:
        inputs = self.data, self.input_model, self.init_score
        self._check_output("output_result", self.output_result, *inputs)
        options: dict[str, Any] = self.params | self.prediction
        if self.init_score:
            options["init_score"] = np.loadtxt(self.init_score, ndmin=2)
        if self.levels or self.writes_parameters:
            predictions = self._predict_distribution(options)
        else:
            predictions = self._load().predict(self.data, **options)
        if predictions.ndim == 1:
            lines = map(repr, predictions.tolist())
        else:
            lines = map(_tab_separated, predictions)
        _native.write_file(self.output_result, "\n".join([*lines, ""]).encode())
        self._say(f"Wrote {len(predictions)} rows of predictions to {self.output_result}")

    def _predict_distribution(self, options: dict[str, Any]) -> Any:
        others = [options.pop(name) for name in ("raw_score", "pred_leaf", "pred_contrib")]
        if any([*others, options.pop("start_iteration"), self.levels and self.writes_parameters]):
            raise ValueError(
                "predict_quantiles and predict_parameters go with no other kind of prediction, "
                "and with no start_iteration_predict"
            )
        try:
            levels = [float(level) for level in self.levels.split(",")] if self.levels else None
        except ValueError:
            raise ValueError(f"predict_quantiles must be numbers, got {self.levels!r}") from None
        return self._load()._distribution(self.data, levels, **options)

    def _refit(self) -> None:
        self._check_output("output_model", self.output_model, self.data)
        params = dict(self.params)
        decay_rate = float(params.pop("refit_decay_rate", 0.9))
        refitted = self._load().refit(self.data, None, decay_rate, dataset_params=params)
        self._save(refitted, self.output_model)

    def _save_binary(self) -> list[Dataset]:
        datasets = self._datasets()
        for dataset, path in zip(datasets, [self.data, *self.valid]):
            dataset.save_binary(f"{path}.bin")
            self._say(f"Wrote the binned rows to {path}.bin")
        return datasets

    def _convert_model(self) -> None:
        self._check_export()
        self._export(self._load())

    def _check_export(self) -> None:
        self._check_output("convert_model", self.convert_model, self.data, self.input_model)
        if self.language not in ("", "cpp"):
            raise ValueError(
                f"convert_model_language={self.language} is not supported: the name in "
                "convert_model chooses the format"
            )
        if self.prediction["pred_leaf"] or self.prediction["pred_contrib"]:
            raise ValueError("an export gives no predict_leaf_index or predict_contrib")
        refuse_early_stop(self.params)

    def _export(self, booster: Booster) -> None:
        names = ("raw_score", "start_iteration", "num_iteration")
        options: dict[str, Any] = {name: self.prediction[name] for name in names}
        if self.table:
            # Without a table, `dialect` is the training parameter of that name.
            options.update(table=self.table, dialect=self.params.get("dialect"))
        booster.export(self.convert_model, **options)
        self._say(f"Wrote the model to {self.convert_model}")

    def _datasets(self) -> list[Dataset]:
        """The training set, and then the validation sets."""
        options: dict[str, Any] = {"params": self.params, "free_raw_data": False}
        training = Dataset(self.data, **options)
        return [training, *(Dataset(path, reference=training, **options) for path in self.valid)]

    def _load(self) -> Booster:
        if not self.input_model:
            raise ValueError(f"task={self.task} needs input_model=FILE")
        return Booster(model_file=self.input_model)

    def _save(self, booster: Booster, path: str) -> None:
        booster.save_model(path, importance_type=self.importance_type)
        self._say(f"Wrote a model of {booster.current_iteration()} rounds to {path}")

    @staticmethod
    def _check_output(key: str, path: str, *inputs: str) -> None:
        """Finds out before the work that its result cannot, or must not, go to `path`."""
        if os.path.isdir(path) or not os.path.isdir(os.path.dirname(path) or "."):
            raise ValueError(f"{key}={path} must name a file in a folder that exists")
        if os.path.isfile(path) and any(
            os.path.isfile(each) and os.path.samefile(path, each) for each in inputs
        ):
            raise ValueError(f"{key}={path} would overwrite an input file")

    def _say(self, message: str) -> None:
        if self.verbosity > 0:
            _log.info(message)
