"""SpikeLite's rate on Exchange, from three stretches that all lie before the protocol's test rows.

python benchmarks/choose_rate.py

The protocol's 760 validation rows hold 41 windows at horizon 720, which is one draw of a random walk. So two earlier
and longer stretches vote too, each on a model that was trained and selected on the rows before it.
"""

from statistics import geometric_mean

import neurofc

RATES, HORIZONS = (3e-3, 1e-3, 3e-4, 1e-4), (96, 192, 336, 720)
EARLIER = (2700, 760, 1300), (3900, 760, 1410)


def validation_mse(rate: float, horizon: int) -> float:
    epochs = neurofc.train("Exchange", horizon=horizon, lr=rate, progress=False).card.training["validation"]
    return min(epochs, key=lambda epoch: epoch["mae"])["mse"]


def earlier_mse(rate: float, horizon: int, split: tuple[int, ...]) -> float:
    rows = neurofc.read("Exchange").values[: sum(split)]
    return neurofc.train(rows, horizon=horizon, split=split, lr=rate, progress=False).describe()["metrics"]["mse"]


if __name__ == "__main__":
    spans = [f"Rows {sum(split[:2]) + 1:,} to {sum(split):,}" for split in EARLIER]
    print(f"| Rate | {' | '.join(spans)} | Validation rows | All |\n" + "|---" * 5 + "|")
    for rate in RATES:
        scores = [geometric_mean(earlier_mse(rate, horizon, split) for horizon in HORIZONS) for split in EARLIER]
        scores.append(geometric_mean(validation_mse(rate, horizon) for horizon in HORIZONS))
        print(f"| {rate:g} |", *(f"{mse:.4f} |" for mse in (*scores, geometric_mean(scores))), flush=True)
