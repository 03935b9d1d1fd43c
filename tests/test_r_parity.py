"""Python and R give the same models and predictions, to the bit."""

import os
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import datasets
import leafwise as lgb

if not shutil.which("Rscript"):
    pytest.skip("R is not installed", allow_module_level=True)
# Starting R sets this variable, and other tests' subprocesses would load the wrong libpython.
with pytest.MonkeyPatch.context() as patch:
    patch.setenv("LD_LIBRARY_PATH", os.environ.get("LD_LIBRARY_PATH", ""))
    ro = pytest.importorskip("rpy2.robjects")
if not ro.r("nzchar(system.file(package = 'leafwise'))")[0]:
    pytest.skip("the R package is not installed: `make test` does it", allow_module_level=True)
ro.r("library(leafwise)")


def to_r(value):
    if isinstance(value, dict):
        return ro.r["list"](**{name: to_r(item) for name, item in value.items()})
    if isinstance(value, pd.DataFrame):
        return ro.r["as.data.frame"](to_r(dict(value.items())), optional=True)
    if isinstance(value, pd.Series) and isinstance(value.dtype, pd.CategoricalDtype):
        labels = to_r([str(label) for label in value.cat.categories])
        return ro.r["factor"](
            to_r(value.cat.codes), ro.r["seq_along"](labels).ro - 1, labels=labels
        )
    if scipy.sparse.issparse(value):
        cells = value.tocoo()
        slots = {"i": cells.row + 1, "j": cells.col + 1, "x": cells.data, "dims": cells.shape}
        return ro.r["do.call"](ro.r("Matrix::sparseMatrix"), to_r(slots))
    array = np.asarray(value)
    cells = array.ravel(order="F").tolist()
    if array.dtype.kind in "UO":
        return ro.StrVector([cell if isinstance(cell, str) else ro.NA_Character for cell in cells])
    vector = ro.BoolVector(cells) if array.dtype == bool else ro.FloatVector(cells)
    return ro.r["matrix"](vector, len(array)) if array.ndim == 2 else vector


class RSession:
    """Runs R code in an environment of its own, with Python's values as variables."""

    def __init__(self):
        self.scope = ro.r["new.env"]()

    def __call__(self, code, **variables):
        for name, value in variables.items():
            self.scope[name] = to_r(value)
        return ro.r["eval"](ro.r["str2expression"](code), self.scope)

    def array(self, code, **variables):
        value = self(code, **variables)
        shape = tuple(ro.r["dim"](value) or [len(value)])
        return np.array(ro.r["as.double"](value)).reshape(shape, order="F")

    def trees(self, model="model"):
        return trees(self(f"{model}$save_model_to_string()")[0])


@pytest.fixture
def r():
    return RSession()


def trees(text):
    """The part of a model file that holds no parameters."""
    assert "split_feature=" in text
    # Each language has its own name for a validation set, which `best_score` records.
    return text.partition("end of trees")[0].replace('"valid_0"', '"valid"')


def assert_same(first, second):
    np.testing.assert_array_equal(first, second, strict=True)


def train_both(r, X, y, params, rounds=8, **fields):
    model = lgb.train(params, lgb.Dataset(X, y, **fields), rounds)
    r(
        """data <- do.call(lgb.Dataset, c(list(X, label = y), fields))
        model <- lgb.train(params, data, rounds)""",
        X=X, y=y, params=params, rounds=rounds, fields=fields,
    )  # fmt: skip
    assert r.trees() == trees(model.model_to_string())
    assert_same(r.array("predict(model, X)"), model.predict(X))
    return model


@pytest.mark.parametrize(
    "objective",
    [
        "regression",
        "regression_l1",
        "huber",
        "fair",
        "poisson",
        "quantile",
        "mape",
        "gamma",
        "tweedie",
        "squared_log_error",
        "pseudo_huber",
        "cox",
    ],
)
def test_objectives_for_numbers(r, regression_data, rng, objective):
    X, y = regression_data
    train_both(r, X, np.exp(y / 4), {"objective": objective}, weight=rng.uniform(1, 3, len(y)))


