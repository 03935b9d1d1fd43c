"""The motor example gives the same models in Python and in R, and they behave as it says."""

import re
import sqlite3
import subprocess
import sys
from contextlib import closing

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import datasets
import leafwise as lgb

EXAMPLE = datasets.ROOT / "examples" / "motor"


def run_both(folder, python_arguments=(), r_arguments=()):
    """What Python printed, once the two have been found to agree."""
    commands = {
        "python": [sys.executable, EXAMPLE.with_suffix(".py"), *python_arguments],
        "r": ["Rscript", EXAMPLE.with_suffix(".R"), *r_arguments],
    }
    runs = [
        subprocess.Popen([*command, "--output", folder / name], stdout=subprocess.PIPE, text=True)
        for name, command in commands.items()
    ]
    python, r = (run.communicate()[0] for run in runs)
    assert [run.returncode for run in runs] == [0, 0]
    assert python.split("\n\n")[0] == r.split("\n\n")[0]
    for file in ("frequency.txt", "chance.txt", "frequency.sql"):
        ours, theirs = ((folder / name / file).read_text() for name in commands)
        assert ours.partition("\nparameters:")[0] == theirs.partition("\nparameters:")[0]
    return python


def check_figures(printed):
    def figure(caption):
        return float(re.search(rf"{caption} ([\d.]+)", printed)[1])

    assert figure("expected claims:") == pytest.approx(1, abs=0.2)
    assert figure("0.97 interval:") > 0.96
    assert figure("0.995 interval:") > 0.99
    assert figure("weighted") > 1.5 * figure("actual")
    assert figure("calibrated") == pytest.approx(figure("actual"), rel=0.2)
    assert figure("new policies:") < 0.02 < 1 < float(re.findall(r"DrivAge +(\S+)", printed)[-1])


def test_on_synthetic_policies(tmp_path):
    printed = run_both(tmp_path)
    assert "synthetic" in printed
    check_figures(printed)


def test_on_a_sample_of_the_real_policies(tmp_path):
    policies = pd.read_parquet(datasets.path("french_motor_claims.parquet"))[::13]
    policies.to_parquet(tmp_path / "policies.parquet")
    policies.to_csv(tmp_path / "policies.csv", index=False)
    check_figures(run_both(tmp_path, [tmp_path / "policies.parquet"], [tmp_path / "policies.csv"]))

    model, new = lgb.Booster(model_file=tmp_path / "r/frequency.txt"), policies[9::10]
    prices = pd.read_csv(tmp_path / "r/prices.csv")["price"]
    assert (
        2000 * model.predict(new.assign(BonusMalus=new["BonusMalus"] + 10)) > prices - 1e-9
    ).all()
    with closing(sqlite3.connect(":memory:")) as database:
        new.to_sql("policies", database)
        rates = database.execute((tmp_path / "r/frequency.sql").read_text()).fetchall()
    assert_allclose([2000 * row[-1] for row in rates], prices)
