"""The R reference: the man pages, as R itself turns them into HTML."""

from __future__ import annotations

import html
import re
import subprocess
import tempfile
from pathlib import Path

from markdown_parts import code_block, found_by, list_of_pages

_SCRIPT = Path(__file__).with_name("man-pages.R")
_ALIAS = re.compile(r"\\alias\{(.+?)\}")
_TITLE_AND_BODY = re.compile(r"<h2[^>]*>(.*?)</h2>(.*?)(?:</main>\s*)?</div>\s*</body>", re.DOTALL)
_HEADING_OR_CODE = re.compile(r"<h3>(.*?)</h3>|<pre><code[^>]*>(.*?)</code></pre>", re.DOTALL)


def _as_markdown(body: str) -> str:
    """Sphinx must see headings to list them, and code to colour it. The rest stays HTML."""
    parts = []
    # Splitting gives the text before a match, and then the match's two groups.
    for position, text in enumerate(_HEADING_OR_CODE.split(body)):
        if not (text or "").strip():
            continue
        if position % 3 == 0:
            parts.append(code_block(text.strip(), "{raw} html"))
        elif position % 3 == 1:
            parts.append(f"## {text}\n")
        else:
            parts.append(code_block(html.unescape(text), "r"))
    return "\n".join(parts)


def pages(man: Path) -> dict[str, str]:
    """The text of each page, by its path. The first is the index."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["Rscript", _SCRIPT, man, folder], check=True)
        texts = {path.stem: path.read_text(encoding="utf-8") for path in Path(folder).iterdir()}
    found, rows = {}, []
    for name in sorted(texts, key=str.lower):
        [(title, body)] = _TITLE_AND_BODY.findall(texts[name])
        title, path = " ".join(title.split()), f"r/{name}.md"
        aliases = _ALIAS.findall((man / f"{name}.Rd").read_text(encoding="utf-8"))
        found[path] = f"# {name}\n\n{found_by(aliases)}\n{title}.\n\n{_as_markdown(body)}"
        rows.append((name, path, title))
    return {"r.md": f"# R\n\nIn R, `?name` shows the same pages.\n\n{list_of_pages(rows)}", **found}
