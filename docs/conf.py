"""Sphinx settings for `make docs`."""

import re

from majofast import __version__

project, release, author = "majofast", __version__, "The majofast developers"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 3  # the anchors that GitHub gives the same headings

default_role = "literal"
autodoc_default_options = {"members": True}
autodoc_member_order = "bysource"
autodoc_typehints = "none"
autodoc_preserve_defaults = True
napoleon_attr_annotations = False
napoleon_google_docstring = False
napoleon_use_ivar = True
napoleon_use_param = False
napoleon_use_rtype = False

html_theme = "furo"
html_title = f"majofast {release}"
html_static_path, html_css_files = ["static"], ["manual.css"]
html_show_copyright = html_copy_source = False


def keep_bars(_app, _what, _name, _object, _options, lines):
    """In a docstring |x| is an absolute value, and not a substitution of reStructuredText."""
    lines[:] = [re.sub(r"(`+[^`]*`+)|\|", lambda found: found[1] or r"\|", line) for line in lines]


def keep_colons(_app, what, _name, _object, _options, lines):
    """Napoleon takes what precedes the first colon of a property for its type, so give it none."""
    if what in ("attribute", "data", "property") and lines and ": " in lines[0]:
        lines[0] = f": {lines[0]}"


def setup(app):
    app.connect("autodoc-process-docstring", keep_colons, priority=400)
    app.connect("autodoc-process-docstring", keep_bars)
