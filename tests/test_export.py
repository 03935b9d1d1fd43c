"""Exported models give what `predict` gives, in ONNX Runtime, three databases and a C compiler."""

import subprocess
import unicodedata

import lightgbm
import numpy as np
import pandas as pd
import pytest

import leafwise as lgb
import leafwise.xgboost as xgb
from export_hosts import (
    TABLE,
    C,
    Duckdb,
    Onnx,
    Postgres,
    Sqlite,
    as_doubles,
    postgres_server,
)
from export_models import (
    SMALL,
    at_thresholds,
    automatic_classifier,
    chain,
    derived_model,
    fit,
    from_lightgbm_with_ordered_labels,
    gblinear,
    handmade,
    labelled,
    large_sets,
    named,
    numbers,
    shops,
    strange_shops,
    texts,
    thousand_trees,
    times,
)

DATABASES = ["sqlite", "duckdb", "postgres"]
AWKWARD = [
    *("it's", 'say "hi"', "back\\slash", "\\r", "line\r\nbreak", "tab\there", "*/ /* ??/", "50%s"),
    *("'); DROP TABLE t; --", "$1 ? :a", "{a,b}", "[x]|y*", "NULL", "Zürich", "東京", "🙂"),
]


@pytest.fixture(scope="module")
def postgres():
    with postgres_server() as connection:
        yield Postgres(connection)


@pytest.fixture(scope="module", params=["onnx", "c", *DATABASES])
def host(request):
    if request.param == "postgres":
        return request.getfixturevalue("postgres")
    return {"onnx": Onnx, "c": C, "sqlite": Sqlite, "duckdb": Duckdb}[request.param]()


@pytest.fixture
def check(host, tmp_path):
    """Compares an export with `predict`, or with what is expected. C must give the same bits."""

    def check(model, rows, expected=None, **options):
        expected = model.predict(rows, **options) if expected is None else expected
        found = host.prepare(host.export(model, tmp_path, **options), rows)()
        tolerance = 2e-6 if expected.dtype == np.float32 else 0 if isinstance(host, C) else 1e-12
        assert found.shape == expected.shape
        np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)

    return check


@pytest.mark.parametrize("params", [{}, {"zero_as_missing": True}, {"use_missing": False}])
def test_rows_at_the_thresholds(check, params):
    rows, y = numbers()
    model = fit(rows, y, **params)
    check(model, at_thresholds(model, rows))


def test_single_precision_and_integer_columns(check):
    rows, y = numbers()
    rows = rows.astype({"full": np.float32}).assign(zeros=(rows.zeros * 5).astype(int))
    model = fit(rows, y)
    near = at_thresholds(model, rows.astype({"full": float})).query("abs(full) < 9")
    check(model, near.astype({"full": np.float32}))


@pytest.mark.parametrize(
    ("params", "target"),
    [
        ({"objective": "binary", "sigmoid": 0.7}, lambda y: y > 2),
        ({"objective": "multiclass", "num_class": 3}, lambda y: np.digitize(y, [1, 3])),
        ({"objective": "multiclassova", "num_class": 3}, lambda y: np.digitize(y, [1, 3])),
        ({"objective": "poisson"}, np.abs),
        ({"objective": "squared_log_error"}, np.abs),
        ({"objective": "cross_entropy_lambda"}, lambda y: y > 2),
        ({"objective": "hinge"}, lambda y: y > 2),
        ({"reg_sqrt": True}, lambda y: y - 2),
        ({"objective": "quantile", "alpha": np.linspace(0.4, 0.6, 7).tolist()}, np.sin),
        ({"boosting": "rf", "feature_fraction": 0.5, "num_parallel_tree": 2}, np.abs),
        ({}, lambda y: np.column_stack([y, np.sin(y)])),
    ],
    ids=lambda each: "-".join(map(str, each.values()))[:20] if isinstance(each, dict) else "",
)
def test_links_and_several_outputs(check, params, target):
    rows, y = numbers()
    check(fit(rows, target(y), 4, learning_rate=0.5, **params), rows)


