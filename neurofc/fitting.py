"""The training loop: Adam, a decaying rate, and early stopping on the validation loss."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from neurofc.data.task import Windows
from neurofc.export.errors import InputError, require
from neurofc.metrics import Metrics, score
from neurofc.progress import progress_bar, say
from neurofc.settings import Settings, ranged

LOSSES = {"mae": nn.functional.l1_loss, "mse": nn.functional.mse_loss}
EPOCHS = 10
USUAL_EPOCH = 250  # batches; a shorter series gets proportionally more epochs, more patience and a slower decay


@dataclass(frozen=True)
class Schedule(Settings):
    lr: float = ranged(3e-3, 1e-8, 1)
    lr_decay: float = ranged(0.7, 0.01, 1)  # an epoch
    batch_size: int = ranged(32, 1, 65536)
    patience: int = ranged(3, 1, 1000)
    loss: str = "mae"

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.loss in LOSSES, f"loss must be {' or '.join(LOSSES)}, not {self.loss!r}")


def find_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    usable = ["cpu", *(["cuda"] * torch.cuda.is_available()), *(f"cuda:{i}" for i in range(torch.cuda.device_count()))]
    require(name in usable, f"device {name!r} is not available here: use {' or '.join(usable)}")
    return torch.device(name)


def as_tensor(values: np.ndarray, module: nn.Module) -> torch.Tensor:
    return torch.from_numpy(np.array(values, np.float32, order="C")).to(next(module.parameters()).device)


def forecaster(module: nn.Module) -> Callable[[np.ndarray], np.ndarray]:
    @torch.no_grad()
    def forecast(past: np.ndarray) -> np.ndarray:
        return module(as_tensor(past, module)).cpu().numpy()

    return forecast


def fit(
    module: nn.Module, train: Windows, validation: Windows, schedule: Schedule, epochs: int | None, progress: bool
) -> list[Metrics]:
    """Train in place, leave the best epoch's weights, and return each epoch's validation scores."""
    batches = math.ceil(len(train) / schedule.batch_size)
    stretch = min(max(round(USUAL_EPOCH / batches), 1), 10)
    epochs = epochs or EPOCHS * stretch
    optimiser = torch.optim.Adam(module.parameters(), schedule.lr, fused=True)
    decay = torch.optim.lr_scheduler.ExponentialLR(optimiser, schedule.lr_decay ** (1 / stretch))
    history: list[Metrics] = []
    best_loss, best_epoch, best_state = math.inf, 0, None
    for epoch in range(1, epochs + 1):
        module.train()
        with progress_bar(f"epoch {epoch}/{epochs}", batches, progress) as advance:
            for done, chosen in enumerate(torch.randperm(len(train)).split(schedule.batch_size), 1):
                past, future = (as_tensor(part[chosen.numpy()], module) for part in (train.past, train.future))
                optimiser.zero_grad()
                LOSSES[schedule.loss](module(past), future).backward()
                optimiser.step()
                advance(done)
        decay.step()
        history.append(score(forecaster(module.eval()), validation))
        if progress:
            say(f"epoch {epoch}/{epochs}: validation MSE {history[-1]['mse']:.4f}, MAE {history[-1]['mae']:.4f}")
        loss = history[-1][schedule.loss]
        if loss is not None and loss < best_loss:
            best_loss, best_epoch, best_state = loss, epoch, copy.deepcopy(module.state_dict())
        elif epoch - best_epoch >= schedule.patience * stretch:
            break
    if best_state is None:
        raise InputError("training diverged: set a lower lr")
    module.load_state_dict(best_state)
    return history
