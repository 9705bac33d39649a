"""What FSSE's branches do to frequencies (SpikeLite, Section 5.3 and Appendix E), from the integer graph."""

import math
from typing import Any

import numpy as np

from neurofc.export import ops
from neurofc.export.fixed import DECAY_ONE, PAYLOAD_BITS, largest
from neurofc.export.graph import Graph, Node
from neurofc.hardware_sim.batch import Batch
from neurofc.hardware_sim.simulate import simulator
from neurofc.models.spikelite.config import FIRST_DECAYS

SPECTRUM_LANES = 2048  # windows times lanes; past this, the spectra are of evenly spaced windows
SWEEP_FREQUENCIES, SWEEP_PHASES = 24, 4

Json = dict[str, Any]


def components(x: np.ndarray, events: np.ndarray) -> np.ndarray:
    """Eq. 7: [..., steps, branches + 1], which add up to x [..., steps, 1]."""
    return np.diff(np.concatenate([events, x], axis=-1, dtype=float), prepend=0)


def power(parts: np.ndarray) -> np.ndarray:
    """Eq. 20, of [windows, lanes, steps, components], summed over windows and lanes."""
    centred = parts - parts.mean(axis=2, keepdims=True)
    return (np.abs(np.fft.rfft(centred * np.hanning(parts.shape[2])[:, None], axis=2)) ** 2).sum(axis=(0, 1))


class EncoderStudy:
    """Frequencies are in cycles a step. Lists are by component or branch, and then by frequency or lane."""

    def __init__(self, node: Node, graph: Graph, windows: int) -> None:
        assert isinstance(node.op, ops.GatedLif)
        self._node, self._op, (self._input,) = node, node.op, graph.inputs_of(node)
        self._every = -(-windows // max(SPECTRUM_LANES // self._input.lanes, 1))
        self._power, self._windows = np.zeros((self._input.steps // 2 + 1, node.op.decay.shape[1] + 1)), 0

    def add(self, batch: Batch) -> None:
        which = slice(-batch.windows.start % self._every, None, self._every)
        x, events = (batch.values[name][which] for name in (*self._node.inputs, self._node.name))
        self._power += power(components(x, events))
        self._windows += len(x)

    def result(self) -> Json:
        frequencies, totals = np.fft.rfftfreq(self._input.steps)[1:], self._power[1:].sum(axis=0)
        shares = (self._power[1:] / np.where(totals > 0, totals, 1)).T
        centroids = [float(share @ frequencies) if share.any() else None for share in shares]  # Eq. 21
        learned = self._op.decay.T / DECAY_ONE
        return {
            "node": self._node.name,
            "windows": self._windows,
            "spectra": {"frequencies": frequencies.tolist(), "shares": shares.tolist(), "centroids": centroids},
            "sweep": self._sweep(),
            "decays": {
                "initial": np.linspace(*FIRST_DECAYS, len(learned)).tolist(),
                "learned": learned.tolist(),
                "out_of_order": float((np.diff(learned, axis=0) > 0).any(axis=0).mean()),
            },
        }

    def _sweep(self) -> Json:
        """Sinusoids of whole cycles and unit variance, as a normalised window has; means over phases and lanes."""
        steps, run = self._input.steps, simulator(self._op, self._input)
        cycles = np.unique(np.geomspace(1, max(steps // 2, 1), SWEEP_FREQUENCIES).round().astype(int))
        phases = (np.arange(SWEEP_PHASES)[:, None] + 0.5) / SWEEP_PHASES
        size = min(math.sqrt(2) * self._node.scale, largest(PAYLOAD_BITS))
        gains, firing = [], []
        for count in cycles:
            turns = count * np.arange(steps) / steps
            wave = np.rint(size * np.sin(2 * np.pi * (turns + phases))).astype(np.int16)
            x = np.repeat(wave[:, None, :, None], self._input.lanes, axis=1)
            events, fundamental = run(x)[0], np.exp(-2j * np.pi * turns)
            ratio = np.abs(fundamental @ components(x, events)) / np.abs(fundamental @ x).clip(min=1e-9)
            gains.append(ratio.mean(axis=(0, 1)))
            firing.append((events != 0).mean(axis=(0, 1, 2)))
        by_frequency = {"gains": np.transpose(gains).tolist(), "firing": np.transpose(firing).tolist()}
        return {"frequencies": (cycles / steps).tolist(), **by_frequency}
