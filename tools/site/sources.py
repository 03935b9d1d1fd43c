"""A Sphinx extension that gathers the repository's pages, and writes the references beside them.

The README is the front page, and its table of pages is the navigation. Whatever a page links to
is taken in too, so there is no list of pages here.
"""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path

import c_reference
import python_reference
import r_reference
from markdown_parts import code_block, toctree
from sphinx.application import Sphinx

ROOT = Path(__file__).resolve().parents[2]
README = ROOT / "README.md"

_LINK = re.compile(r"(?<=\]\()[\w./-]+(?=[#)])")
_LISTED_PAGE = re.compile(r"^\| \[(.+?)\]\(([\w./-]+\.md)\)", re.MULTILINE)
_IMAGES = (".png", ".svg")
_LANGUAGES = {".c": "c", ".h": "c", ".py": "python", ".R": "r", ".rs": "rust"}
_RUST_PAGE = """# Rust

The <a href="../rustdoc/leafwise_core/index.html">interface of <code>leafwise-core</code></a> is
described by rustdoc, which has a search of its own. [Rust](../rust/core/README.md) introduces it.
"""


def _name_in_site(path: Path) -> Path:
    """Where a file or folder of the repository is, among the site's sources."""
    name = path.relative_to(ROOT)
    if path == README:
        return Path("index.md")
    return name if path.suffix in (".md", *_IMAGES) else name.with_name(f"{name.name}.md")


def _as_markdown(path: Path) -> str:
    """A page as it is, a folder as links to its files, and any other file as its code."""
    title = f"# {path.relative_to(ROOT).as_posix()}\n\n"
    if path.is_dir():
        names = sorted(each.name for each in path.iterdir() if each.suffix in _LANGUAGES)
        return title + "".join(f"- [{name}]({path.name}/{name})\n" for name in names)
    text = path.read_text(encoding="utf-8")
    return text if path.suffix == ".md" else title + code_block(text, _LANGUAGES.get(path.suffix))


def _gather(path: Path, files: dict[Path, str | Path]) -> None:
    """Adds the text of a page, or the path of an image, and then all that it links to."""
    name = _name_in_site(path)
    if name in files:
        return
    files[name] = path
    if path.suffix in _IMAGES:
        return

    def follow(link: re.Match[str]) -> str:
        target = (path.parent / link[0]).resolve()
        if not target.exists():
            return link[0]  # Sphinx reports it, with its line.
        _gather(target, files)
        return Path(os.path.relpath(_name_in_site(target), name.parent)).as_posix()

    text = _as_markdown(path)
    files[name] = _LINK.sub(follow, text) if path.is_dir() or path.suffix == ".md" else text


def _site() -> dict[Path, str | Path]:
    files: dict[Path, str | Path] = {}
    _gather(README, files)
    manual = {page: title for title, page in _LISTED_PAGE.findall(str(files[Path("index.md")]))}
    linked = [name.as_posix() for name in files if name.suffix == ".md"]
    others = sorted(set(linked) - {"index.md", *manual})
    references = {
        **python_reference.pages(),
        **r_reference.pages(ROOT / "r-package/man"),
        "c.md": c_reference.page(ROOT / "rust/c/include/LightGBM/c_api.h"),
        "rust.md": _RUST_PAGE,
    }
    files.update({Path("api", name): text for name, text in references.items()})
    files[Path("index.md")] = "\n".join(
        [
            str(files[Path("index.md")]),
            toctree([f"{title} <{page}>" for page, title in manual.items()], "Manual"),
            toctree([f"api/{name}" for name in references if "/" not in name], "API reference"),
            toctree(others, "Project"),
        ]
    )
    return files


def _write_sources(app: Sphinx) -> None:
    for name, source in _site().items():
        path = app.srcdir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(source, Path):
            shutil.copy(source, path)
        else:
            path.write_text(source, encoding="utf-8")


def setup(app: Sphinx) -> None:
    """Sphinx calls this as it loads the extension."""
    app.connect("builder-inited", _write_sources)
    app.connect("doctree-read", python_reference.qualify_types)
