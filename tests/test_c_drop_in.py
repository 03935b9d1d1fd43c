"""LightGBM's own Python package, with our C library in place of its own, gives our results."""

import pickle

import lightgbm
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

import c_library
import leafwise
from c_library import trees

pytestmark = pytest.mark.skipif(not c_library.OURS.exists(), reason="run `make c-library` first")

QUIET = {"verbose": -1, "num_leaves": 7}
SAMPLING = {"bagging_fraction": 0.7, "bagging_freq": 1, "feature_fraction": 0.6}
FITS = {
    "regression": {},
    "binary": {"objective": "binary", "metric": ["auc", "binary_logloss"], **SAMPLING},
    "multiclass": {"objective": "multiclass", "num_class": 3},
    "vector": {"objective": "multiclass", "num_class": 3, "multi_strategy": "multi_output_tree"},
    "ranking": {"objective": "lambdarank", "eval_at": [1, 3]},
    "quantile": {"objective": "quantile", "alpha": 0.3},
    "dart": {"boosting": "dart", "drop_rate": 0.5, "skip_drop": 0.1},
    "forest": {"boosting": "rf", **SAMPLING},
    "goss": {"data_sample_strategy": "goss", "learning_rate": 0.5},
    "linear": {"linear_tree": True},
    "constrained": {
        "monotone_constraints": [1, 0, 0, 0, 0],
        "interaction_constraints": [[0, 1], [2, 3, 4]],
    },
    "derived": {"target_statistics": True, "target_statistics_min_categories": 4},
}


@pytest.fixture(scope="module")
def swapped(tmp_path_factory):
    return c_library.swapped_package(tmp_path_factory.mktemp("swapped"))


@pytest.fixture
def both(swapped):
    """Runs a function of the package on each package."""
    return lambda work: (work(swapped), work(leafwise))


