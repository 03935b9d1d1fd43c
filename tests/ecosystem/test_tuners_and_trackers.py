"""Optuna, FLAML and MLflow."""

import mlflow
import optuna
import pytest
from flaml import AutoML
from numpy.testing import assert_array_equal
from optuna_integration.lightgbm import LightGBMPruningCallback, LightGBMTuner, LightGBMTunerCV
from optuna_integration.xgboost import XGBoostPruningCallback

import leafwise
from ecosystem.tables import estimator, table

PARAMS = {"objective": "binary", "metric": "binary_logloss", "verbosity": -1}


@pytest.fixture
def tracking(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    mlflow.set_tracking_uri((tmp_path / "runs").as_uri())
    mlflow.set_experiment("test")
    yield
    mlflow.lightgbm.autolog(disable=True)
    mlflow.xgboost.autolog(disable=True)


def outcomes(objective):
    study = optuna.create_study(pruner=optuna.pruners.MedianPruner(n_startup_trials=1))
    study.optimize(objective, n_trials=2)
    return [trial.state.name for trial in study.trials]


@pytest.mark.parametrize("interface", ["train", "cv", "fit"])
def test_optuna_prunes_a_poor_trial(binary_data, interface):
    X, y = binary_data

    def objective(trial):
        params = PARAMS | {"learning_rate": [0.2, 0.0001][trial.number]}
        callbacks = [LightGBMPruningCallback(trial, "binary_logloss")]
        train = leafwise.Dataset(X[:400], y[:400])
        if interface == "cv":
            leafwise.cv(params, train, 10, callbacks=callbacks)
        elif interface == "train":
            valid = train.create_valid(X[400:], y[400:])
            leafwise.train(params, train, 10, [valid], callbacks=callbacks)
        else:
            model = leafwise.LGBMClassifier(n_estimators=10, **params)
            model.fit(X[:400], y[:400], eval_set=[(X[400:], y[400:])], callbacks=callbacks)
        return 0.0

    assert outcomes(objective) == ["COMPLETE", "PRUNED"]


def test_optuna_prunes_a_poor_trial_of_xgboosts(binary_data):
    def objective(trial):
        callbacks = [XGBoostPruningCallback(trial, "validation_0-logloss")]
        rate = [0.2, 0.0001][trial.number]
        model = estimator("xgboost", "Classifier", learning_rate=rate, callbacks=callbacks)
        model.fit(*binary_data, eval_set=[binary_data], verbose=False)
        return 0.0

    assert outcomes(objective) == ["COMPLETE", "PRUNED"]


def test_optunas_stepwise_tuners(binary_data):
    X, y = binary_data
    options = {"num_boost_round": 10, "show_progress_bar": False, "optuna_seed": 0}
    train = leafwise.Dataset(X[:400], y[:400])
    tuner = LightGBMTuner(
        PARAMS, train, valid_sets=[train.create_valid(X[400:], y[400:])], **options
    )
    tuner.run()
    assert type(tuner.get_best_booster()) is leafwise.Booster
    assert tuner.best_score < 0.5
    folds = LightGBMTunerCV(PARAMS, leafwise.Dataset(X, y), nfold=2, **options)
    folds.run()
    assert folds.best_score < 0.5


def flaml_predictions(learner):
    X, y = table()
    # XGBoost samples rows and columns by another random sequence.
    fixed = {
        each: {"domain": 1.0} for each in ("subsample", "colsample_bylevel", "colsample_bytree")
    }
    search = AutoML(estimator_list=[learner], custom_hp={"xgboost": fixed}, seed=0, verbose=0)
    search.fit(X, y, task="regression", max_iter=8, n_jobs=1, mlflow_logging=False)
    return search.predict(X)


@pytest.mark.parametrize("learner", ["lgbm", "xgboost"])
def test_flaml(assert_as_real, learner):
    assert_as_real(flaml_predictions, learner)


@pytest.mark.parametrize("as_booster", [False, True])
def test_mlflow_saves_and_loads(fitted, tmp_path, as_booster):
    model, X = fitted
    model = model.booster_ if as_booster else model
    mlflow.lightgbm.save_model(model, tmp_path / "model", pip_requirements=[])
    assert type(mlflow.lightgbm.load_model(tmp_path / "model")) is type(model)
    assert_array_equal(mlflow.pyfunc.load_model(tmp_path / "model").predict(X), model.predict(X))


@pytest.mark.parametrize("interface", ["train", "fit"])
def test_mlflow_logs_automatically(binary_data, tracking, interface):
    import lightgbm

    X, y = binary_data
    mlflow.lightgbm.autolog(log_models=False)
    with mlflow.start_run() as run:
        if interface == "train":
            train = lightgbm.Dataset(X, y)
            lightgbm.train(PARAMS | {"num_leaves": 5}, train, 3, valid_sets=[train])
        else:
            lightgbm.LGBMClassifier(n_estimators=3, num_leaves=5).fit(X, y, eval_set=[(X, y)])
    logged = mlflow.get_run(run.info.run_id).data
    assert logged.params["num_leaves"] == "5"
    assert logged.metrics["training-binary_logloss"] < 0.69


def test_mlflow_logs_saves_and_loads_xgboosts_estimators(binary_data, tracking, tmp_path):
    X, y = binary_data
    mlflow.xgboost.autolog(log_models=False)
    with mlflow.start_run() as run:
        model = estimator("xgboost", "Classifier").fit(X, y, eval_set=[(X, y)], verbose=False)
    logged = mlflow.get_run(run.info.run_id).data
    assert logged.params["max_depth"] == "2"
    assert logged.metrics["validation_0-logloss"] < 0.69
    mlflow.xgboost.save_model(model, tmp_path / "model", pip_requirements=[])
    assert_array_equal(mlflow.pyfunc.load_model(tmp_path / "model").predict(X), model.predict(X))
