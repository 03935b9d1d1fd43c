"""Writes the help that has one source into every place where users read it.

Editors read source and do not run it, so the text is committed. Run `python -m tools.docstrings`
after a change to a public signature, to `shared.py` or to the parameter table.
"""
