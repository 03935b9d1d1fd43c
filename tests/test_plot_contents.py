"""The numbers in waterfalls, bands, heat maps and learning curves, and that labels can be read."""

import itertools
import warnings

import matplotlib.dates
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import leafwise as lgb
from leafwise import xgboost as xgb


@pytest.fixture(scope="module")
def visits():
    rng = np.random.default_rng(0)
    store, day = rng.integers(0, 60, 1200), rng.integers(0, 480, 1200)
    frame = pd.DataFrame(
        {
            "store": [f"air_{number * 7919:016x}" for number in store],
            "day": pd.Timestamp("2016-01-01") + pd.to_timedelta(day, "D"),
            "booked": np.where(rng.random(1200) < 0.2, np.nan, rng.normal(size=1200)),
            "hours": rng.uniform(0.5, 2, 1200),
        }
    )
    rate = np.exp(1 + store % 2 + day / 480 + frame.booked.fillna(0) / 3)
    return frame.assign(visitors=rng.poisson(rate * frame.hours), offset=np.log(frame.hours))


@pytest.fixture(scope="module")
def model(visits):
    data = lgb.Dataset(visits.drop(columns="hours"), "visitors", init_score="offset")
    params = {"objective": "poisson", "min_data_per_group": 1, "max_cat_threshold": 64}
    return lgb.train(params | {"num_leaves": 12, "learning_rate": 0.5}, data, 5)


def texts(labels):
    return [label.get_text() for label in labels]


def marks(ax):
    """The points and error bars of the actual values, and the points of the predicted."""
    actual, _, (bars,) = ax.containers[0]
    return actual.get_xydata(), np.array(bars.get_segments()), ax.lines[1].get_xydata()


def overlap(labels):
    boxes = [label.get_window_extent() for label in labels if label.get_text()]
    return any(first.overlaps(second) for first, second in itertools.combinations(boxes, 2))


def test_a_waterfall_leads_from_the_expected_score_to_the_row_s_own(model, visits):
    shap, row = model.predict(visits, pred_contrib=True)[7], visits.iloc[7]
    ax = lgb.plot_shap_waterfall(model, visits, 7, init_score="offset")
    labels, bars = texts(ax.get_yticklabels())[::-1], ax.patches[::-1]
    names = [f"store = {row.store}", f"day = {row.day:%Y-%m-%d}", f"booked = {row.booked:.4g}"]
    order = np.argsort(-abs(shap[:3]))
    assert labels == ["offset", *np.array(names)[order]]
    assert_allclose([bar.get_width() for bar in bars], [row.offset, *shap[order]])
    ends = [bar.get_x() + bar.get_width() for bar in bars]
    assert_allclose([bar.get_x() for bar in bars], [shap[3], *ends[:-1]])
    prediction = model.predict(visits, init_score="offset")[7]
    assert np.exp(ends[-1]) == pytest.approx(prediction)
    assert (ax.get_title(), ax.get_xlabel()) == (f"Prediction: {prediction:.4g}", "Raw score")

    for one in (row, row.to_dict(), pl.from_pandas(visits[7:8])):
        ax = lgb.plot_shap_waterfall(model, one, max_num_features=1)
        assert texts(ax.get_yticklabels()) == ["2 other features", labels[1]]
        assert ax.patches[0].get_width() == pytest.approx(shap[order[1:]].sum())


