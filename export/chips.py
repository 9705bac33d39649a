"""The limits of the chips that a network can be exported for."""

from dataclasses import dataclass

from neurofc.export.errors import require


@dataclass(frozen=True)
class Chip:
    name: str
    weight_bits: int
    neurons_per_core: int
    weights_per_core: int


CHIPS = {
    "loihi2": Chip(
        name="loihi2",
        weight_bits=8,  # quoted: Intel's Loihi 2 brief
        neurons_per_core=4096,  # derived: compiler logs in lava-dl's tutorials
        weights_per_core=12_000 * 27 // 10,  # derived, same logs: 12,000 words, at 2.7 or more weights a word
    )
}


def find_chip(name: str) -> Chip:
    require(name in CHIPS, f"unknown target {name!r}: choose from {', '.join(CHIPS)}")
    return CHIPS[name]
