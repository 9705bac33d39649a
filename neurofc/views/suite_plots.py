"""The figure of a suite."""

from itertools import cycle

from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

from neurofc.views.blocks import Json
from neurofc.views.plots import PALETTE, shortened

LONG_NAME = 36  # characters; three longer ones are wider than the page


def against_energy(canvas: Canvas, scored: tuple[str, list[Json]]) -> None:
    """What has a score and no energy is a level line."""
    (score, panels), handles = scored, {}
    names = dict.fromkeys(name for panel in panels for points in panel["points"].values() for name in points)
    colour, columns = dict(zip(names, cycle(PALETTE))), min(len(panels), 3)
    rows, abreast = -(-len(panels) // columns), 2 if max(map(len, names), default=0) > LONG_NAME else 3
    canvas.set_figheight(0.9 + 2.3 * rows + 0.2 * (len(names) // abreast))
    for index, panel in enumerate(panels):
        axes = canvas.add_subplot(rows, columns, index + 1)
        for kind, points in panel["points"].items():
            for name, (uj, value) in ((name, point) for name, point in points.items() if point[1] is not None):
                if uj:
                    marker, fill = ("o", colour[name]) if kind == "models" else ("s", "none")
                    (handles[name],) = axes.plot(uj * 1e-6, value, marker, color=colour[name], mfc=fill, ms=7)
                else:
                    handles[name] = axes.axhline(
                        value, color=colour[name], lw=1, ls="--" if kind == "published" else ":"
                    )
        axes.set(xscale="log", title=shortened(panel["title"]), ylabel=None if index % columns else score)
        axes.margins(0.15)
        low, high = axes.get_xlim()
        axes.set_xlim(low / 1.5, high * 1.5)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 15 * low else (1,)))
        axes.xaxis.set(major_formatter=EngFormatter("J"), minor_formatter=NullFormatter())
    if handles:
        canvas.legend(handles.values(), map(shortened, handles), loc="outside upper center", ncols=abreast)
