"""Milliseconds for a forward and backward pass on the CPU: our fused LIF, beside SpikingJelly's under `torch.compile`.

pip install --no-deps spikingjelly==2.0.0 loguru
python benchmarks/lif.py

Both halve their voltage each step and reset to zero, with an arctangent's slope and no gradient through the reset.
SpikingJelly's takes all steps in one call, and is compiled for each shape and warmed. That takes minutes.
"""

from collections.abc import Callable
from statistics import geometric_mean

import torch
from spikingjelly.activation_based import neuron, surrogate
from timing import best_seconds

from neurofc.hardware_sim.engine import reuse_memory
from neurofc.neurons.layers import FusedLayer, resting_lif

SHAPES = (4, 32, 321, 128), (96, 32, 321, 3), (168, 32, 137)  # steps first


def training_pass(layer: Callable[[torch.Tensor], torch.Tensor], shape: tuple[int, ...]) -> Callable[[], object]:
    x, gradient = torch.randn(shape, requires_grad=True), torch.randn(shape)
    return lambda: torch.autograd.grad(layer(x), x, gradient)


def their_lif() -> Callable[[torch.Tensor], torch.Tensor]:
    node = neuron.LIFNode(decay_input=False, surrogate_function=surrogate.ATan(), detach_reset=True, step_mode="m")
    scan = torch.compile(node, dynamic=False)

    def from_rest(x: torch.Tensor) -> torch.Tensor:
        node.reset()
        return scan(x)

    return from_rest


def main() -> None:
    reuse_memory()  # as in training, and for both sides
    print("| Steps x neurons | Ours | SpikingJelly, compiled | Ratio |\n" + "|---" * 4 + "|")
    ratios = []
    for shape in SHAPES:
        work = [training_pass(layer, shape) for layer in (FusedLayer(resting_lif(1)), their_lif())]
        ours, theirs = best_seconds(work, rounds=30)
        ratios.append(theirs / ours)
        print(f"| {shape[0]} x {shape[1:]} | {ours * 1e3:.2f} | {theirs * 1e3:.2f} | {ratios[-1]:.1f}x |", flush=True)
    print(f"| Geometric mean | | | {geometric_mean(ratios):.1f}x |")


if __name__ == "__main__":
    main()
