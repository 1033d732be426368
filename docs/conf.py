"""Sphinx settings. build.py gathers the sources."""

import re

project = "mrfteach"
html_title = "mrfteach"
extensions = ["myst_nb", "sphinxcontrib.katex", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
default_role = "code"
autodoc_typehints = "none"
autodoc_preserve_defaults = True
napoleon_google_docstring = False
napoleon_use_param = napoleon_use_rtype = False  # the types are prose, not names to link

nb_execution_mode = "force"
nb_execution_timeout = 300
nb_execution_raise_on_error = True
nb_output_stderr = "remove"  # progress bars
nb_render_markdown_format = "myst"
# Nothing comes from the network: a live demo shows its first frame, and KaTeX's style and fonts are local.
nb_ipywidgets_js: dict[str, object] = {}
nb_mime_priority_overrides = [("html", "application/vnd.jupyter.widget-view+json", None)]
katex_css_path = "katex/katex.min.css"

html_theme = "furo"
html_static_path = ["_static"]
html_css_files = ["site.css"]
html_show_copyright = False
html_copy_source = False


def escape_formulas(app, what, name, member, options, lines):
    """Docstrings write |x| and * as mathematics does, where reStructuredText would read markup."""
    for number, line in enumerate(lines):
        if line.lstrip().startswith(">>>"):
            break
        lines[number] = re.sub(r"(`+[^`]*`+)|(?<!\\)([|*])", lambda found: found[1] or "\\" + found[2], line)


def setup(app):
    app.connect("autodoc-process-docstring", escape_formulas, priority=100)
