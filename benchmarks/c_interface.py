"""Times the library of `make c-library`.

Training runs LightGBM's Python package on our library, beside our own package: binning included,
and for the same trees. Single rows run from one C program, linked with each library in turn.
"""

import math
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

import harness
import leafwise
import prediction
import workloads

sys.path.append(str(harness.ROOT / "tests"))
import c_library

TRAINING = [
    "1M x 28",
    "1M x 28, 255 leaves",
    "50k x 500",
    "100k x 28, 7 classes",
    "sparse text",
    "validation, AUC",
    "5-fold cv, 100k x 28",
    "5,000 x 28, 1,000 rounds",
]
# The data, the leaves, the rounds and the classes.
MODELS = {
    "100 trees of 31 leaves": (prediction.dense, 31, 100, 1),
    "300 trees of 31 leaves": (prediction.dense, 31, 300, 1),
    "1,000 trees of 31 leaves": (prediction.dense, 31, 1000, 1),
    "300 trees of 255 leaves": (prediction.dense, 255, 300, 1),
    "100 rounds of 5 classes": (prediction.dense, 31, 100, 5),
    "300 trees with categories and missing values": (prediction.frame, 31, 300, 1),
}


def fit(package: ModuleType, job: workloads.Job) -> Any:
    """A booster, or the first of a cross-validation's."""
    params, train = job.params | {"verbose": -1}, package.Dataset(job.X, job.y.astype(np.float32))
    if job.interface == "cv":
        options = {"stratified": False, "shuffle": False, "return_cvbooster": True}
        return package.cv(params, train, job.rounds, **options)["cvbooster"].boosters[0]
    valid = [package.Dataset(job.X_test, job.y_test, reference=train)] * job.validates
    return package.train(params, train, job.rounds, valid)


def time_training(names: list[str], scale: float, folder: Path) -> None:
    swapped = c_library.swapped_package(folder)
    table = harness.Table("Training", "leafwise", "lightgbm on our library", "Ratio")
    for name in names:
        job = workloads.standard(scale)[name]()
        fits = [partial(fit, package, job) for package in (leafwise, swapped)]
        (own, model), (through_c, same) = harness.timed_in_turn(fits, 10 * scale, most=7)[0]
        assert c_library.trees(model.model_to_string()) == c_library.trees(same.model_to_string())
        table.row(name, *map(harness.duration, (own, through_c)), f"{through_c / own:.2f}")
    print()


def compiled(library: Path, program: Path) -> Path:
    source, headers = Path(__file__).with_name("single_row.c"), c_library.INSTALLED / "include"
    link = [library, f"-Wl,-rpath,{library.parent}"]
    subprocess.run(["cc", "-O2", "-I", headers, source, *link, "-o", program], check=True)
    return program


def as_numbers(X: Any) -> Any:
    if isinstance(X, np.ndarray):
        return X
    codes = {name: X[name].cat.codes for name in X.select_dtypes("category")}
    return X.assign(**codes).to_numpy(np.float64)


def time_rows(names: list[str], scale: float, folder: Path) -> None:
    ours, theirs = compiled(c_library.OURS, folder / "a"), compiled(c_library.THEIRS, folder / "b")
    model, rows, count = folder / "model.txt", folder / "rows", int(5000 * scale)

    def run(program: Path, path: str) -> list[float]:
        output = subprocess.check_output([program, model, rows, str(count), path])
        return [float(word) for word in output.split()]

    table = harness.Table("One row", "Fast path", "LightGBM's", "SingleRow", "LightGBM's")
    for name in names:
        data, *shape = MODELS[name]
        model.write_text(prediction.Bench(1, scale, alone=True).trees(data, *shape).text)
        as_numbers(data(count, seed=1)[0]).tofile(rows)
        cells = []
        for path in ("fast", "plain"):
            (own, total), (peer, expected) = run(ours, path), run(theirs, path)
            assert math.isclose(total, expected, rel_tol=1e-9)
            cells += [harness.duration(own), f"{harness.duration(peer)} ({peer / own:.1f}x)"]
        table.row(name, *cells)


def main() -> None:
    options = harness.options(__doc__).parse_args()
    print(harness.describe_machine(("lightgbm",)), end="\n\n")
    with tempfile.TemporaryDirectory() as folder:
        for time, rows in ((time_training, TRAINING), (time_rows, MODELS)):
            if names := [name for name in rows if harness.is_selected(name, options.rows)]:
                time(names, 0.02 if options.quick else 1.0, Path(folder))


if __name__ == "__main__":
    main()