def test_scores_beyond_the_range_of_the_exponential(check):
    rows, y = numbers()
    for params, target in [({"objective": "binary"}, y > 2), ({"objective": "poisson"}, abs(y))]:
        model = fit(rows, target, 1, **params)
        for leaf, value in enumerate([-1e4, -720, 720, 1e4]):
            model.set_leaf_output(0, leaf, value)
        check(model, rows)


def test_the_best_round_raw_scores_and_other_rounds(check):
    rows, y = numbers()
    model = fit(rows, y > 2, objective="binary", boosting="rf", feature_fraction=0.5)
    model.best_iteration = 3
    check(model, rows)
    check(model, rows, raw_score=True, start_iteration=2, num_iteration=4)
    check(model, rows, start_iteration=99)


def test_a_model_with_no_split(check):
    rows, y = numbers()
    check(fit(rows, np.full_like(y, 3), 1), rows)


def test_linear_leaves(check):
    rows, y = numbers()
    rows["label"] = np.where(y % 2 > 1, "odd", "even")
    model = fit(rows, y + (y % 2 > 1), linear_tree=True, min_data_in_leaf=20)
    near = at_thresholds(model, rows)
    check(model, near[~near.select_dtypes(float).abs().gt(1e9).any(axis=1)])


def test_category_codes(check):
    codes = np.tile([0, 1, 2, 31, 32, 33, 64, 65, 900, -1, np.nan], 9)
    rows, y = pd.DataFrame({"code": codes}), np.tile(np.arange(11) * 7 % 11, 9)
    odd = [-0.5, -1.5, 0.9, 32.7, 5, 2.0**32 + 1, 1e300, np.inf, -np.inf]
    for params in ({}, {"target_statistics": True, "target_statistics_min_categories": 2}):
        model = fit(rows, y, categorical_feature=["code"], **params)
        check(model, pd.DataFrame({"code": [*codes, *odd]}))


def test_splits_on_large_sets_of_labels(check):
    check(*large_sets())


def test_awkward_names_and_labels(check):
    names = [name for name in AWKWARD if "\r" not in name] + ["prediction", "v0", "value1", "key"]
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(400, len(names))), columns=names)
    model = fit(rows, rows.sum(axis=1), 24)
    assert model.feature_importance().all()
    check(model, rows)
    check(labelled(AWKWARD), texts(*AWKWARD, *map(str.upper, AWKWARD), "line\nbreak", "\r", "'"))


def test_labels_in_other_padding_case_and_unicode_form(check):
    labels = [
        "red ",
        "Straße",
        "ÉTÉ",
        "Việt",
        "한글",
        "ΟΔΟΣ",
        "İzmir",
        "office",
        "ẞ",
        "a b",
        "s" * 9,
    ]
    spellings = [str.upper, str.lower, str.swapcase, "\t {}\u3000\n".format, "{}x".format]
    spellings += [
        lambda text, form=form: unicodedata.normalize(form, text) for form in ("NFC", "NFD")
    ]
    others = [
        "Vi\xea\u0323t",
        "o\ufb03ce",
        "of\ufb01ce",
        "ß",
        "a\u2000b",
        "a  b",
        "ßsßßſs",
        " ",
        "r ed",
    ]
    rows = texts(*labels, *(spell(label) for label in labels for spell in spellings), *others)
    check(labelled(labels), rows)
    check(labelled(["ab", "AB", "c"]), texts("ab", "AB", "Ab", "C", " c"))


def test_labels_that_are_numbers(check):
    spellings = [
        "17",
        "17.0",
        " +017 ",
        "1.7e1",
        "1.7E+01",
        "17.5",
        "-3",
        "-0",
        "TRUE",
        "false",
        "x",
    ]
    spellings += [
        "0.1",
        ".10",
        "0.10000000149011612",
        "0.1000001",
        "0.333333333333333",
        "0.33333334",
    ]
    spellings += ["9007199254740993", "9007199254740992", "1e999", "nan", "1 7", "0x11", "17."]
    for labels in (
        [17, -3, 0, 1, 2**53 + 1],
        [17.0, 0.1, 1 / 3],
        ["17", "0.1", "1e+05"],
        ["17", "x"],
    ):
        check(labelled(labels), texts(*spellings))


