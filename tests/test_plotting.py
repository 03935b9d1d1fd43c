"""What the plots show, and that names in them stay text."""

import xml.etree.ElementTree as ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

import datasets
import leafwise as lgb

AWKWARD = ["$a^$ & $b_$", "<B>x[0]</B>", r"\N &amp; \G\\", '_"q"]']


@pytest.fixture
def model(regression_data):
    X, y = regression_data
    estimator = lgb.LGBMRegressor(n_estimators=8, num_leaves=6, importance_type="gain")
    return estimator.fit(X, y, eval_set=[(X, y), (X[:99], y[:99])], feature_name=["a", "b", "c"])


@pytest.fixture
def awkward(rng):
    """A model whose features, categories, evaluation set and metric all look like markup."""
    frame = pd.DataFrame(rng.normal(size=(400, 4)), columns=AWKWARD)
    codes = rng.integers(0, 4, 400)
    y = frame.sum(axis=1) + codes
    frame["kind"] = np.array(AWKWARD)[codes]
    model = lgb.LGBMRegressor(
        n_estimators=3, num_leaves=40, min_child_samples=5, metric="none", min_data_per_group=1
    )
    model.fit(
        frame,
        y,
        eval_set=[(frame, y)],
        eval_names=["_$x^$"],
        eval_metric=lambda y, predicted: ("$m^$", 1.0, False),
    )
    return model, frame


def texts(labels):
    return [label.get_text() for label in labels]


def drawn_text(graph):
    svg = ElementTree.fromstring(graph.pipe(format="svg"))
    return [element.text for element in svg.iter("{http://www.w3.org/2000/svg}text")]


def test_importance_follows_the_estimators_type_and_puts_the_largest_on_top(model):
    ax = lgb.plot_importance(model, max_num_features=2, xlabel="@importance_type@", precision=1)
    assert texts(ax.get_yticklabels()) == ["b", "a"]
    assert [bar.get_width() for bar in ax.patches] == list(model.feature_importances_[[1, 0]])
    assert texts(ax.texts)[-1] == f"{model.feature_importances_[0]:.1f}"
    assert (ax.get_title(), ax.get_xlabel()) == ("Feature importance", "gain")


def test_importance_on_given_axes(model):
    given = plt.subplots()[1]
    ax = lgb.plot_importance(model.booster_, given, title=None, xlim=(0, 99), ignore_zero=False)
    assert ax is given
    assert (ax.get_title(), ax.get_xlim()) == ("", (0, 99))
    assert texts(ax.texts) == [str(n) for n in sorted(model.booster_.feature_importance())]


def test_split_value_histogram(model):
    ax = lgb.plot_split_value_histogram(model, "a", bins=4)
    assert sum(bar.get_height() for bar in ax.patches) == model.booster_.feature_importance()[0]
    assert ax.get_title() == "Split value histogram for feature with name a"


def test_metric_draws_each_set_and_leaves_the_history_alone(model):
    history = model.evals_result_
    ax = lgb.plot_metric(history)
    assert texts(ax.get_legend().get_texts())[:2] == ["training", "valid_1"]
    assert list(ax.lines[1].get_ydata()) == history["valid_1"]["l2"]
    assert ax.get_ylabel() == "l2"
    assert len(lgb.plot_metric(model, "l2", ["valid_1"]).lines) == 1


def test_tree_shows_what_is_asked_and_the_path_of_a_row(model, regression_data):
    row = regression_data[0][:1]
    shown = ["split_gain", "internal_count", "leaf_count", "data_percentage"]
    graph = lgb.create_tree_digraph(model, 3, shown, example_case=row, name="third")
    assert {"rows: 500", "100.00% of data"} <= set(drawn_text(graph))
    assert graph.name == "third"
    leaf = model.predict(row, pred_leaf=True)[0, 3]
    highlighted = [line.split()[0] for line in graph.body if "blue" in line and "->" not in line]
    assert highlighted[0] == "split0"
    assert [name for name in highlighted if name.startswith("leaf")] == [f"leaf{leaf}"]
    assert lgb.plot_tree(model, tree_index=-1).images[0].get_array().std() > 0


