"""Runs exported models on a pandas frame, in the programs that they are written for.

The benchmark of exports uses these too.
"""

from __future__ import annotations

import contextlib
import ctypes
import itertools
import os
import shutil
import signal
import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import duckdb
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import psycopg
import pyarrow as pa
from numpy.typing import NDArray

Prediction = Callable[[], NDArray[np.float64]]

STRICT_C = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Werror"]
TABLE = 'new "rows"; -- it\'s'

# Calls the model for each row, as a service would.
_ROW_LOOP = """
#include "model.c"
void predict_rows(size_t rows, const double *numbers, const char *const *labels, double *out) {
    size_t row;
    for (row = 0; row < rows; row++) {
        size_t first = row * MODEL_NUM_COLUMNS;
        model_predict(numbers + first, labels + first, out + row * MODEL_NUM_OUTPUTS);
    }
}
const int num_outputs = MODEL_NUM_OUTPUTS;
"""


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def holds_labels(column: pd.Series) -> bool:
    return column.dtype.kind == "O" and not isinstance(column.dtype, pd.PeriodDtype)


def as_doubles(column: pd.Series) -> NDArray[np.float64]:
    """Numbers, or the seconds of times."""
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.start_time
    if column.dtype.kind not in "mM":
        return column.to_numpy(np.float64, na_value=np.nan)
    whole, rest = np.divmod(column.dt.as_unit("us").array.asi8, 10**6)
    return np.where(column.isna(), np.nan, whole + rest / 1e6)


def as_texts(column: pd.Series) -> list[str | None]:
    return [None if pd.isna(value) else str(value) for value in column]


class Host:
    """`prepare` loads a file that `export` wrote, and gives a function that predicts the rows."""

    suffix: str
    options: dict[str, Any]

    def export(self, model: Any, folder: Path, **options: Any) -> Path:
        path = Path(tempfile.mkdtemp(dir=folder), f"model.{self.suffix}")
        model.export(path, **self.options, **options)
        return path

    def prepare(self, path: Path, rows: pd.DataFrame) -> Prediction:
        raise NotImplementedError


class Onnx(Host):
    suffix, options = "onnx", {}

    def prepare(self, path: Path, rows: pd.DataFrame) -> Prediction:
        onnx.checker.check_model(path, full_check=True)
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(path, settings)
        inputs = {
            name: np.array([text or "" for text in as_texts(column)], object)
            if holds_labels(column)
            else as_doubles(column)
            for name, column in rows.items()
        }
        return lambda: session.run(None, inputs)[0]


class C(Host):
    suffix, options = "c", {}

    def __init__(self, optimisation: str = "-O1") -> None:
        self.flags = [*STRICT_C, optimisation, "-shared", "-fPIC"]

    def prepare(self, path: Path, rows: pd.DataFrame) -> Prediction:
        source, library = path.with_name("rows.c"), path.with_name("rows.so")
        source.write_text(_ROW_LOOP)
        # With no undefined symbol allowed, this shows that it needs no maths library.
        subprocess.run(["cc", *self.flags, "-Wl,-z,defs", source, "-o", library], check=True)
        numbers, texts = np.full(rows.shape, np.nan), np.full(rows.shape, None)
        for place, (_, column) in enumerate(rows.items()):
            if holds_labels(column):
                texts[:, place] = [None if t is None else t.encode() for t in as_texts(column)]
            else:
                numbers[:, place] = as_doubles(column)
        labels, loaded = (ctypes.c_char_p * texts.size)(*texts.flat), ctypes.CDLL(str(library))
        outputs = ctypes.c_int.in_dll(loaded, "num_outputs").value

        def predict() -> NDArray[np.float64]:
            out = np.empty((len(rows), outputs))
            loaded.predict_rows(ctypes.c_size_t(len(rows)), numbers.ctypes, labels, out.ctypes)
            return out[:, 0] if outputs == 1 else out

        return predict


