"""Reads SLAYER blocks that have just run, in evaluation mode, as a chain of stock layers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from neurofc.export import lava_compat, netx, ops
from neurofc.export.errors import ExportError, InputError
from neurofc.export.fixed import DECAY_ONE, NEVER_FIRES, SLAYER_SCALE
from neurofc.export.graph import Node
from neurofc.export.interface import output_scale
from neurofc.export.signals import Signal

SUPPORTED = "CUBA and sigma-delta Input, Dense, Conv, Flatten, Affine, Output and Recurrent"
_PROBE = torch.cat([torch.linspace(-8, 8, 4099), torch.tensor([-1e3, 1e3])])  # tells one function from another


class _Refusal(Exception):
    """What is wrong with the block at hand, then the remedy."""


def _insist(condition: object, message: str) -> None:
    if not condition:
        raise _Refusal(message)


def describe(name: str, block: Any) -> str:
    return f"block {name} ({type(block).__module__.rpartition('.')[2]}.{type(block).__name__})"


def role(block: Any) -> str:
    """The supported block that this is, by its name in SLAYER; else nothing."""
    blocks = lava_compat.slayer().block
    for name in ("Input", "Dense", "Conv", "Flatten", "Affine", "Output", "Recurrent"):
        if isinstance(block, tuple(getattr(family, name, ()) for family in (blocks.cuba, blocks.sigma_delta))):
            return name
    return ""


def has_neurons(block: Any) -> bool:
    return getattr(block, "neuron", None) is not None


def is_cuba(block: Any) -> bool:
    return isinstance(block.neuron, lava_compat.slayer().neuron.cuba.Neuron)


@dataclass
class Pending:
    """What a block does to its output that netx can only do to the next layer's input."""

    shifted: bool = False
    delay: np.ndarray | None = None


def lower(blocks: Sequence[tuple[str, Any]], source: str, x: Signal) -> tuple[dict[str, Node], bool]:
    """A node for each named block that has neurons, and whether the last block shifts its output by a step."""
    nodes, pending, before = dict[str, Node](), Pending(), None
    for name, block in blocks:
        try:
            _insist(role(block), f"netx has no such layer; use {SUPPORTED} blocks")
            if not has_neurons(block):
                continue
            _insist(not (before and role(block) == "Input"), "netx takes an Input block only first; use a Dense block")
            _insist(not before or role(before) not in ("Affine", "Output"), "it follows a read-out; put that last")
            _insist(
                not before or is_cuba(before) == is_cuba(block),
                "CUBA and sigma-delta messages differ in scale; use one kind",
            )
            layer, pending = _layer(block, x, pending)
            x, before = layer.output(x), block
        except (_Refusal, InputError) as refusal:
            raise ExportError(f"{describe(name, block)}: {refusal}") from None
        scale = output_scale(layer.neuron, block.neuron.w_scale)
        nodes[name] = Node(f"{role(block).lower()}{len(nodes)}", layer, (source,), scale)
        source = nodes[name].name
    if pending.delay is not None:
        raise ExportError(f"{describe(list(nodes)[-1], before)}: {_NEEDS_DENSE}")
    return nodes, pending.shifted


_NEEDS_DENSE = (
    "delays on a biased, recurrent or convolutional block need a Dense or Affine block after it; add one, or drop them"
)


def check_runnable(name: str, block: Any) -> None:
    """What no run of the block would be sure to show, and what SLAYER itself fails on."""
    if role(block) and not type(block).forward.__module__.startswith("lava."):
        raise ExportError(f"{describe(name, block)}: it has a forward of its own; use SLAYER's block as it is")
    if any(getattr(part, "cum_error", False) for part in block.modules()):
        raise ExportError(f"{describe(name, block)}: netx ignores cum_error; train without it")


def shifts(block: Any) -> bool:
    ignores_it = role(block) == "Input" and isinstance(block, lava_compat.slayer().block.sigma_delta.Input)
    return getattr(block, "delay_shift", False) is True and not ignores_it


def delay_of(block: Any) -> np.ndarray | None:
    """For each channel, in whole steps."""
    delay = None if getattr(block, "delay", None) is None else _integers(block.delay.delay.floor())
    return delay if delay is not None and delay.any() else None


