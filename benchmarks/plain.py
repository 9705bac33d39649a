"""SpikeLite in plain eager torch, as the peer for our kernels: the same parameters and forecasts, with none of them."""

from typing import Any

import torch
from torch import Tensor, nn

from neurofc.models import attention, revin
from neurofc.models.spikelite import mask
from neurofc.models.spikelite.model import SpikeLite
from neurofc.neurons.cuba import on_input_grid, on_weight_grid
from neurofc.neurons.surrogate import slope


class Spike(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, excess: Tensor, on_ties: bool) -> Tensor:
        ctx.save_for_backward(excess)
        return (excess >= 0 if on_ties else excess > 0).float()

    @staticmethod
    def backward(ctx: Any, d_spikes: Tensor) -> tuple[Tensor, None]:
        return d_spikes * slope(*ctx.saved_tensors), None


def lif(x: Tensor, threshold: float) -> Tensor:
    voltage, spikes = torch.zeros_like(x[0]), []
    for now in x:
        voltage = torch.add(now, voltage, alpha=0.5)
        spikes.append(Spike.apply(voltage - threshold, False))
        voltage = voltage * (1 - spikes[-1].detach())
    return torch.stack(spikes)


def gated_lif(x: Tensor, decay: Tensor, threshold: Tensor) -> Tensor:
    """[steps, branches, batch, channels] from [steps, batch, channels]; all branches advance together."""
    membrane = fired = torch.zeros_like(decay)
    events = []
    for now in x:
        membrane = decay * membrane + now - threshold * fired
        fired = Spike.apply(membrane - threshold, True)
        events.append(membrane * fired)
    return torch.stack(events)


class Plain(nn.Module):
    def __init__(self, model: SpikeLite) -> None:
        super().__init__()
        self.model = model

    def forward(self, past: Tensor) -> Tensor:
        norm, fsse, ssca = self.model.revin, self.model.fsse, self.model.ssca
        mean = past.mean(dim=-1, keepdim=True)
        centred = past - mean
        gain = norm.log_gain.exp() / torch.sqrt(centred.square().mean(dim=-1, keepdim=True) + revin.EPSILON)
        x = centred * gain + norm.shift
        events = gated_lif(x.permute(2, 0, 1).contiguous(), fsse.decay[:, None], fsse.threshold[:, None])
        weight, event_weight = fsse.folded()
        z = x @ weight + torch.tensordot(events, event_weight, dims=([0, 1], [0, 1])) + fsse.bias
        if ssca:
            config = ssca.config
            kept = mask.every_pair(ssca.relation(torch.fft.rfft(z).abs()), config.gamma, config.eta)
            tokens = lif(on_input_grid(z).expand(config.steps, *z.shape), 0.5)
            qkv = lif(tokens @ on_weight_grid(ssca.qkv.weight), 1)
            z = z + lif(attention.every_pair(qkv, config.heads, kept), 0.5).mean(dim=0) @ ssca.out_weight
        weight, bias = self.model.folded_head()
        return (z @ weight + bias - norm.shift) / gain + mean
