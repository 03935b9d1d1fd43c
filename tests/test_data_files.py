"""Text files against LightGBM and against the same data in memory, and binary datasets."""

import gzip
from urllib.parse import urlencode

import lightgbm
import numpy as np
import pandas as pd
import pytest

import datasets
import leafwise
import leafwise.xgboost
from leafwise import cli

REFERENCE = {"num_threads": 1, "deterministic": True, "force_col_wise": True, "verbose": -1}


def fit(data, label=None, library=leafwise, **params):
    return library.train(REFERENCE | params, library.Dataset(data, label), 5)


@pytest.fixture
def numbers(rng):
    """Values that are exact in decimal and in single precision, as LightGBM's parser is not."""
    frame = pd.DataFrame((rng.normal(size=(400, 4)) * 64).round() / 64, columns=list("abcd"))
    frame = frame.assign(w=rng.integers(1, 4, 400), q=np.arange(400) // 20, k=np.arange(400) % 5)
    frame.insert(0, "y", np.digitize(frame.a + frame.b + frame.k % 2, [0, 1, 2]))
    return frame


@pytest.fixture
def frame(numbers, rng):
    return numbers[["y", "a", "b"]].assign(
        b=numbers.b.where(numbers.c > -1),
        town=np.array(["Bern", "Oslo, NO", 'the "City"', "Århus", None])[numbers.y],
        day=pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 90, 400), "D"),
        flag=numbers.d > 0,
    )


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"label_column": "2", "ignore_column": "0,3"},
        {"weight_column": "4", "categorical_feature": "6"},
        {"header": True, "label_column": "name:b", "weight_column": "name:w"},
        {"header": True, "ignore_column": "name:a,c", "categorical_feature": "name:k"},
        {"group_column": "5", "objective": "lambdarank"},
        {"two_round": True},
    ],
    ids=str,
)
@pytest.mark.parametrize("separator", [",", "\t"])
def test_column_options_are_lightgbms(tmp_path, numbers, params, separator):
    path = tmp_path / "train.txt"
    numbers.to_csv(path, sep=separator, index=False, header=params.get("header", False))
    ours, theirs = (fit(path, library=library, **params) for library in (leafwise, lightgbm))
    assert ours.feature_name() == theirs.feature_name()
    X = numbers.to_numpy()[:, 1:]
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-4)
    options = {"data_has_header": params.get("header", False)}
    expected = theirs.predict(path, **options)
    np.testing.assert_allclose(ours.predict(path, **options), expected, atol=1e-4)


def test_side_files_are_lightgbms(tmp_path, numbers):
    path = tmp_path / "train.csv"
    numbers.to_csv(path, index=False, header=False)
    np.savetxt(f"{path}.weight", numbers.w)
    np.savetxt(f"{path}.query", [150, 250], fmt="%d")
    np.savetxt(f"{path}.init", numbers[["c", "d"]], delimiter="\t")
    np.savetxt(f"{path}.position", numbers.k, fmt="%d")
    ours, theirs = (lib.Dataset(path, params=REFERENCE).construct() for lib in (leafwise, lightgbm))
    for field in ("label", "weight", "group", "init_score", "position"):
        np.testing.assert_allclose(ours.get_field(field), theirs.get_field(field), err_msg=field)
    np.savetxt(f"{path}.weight", numbers.w[1:])
    with pytest.raises(leafwise.LightGBMError, match=r"train\.csv\.weight.*399.*400"):
        leafwise.Dataset(path).construct()


@pytest.mark.parametrize("name", ["agaricus.txt.train.gz", "lightgbm_binary_example.tsv.gz"])
def test_real_files_give_lightgbms_model(tmp_path, name):
    packed, plain = datasets.path(name), tmp_path / "plain.txt"
    plain.write_bytes(gzip.decompress(packed.read_bytes()))
    ours, theirs = fit(packed), fit(plain, library=lightgbm)
    np.testing.assert_allclose(ours.predict(packed), theirs.predict(plain), atol=1e-4)


def test_libsvm_queries_become_groups():
    dataset = leafwise.Dataset(datasets.path("mq2008.txt.gz")).construct()
    assert (dataset.num_data(), len(dataset.get_group())) == (15_211, 784)