def test_tree_of_a_later_class_with_constraints(multiclass_data):
    model = lgb.LGBMClassifier(n_estimators=2, monotone_constraints=[1, 0, 0]).fit(*multiclass_data)
    text = drawn_text(lgb.create_tree_digraph(model, 5))
    assert "increasing" in text
    assert f"{model.booster_.get_leaf_output(5, 0):.4g}" in text


def test_tree_leaves_the_callers_attributes_alone(model):
    given = {"graph_attr": {"rankdir": "BT"}, "node_attr": {"shape": "egg"}}
    graph = lgb.create_tree_digraph(model, **given)
    assert (graph.graph_attr, graph.node_attr, graph.edge_attr) == (*given.values(), {})
    assert not [line for line in graph.body if "rankdir" in line or "shape" in line]


def test_tree_with_no_split(regression_data):
    model = lgb.LGBMRegressor(verbosity=-1).fit(regression_data[0], np.full(500, 2.5))
    assert "2.5" in drawn_text(lgb.create_tree_digraph(model))
    assert "2.500" in drawn_text(lgb.create_tree_digraph(model, precision=3))


def test_names_stay_text_in_trees(awkward):
    text = drawn_text(lgb.create_tree_digraph(awkward[0]))
    assert set(AWKWARD) <= set(text)
    assert "kind" in text


def test_names_stay_text_in_figures(awkward):
    model, frame = awkward
    metric = lgb.plot_metric(model)
    importance = lgb.plot_importance(model)
    dependence = lgb.plot_partial_dependence(model, frame, [AWKWARD[0], "kind"])
    histogram = lgb.plot_split_value_histogram(model, AWKWARD[0])
    # Read as mathematics, `$a^$` would stop the drawing with a syntax error.
    others = [
        lgb.plot_shap_summary(model, frame),
        lgb.plot_shap_waterfall(model, frame),
        lgb.plot_partial_dependence(model, frame[:9], (AWKWARD[0], "kind")),
        *(lgb.plot_actual_vs_predicted(model, frame, np.ones(400), by) for by in (0, "kind")),
    ]
    for ax in (metric, importance, *dependence, histogram, *others):
        ax.figure.canvas.draw()
    assert texts(metric.get_legend().get_texts())[0] == "_$x^$"
    assert set(texts(importance.get_yticklabels())) == set(frame)
    assert set(texts(dependence[1].get_xticklabels())) == set(AWKWARD)


@pytest.mark.parametrize(
    "convert",
    [
        np.asarray,
        scipy.sparse.csc_matrix,
        lambda X: pd.DataFrame(X, columns=list("abc"))[["c", "b", "a"]],
        lambda X: pl.DataFrame(X, schema=list("abc")),
        lambda X: pa.table(dict(zip("abc", X.T))),
    ],
)
def test_shap_summary_has_a_point_for_each_row(model, regression_data, convert):
    X = regression_data[0]
    ax = lgb.plot_shap_summary(model, convert(X), max_num_features=2)
    assert texts(ax.get_yticklabels()) == ["b", "a"]
    top = ax.collections[-1]
    assert_allclose(top.get_offsets()[:, 0], model.predict(X, pred_contrib=True)[:, 0])
    assert_array_equal(np.argsort(top.get_array()), np.argsort(X[:, 0]))
    assert len(np.unique(top.get_offsets(), axis=0)) == len(X)
    assert 0.3 < np.abs(top.get_offsets()[:, 1] - 1).max() < 0.401
    thinned = lgb.plot_shap_summary(model, convert(X), max_rows=40)
    assert len(thinned.collections[0].get_offsets()) == 40


