"""Training losses. Where the truth is NaN there is no error, though the value still counts in the mean."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from neurofc.neurons.surrogate import as_array, empty, fusable, summing_kernel

LOSSES = {"mae": nn.functional.l1_loss, "mse": nn.functional.mse_loss}


def mean_error(loss: str, forecast: Tensor, truth: Tensor) -> Tensor:
    if fusable(forecast) and forecast.shape == truth.shape:
        return _Fused.apply(forecast, truth, loss == "mse")
    return LOSSES[loss](forecast, torch.where(truth.isnan(), forecast.detach(), truth))


class _Fused(torch.autograd.Function):
    """The loss and its gradient in one pass, where torch takes nine."""

    @staticmethod
    def forward(ctx: Any, forecast: Tensor, truth: Tensor, squared: bool) -> Tensor:
        ctx.slope = empty(*forecast.shape)
        return forecast.new_tensor(_error(*(as_array(x).ravel() for x in (forecast, truth, ctx.slope)), squared))

    @staticmethod
    def backward(ctx: Any, d_loss: Tensor) -> tuple[Tensor, None, None]:
        return ctx.slope if d_loss == 1 else ctx.slope * d_loss, None, None


@summing_kernel
def _error(forecast: np.ndarray, truth: np.ndarray, slope: np.ndarray, squared: bool) -> float:
    total, share = 0.0, np.float32(1 / len(truth))
    for i in range(len(truth)):
        error = np.float32(0) if np.isnan(truth[i]) else forecast[i] - truth[i]
        total += error * error if squared else abs(error)
        slope[i] = share * (error + error if squared else np.float32(error > 0) - np.float32(error < 0))
    return total / len(truth)
