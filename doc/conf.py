"""Sphinx settings. The gallery runs every example, and a warning in one fails the build."""

import sys
from pathlib import Path

import sklearn_ssom

sys.path.insert(0, str(Path(__file__).parent))

project = "sklearn-ssom"
release = sklearn_ssom.__version__
extensions = [
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build", "results"]
html_theme = "furo"
html_show_copyright = False
templates_path = ["_templates"]
# Inherited docstrings refer to labels and terms in scikit-learn's own manual.
suppress_warnings = ["ref.ref", "ref.term"]
autodoc_typehints = "none"
numpydoc_show_class_members = False
sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    "filename_pattern": ".",
    "reset_modules": ("matplotlib", "_strict.raise_warnings"),
    "reset_modules_order": "both",
    "abort_on_example_error": True,
    "download_all_examples": False,
    "write_computation_times": False,
}