def test_ordered_labels_and_labels_from_lightgbm(check):
    size = pd.Categorical(
        ["small", "medium", "large", None] * 50, ["small", "medium", "large"], True
    )
    y = np.tile([0, 2, 5, 1], 50)
    check(fit(pd.DataFrame({"label": size}), y), texts("small", "LARGE", "medium", "huge"))

    rows = pd.DataFrame({"x": np.arange(200.0), "label": size.as_unordered()})
    rows["id"] = pd.Categorical(np.arange(200) % 3 * 10)
    theirs = lightgbm.train(
        {**SMALL, "verbose": -1}, lightgbm.Dataset(rows, y + rows.id.cat.codes), 5
    )
    model = lgb.Booster(model_str=theirs.model_to_string())
    check(model, rows, theirs.predict(rows))
    check(model, rows.assign(label="LARGE", id=["10.0", " 10"] * 100))


def test_dates_durations_and_periods(check):
    rows, y = times()
    training = rows.astype({"category": "category"})
    model = fit(training, y, 40, feature_fraction=0.1, min_data_in_leaf=1, min_data_in_bin=1)
    assert model.feature_importance().all()
    # Each threshold moves onto a row's own seconds, so that any rounding would show.
    text = model.model_to_string().splitlines()
    for number, line in enumerate(text):
        if line.startswith("split_feature="):
            column = rows.iloc[:, int(line.split("=")[1].split()[0])]
        elif line.startswith("threshold=") and column.name != "category":
            seconds = np.unique(as_doubles(column.dropna()))
            places = np.searchsorted(seconds, np.array(line[10:].split(), float), "right") - 1
            moved = seconds[places] if number % 2 else np.nextafter(seconds[places], -np.inf)
            text[number] = "threshold=" + " ".join(map(repr, moved.tolist()))
    text = [line for line in text if not line.startswith("tree_sizes=")]
    check(lgb.Booster(model_str="\n".join(text)), rows)


@pytest.mark.parametrize("host", DATABASES, indirect=True)
def test_times_as_text_in_a_database(check):
    rows, y = times()
    rows = rows[["date", "instant", "duration"]]
    model = fit(rows, y, 12, feature_fraction=0.1, min_data_in_leaf=1, min_data_in_bin=1)
    rows = rows.astype(str).fillna("NA").assign(date=rows.date.dt.strftime(" %Y-%m-%dT%H:%M"))
    check(model, rows)


def test_derived_features(check):
    used = " ".join(derived_model().trees_to_dataframe().split_feature.dropna())
    assert all(part in used for part in ("target(shop)", "(size, kind)", " / ", " - ", " * height"))
    check(derived_model(), strange_shops())


def test_arithmetic_features_round_as_in_training(check):
    """Thresholds on the exact values of some rows show any difference in the last bit."""
    rows, splits = shops()[0][:300], derived_model().trees_to_dataframe()
    found = splits.threshold[splits.split_feature == "price / cost"].to_numpy(np.float32)
    ties = [(found + np.nextafter(found, side).astype(float)) / 2 for side in np.float32([0, 9])]
    price = np.concatenate([np.nextafter(tie, side) for tie in ties for side in (0, tie, 9)])
    check(derived_model(), rows.assign(price=np.resize(2 * price, len(rows)), cost=2.0))


def test_an_automatic_model(check):
    model, rows = automatic_classifier(), strange_shops()
    check(model, rows, model.predict_proba(rows))


def test_a_thousand_trees(check):
    assert thousand_trees().num_trees() == 1000
    check(thousand_trees(), pd.concat([strange_shops()] * 4))


def test_deep_and_full_trees(check, rng):
    rows = pd.DataFrame(rng.uniform(0, 1100, (500, 2)), columns=["a", "b"])
    rows = rows.mask(rng.random(rows.shape) < 0.1)
    check(chain(1000), rows)
    count = 2**12 - 1
    places = np.arange(count)
    left, right = (
        np.where(at < count, at, ~(at - count)) for at in (2 * places + 1, 2 * places + 2)
    )
    check(handmade(rng.integers(2, size=count), left, right, rng.uniform(0, 1100, count)), rows)