@pytest.mark.parametrize(
    "objective", ["binary", "cross_entropy", "cross_entropy_lambda", "hinge", "logitraw"]
)
def test_objectives_for_two_classes(r, binary_data, rng, objective):
    X, y = binary_data
    train_both(r, X, y, {"objective": objective}, init_score=rng.normal(size=len(y)) / 9)


@pytest.mark.parametrize("objective", ["multiclass", "multiclassova"])
def test_objectives_for_more_classes(r, multiclass_data, rng, objective):
    X, y = multiclass_data
    starts = rng.normal(size=(len(y), 3))
    train_both(r, X, y, {"objective": objective, "num_class": 3}, init_score=starts)


def test_vector_leaves(r, multiclass_data):
    params = {"objective": "multiclass", "num_class": 3, "multi_strategy": "multi_output_tree"}
    train_both(r, *multiclass_data, params)


@pytest.mark.parametrize(
    "objective", ["lambdarank", "rank_xendcg", "rank_pairwise", "rank_ndcg", "rank_map"]
)
def test_objectives_for_queries(r, ranking_data, objective):
    X, y, group = ranking_data
    y = np.minimum(y, 1) if objective == "rank_map" else y
    train_both(r, X, y, {"objective": objective}, group=group)


def test_survival_times_between_bounds(r, regression_data):
    X, y = regression_data
    lower, upper = np.exp(y / 4), np.where(X[:, 2] > 1, np.inf, np.exp(y / 4))
    data = lgb.Dataset(X, lower).construct()
    data.set_field("label_lower_bound", lower).set_field("label_upper_bound", upper)
    r(
        """data <- set_field(lgb.Dataset(X, label = lower), "label_lower_bound", lower)
        set_field(data, "label_upper_bound", upper)
        model <- lgb.train(list(objective = "aft"), data, 5)""",
        X=X, lower=lower, upper=upper,
    )  # fmt: skip
    assert r.trees() == trees(lgb.train({"objective": "aft"}, data, 5).model_to_string())


@pytest.mark.parametrize(
    "params",
    [
        {"boosting": "dart", "drop_rate": 0.5},
        {"boosting": "rf", "bagging_fraction": 0.6, "bagging_freq": 1},
        {"data_sample_strategy": "goss", "learning_rate": 0.5},
        {"bagging_fraction": 0.6, "bagging_freq": 2, "feature_fraction": 0.7, "seed": 5},
        {"extra_trees": True, "feature_fraction_bynode": 0.5},
        {"grow_policy": "depthwise", "num_leaves": 6},
        {"linear_tree": True},
        {"monotone_constraints": [1, -1, 0], "max_bin": 300},
    ],
    ids=lambda params: "-".join(map(str, next(iter(params.items())))),
)
def test_kinds_of_boosting(r, regression_data, params):
    train_both(r, *regression_data, params)


def test_custom_objective(r, regression_data):
    X, y = regression_data
    params = {"objective": lambda scores, data: (scores - y, np.ones_like(y))}
    params["feature_fraction"] = 0.7
    r(
        """squared <- function(scores, data) list(grad = scores - y, hess = rep(1, length(y)))
        fit <- function(...) {
          lgb.train(list(feature_fraction = 0.7), lgb.Dataset(X, label = y), obj = squared, ...)
        }
        model <- fit(nrounds = 5)
        resumed <- fit(nrounds = 3, init_model = fit(nrounds = 2))""",
        X=X, y=y,
    )  # fmt: skip
    expected = trees(lgb.train(params, lgb.Dataset(X, y), 5).model_to_string())
    assert r.trees() == r.trees("resumed") == expected


