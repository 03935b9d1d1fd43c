"""Finds the held-out loss of LightGBM's trees after 100 Optuna trials, for `accuracy.py --tuned`.

leafwise grows the trees, which are LightGBM's, as LightGBM would take hours. So the loss is
LightGBM's, and no time is reported. A run that is stopped goes on from its file.
"""

import json
from pathlib import Path
from typing import Any

import optuna

import harness
import leafwise
import tables
from learners import estimator
from tables import Predictor, Problem


def search(whole: Problem, trials: int) -> Predictor:
    """Searches on a held-out quarter, and fits the best parameters to all rows."""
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
    study.optimize(score, trials)
    rounds = round(1.1 * study.best_trial.user_attrs["rounds"])
    settings = study.best_params | {"bagging_freq": 1, "n_estimators": rounds, "verbosity": -1}
    return estimator("leafwise", "LGBM", whole, **settings)


def main() -> None:
    parser = harness.options(__doc__)
    parser.add_argument("file", type=Path, help="the JSON file of each table's loss on each split")
    parser.add_argument("--splits", type=int, default=3, help="random splits of each table")
    options = parser.parse_args()
    losses = json.loads(options.file.read_text()) if options.file.exists() else {}
    for split in range(options.splits):
        for name, path in tables.paths().items():
            if harness.is_selected(name, options.rows) and len(losses.get(name, [])) <= split:
                train, test = tables.load(path).split(split)
                loss = test.loss(search(train, 3 if options.quick else 100))
                losses.setdefault(name, []).append(loss)
                options.file.write_text(json.dumps(losses))
                print(f"{name}, split {split}: {loss:.5g}", flush=True)


if __name__ == "__main__":
    main()
