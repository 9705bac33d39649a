"""What a checkpoint and its net both say about the model in them."""

from dataclasses import asdict, dataclass
from typing import Any

from neurofc.data.task import Task
from neurofc.export.errors import require
from neurofc.export.graph import Graph
from neurofc.intervals import Intervals
from neurofc.metrics import Metrics


@dataclass(frozen=True)
class Card:
    model: str
    settings: dict[str, Any]  # the model's and the training schedule's
    task: Task
    metrics: Metrics | None  # the float model's, on the test rows of `task`'s own data; None until training ends
    baselines: dict[str, dict[str, Any]]  # on the same rows
    training: dict[str, Any]  # provenance: seed, device, versions, each epoch's validation scores, notes, any search
    weights_sha256: str  # ties a net to its checkpoint
    intervals: Intervals | None = None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Card":
        """Raises `TypeError` for fields that training cannot have given."""
        try:
            task, stored = Task.from_dict(fields["task"]), fields.get("intervals")
            intervals = Intervals.from_dict(stored, task.targets, task.horizon) if stored else None
            tables = {key: dict(fields[key]) for key in ("settings", "baselines", "training")}
        except (ValueError, AttributeError, ArithmeticError) as error:
            raise TypeError("not a card") from error
        return cls(**{**fields, **tables, "task": task, "intervals": intervals})

    def require_fits(self, graph: Graph) -> None:
        task, channels = self.task, len(self.task.columns)
        shapes = graph.input.shape, graph.signals[graph.output].shape
        require(
            shapes == ((channels, task.lookback + bool(task.cycle), 1), (channels, 1, task.horizon)),
            "the net is damaged: its graph and its card disagree; export it again",
        )

    def describe(self) -> dict[str, Any]:
        task, targets = self.task, self.task.predict or self.task.columns
        training = {"finished": True, "notes": []} | self.training
        return {
            "model": self.model,
            "settings": self.settings,
            "columns": list(task.columns),
            "predict": list(targets),
            "covariates": [name for name in task.columns if name not in task.predict] if task.predict else [],
            "unused": list(task.unused),
            "lookback": task.lookback,
            "horizon": task.horizon,
            "split": task.split._asdict(),
            "metrics": self.metrics,
            "baselines": self.baselines,
            "intervals": self.intervals and self.intervals.describe(),
            "search": training.pop("search", None),
            "training": training,
        }
