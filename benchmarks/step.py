"""Milliseconds for a SpikeLite training step on the CPU: ours, beside the same model in plain eager torch.

python benchmarks/step.py

A step is the forecast of 32 random walks from 96 steps to 96, its MAE, the gradients and a fused Adam update.
"""

import copy
from collections.abc import Callable

import torch
from plain import Plain
from timing import best_seconds

from neurofc.hardware_sim.engine import reuse_memory
from neurofc.losses import mae_loss
from neurofc.models.spikelite.config import Config
from neurofc.models.spikelite.model import SpikeLite

CHANNELS, BATCH, STEPS = (7, 21, 321), 32, 96


def training_step(module: torch.nn.Module, loss: Callable[..., torch.Tensor], rows: torch.Tensor) -> Callable[[], None]:
    optimiser = torch.optim.Adam(module.parameters(), 3e-3, fused=True)
    past, future = (part.contiguous() for part in rows.split(STEPS, dim=-1))

    def step() -> None:
        optimiser.zero_grad()
        loss(module(past), future).backward()
        optimiser.step()

    return step


def measure(channels: int, ssca: bool) -> str:
    torch.manual_seed(0)
    model, rows = SpikeLite(Config(ssca=ssca), channels, STEPS, STEPS), torch.randn(BATCH, channels, 2 * STEPS)
    plain, rows = Plain(copy.deepcopy(model)), rows.cumsum(dim=-1)
    work = training_step(model, mae_loss, rows), training_step(plain, torch.nn.L1Loss(), rows)
    # Each runs twice in a row, as in training, so that neither is timed on a cache and a heap that the other left.
    seconds = best_seconds([step for step in work for _ in range(2)], rounds=max(100 // channels, 2))
    ours, theirs = min(seconds[:2]), min(seconds[2:])
    return (
        f"| {channels} | {'on' if ssca else 'off'} | {ours * 1e3:,.1f} | {theirs * 1e3:,.1f} | {theirs / ours:.1f}x |"
    )


def main() -> None:
    reuse_memory()  # as in training, and for both sides
    print("| Channels | SSCA | Ours | Plain torch | Ratio |\n" + "|---" * 5 + "|")
    for channels in CHANNELS:
        for ssca in (False, True):
            print(measure(channels, ssca), flush=True)


if __name__ == "__main__":
    main()
