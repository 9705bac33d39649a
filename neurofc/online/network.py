"""Draws the reservoir, as an integer graph from the encoder's spikes to the state of the sampled neurons."""

import numpy as np

from neurofc.export import ops
from neurofc.export.fixed import DECAY_ONE, WEIGHT_BITS, largest
from neurofc.export.graph import INPUT, Graph, Node
from neurofc.export.ops.reservoir import FULL_WEIGHT, INHIBITORY_GAIN, INPUT_GAIN, PAIRING_STEPS, THRESHOLD, connections
from neurofc.export.quantise import integers
from neurofc.export.signals import Kind, Signal
from neurofc.online.centrality import betweenness
from neurofc.online.config import Config

EXCITATORY = 0.8
INHIBITION = 5  # times the usual excitatory weight, which is half of the full one and a hundredth of the threshold
INPUT_CONNECTIVITY, INPUT_DEVIATION = 0.3, 0.15
FASTEST, SLOWEST = 2, 40  # time constants, in ticks


def draw(config: Config, seed: int) -> Graph:
    """Switching a part off leaves every other draw as it was."""
    rng, neurons = np.random.default_rng(seed), config.neurons
    excitatory = round(EXCITATORY * neurons)
    sizes = np.abs(rng.normal(0, INPUT_DEVIATION * THRESHOLD / INPUT_GAIN, (2, config.encoders, neurons)))
    sizes = sizes.clip(max=largest(WEIGHT_BITS)) * (rng.random(sizes.shape) < INPUT_CONNECTIVITY)
    up_and_down = np.array([1, -1])[:, None, None] * rng.choice([-1, 1], neurons)
    decay = np.exp(-1 / np.exp(rng.uniform(np.log(FASTEST), np.log(SLOWEST), neurons)))
    rest = rng.integers(0, THRESHOLD, neurons)
    blocks = _wiring(neurons, config.connectivity, rng)
    sampled = _sample(config, blocks, rng)
    weight = rng.integers(FULL_WEIGHT // 4, 3 * FULL_WEIGHT // 4, blocks.shape, np.int16)
    weight[excitatory:] = weight[excitatory:] // INHIBITORY_GAIN * -INHIBITION
    rates = (round(rate * config.stdp * (1 << 16)) for rate in (config.potentiation, config.depression))
    silence = np.zeros(neurons, np.int32)
    reservoir = ops.Reservoir(
        integers(sizes * up_and_down).reshape(-1, neurons).astype(np.int8),
        blocks if config.recurrence else np.full_like(blocks, -1),
        weight,
        excitatory,
        integers(decay * DECAY_ONE),
        rest,
        next(rates),
        next(rates),
        membrane=rest,
        trace=silence,
        at_spike=silence,
        arriving=silence,
        history=np.zeros((PAIRING_STEPS, neurons), np.int8),
    )
    probe = ops.Probe(sampled, config.readout == "spikes")
    nodes = Node("reservoir", reservoir, (INPUT,)), Node("sampled", probe, ("reservoir",), THRESHOLD)
    return Graph(Signal(Kind.SPIKES, 1, config.ticks, 2 * config.encoders), nodes)


def is_drawn_for(config: Config, graph: Graph) -> bool:
    shapes = [(1, config.ticks, 2 * config.encoders), (1, config.ticks, config.neurons), (1, 1, config.watched)]
    kinds = [(node.name, type(node.op)) for node in graph.nodes]
    named = kinds == [("reservoir", ops.Reservoir), ("sampled", ops.Probe)]
    return named and [signal.shape for signal in graph.signals.values()] == shapes


def _wiring(neurons: int, connectivity: float, rng: np.random.Generator) -> np.ndarray:
    """Any two neurons are joined with the same probability. At 20%, each picks one target from every set of five."""
    count = min(int(1 / connectivity), neurons)
    places = -(-neurons // count)
    blocks = (rng.random((neurons, places), np.float32) / np.float32(connectivity)).astype(np.int8)
    targets = blocks * np.int32(places) + np.arange(places, dtype=np.int32)
    blocks[(targets >= neurons) | (targets == np.arange(neurons)[:, None])] = -1
    return blocks


def _sample(config: Config, blocks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    ranked = rng.permutation(config.neurons)
    if config.sampling == "betweenness" and config.spiking:
        ranked = np.argsort(-betweenness(connections(blocks)), kind="stable")
    return np.sort(ranked[: config.watched])
