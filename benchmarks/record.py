"""Runs benchmarks, and replaces their sections of results.md with what they print."""

import argparse
import re
import subprocess
import sys

import harness

RESULTS = harness.ROOT / "benchmarks" / "results.md"
INTRODUCTION = """# Benchmark results

`python benchmarks/record.py [SECTION...]` writes this file.
[Performance](../docs/performance.md) gives the method and says what the figures mean.
"""
COMMANDS = {
    "Accuracy": "python benchmarks/accuracy.py --json build/accuracy.json",
    "Optuna": "python benchmarks/accuracy.py --learners LightGBM --tuned build/tuned.json",
    "The automatic mode on large data": "python benchmarks/auto_large.py",
    "Training": "python benchmarks/training.py --levels --json build/training.json",
    "Shapes drawn at random": "python benchmarks/training.py --drawn 2027",
    "Other libraries": "python benchmarks/training.py --references ^1M.x.28$ ^skewed 5,000 binary_",
    "What each technique gains": "python benchmarks/training.py --techniques",
    "Many threads, projected": "python benchmarks/scaling.py",
    "Memory and threads": "python benchmarks/resources.py",
    "Building a dataset": "python benchmarks/datasets.py",
    "Searches and import": "python benchmarks/searches.py",
    "Prediction and SHAP": "python benchmarks/prediction.py",
    "Model files": "python benchmarks/model_files.py",
    "R": "Rscript benchmarks/r_interface.R",
    "The XGBoost interface": "python benchmarks/xgboost_interface.py",
    "gblinear": "python benchmarks/linear_booster.py",
    "Beyond LightGBM": "python benchmarks/extensions.py",
    "Calibration, reasons and drift": "python benchmarks/decisions.py",
    "Predicted distributions": "python benchmarks/distributions.py",
    "The C library": "python benchmarks/c_interface.py",
    "Instructions on ARM": "make --silent benchmark-arm",
    "Exports": "python benchmarks/exports.py",
    "Vector leaves": "python benchmarks/vector_leaves.py",
    "Dask": "python benchmarks/cluster.py",
    "Data larger than memory": "python benchmarks/out_of_core.py",
    "Scaling and sharing": "python benchmarks/reliability.py",
}


def output_of(command: str) -> str:
    words = [sys.executable if word == "python" else word for word in command.split()]
    run = subprocess.run(words, cwd=harness.ROOT, text=True, stdout=subprocess.PIPE, check=False)
    if run.returncode:
        sys.exit(f"{run.stdout}\n{command} failed after printing the above")
    return run.stdout.strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help="run only those that match these patterns")
    patterns = parser.parse_args().sections
    _, *parts = re.split(r"^## (.*)\n", RESULTS.read_text(), flags=re.MULTILINE)
    sections = {title: text.strip() for title, text in zip(parts[::2], parts[1::2])}
    commit = output_of("git rev-parse --short HEAD")
    for title, command in COMMANDS.items():
        if harness.is_selected(title, patterns):
            print(command, flush=True)
            sections[title] = f"`{command}`, at commit {commit}\n\n{output_of(command)}"
            texts = (f"\n## {name}\n\n{sections[name]}\n" for name in COMMANDS if name in sections)
            RESULTS.write_text(INTRODUCTION + "".join(texts))


if __name__ == "__main__":
    main()
