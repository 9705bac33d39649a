"""Opens what a command was given, and tells on standard error what was made of it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import typer

import neurofc
from neurofc.export.errors import InputError, require


def tell(source: str | Path, notes: Iterable[str]) -> None:
    for note in notes:
        typer.echo(f"{source}: {note}", err=True)


@dataclass
class Inputs:
    reading: dict[str, Any]
    layers: int | None = None
    aligned: bool = False
    steps: int | None = None
    paths: list[str | Path | None] = field(default_factory=list)  # all that was read, which no output may replace

    def series(self, data: str, model: Any = None) -> Any:
        """Read as the model's training file was, where the options leave it open."""
        series = (
            model.card.task.read(data, **self.reading) if hasattr(model, "card") else neurofc.read(data, **self.reading)
        )
        tell(data, series.notes)
        self.paths.append(series.path)
        return series

    def open(self, net: str | Path, data: str, **forecasters: Any) -> tuple[Any, Any, dict[str, Any]]:
        """The net, its input, and the options that only its kind of net takes: `forecasters`, or a chain's."""
        from neurofc.loading import load_net

        loaded = load_net(net, self.layers, self.aligned)
        given = {name: value for name, value in forecasters.items() if value is not None}
        self.paths += [net, data]
        if isinstance(loaded, neurofc.Chain):
            for name in given | self.reading:
                raise InputError(f"--{name.replace('_', '-')} is for a forecaster, and {net} is a chain of layers")
            tell(net, loaded.notes)
            return loaded, data, {"steps": self.steps}
        require(self.steps is None, "--steps is for a .npy input: a forecaster has its own")
        if not isinstance(loaded, neurofc.Net):
            for name in given:
                raise InputError(f"--{name} is for a trained forecaster, and {net} is the snapshot of a stream")
        return loaded, self.series(data, loaded), given
