"""Sparse spiking channel attention (Eq. 10-16)."""

from typing import Any

import torch
from torch import Tensor, nn

from neurofc.models.attention import attend
from neurofc.models.spikelite.config import Config
from neurofc.models.spikelite.mask import channel_mask
from neurofc.models.spikelite.mixing import Mixing
from neurofc.neurons.cuba import on_input_grid, on_weight_grid
from neurofc.neurons.layers import BUILDS, resting_lif
from neurofc.neurons.products import matmul
from neurofc.neurons.surrogate import fusable

HALF_THRESHOLD, UNIT_THRESHOLD = resting_lif(0.5), resting_lif(1)


class SSCA(nn.Module):
    """Adds to each channel's Z what it learns from the channels that its mask keeps."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        width = config.width
        self.relation = nn.Linear(width // 2 + 1, config.rank, bias=False)
        layer: Any = BUILDS[config.blocks]
        self.tokens, self.attended = layer(HALF_THRESHOLD), layer(HALF_THRESHOLD)
        self.qkv = layer(UNIT_THRESHOLD, torch.randn(width, 3 * width) * 2.5 * width**-0.5)
        self.out_unscaled = nn.Parameter(torch.randn(width, width) * 0.01 * width**-0.5)

    @property
    def out_weight(self) -> Tensor:
        """Starts near zero and learns slower than the rest, since at the full rate it overfits in an epoch or two."""
        return 0.3 * self.out_unscaled

    def mask(self, relation: Tensor) -> Tensor:
        """Zeros and ones [batch, channels, channels], with the gradient of the affinities (Eq. 12-15)."""
        return channel_mask(relation, self.config.gamma, self.config.eta)

    def forward(self, z: Tensor) -> dict[str, Tensor]:
        spectrum = torch.fft.rfft(z).abs()
        relation = self.relation(spectrum)
        mask = self.mask(relation)
        repeat = on_input_grid(z).expand(self.config.steps, *z.shape)
        tokens = self.tokens(repeat)
        qkv = self.qkv(tokens)
        attention = attend(qkv, self.config.heads, mask)
        attended = self.attended(attention)
        by_step = {"repeat": repeat, "tokens": tokens, "qkv": qkv, "attention": attention, "attended": attended}
        return {name: values.permute(1, 2, 0, 3) for name, values in by_step.items()} | {
            "spectrum": spectrum,
            "relation": relation,
            "mask": mask,
            "merge": self._merge(z, attended.sum(dim=0)),
        }

    def merged(self, z: Tensor) -> Tensor:
        """The last of those stages alone, which is quicker."""
        if self.config.blocks != "fused" or not fusable(z):
            return self(z)["merge"]
        mask = self.mask(self.relation(torch.fft.rfft(z).abs()))
        neurons = self.tokens.neuron, self.qkv.neuron, self.attended.neuron
        given = on_input_grid(z), on_weight_grid(self.qkv.weight), mask
        return self._merge(z, Mixing.apply(*given, self.config.steps, self.config.heads, neurons))

    def _merge(self, z: Tensor, counts: Tensor) -> Tensor:
        return z + matmul(counts, self.out_weight / self.config.steps)
