"""Times training on two Dask workers beside LightGBM's, and measures each learner's traffic."""

import logging
from functools import partial
from typing import Any

import dask.array as da
import lightgbm
from distributed import Client, LocalCluster, wait
from sklearn.metrics import log_loss

import harness
import leafwise
import workloads

WORKERS = 2
ROUNDS = 100


def deal(client: Client, values: workloads.Array) -> da.Array:
    """Gives each worker an equal share of the rows."""
    size, blocks = len(values) // WORKERS, []
    for number, address in enumerate(sorted(client.nthreads())):
        share = values[number * size : (number + 1) * size]
        future = client.scatter(share, workers=[address], direct=True)
        blocks.append(da.from_delayed(future, share.shape, share.dtype))
    whole = da.concatenate(blocks).persist()
    wait(whole)
    return whole


def measure_traffic(model: Any, X: da.Array, y: da.Array) -> list[str]:
    """The exchanges in a tree, and the kilobytes that a worker sends, in an untimed fit."""
    totals: list[int] = []

    def record(env: Any) -> None:
        if env.iteration + 1 == ROUNDS:
            totals.extend(env.model.traffic())

    model.fit(X, y, callbacks=[record])
    messages, size = (total / ROUNDS / WORKERS for total in totals)
    return [f"{messages / (WORKERS - 1):.0f}", f"{size / 1000:.0f}"]


def main() -> None:
    options = harness.options(__doc__).parse_args()
    lightgbm.register_logger(logging.getLogger("lightgbm"))  # It would print into the table.
    job = workloads.dense(40_000 if options.quick else 5_000_000)
    print(harness.describe_machine(("lightgbm", "dask")), end="\n\n")
    settings = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=WORKERS, **settings) as cluster, Client(cluster) as client:
        X, y = deal(client, job.X), deal(client, job.y)
        table = harness.Table("Learner", "Time", "Log loss", "Exchanges a tree", "kB a tree")

        def report(name: str, model: Any, traffic: list[str]) -> None:
            seconds, _ = harness.timed(partial(model.fit, X, y), most=1)
            loss = log_loss(job.y_test, model.to_local().predict_proba(job.X_test))
            table.row(name, harness.duration(seconds), f"{loss:.4f}", *traffic)

        for learner in ("data", "voting", "feature"):
            if harness.is_selected(learner, options.rows):
                model = leafwise.DaskLGBMClassifier(tree_learner=learner, top_k=4)
                report(f"leafwise, {learner}", model, measure_traffic(model, X, y))
        report("LightGBM, data", lightgbm.DaskLGBMClassifier(verbosity=-1), ["", ""])


if __name__ == "__main__":
    main()
