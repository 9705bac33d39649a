"""Whether SSCA pays on each known data set of several targets that is here, from validation losses alone.

python benchmarks/choose_ssca.py [DATA ...]
"""

import statistics
import sys

import neurofc
from neurofc.data.known import KNOWN

SEEDS = 0, 1
WORTH = 0.015  # SSCA more than doubles the energy, so it has to lower the loss by more than this


def validation_mae(data: str, ssca: bool) -> float:
    runs = (neurofc.train(data, horizon=96, seed=seed, ssca=ssca, progress=False) for seed in SEEDS)
    return statistics.mean(min(epoch["mae"] for epoch in run.card.training["validation"]) for run in runs)


if __name__ == "__main__":
    print("| Data | Without SSCA | With SSCA | Change | Default |\n|---|---|---|---|---|")
    for data in sys.argv[1:] or [
        known.name for known in KNOWN.values() if known.find() and known.shape[1] > 1 and not known.predict
    ]:
        off, on = (validation_mae(data, ssca) for ssca in (False, True))
        choice = "on" if on < (1 - WORTH) * off else "off"
        print(f"| {data} | {off:.4f} | {on:.4f} | {on / off - 1:+.1%} | {choice} |", flush=True)