@pytest.mark.parametrize("threads", [1, 2, 4])
def test_thread_counts(r, rng, threads):
    X = rng.normal(size=(40_000, 6))
    y = X[:, 0] * X[:, 1] + rng.normal(size=len(X))
    model = train_both(r, X, y, {"num_threads": threads}, rounds=3)
    alone = lgb.train({"num_threads": 1}, lgb.Dataset(X, y), 3)
    assert trees(model.model_to_string()) == trees(alone.model_to_string())


@pytest.mark.parametrize("level", ["portable", "avx2", "avx512"])
def test_instruction_levels(binary_data, tmp_path, level):
    X, y = binary_data
    np.column_stack([y, X]).tofile(tmp_path / "rows")
    code = """library(leafwise)
    rows <- matrix(readBin("rows", "double", 2000), ncol = 4, byrow = TRUE)
    model <- lightgbm(rows[, -1], rows[, 1], objective = "binary", nrounds = 8)
    lgb.save(model, "model")
    writeBin(predict(model, rows[, -1]), "predictions")"""
    environment = {**os.environ, "LEAFWISE_SIMD": level}
    subprocess.run(["Rscript", "-e", code], cwd=tmp_path, env=environment, check=True)
    model = lgb.train({"objective": "binary"}, lgb.Dataset(X, y), 8)
    assert trees((tmp_path / "model").read_text()) == trees(model.model_to_string())
    assert_same(np.fromfile(tmp_path / "predictions"), model.predict(X))


def test_sparse_input(r):
    X = scipy.sparse.random(600, 40, density=0.15, random_state=0, format="csr")
    model = train_both(r, X, X @ np.arange(40.0), {"min_data_in_leaf": 5})
    shap = r.array("as.matrix(predict(model, X, type = 'contrib'))")
    assert_same(shap, model.predict(X, pred_contrib=True).toarray())


@pytest.fixture
def cities(rng):
    names = np.array(["Zürich", "bern", "Basel", "東京", "a, b", "10", "9"], dtype=object)
    codes = rng.integers(len(names), size=900)
    frame = pd.DataFrame({"city": names[codes], "size": rng.normal(size=900)})
    frame.loc[::13, "city"] = None
    return frame, codes % 3 + frame["size"].to_numpy()


def test_string_categories(r, cities):
    train_both(r, *cities, {"min_data_per_group": 10})


def test_categories_in_another_order_cross_between_languages(r, cities, tmp_path):
    frame, y = cities
    frame = frame.astype({"city": "category"})
    model = train_both(r, frame, y, {"min_data_per_group": 10})
    model.save_model(tmp_path / "python.txt")
    r(
        """city <- factor(X$city, rev(levels(X$city)))
        shuffled <- data.table::data.table(size = X$size, city)
        own <- lightgbm(shuffled, y, params = params, nrounds = 8)
        lgb.save(own, file.path(folder, "r.txt"))""",
        folder=str(tmp_path),
    )
    from_python = r.array("predict(lgb.load(file.path(folder, 'python.txt')), shuffled)")
    assert_same(from_python, model.predict(frame))
    from_r = lgb.Booster(model_file=tmp_path / "r.txt")
    assert_same(from_r.predict(frame), r.array("predict(own, shuffled)"))


def test_dates(r):
    days = 18_000 + np.arange(500)
    frame = pd.DataFrame({"day": pd.to_datetime(days, unit="D")})
    model = lgb.train({}, lgb.Dataset(frame, np.sin(days / 30)), 5)
    r(
        "model <- lightgbm(data.frame(day = .Date(days)), y, nrounds = 5)",
        days=days, y=np.sin(days / 30),
    )  # fmt: skip
    assert r.trees() == trees(model.model_to_string())


def test_importance_and_every_kind_of_prediction(r, multiclass_data):
    X, y = multiclass_data
    model = train_both(r, X, y, {"objective": "multiclass", "num_class": 3})
    for kind, flag in [("raw", "raw_score"), ("leaf", "pred_leaf"), ("contrib", "pred_contrib")]:
        expected = model.predict(X, **{flag: True}).astype(float)
        assert_same(r.array("predict(model, X, type = kind)", kind=kind), expected)
    r("importance <- lgb.importance(model, percentage = FALSE)[order(Feature)]")
    assert_same(r.array("importance$Gain"), model.feature_importance("gain"))
    assert_same(r.array("importance$Frequency"), model.feature_importance("split").astype(float))


