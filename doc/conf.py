"""Build with ``sphinx-build -W doc doc/_build``."""

import os

import sklearn_ale

project = "sklearn-ale"
copyright = "the sklearn-ale developers"
release = sklearn_ale.__version__
html_title = project

extensions = [
    "sphinx.ext.autodoc",
    "sphinx.ext.doctest",
    "numpydoc",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build", "examples", "sg_execution_times.rst"]
default_role = "code"
autodoc_typehints = "none"
autodoc_member_order = "bysource"
numpydoc_show_class_members = False

html_theme = "pydata_sphinx_theme"
html_show_sourcelink = False
html_sidebars = {"**": []}
html_theme_options = {"header_links_before_dropdown": 9, "navbar_align": "left"}

# Two examples need their data. Without them their pages show only the code.
needs = {"3_census": "ADULT_DATA", "9_bikes": "BIKE_DATA"}
lacking = [
    name
    for name, variable in needs.items()
    if not (os.environ.get(variable) or os.environ.get("DOWNLOAD_DATA"))
]
sphinx_gallery_conf = {
    "examples_dirs": "examples",
    "gallery_dirs": "gallery",
    "filename_pattern": "plot_" + "".join(f"(?!{name})" for name in lacking),
    "within_subsection_order": "FileNameSortKey",
    "write_computation_times": False,
    "capture_repr": ("_repr_html_",),
}
