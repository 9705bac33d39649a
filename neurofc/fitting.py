"""The training loop: Adam, a decaying rate, and early stopping on the validation loss."""

import copy
import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from neurofc.data.windows import Windows
from neurofc.export.errors import require
from neurofc.losses import mae_loss, mse_loss, rms_loss
from neurofc.metrics import Metrics, score
from neurofc.models import selects_on
from neurofc.progress import progress_bar
from neurofc.settings import Settings, ranged

Tensors = dict[str, torch.Tensor]

LOSSES = {"mae": mae_loss, "mse": mse_loss, "rms": rms_loss}
EPOCHS = 10
USUAL_EPOCH = 250  # batches; a shorter series gets proportionally more epochs, more patience and a slower decay
SHORT_VALIDATION = 512  # evenly spaced windows, that score an epoch of `epoch_batches`


@dataclass(frozen=True)
class Schedule(Settings):
    lr: float = ranged(3e-3, 1e-8, 1)
    lr_decay: float = ranged(0.7, 0.01, 1)  # an epoch
    batch_size: int = ranged(32, 1, 65536)
    epoch_batches: int = ranged(0, 0, 1 << 30)  # at most, of random windows; 0 for all windows
    patience: int = ranged(3, 1, 1000)
    loss: str = "mae"

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.loss in LOSSES, f"loss must be one of {', '.join(LOSSES)}, not {self.loss!r}")


def find_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    usable = ["cpu", *(["cuda"] * torch.cuda.is_available()), *(f"cuda:{i}" for i in range(torch.cuda.device_count()))]
    require(name in usable, f"device {name!r} is not available here: use {' or '.join(usable)}")
    return torch.device(name)


def as_tensor(values: np.ndarray, module: nn.Module) -> torch.Tensor:
    return torch.from_numpy(np.require(values, np.float32, ["C", "W", "O"])).to(next(module.parameters()).device)


def forecaster(module: nn.Module) -> Callable[[np.ndarray], np.ndarray]:
    @torch.no_grad()
    def forecast(past: np.ndarray) -> np.ndarray:
        return module(as_tensor(past, module)).cpu().numpy()

    return forecast


class Fit:
    """Trains a module in place, an epoch at a time. It draws from torch's global generator.

    Any part of the module that has an `epoch` is told the number done. A `penalty` that it leaves joins the loss.
    """

    def __init__(
        self, module: nn.Module, train: Windows, validation: Windows, schedule: Schedule, epochs: int | None
    ) -> None:
        self.module, self._train, self._validation, self._schedule = module, train, validation, schedule
        self._batches = math.ceil(len(train) / schedule.batch_size)
        if schedule.epoch_batches:
            self._batches = min(self._batches, schedule.epoch_batches)
            self._validation = validation.spread(SHORT_VALIDATION)
        self._stretch = min(max(round(min(schedule.epoch_batches or USUAL_EPOCH, USUAL_EPOCH) / self._batches), 1), 10)
        self._has_gaps = np.isnan(train.future[..., 0]).any() or np.isnan(train.future[-1]).any()
        self._optimiser = torch.optim.Adam(module.parameters(), schedule.lr, fused=True)
        self.epochs = epochs or EPOCHS * self._stretch
        self.history: list[Metrics] = []  # each epoch's validation scores
        self.best: Tensors = {}  # the weights after `best_epoch`
        self.best_epoch, self._best_loss = 0, math.inf

    @property
    def finished(self) -> bool:
        done = len(self.history)
        return done >= self.epochs or done - self.best_epoch >= self._schedule.patience * self._stretch

    def epoch(self, progress: bool) -> Metrics:
        module, train, loss = self.module.train(), self._train, LOSSES[self._schedule.loss]
        for part in module.modules():
            if hasattr(part, "epoch"):
                part.epoch = len(self.history)  # type: ignore[assignment]
        batches = torch.randperm(len(train)).split(self._schedule.batch_size)[: self._batches]
        with progress_bar(f"epoch {len(self.history) + 1}/{self.epochs}", self._batches, progress) as advance:
            for done, chosen in enumerate(batches, 1):
                which = chosen.numpy()
                past, future = as_tensor(train.inputs(which), module), as_tensor(train.future[which], module)
                self._optimiser.zero_grad()
                forecast = module(past)
                truth = torch.where(future.isnan(), forecast.detach(), future) if self._has_gaps else future
                (loss(forecast, truth) + vars(module).pop("penalty", 0)).backward()
                self._optimiser.step()
                advance(done)
        self._record(score(forecaster(module.eval()), self._validation))
        if self.best_epoch == len(self.history):
            self.best = copy.deepcopy(module.state_dict())
        return self.history[-1]

    def state(self) -> Tensors:
        """With `history` and `best`, all that the next epoch depends on."""
        adam = self._optimiser.state_dict()["state"]
        moments = {f"adam/{index}/{key}": value for index, held in adam.items() for key, value in held.items()}
        weights = {f"weights/{name}": value for name, value in self.module.state_dict().items()}
        return moments | weights | {"generator": torch.get_rng_state()}

    def restore(self, state: Tensors, history: list[Metrics], best: Tensors) -> None:
        weights, adam = {}, defaultdict[int, Tensors](dict)
        for path, value in state.items():
            match path.split("/"):
                case "weights", name:
                    weights[name] = value
                case "adam", index, key:
                    adam[int(index)][key] = value
        self.module.load_state_dict(weights)
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": dict(adam)})
        torch.set_rng_state(state["generator"])
        for scores in history:
            self._record(scores)
        self.best = best

    def _record(self, scores: Metrics) -> None:
        self.history.append(scores)
        self._optimiser.param_groups[0]["lr"] *= self._schedule.lr_decay ** (1 / self._stretch)
        if (loss := scores[selects_on(self._schedule.loss)]) is not None and loss < self._best_loss:
            self.best_epoch, self._best_loss = len(self.history), loss
