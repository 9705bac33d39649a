"""The fast back end: a node at a time over batches of windows, on every core."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numba
import numpy as np

from neurofc.export.graph import INPUT, Graph, Node
from neurofc.hardware_sim.batch import Batch, as_input, spans
from neurofc.hardware_sim.events import Counter
from neurofc.hardware_sim.kernels.integers import Gauges
from neurofc.hardware_sim.simulate import simulator

BATCH_VALUES = 1 << 21  # over all of a batch's signals: enough to hide Python, few enough to stay in cache
MOST_THREADS = 16


class Engine:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.window_values = sum(math.prod(signal.shape) for signal in graph.signals.values())
        self.count = Counter(graph)
        self._simulators = {node.name: simulator(node.op, *graph.inputs_of(node)) for node in graph.nodes}

    def compute(self, nodes: Iterable[Node], values: dict[str, np.ndarray]) -> dict[str, Gauges]:
        """Add the outputs of `nodes` to `values`."""
        gauges = {}
        for node in nodes:
            values[node.name], gauges[node.name] = self._simulators[node.name](*(values[name] for name in node.inputs))
        return gauges

    def batch(self, x: np.ndarray, windows: slice | None = None) -> Batch:
        """Run some windows of x [windows, lanes, steps, width] at once; by default, all."""
        windows = windows or slice(0, len(x))
        values = {INPUT: as_input(x[windows], self.graph.input)}
        gauges = self.compute(self.graph.nodes, values)
        return Batch(windows, values, self.count(values), gauges)

    def run(self, x: np.ndarray) -> Iterator[Batch]:
        """All of x, in order, holding only a few batches at a time."""
        threads = min(numba.config.NUMBA_NUM_THREADS, MOST_THREADS)
        # Once glibc has freed one large block it reuses smaller ones, instead of faulting fresh pages in every batch.
        np.empty(30 << 20, np.uint8)
        with ThreadPoolExecutor(threads) as pool:
            pending: deque[Future[Batch]] = deque()
            for windows in spans(len(x), BATCH_VALUES // self.window_values):
                pending.append(pool.submit(self.batch, x, windows))
                if len(pending) > threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
