"""The estimators' `save_model`, `load_model` and `to_lightgbm`."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import leafwise as lgb


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.txt"


@pytest.mark.parametrize(
    "classes",
    [
        np.array(["a=b", "line\nbreak", "é"]),
        np.array(["1", "2", "3"], object),
        np.array([b"a", b"\xff"]),
        np.array([-5, 2**62 + 1, 7]),
        np.array([3, 9], np.float32),
        np.array([False, True]),
        np.array(["2024-01-01", "2025-01-01"], "datetime64[ns]"),
        np.array(["only"]),
    ],
    ids=lambda classes: str(classes.dtype),
)
def test_a_classifier_comes_back_with_its_classes(multiclass_data, path, classes):
    X, y = multiclass_data
    model = lgb.LGBMClassifier(n_estimators=3, verbose=-1).fit(X, classes.take(y, mode="clip"))
    model.save_model(path)
    loaded = lgb.LGBMClassifier().load_model(path)
    assert_array_equal(loaded.classes_, model.classes_, strict=True)
    assert_array_equal(loaded.predict(X), model.predict(X), strict=True)
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert not hasattr(loaded, "feature_names_in_")
    assert_allclose(lightgbm.Booster(model_file=path).predict(X), model.booster_.predict(X))
    assert "estimator" not in model.booster_.model_to_string() + loaded.booster_.model_to_string()


def test_several_labels_a_custom_objective_and_the_best_round_survive(regression_data, path):
    X, y = regression_data
    tags = lgb.LGBMClassifier(n_estimators=3).fit(X, X > 0).save_model(path)
    assert_array_equal(
        lgb.LGBMClassifier().load_model(path).predict(X), tags.predict(X), strict=True
    )

    def squared(labels, scores):
        return scores - labels, np.ones_like(scores)

    custom = lgb.LGBMClassifier(n_estimators=3, objective=squared).fit(X, y > 0).save_model(path)
    with pytest.warns(UserWarning, match="raw scores"):
        scores = lgb.LGBMClassifier().load_model(path).predict(X)
    assert_array_equal(scores, custom.decision_function(X))

    frame = pd.DataFrame(X, columns=["a b", "c", "d"])
    model = lgb.LGBMRegressor(learning_rate=1, early_stopping_rounds=2, validation_fraction=0.3)
    model.fit(frame, y).save_model(path)
    loaded = lgb.LGBMRegressor().load_model(path)
    assert loaded.best_iteration_ == model.best_iteration_ > 0
    assert list(loaded.feature_names_in_) == list(frame)
    assert_array_equal(loaded.predict(frame), model.predict(frame))


def test_the_automatic_estimators_load_their_own_files_and_those_of_auto(binary_data, path):
    X, y = binary_data[0][:100], np.array(["no", "yes"])[binary_data[1][:100]]
    model = lgb.LeafwiseClassifier(effort="quick").fit(X, y)
    for saved in (model, model.booster_):
        saved.save_model(path)
        assert_array_equal(lgb.LeafwiseClassifier().load_model(path).predict(X), model.predict(X))


def test_a_file_of_lightgbm_loads_and_can_be_continued(multiclass_data, path):
    X, y = multiclass_data
    theirs = lightgbm.LGBMClassifier(n_estimators=3, verbose=-1).fit(X, y)
    theirs.booster_.save_model(path)
    loaded = lgb.LGBMClassifier(n_estimators=5, warm_start=True).load_model(path)
    assert_array_equal(loaded.predict(X), theirs.predict(X))
    assert loaded.fit(X, y).n_iter_ == 5


def test_a_wrong_or_damaged_file_leaves_the_estimator_as_it_was(binary_data, path):
    X, y = binary_data
    model = lgb.LGBMClassifier(n_estimators=2).fit(X, y)
    before, regressor = model.booster_, lgb.LGBMRegressor(n_estimators=2).fit(X, y)
    for saved, message in [(regressor, "LGBMRegressor's"), (regressor.booster_, "for regression")]:
        saved.save_model(path)
        with pytest.raises(TypeError, match=message):
            model.load_model(path)
    model.save_model(path)
    text = path.read_text()
    with pytest.raises(TypeError, match="is an LGBMClassifier's"):
        regressor.load_model(path)
    for damage, message in [
        ("[0, 1, 2]", "do not match"),
        ("[0, 1", "damaged"),
        ("[[0, 1]]", "damaged"),
    ]:
        path.write_text(text.replace('values\\": [0, 1]', f'values\\": {damage}'))
        with pytest.raises(lgb.basic.LightGBMError, match=message):
            model.load_model(path)
    assert model.booster_ is before


def test_to_lightgbm_gives_a_fitted_estimator_of_the_same_kind(ranking_data):
    X, y, group = ranking_data
    frame = pd.DataFrame({"x": X[:, 0], "label": pd.Categorical(np.where(X[:, 1] > 0, "a", "b"))})
    classifier = lgb.LGBMClassifier(n_estimators=3, num_leaves=5).fit(frame, np.array([*"dcba"])[y])
    regressor = lgb.LGBMRegressor(n_estimators=3, num_leaves=5).fit(frame, y)
    ranker = lgb.LGBMRanker(n_estimators=3, num_leaves=5).fit(frame, y, group=group)
    for model in (classifier, regressor, ranker):
        theirs = model.to_lightgbm()
        assert type(theirs) is getattr(lightgbm, type(model).__name__)
        assert (theirs.num_leaves, list(theirs.feature_names_in_)) == (5, ["x", "label"])
        assert_array_equal(theirs.predict(frame), model.predict(frame))
    assert_allclose(classifier.to_lightgbm().predict_proba(frame), classifier.predict_proba(frame))


def test_what_cannot_be_handed_on_is_refused_by_name(binary_data, tmp_path):
    X, y = binary_data
    with pytest.raises(ValueError, match="pred_early_stop"):
        lgb.LGBMClassifier(n_estimators=2, pred_early_stop=True).fit(X, y).export(tmp_path / "m.c")
    with pytest.raises(lgb.basic.LightGBMError, match="LightGBM cannot"):
        lgb.LGBMClassifier(n_estimators=2, objective="hinge").fit(X, y).to_lightgbm()
