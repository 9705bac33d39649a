"""The online forecaster at full size: its reservoir beside Brian2's, its whole time, its start, and its memory.

python benchmarks/stream.py [--brian PYTHON] [--observations 100000]

Brian2 2.9 needs numpy 2.2 or older, so PYTHON is that of an environment of its own: pip install brian2 "numpy<2.3".
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

import neurofc
from neurofc.data.lorenz import lorenz
from neurofc.export.ops.reservoir import INHIBITORY_GAIN, INPUT_GAIN, THRESHOLD
from neurofc.hardware_sim.kernels.reservoir import Stepper, memory_of
from neurofc.online import network
from neurofc.online.config import Config
from neurofc.online.encoder import Encoder

OBSERVATIONS = 400  # of the comparison


def reservoir(brian: str | None) -> None:
    op, encoder = network.draw(Config(sampling="random"), 0).reservoir, Encoder(Config())
    x = np.array([encoder(value)[0].spikes for value in lorenz(0)[:OBSERVATIONS]])
    step, memory = Stepper(op), memory_of(op)
    step(x[0], memory_of(op))
    began = time.perf_counter()
    spikes = sum(np.count_nonzero(step(one, memory)) for one in x)
    rows = {"ours, called for each observation": (time.perf_counter() - began, spikes)}
    if brian:
        source, place = np.nonzero(op.blocks >= 0)
        target = op.blocks[source, place].astype(int) * op.blocks.shape[1] + place
        weight = op.weight[source, place] / 256 * np.where(source < op.excitatory, 1, INHIBITORY_GAIN) / THRESHOLD
        arrays = {"source": source, "target": target, "weight": weight, "x": x.reshape(-1, x.shape[2])}
        arrays |= {"input_weight": op.input_weight * (INPUT_GAIN / THRESHOLD), "excitatory": op.excitatory}
        with tempfile.TemporaryDirectory() as folder:
            np.savez(f"{folder}/network.npz", decay=op.decay / 4096, rest=op.rest / THRESHOLD, **arrays)
            peer = [brian, Path(__file__).with_name("stream_brian2.py").resolve()]
            printed = subprocess.run(peer, cwd=folder, check=True, stdout=subprocess.PIPE).stdout
        rows["Brian2, one run of compiled C++"] = tuple(map(float, printed.split()[-2:]))
    print("| Reservoir | ms an observation | Firing |\n|---|---|---|")
    for name, (seconds, count) in rows.items():
        print(f"| {name} | {1e3 * seconds / len(x):.2f} | {count / x[..., 0].size / op.neurons:.2%} |")


def whole() -> None:
    print("\n| Forecaster | Horizon | ms an observation |\n|---|---|---|")
    for model, horizon in (("clursnn", 1), ("clursnn", 10), ("rmse-clursnn", 1), ("wass-clursnn", 1)):
        took = neurofc.stream("lorenz", model, horizon=horizon).describe()["ms_per_observation"]
        print(f"| `{model}` | {horizon} | {took:.2f} |", flush=True)
    with tempfile.TemporaryDirectory() as cache:
        for kernels in ("compiled", "cached"):
            began, command = time.perf_counter(), [sys.executable, "-m", "neurofc", "stream", "-"]
            subprocess.run(
                command, input=b"1", check=True, capture_output=True, env=os.environ | {"NUMBA_CACHE_DIR": cache}
            )
            print(f"A stream of one value, with kernels {kernels}: {time.perf_counter() - began:.1f} s")


def memory(observations: int) -> None:
    model, values = neurofc.Clursnn(), lorenz(0, cycles=-(-observations // 1200))
    for count, value in enumerate(values[:observations].tolist(), 1):
        model.learn_one(value)
        if count % (observations // 10) == 0:
            print(f"{count:,} observations: {psutil.Process().memory_info().rss / 2**20:.1f} MB", flush=True)
    print({key: model.describe()[key] for key in ("rmse", "baselines", "firing_rate", "ms_per_observation")})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--brian", metavar="PYTHON")
    parser.add_argument("--observations", type=int, help="measure only memory, over so many")
    asked = parser.parse_args()
    if asked.observations:
        memory(asked.observations)
    else:
        reservoir(asked.brian)
        whole()
