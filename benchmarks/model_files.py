"""Writing and loading a large model, beside LightGBM and XGBoost."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import xgboost

import leafwise
import leafwise.xgboost
from harness import Table, describe_machine, duration, is_selected, options, timed


def main() -> None:
    arguments = options(__doc__).parse_args()
    trees = 200 if arguments.quick else 5000
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1000, 28)), rng.normal(size=1000)
    print(describe_machine() + "\n")
    table = Table(f"{trees:,} trees of 31 leaves", "leafwise", "Peer", "Ratio")
    with tempfile.TemporaryDirectory() as folder:
        model = leafwise.train({"learning_rate": 0.001}, leafwise.Dataset(X, y), trees)
        converted = leafwise.xgboost.Booster(model_file=model.model_to_string().encode())
        formats: list[tuple[str, Any, Any]] = [
            ("LightGBM's txt", model, (leafwise, lightgbm)),
            ("XGBoost's json", converted, (leafwise.xgboost, xgboost)),
            ("XGBoost's ubj", converted, (leafwise.xgboost, xgboost)),
        ]
        for kind, source, libraries in formats:
            path = Path(folder, "model." + kind.split()[-1])
            source.save_model(path)
            loads = [partial(library.Booster, model_file=path) for library in libraries]
            saves = [partial(load().save_model, path.with_stem("copy")) for load in loads]
            for name, calls in ((f"Load {kind}", loads), (f"Save {kind}", saves)):
                if is_selected(name, arguments.rows):
                    ours, peer = (timed(call, 0.3)[0] for call in calls)
                    table.row(name, duration(ours), duration(peer), f"{peer / ours:.1f}")


if __name__ == "__main__":
    main()
