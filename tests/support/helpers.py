"""Markers, small data and small graphs that many tests share."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from neurofc.export import lava_compat, ops
from neurofc.export.fixed import NEVER_FIRES
from neurofc.export.graph import INPUT, Graph, Node
from neurofc.export.signals import Kind, Signal
from neurofc.online import network
from neurofc.online.config import Config

ROOT = Path(__file__).parents[2]
DATA = os.environ.get("NEUROFC_DATA")

needs_data = pytest.mark.skipif(not DATA, reason="NEUROFC_DATA is not set")
needs_lava = pytest.mark.skipif(not lava_compat.available(), reason="Lava is not installed")

SMALL = {"lookback": 24, "horizon": 8, "width": 16, "epochs": 2, "progress": False}


def waves(rows=600, channels=3, seed=0):
    """Noisy daily waves, each with its own level, size and phase."""
    rng = np.random.default_rng(seed)
    wave = np.sin(2 * np.pi * np.arange(rows)[:, None] / 12 + rng.uniform(0, 6, channels))
    values = (wave + 0.3 * rng.normal(size=wave.shape)) * rng.uniform(1, 50, channels) + rng.uniform(-99, 99, channels)
    time = pd.date_range("2024-01-01", periods=rows, freq="h", name="time")
    return pd.DataFrame(values.round(4), index=time, columns=[f"c{i}" for i in range(channels)])


def single(op, signal):
    return Graph(signal, (Node("only", op, (INPUT,)),))


def every_op(lanes=5, seed=0, tile=2, steps=3, order=None):
    """A random graph that holds SpikeLite's ops, with uneven shapes and zero weights, and three windows for it."""
    rng = np.random.default_rng(seed)
    lookback, branches, width, horizon = 9, 2, 12, 5

    def weights(*shape):
        return rng.integers(-128, 128, shape) * (rng.random(shape) > 0.2)

    def projection(weight, event_weight, shift):
        return ops.Projection(weight, rng.integers(-999, 999, width), rng.integers(99, 999, width), shift, event_weight)

    branch_shape = lanes, branches
    gated = ops.GatedLif(rng.integers(0, 4097, branch_shape), rng.integers(50, 400, branch_shape))
    nodes = [
        ("moments", ops.Moments(1e-5), INPUT),
        ("normalise", ops.Quantise(rng.uniform(200, 300, lanes), rng.uniform(-20, 20, lanes)), INPUT, "moments"),
        ("fsse", gated, "normalise"),
        ("z", projection(weights(lookback, 1, width), weights(lookback, branches, width), 19), "normalise", "fsse"),
        ("mask", ops.ChannelMask(weights(width, 14), 7, weights(7, 3), 5, 1, 4096, 2500), "z"),
        ("repeat", ops.Repeat(steps), "z"),
        ("tokens", ops.Neurons(ops.Cuba(4096, 1000, 40)), "repeat"),
        ("qkv", ops.Dense(2 * weights(width, 3 * width), ops.Cuba(4096, 2048, 64)), "tokens"),
        ("attention", ops.Attention(2, 8, tile, order), "qkv", "mask"),
        ("attended", ops.Neurons(ops.Cuba(4096, 3000, 20)), "attention"),
        ("merge", projection(weights(1, width, width), weights(1, width, width), 18), "z", "attended"),
        ("head", ops.Dense(weights(width, horizon), ops.Cuba(4096, 4096, NEVER_FIRES)), "merge"),
        ("forecast", ops.Dequantise(*rng.normal(size=(2, lanes, horizon))), "head", "moments"),
    ]
    graph = Graph(Signal(Kind.REAL, lanes, lookback, 1), tuple(Node(name, op, tuple(src)) for name, op, *src in nodes))
    return graph, rng.normal(size=(3, lanes, lookback, 1)).astype(np.float32)


