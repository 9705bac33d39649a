"""For comparing two ways to the same function."""

import torch


def output_and_gradients(function, inputs, seed):
    inputs = [x.clone().requires_grad_() for x in inputs]
    out = function(*inputs)
    weights = torch.randn(out.shape, generator=torch.Generator().manual_seed(seed))
    return out, torch.autograd.grad((out * weights).sum(), inputs)
