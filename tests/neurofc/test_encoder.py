"""FSSE's diagnostics, against values worked out by hand and a plain transcription of the paper."""

import cmath
import math

import numpy as np
import pytest
from helpers import waves

from neurofc.export import ops
from neurofc.export.graph import INPUT, Graph, Node
from neurofc.export.signals import Kind, Signal
from neurofc.hardware_sim.engine import Engine
from neurofc.report.encoder import EncoderStudy

STEPS, SCALE = 64, 4096


def studied(decays, thresholds, x):
    op = ops.GatedLif(np.array([decays]), np.array([thresholds]))
    graph = Graph(Signal(Kind.GRADED, 1, STEPS, 1), (Node("fsse", op, (INPUT,), SCALE),))
    study = EncoderStudy(graph["fsse"], graph, len(x))
    study.add(Engine(graph).batch(np.rint(x * SCALE).astype(np.int16)[:, None, :, None]))
    return study.result()


def tone(cycles, phase=0.125):
    return np.sin(2 * np.pi * (cycles * np.arange(STEPS) / STEPS + phase))


def test_a_branch_with_no_memory_rectifies_and_a_silent_one_leaves_the_input():
    result = studied([0, 0], [1, 32767], np.array([tone(8), 2 * tone(20)]))
    sweep, spectra = result["sweep"], result["spectra"]
    assert [gains[0] for gains in sweep["gains"]] == pytest.approx([0.5, 0.5, 1], abs=1e-3)  # half a wave has half
    assert [firing[0] for firing in sweep["firing"]] == pytest.approx([0.5, 0], abs=0.02)
    assert spectra["centroids"][2] == pytest.approx((8 + 4 * 20) / 5 / STEPS, rel=1e-3)  # weighted by power
    assert sum(spectra["shares"][2][18:21]) == pytest.approx(0.8, abs=1e-3)


def test_the_sweep_follows_the_papers_neuron():
    def response(x, decay, threshold):
        u, sent = 0.0, []
        for value in x:
            u = decay * u + value - threshold * (u >= threshold)
            sent.append(u * (u >= threshold))
        return sent

    result = studied([1024, 3072], [2100, 4000], np.array([tone(3)]))
    at = result["sweep"]["frequencies"].index(3 / STEPS)
    gains, firing = [], []
    for phase in (0.125, 0.375, 0.625, 0.875):
        x = math.sqrt(2) * tone(3, phase)
        slow, fast = np.array(response(x, 0.75, 4000 / SCALE)), np.array(response(x, 0.25, 2100 / SCALE))
        sums = [
            sum(v * cmath.exp(-6j * math.pi * t / STEPS) for t, v in enumerate(b))
            for b in (fast, slow - fast, x - slow)
        ]
        gains.append([abs(total) / (math.sqrt(2) * STEPS / 2) for total in sums])
        firing.append([np.mean(fast > 0), np.mean(slow > 0)])
    assert [by[at] for by in result["sweep"]["gains"]] == pytest.approx(np.mean(gains, axis=0), abs=2e-3)
    assert [by[at] for by in result["sweep"]["firing"]] == pytest.approx(np.mean(firing, axis=0))
    assert result["decays"] == {"initial": [0.9, 0.3], "learned": [[0.25], [0.75]], "out_of_order": 1}


def test_a_report_has_the_models_decays(model, net):
    report = net.report(waves())
    (study,) = report.content["fsse"]
    assert np.array(study["decays"]["learned"]) == pytest.approx(model.module.fsse.decay.detach().numpy(), abs=2**-12)
    assert study["windows"] == report.content["windows"]
    assert "G2 - G1" in repr(report)
