"""The engine against Lava, node by node: every value and every count."""

from dataclasses import dataclass

import numpy as np

from neurofc.export.foreign import Origin
from neurofc.export.graph import Graph
from neurofc.export.ops import Place
from neurofc.hardware_sim.batch import Encode
from neurofc.hardware_sim.engine import Engine
from neurofc.hardware_sim.lava_backend.run import Lava
from neurofc.hardware_sim.lava_backend.supervisor import Progress


@dataclass
class NodeCheck:
    node: str
    place: str
    against: str  # whose arithmetic ran in Lava
    values: int = 0
    mismatches: int = 0
    count_mismatches: int = 0


def compare(
    graph: Graph,
    x: np.ndarray,
    progress: Progress | None = None,
    encode: Encode | None = None,
    origin: Origin | None = None,
) -> list[NodeCheck]:
    """In running order, so the first node with a mismatch is the cause of those after it."""
    engine, lava = Engine(graph), Lava(graph, progress, origin)
    checks = [
        NodeCheck(node.name, node.op.place, "Lava's own model" if node.op.place is Place.STOCK else "our shared kernel")
        for node in graph.inner
    ]
    for theirs in lava.run(x, encode):
        ours = engine.batch(x, theirs.windows, encode)
        for check in checks:
            check.values += ours.values[check.node].size
            check.mismatches += int((ours.values[check.node] != theirs.values[check.node]).sum())
            check.count_mismatches += int((ours.counts[check.node] != theirs.counts[check.node]).sum())
    for check in checks:
        for name, theirs_now in lava.memory.items() if graph[check.node].op is graph.reservoir else ():
            check.values += theirs_now.size  # what it has learned, and its state at the end
            check.mismatches += int((engine.memory[name] != theirs_now).sum())
    return checks
