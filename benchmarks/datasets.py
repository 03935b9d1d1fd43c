"""Building a dataset from arrays, frames, sparse matrices and files, beside LightGBM."""

import tempfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import scipy.sparse

import harness
import leafwise

Make = Callable[[], Any]


@cache
def dense(rows: int, columns: int) -> Any:
    return np.random.default_rng(0).standard_normal((rows, columns), dtype=np.float32)


def mixed(rows: int) -> pd.DataFrame:
    """Floats of both widths, small integers, flags and categoricals."""
    values = dense(rows, 28)
    kinds: list[Callable[[Any], Any]] = [
        lambda column: column.astype(np.float64) * np.pi,
        lambda column: column,
        lambda column: (column * 20).astype(np.int8),
        lambda column: column > 1,
        lambda column: pd.Categorical(np.abs(column * 12).astype(int)),
    ]
    return pd.DataFrame({f"c{i}": kinds[i % len(kinds)](values[:, i]) for i in range(28)})


def sparse(rows: int, columns: int, per_row: int) -> Any:
    rng, step = np.random.default_rng(0), columns // per_row
    indices = rng.integers(0, step, (rows, per_row), dtype=np.int32) + np.arange(per_row) * step
    parts = rng.random(indices.size, np.float32), indices.ravel(), np.arange(rows + 1) * per_row
    return scipy.sparse.csr_matrix(parts, (rows, columns))


def csv(folder: Path, rows: int) -> Path:
    pl.DataFrame(dense(rows, 28)).write_csv(folder / "data.csv", include_header=False)
    return folder / "data.csv"


def libsvm(folder: Path, rows: int) -> Path:
    matrix = sparse(rows, 3000, 30)
    indices, values = (pl.DataFrame(a.reshape(rows, -1)) for a in (matrix.indices, matrix.data))
    pairs = indices.cast(pl.String) + ":" + values.cast(pl.String)
    pairs.insert_column(0, pl.Series("label", np.arange(rows) % 2))
    pairs.write_csv(folder / "data.svm", include_header=False, separator=" ")
    return folder / "data.svm"


def inputs(rows: int, folder: Path) -> Iterator[tuple[str, Make]]:
    yield f"NumPy float32, {rows:,} x 28", partial(dense, rows, 28)
    yield f"NumPy float64, {rows:,} x 28", lambda: dense(rows, 28).astype(np.float64) * np.pi
    yield f"NumPy float32, {rows // 20:,} x 500", partial(dense, rows // 20, 500)
    yield "NumPy float32, 442 x 10", partial(dense, 442, 10)
    yield f"pandas float32, {rows:,} x 28", lambda: pd.DataFrame(dense(rows, 28))
    yield f"pandas mixed, {rows:,} x 28", partial(mixed, rows)
    yield f"polars float32, {rows:,} x 28", lambda: pl.DataFrame(dense(rows, 28))
    yield f"CSR, {rows // 4:,} x 20,000, 30 a row", partial(sparse, rows // 4, 20_000, 30)
    yield f"CSV, {rows // 2:,} x 28", partial(csv, folder, rows // 2)
    yield f"LibSVM, {rows // 5:,} x 3,000, 30 a row", partial(libsvm, folder, rows // 5)


def build(library: Any, data: Any) -> None:
    label = None if isinstance(data, Path) else np.zeros(data.shape[0])
    library.Dataset(data, label, params={"verbose": -1}).construct()


def main() -> None:
    options = harness.options(__doc__).parse_args()
    print(harness.describe_machine(["lightgbm"]), end="\n\n")
    table = harness.Table("Input", "leafwise", "LightGBM", "Ratio")
    with tempfile.TemporaryDirectory() as folder:
        for name, make in inputs(20_000 if options.quick else 1_000_000, Path(folder)):
            if harness.is_selected(name, options.rows):
                data = make()
                ours, theirs = (
                    harness.timed(partial(build, library, data), budget=0.3)[0]
                    for library in (leafwise, lightgbm)
                )
                times = map(harness.duration, (ours, theirs))
                table.row(name, *times, f"{theirs / ours:.1f}x")


if __name__ == "__main__":
    main()
