"""Checks the installation by using it."""

import platform
from typing import Any

import numpy as np

from neurofc.data.known import KNOWN
from neurofc.export import lava_compat, ops
from neurofc.export.errors import NeurofcError
from neurofc.export.graph import INPUT, Graph, Node
from neurofc.export.signals import Kind, Signal
from neurofc.hardware_sim.engine import Engine
from neurofc.hardware_sim.lava_backend.run import Lava

PACKAGES = "neurofc", "torch", "numpy", "numba", "h5py", "pandas", "pyarrow", *lava_compat.VERSIONS


def examine() -> dict[str, Any]:
    """Lava and a GPU are optional: their absence is reported, and is no failure."""
    checks = {"torch": _torch(), "engine": _spikes_on(Engine)}
    checks["lava"] = _spikes_on(Lava) if lava_compat.available() else ("absent", "SLAYER and the Lava back end need it")
    return {
        "ok": all(status != "failed" for status, _ in checks.values()),
        "python": platform.python_version(),
        "versions": {name: lava_compat.installed_version(name) for name in PACKAGES},
        "checks": {name: {"status": status, "detail": detail} for name, (status, detail) in checks.items()},
        "install_lava": None if lava_compat.available() else lava_compat.INSTALL,
        "data_sets": {known.name: known.is_here for known in KNOWN.values()},
    }


def _torch() -> tuple[str, str]:
    try:
        import torch
    except (ImportError, OSError) as error:
        return "failed", str(error)
    return "ok", f"{torch.get_num_threads()} CPU threads, {torch.cuda.device_count()} CUDA devices"


def _spikes_on(backend: type[Engine] | type[Lava]) -> tuple[str, str]:
    """A neuron with no leak, fed 2 x 3 a step against a threshold of 10, fires on every second step."""
    layer = ops.Dense(np.array([[2]]), ops.Cuba(current_decay=4096, voltage_decay=0, threshold=10))
    graph = Graph(Signal(Kind.GRADED, 1, 4, 1), (Node("probe", layer, (INPUT,)),))
    try:
        (batch,) = backend(graph).run(np.full((1, 1, 4, 1), 3))
    except NeurofcError as error:
        return "failed", str(error)
    spikes = batch.values["probe"].ravel().tolist()
    return ("ok", "a test neuron fired when it should") if spikes == [0, 1, 0, 1] else ("failed", f"it fired {spikes}")
