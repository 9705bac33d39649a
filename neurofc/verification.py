"""The outcome of checking a net: the engine against Lava, and the integer model against the float one."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from neurofc.export.foreign import Origin
from neurofc.export.graph import Graph
from neurofc.hardware_sim.batch import Encode
from neurofc.hardware_sim.verify import NodeCheck, compare
from neurofc.progress import progress_bar

VERIFY_WINDOWS = 8


@dataclass(frozen=True)
class Verification:
    windows: int
    nodes: list[NodeCheck]
    accuracy: dict[str, Any] | None = None  # a forecaster's float and integer models' scores on the whole test split
    against_float: list[dict[str, Any]] | None = None  # each node's error there; it needs the checkpoint

    @property
    def values(self) -> int:
        return sum(node.values for node in self.nodes)

    @property
    def mismatches(self) -> int:
        """Values and counts together."""
        return sum(node.mismatches + node.count_mismatches for node in self.nodes)

    @property
    def first_mismatch(self) -> str | None:
        return next((node.node for node in self.nodes if node.mismatches or node.count_mismatches), None)

    def to_dict(self) -> dict[str, Any]:
        return {"values": self.values, "mismatches": self.mismatches, "first_mismatch": self.first_mismatch} | asdict(
            self
        )


def check_on_lava(
    graph: Graph, x: np.ndarray, progress: bool, encode: Encode | None = None, origin: Origin | None = None
) -> Verification:
    with progress_bar("running on lava", 1, progress) as advance:
        return Verification(len(x), compare(graph, x, advance, encode, origin))
