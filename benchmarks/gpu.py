"""Times 100 rounds on a GPU, from arrays on the host, beside XGBoost's and LightGBM's trainers.

Each cell is the time and the held-out loss. The ratio is XGBoost's time over leafwise's. A peer
that cannot use a GPU here runs on the CPU, and its heading says so. XGBoost needs its
`xgboost` package in place of `xgboost-cpu`. LightGBM uses OpenCL unless it was built with CUDA.
"""

import json
import sys
from dataclasses import replace
from typing import Any

import lightgbm
import numpy as np
import xgboost

import contenders
import harness
import leafwise
import workloads
from training import cell, measure

SHAPES = {"1M x 28": (1_000_000, 28), "10M x 28": (10_000_000, 28), "2M x 137": (2_000_000, 137)}
# For each size of tree: the parameters of all, and those of leafwise and of XGBoost alone.
TREES: dict[str, tuple[dict[str, Any], dict[str, Any], dict[str, Any]]] = {
    "31 leaves": ({"num_leaves": 31}, {}, {}),
    "255 leaves": ({"num_leaves": 255}, {}, {}),
    "depth 8": (
        {"num_leaves": 256, "max_depth": 8},
        {"grow_policy": "depthwise"},
        {"grow_policy": "depthwise", "max_leaves": 0},
    ),
}
X, Y = np.arange(200.0).reshape(100, 2), np.arange(100.0)


def xgboost_device() -> str:
    """Without a GPU it trains on the CPU, and only its configuration tells."""
    if not xgboost.build_info()["USE_CUDA"]:
        return "cpu"
    model = xgboost.train({"device": "cuda", "verbosity": 0}, xgboost.DMatrix(X, Y), 1)
    return str(json.loads(model.save_config())["learner"]["generic_param"]["device"])


def lightgbm_device(numbers: dict[str, int]) -> dict[str, Any]:
    """Its CUDA trainer if it was built with one, and otherwise its OpenCL one on our device."""
    for device in ({"device_type": "cuda"}, {"device_type": "gpu", **numbers}):
        try:
            lightgbm.train(device | {"verbosity": -1}, lightgbm.Dataset(X, Y), 1)
        except lightgbm.basic.LightGBMError:
            continue
        return device
    return {"device_type": "cpu"}


def main() -> None:
    parser = harness.options(__doc__)
    parser.add_argument("--platform", type=int, default=-1, help="leafwise's gpu_platform_id")
    parser.add_argument("--device", type=int, default=-1, help="leafwise's gpu_device_id")
    options = parser.parse_args()
    numbers = {"gpu_platform_id": options.platform, "gpu_device_id": options.device}
    ours = {"device_type": "gpu", **numbers}
    try:
        seconds, _ = harness.timed(lambda: leafwise.train(ours, leafwise.Dataset(X, Y), 1), most=1)
    except leafwise.basic.LightGBMError as error:
        sys.exit(str(error))
    for_xgboost, for_lightgbm = xgboost_device(), lightgbm_device(numbers)
    print(f"{harness.describe_machine()}.")
    print(f"Building the kernels and checking the device took {harness.duration(seconds)}.\n")
    peers = f"XGBoost ({for_xgboost})", f"LightGBM ({for_lightgbm['device_type']})"
    table = harness.Table("Job", "leafwise (OpenCL)", *peers, "leafwise (cpu)", "Ratio")
    for shape, (rows, columns) in SHAPES.items():
        for trees, (params, our_growth, xgboost_growth) in TREES.items():
            if not harness.is_selected(name := f"{shape}, {trees}", options.rows):
                continue
            job = workloads.dense(rows // 1000 if options.quick else rows, columns)
            job = replace(job.with_params(**params), rounds=2 if options.quick else job.rounds)
            fits = [
                contenders.lightgbm_style("leafwise", job, **our_growth, **ours),
                contenders.xgboost(job, device=for_xgboost, **xgboost_growth),
                contenders.lightgbm_style("lightgbm", job, **for_lightgbm),
                contenders.lightgbm_style("leafwise", job, **our_growth),
            ]
            results = measure([(job, fit) for fit in fits], 1 if options.quick else 3)
            on_gpu, theirs, _, on_cpu = results
            assert on_gpu and theirs and on_cpu
            if on_gpu[1] != on_cpu[1]:
                sys.exit(f"{name}: the GPU's model differs from the CPU's")
            table.row(name, *map(cell, results), f"{theirs[0] / on_gpu[0]:.2f}")


if __name__ == "__main__":
    main()
