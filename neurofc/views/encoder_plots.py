"""The figure of FSSE's frequencies."""

from itertools import cycle

import numpy as np
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import NullFormatter

from neurofc.views.blocks import Json
from neurofc.views.encoder import component_names
from neurofc.views.plots import INK, PALETTE


def frequencies(canvas: Canvas, study: Json) -> None:
    canvas.set_figheight(5.6)
    (gain, firing), (power, decay) = canvas.subplots(2, 2)
    names, (sweep, spectra, decays) = component_names(study), (study[key] for key in ("sweep", "spectra", "decays"))
    for k, (name, colour) in enumerate(zip(names, cycle(PALETTE))):
        gain.plot(sweep["frequencies"], sweep["gains"][k], ".-", color=colour, lw=1.2, label=name)
        if (centroid := spectra["centroids"][k]) is not None:
            power.semilogy(spectra["frequencies"], spectra["shares"][k], color=colour, lw=1.2)
            power.axvline(centroid, color=colour, lw=0.8, ls=":")
        if k < len(decays["initial"]):
            learned = decays["learned"][k]
            firing.plot(sweep["frequencies"], sweep["firing"][k], ".-", color=colour, lw=1.2)
            decay.hlines(decays["initial"][k], k + 0.65, k + 1.35, color=INK, lw=1)
            decay.plot(k + 1 + np.linspace(-0.25, 0.25, len(learned) + 2)[1:-1], learned, ".", color=colour)
    gain.set(title="Sweep: gain at the fundamental, by component", xlabel="cycles a step", ylim=(0, None))
    firing.set(title="Sweep: firing probability, by branch", xlabel="cycles a step", ylim=(0, None))
    power.set(title="Test windows: share of power, and centroids", xlabel="cycles a step")
    decay.set(title="Decays: initial as lines, each channel's learned as dots", xlabel="branch", ylim=(0, 1))
    power.yaxis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())
    decay.locator_params("x", integer=True, min_n_ticks=1)
    canvas.legend(loc="outside upper right", ncols=min(len(names), 8))
