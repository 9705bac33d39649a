"""From a request to its results: plan the cells, run those that the folder lacks, and tabulate the folder."""

import importlib.metadata
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from neurofc.bench import cluster, find_suite, workers
from neurofc.bench.folder import Folder, key_of
from neurofc.bench.results import Results, tabulate
from neurofc.bench.sources import Source, open_sources
from neurofc.bench.suite import Json, Outcome, Plan, Request, Suite
from neurofc.export.errors import InputError, require
from neurofc.export.files import PathLike
from neurofc.progress import say

SEEDS = 0, 1, 2

Numbers = int | str | Iterable[int | str] | None


class Cell(NamedTuple):
    key: str
    about: Json  # its place in the tables
    job: workers.Job
    work: float
    refusal: str | None


def benchmark(
    suite: str,
    model: str | None = None,
    *,
    output: PathLike,
    datasets: PathLike | Iterable[PathLike] | None = None,
    horizons: Numbers = None,
    seeds: Numbers = None,
    epochs: int | None = None,
    lookback: int | None = None,
    predict: str | Iterable[str] | None = None,
    reading: Json | None = None,
    jobs: int | None = None,
    ray: str | None = None,
    progress: bool = True,
    **settings: Any,
) -> Results:
    """Run each data set, horizon and seed that the folder `output` lacks, and write the results of all that it holds.

    `datasets` are known names or files, and `reading` has the options of `read` for the files. Cells run on `jobs`
    local processes, or on the Ray cluster at `ray`. A cell that fails raises nothing: see the results' `counts`.
    """
    kind, folder, tell = find_suite(suite), Folder(Path(output)), say if progress else lambda line: None
    for name, value, least in (("epochs", epochs, 1), ("lookback", lookback, 2), ("jobs", jobs, 1)):
        require(value is None or value >= least, f"{name} must be at least {least}")
    grid = _names(datasets) or tuple(kind.datasets), _numbers("horizons", horizons, 1) or kind.horizons
    targets = (predict,) if isinstance(predict, str) else tuple(predict or ())
    request = Request(
        suite, model or kind.model, settings, *grid, _numbers("seeds", seeds, 0) or SEEDS, epochs, lookback, targets,
        reading or {},
    )  # fmt: skip
    kind.check(request)
    folder.require_free_for(suite)
    if ray is not None:
        cluster.require_reachable(ray)
    sources, absent = open_sources(kind, request)
    cells = [cell for source in sources for cell in _cells(kind, request, source)]
    for horizon in request.horizons if horizons is not None else [None]:
        refusals = [cell.refusal for cell in cells if horizon in (None, cell.job.horizon)]
        if refusals and all(refusals):  # no data set can take it, so it is the request that is wrong
            raise InputError(refusals[0])
    for source in sources:
        for note in source.series.notes:
            tell(f"{source.name}: {note}")
    listed = [cell.about | {"key": cell.key} for cell in cells]
    not_run = {request.task(name): why for name, why in absent.items()}
    command = {"suite": suite, "command": request.command(), "model": request.variant(), "not_run": not_run}
    folder.add_command(key_of(asdict(request)), command | {"cells": listed})
    counts = _run(kind, folder, cells, jobs, ray, tell)
    results = Results(tabulate(kind, folder), counts)
    results.write(folder.path)
    return results


def _names(given: PathLike | Iterable[PathLike] | None) -> tuple[str, ...]:
    """Commas part names, unless the whole is a file's."""
    texts = list(map(str, [given] if isinstance(given, str | os.PathLike) else given or ()))
    is_file = os.path.isfile  # which, unlike a Path, takes a list that is too long to be a name
    parts = ([text] if is_file(text) else map(str.strip, text.split(",")) for text in texts)
    names = tuple(dict.fromkeys(filter(None, chain(*parts))))
    require(names or given is None, "datasets needs at least one name or file")
    return names


def _numbers(name: str, given: Numbers, least: int) -> tuple[int, ...]:
    if given is None:
        return ()
    values = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    words = [word for value in values for word in str(value).replace(",", " ").split()]
    for word in words or [""]:
        whole = re.fullmatch(r"[0-9]{1,18}", word) and int(word) >= least
        require(whole, f"{name} must be whole numbers from {least} up, not {word!r}")
    return tuple(sorted(set(map(int, words))))


def _cells(suite: Suite, request: Request, source: Source) -> Iterable[Cell]:
    name = request.task(source.name)
    for horizon in request.horizons:
        try:
            plan, refusal = suite.plan(request, source.series, horizon), None
        except InputError as error:
            refusal = workers.reason(error, source.series)
            plan = Plan({"refused": refusal})
        family = key_of(importlib.metadata.version("neurofc"), suite.name, source.content, plan.recipe)
        shared: Json = {"dataset": name, "content": source.content[:6], "family": None if refusal else family}
        shared |= {"as_published": source.series.known if plan.as_published else None, "horizon": horizon}
        for seed in request.seeds:
            job = workers.Job(suite.name, source.series, plan.recipe, horizon, seed)
            yield Cell(key_of(family, horizon, seed), shared | {"seed": seed}, job, plan.work, refusal)


def _run(
    suite: Suite, folder: Folder, cells: list[Cell], jobs: int | None, ray: str | None, tell: Callable[[str], None]
) -> dict[str, int]:
    """How many of these cells were kept, ran and failed."""
    distinct = {cell.key: cell for cell in cells}.values()
    lacking = [cell for cell in distinct if not folder.cell(cell.key).get("result")]
    counts = Counter(kept=len(distinct) - len(lacking), ran=0, failed=0)
    tell(f"cells: {counts['kept']:,} kept, {len(lacking):,} to run")

    def record(cell: Cell, ended: Outcome | str) -> None:
        place = {key: cell.about[key] for key in ("dataset", "horizon", "seed")}
        folder.add_cell(cell.key, place | {"recipe": cell.job.recipe}, ended)
        counts["failed" if isinstance(ended, str) else "ran"] += 1
        where = "{dataset}, horizon {horizon}, seed {seed}".format(**place)
        tell(f"{counts['ran'] + counts['failed']}/{len(lacking)} {where}: {_in_words(suite, ended)}")

    for cell in lacking:
        if cell.refusal:
            record(cell, cell.refusal)
    if due := sorted((cell for cell in lacking if not cell.refusal), key=lambda cell: -cell.work):
        try:
            with workers.local(jobs, len(due)) if ray is None else cluster.on_ray(ray, jobs, len(due)) as pool:
                for index, ended in pool.run([cell.job for cell in due]):
                    record(due[index], ended)
        except (KeyboardInterrupt, SystemExit):
            tell(f"stopped: {folder.path} keeps the finished cells, and the same command goes on from them")
            raise
    return dict(counts)


def _in_words(suite: Suite, ended: Outcome | str) -> str:
    if isinstance(ended, str):
        return f"failed: {ended}"
    scores = ((label, ended.result["metrics"].get(key)) for key, label in suite.scores.items())
    shown = (f"{label} {value:.4f}" for label, value in scores if value is not None)
    return ", ".join([*shown, f"{ended.result['seconds']:.0f} s"])
