"""A target as data: a chip's limits and costs, each with its source. docs/chip.md describes the TOML file."""

import difflib
import tomllib
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple

from neurofc.export.errors import InputError, require
from neurofc.export.files import PathLike, existing

BUILT_IN = ("loihi2", "loihi1")
GRADES = ("read", "quoted", "derived", "assumed")
LARGEST_FILE_BYTES = 1 << 16
LARGEST_VALUE = 10**9


class Provenance(NamedTuple):
    grade: str  # read in the primary file, quoted by a third party, derived from such figures, or assumed
    source: str
    standing: str = "neither"  # or fitted to a measurement, or validated against one


@dataclass(frozen=True, eq=False)
class Chip:
    name: str
    provenance: dict[str, Provenance]  # of each constant below
    evidence: dict[str, str]  # for each standing, what it rests on

    cores_per_chip: int
    cores_per_router: int
    neurons_per_core: int
    synapse_words_per_core: int  # of 64 bits
    axons_in_per_core: int
    axons_out_per_core: int
    bits_per_synapse: int  # as stored for a dense layer, with its overhead
    weight_bits: int
    payload_bits: int  # 1 for binary spikes only
    accumulator_bits: int
    state_bits: int
    delay_steps: int
    programmable_neurons: bool

    synapse_pj: float
    conv_synapse_pj: float
    graded_pj: float  # more, where a payload meets the weight
    learning_pj: float  # for each update of a weight
    neuron_pj: float  # for each neuron, on every step
    update_pj: float  # more, in its active steps
    spike_pj: float  # more, when it sends
    message_pj: float  # for each core that a spike goes to
    hop_pj: float
    static_mw_per_chip: float

    synapse_ns: float
    conv_synapse_ns: float
    learning_ns: float
    neuron_ns: float
    update_ns: float
    spike_ns: float
    message_out_ns: float
    message_in_ns: float
    barrier_ns: list  # [cores, ns] pairs: the time from so many cores up
    between_chips_ns: float  # more for each barrier, on several chips

    host_operation_pj: float
    host_operation_ns: float
    transfer_pj: float  # for each value between the host and the chip
    transfer_ns: float

    @classmethod
    def of(cls, target: "Chip | PathLike") -> "Chip":
        """A built-in target by its name, or a user's TOML file."""
        if isinstance(target, Chip):
            return target
        if target in BUILT_IN:
            return cls._from_table(str(target), _read(Path(__file__).with_name(f"{target}.toml")))
        known = Path(target).suffix.lower() == ".toml" or Path(target).is_file()
        require(known, f"unknown target {str(target)!r}: choose from {', '.join(BUILT_IN)}, or give a .toml file")
        path = existing(target)
        own = _read(path)
        base = own.pop("base", None)
        require(base is None or base in BUILT_IN, f"{path}: base must be {' or '.join(BUILT_IN)}")
        # Our checks were made with our constants, so they say nothing for another's.
        own = {key: _entry(entry, "the target's file") | {"standing": "neither"} for key, entry in own.items()}
        table: dict[str, Any] = (cls.of(base).table if base else {}) | own | {"evidence": {}}
        return cls._from_table(path.with_suffix(".toml").name, table)

    @classmethod
    def from_info(cls, info: dict[str, Any]) -> "Chip":
        if info["target"] in BUILT_IN:
            return cls.of(info["target"])
        learning = {key: entry for key, entry in cls.of("loihi2").table.items() if key.startswith("learning")}
        return cls._from_table(info["target"], learning | info["chip"])  # a net that does not learn may lack those

    def to_info(self) -> dict[str, Any]:
        """What a net keeps of its target: a user's own goes with it, so that the net needs no other file."""
        return {"target": self.name} | ({} if self.name in BUILT_IN else {"chip": self.table})

    @property
    def table(self) -> dict[str, Any]:
        return {key: {"value": getattr(self, key), **source._asdict()} for key, source in self.provenance.items()}

    @classmethod
    def _from_table(cls, name: str, table: dict[str, Any]) -> "Chip":
        for key in table.keys() - {*CONSTANTS, "evidence"}:
            near = difflib.get_close_matches(key, [*CONSTANTS, "base"], 1)
            raise InputError(f"{name}: {key!r} is not a constant of a chip" + (f"; is it {near[0]}?" if near else ""))
        missing = [key for key in CONSTANTS if key not in table]
        require(not missing, f'{name} lacks {", ".join(missing)}: give them, or start it with base = "loihi2"')
        values, provenance = {}, {}
        for key, kind in CONSTANTS.items():
            entry = dict(table[key])
            values[key] = _checked(f"{name}: {key}", entry.pop("value", None), kind)
            described = entry.keys() <= set(Provenance._fields) and isinstance(entry.get("source"), str)
            require(
                described and entry.get("grade") in GRADES,
                f"{name}: {key} takes a value, a source in words, and one of the grades {', '.join(GRADES)}",
            )
            provenance[key] = Provenance(**entry)
        return cls(name, provenance, table.get("evidence", {}), **values)

    def chips_for(self, cores: int) -> int:
        return -(-cores // self.cores_per_chip)

    def barrier_for(self, cores: int) -> float:
        """The nanoseconds that end every step."""
        within = [ns for least, ns in self.barrier_ns if least <= cores][-1]
        return within + self.between_chips_ns * (cores > self.cores_per_chip)


CONSTANTS: dict[str, Any] = {field.name: field.type for field in fields(Chip)[3:]}


def _read(path: Path) -> dict[str, Any]:
    require(path.stat().st_size <= LARGEST_FILE_BYTES, f"{path} is over 64 KiB, so it is not a target's TOML file")
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a TOML file in UTF-8: {error}") from error


def _entry(entry: Any, source: str) -> dict[str, Any]:
    return {"grade": "assumed", "source": source} | (entry if isinstance(entry, dict) else {"value": entry})


def _checked(name: str, value: Any, kind: type) -> Any:
    if kind is bool:
        require(isinstance(value, bool), f"{name} must be true or false")
        return value
    if kind is list:
        pairs = value if isinstance(value, list) else [[1, value]]
        form = f"{name} must be a number, or [cores, ns] pairs that rise from 1 core"
        require(pairs and all(isinstance(pair, list) and len(pair) == 2 for pair in pairs), form)
        cores = [_checked(name, least, int) for least, _ in pairs]
        require(cores[0] == 1 and cores == sorted(cores), form)
        times = [_checked(name, ns, float) for _, ns in pairs]
        require(min(times) > 0, f"{name} must be above 0")
        return [list(pair) for pair in zip(cores, times, strict=True)]
    least, noun = (int(not name.endswith("delay_steps")), "whole number") if kind is int else (0, "number")
    valid = type(value) in (int, float) and least <= value <= LARGEST_VALUE and value == kind(value)
    require(valid, f"{name} must be a {noun} from {least} to {LARGEST_VALUE:,}")
    return kind(value)