class Database(Host):
    """Half of the missing numbers are stored as NULL, and half as NaN."""

    suffix = "sql"
    connection: Any
    # The column type for each of NumPy's kinds. Other kinds are stored as text.
    types: dict[str, str]

    def __init__(self, dialect: str, connection: Any) -> None:
        self.options, self.connection = {"table": TABLE, "dialect": dialect}, connection

    def prepare(self, path: Path, rows: pd.DataFrame) -> Prediction:
        self.load(rows)
        query = path.read_text(encoding="utf-8")

        def predict() -> NDArray[np.float64]:
            cursor = self.connection.execute(query)
            assert [each[0] for each in cursor.description[: rows.shape[1]]] == list(rows)
            values = np.array([row[rows.shape[1] :] for row in cursor.fetchall()], np.float64)
            return values[:, 0] if values.shape[1] == 1 else values

        return predict

    def load(self, rows: pd.DataFrame) -> None:
        types = [self.type_of(column) for _, column in rows.items()]
        columns = ", ".join(f"{quoted(name)} {kind}" for name, kind in zip(rows, types))
        self.connection.execute(f"DROP TABLE IF EXISTS {quoted(TABLE)}")
        self.connection.execute(f"CREATE TABLE {quoted(TABLE)} ({columns})")
        self.insert([self.cells(column) for _, column in rows.items()])

    def type_of(self, column: pd.Series) -> str:
        kind = "zoned" if getattr(column.dtype, "tz", None) else column.dtype.kind
        return self.types.get("single" if column.dtype == np.float32 else kind, "text")

    @staticmethod
    def cells(column: pd.Series) -> list[Any]:
        if column.dtype.kind not in "biuf":
            return as_texts(column)
        missing = itertools.cycle([None, np.nan])
        return [next(missing) if value != value else value for value in column.tolist()]

    def insert(self, columns: list[list[Any]]) -> None:
        raise NotImplementedError


class Sqlite(Database):
    def __init__(self) -> None:
        super().__init__("sqlite", sqlite3.connect(":memory:"))
        self.types = {"f": "real", "single": "real", "i": "integer", "b": "integer"}

    def insert(self, columns: list[list[Any]]) -> None:
        marks = ", ".join("?" * len(columns))
        self.connection.executemany(f"INSERT INTO {quoted(TABLE)} VALUES ({marks})", zip(*columns))


_TYPES = {"f": "float8", "single": "real", "i": "bigint", "b": "boolean"}
_TYPES |= {"M": "timestamp", "zoned": "timestamptz", "m": "interval"}


class Duckdb(Database):
    types = _TYPES

    def __init__(self) -> None:
        settings = {"threads": 1, "autoinstall_known_extensions": False}
        super().__init__("duckdb", duckdb.connect(config=settings))
        self.connection.execute("SET TimeZone = 'Asia/Kolkata'")

    def cells(self, column: pd.Series) -> list[Any]:
        if column.dtype.kind == "m":
            return [None if pd.isna(each) else each.to_pytimedelta() for each in column]
        return super().cells(column)

    def insert(self, columns: list[list[Any]]) -> None:
        table = pa.table({str(place): cells for place, cells in enumerate(columns)})
        self.connection.register("source", table)
        self.connection.execute(f"INSERT INTO {quoted(TABLE)} SELECT * FROM source")

    def prepare(self, path: Path, rows: pd.DataFrame) -> Prediction:
        self.load(rows)
        query = path.read_text(encoding="utf-8")

        def predict() -> NDArray[np.float64]:
            result = self.connection.sql(query).to_arrow_table()
            assert result.column_names[: rows.shape[1]] == list(rows)
            values = np.column_stack(result.columns[rows.shape[1] :])
            return values[:, 0] if values.shape[1] == 1 else values

        return predict


class Postgres(Database):
    types = _TYPES

    def __init__(self, connection: Any) -> None:
        super().__init__("postgres", connection)
        connection.execute("SET TimeZone = 'Asia/Kolkata'; SET max_parallel_workers = 0")

    def insert(self, columns: list[list[Any]]) -> None:
        with self.connection.cursor().copy(f"COPY {quoted(TABLE)} FROM STDIN") as copy:
            for row in zip(*columns):
                copy.write_row(row)


@contextlib.contextmanager
def postgres_server() -> Iterator[Any]:
    """A connection to a server of our own, which listens only on a socket in a temporary folder."""
    # Debian keeps the server's programs off the path.
    folders = [os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    initdb = shutil.which("initdb", path=os.pathsep.join(folders))
    if initdb is None:
        raise FileNotFoundError("PostgreSQL's server is not installed: run `make test-tools`")
    # These variables could send the client to another server.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, environment, True):
        how: dict[str, Any] = {"cwd": folder, "stdout": subprocess.DEVNULL}
        if os.geteuid() == 0:  # The server refuses to run as root.
            shutil.chown(folder, "nobody")
            how["user"] = "nobody"
        setup = ["-U", "tester", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
        subprocess.run([initdb, "-D", "data", *setup], check=True, **how)
        command = [Path(initdb).resolve().with_name("postgres"), "-D", "data", "-F", "-k", folder]
        with subprocess.Popen([*command, "-h", "", "--log_min_messages=panic"], **how) as server:
            try:
                with _connection(folder, server) as connection:
                    yield connection
            finally:
                server.send_signal(signal.SIGQUIT)


def _connection(folder: str, server: subprocess.Popen[bytes]) -> Any:
    deadline = time.monotonic() + 60
    while True:
        try:
            return psycopg.connect(host=folder, user="tester", dbname="postgres", autocommit=True)
        except psycopg.OperationalError:
            if server.poll() is not None or time.monotonic() > deadline:
                raise
            time.sleep(0.05)
