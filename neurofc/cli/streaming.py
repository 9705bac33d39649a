"""The command that follows a live stream."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import neurofc
from neurofc.cli.inputs import Inputs
from neurofc.cli.options import Json, Reading, Settings, parse_settings, reads_tables
from neurofc.cli.output import check_output, show, written
from neurofc.export.errors import require
from neurofc.views import online


@reads_tables
def stream(
    data: Annotated[str, Argument(metavar="DATA", help="A table, a known name such as lorenz, or - for a pipe.")],
    reading: Reading,
    horizon: Annotated[int | None, Option(help="Steps to forecast after each observation. By default 1.")] = None,
    model: Annotated[str | None, Option(help="clursnn, or the paper's rmse-clursnn or wass-clursnn.")] = None,
    predict: Annotated[str | None, Option(metavar="COLUMN", help="Which column, where there are several.")] = None,
    seed: Annotated[int | None, Option(help="For the network, and for generated data. By default 0.")] = None,
    settings: Settings = None,
    state: Annotated[Path | None, Option(help="Resume from this file if it exists, and keep it up to date.")] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="A CSV file; with --state, added to.")] = None,
    plot: Annotated[Path | None, Option(help="A .png or .svg file of the latest forecasts and errors.")] = None,
    as_json: Json = False,
) -> None:
    """Forecast each observation's successors as it arrives, and learn as it goes. Rows go to standard output as CSV."""
    from neurofc.online.forecaster import plot_format

    options: dict[str, Any] = {"horizon": horizon, "seed": seed, "predict": predict, "state": state, "output": output}
    options["until_signal"] = True
    chosen, inputs = (
        parse_settings(settings, "stream", (*options, "data", "model", "echo", "reading", "progress")),
        Inputs(reading),
    )
    if data == "-":
        sys.stdin.reconfigure(encoding="utf-8", errors="replace", newline=None)  # type: ignore[union-attr]
        options["reading"] = reading
    source = sys.stdin if data == "-" else inputs.series(data)
    files = [path.resolve() for path in (state, output, plot) if path]
    require(len(set(files)) == len(files), "--state, --output and --plot must be different files")
    for path in (output, plot):
        check_output(path, "data", *inputs.paths)
    if plot:
        plot_format(plot)
    forecaster = neurofc.stream(source, model, echo=None if as_json else sys.stdout, **options, **chosen)
    if plot:
        forecaster.plot(plot)
    with redirect_stdout(sys.stdout if as_json else sys.stderr):
        show(online.summary, forecaster.describe() | written(output), as_json)
    sys.stdout.flush()  # so that a reader that has gone is met here, where it is no error to tell
