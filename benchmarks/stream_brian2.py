"""The reservoir in network.npz, in Brian2's fastest mode. stream.py runs this, and reads the seconds and the spikes."""

import brian2 as b
import numpy as np

if __name__ == "__main__":
    net, tick = dict(np.load("network.npz")), b.ms
    b.set_device("cpp_standalone")
    b.defaultclock.dt = tick
    neurons = b.NeuronGroup(
        len(net["rest"]),
        """dv/dt = (rest - v) * leak / ms : 1 (unless refractory)
        dtrace/dt = -trace / (20 * ms) : 1  # in the neuron, which is far quicker than in each synapse
        rest : 1 (constant)
        leak : 1 (constant)""",
        threshold="v >= 1",
        reset="v = 0; trace += 1",
        refractory=3 * tick,  # which counts the step of the spike
        method="euler",
    )
    neurons.v = neurons.rest = net["rest"]
    neurons.leak = 1 - net["decay"]
    steps, channels = np.nonzero(net["x"])
    encoder = b.SpikeGeneratorGroup(net["x"].shape[1], channels, steps * tick, when="start")
    plastic = b.Synapses(
        neurons,
        neurons,
        "w : 1",
        on_pre="v_post += w; w -= 0.001 * w * trace_post",
        on_post="w += 0.001 * (0.02 - w) * trace_pre",
    )
    fixed, inputs = (b.Synapses(source, neurons, "w : 1", on_pre="v_post += w") for source in (neurons, encoder))
    learns = np.maximum(net["source"], net["target"]) < net["excitatory"]
    for synapses, which in ((plastic, learns), (fixed, ~learns)):
        synapses.connect(i=net["source"][which], j=net["target"][which])
        synapses.w = net["weight"][which]
    sources, targets = np.nonzero(net["input_weight"])
    inputs.connect(i=sources, j=targets)
    inputs.w = net["input_weight"][sources, targets]
    for synapses in (plastic, fixed, inputs):  # after the leak and before the threshold, as ours
        synapses.pre.when = "before_thresholds"
    spikes = b.SpikeMonitor(neurons, record=False)
    b.run(len(net["x"]) * tick)
    print(b.device._last_run_time, spikes.num_spikes)
