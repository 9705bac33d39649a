"""A CUBA layer over [steps, ..., features] in two builds, which give the same spikes from the same weights."""

import torch
from torch import Tensor, nn

from neurofc.export import lava_compat
from neurofc.export.fixed import DECAY_ONE, SLAYER_SCALE
from neurofc.export.ops import Cuba
from neurofc.neurons.cuba import cuba, on_weight_grid
from neurofc.neurons.products import matmul


def resting_lif(threshold: float) -> Cuba:
    """It halves its voltage each step. No current outlasts its step, so it is silent while it waits for a window."""
    return Cuba(current_decay=DECAY_ONE, voltage_decay=DECAY_ONE // 2, threshold=round(threshold * SLAYER_SCALE))


class FusedLayer(nn.Module):
    """With no `weight` [inputs, outputs], its input goes straight to the neurons."""

    def __init__(self, neuron: Cuba, weight: Tensor | None = None) -> None:
        super().__init__()
        self.neuron, self.weight = neuron, None if weight is None else nn.Parameter(weight)

    def forward(self, x: Tensor) -> Tensor:
        return cuba(x if self.weight is None else matmul(x, on_weight_grid(self.weight)), self.neuron)


class SlayerLayer(nn.Module):
    """The same from a real `slayer.block.cuba` block, with SLAYER's own surrogate gradient."""

    def __init__(self, neuron: Cuba, weight: Tensor | None = None) -> None:
        super().__init__()
        blocks, threshold = lava_compat.slayer().block.cuba, neuron.threshold / SLAYER_SCALE
        decays = {"current_decay": neuron.current_decay / DECAY_ONE, "voltage_decay": neuron.voltage_decay / DECAY_ONE}
        # SLAYER's surrogate, at the height of ours and about its width.
        parameters = {"threshold": threshold, "tau_grad": 0.004 / threshold, "scale_grad": 0.08, **decays}
        if weight is None:
            self.block = blocks.Input(parameters, delay_shift=False)
            self.block.pre_hook_fx = nn.Identity()  # it is fed by other nodes, not by 8-bit data
        else:
            with torch.random.fork_rng(devices=[]):  # so that a seed gives both builds the same weights
                self.block = blocks.Dense(parameters, *weight.shape, delay_shift=False)
            self.block.synapse.weight.data = weight.T.reshape(self.block.synapse.weight.shape).contiguous()

    @property
    def weight(self) -> Tensor:
        return self.block.synapse.weight.flatten(1).T

    def forward(self, x: Tensor) -> Tensor:
        return self.block(x.flatten(1, -2).permute(1, 2, 0)).permute(2, 0, 1).unflatten(1, x.shape[1:-1])


BUILDS = {"fused": FusedLayer, "slayer": SlayerLayer}