def problem(params=None, seed=0, rows=400):
    """Features and the fields of a `Dataset`. LightGBM's package holds labels as float32."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 5))
    X[:, 4] = rng.integers(6, size=rows)
    y = (2 * X[:, 0] + X[:, 1] + X[:, 4] % 2 + rng.normal(size=rows)).astype(np.float32)
    X[rng.random(rows) < 0.1, 2] = np.nan
    X[rng.random(rows) < 0.9, 3] = 0
    objective = (params or {}).get("objective")
    cuts = {"binary": [0], "multiclass": [-1, 1], "lambdarank": [-1, 1, 3]}.get(objective)
    fields = {"label": np.digitize(y, cuts) if cuts else y}
    return X, fields | ({"group": np.full(rows // 20, 20)} if objective == "lambdarank" else {})


def dataset(package, params=None, seed=0, **options):
    X, fields = problem(params, seed)
    return package.Dataset(X, categorical_feature=[4], **fields, **options)


def fit(package, params=None, rounds=6, **options):
    return package.train(QUIET | (params or {}), dataset(package, params), rounds, **options)


def assert_same_trees(theirs, ours):
    assert trees(theirs.model_to_string()) == trees(ours.model_to_string())


def squared_error(scores, data):
    return scores - data.get_label(), np.ones_like(scores)


@pytest.mark.parametrize("params", FITS.values(), ids=FITS)
def test_training_gives_our_trees_metrics_and_predictions(both, params):
    def work(package):
        train, history = dataset(package, params), {}
        sets = [train, dataset(package, params, seed=1, reference=train)]
        record = [package.record_evaluation(history)]
        return package.train(QUIET | params, train, 6, sets, callbacks=record), history

    (theirs, their_history), (ours, our_history) = both(work)
    assert_same_trees(theirs, ours)
    assert their_history == our_history
    X = problem(seed=2)[0]
    assert_array_equal(theirs.predict(X), ours.predict(X))


@pytest.mark.parametrize("name", ["binary", "multiclass", "ranking", "derived"])
def test_cross_validation(both, name):
    params = QUIET | FITS[name] | {"early_stopping_round": 2}
    folds = [(np.arange(200), np.arange(200, 400)), (np.arange(100, 400), np.arange(100))]
    theirs, ours = both(
        lambda package: package.cv(
            params, dataset(package, params), 5, folds, return_cvbooster=True
        )
    )
    for pair in zip(theirs.pop("cvbooster").boosters, ours.pop("cvbooster").boosters, strict=True):
        assert_same_trees(*pair)
    assert theirs.keys() == ours.keys()
    for key in ours:
        assert_allclose(theirs[key], ours[key], rtol=1e-12)


@pytest.mark.parametrize("params", [SAMPLING, FITS["dart"]], ids=["sampling", "dart"])
def test_custom_objectives(both, params):
    def work(package):
        first = fit(package, params | {"objective": squared_error})
        return first, fit(package, params | {"objective": squared_error}, init_model=first)

    for pair in zip(*both(work)):
        assert_same_trees(*pair)


def test_custom_metrics_early_stopping_and_schedules(both):
    def worst(predictions, data):
        return "worst", np.abs(predictions - data.get_label()).max(), False

    def work(package):
        train = dataset(package)
        callbacks = [
            package.early_stopping(2, verbose=False),
            package.reset_parameter(learning_rate=lambda round: 0.9 * 0.99**round),
        ]
        valid = [dataset(package, seed=1, reference=train)]
        return package.train(QUIET, train, 40, valid, feval=worst, callbacks=callbacks)

    theirs, ours = both(work)
    assert theirs.best_iteration == ours.best_iteration < 38
    assert theirs.best_score == ours.best_score
    assert_same_trees(theirs, ours)


@pytest.mark.parametrize("seed", [0, 3], ids=["same rows", "other rows"])
@pytest.mark.parametrize("name", ["binary", "multiclass", "dart", "linear"])
def test_continued_training(both, name, seed):
    params = QUIET | FITS[name]

    def work(package):
        first, history = fit(package, params), {}
        train = dataset(package, params, seed, free_raw_data=False)
        valid = [dataset(package, params, 1, reference=train, free_raw_data=False)]
        record = [package.record_evaluation(history)]
        return package.train(params, train, 4, valid, init_model=first, callbacks=record), history

    (theirs, their_history), (ours, our_history) = both(work)
    assert theirs.current_iteration() == 10
    assert_same_trees(theirs, ours)
    assert their_history == our_history


@pytest.mark.parametrize("name", ["regression", "binary", "multiclass", "ranking", "linear"])
def test_refit(both, name):
    X, fields = problem(FITS[name], seed=4)
    theirs, ours = both(lambda package: fit(package, FITS[name]).refit(X, decay_rate=0.6, **fields))
    assert_same_trees(theirs, ours)


def test_a_refit_takes_offsets_and_can_train_on(both):
    X, fields = problem(seed=4)
    offsets = np.linspace(-1, 1, len(X))
    theirs, ours = both(lambda package: fit(package).refit(X, init_score=offsets, **fields))
    assert_same_trees(theirs, ours)
    for _ in range(2):
        error = np.mean((theirs.predict(X) + offsets - fields["label"]) ** 2)
        assert theirs.eval_train()[0][2] == pytest.approx(error, rel=1e-12)
        theirs.update()
    assert theirs.num_trees() == 8


def test_a_booster_by_hand(both):
    def work(package):
        train = dataset(package, free_raw_data=False)
        booster = package.Booster(QUIET, train)
        for _ in range(4):
            booster.update()
        booster.rollback_one_iter()
        train.set_weight(np.linspace(0.5, 2, 400, dtype=np.float32))
        booster.update()
        booster.update(dataset(package, seed=5, reference=train))
        booster.set_leaf_output(1, 2, 0.25)
        booster.update()
        return booster.shuffle_models(1, 5)

    theirs, ours = both(work)
    assert_same_trees(theirs, ours)
    for question in ("lower_bound", "upper_bound", "num_trees", "feature_name", "eval_train"):
        assert getattr(theirs, question)() == getattr(ours, question)()
    assert theirs.get_leaf_output(0, 1) == ours.get_leaf_output(0, 1)
    assert_array_equal(theirs.feature_importance("gain"), ours.feature_importance("gain"))
    assert theirs.dump_model()["tree_info"] == ours.dump_model()["tree_info"]


def arrow(X):
    table = pa.table({f"x{index}": column for index, column in enumerate(X.T)})
    return pa.concat_tables([table[:150], table[150:]])


def sequence(X, package):
    class Rows(package.Sequence):
        batch_size = 64
        __len__ = X.__len__
        __getitem__ = X.__getitem__

    return Rows()


FORMS = {
    "float32": lambda X, _: X.astype(np.float32),
    "column-major": lambda X, _: np.asfortranarray(X),
    "csr": lambda X, _: scipy.sparse.csr_matrix(X),
    "csc": lambda X, _: scipy.sparse.csc_matrix(X),
    "arrow": lambda X, _: arrow(X),
    "matrices": lambda X, _: [X[:150], np.asfortranarray(X[150:])],
    "sequence": sequence,
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_each_form_of_data_gives_the_trees_of_a_matrix(swapped, form):
    X, fields = problem()
    X = X.astype(np.float32).astype(np.float64)
    params = QUIET | {"bin_construct_sample_cnt": 300}
    weight = np.linspace(0.5, 2, len(X), dtype=np.float32)
    label = pa.chunked_array(np.split(fields["label"], 2))
    train = swapped.Dataset(form(X, swapped), label, weight=weight)
    valid = swapped.Dataset(form(X, swapped), **fields, weight=weight, reference=train)
    theirs = swapped.train(params, train, 5, [train, valid])
    assert_same_trees(
        theirs, leafwise.train(params, leafwise.Dataset(X, **fields, weight=weight), 5)
    )
    assert theirs.best_score["training"] == theirs.best_score["valid_1"]


@pytest.mark.parametrize("form", list(FORMS)[:5])
@pytest.mark.parametrize("kind", ["response", "raw_score", "pred_leaf", "pred_contrib"])
def test_each_form_of_prediction(both, form, kind):
    X = FORMS[form](problem(seed=2)[0], None)
    options = {"start_iteration": 1, "num_iteration": 3} | (
        {} if kind == "response" else {kind: True}
    )
    theirs, ours = both(lambda package: fit(package, FITS["multiclass"]).predict(X, **options))
    if isinstance(ours, list):
        assert [each.format for each in theirs] == [form] * 3
        theirs, ours = ([each.toarray() for each in matrices] for matrices in (theirs, ours))
    assert_array_equal(theirs, ours)


def test_text_files_and_binary_datasets(swapped, tmp_path):
    X, fields = problem()
    text, binary = tmp_path / "rows.csv", tmp_path / "rows.bin"
    pd.DataFrame(np.c_[fields["label"], X]).add_prefix("c").to_csv(text, index=False)
    swapped.Dataset(text, params={"header": True}).save_binary(binary)
    ours = leafwise.train(QUIET, leafwise.Dataset(X, **fields), 5)
    theirs = swapped.train(QUIET, swapped.Dataset(binary), 5)
    assert_same_trees(theirs, ours)
    for options in ({}, {"pred_leaf": True}, {"pred_contrib": True}):
        found = theirs.predict(text, data_has_header=True, **options)
        assert_array_equal(found, ours.predict(X, **options))


def test_saved_models_open_in_all_three(swapped, tmp_path):
    X, fields = problem()
    frame = pd.DataFrame(X).add_prefix("x")
    frame["x4"] = pd.Categorical.from_codes(X[:, 4].astype(int), list("fedcba"))
    trained = swapped.train(QUIET, swapped.Dataset(frame, **fields), 5)
    ours = leafwise.train(QUIET, leafwise.Dataset(frame, **fields), 5)
    assert_same_trees(trained, ours)
    expected = ours.predict(frame)
    assert_array_equal(pickle.loads(pickle.dumps(trained)).predict(frame), expected)
    theirs = lightgbm.train(QUIET, lightgbm.Dataset(frame, **fields), 5)
    for model in (trained, ours, theirs):
        model.save_model(tmp_path / "model.txt")
        for package in (swapped, leafwise, lightgbm):
            loaded = package.Booster(model_file=tmp_path / "model.txt")
            assert_array_equal(loaded.predict(frame), model.predict(frame))
            assert loaded.params["num_leaves"] == 7


def test_labels_survive_a_binding_that_appends_none(swapped):
    frame = pd.DataFrame({"city": ["Lima", "Oslo"] * 50})
    ours = leafwise.train(QUIET, leafwise.Dataset(frame, [0, 1] * 50), 2)
    loaded = swapped.Booster(model_str=ours.model_to_string())
    loaded.pandas_categorical = None
    again = leafwise.Booster(model_str=loaded.model_to_string())
    assert_array_equal(again.predict(frame), ours.predict(frame))


def test_estimators(both):
    X, fields = problem(FITS["multiclass"])
    names = np.array(["low", "middle", "high"])[fields["label"]]
    theirs, ours = both(
        lambda package: package.LGBMClassifier(n_estimators=4, **QUIET).fit(X, names)
    )
    assert_same_trees(theirs.booster_, ours.booster_)
    assert_array_equal(theirs.predict_proba(X), ours.predict_proba(X))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_datasets_answer_as_lightgbms_do(swapped):
    X, fields = problem(FITS["ranking"])
    fields |= {
        "weight": np.linspace(1, 2, 400),
        "init_score": X[:, 0],
        "position": np.arange(400) % 3,
    }

    def answers(package):
        data = package.Dataset(X, **fields, feature_name=list("abcde"), params=QUIET).construct()
        other = package.Dataset(X[:, :2], feature_name=list("fg"), params=QUIET).construct()
        subset = data.subset(range(20, 100)).construct()
        values = [data.get_field(name) for name in fields]
        values += [subset.get_field(name) for name in fields if name != "position"]
        values += [other.get_label(), other.get_field("weight"), other.get_field("group")]
        data.add_features_from(other)
        bins = [data.feature_num_bin(feature) for feature in range(7)]
        return [*values, bins, data.get_feature_name(), data.num_data(), data.num_feature()]

    np.testing.assert_equal(answers(swapped), answers(lightgbm))


@pytest.mark.parametrize("change", [{"max_bin": 15}, {"min_data_in_leaf": 2}, {"cat_feature": "4"}])
def test_a_constructed_dataset_is_binned_again_or_refused(swapped, change):
    X, fields = problem()
    kept = swapped.Dataset(X, **fields, free_raw_data=False).construct()
    ours = leafwise.train(QUIET | change, leafwise.Dataset(X, **fields), 3)
    assert_same_trees(swapped.train(QUIET | change, kept, 3), ours)
    with pytest.raises(swapped.basic.LightGBMError, match="after the dataset is constructed"):
        swapped.train(QUIET | change, swapped.Dataset(X, **fields).construct(), 3)


def test_errors_and_warnings_reach_python(swapped, capsys):
    fit(swapped, {"verbose": 0, "num_leafs": 3}, rounds=1)
    assert "unknown parameter num_leafs is ignored; did you mean" in capsys.readouterr().out
    swapped.Dataset(np.eye(3), params={"verbose": 0, "max_bim": 3}).construct()
    assert "did you mean max_bin?" in capsys.readouterr().out
    booster = fit(swapped, {"num_leafs": 3}, rounds=1)
    assert capsys.readouterr().out == ""
    with pytest.raises(swapped.basic.LightGBMError, match="number of features in the data"):
        booster.predict(np.zeros((2, 3)))
    with pytest.raises(swapped.basic.LightGBMError, match="Expected 'Column_0' at position 0"):
        booster.predict(pd.DataFrame(np.zeros((2, 5))), validate_features=True)
    with pytest.raises(swapped.basic.LightGBMError, match="leafwise.dask"):
        booster.set_network("first:1,second:2", num_machines=2)


def test_every_alias_of_lightgbm_is_listed(swapped):
    theirs, ours = (
        each.basic._ConfigAliases._get_all_param_aliases() for each in (lightgbm, swapped)
    )
    assert {name: ours[name] for name in theirs} == theirs