def test_interactions_and_stages(r, regression_data):
    X, y = regression_data
    model = train_both(r, X, y, {})
    pairs = model.predict(X, pred_interactions=True)
    assert_same(r.array("predict(model, X, type = 'interactions')"), pairs)
    stages = np.column_stack(list(model.staged_predict(X)))
    assert_same(r.array("lgb.predict.staged(model, X)"), stages)


def test_partial_dependence(r, regression_data):
    X, y = regression_data
    model = train_both(r, X, y, {})
    r("table <- lgb.partial.dependence(model, X, 2, points = 9)")
    grid, means = model.partial_dependence(X, 1, num_points=9)
    assert_same(r.array("table[[1]]"), grid)
    assert_same(r.array("table$prediction"), means)


@pytest.fixture
def census(r):
    """The same model of real rows in both languages, and some new rows."""
    data = datasets.adult()
    model = train_both(r, data.X_train[:6000], data.y_train[:6000], data.params)
    r("NULL", rows=data.X_test[:400])
    return model, data.X_test[:400]


def drawn_points(r, call):
    """The x and y of each set of points or curve that an R call draws."""
    r(
        f"""pdf(NULL)
        dev.control("enable")
        result <- {call}
        calls <- lapply(recordPlot()[[1]], `[[`, 2)
        dev.off()
        is_drawn <- function(call) call[[1]]$name == "C_plotXY" && call[[3]] != "n"
        drawn <- lapply(Filter(is_drawn, calls), function(call) cbind(call[[2]]$x, call[[2]]$y))"""
    )
    return [r.array(f"drawn[[{place + 1}]]") for place in range(len(r("drawn")))]


def test_shap_summaries_draw_the_same_points(r, census):
    ax = lgb.plot_shap_summary(*census, max_num_features=6)
    (dots,) = drawn_points(r, "lgb.plot.shap(model, rows, top_n = 6)")
    assert list(r("rev(result$Feature)")) == [label.get_text() for label in ax.get_yticklabels()]
    ours = np.concatenate([points.get_offsets().data for points in reversed(ax.collections)])
    # R numbers the features' lines from 1.
    np.testing.assert_allclose(dots - [0, 1], ours, atol=1e-12)


def test_dependence_plots_draw_the_same_points(r, census):
    age, race = lgb.plot_partial_dependence(*census, ["age", "race"])
    (curve,) = drawn_points(r, "lgb.plot.dependence(model, rows, 'age')")
    assert_same(curve, age.lines[0].get_xydata())
    (dots,) = drawn_points(r, "lgb.plot.dependence(model, rows, 'race')")
    assert_same(dots[:, 0], race.lines[0].get_ydata())
    assert list(r("levels(result$race)")) == [label.get_text() for label in race.get_xticklabels()]


def test_bands_and_waterfalls_have_the_same_numbers(r, census):
    label = datasets.adult().y_test[:400]
    ax = lgb.plot_actual_vs_predicted(*census, label, "age")
    r("NULL", label=label)
    actual, predicted, *_ = drawn_points(
        r, "lgb.plot.actual.vs.predicted(model, rows, label, 'age')"
    )
    assert_same(actual, ax.containers[0][0].get_xydata())
    assert_same(predicted, ax.lines[1].get_xydata())
    ax = lgb.plot_shap_waterfall(*census, row=4)
    drawn_points(r, "lgb.plot.waterfall(model, rows, 5)")
    assert list(r("rev(result$label)")) == [label.get_text() for label in ax.get_yticklabels()]
    widths = [bar.get_width() for bar in ax.patches]
    np.testing.assert_allclose(r.array("rev(result$contribution)"), widths, atol=1e-12)


