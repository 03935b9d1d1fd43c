"""The Python code in the README and the docs runs, and their links lead somewhere."""

import inspect
import re
import subprocess
import sys

import pytest

import leafwise
from datasets import ROOT

PAGES = {
    str(path.relative_to(ROOT)): path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
}


def script(text):
    """A page's Python blocks, with its other lines left blank so that line numbers agree."""
    parts = re.split(r"^```python\n(.*?)^```", text, flags=re.DOTALL | re.MULTILINE)
    return "".join(part if n % 2 else "\n" * (part.count("\n") + 1) for n, part in enumerate(parts))


@pytest.mark.parametrize("page", [page for page, text in PAGES.items() if script(text).strip()])
def test_the_code_of_a_page_runs_as_one_script(page, tmp_path):
    (tmp_path / "page.py").write_text(script(PAGES[page]), encoding="utf-8")
    result = subprocess.run(
        [sys.executable, "page.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("page", PAGES)
def test_relative_links_resolve(page):
    targets = re.findall(r"\]\(([\w./-]+)(?:#[^)]*)?\)", PAGES[page])
    assert [each for each in targets if not ((ROOT / page).parent / each).exists()] == []


def test_the_readme_lists_every_page():
    assert {page for page in PAGES if page not in PAGES["README.md"]} <= {"README.md"}


def test_the_reference_has_every_public_name():
    names = set(leafwise.__all__)
    for owner in (
        leafwise.Dataset,
        leafwise.Booster,
        leafwise.LGBMClassifier,
        leafwise.LGBMRegressor,
    ):
        own = (kind for kind in inspect.getmro(owner) if kind.__module__.startswith("leafwise"))
        names.update(name for kind in own for name in vars(kind) if not name.startswith("_"))
    documented = set(
        re.findall(r"\w+", " ".join(re.findall(r"`[^`\n]+`", PAGES["docs/python-api.md"])))
    )
    assert {name for name in names - documented if not name.endswith("_request")} == set()
