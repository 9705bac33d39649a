"""The online forecaster's settings, and the paper's two variants."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from neurofc.export.errors import require
from neurofc.export.ops import Reservoir
from neurofc.settings import Settings, ranged

_PAPER = {"embedded": 16, "lags": 1, "reach": 2, "blend": False}
VARIANTS: dict[str, dict[str, Any]] = {
    "clursnn": {},
    "rmse-clursnn": _PAPER,
    "wass-clursnn": _PAPER | {"trigger": "wasserstein"},
}
CHOICES = {
    "sampling": ("betweenness", "random", "all"),
    "readout": ("membranes", "spikes"),
    "trigger": ("rmse", "wasserstein", "age"),
}
LONGEST_HORIZON = 200


@dataclass(frozen=True)
class Config(Settings):
    encoders: int = ranged(32, 1, 256)
    ticks: int = ranged(10, 1, 100)  # steps of the network to an observation
    spiking: bool = True  # without it, the embeddings hold only the series' own values
    neurons: int = ranged(5000, 10, Reservoir.MOST_NEURONS)
    connectivity: float = ranged(0.2, 0.01, 1)
    recurrence: bool = True
    stdp: bool = True
    potentiation: float = ranged(0.001, 0, 0.0075)
    depression: float = ranged(0.001, 0, 0.0075)
    sampling: str = "betweenness"
    sampled: int = ranged(256, 1, Reservoir.MOST_NEURONS)
    readout: str = "membranes"
    embeddings: int = ranged(10, 1, 100)
    embedded: int = ranged(2, 1, 256)  # neurons in each
    lags: int = ranged(3, 1, 64)  # of the series' own values in each, the present one included
    memory: int = ranged(300, 30, 1000)  # observations that a fit uses
    ridge: float = ranged(0.1, 1e-6, 1e3)
    reach: float = ranged(1.0, 0.01, 100)  # the length of the RBF kernel, in deviations
    blend: bool = True  # spread the embeddings' ridges, and weigh them by their recent errors
    trigger: str = "rmse"
    tolerance: float = ranged(0.1, 0, 1e6)  # of the trigger, in usual steps of the series
    unscored: int = ranged(100, 0, 1e12)  # the first observations

    @classmethod
    def of(cls, model: str, settings: Mapping[str, Any]) -> "Config":
        require(model in VARIANTS, f"unknown online model {model!r}: choose from {', '.join(VARIANTS)}")
        for name in settings:
            require(name in cls.names(), f"{model} has no setting {name!r}: choose from {', '.join(cls.names())}")
        return cls.pick(VARIANTS[model] | dict(settings))

    @property
    def watched(self) -> int:
        """The neurons that the host reads."""
        return self.neurons if self.sampling == "all" else min(self.sampled, self.neurons)

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.memory * self.embeddings <= 20_000, "memory times embeddings may be at most 20,000")
        for name, choices in CHOICES.items():
            require(
                getattr(self, name) in choices, f"{name} must be {' or '.join(choices)}, not {getattr(self, name)!r}"
            )
