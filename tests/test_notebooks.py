"""The notebooks run, on documented names only, and are kept with their pictures."""

import ast
import re
import runpy

import nbformat
import pytest
from helpers import ROOT, needs_lava

NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))
LIBRARIES = {"matplotlib.pyplot", "neurofc", "numpy", "pandas", "pathlib", "torch"}
OURS = ("neurofc", "net", "report")  # the package, and the notebooks' names for what it gives

each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", ())]


def pictures(notebook):
    return sum("image/png" in output.get("data", ()) for output in outputs(notebook))


def test_the_readme_lists_them_all():
    listed = re.findall(r"\(notebooks/(\S+)\)", (ROOT / "README.md").read_text())
    assert listed == [path.name for path in NOTEBOOKS] != []


@needs_lava
def test_they_run_and_draw_the_pictures_that_are_kept():
    """They share a kernel, to import torch once, and each starts with no names."""
    notebooks = [nbformat.read(path, as_version=4) for path in NOTEBOOKS]
    kept = [pictures(notebook) for notebook in notebooks]
    cells = [cell for notebook in notebooks for cell in (nbformat.v4.new_code_cell("%reset -f"), *notebook.cells)]
    together = nbformat.v4.new_notebook(metadata=notebooks[0].metadata)
    together.cells = cells
    for cell in cells:
        cell.get("outputs", []).clear()
    runpy.run_path(ROOT / "notebooks/execute.py")["execute"](together)
    assert [pictures(notebook) for notebook in notebooks] == kept
    assert all(kept)


@each_notebook
def test_it_is_kept_small_and_clean(path):
    notebook = nbformat.read(path, as_version=4)
    assert path.stat().st_size < 250_000
    assert not any(cell.metadata for cell in notebook.cells)
    assert not any(output.get("name") == "stderr" or output.output_type == "error" for output in outputs(notebook))


@each_notebook
def test_it_uses_documented_names_only(path):
    cells = nbformat.read(path, as_version=4).cells
    documented = set(re.findall(r"`(?:neurofc\.)?(\w+)", (ROOT / "docs/python.md").read_text()))
    for node in ast.walk(ast.parse("\n".join(cell.source for cell in cells if cell.cell_type == "code"))):
        match node:
            case ast.Import(names):
                assert {alias.name for alias in names} <= LIBRARIES
            case ast.ImportFrom(module, names):
                assert module in LIBRARIES
                assert module != "neurofc" or {alias.name for alias in names} <= documented
            case ast.Attribute(ast.Name(owner), name) if owner in OURS:
                assert name in documented
            case ast.Attribute(_, name):
                assert not name.startswith("_")
