"""The paper's equations in plain Python integers, a window and a value at a time. Nothing here calls the product."""

import math
from fractions import Fraction

import numpy as np


def nearest(value):
    return math.floor(Fraction(value) + Fraction(1, 2))


def saturated(value, bits):
    return max(1 - 2 ** (bits - 1), min(value, 2 ** (bits - 1) - 1))


def gated_lif(x, decay, threshold):
    """Eq. 5-6 for one channel and branch, with six fractional bits of state."""
    membrane, fired, out = 0, False, []
    for value in x.tolist():
        leaked = nearest(Fraction(int(decay), 4096) * membrane)
        membrane = saturated(leaked + 64 * value - 64 * int(threshold) * fired, 24)
        fired = membrane >= 64 * int(threshold)
        out.append(saturated(nearest(Fraction(membrane, 64)), 16) if fired else 0)
    return out


def projection(op, *inputs):
    """For one lane: inputs of [steps, width]."""
    total = op.bias.astype(object)
    for x, weight in zip(inputs, op.weights, strict=True):
        for step, values in enumerate(x.astype(object)):
            total = total + values @ weight[step % len(weight)].astype(object)
    scaled = (Fraction(saturated(a, 24) * int(gain), 2**op.shift) for a, gain in zip(total, op.gain, strict=True))
    return [saturated(nearest(value), 16) for value in scaled]


def mask(op, z):
    """Eq. 10-14 as printed, with their divisions, for z [lanes, width]."""
    relations = []
    for row in z.astype(object):
        parts = [nearest(Fraction(v, 2**op.fourier_shift)) for v in row @ op.fourier.astype(object)]
        half = len(parts) // 2
        spectrum = np.array([math.isqrt(re**2 + im**2) for re, im in zip(parts[:half], parts[half:], strict=True)])
        sums = spectrum.clip(max=32767).astype(object) @ op.weight.astype(object)
        relations.append(np.array([saturated(nearest(Fraction(v, 2**op.shift)), 16) for v in sums], object))
    kept = np.eye(len(z), dtype=bool)
    for i, own in enumerate(relations):
        affinity = {j: Fraction(1, ((own - r) ** 2).sum() + op.epsilon) for j, r in enumerate(relations) if j != i}
        for j, a in affinity.items():
            kept[i, j] = min(Fraction(op.gamma, 4096) * a / max(affinity.values()), 1) > Fraction(op.eta, 4096)
    return kept


def heads_of(qkv, heads):
    """q, k and v as [heads, steps, lanes, head width], from [lanes, steps, 3 * width]."""
    return qkv.astype(np.int64).reshape(*qkv.shape[:2], 3, heads, -1).transpose(2, 3, 1, 0, 4)


def attention(op, qkv, kept):
    """Eq. 16, with the whole score matrix."""
    q, k, v = heads_of(qkv, op.heads)
    out = (op.gain * (q @ k.swapaxes(-1, -2)) * kept) @ v
    return out.transpose(2, 1, 0, 3).reshape(*qkv.shape[:2], -1).clip(-32767, 32767)


def unpacked(mask_bytes):
    """[lanes, 1, bytes] as [lanes, lanes]."""
    return np.unpackbits(mask_bytes[:, 0], axis=1, count=len(mask_bytes), bitorder="little").astype(bool)


def live_pairs(kept, tile):
    """Which pairs lie in a tile that holds a kept one, and how many tiles do and do not."""
    pairs, starts = np.zeros_like(kept), range(0, len(kept), tile)
    tiles = [np.s_[i : i + tile, j : j + tile] for i in starts for j in starts]
    for block in tiles:
        pairs[block] = kept[block].any()
    live = sum(bool(kept[block].any()) for block in tiles)
    return pairs, live, len(tiles) - live


def sliced(x, weight, global_weight, slices):
    """HSPSN's four steps for one neuron's input, with alpha already in the global matrix: the potentials."""
    length = len(weight)
    padded = [0] * (slices * length - len(x)) + list(x)
    parts = [padded[n * length : (n + 1) * length] for n in range(slices)]
    shared = 0 if global_weight is None else global_weight @ padded[::slices]
    return np.concatenate([weight @ part + shared for part in parts])[-len(x) :]


def reservoir(op, x):
    """From rest, for input spikes [steps, width]: its spikes, its membranes, and the last weights by synapse."""
    n, places = op.blocks.shape
    w = {(i, int(b) * places + k): int(op.weight[i, k]) for (i, k), b in np.ndenumerate(op.blocks) if b >= 0}
    rest, v, arriving, trace = op.rest.tolist(), op.membrane.tolist(), [0] * n, [0] * n
    last, then, spikes, membranes = {}, {}, [], []
    for t, drive in enumerate((32 * x.astype(int) @ op.input_weight).tolist()):
        for j in range(n):
            v[j] = rest[j] + (v[j] - rest[j]) * int(op.decay[j]) // 4096 + drive[j] + arriving[j]
            v[j] = 0 if t - last.get(j, -9) <= 2 else saturated(v[j], 24)
        fired, trace = [value >= 6400 for value in v], [y * 62340 // 65536 for y in trace]
        up, down = op.potentiation, op.depression
        up, down = (0, max(up, down)) if sum(trace) > 5 * 4096 * n else (up, down)
        arriving = [0] * n
        for (i, j), weight in w.items():
            age = t - last.get(i, -999)
            if max(i, j) < op.excitatory and (fired[i] or age == 100):
                paired = 0
                for past in reversed(spikes[-age:]) if age <= 100 else ():
                    paired = paired * 62340 // 65536 + 4096 * past[j]
                w[i, j] += (32767 - weight) * (paired * (then.get(i, 0) * up // 256) // 65536) // 65536
                w[i, j] -= weight * (trace[j] * down // 4096) // 65536 * fired[i]
            arriving[j] += w[i, j] // 256 * fired[i] * (1 if i < op.excitatory else 4)
        for j in np.flatnonzero(fired).tolist():
            v[j], trace[j], last[j], then[j] = 0, trace[j] + 4096, t, trace[j] + 4096
        spikes.append(fired)
        membranes.append(list(v))
    return np.array(spikes), np.array(membranes), w
