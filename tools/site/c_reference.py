"""The C reference: the header's comments and declarations."""

from __future__ import annotations

import re
from pathlib import Path

from markdown_parts import code_block, found_by

# A comment, and the declaration that runs from it to the next blank line.
_DECLARATION = re.compile(r"((?:^//.*\n)+)((?:.+\n)+)", re.MULTILINE)
_NAME = re.compile(r"\b(?:LGBM_|LEAFWISE_|C_API_|Leafwise|Arrow)\w+|\w+Handle\b")


def page(header: Path) -> str:
    """The header's opening comment, and a section for each name of its C part."""
    opening, _, rest = header.read_text(encoding="utf-8").partition(" */\n")
    parts = ["# C\n", re.sub(r"^(/\*| \*) ?", "", opening, flags=re.MULTILINE)]
    for comment, code in _DECLARATION.findall(rest.partition("#endif  /* LEAFWISE_C_API_H")[0]):
        [name, *_] = _NAME.findall(code)
        text = re.sub(r"^// ?", "", comment, flags=re.MULTILINE)
        parts += [f"## {name}\n", found_by([name]), text, code_block(code, "c")]
    return "\n".join(parts)