def test_bands_hold_equal_weights_and_have_weighted_means(model, visits):
    weight, predicted = visits.hours.round(), model.predict(visits, init_score="offset")
    ax = lgb.plot_actual_vs_predicted(
        model, visits, "visitors", bands=4, weight=weight, init_score="offset"
    )
    actual, bars, line = marks(ax)
    assert_allclose(line[:, 0], line[:, 1])
    rows = visits.assign(weight=weight, predicted=predicted).sort_values("predicted")
    quarters = rows.groupby((rows.weight.cumsum() - rows.weight / 2) * 4 // weight.sum())
    for column, drawn in (("visitors", actual), ("predicted", line)):
        means = [np.average(part[column], weights=part.weight) for _, part in quarters]
        assert_allclose(drawn[:, 1], means, rtol=0.005)
    assert np.all(bars[:, 0, 1] < actual[:, 1])


def test_exposure_gives_one_picture_with_an_offset_or_a_weight(model, visits):
    def draw(label, **options):
        return marks(lgb.plot_actual_vs_predicted(model, visits, label, "day", **options))

    with pytest.warns(UserWarning, match="init_score"):
        rates = draw(visits.visitors / visits.hours, weight="hours")
    for options in ({}, {"init_score": "offset"}):
        for ours, expected in zip(draw("visitors", exposure="hours", **options), rates):
            assert_allclose(ours, expected, rtol=1e-3)


def test_categories_and_missing_values_get_bands_of_their_own(model, visits):
    options = {"init_score": "offset", "bands": 3}
    ax = lgb.plot_actual_vs_predicted(model, visits, "visitors", "store", **options)
    others, *stores = texts(ax.get_yticklabels())
    assert others == "57 others"
    assert visits.store.value_counts()[stores].min() == visits.store.value_counts().iloc[2]
    own = visits[visits.store == stores[0]]
    actual, bars, _ = marks(ax)
    assert actual[1, 0] == pytest.approx(own.visitors.mean())
    residuals = own.visitors - model.predict(own, init_score="offset")
    assert np.ptp(bars[1, :, 0]) == pytest.approx(2 * 1.959964 * residuals.sem())

    ax = lgb.plot_actual_vs_predicted(model, visits, "visitors", "booked", **options)
    assert texts(ax.get_xticklabels())[-1] == f"missing\n({visits.booked.isna().mean():.0%})"
    missing = ax.containers[1][0].get_ydata()
    assert missing == pytest.approx([visits.visitors[visits.booked.isna()].mean()])

    ax = lgb.plot_actual_vs_predicted(model, visits, "visitors", visits.hours > 1, **options)
    assert_allclose(marks(ax)[0][:, 1], visits.visitors.groupby(visits.hours > 1).mean())


def test_classes_are_shown_by_name_and_quantiles_by_their_coverage(visits):
    X, size = (
        visits[["store", "day"]],
        np.array(["few", "some", "many"])[visits.visitors.clip(0, 11) // 4],
    )
    for classifier in (
        lgb.LGBMClassifier(n_estimators=2).fit(X, size),
        lgb.auto(X, size, effort="quick", num_iterations=2),
    ):
        ax = lgb.plot_actual_vs_predicted(classifier, X, size, bands=1, output="some")
        assert ax.get_title() == "Actual against predicted for some"
        assert marks(ax)[0][0, 1] == pytest.approx(np.mean(size == "some"))
        booster = getattr(classifier, "booster_", classifier)
        likeliest = ["few", "many", "some"][booster.predict(X[:1]).argmax()]
        assert (
            lgb.plot_shap_waterfall(classifier, X)
            .get_title()
            .startswith(f"Prediction for {likeliest}:")
        )

    quantiles = lgb.LGBMRegressor(n_estimators=2, objective="quantile", alpha=[0.1, 0.9])
    quantiles.fit(X, visits.visitors)
    actual, _, line = marks(
        lgb.plot_actual_vs_predicted(quantiles, X, visits.visitors, bands=1, output=1)
    )
    covered = np.mean(visits.visitors <= quantiles.predict(X)[:, 1])
    assert (actual[0, 1], line[0, 1]) == pytest.approx((covered, 0.9))


def test_a_pair_s_heat_map_has_its_mean_predictions(model, visits):
    rows = visits[:30]
    (days, stores), means = model.partial_dependence(rows, ("day", "store"), num_points=20)
    ax = lgb.plot_partial_dependence(model, rows, ("day", "store"))
    assert_allclose(ax.collections[0].get_array().reshape(len(stores), -1), means.T)
    assert texts(ax.get_yticklabels()) == list(stores)
    assert means[3, 5] == pytest.approx(
        model.predict(rows.assign(day=days[3], store=stores[5])).mean()
    )
    assert_allclose(model.partial_dependence(rows, ("day", "store"), [days, stores])[1], means)
    curve, surface = lgb.plot_partial_dependence(model, rows, ["booked", ("booked", "day")])
    assert (len(curve.lines), len(surface.collections)) == (1, 1)


def test_dates_are_drawn_as_dates(model, visits):
    for ax in (
        lgb.plot_partial_dependence(model, visits[:50], "day"),
        lgb.plot_partial_dependence(model, visits[:20], ("day", "booked")),
        lgb.plot_split_value_histogram(model, "day"),
        lgb.plot_actual_vs_predicted(model, visits, "visitors", "day", exposure="hours"),
    ):
        assert any(label.endswith("2016") for label in texts(ax.get_xticklabels()))
        assert {day.year for day in matplotlib.dates.num2date(ax.get_xlim())} <= {2015, 2016, 2017}
    assert "≤ 2016-" in "".join(lgb.create_tree_digraph(model, tree).source for tree in range(3))


@pytest.mark.parametrize(
    ("metric", "pick"), [("l1", np.argmin), ("r2", np.argmax), ("own", np.argmax)]
)
def test_a_cross_validation_has_its_spread_and_its_best_round(visits, metric, pick):
    def own(predicted, data):
        return "own", -np.abs(predicted - data.get_label()).mean(), True

    recorded, params = {}, {"metric": ["l1", "r2"], "learning_rate": 0.3, "min_data_in_leaf": 3}
    data = lgb.Dataset(visits[:200].drop(columns="store"), "visitors")
    options = {"stratified": False, "eval_train_metric": True, "return_cvbooster": True}
    result = lgb.cv(
        params, data, 12, nfold=2, feval=own, callbacks=[lgb.record_evaluation(recorded)], **options
    )
    means, spread = (np.array(result[f"valid {metric}-{part}"]) for part in ("mean", "stdv"))
    best = pick(means)
    assert 0 < best < 11
    for history in (result, recorded):
        ax = lgb.plot_metric(history, metric)
        assert_allclose(ax.lines[1].get_xydata(), np.c_[1:13, means])
        assert ax.collections[1].get_paths()[0].vertices[:, 1].max() == max(means + spread)
        assert_allclose(ax.collections[2].get_offsets(), [[best + 1, means[best]]])
        note = f"best: {means[best]:.4g} at round {best + 1}"
        assert texts(ax.get_legend().get_texts()) == ["train", "valid", note]


def test_importance_has_short_numbers_and_no_overlapping_labels(rng):
    X = pd.DataFrame(rng.normal(size=(300, 40))).add_prefix("a name that goes on " * 5)
    model = lgb.train({"min_data_in_leaf": 2}, lgb.Dataset(X, 300 * X.sum(axis=1)), 3)
    for figsize in (None, (8, 4)):
        ax = lgb.plot_importance(model, importance_type="gain", figsize=figsize)
        assert texts(ax.texts)[-1] == f"{model.feature_importance('gain').max():,.0f}"
        assert not overlap(ax.get_xticklabels())
        assert not overlap(ax.get_yticklabels())
        assert len(set(texts(ax.get_yticklabels()))) == len(ax.patches) > 30
        assert ax.get_position().width > 0.4


def test_a_tree_on_identifiers_is_drawn_large_enough_to_read(model, visits):
    ax = lgb.plot_tree(model)
    height, width = ax.images[0].get_array().shape[:2]
    assert width < 3 * height
    assert ax.bbox.width == pytest.approx(width, abs=1)
    source = lgb.create_tree_digraph(model, max_depth=1).source
    assert source.count("->") == 2
    assert " more" in source
    assert "leaves: " in source

    data = xgb.DMatrix(
        visits[["store"]].astype("category"), visits.visitors, enable_categorical=True
    )
    assert " more}" in xgb.to_graphviz(xgb.train({"max_depth": 1}, data, 1)).source


def test_characters_that_the_font_lacks_come_from_another(regression_data):
    # matplotlib's own STIX fonts have this one, and its default font does not.
    model = lgb.train({}, lgb.Dataset(*regression_data, feature_name=["の a", "の b", "の c"]), 1)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        ax = lgb.plot_importance(model)
        ax.figure.canvas.draw()
    assert len(ax.get_yticklabels()[-1].get_fontfamily()) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "size"}, "by is 'size', but the data has no column"),
        ({"by": [1, 2]}, "by has 2 values for 1200 rows"),
        ({"bands": 0}, "bands must be at least 1"),
        ({"exposure": "offset"}, "exposure must have a finite value of 0 or more"),
        ({"weight": [1, 2]}, "length of weight"),
        ({"output": 1}, "output must be from 0 to 0"),
    ],
)
def test_bad_bands_are_refused(model, visits, options, message):
    with pytest.raises((ValueError, lgb.LightGBMError), match=message):
        lgb.plot_actual_vs_predicted(model, visits, "visitors", **options)


