"""Peak memory of `neurofc run` on inputs of growing length, from a .npy file to another. Needs Linux and 8 GB of disk.

python benchmarks/memory.py
"""

import importlib.metadata
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

if __name__ == "__main__":
    folder = Path(str(importlib.metadata.distribution("lava-dl").locate_file("tests/lava/lib/dl/netx/gts/ntidigits")))
    speech = np.load(folder / "input.npy").astype(np.uint8)
    print("| Input | Output, MB | Peak, MB |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for samples, repeats in ((400, 1), (1, 10), (1, 1200), (1, 2400)):
            np.save(f"{scratch}/x.npy", np.tile(speech, (samples, 1, repeats)))
            command = [sys.executable, "-m", "neurofc", "run", folder / "ntidigits.net", "x.npy", "--layers", "5"]
            with subprocess.Popen([*command, "-o", "y.npy"], cwd=scratch, stdout=subprocess.DEVNULL) as run:
                peak = os.wait4(run.pid, 0)[2].ru_maxrss / 1024
            written = Path(scratch, "y.npy").stat().st_size / 2**20
            print(f"| {samples} x {repeats * speech.shape[1]:,} steps | {written:,.0f} | {peak:,.0f} |", flush=True)
