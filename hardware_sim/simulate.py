"""The engine's handler for each op: from the op and its input signals to a function over batches of windows.

The function takes a value for each input. A stock layer's also takes its `state`, which it reads and updates,
and a `Remembering` op's takes the run's `memory` likewise.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, singledispatch

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from neurofc.export import ops
from neurofc.export.fixed import PAYLOAD_BITS, STATE_BITS
from neurofc.export.signals import Signal
from neurofc.hardware_sim.kernels import boundary, fsse, hspsn, reservoir, ssca
from neurofc.hardware_sim.kernels.integers import Gauges, gauge, saturate
from neurofc.hardware_sim.kernels.neurons import Population, State
from neurofc.hardware_sim.kernels.synapses import ConvSynapses, DenseSynapses

Result = tuple[np.ndarray, Gauges]
Simulator = Callable[..., Result]


@singledispatch
def simulator(op: ops.Op, *inputs: Signal) -> Simulator:
    raise NotImplementedError(f"the engine cannot run {type(op).__name__}")


@simulator.register
def _(op: ops.Moments, *inputs: Signal) -> Simulator:
    return lambda window: (boundary.moments(window, op.epsilon), {})


@simulator.register
def _(op: ops.Quantise, *inputs: Signal) -> Simulator:
    def run(window: np.ndarray, moments: np.ndarray) -> Result:
        rounded = boundary.quantise(window.reshape(*window.shape[:2], -1), moments, op.gain, op.offset)
        out, payload = saturate(rounded, PAYLOAD_BITS)
        if op.frame_steps:
            return np.pad(out[:, :, None], ((0, 0), (0, 0), (0, op.frame_steps - 1), (0, 0))), {"payload": payload}
        if op.gather is not None:
            gathered = out.reshape(window.shape)[:, op.gather].transpose(0, 1, 3, 2, 4)
            return np.ascontiguousarray(gathered).reshape(*gathered.shape[:3], -1), {"payload": payload}
        return out.reshape(window.shape), {"payload": payload}

    return run


@simulator.register
def _(op: ops.Dequantise, *inputs: Signal) -> Simulator:
    def run(x: np.ndarray, moments: np.ndarray, window: np.ndarray | None = None) -> Result:
        if window is not None:
            moments = moments.copy()
            moments[:, :, 0, 0] += op.hedge * (window[:, :, -1, 0] - moments[:, :, 0, 0])
        x = x if op.columns is None else x.take(op.columns, 3)
        return boundary.dequantise(x if op.source is None else x.take(op.source, 1), moments, op.gain, op.offset), {}

    return run


@simulator.register
def _(op: ops.CycleTable, *inputs: Signal) -> Simulator:
    (lanes, period), lookback = op.table.shape, inputs[0].steps - 1
    steps = np.arange(period + inputs[1].width) if inputs[1:] else np.arange(-lookback, period)
    by_phase = sliding_window_view(op.table.astype(np.float32)[:, steps % period], len(steps) - period, axis=1)

    def run(window: np.ndarray, forecast: np.ndarray | None = None) -> Result:
        cycle = by_phase[np.arange(lanes), (window[:, :, -1, 0] % period).astype(np.int64)]
        return window[:, :, :-1] - cycle[..., None] if forecast is None else forecast + cycle[:, :, None], {}

    return run


@simulator.register
def _(op: ops.Changes, *inputs: Signal) -> Simulator:
    def run(x: np.ndarray) -> Result:
        levels = (x.astype(np.int32) + op.step // 2) // op.step
        out, payload = saturate(np.diff(levels, axis=2, prepend=np.int32(0)) * op.step, PAYLOAD_BITS)
        return out, {"payload": payload}

    return run


@simulator.register
def _(op: ops.GatedLif, *inputs: Signal) -> Simulator:
    def run(x: np.ndarray) -> Result:
        rows = x.reshape(-1, x.shape[2])
        events, gauges = fsse.gated_lif(op, rows, np.zeros((op.decay.shape[1], len(rows)), np.int32))
        return events.reshape(*x.shape[:3], -1), gauges

    return run


@simulator.register
def _(op: ops.Projection, *inputs: Signal) -> Simulator:
    projector = fsse.Projector(op, inputs)

    def run(*values: np.ndarray) -> Result:
        terms = (projector.term(which, x.reshape(-1, *x.shape[2:])) for which, x in enumerate(values))
        out, gauges = projector.finish(*terms)
        return out.reshape(*values[0].shape[:2], 1, -1), gauges

    return run


@simulator.register
def _(op: ops.Repeat, *inputs: Signal) -> Simulator:
    return lambda x: (np.repeat(x, op.steps, axis=2), {})


@simulator.register
def _(op: ops.ChannelMask, *inputs: Signal) -> Simulator:
    return ssca.MaskMaker(op)


@simulator.register
def _(op: ops.Attention, *inputs: Signal) -> Simulator:
    return lambda qkv, mask: ssca.attention(op, qkv, mask)[:2]


@simulator.register
def _(op: ops.Linear, *inputs: Signal) -> Simulator:
    projector = fsse.Projector(op, [replace(inputs[0], steps=1)])

    def run(x: np.ndarray) -> Result:
        out, gauges = projector.finish(projector.term(0, x.reshape(-1, 1, x.shape[3])))
        return out.reshape(*x.shape[:3], -1), gauges

    return run


@simulator.register
def _(op: ops.Sliced, *inputs: Signal) -> Simulator:
    return hspsn.SlicedNeurons(op)


@simulator.register
def _(op: ops.FullAttention, *inputs: Signal) -> Simulator:
    return partial(hspsn.full_attention, op)


@simulator.register
def _(op: ops.Add, *inputs: Signal) -> Simulator:
    def run(a: np.ndarray, b: np.ndarray) -> Result:
        out, payload = saturate(np.add(a, b, dtype=np.int32) * op.gain, PAYLOAD_BITS)
        return out, {"payload": payload}

    return run


@simulator.register
def _(op: ops.Reservoir, *inputs: Signal) -> Simulator:
    step = reservoir.Stepper(op)

    def run(x: np.ndarray, memory: State) -> Result:
        spikes = np.empty((*x.shape[:3], op.neurons), np.uint8)
        ends = {name: np.empty((len(x), op.neurons), np.int32) for name in ("membrane", "trace")}
        for window in range(len(x)):
            spikes[window, 0] = step(x[window, 0], memory)
            for name, values in ends.items():
                values[window] = memory[name]
        memory |= {f"each {name}": values for name, values in ends.items()}  # for a probe
        return spikes, {"state": gauge(ends["membrane"], STATE_BITS)}

    return run


@simulator.register
def _(op: ops.Probe, *inputs: Signal) -> Simulator:
    return lambda spikes, memory: (memory[f"each {op.variable}"].take(op.neurons, axis=1)[:, None, None], {})


@simulator.register
def _(op: ops.Neurons, *inputs: Signal) -> Simulator:
    return _layer(op, lambda x, state: x, *inputs)


@simulator.register
def _(op: ops.Dense, *inputs: Signal) -> Simulator:
    return _layer(op, DenseSynapses(op), *inputs)


@simulator.register
def _(op: ops.Conv, *inputs: Signal) -> Simulator:
    return _layer(op, ConvSynapses(op, *inputs), *inputs)


def _layer(op: ops.Layer, synapses: Callable[[np.ndarray, State], np.ndarray], *inputs: Signal) -> Simulator:
    neurons = Population(op, op.output(*inputs).width)

    def run(x: np.ndarray, state: State) -> Result:
        out, gauges = neurons(synapses(x.reshape(-1, *x.shape[2:]), state), state)
        return out.reshape(*x.shape[:3], -1), gauges

    return run