def test_many_labels(check):
    names = np.char.add("Customer-", np.arange(3000).astype(str))
    rows, y = pd.DataFrame({"label": names.repeat(2)}), np.arange(3000).repeat(2) % 97
    check(
        fit(rows, y, target_statistics=True), texts(*names[::7], *np.char.upper(names[::5]), "new")
    )


@pytest.mark.parametrize(
    "params",
    [
        {"objective": "binary:logistic", "max_depth": 3},
        {"objective": "multi:softmax", "num_class": 3, "booster": "gblinear"},
        {"objective": "multi:softprob", "num_class": 3, "multi_strategy": "multi_output_tree"},
        {"objective": "reg:expectileerror", "expectile_alpha": [0.2, 0.5, 0.8], "max_depth": 2},
    ],
    ids=lambda params: params["objective"],
)
def test_xgboost_boosters(check, params):
    rows, y = numbers()
    y = y > 2 if "binary" in params["objective"] else np.digitize(y, [1, 3])
    model = xgb.train(params, xgb.DMatrix(rows, y), 5)
    if "booster" not in params:
        splits = model.trees_to_dataframe().query("Feature == 'full'").Split.to_numpy(np.float32)
        near = splits[:, None] - np.spacing(splits)[:, None].astype(float) * [0, 0.25, 0.5, 0.75, 1]
        rows["full"] = np.resize([*near.flat, 0], len(rows))
    check(model, rows, model.predict(xgb.DMatrix(rows)))


def test_estimators(check):
    rows, y = numbers()
    rows["label"] = pd.Categorical(np.where(y % 2 > 1, "odd", "even"))
    model = lgb.LGBMClassifier(n_estimators=3, objective="cross_entropy_lambda").fit(rows, y > 2)
    check(model, rows, model.predict_proba(rows)[:, 1].astype(np.float32))

    rows, classes = rows.fillna({"gaps": -99.9}), np.digitize(y, [1, 3])
    model = xgb.XGBClassifier(objective="multi:softmax", missing=-99.9, n_estimators=5, max_depth=3)
    model.fit(rows, classes).get_booster().set_attr(best_iteration="2")
    check(model, rows, model.predict_proba(rows))
    check(model, rows, output_margin=True, iteration_range=(1, 4))


@pytest.mark.parametrize("host", DATABASES, indirect=True)
def test_a_query_keeps_other_columns_and_can_be_a_view(host, tmp_path):
    rows, y = numbers()
    model = fit(rows, np.digitize(y, [1, 3]), objective="multiclass", num_class=3)
    host.load(rows.assign(id=range(len(rows))).iloc[:, ::-1])
    schema = "public" if isinstance(host, Postgres) else "main"
    model.export(tmp_path / "m.sql", table=(schema, TABLE), dialect=host.options["dialect"])
    host.connection.execute(f"CREATE VIEW scored AS {(tmp_path / 'm.sql').read_text()}")
    found = host.connection.execute("SELECT prediction_2 FROM scored WHERE id = 7").fetchall()
    host.connection.execute("DROP VIEW scored")
    assert found == [(pytest.approx(model.predict(rows)[7, 2]),)]


@pytest.mark.parametrize("host", DATABASES, indirect=True)
def test_a_query_fails_on_what_predict_refuses(host, tmp_path):
    rows, y = times()
    rows = rows[["date", "duration"]].assign(number=y)
    path = host.export(fit(rows, y, 9, feature_fraction=0.1), tmp_path)
    for wrong, message in [
        (rows.assign(date=20240131), "column date held dates"),
        (rows.assign(duration=86400), "column duration held durations"),
        (rows.assign(number="many"), "many"),
        (rows.drop(columns="number"), "number"),
    ]:
        with pytest.raises(Exception, match=message):
            host.prepare(path, wrong)()


@pytest.mark.parametrize("host", DATABASES, indirect=True)
def test_a_collation_does_not_merge_labels(host, check, monkeypatch):
    collation = '"POSIX"' if isinstance(host, Postgres) else "NOCASE"
    monkeypatch.setattr(host, "type_of", lambda _: f"text COLLATE {collation}")
    check(labelled(["ab", "AB", "c"]), texts("ab", "AB", "Ab", "C"))


