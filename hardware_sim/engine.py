"""The fast back end: a node at a time over batches of windows, on every core."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numba
import numpy as np

from neurofc.export.graph import INPUT, Graph, Node
from neurofc.export.ops import Layer, Remembering
from neurofc.hardware_sim.batch import Batch, Encode, as_input, spans
from neurofc.hardware_sim.events import Counter
from neurofc.hardware_sim.kernels.integers import Gauges
from neurofc.hardware_sim.kernels.neurons import State
from neurofc.hardware_sim.kernels.reservoir import memory_of
from neurofc.hardware_sim.simulate import simulator

BATCH_VALUES = 1 << 21  # over all of a batch's signals: enough to hide Python, few enough to stay in cache
MOST_THREADS = 16

States = dict[str, Future[State]]  # each layer's, once a part of a window has passed it


def reuse_memory() -> None:
    """Once glibc has freed one large block it reuses smaller ones, instead of faulting fresh pages in every batch."""
    np.empty(30 << 20, np.uint8)


class Engine:
    """On a graph with a reservoir, every window that it is given goes on from the last: see `memory`."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.window_values = sum(math.prod(signal.shape) for signal in graph.signals.values())
        self._layers_only = graph.is_chain and graph.layers == list(graph.nodes)
        self.memory = memory_of(graph.reservoir) if graph.reservoir else {}
        self.count = Counter(graph)
        self._simulators = {node.name: simulator(node.op, *graph.inputs_of(node)) for node in graph.nodes}

    def compute(
        self,
        nodes: Iterable[Node],
        values: dict[str, np.ndarray],
        before: States | None = None,
        after: States | None = None,
    ) -> dict[str, Gauges]:
        """Add the outputs of `nodes` to `values`. Layers go on from the states `before`, and leave theirs `after`."""
        gauges = {}
        for node in nodes:
            state = [before[node.name].result() if before else {}] if isinstance(node.op, Layer) else []
            state = [self.memory] if isinstance(node.op, Remembering) else state
            inputs = (values[name] for name in node.inputs)
            values[node.name], gauges[node.name] = self._simulators[node.name](*inputs, *state)
            if after:
                after[node.name].set_result(*state)
        return gauges

    def batch(self, x: np.ndarray, windows: slice | None = None, encode: Encode | None = None) -> Batch:
        """Run some windows of x [windows, lanes, steps, width] at once; by default, all."""
        return self._part(x, windows or slice(0, len(x)), slice(0, self.graph.input.steps), encode, None, None)

    def load_kernels(self, x: np.ndarray, encode: Encode | None = None) -> None:
        """Run as little of x as compiles, or loads, all that a run needs."""
        memory, self.memory = self.memory, {name: values.copy() for name, values in self.memory.items()}
        self._part(x, slice(0, 1), slice(0, 1 if self._layers_only else self.graph.input.steps), encode, None, None)
        self.memory = memory

    def run(self, x: np.ndarray, encode: Encode | None = None) -> Iterator[Batch]:
        """All of x, in order, holding only a few batches at a time. `encode` converts each batch's input.

        A chain's long window goes in parts, which follow one another through the layers on different threads.
        """
        threads = 1 if self.memory else min(numba.config.NUMBA_NUM_THREADS, MOST_THREADS)
        length = self.graph.input.steps
        splits = self._layers_only and self.window_values > BATCH_VALUES
        part = length * BATCH_VALUES // self.window_values if splits else length
        reuse_memory()
        with ThreadPoolExecutor(threads) as pool:
            pending: deque[Future[Batch]] = deque()
            for windows in spans(len(x), BATCH_VALUES // self.window_values):
                before = None
                for steps in spans(length, part):
                    after: States | None = {node.name: Future() for node in self.graph.nodes} if splits else None
                    pending.append(pool.submit(self._part, x, windows, steps, encode, before, after))
                    before = after
                    if len(pending) > threads:
                        yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()

    def _part(
        self,
        x: np.ndarray,
        windows: slice,
        steps: slice,
        encode: Encode | None,
        before: States | None,
        after: States | None,
    ) -> Batch:
        try:
            values = {INPUT: as_input(x, self.graph.input, windows, steps, encode)}
            gauges = self.compute(self.graph.nodes, values, before, after)
        finally:
            for state in (after or {}).values():
                state.cancel()  # where this part failed, so that the next does not wait for ever
        return Batch(windows, steps, values, self.count(values, first_part=not steps.start), gauges)
