"""What a checkpoint and its net both say about the model in them."""

from dataclasses import asdict, dataclass
from typing import Any

from neurofc.data.task import Task
from neurofc.metrics import Metrics


@dataclass(frozen=True)
class Card:
    model: str
    settings: dict[str, Any]  # the model's and the training schedule's
    task: Task
    metrics: Metrics  # the float model's, on the test rows of the data that `task` has the fingerprint of
    baselines: dict[str, dict[str, Any]]  # on the same rows
    training: dict[str, Any]  # provenance: seed, device, versions, and each epoch's validation scores
    weights_sha256: str  # ties a net to its checkpoint

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Card":
        return cls(**{**fields, "task": Task.from_dict(fields["task"])})

    def describe(self) -> dict[str, Any]:
        task = self.task
        return {
            "model": self.model,
            "settings": self.settings,
            "columns": list(task.columns),
            "lookback": task.lookback,
            "horizon": task.horizon,
            "split": task.split._asdict(),
            "metrics": self.metrics,
            "baselines": self.baselines,
            "training": self.training,
        }