SAVINGS = {
    "plain": {},
    "gzip": {"compression": "gzip"},
    "tabs": {"sep": "\t", "na_rep": "NA"},
    "European": {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y"},
    "Windows": {"encoding": "utf-8-sig", "lineterminator": "\r\n", "date_format": "%m/%d/%Y"},
    "quoted": {"quoting": 1, "date_format": "%b %d, %Y"},
    "timestamps": {"date_format": "%Y-%m-%dT%H:%M:%S", "na_rep": "null"},
}


@pytest.mark.parametrize("options", SAVINGS.values(), ids=SAVINGS)
def test_a_saved_frame_gives_the_frames_model(tmp_path, frame, options):
    path, X = tmp_path / "train.csv", frame.drop(columns="y")
    frame.to_csv(path, index=False, **options)
    expected, model = fit(X, frame.y), fit(path)
    assert model.model_to_string() == expected.model_to_string()
    X.iloc[:, ::-1].to_csv(path, **options)
    assert np.array_equal(expected.predict(path), expected.predict(X))


def test_a_validation_file_uses_the_labels_of_training(tmp_path, frame):
    part, history = frame[frame.y > 0], {}
    frame.to_csv(tmp_path / "train.csv", index=False)
    part.to_csv(tmp_path / "valid.csv", index=False)
    train = leafwise.Dataset(tmp_path / "train.csv")
    valid = train.create_valid(tmp_path / "valid.csv")
    model = leafwise.train({}, train, 5, [valid], callbacks=[leafwise.record_evaluation(history)])
    assert history["valid_0"]["l2"][-1] == pytest.approx(
        np.mean((model.predict(part) - part.y) ** 2)
    )


def test_a_fault_deep_in_a_file_is_reported_by_its_line(tmp_path):
    path = tmp_path / "train.csv"
    path.write_text("y,size\n" + "1,2.5\n" * 300_000 + "0,2.5kg\n" + "0,oops\n" * 300_000)
    with pytest.raises(leafwise.LightGBMError, match=r"line 300002: '2\.5kg' in column 'size'"):
        leafwise.Dataset(path).construct()


def test_a_truncated_gzip_file_is_refused(tmp_path, numbers):
    path = tmp_path / "train.csv.gz"
    path.write_bytes(gzip.compress(numbers.to_csv(index=False).encode())[:-20])
    with pytest.raises(leafwise.LightGBMError, match=r"cannot read .*train\.csv\.gz"):
        leafwise.Dataset(path).construct()


def test_a_binary_dataset_keeps_names_and_labels(tmp_path, frame):
    path, X = tmp_path / "train.bin", frame.drop(columns="y").rename(columns={"a": "a, [b]"})
    leafwise.Dataset(X, frame.y).save_binary(path)
    assert fit(path).model_to_string() == fit(X, frame.y).model_to_string()
    with pytest.raises(leafwise.LightGBMError, match="max_bin"):
        fit(path, max_bin=7)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(leafwise.LightGBMError, match="truncated"):
        fit(path)


def test_lightgbms_binary_dataset_is_refused_by_name(tmp_path, regression_data):
    lightgbm.Dataset(*regression_data, params=REFERENCE).save_binary(tmp_path / "theirs.bin")
    with pytest.raises(leafwise.LightGBMError, match="LightGBM's own format"):
        fit(tmp_path / "theirs.bin")


def test_the_header_of_an_unnamed_frame_is_not_taken_for_a_row(tmp_path, numbers):
    path, X = tmp_path / "rows.csv", numbers[list("abcd")].to_numpy()
    model = fit(X, numbers.y)
    pd.DataFrame(X).to_csv(path, index=False)
    with pytest.raises(leafwise.LightGBMError, match="line 1: .*header=true or header=false"):
        model.predict(path)
    np.testing.assert_array_equal(model.predict(path, data_has_header=True), model.predict(X))
    assert len(model.predict(path, header=False)) == len(X) + 1


def test_a_header_that_numpy_wrote_names_the_columns(tmp_path, numbers):
    np.savetxt(tmp_path / "train.txt", numbers[["y", "a", "b"]], header="y a b")
    expected = fit(numbers[["a", "b"]], numbers.y)
    assert fit(tmp_path / "train.txt").model_to_string() == expected.model_to_string()


def test_a_row_index_that_was_saved_twice_is_neither_label_nor_feature(tmp_path, numbers):
    path = tmp_path / "train.csv"
    numbers[["y", "a"]].to_csv(path)
    pd.read_csv(path).to_csv(path, index=False)
    with pytest.raises(leafwise.LightGBMError, match="row index"):
        fit(path)
    assert fit(path, label_column="name:y").feature_importance()[0] == 0


def test_rows_of_empty_cells_are_predicted_with_a_warning(tmp_path, numbers):
    path, X = tmp_path / "rows.csv", numbers[["a", "b"]].where(numbers.k > 0)
    model = fit(X, numbers.y)
    X.to_csv(path, index=False)
    with pytest.warns(UserWarning, match="80 of the rows have only empty cells"):
        np.testing.assert_array_equal(model.predict(path), model.predict(X))


@pytest.fixture
def unclear(tmp_path):
    """A file that needs every setting, the settings, and its rows."""
    path, n = tmp_path / "train.txt", np.arange(200) % 5
    days = pd.to_datetime([f"2024-02-0{day + 1}" for day in n])
    X = pd.DataFrame({"size": np.where(n, 1000.0 + n, np.nan), "day": days})
    lines = [f"{k}:{f'1.00{k}' if k else -9}:0{k + 1}/02/24" for k in n]
    path.write_text("\n".join(["y:size:day", *lines]))
    return path, {"delimiter": ":", "decimal": ",", "date_format": "%d/%m/%y"}, X, n


def test_settings_decide_how_a_file_is_read_and_a_model_keeps_na_values(unclear):
    path, settings, X, y = unclear
    expected = fit(X, y).predict(X)
    loaded = leafwise.Booster(model_str=fit(path, na_values=[-9], **settings).model_to_string())
    np.testing.assert_array_equal(loaded.predict(X), expected)
    np.testing.assert_array_equal(loaded.predict(path, **settings), expected)
    refitted = loaded.refit(path, None, **settings)
    np.testing.assert_array_equal(refitted.predict(X), loaded.refit(X, y).predict(X))


def test_the_command_takes_the_settings(unclear, tmp_path):
    path, settings, X, y = unclear
    model, result = tmp_path / "model.txt", tmp_path / "result.txt"
    common = [f"data={path}", *(f"{name}={value}" for name, value in settings.items())]
    assert cli.main([*common, "na_values=-9", "num_trees=5", f"output_model={model}"]) == 0
    common += ["task=predict", f"input_model={model}", f"output_result={result}"]
    assert cli.main(common) == 0
    np.testing.assert_array_equal(np.loadtxt(result), fit(X, y).predict(X))


def test_xgboosts_matrix_takes_the_settings(unclear):
    path, settings, X, _ = unclear
    query = urlencode({"format": "csv", "label_column": 0, "na_values": -9} | settings)
    sizes = leafwise.xgboost.DMatrix(f"{path}?{query}").get_data()[:, [0]].toarray()
    np.testing.assert_array_equal(sizes.ravel(), X["size"].fillna(0))