def test_several_classes_get_stacked_bars_and_a_line_each(multiclass_data):
    X, y = multiclass_data
    model = lgb.LGBMClassifier(n_estimators=3).fit(X, np.array(["low", "mid", "top"])[y])
    for ax in (lgb.plot_shap_summary(model, X), lgb.plot_partial_dependence(model, X, 0)):
        assert texts(ax.get_legend().get_texts()) == ["low", "mid", "top"]
    points = lgb.plot_shap_summary(model, X, output=2).collections[-1].get_offsets()
    assert_allclose(points[:, 0], model.predict(X, pred_contrib=True)[:, 8])


def test_quantiles_and_targets_are_named(regression_data):
    X, y = regression_data
    quantiles = lgb.LGBMRegressor(n_estimators=2, objective="quantile", alpha=[0.1, 0.9]).fit(X, y)
    labels = lgb.LGBMClassifier(n_estimators=2).fit(X, X[:, :2] > 0)
    legends = (lgb.plot_shap_summary(model, X).get_legend() for model in (quantiles, labels))
    assert [texts(legend.get_texts()) for legend in legends] == [
        ["quantile 0.1", "quantile 0.9"],
        ["target 0", "target 1"],
    ]


def test_shap_summary_on_real_data_has_lightgbms_values_and_greys_what_has_no_order():
    data = datasets.california()
    model = lgb.train({}, lgb.Dataset(data.X_train, data.y_train), 10)
    rows = data.X_test[:500]
    expected = dict(zip(rows, model.to_lightgbm().predict(rows, pred_contrib=True).T))
    ax = lgb.plot_shap_summary(model, rows)
    names = texts(ax.get_yticklabels())
    assert names[-1] == "median_income"
    for name, points in zip(names, ax.collections, strict=True):
        assert_allclose(points.get_offsets()[:, 0], expected[name], atol=1e-6)
        is_grey = np.isnan(points.get_array().filled(np.nan))
        assert_array_equal(is_grey, rows[name].isna() | (name == "ocean_proximity"))


def test_partial_dependence_on_real_data_is_the_mean_prediction():
    data = datasets.california()
    model = lgb.LGBMRegressor(n_estimators=10).fit(data.X_train, data.y_train)
    rows = data.X_test[:300]
    income, ocean = lgb.plot_partial_dependence(model, rows, ["median_income", "ocean_proximity"])
    value, mean = income.lines[0].get_xydata()[7]
    assert mean == pytest.approx(model.predict(rows.assign(median_income=value)).mean())
    inland = ocean.lines[0].get_ydata()[texts(ocean.get_xticklabels()).index("INLAND")]
    assert inland == pytest.approx(model.predict(rows.assign(ocean_proximity="INLAND")).mean())


@pytest.mark.parametrize(
    ("error", "message", "draw"),
    [
        (TypeError, "Booster or LGBMModel", lambda model: lgb.plot_importance("model")),
        (TypeError, "figsize must be a tuple", lambda model: lgb.plot_importance(model, figsize=3)),
        (TypeError, "record_evaluation", lambda model: lgb.plot_metric(model.booster_)),
        (ValueError, "no evaluation results", lambda model: lgb.plot_metric({})),
        (KeyError, "'auc' was not recorded", lambda model: lgb.plot_metric(model, "auc")),
        (ValueError, "no feature named", lambda model: lgb.plot_split_value_histogram(model, "d")),
        (IndexError, "has 8 trees", lambda model: lgb.create_tree_digraph(model, 8)),
        (ValueError, "single row", lambda model: lgb.plot_tree(model, example_case=np.eye(3))),
        (ValueError, "'d'", lambda model: lgb.plot_partial_dependence(model, np.eye(3), "d")),
        (
            ValueError,
            "output must",
            lambda model: lgb.plot_shap_summary(model, np.eye(3), output=1),
        ),
    ],
)
def test_bad_arguments_are_named(model, error, message, draw):
    with pytest.raises(error, match=message):
        draw(model)
