"""The command that runs a suite."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option
from typer.core import TyperCommand

import neurofc
from neurofc.bench import SUITES
from neurofc.cli.options import Json, Reading, Settings, parse_settings, reads_tables
from neurofc.cli.output import show

SEVERAL = ("--datasets", "--horizons", "--seeds")


class SeveralValues(TyperCommand):
    """Reads `--seeds 0 1` as `--seeds 0 --seeds 1`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spread: list[str] = []
        option = ""
        for word in args:
            if word.startswith("-") and not word[1:].isdigit():
                option = word.partition("=")[0]
            elif option in SEVERAL and spread[-1] != option and word not in SUITES:
                spread.append(option)
            spread.append(word)
        return super().parse_args(ctx, spread)


def _several(name: str, text: str) -> Any:
    return Option(metavar=f"{name}...", help=text)


@reads_tables
def bench(
    suite: Annotated[str, Argument(metavar="SUITE", help=f"One of {', '.join(SUITES)}.")],
    reading: Reading,
    model: Annotated[str | None, Option(help="By default the model of the suite's paper.")] = None,
    settings: Settings = None,
    datasets: Annotated[list[str] | None, _several("DATA", "Known names or files. By default the suite's.")] = None,
    horizons: Annotated[list[str] | None, _several("STEPS", "By default the suite's.")] = None,
    seeds: Annotated[list[str] | None, _several("SEED", "The seeds, not their number. By default 0 1 2.")] = None,
    epochs: Annotated[int | None, Option(help="At most this many, as in train.")] = None,
    lookback: Annotated[int | None, Option(help="Steps that a forecast sees. By default the suite's.")] = None,
    predict: Annotated[list[str] | None, Option(metavar="COLUMN", help="A column to forecast. Repeatable.")] = None,
    jobs: Annotated[int | None, Option(help="Cells at a time. By default one a core, up to 8; on Ray, all.")] = None,
    ray: Annotated[str | None, Option(metavar="ADDRESS", help="Run the cells on this Ray cluster.")] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="The folder. By default bench-SUITE.")] = None,
    as_json: Json = False,
) -> None:
    """Train, export, run and profile each data set, horizon and seed of a suite. If a cell fails, exit with 1."""
    from neurofc.views.suite import summary

    output = output or Path(f"bench-{suite}")
    cells = {"datasets": datasets, "horizons": horizons, "seeds": seeds, "lookback": lookback, "predict": predict}
    options: dict[str, Any] = cells | {"epochs": epochs, "reading": reading, "jobs": jobs, "ray": ray, "output": output}
    chosen = parse_settings(settings, "bench", (*options, "suite", "model", "progress"))
    results = neurofc.benchmark(suite, model, **options, **chosen)
    show(summary, {"path": str(output), **results.to_dict()}, as_json)
    if results.counts["failed"]:
        raise typer.Exit(1)
