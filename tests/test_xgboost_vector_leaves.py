"""XGBoost's `multi_strategy="multi_output_tree"`: its trees, files and descriptions."""

import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest
import xgboost

import leafwise.xgboost as xgb

VECTOR = {"multi_strategy": "multi_output_tree", "max_depth": 3, "nthread": 1}
KINDS = {
    "targets": {},
    "labels": {"objective": "binary:logistic"},
    "classes": {"objective": "multi:softprob", "num_class": 4},
    "quantiles": {"objective": "reg:quantileerror", "quantile_alpha": [0.3, 0.7]},
    "absolute": {"objective": "reg:absoluteerror"},
    "penalties": {"alpha": 2, "lambda": 7, "gamma": 9},
    "light leaves": {"min_child_weight": 60},
    "lossguide": {"grow_policy": "lossguide", "max_leaves": 9, "max_depth": 0},
    "forest": {"num_parallel_tree": 2},
    "stumps": {"gamma": 1e9},
}
# Later releases than 3.2 fit percentiles, and read min_child_weight, in other ways.
CHANGED = () if xgboost.__version__.startswith("3.2") else ("quantiles", "absolute", "light leaves")
DIRECTIONS = pytest.mark.parametrize(
    ("writer", "reader"), [(xgboost, xgb), (xgb, xgboost)], ids=["theirs", "ours"]
)


@pytest.fixture
def table(rng):
    X = rng.integers(0, 20, (500, 4)).astype(float)
    Y = np.sin(X[:, :3] / 3) + X[:, [3]] / 10 + rng.normal(size=(500, 3)) / 3
    X[::7, 0] = np.nan
    return X, Y


def fit(library, X, Y, params=None, rounds=4, **more):
    params = VECTOR | (params or {})
    labels = {
        "binary:logistic": Y > 1,
        "multi:softprob": np.digitize(Y[:, 0], [0, 1, 2]),
        "reg:quantileerror": Y[:, 0],
    }
    data = library.DMatrix(X, labels.get(params.get("objective"), Y), enable_categorical=True)
    return library.train(params, data, rounds, **more)


def margins(model, X):
    return model.inplace_predict(X, predict_type="margin")


def assert_close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5)


def trees_of(document):
    return document["learner"]["gradient_booster"]["model"]["trees"]


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind not in CHANGED])
def test_few_outputs_get_xgboosts_trees(table, kind):
    ours, theirs = (fit(library, *table, KINDS[kind]) for library in (xgb, xgboost))
    assert_close(margins(ours, table[0]), margins(theirs, table[0]))


def test_many_outputs_do_too_without_a_sketch(table):
    X, Y = table[0], np.hstack([table[1] ** power for power in (1, 2, 3, 4)])
    theirs = margins(fit(xgboost, X, Y), X)
    assert_close(margins(fit(xgb, X, Y, {"sketch_size": 0}), X), theirs)
    assert np.abs(margins(fit(xgb, X, Y), X) - theirs).max() > 0.1


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("raw_format", ["json", "ubj"])
@DIRECTIONS
def test_each_library_loads_the_others_models(table, kind, raw_format, writer, reader):
    model = fit(writer, *table, KINDS[kind])
    loaded = reader.Booster(model_file=model.save_raw(raw_format))
    assert_close(margins(loaded, table[0]), margins(model, table[0]))
    assert_close(margins(loaded[1:3], table[0]), margins(model[1:3], table[0]))
    assert len(loaded.get_dump()) == len(model.get_dump()) == (8 if kind == "forest" else 4)


def test_xgboost_follows_our_categorical_splits(table):
    X, Y = pd.DataFrame(table[0]).astype({1: int}).astype({1: "category"}), table[1]
    ours = fit(xgb, X, Y)
    assert any("{" in tree for tree in ours.get_dump())
    assert_close(margins(xgboost.Booster(model_file=ours.save_raw()), X), margins(ours, X))


