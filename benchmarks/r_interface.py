"""The Python half of r_interface.R, which runs it: times one task on the rows in a folder."""

import json
import sys
from pathlib import Path

import numpy as np

import leafwise
from harness import timed

folder = Path(sys.argv[1])
task = json.loads((folder / "task.json").read_text())
y = np.fromfile(folder / "y")
X = np.fromfile(folder / "x").reshape(-1, len(y)).T


def fit() -> leafwise.Booster:
    data = leafwise.Dataset(X, y, categorical_feature=task["categorical"] or "auto")
    return leafwise.train(task["params"], data, task["rounds"])


training, model = timed(fit, task["budget"])
prediction, _ = timed(lambda: model.predict(X), task["budget"] / 2)
print(training, prediction)
