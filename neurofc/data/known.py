"""Data sets that can be asked for by name, each with its source and its benchmark protocol."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from neurofc.data import lorenz
from neurofc.data.series import Split
from neurofc.export.errors import InputError

SAMPLE = "greensboro"
SCALINGS = {
    "channel": "z-score per channel",
    "matrix": "one z-score for all channels",
    "maximum": "each channel's maximum",
}


class Protocol(NamedTuple):
    suite: str
    lookback: int | None
    horizons: tuple[int, ...]
    scaling: str  # a key of `SCALINGS`, or none
    scores: str


class Origin(NamedTuple):
    source: str
    licence: str


class Remote(NamedTuple):
    url: str  # ends in the file's name
    checksum: str  # algorithm:digest

    @property
    def file(self) -> str:
        return self.url.rpartition("/")[2]


@dataclass(frozen=True)
class KnownSet:
    name: str
    files: tuple[str, ...]  # the names that it is published under, unpacked
    shape: tuple[int, int]  # rows, columns
    origin: Origin
    protocol: Protocol | None = None
    remote: Remote | None = None
    split: Split | None = None  # None for 70/10/20
    predict: tuple[str, ...] = ()  # empty for every column
    presets: dict[str, dict[str, Any]] = field(default_factory=dict)  # settings by model
    generate: Callable[[int], np.ndarray] | None = None  # from a seed, for one that has no file

    def find(self) -> Path | None:
        """The bundled file, else the first one under `NEUROFC_DATA`, else the one in the cache."""
        for folder in (Path(__file__).with_name("sample"), Path(os.environ.get("NEUROFC_DATA") or cache()), cache()):
            for name in self.names():
                if found := sorted(path for path in folder.rglob(name) if path.is_file()):
                    return found[0]
        return None

    @property
    def is_here(self) -> bool:
        return bool(self.generate or self.find())

    def locate(self) -> Path:
        if found := self.find():
            return found
        fetch = f"run `neurofc datasets --download {self.name}`, or " * bool(self.remote)
        raise InputError(
            f"{self.name} was not found: {fetch}put {self.files[0]} in {cache()}, or set NEUROFC_DATA to its folder"
        )

    def names(self) -> list[str]:
        return [name for file in self.files for name in (file, f"{file}.gz", f"{file}.zip", f"{Path(file).stem}.zip")]


def cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "neurofc"


_LONG_TERM = Protocol("long-term", 96, (96, 192, 336, 720), "channel", "MSE, MAE")
_SEQSNN = Protocol("seqsnn", 168, (6, 24, 48, 96), "matrix", "R2, RSE")
_ROADS = _SEQSNN._replace(lookback=12)
_EPF = Protocol("epf", 168, (24,), "channel", "MSE, MAE")
_ONLINE = Protocol("online", None, (1, 10), "none", "RMSE, Wasserstein, steps to converge")

_UNSTATED = "none stated"
_GITHUB = "https://raw.githubusercontent.com"
_LSTNET = f"{_GITHUB}/laiguokun/multivariate-time-series-data/master"
_AUTOFORMER = f"{_GITHUB}/wayne155/multivariate_timeseries_datasets/main"
_ZENODO = "https://zenodo.org/records/5724362/files"
_LAI = Origin("Lai et al. 2018 (LSTNet)", _UNSTATED)
_UCI = Origin("UCI ElectricityLoadDiagrams20112014, hourly form by Lai et al. 2018", "CC BY 4.0")
_LI = Origin("Li et al. 2018 (DCRNN)", _UNSTATED)

# Where SSCA lowers the validation loss by more than 1.5%, as `benchmarks/choose_ssca.py` measures it.
_WITH_SSCA = {"spikelite": {"ssca": True}}


def _shares(rows: int, train: int, validation: int) -> Split:
    first, second = rows * train // 100, rows * (train + validation) // 100
    return Split(first, second - first, rows - second)


def _ett(name: str, md5: str) -> KnownSet:
    per_hour = 4 if name.startswith("ETTm") else 1
    origin = Origin("Zhou et al. 2021 (Informer)", "CC BY-ND 4.0")
    remote = Remote(f"{_GITHUB}/zhouhaoyi/ETDataset/main/ETT-small/{name}.csv", f"md5:{md5}")
    split = Split(8640 * per_hour, 2880 * per_hour, 2880 * per_hour)
    presets = _WITH_SSCA if name == "ETTm1" else {}
    return KnownSet(name, (remote.file,), (17420 * per_hour, 7), origin, _LONG_TERM, remote, split, presets=presets)


def _market(name: str, sha256: str) -> KnownSet:
    origin = Origin("Lago et al. 2021 (epftoolbox), in TimeXer's form", _UNSTATED)
    remote = Remote(f"{_GITHUB}/thuml/TimeXer/HEAD/dataset/EPF/{name}.csv", f"sha256:{sha256}")
    return KnownSet(name, (remote.file,), (52416, 3), origin, _EPF, remote, predict=("OT",))


def _nab(name: str, path: str, rows: int, sha256: str) -> KnownSet:
    remote = Remote(f"{_GITHUB}/numenta/NAB/HEAD/data/{path}.csv", f"sha256:{sha256}")
    return KnownSet(
        f"NAB-{name}", (remote.file,), (rows, 1), Origin("Numenta Anomaly Benchmark", "MIT"), _ONLINE, remote
    )


def _lorenz(name: str, **trend: int) -> KnownSet:
    shape, origin = (len(lorenz.MODES) * lorenz.MODE_STEPS, 1), Origin("generated, after Lorenz 1963", "MIT")
    return KnownSet(name, (), shape, origin, _ONLINE, generate=partial(lorenz.lorenz, **trend))


# fmt: off
_SETS = (
    _ett("ETTh1", "8381763947c85f4be6ac456c508460d6"),
    _ett("ETTh2", "51a229a3fc13579dd939364fefe9c7ab"),
    _ett("ETTm1", "82d6bd89109c63d075d99c1077b33f38"),
    _ett("ETTm2", "7687e47825335860bf58bccb31be0c56"),
    KnownSet("Weather", ("weather.csv",), (52696, 21),
             Origin("MPI for Biogeochemistry, Jena, prepared by Wu et al. 2021 (Autoformer)", _UNSTATED), _LONG_TERM,
             Remote(f"{_AUTOFORMER}/weather.zip", "md5:fe40dc5c7e1787ad8ae63e2cadb5abfe"), presets=_WITH_SSCA),
    KnownSet("Exchange", ("exchange_rate.csv", "exchange_rate.txt"), (7588, 8), _LAI, _LONG_TERM,
             Remote(f"{_AUTOFORMER}/exchange_rate/exchange_rate.csv", "md5:2fc11972378a4c8817c1adfdde522bf9"),
             presets={"spikelite": {"lr": 3e-4}}),  # as `benchmarks/choose_rate.py` finds
    KnownSet("ECL", ("electricity.csv",), (26304, 321), _UCI, _LONG_TERM,
             Remote(f"{_AUTOFORMER}/electricity/electricity.csv", "md5:a1973ba4f4bed84136013ffa1ca27dc8")),
    KnownSet("Traffic", ("traffic.csv", "traffic.txt"), (17544, 862), _LAI, _LONG_TERM,
             Remote(f"{_LSTNET}/traffic/traffic.txt.gz", "md5:db745d0c9f074159581a076cbb3f23d6")),
    KnownSet("METR-LA", ("metr-la.h5", "metr_la.h5", "METR-LA.csv"), (34272, 207), _LI, _ROADS,
             Remote(f"{_ZENODO}/METR-LA.csv", "md5:7c463fcbd28ecc6c9cd93e1ca120aaaa"), _shares(34272, 70, 20)),
    KnownSet("PEMS-BAY", ("pems-bay.h5", "pems_bay.h5", "PEMS-BAY.csv"), (52116, 325), _LI,
             _ROADS._replace(scaling="maximum"),
             Remote(f"{_ZENODO}/PEMS-BAY.csv", "md5:c8dea58987a5882e946217c22fdb8256"), _shares(52116, 70, 20)),
    KnownSet("Solar", ("solar_AL.txt",), (52560, 137), Origin("NREL, prepared by Lai et al. 2018", _UNSTATED), _SEQSNN,
             Remote(f"{_LSTNET}/solar-energy/solar_AL.txt.gz", "md5:41ef7fdc958c2ca3fac9cd06d6227073"),
             _shares(52560, 60, 20)),
    KnownSet("Electricity", ("electricity.txt",), (26304, 321), _UCI, _SEQSNN,
             Remote(f"{_LSTNET}/electricity/electricity.txt.gz", "md5:07d51dc39c404599ead932937985957b"),
             _shares(26304, 60, 20)),
    _market("NP", "cbba6af8cf505d6d1fcadf87e86b6651abdae4a1adf616ee4956f6c1cd039fb8"),
    _market("PJM", "58cc0ad32e22e61d9e183b0dc8201747f8c2ef822e469832c5beea8d88251cc0"),
    _market("BE", "93ca5ab6614adef1e93e561d5fd6868588c035ea68a676c9423462113303e8ab"),
    _market("FR", "ac400691243cc3aac32a4680d5f428f720da61385277813083b9fe61e642bd0c"),
    _market("DE", "8cdf1e3f52a9c3530bb36432d5f956a287f951cff696f20478e5be069505388c"),
    _lorenz("lorenz"),
    *(_lorenz(f"lorenz-{size}-{period}", amplitude=size, period=period) for size, period in lorenz.TRENDS),
    KnownSet("DJA", ("DJA.csv",), (36863, 6),
             Origin("Williamson 2019, Daily Closing Value of the Dow Jones Average (MeasuringWorth)",
                    "MIT for the copy; MeasuringWorth's own terms are not stated in it"), _ONLINE,
             Remote(f"{_GITHUB}/fja05680/dow-sp500-100-years/HEAD/DJA.csv",
                    "sha256:ae73b98e828c73d525676dc60c25643bed49fa3e484f88cd4a756125284764af"), predict=("Close",)),
    _nab("taxi", "realKnownCause/nyc_taxi", 10320,
         "d8fa6f7f0734bf5c8be12c52a94e20a82664c397d9dec4449156bd453d32856d"),
    _nab("machine", "realKnownCause/machine_temperature_system_failure", 22695,
         "92bf5b87fc7f9bba8ca0b7ec63ccaac8cb4a1371a258e8c29a10ae9c018d82a4"),
    _nab("ambient", "realKnownCause/ambient_temperature_system_failure", 7267,
         "230b68ccca20f59d562afd5d24ad52939c9b784386bed0054018358bf9120581"),
    _nab("network", "realAWSCloudwatch/ec2_network_in_257a54", 4032,
         "39104b08f2e0a673b5137eb7681897fcadf0955fedf565740a6a94edc63a81a4"),
    KnownSet(SAMPLE, ("greensboro.csv",), (8760, 7), Origin("NREL's TMY3, station 723170", _UNSTATED)),
)
# fmt: on

KNOWN = {known.name.lower(): known for known in _SETS}


def recognise(path: Path, rows: int, columns: Sequence[str]) -> str | None:
    """The key of the known set that has this file's name and shape, and its target."""
    for key, known in KNOWN.items():
        named = path.name.lower() in map(str.lower, known.names())
        if named and known.shape == (rows, len(columns)) and set(known.predict) <= set(columns):
            return key
    return None


def listing() -> list[dict[str, Any]]:
    return [_row(known) for known in KNOWN.values()]


def _in_words(protocol: Protocol) -> dict[str, Any]:
    scaling = SCALINGS.get(protocol.scaling, protocol.scaling)
    return protocol._asdict() | {"horizons": list(protocol.horizons), "scaling": scaling}


def _row(known: KnownSet) -> dict[str, Any]:
    protocol, path = known.protocol, known.find()
    online = protocol is not None and protocol.suite == "online"  # which predicts each row, and then sees it
    return {
        "name": known.name,
        "rows": known.shape[0],
        "columns": known.shape[1],
        **known.origin._asdict(),
        "protocol": protocol and _in_words(protocol),
        "split": None if online else (known.split or Split.default(known.shape[0]))._asdict(),
        "predict": list(known.predict),
        "files": list(known.files),
        "url": known.remote and known.remote.url,
        "checksum": known.remote and known.remote.checksum,
        "path": path and str(path),
        "generated": bool(known.generate),
    }
