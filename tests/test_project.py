"""The architecture and the packaging hold."""

import ast
import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from helpers import ROOT, every_hspsn_op, every_layer, every_lean_op, every_op, every_stream_op

from neurofc.export import lava_compat, netfile, ops, size, wiring
from neurofc.hardware_sim import events, simulate

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path}: Lava executes files outside their package, so imports are absolute"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


@pytest.mark.parametrize(
    ("folder", "allowed"),
    [("export", ("neurofc.export.",)), ("hardware_sim", ("neurofc.export.", "neurofc.hardware_sim."))],
)
def test_no_layer_imports_upward(folder, allowed):
    ours = {name for path in (ROOT / folder).rglob("*.py") for name in imports(path) if name.startswith("neurofc")}
    assert ours
    assert {name for name in ours if not name.startswith(allowed)} == set()


@pytest.mark.parametrize("consumer", [simulate.simulator, events.counter, size.size, wiring.reach, netfile.to_group])
def test_every_op_has_a_handler(consumer):
    """tests/hardware_sim/test_lava.py and test_lean.py run those ops through all of these, and through Lava's."""
    graphs = every_op(), every_hspsn_op(), every_lean_op(), every_stream_op(), every_layer()
    assert {type(node.op) for graph, _ in graphs for node in graph.nodes} == set(ops.OPS.values())
    defined = {op for op in vars(ops).values() if isinstance(op, type) and issubclass(op, ops.Op)}
    assert defined - {ops.Op, ops.Boundary, ops.Layer, ops.Remembering} == set(ops.OPS.values())
    if consumer is not netfile.to_group:  # whose default stores any dataclass
        assert [name for name, op in ops.OPS.items() if consumer.dispatch(op) is consumer.dispatch(object)] == []


def test_the_install_line_names_what_the_project_pins():
    assert list(lava_compat.NEEDS) == PROJECT["project"]["optional-dependencies"]["lava"]
    pins = (ROOT / "constraints.txt").read_text().splitlines()
    assert {f"{name}=={version}" for name, version in lava_compat.VERSIONS.items()} <= set(pins)
    assert lava_compat.INSTALL.split(" && ")[1] in (ROOT / "docs/lava.md").read_text()


def test_a_wheel_runs_the_demo_outside_the_checkout_and_says_how_to_add_lava(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__"))
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, source]
    subprocess.run(build, check=True, capture_output=True, cwd=tmp_path)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
        packed = {name for name in wheel.namelist() if name.endswith(".py")}
    layers = ("neurofc", "export", "hardware_sim")
    written = {str(path.relative_to(source)) for layer in layers for path in (source / layer).rglob("*.py")}
    assert packed == {name if name.startswith("neurofc/") else f"neurofc/{name}" for name in written}

    for name in written:  # the checkout's compiled kernels, which Numba takes if a file's time is the same
        original, installed = ROOT / name, site / "neurofc" / name.removeprefix("neurofc/")
        shutil.copystat(original, installed)
        for kernel in original.parent.glob(f"__pycache__/{original.stem}.*.nb[ic]"):
            (installed.parent / "__pycache__").mkdir(exist_ok=True)
            shutil.copy(kernel, installed.parent / "__pycache__")

    # An environment of the wheel and its dependencies: everything installed here, less Lava and the checkout.
    for entry in Path(pytest.__file__).parents[1].iterdir():
        if not re.match(r"lava|neurofc|__editable__|tests$", entry.name):
            (site / entry.name).symlink_to(entry)
    (tmp_path / "export.py").write_text("raise SystemExit('a file of the user was run')")
    demo = [sys.executable, "-S", "-m", "neurofc", "demo"]
    done = subprocess.run(
        demo, capture_output=True, text=True, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(site)}
    )
    assert done.returncode == 0, done.stderr
    assert "counted events" in done.stdout
    assert lava_compat.INSTALL in done.stdout
