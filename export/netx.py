"""Stock layers as netx layer groups, key for key as lava-dl's `netx.hdf5` reads them.

A group holds images as SLAYER does, (channels, y, x). Lava's ports, and our signals, hold them as (x, y, channels).
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from neurofc.export import ops
from neurofc.export.errors import InputError, require
from neurofc.export.fixed import DECAY_ONE, LONGEST_DELAY, NEVER_FIRES
from neurofc.export.signals import Signal

Group = Mapping[str, np.ndarray]

# A dense layer with no neuron, which SLAYER writes for `Affine(dynamics=False)`, is a running sum in Lava.
NO_NEURON = ops.Cuba(current_decay=0, voltage_decay=DECAY_ONE, threshold=NEVER_FIRES + 1)
_KEYS = {"current_decay": "neuron/iDecay", "voltage_decay": "neuron/vDecay", "threshold": "neuron/vThMant"}


def keeps_weights(weights: Sequence[np.ndarray]) -> bool:
    """Whether a dense layer's matrices come through netx's weight optimiser and Lava's 8-bit clipping unchanged."""
    low, high = min(int(weight.min()) for weight in weights), max(int(weight.max()) for weight in weights)
    if low == high == 0 or low < -256 or high > (254 if low < 0 else 255):
        return False
    # netx doubles all of them while they fit; Lava then clips a matrix with no positive entry at -255.
    doublings = max(k for k in range(9) if low << k >= -256 and high << k <= (254 if low < 0 else 255))
    if low < 0 <= high and not doublings and any((weight % 2).any() for weight in weights):
        return all(
            weight.min() < 0 < weight.max() for weight in weights if weight.any()
        )  # only mixed signs have a ninth bit
    return not any(weight.max() <= 0 and int(weight.min()) << doublings == -256 for weight in weights)


def flattened_order(x: Signal) -> np.ndarray:
    """Where each of x's values stands once SLAYER, or netx, has flattened it."""
    return np.arange(x.width).reshape(x.grid[::-1]).T.ravel() if x.grid else np.arange(x.width)


def marker(kind: str, x: Signal) -> dict[str, np.ndarray]:
    """A layer that is only a type and a shape."""
    return {"type": np.array([kind], "S10"), "shape": np.array(x.port_shape[::-1], np.int64)}


def to_group(layer: ops.Layer, x: Signal) -> dict[str, np.ndarray]:
    numbers: dict[str, Any] = {_KEYS[name]: value for name, value in layer.neuron.parameters.items()}
    if isinstance(layer.neuron, ops.Cuba):
        neuron = {"neuron/type": np.array("CUBA", "S10"), "neuron/gradedSpike": np.array(False)}
        numbers["neuron/refDelay"] = 1
    else:
        neuron = {"neuron/type": np.array("SDNN", "S10"), "neuron/activation": np.array("relu", "S10")}
        numbers |= {"neuron/vThMant": 0, "neuron/sigma_output": 1} if isinstance(layer.neuron, ops.Sigma) else {}
    kind = "input"
    if isinstance(layer, ops.Dense):
        kind, rows = "dense" if layer.recurrent is None else "dense_rec", np.argsort(flattened_order(x))
        numbers |= {"inFeatures": x.width, "outFeatures": layer.weight.shape[1], "weight": layer.weight[rows].T}
        numbers["weight_rec"] = None if layer.recurrent is None else layer.recurrent.T
        numbers["delay"] = layer.output_delay if layer.input_delay is None else layer.delays[rows].T
    elif isinstance(layer, ops.Conv):
        kind, (*kernel, inputs, channels) = "conv", layer.weight.shape
        numbers |= {key: getattr(layer, key)[::-1] for key in ("stride", "padding", "dilation")}
        numbers |= {"weight": layer.weight.T, "groups": layer.groups, "kernelSize": kernel[::-1]}
        numbers |= {"inChannels": inputs * layer.groups, "outChannels": channels}
    numbers |= {"bias": layer.bias, "shifted": layer.shifted or None}  # netx ignores the last: it is reset timing
    # Numbers are int64 throughout: Lava computes in the file's own type, and narrow ones overflow silently.
    stored = {key: np.array(value, np.int64) for key, value in numbers.items() if value is not None}
    return marker(kind, layer.output(x)) | neuron | stored


