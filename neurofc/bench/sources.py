"""A request's data sets, each read once. Workers are sent the values, so only the caller needs the files."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from neurofc.bench.suite import Request, Suite
from neurofc.data.known import KNOWN
from neurofc.data.read import read
from neurofc.data.series import Series
from neurofc.export.errors import InputError, require
from neurofc.export.files import digest


class Source(NamedTuple):
    name: str  # with no folders
    series: Series
    content: str  # a digest of all that a cell can see of it


def open_sources(suite: Suite, request: Request) -> tuple[list[Source], dict[str, str]]:
    """Those that are here, and why each other known one is not. A user's file that cannot be read is refused."""
    sources, absent, files = {}, {}, 0
    for asked in request.datasets:
        is_file = Path(asked).is_file()
        if not is_file and (known := KNOWN.get(asked.lower())):
            if not known.is_here:
                absent[known.name] = f"not found: run `neurofc datasets --download {known.name}`, or set NEUROFC_DATA"
                continue
            try:
                source = _source(known.name, read(known.name))
            except InputError as error:
                absent[known.name] = str(error).replace(f"{known.locate().parent}/", "")
                continue
        else:
            require(is_file, f"{asked} is neither a file nor a known data set, such as {', '.join(suite.datasets)}")
            series, files = read(asked, **request.reading), files + 1
            known = KNOWN.get(series.known or "")
            source = _source(known.name if known and known.shape == series.values.shape else Path(asked).name, series)
        sources[source.name, source.content] = source
    require(files or not request.reading, "the options for reading a table go with a file: give one in --datasets")
    return list(sources.values()), absent


def _source(name: str, series: Series) -> Source:
    arrays = {"values": series.values, "observed": series.observed, "times": series.times}
    names = {"columns": np.array(series.columns), "known": np.array(series.known or "")}
    return Source(name, series, digest({key: x for key, x in arrays.items() if x is not None} | names))
