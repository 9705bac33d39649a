"""What the host does for a window, and what passes between it and the chip. No mapping changes them."""

from collections import defaultdict

import numpy as np

from neurofc.export import ops
from neurofc.export.chips import Chip
from neurofc.export.graph import INPUT, Graph
from neurofc.export.partition import on_chip
from neurofc.export.rules import written_by_host
from neurofc.export.signals import Kind
from neurofc.hardware_sim.batch import Batch
from neurofc.hardware_sim.events import Event


class HostMeter:
    def __init__(self, graph: Graph, chip: Chip) -> None:
        self._graph, self._chip = graph, chip
        self._written: np.ndarray | int = 0  # the last step of an input layer's biases
        self._transfers = self._operations = 0

    def add(self, batch: Batch) -> None:
        self._operations += sum(int(counts[Event.HOST_OPERATIONS].sum()) for counts in batch.counts.values())
        self._transfers += self._values_in(batch) + _values_out(self._graph, batch)

    def add_operations(self, count: int) -> None:
        """Of work outside the graph."""
        self._operations += count

    def result(self, windows: int) -> dict[str, dict[str, float]]:
        chip = self._chip
        parts = {
            "host": (self._operations / windows, chip.host_operation_pj, chip.host_operation_ns),
            "io": (self._transfers / windows, chip.transfer_pj, chip.transfer_ns),
        }
        return {name: {"count": n, "uj": n * pj * 1e-6, "us": n * ns * 1e-3} for name, (n, pj, ns) in parts.items()}

    def _values_in(self, batch: Batch) -> int:
        """A value goes in once, however many cores take it. A bias is written when it changes, and a mask whole."""
        graph, chip_nodes, total = self._graph, on_chip(self._graph), 0
        for name in {name for node in chip_nodes for name in node.inputs} - {node.name for node in chip_nodes}:
            values = batch.values[name]
            if name in chip_nodes[0].inputs and written_by_host(chip_nodes[0], graph):
                before = self._written if batch.steps.start else 0
                values, self._written = np.diff(values, axis=2, prepend=before), values[:, :, -1:]
            total += values.size if graph.signals[name].kind is Kind.BITS else int(np.count_nonzero(values))
        return total


def _values_out(graph: Graph, batch: Batch) -> int:
    """Messages to the host, and the state that it reads. Output scaling needs only the last step."""
    readers, total = defaultdict(list), 0
    for node in graph.nodes:
        if isinstance(node.op, ops.Probe):
            total += batch.values[node.name].size
        elif node.op.place is ops.Place.HOST:
            for name in node.inputs:
                readers[name].append(node.op)
    for name in (readers.keys() | {graph.output}) - {INPUT}:
        if graph[name].op.place is not ops.Place.HOST:
            last_only = readers[name] and all(isinstance(op, ops.Dequantise) for op in readers[name])
            values = batch.values[name][:, :, -1:] if last_only else batch.values[name]
            total += values.size if graph.signals[name].kind is Kind.STATE else int(np.count_nonzero(values))
    return total
