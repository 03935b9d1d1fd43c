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