def test_postgres_neither_compiles_the_trees_nor_rounds_the_numbers(postgres, tmp_path):
    path = postgres.export(thousand_trees(), tmp_path)
    postgres.load(strange_shops())
    (plan,) = postgres.connection.execute(f"EXPLAIN (FORMAT JSON) {path.read_text()}").fetchone()
    # It compiles a plan that costs 100,000, so this leaves a million rows uncompiled.
    assert plan[0]["Plan"]["Total Cost"] / plan[0]["Plan"]["Plan Rows"] < 0.1
    with (
        pytest.raises(Exception, match="SET extra_float_digits"),
        postgres.connection.transaction(),
    ):
        postgres.connection.execute("SET LOCAL extra_float_digits = 0")
        postgres.connection.execute(path.read_text())


@pytest.mark.parametrize("outputs", [1, 2])
def test_sqlite_searches_many_labels_by_an_index(tmp_path, outputs):
    host, rows = Sqlite(), texts(*(f"shop {number % 200}" for number in range(999)))
    y = np.tile(np.arange(1000)[:, None] % 200, outputs).squeeze()
    path = host.export(fit(rows, y, 2, target_statistics=True), tmp_path)
    host.load(rows)
    plan = host.connection.execute(f"EXPLAIN QUERY PLAN {path.read_text()}")
    reads = {row[-1].split()[0] for row in plan if " leafwise_row_lookup" in row[-1]}
    assert "SEARCH" in reads and "SCAN" not in reads


def test_the_c_file_is_also_cpp_and_refuses_fast_math(tmp_path):
    derived_model().export(path := tmp_path / "model.cpp")
    command = ["c++", "-Wall", "-Werror", "-fsyntax-only", path]
    subprocess.run(command, check=True)
    assert (
        b"without -ffast-math"
        in subprocess.run([*command, "-ffast-math"], capture_output=True).stderr
    )


@pytest.mark.parametrize(
    ("model", "name", "options", "message"),
    [
        (lambda: named("a"), "m.pmml", {}, "must end in .onnx, .sql or .c"),
        (lambda: named("a"), "m.sql", {"table": "t"}, "needs table.*and dialect"),
        (lambda: named("a"), "m.sql", {"table": "t", "dialect": "mysql"}, "not 'mysql'"),
        (lambda: named("a"), "m.c", {"table": "t"}, "only for a .sql file"),
        (
            lambda: named("a", "A"),
            "m.sql",
            {"table": "t", "dialect": "sqlite"},
            "'a' and 'A' apart",
        ),
        (
            lambda: named("é" * 32, "é" * 33),
            "m.sql",
            {"table": "t", "dialect": "postgres"},
            "apart",
        ),
        (lambda: named(""), "m.onnx", {}, "name is empty"),
        (lambda: labelled(["", "a"]), "m.onnx", {}, "label '' of 'label'"),
        (lambda: labelled(["a\0b", "c"]), "m.c", {}, "NUL"),
        (lambda: labelled(["a\0b", "c"]), "m.sql", {"table": "t", "dialect": "duckdb"}, "NUL"),
        (lambda: labelled(["ệ" * 13, "c"]), "m.c", {}, "stacked accents"),
        (lambda: gblinear(1601), "m.sql", {"table": "t", "dialect": "postgres"}, "1601 values"),
        (lambda: chain(1001), "m.onnx", {}, "1001 splits deep"),
        (from_lightgbm_with_ordered_labels, "m.c", {}, "which list is whose"),
    ],
)
def test_refusals_name_their_cause_and_leave_the_file(tmp_path, model, name, options, message):
    (tmp_path / name).write_text("earlier")
    with pytest.raises((lgb.basic.LightGBMError, xgb.core.XGBoostError), match=message):
        model().export(tmp_path / name, **options)
    assert (tmp_path / name).read_text() == "earlier"


@pytest.mark.parametrize("host", ["c", *DATABASES], indirect=True)
def test_the_empty_label_is_not_missing(check):
    check(labelled(["", "a"]), texts("", " ", "a"))
