"""Steps a second on netx files: the engine while it counts events, beside stock Lava.

python benchmarks/chains.py

The engine is timed through `run`, from an array to its counts. Lava is `netx.hdf5.Network` between a source and a
sink, in a process of its own, timed after its start-up. Each keeps the best of three rounds.
"""

import importlib.metadata
import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from timing import best_seconds

import neurofc
from neurofc.export import lava_compat

ROUNDS = 3


def lava_rate(path: Path, x: np.ndarray, steps: int, options: dict[str, int]) -> float:
    netx = lava_compat.netx()
    from lava.magma.core.run_conditions import RunSteps
    from lava.magma.core.run_configs import Loihi2SimCfg
    from lava.proc import io

    net = netx.hdf5.Network(str(path), **options)
    port = net.in_layer.neuron.a_in if net.in_layer.block == "Input" else net.inp
    io.source.RingBuffer(data=x).s_out.connect(port)
    net.out.connect(io.sink.RingBuffer(shape=net.out.shape, buffer=steps).a_in)
    with net:
        net.run(RunSteps(2), Loihi2SimCfg(select_tag="fixed_pt"))
        return steps / best_seconds([lambda: net.run(RunSteps(steps))], ROUNDS)[0]


def measure(name: str, path: Path, ours: np.ndarray, theirs: np.ndarray, lava_steps: int, **options: int) -> None:
    net = neurofc.load(path, layers=options.get("num_layers"))
    steps = net.run(ours).windows * ours.shape[-1]
    engine = steps / best_seconds([lambda: net.run(ours)], ROUNDS)[0]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        lava = fresh.submit(lava_rate, path, theirs, lava_steps, options).result()
    print(f"| {name} | {engine:,.0f} | {lava:,.1f} | {engine / lava:,.0f}x |", flush=True)


def forecaster(path: Path, x: np.ndarray) -> None:
    import torch

    torch.manual_seed(0)
    cuba, neuron = neurofc.slayer.block.cuba, {"threshold": 1, "current_decay": 0.3, "voltage_decay": 0.1}
    hidden = [cuba.Dense(neuron, inputs, 256, weight_scale=2, delay_shift=False) for inputs in (96, 256)]
    neurofc.deploy(torch.nn.Sequential(*hidden, cuba.Affine(neuron, 256, 96)), example=x[:8]).save(path)


def main() -> None:
    wheel = Path(str(importlib.metadata.distribution("lava-dl").locate_file("tests/lava/lib/dl/netx/gts")))
    rng = np.random.default_rng(0)
    print("| Network | Engine | Lava | Ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path, x = Path(folder) / "cuba.net", rng.integers(-4, 5, (20_000, 96, 16)).astype(np.float32)
        forecaster(path, x)
        recipe = {"input_message_bits": 16, "reset_interval": 16, "reset_offset": 1}
        measure("CUBA 96-256-256-96, 16 steps a sample", path, x, np.hstack(x[:64]).astype(int), 1024, **recipe)

    # A picture that drifts sideways, so that every step has changes to send.
    for name, picture in (("pilotnet_lif", "image.npy"), ("pilotnet_sdnn", "input.npy")):
        image = np.load(wheel / name / picture).squeeze()
        film = np.stack([np.roll(image, step, axis=0) for step in range(512)], axis=-1)
        measure(f"{name}, one stream", wheel / name / "network.net", film, film[..., :32], 16)
    speech = np.load(wheel / "ntidigits/input.npy")
    measure("ntidigits, one stream", wheel / "ntidigits/ntidigits.net", np.tile(speech, 10), speech, 64, num_layers=5)


if __name__ == "__main__":
    main()
