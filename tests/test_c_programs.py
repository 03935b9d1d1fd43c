"""The C library as it is installed: its symbols, its header, and programs that link it."""

import re
import subprocess

import pytest

from c_library import HEADER, INSTALLED, OURS, ROOT, THEIRS, prototypes

pytestmark = pytest.mark.skipif(not OURS.exists(), reason="run `make c-library` first")

FLAGS = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-I", INSTALLED / "include"]


def run(*command):
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def exported(library):
    return set(re.findall(r" T ((?:LGBM|LEAFWISE)_\w+)$", run("nm", "-D", library), re.MULTILINE))


def test_it_has_every_function_of_lightgbms_library():
    theirs, ours = exported(THEIRS), exported(OURS)
    assert len(theirs) > 90
    assert theirs <= ours == set(prototypes())


def test_the_header_is_that_of_the_source():
    """If this fails, run `make c-header`."""
    source = "".join(path.read_text() for path in (ROOT / "rust/c/src").rglob("*.rs"))
    source = re.sub(r'#\[expect\(\w+\)\]|Option<unsafe extern "C" fn\(.*?\)>', "", source)
    defined = re.findall(r'pub (?:unsafe )?extern "C" fn (\w+)\(([^)]*)\)', source)
    arguments = {name: re.findall(r"(\w+): ", listed) for name, listed in defined}
    assert arguments == {name: list(listed) for name, listed in prototypes().items()}
    assert (INSTALLED / "include/LightGBM/c_api.h").read_text() == HEADER.read_text()


def test_the_example_runs_clean_under_valgrind(tmp_path):
    program, folder = tmp_path / "example", INSTALLED / "lib"
    link = ["-L", folder, "-l_lightgbm", f"-Wl,-rpath,{folder}"]
    run("cc", "-std=c99", *FLAGS, ROOT / "examples/train_and_predict.c", *link, "-o", program)
    checks = ["--quiet", "--error-exitcode=1", "--leak-check=full", "--fair-sched=yes"]
    output = run("valgrind", *checks, program, tmp_path / "model.txt")
    error, in_oslo, elsewhere, fast = map(float, re.findall(r": ([\d.]+)", output))
    assert error < 15
    assert in_oslo == fast == pytest.approx(80 * 9, rel=0.1)
    assert elsewhere < in_oslo / 2


def test_a_cpp_service_links_the_static_library_and_predicts_from_threads(tmp_path):
    program, link = tmp_path / "service", [INSTALLED / "lib/lib_lightgbm.a", "-pthread", "-ldl"]
    run("c++", "-std=c++11", *FLAGS, ROOT / "tests/fixtures/service.cpp", *link, "-o", program)
    run(program)
