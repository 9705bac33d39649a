"""A forecast as a figure: a panel for each column, with its look-back and its interval."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

if TYPE_CHECKING:
    from neurofc.forecasting import Forecast

MOST_PANELS = 12


def draw(forecast: "Forecast") -> Figure:
    names, before, after = forecast.columns[:MOST_PANELS], forecast.history_times, forecast.times
    figure = Figure(figsize=(10, 1.2 + 1.8 * len(names)), dpi=120, layout="constrained")
    panels = figure.subplots(len(names), sharex=True, squeeze=False)[:, 0]
    if before is None or after is None:
        after = np.array(forecast.rows) + 1
        before = after[0] + np.arange(-len(forecast.history), 0)
        panels[-1].set_xlabel("row")
    else:
        panels[-1].xaxis.set_major_locator(ticks := AutoDateLocator(after.tz))
        panels[-1].xaxis.set_major_formatter(ConciseDateFormatter(ticks, after.tz, show_offset=False))
        panels[-1].set_xlabel(f"forecast from {after[0]} to {after[-1]}")
    for column, (name, panel) in enumerate(zip(names, panels, strict=True)):
        panel.plot(before, forecast.history[:, column], ".-", color="0.3", linewidth=1, markersize=2, label="observed")
        panel.plot(after, forecast.values[:, column], ".-", color="C0", markersize=3, label="forecast")
        if forecast.lower is not None and forecast.upper is not None:
            bounds, label = (forecast.lower[:, column], forecast.upper[:, column]), f"{forecast.level:.0%} interval"
            panel.fill_between(after, *bounds, color="C0", alpha=0.2, linewidth=0, label=label)
            if len(after) == 1:  # a band of one step has no area
                panel.vlines(after, *bounds, color="C0", alpha=0.2, linewidth=6)
        panel.set_title(name, loc="left", fontsize="medium", parse_math=False)
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.25)
    shown = f" (the first {len(names)} of {len(forecast.columns):,} columns)" * (len(names) < len(forecast.columns))
    figure.suptitle("\n".join([forecast.summary + shown, *forecast.notes]), fontsize="medium")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    return figure
