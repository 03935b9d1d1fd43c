"""What differs between operating systems. Every wheel runs these, so they need only NumPy."""

import hashlib
import io
import os
import signal
import sys
import threading

import numpy as np
import pytest

import leafwise as lgb
import leafwise.xgboost as xgb
from leafwise.batches import BatchDataset

# Whole-number arithmetic gives every system and every NumPy the same values.
X = (np.arange(12_000, dtype=np.int64).reshape(-1, 4) ** 3 % 10_007) / 10_007
Y = X[:, 0] + X[:, 1] * X[:, 2]


def fit(data, **params):
    return lgb.train(params, data, 5)


@pytest.mark.parametrize("threads", [1, 3])
def test_predictions_have_the_bits_that_they_have_on_x86_linux(threads):
    digest = hashlib.sha256()
    for objective, label in [("regression", Y), ("binary", Y > 0.7), ("poisson", Y)]:
        params = {"objective": objective, "bagging_fraction": 0.5, "bagging_freq": 1}
        model = fit(lgb.Dataset(X, label), num_threads=threads, **params)
        digest.update(model.predict(X).tobytes())
        digest.update(model.predict(X[:50], pred_contrib=True).tobytes())
    assert digest.hexdigest()[:16] == "e8dd98a448a5ef6a"


def test_files_of_any_name_are_saved_replaced_and_read(tmp_path):
    folder = tmp_path / "données 数据 🌳"
    folder.mkdir()
    data = lgb.Dataset(X, Y)
    for rounds in (1, 5):
        model = lgb.train({}, data, rounds)
        model.save_model(folder / "модель.txt")
        data.save_binary(folder / "данные.bin")
        assert lgb.Booster(model_file=folder / "модель.txt").num_trees() == rounds
    np.testing.assert_array_equal(
        fit(lgb.Dataset(folder / "данные.bin")).predict(X), model.predict(X)
    )
    model.save_model(os.devnull)


def test_text_files_may_have_windows_line_ends_and_a_byte_order_mark(tmp_path):
    def written(name, text):
        (tmp_path / name).write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
        return tmp_path / name

    forced = {
        "forcedsplits_filename": written("splits.json", '{"feature": 3, "threshold": 0.5}\n'),
        "forcedbins_filename": written("bins.json", '[{"feature": 3, "bin_upper_bound": [0.5]}]\n'),
    }
    rows = "".join(",".join(map(repr, row)) + "\n" for row in np.c_[Y, X].tolist())
    model = fit(lgb.Dataset(written("rows.csv", rows)), **forced)
    root = model.dump_model()["tree_info"][0]["tree_structure"]
    assert (root["split_feature"], root["threshold"]) == (3, pytest.approx(0.5))
    loaded = lgb.Booster(model_file=written("model.txt", model.model_to_string()))
    np.testing.assert_array_equal(loaded.predict(X), fit(lgb.Dataset(X, Y), **forced).predict(X))


def test_a_matrix_is_read_from_a_long_path_with_a_query(tmp_path):
    np.savetxt(tmp_path / "rows.csv", X[:9], delimiter=",")
    prefix = "\\\\?\\" if sys.platform == "win32" else ""
    assert xgb.DMatrix(f"{prefix}{tmp_path / 'rows.csv'}?format=csv").num_row() == 9


def test_bins_in_a_mapped_file_train_alike_and_leave_nothing(tmp_path):
    data = BatchDataset(iter([(X[:999], Y[:999]), (X[999:], Y[999:])]), cache_dir=tmp_path)
    predictions = fit(data).predict(X)
    del data
    assert list(tmp_path.iterdir()) == []
    np.testing.assert_array_equal(predictions, fit(lgb.Dataset(X, Y)).predict(X))


def test_a_name_that_the_output_cannot_encode_does_not_end_a_fit(monkeypatch):
    output = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    monkeypatch.setattr(sys, "stdout", output)
    data = lgb.Dataset(X, Y)
    lgb.train({}, data, 1, [data], ["€ 数"], callbacks=[lgb.log_evaluation()])
    assert "€ \\u6570's l2" in output.buffer.getvalue().decode("cp1252")


def test_ctrl_c_that_arrives_on_another_thread_ends_a_fit():
    """That is how Windows delivers it."""
    press = threading.Thread(target=signal.raise_signal, args=[signal.SIGINT])

    def press_once(env):
        if env.iteration == 2:
            press.start()
            press.join()

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt) as interrupt:
            lgb.train({}, lgb.Dataset(X, Y), 999, callbacks=[press_once])
    finally:
        signal.signal(signal.SIGINT, previous)
    assert 3 <= interrupt.value.booster.num_trees() < 999
