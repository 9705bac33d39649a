"""Bit widths and the fixed-point conventions that every op shares."""

WEIGHT_BITS = 8
PAYLOAD_BITS = 16  # a graded message
STATE_BITS = 24  # currents, voltages, and the accumulators of custom nodes
LIF_INPUT_BITS = 16  # what a stock neuron takes in one step

DECAY_BITS = 12
DECAY_ONE = 1 << DECAY_BITS
STATE_SHIFT = 6  # a neuron's state has this many more fractional bits than its input

DELTA_SHIFT = 12  # a sigma-delta neuron's state has this many more fractional bits than its threshold and bias

SLAYER_SCALE = 64  # integer weights, inputs and thresholds to one real unit, by default

BIAS_BITS = 13
LONGEST_DELAY = 62
THRESHOLD_BITS = 17  # unsigned
NEVER_FIRES = (1 << THRESHOLD_BITS) - 1

GAIN_BITS = 16  # the multiplier that rescales a custom node's sum


def largest(bits: int) -> int:
    """The largest signed integer of this width. Saturation is symmetric: it stops at plus or minus this."""
    return (1 << (bits - 1)) - 1
