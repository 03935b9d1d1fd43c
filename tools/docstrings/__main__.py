"""Brings the generated help up to date."""

from . import keywords, r_page, writer

# The package's signatures come from the keywords, which in turn quote a docstring.
for step in (keywords, writer, keywords, r_page):
    for path, text in step.files().items():
        if not path.exists() or path.read_text(encoding="utf-8") != text:
            path.write_text(text, encoding="utf-8", newline="\n")
            print(f"wrote {path}")
