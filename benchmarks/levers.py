"""What each of `spikelite-lean`'s levers does to the integer network's validation MSE and counted energy.

python benchmarks/levers.py [--data NAME ...] [--horizon P] [--seeds N] ["KEY=VALUE KEY=VALUE" ...]
"""

import argparse
from dataclasses import asdict
from statistics import mean

import torch

import neurofc
from neurofc.card import Card
from neurofc.data.series import Series
from neurofc.data.task import Task
from neurofc.fitting import Schedule
from neurofc.job import Job, with_cycle
from neurofc.models import LEAN, config_type

DATA = "ETTh1", "ETTh2", "ETTm1", "ETTm2", "Weather", "Exchange"
BASE = {"prune": "0"}  # the defaults are its row with prune=0.5
LEVERS = (
    *("fsse=false", "cycle=false", "channel_gains=false", "branches=1 width=16", "head_steps=336", "head_steps=48"),
    *("firing=0.1", "prune=0.5", "bits=4", "change=0.5", "loss=mae", "branches=4 width=128"),
)


def validate(series: Series, horizon: int, seed: int, given: dict[str, str]) -> tuple[float, float]:
    """No test window is cut."""
    settings = config_type(LEAN).implied(given) | given
    task, config, _ = with_cycle(Task.fit(series, 96, horizon), series, config_type(LEAN).pick(settings))
    card = Card(LEAN, asdict(config) | asdict(Schedule.pick(settings)), task, None, {}, {}, "")
    train, validation = task.windows(series, "train"), task.windows(series, "validation")
    job = Job(card, series, train, validation, validation, seed, None, torch.device("cpu"))
    measured = job.calibrated(job.fitted(progress=False)).calibration.measured
    return measured["integer"]["mse"], measured["energy_uj"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("levers", nargs="*", default=LEVERS)
    parser.add_argument("--data", nargs="+", default=DATA)
    parser.add_argument("--horizon", type=int, default=336)
    parser.add_argument("--seeds", type=int, default=1)
    asked = parser.parse_args()
    data, base = [neurofc.read(name) for name in asked.data], []
    print("| `--set` | " + " | ".join(asked.data) + " | MSE | Energy |\n" + "|---" * (len(data) + 3) + "|")
    for lever in ("", *asked.levers):
        given = BASE | dict(setting.split("=") for setting in lever.split())
        runs = [[validate(series, asked.horizon, seed, given) for seed in range(asked.seeds)] for series in data]
        scores = [tuple(map(mean, zip(*seeds, strict=True))) for seeds in runs]
        base = base or scores
        changes = (mean(new[i] / old[i] - 1 for new, old in zip(scores, base, strict=True)) for i in (0, 1))
        cells = [f"`{lever}`" if lever else "base", *(f"{mse:.4f}" for mse, _ in scores)]
        print("| {} | {:+.1%} | {:+.0%} |".format(" | ".join(cells), *changes), flush=True)
