"""The few files that Python parses itself are read, or refused with an error, however damaged.

Set LEAFWISE_EXAMPLES for a longer, random search. `rust/fuzz` covers the core's parsers.
"""

import contextlib
import os

import numpy as np
import pytest
import scipy.sparse
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import leafwise.xgboost as xgb
from leafwise._settings import Settings

pytestmark = pytest.mark.filterwarnings("ignore")

SEARCH = settings(
    max_examples=int(os.environ.get("LEAFWISE_EXAMPLES", 100)),
    derandomize="LEAFWISE_EXAMPLES" not in os.environ,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
PIECES = st.binary(max_size=4) | st.text("=#\"'\t\n -09²٣", max_size=4).map(str.encode)
EDITS = st.lists(st.tuples(st.integers(0, 4095), st.booleans(), PIECES), min_size=1, max_size=4)


def damage(path, valid, edits):
    data = bytearray(valid)
    for place, overwrites, piece in edits:
        start = place % len(data)
        data[start : start + overwrites * len(piece)] = piece
    path.write_bytes(data)
    return path


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("damaged") / "file"


@pytest.fixture(scope="module")
def matrix():
    X = np.arange(12.0).reshape(6, 2) % 5
    return xgb.DMatrix(scipy.sparse.csr_matrix(X), X[:, 0], feature_names=["a", "b"])


@pytest.fixture(scope="module")
def booster(matrix):
    return xgb.train({"max_depth": 2, "nthread": 1}, matrix, 1)


@pytest.fixture(scope="module")
def saved_matrix(matrix, path):
    matrix.save_binary(path)
    return path.read_bytes()


@SEARCH
@given(edits=EDITS)
def test_a_configuration(path, edits):
    damage(path, b'task = train # a note\nnum_leaves=-4\n"eta"="0.5"\nheader=true\n', edits)
    with contextlib.suppress(ValueError):
        assert all(
            name and value != "" for name, value in Settings([f"config={path}"]).params().items()
        )


@SEARCH
@given(edits=EDITS)
def test_a_feature_map(path, booster, edits):
    damage(path, b"0\tage\tint\n1 flag i\n", edits)
    with contextlib.suppress(ValueError):
        assert len(booster.get_dump(path)) == 1


@SEARCH
@given(edits=EDITS)
def test_a_saved_matrix(path, saved_matrix, edits):
    with contextlib.suppress(ValueError):
        assert xgb.DMatrix(damage(path, saved_matrix, edits)).num_row() == 6


@pytest.mark.parametrize(("offset", "value"), [(6, 64), (8, 1), (8, 32)])
def test_a_matrix_with_an_odd_zip_version_or_flag_is_refused(path, saved_matrix, offset, value):
    edit = (saved_matrix.index(b"PK\x01\x02") + offset, True, bytes([value]))
    with pytest.raises(xgb.core.XGBoostError, match="cannot load the matrix"):
        xgb.DMatrix(damage(path, saved_matrix, [edit]))