def _layer(block: Any, x: Signal, pending: Pending) -> tuple[ops.Layer, Pending]:
    kind = role(block)
    neuron, bias = _cuba(block) if is_cuba(block) else _sigma_delta(block)
    after = Pending(shifts(block), delay_of(block))
    _insist(pending.delay is None or kind in ("Dense", "Affine", "Output"), _NEEDS_DENSE)
    if kind == "Input":
        _insist(bias is None, "netx gives an input layer no bias; remove its norm")
        quantised = torch.equal(block.pre_hook_fx(_PROBE), block.neuron.quantize_8bit(_PROBE))
        _insist(quantised, "its input is not quantised to 8 bits; leave pre_hook_fx at its default")
        halves = 2 * input_block(block)[0] / block.neuron.w_scale
        _insist(
            halves.is_integer(),
            "its weight makes inputs finer than Lava takes; round it to a multiple of 0.5, or scale the data instead",
        )
        return ops.Neurons(neuron), after
    synapse = block.input_synapse if kind == "Recurrent" else block.synapse
    weight = _weights(synapse, block.neuron.w_scale)[..., 0]
    bias = None if bias is None else np.broadcast_to(bias, len(weight)).copy()
    if kind == "Conv":
        _insist(x.grid, "netx takes a Conv block only on an image or after another Conv; use a Dense block")
        stride, padding, dilation = ((yx[1], yx[0]) for yx in (synapse.stride, synapse.padding, synapse.dilation))
        return ops.Conv(weight.T, neuron, bias, pending.shifted, stride, padding, dilation, synapse.groups), after
    _insist(weight[0].size == x.width, "it treats each pixel alike; use a Conv block with a kernel of 1")
    rows, input_delay = netx.flattened_order(x), None
    if pending.delay is not None:  # one for each channel, which is an image's last axis
        input_delay = np.tile(pending.delay, x.width // len(pending.delay))
    layer = ops.Dense(weight.reshape(len(weight), -1).T[rows], neuron, bias, pending.shifted, input_delay)
    if kind == "Recurrent":
        _insist(
            not synapse.weight_norm_enabled, "SLAYER never updates a recurrent weight under weight norm; turn that off"
        )
        remembers = bias is not None and bias.any() and block.neuron.cx_current_decay != DECAY_ONE
        _insist(
            not remembers, "SLAYER carries its norm's mean on in the current; remove the norm, or use current_decay=1"
        )
        _insist(block.bias is None, "netx has no bias on a recurrent block's current; remove it")
        return replace(layer, recurrent=_weights(block.recurrent_synapse, block.neuron.w_scale)[:, :, 0, 0, 0].T), after
    if bias is None:  # a neuron at rest does the same whenever its input comes, so the delay can go before it
        return replace(layer, output_delay=after.delay), Pending(after.shifted)
    return layer, after


def _weights(synapse: Any, scale: int) -> np.ndarray:
    weight = synapse.weight if synapse.pre_hook_fx is None else synapse.pre_hook_fx(synapse.weight)
    return _whole(weight * scale, "it runs on weights that are not quantised; leave pre_hook_fx at its default")


def _cuba(block: Any) -> tuple[ops.Neuron, np.ndarray | None]:
    neuron = block.neuron
    if role(block) == "Affine" and not block.dynamics:
        return ops.Cuba(DECAY_ONE, DECAY_ONE, NEVER_FIRES), None
    _insist(neuron.shared_param, "only the simulator is known to allow a decay for each neuron; use shared_param=True")
    decays = int(neuron.cx_current_decay), int(neuron.cx_voltage_decay)
    if role(block) == "Affine":
        return ops.Cuba(*decays, NEVER_FIRES), _norm_bias(neuron)
    _insist(not neuron.graded_spike, "Lava's CUBA neuron sends binary spikes only; train with graded_spike=False")
    _insist(neuron.threshold >= 0, "its threshold is negative; raise it")
    # SLAYER fires at threshold + eps and Lava above the threshold: the same, unless float32 loses the eps.
    keeps_eps = np.float32(neuron.threshold + neuron.threshold_eps) > np.float32(neuron.threshold)
    _insist(
        keeps_eps,
        "SLAYER would fire on a tie with this threshold and Lava would not; keep threshold * scale under 4096",
    )
    return ops.Cuba(*decays, neuron.v_th_mant), _norm_bias(neuron)


def _sigma_delta(block: Any) -> tuple[ops.Neuron, np.ndarray | None]:
    neuron = block.neuron
    _insist(
        neuron.w_scale == SLAYER_SCALE, f"Lava's sigma-delta neuron has a fixed scale; train with scale={SLAYER_SCALE}"
    )
    if role(block) == "Output":
        return ops.Sigma(), None
    threshold = neuron.delta.threshold.detach() * SLAYER_SCALE
    _insist(
        threshold.unique().numel() == 1,
        "only the simulator is known to allow a threshold for each neuron; use shared_param=True",
    )
    if role(block) == "Input":  # its input is on the grid, so the next threshold up on it does the same
        return ops.Delta(math.ceil(threshold.max().item())), None
    _insist(
        torch.equal(neuron.activation(_PROBE.clone()), _PROBE.relu()), "Lava always applies ReLU; train with F.relu"
    )
    on_grid = "its threshold is not a multiple of 1/64; round each block's neuron.delta.threshold to one above 0"
    bias = _norm_bias(neuron)
    if neuron.bias_is_set:
        _insist(role(block) == "Dense" or neuron.bias.numel() == 1, "netx has one bias for each channel; use a norm")
        own = _whole(neuron.bias * SLAYER_SCALE, "its bias is not a multiple of 1/64; round it").ravel()
        bias = own if bias is None else bias + own
    return ops.SigmaDelta(int(_whole(threshold, on_grid).max())), bias


def _norm_bias(neuron: Any) -> np.ndarray | None:
    norms, norm = lava_compat.slayer().neuron.norm, neuron.norm
    if norm is None:
        return None
    unscaled = isinstance(norm, norms.WgtScaleBatchNorm) and norm.std(norm.running_var).item() == 1
    _insist(unscaled or isinstance(norm, norms.MeanOnlyBatchNorm), "Lava ignores a norm's scale; use MeanOnlyBatchNorm")
    return _whole(
        -norm.pre_hook_fx(norm.running_mean) * neuron.w_scale, "its norm is not quantised; leave pre_hook_fx alone"
    )


def input_block(block: Any) -> tuple[float, float]:
    """An Input block's weight and bias as 8-bit integers, for the host to apply."""
    scale = block.neuron.w_scale
    weight, bias = (
        usual if value is None else block.pre_hook_fx(value).item() * scale
        for value, usual in ((block.weight, scale), (block.bias, 0))
    )
    return float(weight), float(bias)


def _whole(values: torch.Tensor, otherwise: str) -> np.ndarray:
    _insist(values.isfinite().all(), "it holds values that are not finite; train again")
    _insist(torch.equal(values, values.round()), otherwise)
    return _integers(values)


def _integers(values: torch.Tensor) -> np.ndarray:
    return values.detach().cpu().numpy().astype(np.int64)