def test_a_distribution_is_drawn_by_its_mean(visits):
    rows = visits[["day", "booked", "visitors"]]
    model = lgb.train({"objective": "negative_binomial"}, lgb.Dataset(rows, "visitors"), 3)
    means = model.predict(rows)
    assert lgb.plot_shap_waterfall(model, rows).get_title() == f"Prediction: {means[0]:.4g}"
    ax = lgb.plot_actual_vs_predicted(model, rows, "visitors", bands=1)
    assert marks(ax)[2][0, 1] == pytest.approx(means.mean())
    assert len(lgb.plot_partial_dependence(model, rows[:9], "day").lines) == 1
    assert len(lgb.plot_shap_summary(model, rows[:9]).collections) == 2
    leaf = model.predict(rows[:1], pred_leaf=True)[0, 3]
    graph = lgb.create_tree_digraph(model, 3, example_case=rows[:1])
    (line,) = (line for line in graph.body if line.startswith(f"\tleaf{leaf} "))
    assert "blue" in line
    assert f"{model.get_leaf_output(3, leaf):.4g}" in line


def test_a_split_of_missing_values_from_all_others_has_no_threshold_to_draw():
    x = np.r_[np.arange(100.0), [np.nan] * 100]
    model = lgb.train({}, lgb.Dataset(x[:, None], np.nan_to_num(x / 50, nan=99)), 2)
    assert lgb.plot_split_value_histogram(model, 0).get_xlim()[1] < 100
    assert "is not missing" in lgb.create_tree_digraph(model).source
