"""Data sets that can be asked for by name, each with its benchmark protocol."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from neurofc.data.series import Split
from neurofc.export.errors import InputError

SAMPLE = "greensboro"


@dataclass(frozen=True)
class KnownSet:
    name: str
    file: str
    shape: tuple[int, int]  # rows, columns
    split: Split | None = None  # None for 70/10/20
    presets: dict[str, dict[str, Any]] = field(default_factory=dict)  # settings by model

    def locate(self) -> Path:
        """The bundled file, else the first one under `NEUROFC_DATA`, else the one in the cache."""
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "neurofc"
        for folder in (Path(__file__).with_name("sample"), Path(os.environ.get("NEUROFC_DATA") or cache), cache):
            for name in (self.file, f"{self.file}.gz"):
                if found := sorted(folder.rglob(name)):
                    return found[0]
        raise InputError(f"{self.name} was not found: put {self.file} in {cache}, or set NEUROFC_DATA to its folder")


# Where SSCA lowers the validation loss by more than 2%, as `benchmarks/choose_ssca.py` measures it.
_WITH_SSCA = {"spikelite": {"ssca": True}}
_HOURLY_ETT, _QUARTER_HOURLY_ETT = Split(8640, 2880, 2880), Split(34560, 11520, 11520)

KNOWN = {
    known.name.lower(): known
    for known in (
        KnownSet("ETTh1", "ETTh1.csv", (17420, 7), _HOURLY_ETT),
        KnownSet("ETTh2", "ETTh2.csv", (17420, 7), _HOURLY_ETT),
        KnownSet("ETTm1", "ETTm1.csv", (69680, 7), _QUARTER_HOURLY_ETT),
        KnownSet("ETTm2", "ETTm2.csv", (69680, 7), _QUARTER_HOURLY_ETT),
        KnownSet("Weather", "weather.csv", (52696, 21), presets=_WITH_SSCA),
        KnownSet("Exchange", "exchange_rate.csv", (7588, 8)),
        KnownSet(SAMPLE, "greensboro.csv", (8760, 7)),
    )
}


def recognise(path: Path, shape: tuple[int, ...]) -> str | None:
    """The key of the known set that has this file's name and shape."""
    name = path.name.removesuffix(".gz")
    return next((key for key, known in KNOWN.items() if (known.file, known.shape) == (name, shape)), None)
