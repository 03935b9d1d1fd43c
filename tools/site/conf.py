"""Sphinx's settings for `make docs`. The extension `sources` writes the pages that it reads."""

import sys
from pathlib import Path

from pygments.lexers import RustLexer
from sphinx.highlighting import lexers

import leafwise

sys.path.insert(0, str(Path(__file__).parent))

project = "leafwise"
release = leafwise.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sources", "parameters"]

# GitHub's anchors, so that a link to a heading works in both places.
myst_heading_anchors = 4
# Dashes alone: quotes in docstrings are often code.
smartquotes_action = "D"
highlight_language = "text"
lexers["rust,ignore"] = RustLexer()
# Docstrings put code in single backticks, as Markdown does.
default_role = "literal"
autodoc_typehints = "description"
autodoc_typehints_description_target = "documented"
napoleon_use_ivar = True
python_maximum_signature_line_length = 80
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"leafwise {release}"
html_static_path = ["static"]
html_css_files = ["site.css"]
html_js_files = ["site.js"]
html_favicon = "static/leaf.svg"
html_copy_source = False
html_show_copyright = False
