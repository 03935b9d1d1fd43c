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
VECTOR = {"multi_strategy": "multi_output_tree"}
QUANTILES = {"objective": "quantile", "alpha": [0.2, 0.5, 0.8]}


def cases(problems, many_categories, many_rows, sparse):
    return [
        (problems.binary, BAGGED),
        (problems.binary, {"boosting": "goss", "learning_rate": 0.5, "extra_trees": True}),
        (problems.regression, {"objective": "quantile", "alpha": [0.2, 0.8], "max_bin": 1000}),
        (problems.regression, {"linear_tree": True, "boosting": "dart", "skip_drop": 0}),
        (problems.regression, {"objective": "poisson", "boosting": "rf"} | BAGGED),
        (problems.binary, {"grow_policy": "symmetric"}),
        (problems.regression, {"random_thresholds": True}),
        (problems.multiclass, {}),
        (problems.multiclass, VECTOR),
        (many_categories, VECTOR | QUANTILES | BAGGED | {"sketch_size": 2}),
        (problems.multiclass, VECTOR | {"sketch_size": 0, "path_smooth": 5}),
        (problems.ranking, {}),
        (many_categories, {"num_leaves": 255}),
        (many_rows, BAGGED),
        (sparse, {}),
    ]


CASES = {
    "generated": cases(
        parity.PROBLEMS["generated"]._replace(multiclass=datasets.digits),
        datasets.generated_counts,
        datasets.generated_counts,
        datasets.generated_sparse,
    ),
    "real": cases(
        parity.PROBLEMS["real"], datasets.amazon_access, datasets.recruit, datasets.movie_reviews
    ),
}


@cache
def trees(source, case, threads):
    load, params = CASES[source][case]
    return parity.trees_text(parity.fit(leafwise, load(), params | {"num_threads": threads}, 6))


def digests(source):
    texts = (trees(source, case, 2) for case in range(len(CASES[source])))
    return [hashlib.sha256(text.encode()).hexdigest() for text in texts]


@pytest.mark.parametrize("case", range(len(CASES["real"])))
@pytest.mark.parametrize("source", CASES)
def test_one_two_and_four_threads(source, case):
    assert len({trees(source, case, threads) for threads in (1, 2, 4)}) == 1


@pytest.mark.parametrize("level", ["portable", "avx2", "avx512"])
@pytest.mark.parametrize("source", CASES)
def test_every_instruction_level(source, level):
    expected = digests(source)  # First, so that absent data skips the test.
    forced = os.environ | {"LEAFWISE_SIMD": level}
    run = subprocess.run(
        [sys.executable, Path(__file__), source], env=forced, capture_output=True, text=True
    )
    if "cannot run" in run.stderr:
        pytest.skip(f"this processor cannot run {level} instructions")
    assert run.returncode == 0, run.stderr
    assert run.stdout.split() == expected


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


if __name__ == "__main__":
    print(*digests(sys.argv[1]))


def test_changing_the_threads_during_a_fit_changes_no_draw(regression_data):
    def fit(later_threads):
        params = {"feature_fraction": 0.5, "num_threads": 1, "verbosity": -1}
        booster = leafwise.Booster(params, leafwise.Dataset(*regression_data))
        booster.reset_parameter({"learning_rate": 0.2, "num_threads": later_threads})
        for _ in range(8):
            booster.update()
        return booster.predict(regression_data[0]).tolist()

    assert fit(1) == fit(3)
