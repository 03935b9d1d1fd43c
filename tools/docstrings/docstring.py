"""A docstring in Google's style, taken apart and put together."""

from __future__ import annotations

import re
import textwrap
from dataclasses import dataclass, field

WIDTH = 100
INDENT = " " * 4
_ORDER = ("Args", "Returns", "Yields", "Raises", "Attributes")


@dataclass
class Docstring:
    """Sections hold their lines as written, less the section's own indent."""

    prose: str
    sections: dict[str, str] = field(default_factory=dict)

    @classmethod
    def parse(cls, text: str | None) -> Docstring:
        """Reads a docstring that `inspect.cleandoc` has dedented."""
        pattern = rf"^({'|'.join(_ORDER)}):\n((?:{INDENT}.*\n|\n)+)"
        text = f"{text or ''}\n"
        found = re.findall(pattern, text, re.MULTILINE)
        sections = {name: textwrap.dedent(body).strip() for name, body in found}
        return cls(re.sub(pattern, "", text, flags=re.MULTILINE).strip(), sections)

    def entries(self, section: str) -> dict[str, str]:
        """The lines of each `name: text` in a section, by name."""
        parts = re.split(r"\n(?=\S)", self.sections.get(section, ""))
        return {part.partition(":")[0]: part for part in parts if part}

    def source(self, margin: int) -> str:
        """The string literal, for a body that is indented by `margin`."""
        blocks = [self.prose] + [
            f"{name}:\n{textwrap.indent(self.sections[name], INDENT)}"
            for name in _ORDER
            if self.sections.get(name)
        ]
        text = "\n\n".join(blocks)
        return textwrap.indent(f'"""{text}\n"""' if "\n" in text else f'"""{text}"""', " " * margin)


def wrapped(text: str, margin: int, name: str | None = None) -> str:
    """The lines of an argument's entry, or of a result. A line break in `text` starts a bullet."""

    def fill(words: str, first: str, later: str) -> str:
        options = {"initial_indent": first, "subsequent_indent": later}
        return textwrap.fill(words, WIDTH - margin - len(INDENT), break_on_hyphens=False, **options)

    opening, *bullets = text.split("\n")
    lines = [fill(opening, f"{name}: ", INDENT) if name else fill(opening, "", "")]
    lines += [""] * bool(bullets) + [fill(each, f"{INDENT}- ", f"{INDENT}  ") for each in bullets]
    return "\n".join(lines)
