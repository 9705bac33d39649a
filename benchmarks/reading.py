"""Milliseconds to read generated tables, from a small one to the size of the Traffic benchmark, beside pandas.

python benchmarks/reading.py

pandas is told the dialect and parses the dates. It sniffs nothing and treats no gaps.
"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import best_seconds

import neurofc

GERMAN = {"sep": ";", "decimal": ","}
CASES = (
    ("CSV", 2000, 7, {}, 0),
    ("CSV", 1754, 862, {}, 0),
    ("CSV", 17544, 862, {}, 0),
    ("CSV, 1% of cells empty", 17544, 862, {}, 0.01),
    ("Semicolons, decimal commas", 17544, 862, GERMAN, 0),
    ("CSV", 100_000, 7, {}, 0),
    ("CSV", 1_000_000, 7, {}, 0),
)


def write(path: Path, rows: int, columns: int, dialect: dict[str, str], empty: float) -> None:
    rng = np.random.default_rng(0)
    values = rng.random((rows, columns)).round(6)
    values[1:][rng.random((rows - 1, columns)) < empty] = np.nan
    pd.DataFrame(values, pd.date_range("2015-01-01", periods=rows, freq="h", name="date")).to_csv(path, **dialect)


if __name__ == "__main__":
    print("| Table | Rows x columns | MB | neurofc.read, ms | pandas.read_csv, ms |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "table.csv")
        for label, rows, columns, dialect, empty in CASES:
            write(path, rows, columns, dialect, empty)
            assert neurofc.read(path).values.shape == (rows, columns)
            peer = partial(pd.read_csv, path, index_col=0, parse_dates=True, **dialect)
            ours, theirs = best_seconds([partial(neurofc.read, path), peer], 3)
            size = path.stat().st_size / 1e6
            print(f"| {label} | {rows:,} x {columns} | {size:.1f} | {ours * 1e3:,.0f} | {theirs * 1e3:,.0f} |")
