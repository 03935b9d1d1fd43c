"""Each library's way to a model with no settings from its user."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import leafwise
from tables import Predictor, Problem

OPTUNA_TRIALS = 100


def estimator(module: str, prefix: str, train: Problem, **settings: Any) -> Predictor:
    kind = getattr(import_module(module), prefix + ("Classifier" if train.classes else "Regressor"))
    model = kind(**settings).fit(train.X, train.y)
    predict: Predictor = model.predict_proba if train.classes else model.predict
    return predict


def catboost(train: Problem) -> Predictor:
    categorical = list(train.X.select_dtypes("category"))
    quiet = {"verbose": False, "allow_writing_files": False}
    return estimator("catboost", "CatBoost", train, cat_features=categorical, **quiet)


def optuna_search(whole: Problem) -> Predictor:
    """Optuna's search of LightGBM's parameters on a held-out quarter, and a refit on all rows.

    leafwise grows the trees, which are LightGBM's, as LightGBM would take hours. So the loss is
    LightGBM's, and the time is not.
    """
    import optuna

    train, valid = whole.split(0)
    task: dict[str, Any] = {"objective": "binary" if whole.classes else "regression"}
    if whole.classes > 2:
        task = {"objective": "multiclass", "num_class": whole.classes}
    fixed = task | {"verbosity": -1, "feature_pre_filter": False, "bagging_freq": 1}
    data = leafwise.Dataset(train.X, train.y, params=fixed)
    held_out = data.create_valid(valid.X, valid.y)

    def score(trial: optuna.Trial) -> float:
        def prune(state: leafwise.callback.CallbackEnv) -> None:
            if state.iteration % 50 == 49:
                trial.report(state.evaluation_result_list[0][2], state.iteration)
                if trial.should_prune():
                    raise optuna.TrialPruned

        params = fixed | {
            "learning_rate": trial.suggest_float("learning_rate", 0.01, 0.3, log=True),
            "num_leaves": trial.suggest_int("num_leaves", 4, 256, log=True),
            "min_data_in_leaf": trial.suggest_int("min_data_in_leaf", 2, 100, log=True),
            "feature_fraction": trial.suggest_float("feature_fraction", 0.3, 1.0),
            "bagging_fraction": trial.suggest_float("bagging_fraction", 0.5, 1.0),
            "lambda_l1": trial.suggest_float("lambda_l1", 1e-4, 10, log=True),
            "lambda_l2": trial.suggest_float("lambda_l2", 1e-4, 30, log=True),
        }
        callbacks = [leafwise.early_stopping(30, verbose=False), prune]
        model = leafwise.train(params, data, 1000, [held_out], callbacks=callbacks)
        trial.set_user_attr("rounds", model.best_iteration)
        return float(*model.best_score["valid_0"].values())

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(score, OPTUNA_TRIALS)
    rounds = round(1.1 * study.best_trial.user_attrs["rounds"])
    settings = study.best_params | {"bagging_freq": 1, "n_estimators": rounds, "verbosity": -1}
    return estimator("leafwise", "LGBM", whole, **settings)


LEARNERS: dict[str, Callable[[Problem], Predictor]] = {
    **{
        effort: partial(estimator, "leafwise", "Leafwise", effort=effort, verbosity=-1)
        for effort in ("quick", "standard", "best")
    },
    "CatBoost": catboost,
    "LightGBM": partial(estimator, "lightgbm", "LGBM", verbosity=-1),
    "XGBoost": partial(estimator, "xgboost", "XGB", enable_categorical=True),
    "Optuna": optuna_search,
}
