"""Installs a wheel, an sdist and a git URL into clean environments, and runs the README on each.

The git URL installs the last commit. `MATURIN_PEP517_ARGS="--profile dev"` shortens the builds.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# Nothing may lead back to the checkout's own package or environment.
ENVIRONMENT = {"CARGO_TARGET_DIR": str(ROOT / "target" / "install")} | {
    name: value
    for name, value in os.environ.items()
    if name not in ("PYTHONPATH", "PYO3_PYTHON", "VIRTUAL_ENV")
}
CONTENTS = """
import importlib.metadata, pathlib, sys, leafwise
package = pathlib.Path(leafwise.__file__).parent
assert package.is_relative_to(sys.prefix), package
assert (package / "py.typed").exists() and (package / "_native.pyi").exists(), "types are missing"
installed = {each.name for each in importlib.metadata.distributions()} - {"pip", "setuptools"}
assert installed == {"leafwise", "numpy"}, installed
"""


def run(*command: str | Path, folder: Path) -> None:
    subprocess.run(command, cwd=folder, env=ENVIRONMENT, check=True)


def check(source: str | Path, folder: Path, example: str) -> None:
    venv.create(folder, with_pip=True)
    run(folder / "bin/pip", "install", "--quiet", source, folder=folder)
    run(folder / "bin/python", "-c", CONTENTS, folder=folder)
    run(folder / "bin/python", "-W", "error", "-c", example, folder=folder)
    run(folder / "bin/leafwise", "--version", folder=folder)


def main() -> None:
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    example = "".join(blocks)
    profile = shlex.split(os.environ.get("MATURIN_PEP517_ARGS", "--release"))
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        maturin = Path(sys.executable).with_name("maturin")
        run(maturin, "build", *profile, "--out", scratch, folder=ROOT)
        run(maturin, "sdist", "--out", scratch, folder=ROOT)
        sources: dict[str, str | Path] = {
            "wheel": next(scratch.glob("*.whl")),
            "sdist": next(scratch.glob("*.tar.gz")),
            "git": f"git+{ROOT.as_uri()}",
        }
        for kind, source in sources.items():
            check(source, scratch / kind, example)
            print(f"{kind}: installed, and ran the README's example", flush=True)


if __name__ == "__main__":
    main()
