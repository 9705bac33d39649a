"""Stock layers as netx layer groups, key for key as lava-dl's `netx.hdf5` reads them."""

from collections.abc import Mapping

import numpy as np

from neurofc.export import ops
from neurofc.export.errors import require
from neurofc.export.signals import Signal


def to_group(layer: ops.Layer, output: Signal) -> dict[str, np.ndarray]:
    # Numbers are int64 throughout: Lava computes in the file's own type, and narrow ones overflow silently.
    group = {
        "type": np.array(["dense" if isinstance(layer, ops.Dense) else "input"], "S10"),
        "shape": np.array([output.width], np.int64),
        "neuron/type": np.array("CUBA", "S10"),
        "neuron/iDecay": np.array(layer.neuron.current_decay, np.int64),
        "neuron/vDecay": np.array(layer.neuron.voltage_decay, np.int64),
        "neuron/vThMant": np.array(layer.neuron.threshold, np.int64),
        "neuron/refDelay": np.array(1, np.int64),
        "neuron/gradedSpike": np.array(False),
    }
    if isinstance(layer, ops.Dense):
        group["inFeatures"], group["outFeatures"] = (np.array(side, np.int64) for side in layer.weight.shape)
        group["weight"] = layer.weight.T.astype(np.int64)
    return group


def from_group(group: Mapping[str, np.ndarray]) -> ops.Layer:
    kind, neuron_kind = (group[key].item().decode() for key in ("type", "neuron/type"))
    require(kind in ("input", "dense") and neuron_kind == "CUBA", f"unknown layer: {kind} of {neuron_kind} neurons")
    neuron = ops.Cuba(*(int(group[f"neuron/{key}"]) for key in ("iDecay", "vDecay", "vThMant")))
    return ops.Dense(group["weight"].T, neuron) if kind == "dense" else ops.Neurons(neuron)
