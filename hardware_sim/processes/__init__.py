"""Our Lava Processes. Each takes its op and the `Signal` of each input, and works in any Lava program.

Lava executes every file that lies beside a Process, so this package holds Processes and nothing else.
"""

from neurofc.export import lava_compat

lava_compat.enable()

from neurofc.hardware_sim.processes.buffered import Buffered  # noqa: E402
from neurofc.hardware_sim.processes.fsse import FSSE, Projection  # noqa: E402
from neurofc.hardware_sim.processes.reservoir import Probe, Reservoir  # noqa: E402
from neurofc.hardware_sim.processes.ssca import SSCA, Attention, ChannelMask, Repeat  # noqa: E402

__all__ = ["FSSE", "SSCA", "Attention", "Buffered", "ChannelMask", "Probe", "Projection", "Repeat", "Reservoir"]
