"""Training from Parquet files with the bins in a mapped file, beside training in memory.

Each fit runs in a process of its own, whose anonymous memory is watched. Needs Linux, and disk
space for the files and the bins: 9 GB for the full run.
"""

import multiprocessing
import re
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import harness
import leafwise
from leafwise.batches import BatchDataset

FEATURES = 28
FILES = 50


def part(number: int, rows: int) -> Any:
    x = np.random.default_rng(number).random((FEATURES, rows), np.float32)
    y = x[0] * x[1] + x[2] * (x[3] > 0.5) + x[4:10].sum(axis=0) / 4
    return pa.table({f"x{feature}": values for feature, values in enumerate(x)} | {"y": y})


def anonymous_bytes() -> int:
    found = re.search(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(found[1]) * 1024 if found else 0


def fit(paths: list[Path], in_memory: bool, rounds: int) -> tuple[float, float, int]:
    """The seconds to bin and to train, and the most anonymous memory."""
    readings = [0]

    def watch() -> None:
        while True:
            readings.append(anonymous_bytes())
            time.sleep(0.02)

    threading.Thread(target=watch, daemon=True).start()
    dataset: leafwise.Dataset = BatchDataset(paths, "y", cache_dir=paths[0].parent)
    if in_memory:
        table = pq.read_table(paths)
        dataset = leafwise.Dataset(table.drop_columns("y"), table["y"])
    binning, _ = harness.timed(dataset.construct, most=1)
    training, _ = harness.timed(lambda: leafwise.train({}, dataset, rounds), most=1)
    return binning, training, max(readings)


def main() -> None:
    parser = harness.options(__doc__)
    parser.add_argument("--millions", type=float, default=50, help="rows, in millions")
    parser.add_argument("--rounds", type=int, default=100)
    options = parser.parse_args()
    rows = 4000 if options.quick else int(options.millions * 1e6) // FILES
    print(harness.describe_machine(["pyarrow"]), end="\n\n")
    table = harness.Table("Data", "Rows", "Binning", "Training", "ns a row", "Anonymous memory")
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number:02}.parquet") for number in range(FILES)]
        for number, path in enumerate(paths):
            pq.write_table(part(number, rows), path, compression="none", use_dictionary=False)
        for name, files in (("In memory", paths[: FILES // 5]), ("From Parquet", paths)):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                result = pool.submit(fit, files, files != paths, options.rounds)
                binning, training, memory = result.result()
            count = rows * len(files)
            per_row = f"{(binning + training) / count * 1e9:.0f}"
            times = map(harness.duration, (binning, training))
            table.row(name, f"{count:,}", *times, per_row, f"{memory / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