def test_summaries_give_the_same_facts(r, census):
    printed = "\n".join(r("capture.output(summary(model))"))
    card = " ".join(re.sub("<[^>]+>", " ", census[0]._repr_html_()).split())
    mean, most = re.search(r"Leaves in a tree: (\S+) on average, at most (\d+)", printed).groups()
    used = re.search(r"(\d+) features in use", printed)[1]
    assert f"binary Model Rounds 8 Leaves a tree {mean} (at most {most})" in card
    assert f"Features used {used} of 14" in card
    gains = re.findall(r"^ *(\w+) +(0\.\d+) ", printed, re.MULTILINE)
    shares = re.findall(r"(\w+) ([\d.]+)%", card)
    assert len(gains) == 10
    for (name, gain), (shown, share) in zip(gains, shares, strict=True):
        assert (name, float(gain)) == (shown, pytest.approx(float(share) / 100, abs=1e-3))


def test_early_stopping(r, regression_data):
    X, y = regression_data
    params = {"learning_rate": 0.3, "metric": ["l2", "l1"], "early_stopping_round": 4}
    train = lgb.Dataset(X[:300], y[:300])
    model = lgb.train(params, train, 200, [train.create_valid(X[300:], y[300:])])
    r(
        """valids <- list(valid = lgb.Dataset(X[-(1:300), ], label = y[-(1:300)]))
        model <- lgb.train(params, lgb.Dataset(X[1:300, ], label = y[1:300]), 200, valids,
                           verbose = 0)""",
        X=X, y=y, params=params,
    )  # fmt: skip
    assert r("model$best_iter")[0] == model.best_iteration < 190
    assert r.trees() == trees(model.model_to_string())


def test_cross_validation_on_the_same_folds(r, binary_data):
    X, y = binary_data
    part = np.arange(len(y)) % 4
    folds = [(np.flatnonzero(part != fold), np.flatnonzero(part == fold)) for fold in range(4)]
    params = {"objective": "binary", "learning_rate": 0.4, "early_stopping_round": 3}
    result = lgb.cv(params, lgb.Dataset(X, y), 60, folds=folds, return_predictions=True)
    r(
        """cv <- lgb.cv(params, lgb.Dataset(X, label = y), 60, folds = split(seq_along(y), part),
                        verbose = 0, return_predictions = TRUE)""",
        X=X, y=y, params=params, part=part,
    )  # fmt: skip
    for name, is_err in [("mean", False), ("stdv", True)]:
        code = "lgb.get.eval.result(cv, 'valid', 'binary_logloss', seq_len(cv$best_iter), is_err)"
        assert r.array(code, is_err=is_err).tolist() == result[f"valid binary_logloss-{name}"]
    assert_same(r.array("cv$predictions"), result["predictions"])


def test_several_targets(r, regression_data):
    X, y = regression_data
    targets = np.column_stack([y, X[:, 2] ** 2])
    train_both(r, X, targets, {})
    train_both(r, X, (targets > 1).astype(int), {"objective": "binary"})


def test_quantiles_and_intervals(r, regression_data, tmp_path):
    X, y = regression_data
    model = train_both(r, X[:300], y[:300], {"objective": "quantile", "alpha": [0.1, 0.5, 0.9]})
    expected = model.calibrate(X[300:], y[300:], coverage=0.9).predict_interval(X)
    r("lgb.calibrate(model, X[-(1:300), ], y[-(1:300)], 0.9)", X=X, y=y)
    assert_same(r.array("predict(model, X, type = 'interval')"), expected)
    r("lgb.save(model, file)", file=str(tmp_path / "model"))
    assert_same(lgb.Booster(model_file=tmp_path / "model").predict_interval(X), expected)


