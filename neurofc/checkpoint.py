"""A trained float model, and its file: tensors and plain values, with no rows of the user's data."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from neurofc import archive, models
from neurofc.calibration import Calibration
from neurofc.card import Card
from neurofc.data.task import Task
from neurofc.export import notes
from neurofc.export.errors import InputError, require
from neurofc.export.files import PathLike, atomic, digest, existing, require_known_version

FORMAT = "neurofc-checkpoint"
FORMAT_VERSION = 1


def build_module(model: str, settings: Mapping[str, Any], task: Task) -> nn.Module:
    config = models.config_type(model).pick(settings)
    return models.part(model, "model").Model(config, len(task.columns), task.lookback, task.horizon, task.targets)


def weights_digest(state: Mapping[str, torch.Tensor]) -> str:
    return digest({name: tensor.cpu().numpy() for name, tensor in state.items()})


@dataclass(frozen=True, eq=False, repr=False)
class Checkpoint:
    module: nn.Module  # from scaled [batch, channels, lookback] to [batch, channels, horizon]
    card: Card
    calibration: Calibration
    resume: dict[str, torch.Tensor] | None = None  # of an unfinished run: its optimiser, generator and last weights

    def __repr__(self) -> str:
        return f"<Checkpoint {self.card.model}: {len(self.card.task.columns)} channels, test {self.card.metrics}>"

    @property
    def metrics(self) -> dict[str, float | None] | None:
        return self.card.metrics

    @property
    def baselines(self) -> dict[str, dict[str, Any]]:
        return self.card.baselines

    def describe(self) -> dict[str, Any]:
        """`energy_uj` is the integer network's on validation windows: counted events at 45 nm, with the head."""
        parameters = sum(weight.numel() for weight in self.module.parameters() if weight.requires_grad)
        return self.card.describe() | {
            "parameters": parameters,
            "energy_uj": self.calibration.measured.get("energy_uj"),
        }

    def save(self, path: PathLike) -> None:
        text = json.dumps({"card": self.card.to_dict(), "calibration": asdict(self.calibration)})
        state = {name: tensor.cpu() for name, tensor in self.module.state_dict().items()}
        content = {"format": FORMAT, "format_version": FORMAT_VERSION, "notes": text, "state": state}
        if self.resume:
            content["resume"] = {name: tensor.cpu() for name, tensor in self.resume.items()}
        with atomic(path) as scratch, scratch.open("wb") as file:
            torch.save(content | {"sha256": _checksum(content)}, file)

    @classmethod
    def of(cls, model: "Checkpoint | PathLike") -> "Checkpoint":
        """From a file or from memory, with the weights that its scores and calibration were measured on."""
        checkpoint = model if isinstance(model, Checkpoint) else cls.load(model)
        unchanged = weights_digest(checkpoint.module.state_dict()) == checkpoint.card.weights_sha256
        require(
            unchanged, "the model's weights have changed since it was trained, so its scores and calibration are void"
        )
        return checkpoint

    @classmethod
    def load(cls, path: PathLike) -> "Checkpoint":
        path = existing(path)
        content = _read(path)
        try:
            require_known_version(path, content["format_version"], FORMAT_VERSION)
            if _checksum(content) != content["sha256"]:
                raise ValueError("wrong checksum")
            held = notes.parse(content["notes"])
            card = Card.from_dict(held["card"])
            task, config = card.task, models.config_type(card.model).pick(card.settings)
            stored = sum(tensor.numel() for tensor in content["state"].values())
            if config.least_weights(len(task.columns), task.lookback, task.horizon) > stored:
                raise ValueError("it declares a larger model than it holds")
            with torch.random.fork_rng(devices=[]):
                module = build_module(card.model, card.settings, card.task)
            module.load_state_dict(content["state"])
            return cls(module.eval(), card, Calibration.from_dict(held["calibration"]), content.get("resume"))
        except InputError:
            raise
        except (KeyError, TypeError, ValueError, AttributeError, RuntimeError) as error:
            raise InputError(f"{path} is damaged: train again, or restore a copy") from error


def _read(path: Path) -> dict[str, Any]:
    foreign, hint = (
        f"{path} is not a checkpoint from `neurofc train`",
        "to export a state dict, give --model and --example",
    )
    try:
        content = archive.load(path)
    except Exception as error:  # an unpickler can raise anything
        raise InputError(f"{foreign}, or it is truncated or damaged; {hint}") from error
    require(
        isinstance(content, dict) and content.get("format") == FORMAT,
        f"{foreign}; {hint}",
    )
    return content


def _checksum(content: Mapping[str, Any]) -> str:
    parts = {"notes": content["notes"], "weights": weights_digest(content["state"])}
    parts |= {"resume": weights_digest(content["resume"])} if "resume" in content else {}
    return digest({name: np.array(text.encode()) for name, text in parts.items()})
