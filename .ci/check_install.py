"""Installs leafwise into a clean environment of this Python, and runs the README's example there.

A wheel is installed with no Rust on the PATH, and also runs the tests of what differs between
systems. For other sources, `MATURIN_PEP517_ARGS="--profile dev"` shortens the build.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import venv
import zipfile
from email import message_from_bytes
from email.message import Message
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CONTENTS = """
import importlib.metadata, pathlib, sys, leafwise
package = pathlib.Path(leafwise.__file__).parent
assert package.is_relative_to(sys.prefix), package
assert (package / "py.typed").exists() and (package / "_native.pyi").exists(), "types are missing"
installed = {each.name for each in importlib.metadata.distributions()} - {"pip", "setuptools"}
assert installed == {"leafwise", "numpy"}, installed
"""
# Between them, these use every optional dependency.
TESTS_OF_EXTRAS = ["arrow", "column_kinds", "docs", "plotting", "sklearn_protocol"]
# These need a package that is no dependency, or make their data with a later release of one.
NOT_FOR_EXTRAS = ["deploy.md", "from-lightgbm.md", "real_data", "type_that_cannot_be_read", "Y-MAR"]


class Environment:
    """A virtual environment in which nothing leads back to the checkout's own package."""

    def __init__(self, folder: Path, has_rust: bool) -> None:
        venv.create(folder, with_pip=True)
        self.folder = folder
        self.programs = folder / ("Scripts" if os.name == "nt" else "bin")
        self.variables = {"CARGO_TARGET_DIR": str(ROOT / "target" / "install"), **os.environ}
        for name in ("PYTHONPATH", "PYO3_PYTHON", "VIRTUAL_ENV"):
            self.variables.pop(name, None)
        self.variables["PATH"] = os.pathsep.join(
            entry for entry in os.get_exec_path() if has_rust or not _holds_rust(entry)
        )
        self.pip_options = [] if has_rust else ["--only-binary", ":all:"]

    def run(self, program: str, *arguments: str | Path) -> None:
        command = [self.programs / program, *arguments]
        subprocess.run(command, cwd=self.folder, env=self.variables, check=True)

    def install(self, *requirements: str) -> None:
        self.run("pip", "install", "--quiet", "--no-compile", *self.pip_options, *requirements)

    def pin_lowest(self, metadata: Message) -> None:
        """Has later installations take the lowest version that each requirement allows."""
        required = "\n".join(metadata.get_all("Requires-Dist", []))
        floors = re.findall(r"^([\w.-]+)[^;\n]*>=\s*([\d.]+)", required, re.MULTILINE)
        pins = self.folder / "lowest.txt"
        pins.write_text("".join(f"{name}=={version}\n" for name, version in floors))
        self.pip_options += ["--constraint", str(pins)]

    def test(self, names: list[str], *options: str) -> None:
        files = [ROOT / "tests" / f"test_{name}.py" for name in names]
        self.run("pytest", "--quiet", "-p", "no:cacheprovider", *options, *files)


def _holds_rust(folder: str) -> bool:
    return any(shutil.which(program, path=folder) for program in ("cargo", "rustc"))


def _metadata(wheel: str) -> Message:
    with zipfile.ZipFile(wheel) as archive:
        name = next(name for name in archive.namelist() if name.endswith("/METADATA"))
        return message_from_bytes(archive.read(name))


def run_readme(environment: Environment) -> None:
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    example = "".join(re.findall(r"```python\n(.*?)```", readme, re.DOTALL))
    environment.run("python", "-c", CONTENTS)
    environment.run("python", "-W", "error", "-c", example)
    environment.run("leafwise", "--version")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", help="a wheel, an sdist or a git URL")
    parser.add_argument("--lowest", action="store_true", help="take a wheel's oldest dependencies")
    parser.add_argument("--extras", action="store_true", help="test its optional dependencies too")
    options = parser.parse_args()
    source = os.path.abspath(options.source) if os.path.exists(options.source) else options.source
    is_wheel = source.endswith(".whl")

    with tempfile.TemporaryDirectory() as folder:
        environment = Environment(Path(folder).resolve(), has_rust=not is_wheel)
        if options.lowest:
            environment.pin_lowest(_metadata(source))
        environment.install(source)
        run_readme(environment)
        if is_wheel:
            environment.install("pytest")
            environment.test(["platforms"], "--noconftest")
        if options.extras:
            extras = ",".join(_metadata(source).get_all("Provides-Extra", []))
            environment.install(f"{source}[{extras}]")
            environment.test(TESTS_OF_EXTRAS, "-k", f"not ({' or '.join(NOT_FOR_EXTRAS)})")
    print(f"{options.source} works on Python {sys.version.split()[0]}", flush=True)


if __name__ == "__main__":
    main()
