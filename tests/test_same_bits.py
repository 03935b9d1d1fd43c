"""The same input gives the same model, whatever the threads and the instruction level."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import datasets
import leafwise
import parity

BAGGED = {"bagging_fraction": 0.7, "bagging_freq": 1, "feature_fraction": 0.8}
CASES = [
    (datasets.adult, BAGGED),
    (datasets.adult, {"boosting": "goss", "learning_rate": 0.5, "extra_trees": True}),
    (datasets.amazon_access, {"num_leaves": 255}),
    (datasets.california, {"objective": "quantile", "alpha": [0.2, 0.8], "max_bin": 1000}),
    (datasets.california, {"linear_tree": True, "boosting": "dart", "skip_drop": 0}),
    (datasets.covertype, {}),
    (datasets.french_motor_claims, BAGGED),
    (datasets.movie_reviews, {}),
    (datasets.mq2008, {}),
]


def trees(load, params, threads):
    return parity.trees_text(parity.fit(leafwise, load(), params | {"num_threads": threads}, 6))


@pytest.mark.parametrize(("load", "params"), CASES, ids=parity.case_name)
def test_one_two_and_four_threads(load, params):
    assert len({trees(load, params, threads) for threads in (1, 2, 4)}) == 1


@pytest.mark.parametrize("level", ["portable", "avx2", "avx512"])
def test_every_instruction_level(level):
    expected = "".join(trees(*case, 2) for case in CASES)
    forced = os.environ | {"LEAFWISE_SIMD": level}
    run = subprocess.run(
        [sys.executable, Path(__file__)], env=forced, capture_output=True, text=True
    )
    if "cannot run" in run.stderr:
        pytest.skip(f"this processor cannot run {level} instructions")
    assert run.returncode == 0, run.stderr
    assert hash(run.stdout) == hash(expected)


if __name__ == "__main__":
    sys.stdout.write("".join(trees(*case, 2) for case in CASES))
