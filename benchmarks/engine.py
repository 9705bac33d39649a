"""Windows a second: the engine while it counts events, the float model in torch, and Lava, side by side.

python benchmarks/engine.py [DATA ...]

Each is given the same test windows and returns forecasts. The float model runs in plain eager torch and with our fused
kernels. They and the engine take turns, and each keeps its best round; torch also keeps its best batch size. Lava's
figure leaves out its start-up. Then the last data set's mask is thinned and thickened, by moving its threshold.
"""

import sys
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import torch
from plain import Plain
from timing import best_seconds

import neurofc
from neurofc.data.windows import Windows
from neurofc.export import lava_compat
from neurofc.export.graph import Graph
from neurofc.fitting import forecaster
from neurofc.hardware_sim.engine import Engine
from neurofc.hardware_sim.lava_backend.run import Lava
from neurofc.models.spikelite.lowering import RATIO_ONE
from neurofc.models.spikelite.model import SpikeLite

ROUNDS = 7
ETAS = 0.9, 0.5, 0.3, 0.1, 0.001
TORCH_ROWS = 256, 1024, 4096  # windows times channels in a batch


def lava_rate(graph: Graph, test: Windows) -> float:
    """Over the second half of a run, by when every kernel has been loaded."""
    x, marks = test.past[: max(4, 256 // graph.input.lanes), ..., None], []
    list(Lava(graph, lambda done: marks.append((done, time.perf_counter()))).run(x))
    (first, began), (last, ended) = marks[len(marks) // 2], marks[-1]
    return len(x) * (last - first) / (ended - began)


def engine_pass(graph: Graph, test: Windows) -> Callable[[], object]:
    engine = Engine(graph)
    return lambda: deque(engine.run(test.past[..., None]), 0)


def torch_passes(module: torch.nn.Module, test: Windows) -> list[Callable[[], object]]:
    def run(rows: int) -> None:
        for batch in test.batches(max(1, rows // test.past.shape[1])):
            forecaster(module)(batch.past)

    return [partial(run, rows) for rows in TORCH_ROWS]


def compare(module: SpikeLite, graph: Graph, test: Windows) -> str:
    work = [engine_pass(graph, test), *torch_passes(Plain(module), test), *torch_passes(module, test)]
    ours, *theirs = (len(test) / seconds for seconds in best_seconds(work, ROUNDS))
    plain, fused = max(theirs[: len(TORCH_ROWS)]), max(theirs[len(TORCH_ROWS) :])
    lava = lava_rate(graph, test) if lava_compat.available() else float("nan")
    floats = f"{plain:,.0f} | {ours / plain:.1f}x | {fused:,.0f} | {ours / fused:.1f}x"
    row = f"{graph.input.lanes} | {'on' if module.ssca else 'off'} | {ours:,.0f} | {floats} | {lava:.3g}"
    return f"| {row} | {ours / lava:,.0f}x |"


def at_threshold(graph: Graph, eta: float, test: Windows) -> str:
    mask = replace(graph["mask"], op=replace(graph["mask"].op, eta=round(eta * RATIO_ONE)))
    graph = Graph(graph.input, tuple(mask if node.name == "mask" else node for node in graph.nodes))
    engine, some = Engine(graph), test.spread(max(TORCH_ROWS) // graph.input.lanes)
    values = engine.batch(some.past[..., None]).values
    density = np.unpackbits(values["mask"]).sum() / (len(some) * graph.input.lanes**2)
    work = engine_pass(graph, test), lambda: engine.compute([graph["attention"]], values)
    whole, attention = best_seconds(work, ROUNDS)
    return f"| {eta} | {density:.1%} | {attention / len(some) * 1e6:,.1f} | {len(test) / whole:,.0f} |"


def main(sources: Sequence[str] = ("greensboro",)) -> None:
    print("| Channels | SSCA | Engine | Plain torch | Ratio | Fused | Ratio | Lava | Ratio |\n" + "|---" * 9 + "|")
    for series, ssca in product(map(neurofc.read, sources), (False, True)):
        model = neurofc.train(series, epochs=1, ssca=ssca, device="cpu", progress=False)
        graph, test = neurofc.deploy(model).graph, model.card.task.windows(series, "test")
        print(compare(model.module, graph, test), flush=True)
    print("\n| eta | Pairs kept | Attention on one core, us a window | Engine |\n" + "|---" * 4 + "|")
    for eta in ETAS:
        print(at_threshold(graph, eta, test), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or ["greensboro"])
