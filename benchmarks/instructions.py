"""Counts the instructions that ARM executes with NEON and with portable code, under qemu.

`make benchmark-arm` builds the C library for ARM and runs this. Each job runs on one thread, from
raw data to a model of 100 rounds, which then predicts the same rows.
"""

import os
import re
import subprocess
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

import harness
import workloads

HERE = Path(__file__).parent
LIBRARY = harness.ROOT / "target" / "aarch64-unknown-linux-gnu" / "release" / "liblib_lightgbm.a"
STAGES = ("Training", "Batch prediction", "Single rows", "SHAP")
LEVELS = ("neon", "portable")


def jobs(scale: float) -> dict[str, Callable[[], workloads.Job]]:
    """Jobs of the training benchmark, with fewer rows as the emulator is slow."""
    k = int(1000 * scale)
    return {
        "100k x 28": lambda: workloads.dense(100 * k),
        "50k x 28, 255 leaves": lambda: workloads.dense(50 * k).with_params(num_leaves=255),
        "100k x 9, regression": lambda: workloads.dense(100 * k, 9, "regression"),
        "10k x 100": lambda: workloads.dense(10 * k, 100),
        "10k x 28, 3 classes": lambda: workloads.dense(10 * k, 28, "multiclass", 3),
        "50k x 28, partly missing": lambda: workloads.reshaped(50 * k, "partly missing"),
        "50k x 28, rounded": lambda: workloads.reshaped(50 * k, "rounded"),
        "50k x 10 categories": lambda: workloads.categorical(50 * k, [20] * 10).with_params(
            categorical_feature=",".join(map(str, range(10)))
        ),
    }


def build(library: Path, folder: Path) -> None:
    """Compiles the plugin for this machine, and the program for ARM."""
    banner = subprocess.check_output(["qemu-aarch64", "--version"], text=True)
    major = int(re.findall(r"\d+(?=\.)", banner)[0])
    plugin = ["cc", "-O2", "-shared", "-fPIC", f"-DAPI_VERSION={1 if major < 9 else 2}"]
    subprocess.run(
        [*plugin, HERE / "instructions_plugin.c", "-o", folder / "plugin.so"], check=True
    )
    program = ["aarch64-linux-gnu-gcc", "-O2", f"-I{harness.ROOT}/rust/c/include"]
    inputs = [HERE / "instructions_job.c", library, "-lm"]
    subprocess.run([*program, *inputs, "-o", folder / "job"], check=True)


def count(job: workloads.Job, folder: Path, level: str) -> list[int]:
    """The instructions of each stage. The predictions go to a file `level`."""
    params = job.params | {"num_threads": 1, "verbosity": -1}
    text = " ".join(f"{name}={value}" for name, value in params.items())
    qemu = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-plugin", "./plugin.so"]
    command = [*qemu, "./job", "data", *map(str, [*job.X.shape, job.rounds]), text, level]
    environment = os.environ | {"LEAFWISE_SIMD": level}
    counts = subprocess.check_output(command, cwd=folder, env=environment, text=True).split()
    # The program's first stage only reads the data.
    return list(map(int, counts[1:]))


def compare(job: workloads.Job, folder: Path) -> list[tuple[int, int]]:
    """For each stage, the instructions with NEON and without."""
    cells = [np.asarray(values, np.float32).ravel() for values in (job.X, job.y)]
    np.concatenate(cells).tofile(folder / "data")
    with ThreadPoolExecutor() as threads:
        neon, portable = threads.map(partial(count, job, folder), LEVELS)
    if len({(folder / level).read_bytes() for level in LEVELS}) > 1:
        raise SystemExit("the levels predict differently")
    return list(zip(neon, portable))


def main() -> None:
    parser = harness.options(__doc__)
    parser.add_argument("--library", type=Path, default=LIBRARY, help="the static library for ARM")
    options = parser.parse_args()
    table = harness.Table("Millions of instructions, NEON / portable", *STAGES)
    ratios: list[list[float]] = []
    with tempfile.TemporaryDirectory() as name:
        build(options.library, folder := Path(name))
        for title, make in jobs(0.1 if options.quick else 1).items():
            if harness.is_selected(title, options.rows):
                counts = compare(make(), folder)
                ratios.append([neon / portable for neon, portable in counts])
                cells = (f"{a / 1e6:,.0f} / {b / 1e6:,.0f} = {a / b:.3f}" for a, b in counts)
                table.row(title, *cells)
    table.row("Geometric mean", *(f"{harness.geometric_mean(each):.3f}" for each in zip(*ratios)))


if __name__ == "__main__":
    main()
