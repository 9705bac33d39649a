"""Milliseconds for a forward and backward pass on the CPU: our fused CUBA neuron and layer, beside SLAYER's.

python benchmarks/cuba.py

Each gets contiguous input in its own layout. A layer is the neuron behind a square matrix of quantised weights.
"""

from collections.abc import Callable

import torch
from timing import best_seconds

from neurofc import slayer
from neurofc.export.ops import Cuba
from neurofc.neurons.layers import FusedLayer

SHAPES = (4, 224, 384), (16, 32, 256), (16, 256, 256), (96, 32, 256)  # steps, batch, neurons
OURS, THEIRS = Cuba(1024, 512, 64), {"threshold": 1, "current_decay": 0.25, "voltage_decay": 0.125}


def training_pass(module: torch.nn.Module, x: torch.Tensor) -> Callable[[], object]:
    x, gradient = x.contiguous().requires_grad_(), torch.randn(x.shape)
    wanted = [x, *(weight for weight in module.parameters() if weight.requires_grad)]
    return lambda: torch.autograd.grad(module(x), wanted, gradient)


if __name__ == "__main__":
    print("| Steps, batch, neurons | Neuron | SLAYER's | Ratio | Layer | SLAYER's | Ratio |\n" + "|---" * 7 + "|")
    for shape in SHAPES:
        x, width = torch.randn(shape), shape[2]
        work = [
            training_pass(FusedLayer(OURS), x),
            training_pass(slayer.neuron.cuba.Neuron(**THEIRS), x.permute(1, 2, 0)),
            training_pass(FusedLayer(OURS, torch.randn(width, width) / width**0.5), x),
            training_pass(slayer.block.cuba.Dense(THEIRS, width, width, delay_shift=False), x.permute(1, 2, 0)),
        ]
        times = [seconds * 1e3 for seconds in best_seconds(work, rounds=20)]
        cells = (f"{ours:.2f} | {theirs:.1f} | {theirs / ours:.1f}x" for ours, theirs in (times[:2], times[2:]))
        print(f"| {shape} | {' | '.join(cells)} |", flush=True)