def test_importance_and_dumps_are_xgboosts(table):
    table[0][1::5, 1:] = np.nan  # Otherwise the two send missing values different ways.
    theirs = fit(xgboost, *table)
    for ours in (xgb.Booster(model_file=theirs.save_raw()), fit(xgb, *table)):
        for kind in ("weight", "gain", "cover", "total_gain", "total_cover"):
            scores = theirs.get_score(importance_type=kind)
            assert ours.get_score(importance_type=kind) == pytest.approx(scores, rel=1e-4)
        for dump_format in ("text", "json"):
            dumps = ("".join(each.get_dump(dump_format=dump_format)) for each in (ours, theirs))
            assert_close(*(np.array(re.findall(r"-?\d[\d.e-]*", each), float) for each in dumps))


def test_a_row_reaches_one_leaf_in_each_tree(table):
    X = table[0]
    model = fit(xgb, *table, {"base_score": 0, "num_parallel_tree": 2, "subsample": 0.5})
    leaves = model.predict(xgb.DMatrix(X), pred_leaf=True).astype(int)
    assert model.predict(xgb.DMatrix(X), pred_leaf=True, strict_shape=True).shape == (500, 4, 1, 2)
    values = model.trees_to_dataframe().set_index("ID")["Value"]
    sums = [sum(np.array(values[f"{i}-{leaf}"]) for i, leaf in enumerate(row)) for row in leaves]
    assert_close(sums, margins(model, X))


def test_a_loaded_model_explains_and_goes_on_with_vector_leaves(table):
    X, model = table[0], fit(xgb, *table, KINDS["classes"], 2)
    for copy in (xgb.Booster(model_file=model.save_raw()), pickle.loads(pickle.dumps(model))):
        shares = [each.predict(xgb.DMatrix(X), pred_contribs=True) for each in (copy, model)]
        assert_close(*shares)
        assert_close(shares[0].sum(axis=2), margins(model, X))
        data = xgb.DMatrix(X, np.digitize(table[1][:, 0], [0, 1, 2]))
        longer = xgb.train({"max_depth": 3}, data, 2, xgb_model=copy)
        assert_close(margins(longer, X), margins(fit(xgb, *table, KINDS["classes"]), X))


def test_files_from_before_3_2_have_leaf_values_among_the_base_weights(table):
    model = fit(xgb, *table)
    document = json.loads(model.save_raw("json"))
    for tree in trees_of(document):
        del tree["leaf_weights"], tree["loss_changes"], tree["sum_hessian"]
        tree["right_children"] = [left + 1 if left > 0 else -1 for left in tree["left_children"]]
    old = xgb.Booster(model_file=json.dumps(document).encode())
    assert_close(margins(old, table[0]), margins(model, table[0]))
    shares = old.predict(xgb.DMatrix(table[0]), pred_contribs=True)
    assert_close(shares.sum(axis=2), margins(model, table[0]))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda tree: tree["leaf_weights"].pop(), "no values in leaf_weights"),
        (lambda tree: tree["right_children"].__setitem__(-1, -1), "no values in leaf_weights"),
        (lambda tree: tree.update(leaf_weights=[], base_weights=[1]), "3 values each"),
        (lambda tree: tree["tree_param"].update(size_leaf_vector="2"), "2 values in each leaf"),
    ],
)
def test_damaged_vectors_are_named(table, damage, message):
    document = json.loads(fit(xgb, *table).save_raw("json"))
    damage(trees_of(document)[1])
    with pytest.raises(xgb.core.XGBoostError, match=message):
        xgb.Booster(model_file=json.dumps(document).encode())


def test_the_estimators_take_the_parameter(table):
    X, y = table[0], np.digitize(table[1][:, 0], [0, 1, 2])
    settings = {"multi_strategy": "multi_output_tree", "n_estimators": 3, "max_depth": 3}
    ours, theirs = (library.XGBClassifier(**settings).fit(X, y) for library in (xgb, xgboost))
    assert_close(ours.predict_proba(X), theirs.predict_proba(X))
    assert_close(ours.feature_importances_, theirs.feature_importances_)
    assert ours.apply(X).shape == (500, 3)