def text(group: Group, key: str) -> str:
    return group[key].ravel()[0].decode(errors="replace")


def from_group(group: Group, x: Signal) -> ops.Layer:
    """The layer as Lava runs it. Whatever Lava would skip, ignore or alter is refused."""
    kind = text(group, "type")
    require(kind in ("input", "dense", "dense_rec", "conv"), f"netx cannot build a layer of type {kind!r}")
    neuron = _neuron(group, kind) if "neuron/type" in group or kind != "dense" else NO_NEURON
    if kind == "input":
        return ops.Neurons(neuron)
    weight, shifted = _whole(group, "weight"), "shifted" in group
    bias = _whole(group, "bias").ravel() if "bias" in group else None
    if kind == "conv":
        require("delay" not in group, "Lava ignores the delays of a convolution")
        stride, padding, dilation = (_pair(_whole(group, key)) for key in ("stride", "padding", "dilation"))
        kernel = weight.reshape(weight.shape[:4]).T
        return ops.Conv(kernel, neuron, bias, shifted, stride, padding, dilation, _whole(group, "groups").item())
    width, rows = math.prod(group["shape"].tolist()), flattened_order(x)
    require(weight.size == width * x.width, f"its weights do not join {x.width} inputs to {width} neurons")
    delays = _delays(_whole(group, "delay"), width, rows) if "delay" in group else (None, None)
    recurrent = _whole(group, "weight_rec").reshape(width, width).T if kind == "dense_rec" else None
    layer = ops.Dense(weight.reshape(width, -1).T[rows], neuron, bias, shifted, *delays, recurrent)
    require(keeps_weights(layer.weights), "netx would alter or reject its weights")
    return layer


def _pair(value: np.ndarray) -> tuple[int, int]:
    down, across = np.broadcast_to(value, 2).tolist()
    return across, down


def _neuron(group: Group, layer_kind: str) -> ops.Neuron:
    def parameter(name: str) -> Any:
        value = _whole(group, _KEYS[name])
        return value.item() if value.size == 1 else value

    kind = text(group, "neuron/type")
    require(kind in ("CUBA", "LOIHI", "SDNN"), f"the neuron type {kind!r} is not known")
    require(not np.any(group.get("neuron/gradedSpike", 0)), "Lava ignores its graded spikes, and sends binary ones")
    require(not np.any(group.get("neuron/weight_exp", 0)), "Lava ignores the scale of its batch norm")
    require("neuron/messageBits" not in group, "netx fails on its messageBits")
    if kind != "SDNN":
        return ops.Cuba(*map(parameter, _KEYS))
    if layer_kind == "input":
        return ops.Delta(parameter("threshold"))
    if "neuron/sigma_output" in group:
        return ops.Sigma()
    activation = text(group, "neuron/activation") if "neuron/activation" in group else "relu"
    require(activation == "relu", f"Lava ignores its activation, {activation}, and uses ReLU")
    return ops.SigmaDelta(parameter("threshold"))


def _delays(delay: np.ndarray, width: int, rows: np.ndarray) -> tuple[np.ndarray | None, np.ndarray | None]:
    """netx takes a vector as one delay for each neuron where it can, and else as one for each input."""
    require(delay.max() <= LONGEST_DELAY, f"Lava cuts its delays to {LONGEST_DELAY} steps")
    if delay.ndim == 0 or delay.shape == (width,):
        return None, np.broadcast_to(delay, width)
    by_synapse = np.broadcast_to(delay, (width, len(rows))).T[rows]
    by_output = by_synapse.min(axis=0)
    by_input = by_synapse[:, 0] - by_output[0]
    if not np.array_equal(by_synapse, by_input[:, None] + by_output):
        raise InputError("delays are supported for each input and each neuron, not for each synapse")
    return by_input, by_output


def _whole(group: Group, key: str) -> np.ndarray:
    value = group[key]
    require(
        np.all((np.abs(value.astype(float)) < 1 << 31) & (value == np.rint(value))),
        f"Lava would truncate its {key}, which is not whole",
    )
    return value.astype(np.int64)
