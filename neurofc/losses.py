"""The training losses. The MAE and the MSE have their gradient in one pass over the forecast."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from neurofc.neurons.surrogate import as_array, empty, fusable, summing_kernel


def mae_loss(forecast: Tensor, truth: Tensor) -> Tensor:
    return _Fused.apply(forecast, truth, False) if _suits(forecast, truth) else nn.functional.l1_loss(forecast, truth)


def mse_loss(forecast: Tensor, truth: Tensor) -> Tensor:
    return _Fused.apply(forecast, truth, True) if _suits(forecast, truth) else nn.functional.mse_loss(forecast, truth)


def rms_loss(forecast: Tensor, truth: Tensor) -> Tensor:
    """The mean of each forecast's RMS error: the MSE's aim within a window, and the MAE's robustness between them."""
    return torch.linalg.vector_norm(forecast - truth, dim=-1).mean() / truth.shape[-1] ** 0.5


def _suits(forecast: Tensor, truth: Tensor) -> bool:
    return fusable(forecast) and forecast.shape == truth.shape and not truth.requires_grad


class _Fused(torch.autograd.Function):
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
        error = forecast[i] - truth[i]
        total += error * error if squared else abs(error)
        slope[i] = share * (error + error if squared else np.float32(error > 0) - np.float32(error < 0))
    return total / len(truth)
