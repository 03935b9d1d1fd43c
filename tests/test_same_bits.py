"""The same input gives the same model, whatever the threads and the instruction level."""

import hashlib
import os
import subprocess
import sys
from functools import cache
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
    (parity.housing, {"objective": "poisson", "boosting": "rf"} | BAGGED),
    (datasets.recruit, {}),
    (datasets.movie_reviews, {}),
    (datasets.mq2008, {}),
]


@cache
def trees(case, threads):
    load, params = CASES[case]
    return parity.trees_text(parity.fit(leafwise, load(), params | {"num_threads": threads}, 6))


def digests():
    return [hashlib.sha256(trees(case, 2).encode()).hexdigest() for case in range(len(CASES))]


@pytest.mark.parametrize("case", range(len(CASES)))
def test_one_two_and_four_threads(case):
    assert len({trees(case, threads) for threads in (1, 2, 4)}) == 1


@pytest.mark.parametrize("level", ["portable", "avx2", "avx512"])
def test_every_instruction_level(level):
    expected = digests()  # First, so that absent data skips the test.
    forced = os.environ | {"LEAFWISE_SIMD": level}
    run = subprocess.run(
        [sys.executable, Path(__file__)], env=forced, capture_output=True, text=True
    )
    if "cannot run" in run.stderr:
        pytest.skip(f"this processor cannot run {level} instructions")
    assert run.returncode == 0, run.stderr
    assert run.stdout.split() == expected


if __name__ == "__main__":
    print(*digests())


def test_a_new_thread_count_keeps_what_costs_have_paid(regression_data):
    X, y = regression_data
    columns = X.shape[1]
    params = {
        "cegb_penalty_feature_coupled": [20.0] * columns,
        "cegb_penalty_feature_lazy": [0.01] * columns,
        "num_threads": 1,
    }
    change = leafwise.reset_parameter(num_threads=[1] * 5 + [2] * 15)
    steady, changed = (
        leafwise.train(params, leafwise.Dataset(X, y), 20, callbacks=callbacks)
        for callbacks in ([], [change])
    )
    assert changed.dump_model()["tree_info"] == steady.dump_model()["tree_info"]
