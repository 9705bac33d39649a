"""The reservoir's steps. They wait on memory, so a spike reads its row of synapses once, to learn and to deliver."""

from dataclasses import replace
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from neurofc.export import ops
from neurofc.export.fixed import DECAY_BITS, STATE_BITS, largest
from neurofc.export.ops.reservoir import (
    FULL_WEIGHT,
    INHIBITORY_GAIN,
    INPUT_GAIN,
    PAIRING_STEPS,
    REFRACTORY,
    THRESHOLD,
    TRACE_KEPT,
    TRACE_ONE,
)
from neurofc.hardware_sim.kernels import kernel
from neurofc.hardware_sim.kernels.integers import i32

Memory = dict[str, np.ndarray]

u8: Any = np.uint8
u16: Any = np.uint16
i16: Any = np.int16
STATE_LIMIT = largest(STATE_BITS)
ROWS_IN_16_BITS = 256  # of 8-bit weights
STATE = {"weight": i16, "history": np.int8, "membrane": i32, "arriving": i32, "trace": i16, "at_spike": i16}


def memory_of(op: ops.Reservoir) -> Memory:
    """All that its steps change, as they start."""
    return {name: getattr(op, name).astype(kind) for name, kind in STATE.items()}


def snapshot(op: ops.Reservoir, memory: Memory) -> ops.Reservoir:
    """The op that starts where `memory` stands."""
    state: dict[str, Any] = {name: memory[name].copy() for name in STATE}
    return replace(op, **state)


