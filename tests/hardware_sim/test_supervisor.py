"""However a Lava run ends, its cause reaches the caller and nothing is left behind."""

import os
import signal
import subprocess
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import lava_jobs
import psutil
import pytest
from helpers import ROOT, needs_lava, python

from neurofc.export.errors import LavaError
from neurofc.hardware_sim.lava_backend.supervisor import supervise

pytestmark = needs_lava


class Traces:
    """Finds what was started under a mark that only this test's children inherit."""

    def __init__(self, scratch):
        self.mark, self.scratch, self.memory = uuid.uuid4().hex, scratch, set(Path("/dev/shm").glob("*"))

    def processes(self):
        marked = psutil.process_iter(["environ"])
        return [p for p in marked if (p.info["environ"] or {}).get("TEST_MARK") == self.mark and p.pid != os.getpid()]

    def left(self):
        return [*self.processes(), *set(Path("/dev/shm").glob("*")) - self.memory, *self.scratch.glob("neurofc-*")]


def eventually(condition):
    deadline = time.monotonic() + 120
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


@pytest.fixture
def traces(tmp_path, monkeypatch):
    traces = Traces(tmp_path)
    monkeypatch.setenv("TEST_MARK", traces.mark)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    return traces


@pytest.mark.parametrize(
    ("how", "cause"),
    [
        ("raise", r"middle \(LinkModel\): ZeroDivisionError: the cause"),
        ("init", "ZeroDivisionError: the cause"),
        ("build", "KeyError: 'no such layer'"),
        ("die", "one of its processes died"),
        ("die at once", "one of its processes died"),
        ("kill the child", "ended with status -9"),
    ],
)
def test_an_error_reaches_the_caller_with_its_cause(how, cause, traces, tmp_path_factory):
    with pytest.raises(LavaError, match=cause):
        supervise(lava_jobs.misbehave, (how,), tmp_path_factory.mktemp("job"))
    assert eventually(lambda: not traces.left())


def test_a_hang_is_ended(traces, tmp_path_factory):
    with pytest.raises(LavaError, match="no progress for 6 s"):
        supervise(lava_jobs.misbehave, ("hang",), tmp_path_factory.mktemp("job"), patience_s=6)
    assert traces.left() == []


def test_it_runs_from_a_thread(traces, tmp_path_factory):
    done = []
    with ThreadPoolExecutor() as pool:
        pool.submit(supervise, lava_jobs.misbehave, (None,), tmp_path_factory.mktemp("job"), done.append).result()
    assert done[-1] == 1
    assert traces.left() == []


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_a_signal_in_mid_run_leaves_nothing(number, status, traces, files, tmp_path):
    command = [sys.executable, "-m", "neurofc", "run", files / "model.net", files / "waves.csv", "--backend", "lava"]
    options = {"stderr": subprocess.PIPE, "text": True, "cwd": tmp_path, "start_new_session": True}
    with subprocess.Popen(command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), **options) as run:
        assert eventually(lambda: len(traces.processes()) > 20)
        os.killpg(run.pid, number)  # as a terminal does
        assert "Traceback" not in run.stderr.read()
    assert run.returncode == status
    assert eventually(lambda: not traces.left()) if number == signal.SIGKILL else traces.left() == []


def test_it_runs_from_a_notebook_kernel_after_multiprocessing_has_been_used(files, tmp_path):
    cell = f"""
import multiprocessing, neurofc
with multiprocessing.get_context("spawn").Pool(1) as pool:
    pool.map(abs, [1])
multiprocessing.set_start_method("spawn", force=True)
checked = neurofc.load({str(files / "model.net")!r}).verify({str(files / "waves.csv")!r}, windows=2, progress=True)
print("mismatches", checked.mismatches)
"""
    notebook = """
import sys, jupyter_client.manager
manager, client = jupyter_client.manager.start_new_kernel()
try:
    client.execute_interactive(sys.argv[1], timeout=200)
finally:
    manager.shutdown_kernel(now=True)
"""
    (tmp_path / "export.py").write_text("raise SystemExit('a file of the user was run')")
    assert "mismatches 0" in python(notebook, cell, cwd=tmp_path)


def test_nothing_but_processes_lies_beside_a_process():
    """Lava executes every one of these files."""
    for path in (ROOT / "hardware_sim/processes").glob("*.py"):
        assert path.name == "__init__.py" or "from lava." in path.read_text()
