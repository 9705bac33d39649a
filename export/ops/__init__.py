"""The ops that a deployed network is made of.

Equations are for one lane and one window; all state but a `Remembering` op's starts each window at zero. `sat(x, n)`
saturates to n signed bits, and `x >>> n` is a right shift that rounds halves up.
"""

from neurofc.export.ops.base import Op, Place
from neurofc.export.ops.boundary import Boundary, Changes, CycleTable, Dequantise, Moments, Quantise
from neurofc.export.ops.hspsn import Add, FullAttention, Linear, Sliced
from neurofc.export.ops.neurons import Cuba, Delta, Neuron, Sigma, SigmaDelta
from neurofc.export.ops.reservoir import Probe, Remembering, Reservoir
from neurofc.export.ops.spikelite import Attention, ChannelMask, GatedLif, Projection, Repeat
from neurofc.export.ops.stock import Conv, Dense, Layer, Neurons

OPS: dict[str, type[Op]] = {
    op.__name__: op
    for op in (
        Moments,
        Quantise,
        Dequantise,
        CycleTable,
        Changes,
        GatedLif,
        Projection,
        Repeat,
        ChannelMask,
        Attention,
        Linear,
        Sliced,
        FullAttention,
        Add,
        Reservoir,
        Probe,
        Neurons,
        Dense,
        Conv,
    )
}
