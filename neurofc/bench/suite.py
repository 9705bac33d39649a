"""What a suite supplies, and what it is asked."""

import shlex
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any, NamedTuple

from neurofc.data.known import KNOWN
from neurofc.data.series import Series

Json = dict[str, Any]

ENERGIES = (
    *("formula_45nm", "formula_45nm_with_head", "events_45nm", "events_45nm_with_head"),
    *("chip_dynamic", "chip_static"),
)


@dataclass(frozen=True)
class Request:
    """One command, with the suite's defaults filled in."""

    suite: str
    model: str
    settings: Json
    datasets: tuple[str, ...]
    horizons: tuple[int, ...]
    seeds: tuple[int, ...]
    epochs: int | None
    lookback: int | None
    predict: tuple[str, ...]
    reading: Json

    def variant(self) -> str:
        """The model as the tables name it."""
        options = self.settings | {"epochs": self.epochs, "lookback": self.lookback}
        return " ".join([self.model, *(f"{key}={_typed(x)}" for key, x in sorted(options.items()) if x is not None)])

    def task(self, dataset: str) -> str:
        """A data set as the tables name it."""
        return dataset + f" ({', '.join(self.predict)})" * bool(self.predict)

    def command(self) -> str:
        """With no folders, since results are passed on."""
        words = ["neurofc", "bench", self.suite, "--model", self.model]
        settings = [f"{key}={_typed(value)}" for key, value in sorted(self.settings.items())]
        options: Json = {"set": settings, "epochs": self.epochs, "lookback": self.lookback, "predict": self.predict}
        for name, values in (options | self.reading).items():
            words += _repeated(name, values)
        words += ["--datasets", *(PurePath(name).name for name in self.datasets)]
        return shlex.join(map(str, [*words, "--horizons", *self.horizons, "--seeds", *self.seeds]))


def _typed(value: Any) -> str:
    text = str(value).strip()
    return text.lower() if text.lower() in ("true", "false") else text


def _repeated(name: str, values: Any) -> list[str]:
    values = values if isinstance(values, list | tuple) else [] if values is None else [values]
    return [word for value in values for word in (f"--{name.replace('_', '-')}", str(value))]


class Plan(NamedTuple):
    """How to run one data set at one horizon."""

    recipe: Json  # plain values: with the data, the horizon and the seed, all that decides a cell
    work: float = 0  # a guess in any unit, so that long cells start first
    as_published: bool = False  # whether a paper's figure may stand beside it


class Outcome(NamedTuple):
    """`result` has `metrics` and `baselines`, and any of the keys in `results.MEASURES`."""

    result: Json
    net: bytes | None = None


class Suite(ABC):
    name: str
    model: str  # the default, whose paper a model without one stands beside
    horizons: tuple[int, ...]
    scores: dict[str, str]  # keys of `metrics`, and their labels; the first one ranks
    higher_is_better = False  # of the first
    protocol: str  # in a sentence or two

    @property
    def datasets(self) -> Sequence[str]:
        return [known.name for known in KNOWN.values() if known.protocol and known.protocol.suite == self.name]

    @abstractmethod
    def check(self, request: Request) -> None:
        """Refuse a model or a setting that no data could make right."""

    @abstractmethod
    def plan(self, request: Request, series: Series, horizon: int) -> Plan:
        """An `InputError` fails these cells, and no others."""

    @abstractmethod
    def run(self, series: Series, recipe: Json, horizon: int, seed: int) -> Outcome:
        """In a worker, which may be on another machine: it has these arguments, and none of the caller's files."""
