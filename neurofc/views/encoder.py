"""The part of a report on FSSE's frequencies."""

from statistics import fmean

from neurofc.views.blocks import Figure, Heading, Json, View, number, table
from neurofc.words import many


def encoder(study: Json) -> View:
    decays = study["decays"]
    branches = [
        [f"{first:.3f}", f"{fmean(learned):.3f}", f"{min(learned):.3f} to {max(learned):.3f}"]
        for first, learned in zip(decays["initial"], decays["learned"], strict=True)
    ]
    rows = (
        [name, number(centroid, ".3f"), *branch]
        for name, centroid, branch in zip(
            component_names(study), study["spectra"]["centroids"], [*branches, ["-"] * 3], strict=True
        )
    )
    header = ["component", "centroid", "branch's first decay", "learned, mean", "over channels"]
    return [
        Heading("Frequencies in FSSE"),
        f"Gk is what branch k sends, and X the input. Spectra are of {many(study['windows'], 'test window')}. "
        f"In {decays['out_of_order']:.0%} of the channels the branches have left their slow-to-fast order.",
        Figure("encoder_plots.frequencies", "A sweep of sinusoids, the spectra on test windows, and the decays", study),
        table("Spectral centroids, in cycles a step, and decays", header, rows),
    ]


def component_names(study: Json) -> list[str]:
    sent = [*(f"G{branch}" for branch in range(1, len(study["decays"]["initial"]) + 1)), "X"]
    return [sent[0], *(f"{sent[k]} - {sent[k - 1]}" for k in range(1, len(sent)))]