def every_hspsn_op(seed=0, steps=10, slices=4):
    """A random graph of two targets with a covariate, with the ops that HSPSN brings, and three windows for it."""
    rng = np.random.default_rng(seed)
    length, width, horizon = -(-steps // slices), 6, 5

    def weights(*shape):
        return rng.integers(-128, 128, shape) * (rng.random(shape) > 0.2)

    def linear(inputs, outputs, shift):
        return ops.Linear(weights(1, inputs, outputs), weights(outputs), rng.integers(99, 999, outputs), shift)

    head = ops.Projection(
        weights(steps, 2, horizon), weights(horizon), np.full(horizon, 9), 9, weights(steps, width, horizon)
    )
    nodes = [
        ("moments", ops.Moments(1e-5), INPUT),
        (
            "normalise",
            ops.Quantise(np.full(3, 250.0), np.zeros(3), gather=np.array([[2, 1], [0, 1]])),
            INPUT,
            "moments",
        ),
        ("embed", linear(2, 3 * width, 15), "normalise"),
        ("qkv", ops.Sliced(weights(length, length), 9 * weights(steps), slices, weights(length, length)), "embed"),
        ("steps", ops.FullAttention(2, 8, over_steps=True), "qkv"),
        ("lanes", ops.FullAttention(3, 5, over_steps=False), "qkv"),
        ("psn", ops.Sliced(weights(steps, steps), weights(steps), 1), "steps"),
        ("sum", ops.Add(3), "lanes", "psn"),
        ("head", head, "normalise", "sum"),
        ("forecast", ops.Dequantise(*rng.normal(size=(2, 3, horizon)), np.array([1, 0, 0])), "head", "moments"),
    ]
    graph = Graph(Signal(Kind.REAL, 3, steps, 1), tuple(Node(name, op, tuple(src)) for name, op, *src in nodes))
    return graph, rng.normal(size=(3, 3, steps, 1)).astype(np.float32)


def every_stream_op(seed=0, windows=16, **settings):
    """A small reservoir and its probe, and consecutive windows for it, with a long silence in the middle."""
    graph = network.draw(Config(**{"neurons": 43, "encoders": 9, "sampled": 7, "potentiation": 0.004} | settings), seed)
    x = np.random.default_rng(seed).random((windows, *graph.input.shape)) < 0.3
    x[2:-3] = 0
    return graph, x.astype(np.uint8)


def every_lean_op(seed=0, period=4):
    """A random graph with the ops and fields that spikelite-lean brings, and three windows for it with their phases."""
    rng = np.random.default_rng(seed)
    lanes, lookback, width, columns = 3, 6, 5, np.array([0, 1, 2, 1, 2, 1, 2])
    cycle, gains = ops.CycleTable(rng.normal(size=(lanes, period))), rng.integers(-999, 999, (lanes, width))
    projection = ops.Projection(rng.integers(-8, 8, (lookback, 1, width)), np.zeros(width, int), gains, 14)
    restore = ops.Dequantise(*rng.normal(size=(2, lanes, len(columns))), columns=columns, hedge=0.25)
    nodes = [
        ("decycle", cycle, INPUT),
        ("moments", ops.Moments(1e-5), "decycle"),
        ("normalise", ops.Quantise(np.full(lanes, 250.0), np.zeros(lanes)), "decycle", "moments"),
        ("changes", ops.Changes(200), "normalise"),
        ("z", projection, "changes"),
        ("head", ops.Dense(rng.integers(-8, 8, (width, 3)), ops.Cuba(4096, 4096, NEVER_FIRES)), "z"),
        ("restore", restore, "head", "moments", "decycle"),
        ("forecast", cycle, INPUT, "restore"),
    ]
    window = Signal(Kind.REAL, lanes, lookback + 1, 1)
    x = rng.normal(size=(3, *window.shape)).astype(np.float32)
    x[:, :, -1] = rng.integers(0, period, (3, 1, 1))
    return Graph(window, tuple(Node(name, op, tuple(src)) for name, op, *src in nodes)), x


def every_layer(seed=0, steps=9):
    """A random chain that holds every kind of stock synapse, and three samples for it."""
    rng = np.random.default_rng(seed)

    def weights(*shape):
        return 2 * rng.integers(-40, 50, shape) * (rng.random(shape) > 0.2)

    neuron = ops.Cuba(3000, 500, 90)
    layers = {
        "retina": ops.Neurons(neuron),
        "conv": ops.Conv(weights(3, 2, 2, 6), neuron, weights(6) // 4, True, (2, 1), (1, 2), (1, 2), groups=2),
        "late": ops.Dense(weights(3 * 6 * 6, 7), neuron, None, False, rng.integers(0, 3, 108), rng.integers(0, 3, 7)),
        "loop": ops.Dense(weights(7, 6), neuron, weights(6) // 8, recurrent=weights(6, 6)),
        "read": ops.Dense(weights(6, 2), ops.Cuba(2000, 100, NEVER_FIRES), shifted=True),
    }
    nodes = tuple(
        Node(name, op, (source,)) for (name, op), source in zip(layers.items(), [INPUT, *layers], strict=False)
    )
    return Graph(Signal(Kind.GRADED, 1, steps, 80, grid=(5, 4, 4)), nodes), rng.integers(-40, 80, (3, 1, steps, 80))


def in_stock_lava(program, x, folder):
    """Run a program that `inspect` prints, in a process that cannot import neurofc."""
    np.save(folder / "input.npy", x)
    python(f"import sys; sys.modules['neurofc'] = None\n{program}", cwd=folder)
    return np.load(folder / "output.npy")


def python(code, *arguments, **options):
    """Run a program in a fresh interpreter, and give what it printed."""
    command = [sys.executable, "-c", code, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=240, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout
