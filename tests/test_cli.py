"""The `leafwise` command."""

import subprocess
import sys
from pathlib import Path

import lightgbm
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import leafwise
from leafwise import cli

CONFIG = """\
# A comment, and then an empty line.

task = train
objective = binary   # to the end of the line
metric = binary_logloss,auc
data = "train.tsv"
valid_data = test.tsv
num_trees = 10
learning_rate = 0.3
is_training_metric = true
metric_freq = 5
output_model = model.txt
"""
PARAMS = {"objective": "binary", "learning_rate": 0.3}


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch, binary_data):
    monkeypatch.chdir(tmp_path)
    table = np.column_stack(binary_data[::-1])
    np.savetxt("train.tsv", table[:400], delimiter="\t")
    np.savetxt("test.tsv", table[400:], delimiter="\t")
    Path("train.conf").write_text(CONFIG)


def run(line):
    assert cli.main(line.split()) == 0


def load(path="model.txt"):
    return leafwise.Booster(model_file=path)


def test_training_gives_the_librarys_model_and_reports_metrics(binary_data, capsys):
    X, y = binary_data
    run("config=train.conf")
    expected = leafwise.train(PARAMS, leafwise.Dataset(X[:400], y[:400]), 10).predict(X)
    assert_array_equal(load().predict(X), expected)
    printed = capsys.readouterr()
    assert [line.split()[0] for line in printed.out.splitlines()] == ["[5]", "[10]", "Wrote"]
    assert "training's auc" in printed.out
    assert "valid_1's binary_logloss" in printed.out
    assert printed.err == ""
    assert_allclose(lightgbm.Booster(model_file="model.txt").predict(X), expected)


def test_arguments_override_the_file_under_any_alias(capsys):
    run("n_estimators=3 config=train.conf model_out=other.txt verbose=-1")
    assert load("other.txt").num_trees() == 3
    assert tuple(capsys.readouterr()) == ("", "")


def test_a_configuration_that_sets_up_a_network_of_one_machine(capsys):
    """LightGBM's examples all carry these keys."""
    extra = "boosting_type = gbdt\ntree_learner = serial\nlabel_column = 0\nis_sparse = true\n"
    extra += "use_two_round_loading = false\nis_save_binary_file = false\n"
    extra += "num_machines = 1\nlocal_listen_port = 12400\nmachine_list_file = absent.txt\n"
    Path("train.conf").write_text(CONFIG + extra)
    run("config=train.conf")
    assert (load().num_trees(), capsys.readouterr().err) == (10, "")


def test_a_configuration_saved_on_windows():
    Path("train.conf").write_bytes(CONFIG.replace("\n", "\r\n").encode("utf-8-sig"))
    run("config=train.conf")
    assert load().num_trees() == 10


@pytest.mark.parametrize(
    ("setting", "options"),
    [
        ("", {}),
        ("predict_raw_score=true num_iteration_predict=4", {"raw_score": True, "num_iteration": 4}),
        ("leaf_index=true", {"pred_leaf": True}),
        ("predict_contrib=true", {"pred_contrib": True}),
    ],
)
def test_predictions_are_written_exactly(binary_data, capsys, setting, options):
    run("config=train.conf")
    run(f"config=train.conf task=predict data=test.tsv input_model=model.txt {setting}")
    written = np.loadtxt("LightGBM_predict_result.txt", delimiter="\t")
    assert_array_equal(written, load().predict(binary_data[0][400:], **options))
    assert capsys.readouterr().err == ""


def test_named_and_text_columns():
    rows = [f"{n},{'ab'[n % 2]},{n % 2 * 10}" for n in range(200)]
    Path("named.csv").write_text("\n".join(["id,kind,y", *rows]))
    columns = "header=true label=name:y ignore_column=name:id"
    run(f"data=named.csv {columns} output_model=model.txt")
    run(f"task=predict data=named.csv {columns} input_model=model.txt output_result=out.txt")
    assert_allclose(np.loadtxt("out.txt")[:2], [0, 10], atol=0.01)


def test_continuing_and_early_stopping(binary_data):
    run("config=train.conf")
    run("config=train.conf input_model=model.txt")
    run("config=train.conf num_trees=20 output_model=whole.txt")
    assert_array_equal(load().predict(binary_data[0]), load("whole.txt").predict(binary_data[0]))
    run("config=train.conf num_trees=500 early_stopping=3")
    assert load().num_trees() < 50


def test_refit(binary_data):
    X, y = binary_data
    run("config=train.conf")
    run("task=refit data=test.tsv input_model=model.txt output_model=new.txt refit_decay_rate=0.5")
    assert_array_equal(load("new.txt").predict(X), load().refit(X[400:], y[400:], 0.5).predict(X))


def test_binary_files_train_to_the_same_model(binary_data):
    run("config=train.conf")
    run("config=train.conf task=save_binary")
    run("config=train.conf data=train.tsv.bin valid=test.tsv.bin output_model=again.txt")
    assert_array_equal(load("again.txt").predict(binary_data[0]), load().predict(binary_data[0]))


def test_ctrl_c_saves_the_finished_rounds_beside_the_old_model(monkeypatch):
    def press_ctrl_c(env):
        if env.iteration == 3:
            raise KeyboardInterrupt

    run("config=train.conf")
    monkeypatch.setattr(cli, "log_evaluation", lambda period: press_ctrl_c)
    assert cli.main(["config=train.conf"]) == 130
    assert (load().num_trees(), load("model.txt.interrupted").num_trees()) == (10, 4)


def test_converting_writes_what_export_writes():
    run("config=train.conf convert_model_language=cpp")
    load().export("expected.c")
    assert Path("gbdt_prediction.cpp").read_text() == Path("expected.c").read_text()
    query = "convert_model=m.sql table=rows dialect=duckdb raw_score=true num_iteration_predict=4"
    run(f"config=train.conf task=convert_model input_model=model.txt {query}")
    load().export("expected.sql", table="rows", dialect="duckdb", raw_score=True, num_iteration=4)
    assert Path("m.sql").read_text() == Path("expected.sql").read_text()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("config=absent.conf", "absent.conf"),
        ("config=train.tsv", "train.tsv, line 1: expected key=value"),
        ("train.conf", "argument 1: expected key=value"),
        ("objective=binary", "needs data=FILE"),
        ("data=absent.csv", "absent.csv"),
        ("data=train.tsv task=predict", "needs input_model"),
        ("task=convert_model", "needs input_model"),
        ("data=train.tsv convert_model_language=java", "java is not supported"),
        ("task=convert_model pred_early_stop=true", "pred_early_stop"),
        ("task=convert_model predict_contrib=true", "predict_contrib"),
        ("data=train.tsv num_leaves=many", "num_leaves"),
        ("data=train.tsv save_binary=perhaps", "save_binary must be true or false"),
        ("data=train.tsv output_model=./train.tsv", "would overwrite an input"),
        ("data=train.tsv output_model=absent/model.txt", "folder that exists"),
    ],
)
def test_mistakes_get_one_line_that_names_the_cause(capsys, line, message):
    assert cli.main(line.split()) == 1
    (error,) = capsys.readouterr().err.splitlines()
    assert message in error


def test_as_a_process_a_misspelt_parameter_draws_one_warning():
    command = [sys.executable, "-m", "leafwise", "config=train.conf", "num_leafs=4"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    (warning,) = result.stderr.splitlines()
    assert warning.startswith("leafwise: warning:")
    assert "num_leaves" in warning
