"""Seconds and peak memory of every command and its API call, beside a peer; then the kernels' benchmarks. Needs Linux.

python benchmarks/everything.py [SECTION ...]

The sections are small, long, wide and far, each an input; uncached; and lif, step and engine, the scripts of those
names. By default all run. Cold is a fresh process, with kernels cached except in `uncached`. Warm is a second call in
that process. Memory is the largest single process's. Training is one epoch of SpikeLite without SSCA.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
SCRIPTS = "lif", "step", "engine"


class Input(NamedTuple):
    rows: int
    channels: int
    steps: int  # of the look-back and of the horizon
    observations: int  # of the stream, which has one channel
    cases: str | None  # those that its size bears on; by default all


class Case(NamedTuple):
    command: str
    call: str | None = None
    peer: str | None = None  # a function of peers.py


FLOW = "inspect data, train, export, run, report, forecast"
INPUTS = {
    "small": Input(2000, 7, 96, 100, None),
    "long": Input(174_200, 7, 96, 1000, f"{FLOW}, stream"),  # ten times ETTh1
    "wide": Input(1000, 862, 96, 0, f"{FLOW}, verify"),
    "far": Input(8000, 1, 720, 0, f"{FLOW}, verify"),
}
CASES = {
    "help": Case("--help"),
    "doctor": Case("doctor"),
    "datasets": Case("datasets"),
    "inspect data": Case("inspect data.csv", "neurofc.read('data.csv').describe()", "pandas_read"),
    "train": Case(
        "train data.csv --horizon {steps} --lookback {steps} --epochs 1 --set ssca=false",
        "neurofc.train('data.csv', horizon={steps}, lookback={steps}, epochs=1, ssca=False).save('model.pt')",
        "torch_train",
    ),
    "inspect checkpoint": Case("inspect model.pt", "neurofc.load('model.pt').describe()", "torch_load"),
    "export": Case("export model.pt", "neurofc.deploy('model.pt').save('model.net')"),
    "inspect net": Case("inspect model.net", "neurofc.load('model.net').describe()", "h5py_read"),
    "run": Case("run model.net data.csv", "neurofc.load('model.net').run('data.csv')", "torch_run"),
    "verify": Case("verify model.net data.csv --windows 1", "neurofc.load('model.net').verify('data.csv', windows=1)"),
    "report": Case(
        "report model.net data.csv -o report.html", "neurofc.load('model.net').report('data.csv').save('report.html')"
    ),
    "forecast": Case(
        "forecast model.net data.csv -o next.csv",
        "neurofc.load('model.net').forecast('data.csv').save('next.csv')",
        "torch_forecast",
    ),
    "stream": Case("stream stream.csv", "neurofc.stream('stream.csv')", "numpy_rls"),
    "bench": Case(
        "bench long-term --datasets data.csv --horizons {steps} --seeds 0 --epochs 1 --jobs 1 -o {fresh}",
        "neurofc.benchmark('long-term', datasets='data.csv', horizons={steps}, seeds=0, epochs=1, jobs=1,"
        " output=tempfile.mkdtemp(dir='.'))",
    ),
    "demo": Case("demo -o {fresh}"),
}
COMPILING = "train", "run", "report", "forecast", "stream", "demo"

# It leaves at once, so that the process's time less the second call's is the cold time.
TWICE = """
import os, pathlib, tempfile, time, {module}
{call}
began = time.perf_counter()
{call}
pathlib.Path("warm").write_text(str(time.perf_counter() - began))
os._exit(0)
"""


def process(folder: Path, *arguments: str, **variables: str) -> tuple[float, float]:
    """Its seconds, and its peak in MB. A child starts with its parent's peak, so this script imports nothing heavy."""
    paths = os.pathsep.join(filter(None, [str(HERE), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": paths, "PYTHONDONTWRITEBYTECODE": ""} | variables
    with (folder / "log").open("w") as log:
        began = time.perf_counter()
        with subprocess.Popen([sys.executable, *arguments], cwd=folder, env=environment, stdout=log, stderr=log) as run:
            _, status, usage = os.wait4(run.pid, 0)
        seconds = time.perf_counter() - began
    if status:
        sys.exit(f"{arguments} failed:\n{(folder / 'log').read_text()}")
    return seconds, usage.ru_maxrss / 1024


def cached_kernels() -> dict[Path, float]:
    layers = (HERE.parent / name for name in ("neurofc", "hardware_sim"))
    return {path: path.stat().st_mtime for layer in layers for path in layer.rglob("*.nbi")}


def command(folder: Path, case: Case, size: Input, **variables: str) -> str:
    """It runs again if it had to fill the checkout's cache."""
    before = cached_kernels()
    line = case.command.format(steps=size.steps, fresh=Path(tempfile.mkdtemp(dir=folder)).name)
    seconds, peak = process(folder, "-m", "neurofc", *line.split(), **variables)
    return f"{seconds:.2f} | {peak:,.0f}" if cached_kernels() == before else command(folder, case, size, **variables)


def call(folder: Path, module: str, code: str) -> str:
    seconds, peak = process(folder, "-c", TWICE.format(module=module, call=code))
    warm = float((folder / "warm").read_text())
    return f"{seconds - warm:.2f} | {warm:.3f} | {peak:,.0f}"


def prepare(folder: Path, size: Input) -> None:
    process(folder, "-c", f"import peers; peers.write_data({size.rows}, {size.channels}, {size.observations})")


def heading(title: str, *columns: str) -> None:
    print(f"\n{title}\n\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")


def cached(folder: Path, size: Input) -> None:
    prepare(folder, size)
    title = f"{size.rows:,} rows of {size.channels} channels, {size.steps} steps to {size.steps}"
    title += f"; a stream of {size.observations:,}" * bool(size.observations)
    heading(f"{title}:", "", "Command, s", "MB", "API cold, s", "Warm, s", "MB", "Peer", "Cold, s", "Warm, s", "MB")
    for name in size.cases.split(", ") if size.cases else CASES:
        case = CASES[name]
        ours = command(folder, case, size)
        api = call(folder, "neurofc", case.call.format(steps=size.steps)) if case.call else " | | "
        peer = call(folder, "peers", f"peers.{case.peer}({size.steps})") if case.peer else " | | "
        print(f"| {name} | {ours} | {api} | {(case.peer or 'none').replace('_', ' ')} | {peer} |", flush=True)


def uncached(folder: Path, size: Input) -> None:
    prepare(folder, size)
    heading("The small input, each command with no kernels cached:", "", "Command, s", "MB")
    for name in COMPILING:
        if name == "run":
            command(folder, CASES["export"], size)
        empty = tempfile.mkdtemp(dir=folder)
        print(f"| {name} | {command(folder, CASES[name], size, NUMBA_CACHE_DIR=empty)} |", flush=True)


def main(sections: list[str]) -> None:
    known = [*INPUTS, "uncached", *SCRIPTS]
    if unknown := set(sections) - set(known):
        sys.exit(f"no section {', '.join(unknown)}: choose from {', '.join(known)}")
    for section in sections or known:
        with tempfile.TemporaryDirectory() as folder:
            if section in SCRIPTS:
                print(f"\nbenchmarks/{section}.py:\n", flush=True)
                subprocess.run([sys.executable, HERE / f"{section}.py"], check=True)
            elif section == "uncached":
                uncached(Path(folder), INPUTS["small"])
            else:
                cached(Path(folder), INPUTS[section])


if __name__ == "__main__":
    main(sys.argv[1:])