class Stepper:
    """Its kernels allocate nothing and call no NumPy function, which keeps their first compilation short."""

    def __init__(self, op: ops.Reservoir) -> None:
        self._op, self._blocks, places = op, op.blocks.astype(np.int8), op.blocks.shape[1]
        self._neurons = op.input_weight.astype(np.int8), op.decay.astype(i32), op.rest.astype(i32)
        by_block = -(-op.neurons // places), places
        self._work = np.zeros(by_block, i16), *np.zeros((2, *by_block), u16), *np.zeros((3, places), u16)

    def __call__(self, x: np.ndarray, memory: Memory) -> np.ndarray:
        """Spikes [steps, neurons] for input spikes [steps, width]. It updates `memory` in place."""
        op, (weight, history, membrane, arriving, trace, at_spike) = self._op, (memory[name] for name in STATE)
        history, trace, at_spike = history.view(u8), trace.view(u16), at_spike.view(u16)
        spikes, age = np.concatenate([np.empty((len(x), op.neurons), u8), history]), _ages(history)
        for step, inputs in enumerate(x):
            recent, side = spikes[len(x) - 1 - step :], op.excitatory  # latest first
            traces = _fire(inputs, *self._neurons, age, membrane, arriving, trace, recent[0])
            fired, rates = recent[0].view(bool), (op.potentiation, op.depression)
            rates = (0, max(rates)) if op.has_run_away(traces) else rates
            due = (fired[:side] | (age[:side] == PAIRING_STEPS)).nonzero()[0]
            held = self._blocks, weight, recent, age, trace, at_spike, *rates, *self._work, arriving
            _send(due[age[due].argsort(kind="stable")], 1, side * op.learns, *held)
            _send(side + fired[side:].nonzero()[0], INHIBITORY_GAIN, 0, *held)
            _note_spikes(recent[0], age, trace, at_spike)
        history[:] = spikes[:PAIRING_STEPS]
        return spikes[len(x) - 1 :: -1]


def _ages(history: np.ndarray) -> np.ndarray:
    """The steps since each neuron fired, or one more than the history holds."""
    return PAIRING_STEPS + 1 - (history * np.arange(PAIRING_STEPS, 0, -1, dtype=np.uint8)[:, None]).max(axis=0)


@kernel
def _fire(
    inputs: np.ndarray,
    input_weight: np.ndarray,
    decay: np.ndarray,
    rest: np.ndarray,
    age: np.ndarray,
    membrane: np.ndarray,
    arriving: np.ndarray,
    trace: np.ndarray,
    fired: np.ndarray,
) -> int:
    """Also decays the traces, and gives their sum."""
    for i in range(len(inputs)):
        for j in range(len(fired) * (inputs[i] != 0)):
            arriving[j] = i32(arriving[j] + i32(input_weight[i, j] * INPUT_GAIN))
    for j in range(len(fired)):
        v = rest[j] + ((membrane[j] - rest[j]) * decay[j] >> DECAY_BITS) + arriving[j]
        v = max(v, -STATE_LIMIT) if age[j] > REFRACTORY else 0
        fired[j], membrane[j], arriving[j] = v >= THRESHOLD, 0 if v >= THRESHOLD else v, 0
    traces = 0
    for j in range(len(fired)):
        trace[j] = _scaled(trace[j], u16(TRACE_KEPT))
        traces += trace[j]
    return traces


@kernel
def _note_spikes(fired: np.ndarray, age: np.ndarray, trace: np.ndarray, at_spike: np.ndarray) -> None:
    for j in range(len(fired)):
        raised = min(trace[j] + TRACE_ONE, FULL_WEIGHT)
        trace[j], at_spike[j] = raised if fired[j] else trace[j], raised if fired[j] else at_spike[j]
        age[j] = 1 if fired[j] else min(age[j], PAIRING_STEPS) + 1


@kernel
def _send(
    due: np.ndarray,
    gain: int,
    learners: int,
    blocks: np.ndarray,
    weight: np.ndarray,
    recent: np.ndarray,
    age: np.ndarray,
    trace: np.ndarray,
    at_spike: np.ndarray,
    potentiation: int,
    depression: int,
    sums: np.ndarray,
    paired: np.ndarray,
    losses: np.ndarray,
    rates: np.ndarray,
    up: np.ndarray,
    down: np.ndarray,
    arriving: np.ndarray,
) -> None:
    """Update the `due` rows' synapses to the first `learners` neurons, and deliver those rows that fire.

    Rows come by age, so that `paired`, the equation's c, only grows back in time. Work is by block, then place.
    """
    places, back = len(rates), 0
    all_sums, all_paired, all_losses = sums.ravel(), paired.ravel(), losses.ravel()
    for j in range(learners):
        all_paired[j], all_losses[j] = 0, trace[j] * depression >> 12
    for n in range(len(due)):
        i, following = np.uint64(due[n]), due[min(n + 1, len(due) - 1)] * places
        for k in range(following, following + places, 32):
            _prefetch(weight, k)
            _prefetch(blocks, k)
        if learners:
            while back < min(age[i], PAIRING_STEPS):
                back += 1
                for j in range(learners):
                    spike = u16(recent[np.uint64(back), j] * TRACE_ONE)
                    all_paired[j] = u16(_scaled(all_paired[j], u16(TRACE_KEPT)) + spike)
            rate = (at_spike[i] * potentiation >> 8) * (age[i] <= PAIRING_STEPS)
            for k in range(places):  # the rate as an array, since LLVM widens products with one number to 64 bits
                rates[k], up[k], down[k] = rate, 0, 0
            for block in range(-(-learners // places)):
                for k in range(places):
                    here = u16(0xFFFF) if u8(blocks[i, k] - block) == 0 else u16(0)
                    up[k], down[k] = up[k] | (paired[block, k] & here), down[k] | (losses[block, k] & here)
            for k in range(places * (1 - recent[0, i])):
                down[k] = 0
            for k in range(places):
                w = u16(weight[i, k])
                weight[i, k] = w + _scaled(u16(FULL_WEIGHT - w), _scaled(up[k], rates[k])) - _scaled(w, down[k])
        for block in range(len(sums) * recent[0, i]):
            for k in range(places):
                here = i16(-1) if u8(blocks[i, k] - block) == 0 else i16(0)
                sums[block, k] = i16(sums[block, k] + i16(i16(weight[i, k] >> 8) & here))
        if (n + 1) % ROWS_IN_16_BITS == 0 or n + 1 == len(due):
            for j in range(len(arriving)):
                arriving[j], all_sums[j] = i32(arriving[j] + i32(all_sums[j] * i32(gain))), 0


@kernel
def _scaled(value: int, share: int) -> int:
    """By a share of 65536."""
    return u16(np.uint32(np.uint32(value) * np.uint32(share)) >> np.uint32(16))


@intrinsic
def _prefetch(_: Any, array: Any, at: Any) -> Any:
    """Ask for the cache line at a flat offset. Rows are too short for the processor to see them coming."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address, number = (
            builder.gep(context.make_array(array)(context, builder, args[0]).data, args[1:]),
            ir.IntType(32),
        )
        address = builder.bitcast(address, ir.IntType(8).as_pointer())
        kind = ir.FunctionType(ir.VoidType(), [address.type, number, number, number])
        builder.call(
            builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind), [address, *map(number, (0, 2, 1))]
        )

    return numba.void(array, at), generate