@pytest.mark.parametrize(
    "objective", ["normal", "student_t", "gamma_distribution", "negative_binomial"]
)
def test_distributions(r, regression_data, objective):
    X, y = regression_data
    y = np.ceil(3 * np.abs(y)) + 1
    model = train_both(r, X[:300], y[:300], {"objective": objective})
    parameters = model.predict_parameters(X[:300]).to_numpy()
    assert_same(r.array("predict(model, X, type = 'parameters')"), parameters)
    r("lgb.calibrate(model, X[-(1:300), ], y[-(1:300)])", X=X, y=y)
    quantiles = model.calibrate(X[300:], y[300:]).predict_quantiles(X, [0.1, 0.9])
    assert_same(r.array("predict(model, X, 'quantiles', levels = c(0.1, 0.9))"), quantiles)


def test_holding_rows_out(r, binary_data):
    X, y = binary_data
    estimator = lgb.LGBMClassifier(
        n_estimators=300, validation_fraction=0.2, early_stopping_rounds=3, random_state=7
    ).fit(X, y)
    r(
        """model <- lightgbm(X, factor(y), params = list(seed = 7), nrounds = 300, verbose = 0,
                             validation_fraction = 0.2, early_stopping_rounds = 3)""",
        X=X, y=y,
    )  # fmt: skip
    assert r.trees() == trees(estimator.booster_.model_to_string())


def test_train_holds_out_the_same_rows_with_no_seed(r, regression_data):
    X, y = regression_data
    params = {"early_stopping_round": 2, "learning_rate": 0.5}
    booster = lgb.train(params, lgb.Dataset(X, y), validation_fraction=0.2)
    r(
        """model <- lgb.train(list(early_stopping_round = 2, learning_rate = 0.5),
                              lgb.Dataset(X, label = y), verbose = 0, validation_fraction = 0.2)""",
        X=X, y=y,
    )  # fmt: skip
    assert r.trees() == trees(booster.model_to_string())


def test_holding_queries_out(r, ranking_data):
    X, y, group = ranking_data
    estimator = lgb.LGBMRanker(
        n_estimators=300, validation_fraction=0.2, early_stopping_rounds=3, random_state=7
    ).fit(X, y, group=group)
    r(
        """model <- lightgbm(lgb.Dataset(X, label = y, group = group), objective = "lambdarank",
                             params = list(seed = 7), nrounds = 300, verbose = 0,
                             validation_fraction = 0.2, early_stopping_rounds = 3)""",
        X=X, y=y, group=group,
    )  # fmt: skip
    assert r.trees() == trees(estimator.booster_.model_to_string())


def test_a_fit_begun_in_python_resumes_in_r(r, regression_data, tmp_path):
    X, y = regression_data
    params = {"bagging_fraction": 0.6, "bagging_freq": 3, "feature_fraction": 0.7}
    lgb.train(params, lgb.Dataset(X, y), 10).save_model(tmp_path / "half")
    r(
        "model <- lgb.train(params, lgb.Dataset(X, label = y), 10, init_model = file)",
        X=X, y=y, params=params, file=str(tmp_path / "half"),
    )  # fmt: skip
    assert r.trees() == trees(lgb.train(params, lgb.Dataset(X, y), 20).model_to_string())


def test_a_fit_that_stopped_early_in_r_resumes_in_python(r, regression_data, tmp_path):
    X, y = regression_data
    params = {"bagging_fraction": 0.6, "bagging_freq": 3, "feature_fraction": 0.7, "eta": 0.5}
    r(
        """valids <- list(valid = lgb.Dataset(X[-(1:300), ], label = y[-(1:300)]))
        model <- lgb.train(params, lgb.Dataset(X[1:300, ], label = y[1:300]), 200, valids,
                           early_stopping_rounds = 5, verbose = 0)
        lgb.save(model, file)""",
        X=X, y=y, params=params, file=str(tmp_path / "best"),
    )  # fmt: skip
    best = r("model$best_iter")[0]
    assert r("model$current_iter()")[0] == best + 5
    resumed = lgb.train(params, lgb.Dataset(X[:300], y[:300]), 9, init_model=tmp_path / "best")
    whole = lgb.train(params, lgb.Dataset(X[:300], y[:300]), best + 9)
    assert trees(resumed.model_to_string()) == trees(whole.model_to_string())


