"""Cells on real processes and a real Ray cluster, which die, are stopped, and agree."""

import importlib.util
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time

import psutil
import pytest
import ray_cluster
from helpers import waves

import neurofc

needs_ray = pytest.mark.skipif(not importlib.util.find_spec("ray"), reason="Ray is not installed")


@pytest.fixture
def start(tmp_path):
    """Starts the command on three cells, as a group of processes that ends with the test."""
    waves().to_csv(tmp_path / "waves.csv")
    started = []

    def begin(options):
        line = f"long-term --datasets waves.csv --horizons 8 --lookback 24 --epochs 1 --json {options}"
        started.append(
            psutil.Popen(
                [sys.executable, "-m", "neurofc", "bench", *line.split()],
                cwd=tmp_path,
                env=os.environ | ray_cluster.LOOPBACK,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
                start_new_session=True,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # which a background job ignores
            )
        )
        return started[-1]

    yield begin
    for process in started:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)


def busy_worker(process):
    """A child that has begun a cell, as torch in its memory shows."""
    while process.poll() is None:
        for child in process.children():
            if "popen_loky" in " ".join(child.cmdline()) and any("libtorch" in m.path for m in child.memory_maps()):
                return child
        time.sleep(0.02)
    raise AssertionError(process.communicate())


def ended(process):
    output, errors = process.communicate(timeout=200)
    assert output, errors
    return process.returncode, json.loads(output)


def scores(path):
    result = json.loads(path.read_text())["result"]
    return [result[key] for key in ("metrics", "float_metrics", "baselines", "energy_uj", "latency_us")]


@pytest.mark.parametrize("how", ["ctrl-c", "term"])
def test_a_stopped_run_leaves_no_process(start, how):
    process = start("--jobs 1 -o out")
    busy_worker(process)
    children = process.children(recursive=True)
    os.killpg(process.pid, signal.SIGINT) if how == "ctrl-c" else process.terminate()
    errors = process.communicate(timeout=60)[1]
    assert process.returncode == (130 if how == "ctrl-c" else 143)
    assert errors.splitlines()[-1].startswith("stopped: out keeps the finished cells")
    deadline = time.monotonic() + 20
    while left := [child for child in children if is_alive(child)]:
        assert time.monotonic() < deadline, left
        time.sleep(0.05)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@needs_ray
def test_a_killed_workers_cell_is_retried_and_ray_gives_the_same_results(start, tmp_path):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as elsewhere:  # short enough for a socket's path
        line = [sys.executable, ray_cluster.__file__, elsewhere]
        with subprocess.Popen(line, cwd=elsewhere, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as cluster:
            process = start("--jobs 2 -o out")
            busy_worker(process).kill()
            status, result = ended(process)
            assert (status, result["counts"]) == (1, {"kept": 0, "ran": 2, "failed": 1})
            assert result["failed"][0]["reason"].startswith("its worker died")

            again = next(tmp_path.glob("out/cells/*.net")).with_suffix(".json")
            local = scores(again)
            again.write_text('{"result": {"met')
            address = cluster.stdout.readline().strip()
            assert address.startswith("127.0.0.1:")
            status, result = ended(start(f"--ray {address} -o out"))
            assert (status, result["counts"], result["failed"]) == (0, {"kept": 1, "ran": 2, "failed": 0}, [])
            assert scores(again) == local


@needs_ray
def test_an_address_with_no_cluster_is_refused(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(neurofc.InputError, match="no Ray cluster answers"):
            neurofc.benchmark("epf", output=tmp_path, ray=f"127.0.0.1:{closed.getsockname()[1]}")
