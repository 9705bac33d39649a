"""Benchmark suites. A cell is one data set, horizon and seed; `neurofc.benchmark` runs many and tabulates them.

suite        what a suite supplies, and what it is asked
windowed     the suites that train on windows: long-term, seqsnn and epf
online       the suite of streams
sources      the data sets, read once
command      `benchmark`, from a request to its results
folder       the cells and commands that a folder keeps
workers      cells on local processes, and `cluster` on Ray
results      a folder's cells as rows, beside the figures in `published`
"""

import importlib
from typing import TYPE_CHECKING

from neurofc.export.errors import require

if TYPE_CHECKING:
    from neurofc.bench.suite import Suite

SUITES = {  # the module, and the `Suite` in it
    "long-term": ("windowed", "LONG_TERM"),
    "seqsnn": ("windowed", "SEQSNN"),
    "epf": ("windowed", "EPF"),
    "online": ("online", "ONLINE"),
}


def find_suite(name: str) -> "Suite":
    require(name in SUITES, f"unknown suite {name!r}: choose from {', '.join(SUITES)}")
    module, attribute = SUITES[name]
    return getattr(importlib.import_module(f"{__name__}.{module}"), attribute)