def test_binary_datasets_cross_between_languages(r, regression_data, tmp_path):
    X, y = regression_data
    model = train_both(r, X, y, {})
    r("lgb.Dataset.save(data, file)", file=str(tmp_path / "rows.bin"))
    again = lgb.train({}, lgb.Dataset(tmp_path / "rows.bin"), 8)
    assert trees(again.model_to_string()) == trees(model.model_to_string())


@pytest.mark.parametrize("load", [datasets.adult, datasets.california, datasets.mq2008])
def test_real_data(r, load):
    data = load()
    train_both(r, data.X_train, data.y_train, data.params, **data.train_fields)


@pytest.mark.parametrize("name", ["r.md", "extensions.md", "decisions.md", "plots.md"])
def test_the_manual_runs(name, tmp_path):
    page = (datasets.ROOT / "docs" / name).read_text()
    blocks = re.findall(r"^```r\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    assert blocks
    (tmp_path / "manual.R").write_text("".join(blocks))
    subprocess.run(["Rscript", "manual.R"], cwd=tmp_path, check=True)


@pytest.mark.parametrize("label", ["y", "grade"])
@pytest.mark.parametrize("held_out", [{}, {"groups": "shop"}, {"time": "b"}])
def test_the_automatic_mode(r, regression_data, rng, label, held_out):
    X, y = regression_data
    labels = {"y": y, "grade": np.array(["low", "mid", "high"])[np.digitize(y, [-1.5, 1.5])]}
    shop = [f"shop {number}" for number in rng.integers(0, 40, len(y))]
    frame = pd.DataFrame(X, columns=list("abc")).assign(shop=shop, **{label: labels[label]})
    model = lgb.auto(frame, label, effort="quick", **held_out)
    r(
        'model <- do.call(lgb.auto, c(list(frame, label, effort = "quick"), held_out))',
        frame=frame, label=label, held_out=held_out,
    )  # fmt: skip
    assert r.trees() == trees(model.model_to_string())
    assert_same(r.array("predict(model, frame)"), model.predict(frame))
    assert r("model$best_score")[0] == model.summary().score


def test_the_recruit_features_reach_lightgbms_error(r):
    data = datasets.recruit()
    r(
        """categories <- c("air_genre_name", "air_area_name")
        train <- lgb.Dataset(as.matrix(X), label = y, categorical_feature = categories)
        valid <- lgb.Dataset(as.matrix(new_X), label = new_y, categorical_feature = categories)
        model <- lgb.train(params, train, 1000, list(valid = valid), early_stopping_rounds = 10,
                           verbose = -1)""",
        X=data.X_train, y=data.y_train, new_X=data.X_test, new_y=data.y_test,
        # The last two have no effect, and are no error either.
        params={
            "metric": "mse", "max_depth": 7, "feature_fraction": 0.7, "min_data_in_leaf": 30,
            "learning_rate": 0.02, "bagging_fraction": 0.8, "weight": "wgt",
        },
    )  # fmt: skip
    assert r("sd(predict(model, as.matrix(new_X)) - new_y)")[0] <= 0.587


def run_example(output, *folder):
    command = ["Rscript", datasets.ROOT / "examples" / "recruit.R", *folder, "--output", output]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    submission = pd.read_csv(output / "submission.csv")
    assert submission["visitors"].gt(0).all()
    assert (output / "importance.png").stat().st_size > 0
    return printed, submission


def test_the_r_example_on_synthetic_tables(tmp_path):
    printed, _ = run_example(tmp_path)
    assert "synthetic" in printed


def test_the_r_example_on_the_real_tables(tmp_path):
    folder = datasets.path("recruit")
    printed, submission = run_example(tmp_path, folder)
    assert float(re.search(r"Residual standard deviation: (\S+)", printed)[1]) <= 0.587
    assert submission["id"].equals(pd.read_csv(folder / "sample_submission.csv.gz")["id"])
