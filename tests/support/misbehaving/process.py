"""In a package of its own, since Lava executes a Process's neighbours."""

from lava.magma.core.model.py.model import PyLoihiProcessModel
from lava.magma.core.process.ports.ports import InPort, OutPort
from lava.magma.core.process.process import AbstractProcess
from lava_jobs import act

from neurofc.hardware_sim.processes import base


class Link(AbstractProcess):
    def __init__(self, name, how):
        super().__init__(name=name, how=how)
        self.a_in, self.a_out = InPort((1,)), OutPort((1,))


@base.cpu_model_of(Link)
class LinkModel(PyLoihiProcessModel):
    a_in, a_out = base.DENSE_IN, base.DENSE_OUT

    def __init__(self, proc_params):
        super().__init__(proc_params)
        act({"init": "raise", "die at once": "die"}.get(proc_params["how"]))

    def run_spk(self):
        if self.time_step == 3:
            act(self.proc_params["how"])
        self.a_out.send(self.a_in.recv())
