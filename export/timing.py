"""How stock Lava must be driven so that every sample starts from rest, and a program that does it."""

from collections.abc import Sequence

from neurofc.export import lava_compat, ops
from neurofc.export.fixed import PAYLOAD_BITS
from neurofc.export.graph import Graph
from neurofc.export.signals import Kind, Signal

_STATE = {ops.Delta: ("act", "residue"), ops.SigmaDelta: ("sigma", "act", "residue"), ops.Sigma: ("sigma",)}


def message_bits(x: Signal) -> int:
    """netx's default, 0, would turn every payload into a 1."""
    return 0 if x.kind is Kind.SPIKES else PAYLOAD_BITS


def reset_offset(output: Signal) -> int:
    """For netx's reset of CUBA neurons, which counts steps from 1."""
    return output.start + 1


def cleared(layer: ops.Layer, x: Signal) -> dict[str, int]:
    """The variables of a netx block that netx never resets, each with a step at whose end it must be zeroed."""
    before_start = layer.output(x).start - 1
    variables = {f"neuron.{name}": before_start for name in _STATE.get(type(layer.neuron), ())}
    if isinstance(layer, ops.Dense) and layer.recurrent is not None:
        variables["synapse_rec.a_buff"] = before_start
    if layer.shifted or (isinstance(layer, ops.Dense) and layer.delayed):
        variables["synapse.a_buff" if isinstance(layer, ops.Dense) else "synapse.a_buf"] = x.start - 1
    return variables


def netx_options(graph: Graph) -> dict[str, int]:
    """For `netx.hdf5.Network` on a chain's file."""
    options = {"input_message_bits": message_bits(*graph.inputs_of(graph.layers[0]))}
    if any(isinstance(getattr(node.op, "neuron", None), ops.Cuba) for node in graph.layers):
        options |= {"reset_interval": graph.period, "reset_offset": graph.signals[graph.layers[0].name].start}
    return options


def stock_program(
    graph: Graph, path: str, before: Sequence[str], after: Sequence[str], layers: int | None = None
) -> str:
    """Runs a chain's file in stock Lava, from input.npy to output.npy.

    The lines `before` turn x into integers [samples, *port shape, steps], and those `after` take y from the same form.
    """
    chain = [(node.op, graph.inputs_of(node)[0], graph.signals[node.name]) for node in graph.layers]
    (first, _, opening), out = chain[0], chain[-1][2]
    options = {**netx_options(graph), **({"num_layers": layers} if layers else {})}
    arguments = ", ".join(
        f"{name}={'period' if name == 'reset_interval' else value}" for name, value in options.items()
    )
    arguments += ", input_shape=x.shape[1:4]" if isinstance(first, ops.Conv) else ""
    binary = graph.inputs_of(graph.layers[0])[0].kind is Kind.SPIKES
    check = (
        'np.isin(x, (0, 1)).all(), "it takes spikes"' if binary else '(x == np.rint(x)).all(), "Lava would truncate"'
    )
    resets = []
    for index, (layer, arriving, leaving) in enumerate(chain):
        assert isinstance(layer, ops.Layer)
        if isinstance(layer.neuron, ops.Cuba) and leaving.start != opening.start + index:
            resets.append(f'net.layers[{index}].neuron.proc_params.overwrite("reset_offset", {reset_offset(leaving)})')
        for variable, step in cleared(layer, arriving).items():
            resets.append(f"io.reset.Reset(interval=period, offset={step}).connect_var(net.layers[{index}].{variable})")
    if out.kind is Kind.STATE:
        sink = ["sink = io.sink.Read(buffer=total)", "sink.connect_var(net.out_layer.neuron.v)"]
    else:
        sink = ["sink = io.sink.RingBuffer(shape=net.out.shape, buffer=total)", "net.out.connect(sink.a_in)"]
    gap = [f"x = np.concatenate([x, 0 * x[..., :{graph.gap}]], axis=-1)  # a step in which to empty the delays"]
    lines = [
        "# The next line is for Python 3.11 and later. That file needs nothing else of neurofc's.",
        f'import runpy; runpy.run_path({lava_compat.__file__!r}, run_name="__main__")',
        "import numpy as np",
        "from lava.lib.dl import netx",
        "from lava.magma.core.run_conditions import RunSteps",
        "from lava.magma.core.run_configs import Loihi2SimCfg",
        "from lava.proc import io",
        "",
        *before,
        f"assert {check}",
        "steps = x.shape[-1]",
        *gap * graph.gap,
        f"period, lag = x.shape[-1], {out.start}",
        "total = len(x) * period + lag",
        f"net = netx.hdf5.Network({path!r}, {arguments})",
        *resets,
        "source = io.source.RingBuffer(data=np.concatenate(x, axis=-1).astype(int))",
        f"source.s_out.connect({'net.in_layer.neuron.a_in' if isinstance(first, ops.Neurons) else 'net.inp'})",
        *sink,
        'net.run(RunSteps(total), Loihi2SimCfg(select_tag="fixed_pt"))',
        "y = np.stack(np.split(sink.data.get()[..., lag:], len(x), axis=-1))[..., :steps]",
        "net.stop()",
        *after,
        'np.save("output.npy", y)',
    ]
    return "\n".join(lines) + "\n"
