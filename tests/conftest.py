"""Settings and small synthetic problems that every test file can use."""

import os
import sys

import numpy as np
import pytest

from datasets import SHARED

os.environ.setdefault("MPLBACKEND", "Agg")

# An instruction set that the machine lacks, and scikit-learn's checks of what we do not offer.
EXPECTED_SKIPS = ("this processor cannot run", "array_api", "does not have a decision_function")


def pytest_addoption(parser):
    parser.addoption(
        "--strict-skips",
        action="store_true",
        help="where ../shared exists, fail any test that skips for a missing file or tool",
    )


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _fail_if_unexpected_skip((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _fail_if_unexpected_skip((yield), collector.config)


def _fail_if_unexpected_skip(report, config):
    is_strict = config.getoption("--strict-skips") and SHARED.exists()
    if is_strict and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2]
        if not any(words in reason for words in EXPECTED_SKIPS):
            report.outcome, report.longrepr = "failed", f"unexpected skip: {reason}"
    return report


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def regression_data():
    """500 rows of three normal columns, with y = 3 x0 + x1 + noise."""
    rng = np.random.default_rng(1)
    X = rng.normal(size=(500, 3))
    return X, 3 * X[:, 0] + X[:, 1] + rng.normal(size=500)


@pytest.fixture
def binary_data(regression_data):
    X, y = regression_data
    return X, (y > 0).astype(int)


@pytest.fixture
def multiclass_data(regression_data):
    X, y = regression_data
    return X, np.digitize(y, [-1.5, 1.5])


@pytest.fixture
def ranking_data(regression_data):
    """Features, relevance from 0 to 3, and the sizes of 25 queries."""
    X, y = regression_data
    return X, np.digitize(y, [0, 2, 4]), np.full(25, 20)


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
