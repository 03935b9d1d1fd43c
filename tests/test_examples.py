"""The Python examples, run as a user runs them."""

import gzip
import re
import subprocess
import sys

import pandas as pd
import pytest

import datasets


def run(name, *arguments):
    command = [sys.executable, datasets.ROOT / "examples" / name, *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def figures(result, caption):
    assert result.returncode == 0, result.stderr
    return [float(text) for text in re.findall(rf"{caption} ([\d.]+)", result.stdout)]


def is_picture(path):
    return path.read_bytes().startswith(b"\x89PNG")


def test_recruit_on_the_real_tables_gzipped_or_not(tmp_path):
    for packed in datasets.path("recruit").glob("*.csv.gz"):
        if packed.name.startswith("air"):
            (tmp_path / packed.name).symlink_to(packed)
        else:
            (tmp_path / packed.stem).write_bytes(gzip.decompress(packed.read_bytes()))
    result = run("recruit.py", tmp_path, "--output", tmp_path / "out")
    assert figures(result, "Residual standard deviation:")[0] <= 0.587
    assert "synthetic" not in result.stdout
    submission = pd.read_csv(tmp_path / "out/submission.csv")
    assert submission["id"].equals(pd.read_csv(tmp_path / "sample_submission.csv")["id"])
    assert submission.visitors.between(0, 500).all()
    assert submission.visitors.mean() == pytest.approx(19, abs=3)


def test_recruit_says_that_its_own_tables_are_synthetic(tmp_path):
    result = run("recruit.py", "--output", tmp_path)
    assert figures(result, "Residual standard deviation:")[0] < 0.5
    assert figures(result, "With no tuning, the residuals' standard deviation is")[0] < 0.5
    assert "synthetic" in result.stdout
    assert len(pd.read_csv(tmp_path / "submission.csv").dropna()) == 120 * 39
    assert is_picture(tmp_path / "importance.png")


def test_recruit_names_a_table_that_is_missing_or_unreadable(tmp_path):
    assert "neither air_visit_data.csv nor" in run("recruit.py", tmp_path).stderr
    (tmp_path / "air_visit_data.csv").write_text("air_store_id;visit_date;visitors\n")
    assert "air_visit_data.csv must be comma-separated" in run("recruit.py", tmp_path).stderr


def test_classifier(tmp_path):
    assert figures(run("classifier.py", "--output", tmp_path), "AUC:")[0] > 0.97
    assert is_picture(tmp_path / "classifier.png")


def test_searches():
    errors = figures(run("searches.py", "--trials", "8"), "RMSE")
    assert len(errors) == 4
    assert max(errors) < 70
