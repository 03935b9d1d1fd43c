"""Writing a model as ONNX, SQL and C, and running each file on one thread, beside `predict`."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import leafwise
from harness import ROOT, Table, describe_machine, duration, is_selected, options, timed

sys.path.append(str(ROOT / "tests"))
from export_hosts import C, Duckdb, Onnx, Postgres, Sqlite, postgres_server


def sales(count: int) -> tuple[pd.DataFrame, pd.Series]:
    """20 columns of numbers, one of 20 labels and one of 2,000."""
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(count, 20))).add_prefix("x")
    y = np.sin(rows).sum(axis=1) + rows.x0 * rows.x1 + rng.normal(size=count)
    for name, size in (("region", 20), ("shop", 2000)):
        codes = rng.integers(size, size=count)
        rows[name] = np.char.add(f"{name} ", codes.astype(str))
        y += rng.normal(size=size)[codes]
    return rows, y


def main() -> None:
    arguments = options(__doc__).parse_args()
    trees, count = (100, 2_000) if arguments.quick else (1_000, 10_000)
    rows, y = sales(count)
    params = {"learning_rate": 0.02, "target_statistics": True, "arithmetic_features": 4}
    model = leafwise.train(params, leafwise.Dataset(rows, y), trees)
    print(describe_machine(["onnxruntime", "duckdb"]) + "\n")
    table = Table(f"{trees:,} trees of 31 leaves", "Export", "Size", "One row", f"{count:,} rows")
    one, _ = timed(partial(model.predict, rows[:1], num_threads=1))
    whole, expected = timed(partial(model.predict, rows, num_threads=1))
    table.row("`predict`", "", "", duration(one), duration(whole))
    with tempfile.TemporaryDirectory() as folder, postgres_server() as connection:
        hosts = {"ONNX Runtime": Onnx(), "C": C("-O2"), "SQLite": Sqlite(), "DuckDB": Duckdb()}
        for name, host in {**hosts, "PostgreSQL": Postgres(connection)}.items():
            if is_selected(name, arguments.rows):
                writing, path = timed(partial(host.export, model, Path(folder)), 0.3)
                one, _ = timed(host.prepare(path, rows[:1]), 0.3)
                whole, found = timed(host.prepare(path, rows))
                np.testing.assert_allclose(found, expected, atol=1e-12)
                size = f"{path.stat().st_size / 1e6:.1f} MB"
                table.row(name, duration(writing), size, duration(one), duration(whole))


if __name__ == "__main__":
    main()
