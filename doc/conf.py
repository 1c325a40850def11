from sksparse_dnn import __version__

project = "sksparse_dnn"
copyright = "2027, the sksparse_dnn developers"
release = __version__

extensions = [
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "numpydoc",
    "sphinx_gallery.gen_gallery",
]
templates_path = ["_templates"]
exclude_patterns = ["_build", "_templates"]
autodoc_typehints = "none"
numpydoc_show_class_members = False
sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "auto_examples",
    "ignore_pattern": "demo.py",
    "download_all_examples": False,
    "write_computation_times": False,
}
# scikit-learn's inherited docstrings point at pages and terms of its own manual.
suppress_warnings = ["ref.ref", "ref.term"]

html_theme = "pydata_sphinx_theme"
html_title = project
html_sidebars = {"**": []}
html_theme_options = {"header_links_before_dropdown": 6}
