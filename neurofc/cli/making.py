"""The commands that make a model or a net."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import neurofc
from neurofc.cli.inputs import Inputs
from neurofc.cli.options import Data, Json, MaxChips, MaxCores, Reading, Settings, parse_settings, reads_tables
from neurofc.cli.output import check_output, show
from neurofc.export.errors import require
from neurofc.models import MODELS
from neurofc.views import results


def demo(
    output: Annotated[Path, Option("--output", "-o", help="The folder for its files.")] = Path("neurofc-demo"),
    as_json: Json = False,
) -> None:
    """Run the whole flow on the bundled sample."""
    from neurofc.cli.demo import run_demo

    if not run_demo(output, as_json):
        raise typer.Exit(1)


@reads_tables
def train(
    data: Data,
    reading: Reading,
    model: Annotated[str | None, Option(help=f"One of {', '.join(MODELS)}. By default the first.")] = None,
    horizon: Annotated[int | None, Option(help="Steps to forecast. By default 96, or a known data set's.")] = None,
    lookback: Annotated[int | None, Option(help="Steps that a forecast sees, with the same default.")] = None,
    predict: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="A column to forecast; the rest are covariates. Repeatable."),
    ] = None,
    split: Annotated[str | None, Option(help="Training/validation/test, as shares (70/10/20) or rows.")] = None,
    scaling: Annotated[
        str | None, Option(help="channel, matrix or maximum. By default channel, or a known set's.")
    ] = None,
    energy_budget: Annotated[
        float | None,
        Option(
            metavar="UJ",
            help="Search spikelite-lean's levers for the most accurate model within so many microjoules a window: "
            "counted events at 45 nm, with the head.",
        ),
    ] = None,
    epochs: Annotated[int | None, Option(help="At most this many. By default 10; more for a short series.")] = None,
    seed: Annotated[int, Option(help="For the first weights and the order of windows.")] = 0,
    device: Annotated[str, Option(help="cpu, cuda, cuda:N, or auto for CUDA where there is one.")] = "auto",
    settings: Settings = None,
    output: Annotated[Path, Option("--output", "-o", help="The checkpoint to write.")] = Path("model.pt"),
    resume: Annotated[bool, Option("--resume", help="Go on with the interrupted run at -o.")] = False,
    as_json: Json = False,
) -> None:
    """Fit a model, select it on the validation rows, and score it on the test rows."""
    task = {"horizon": horizon, "lookback": lookback, "predict": predict, "split": split, "scaling": scaling}
    options: dict[str, Any] = task | {
        "energy_budget": energy_budget,
        "epochs": epochs,
        "seed": seed,
        "device": device,
        "output": output,
        "resume": resume,
    }
    chosen = parse_settings(settings, "train", (*options, "data", "model", "progress"))
    series = Inputs(reading).series(data)
    check_output(output, "checkpoint", series.path)
    trained = neurofc.train(series, model, **options, **chosen)
    show(results.checkpoint, {"path": str(output), **trained.describe()}, as_json)


@reads_tables
def export(
    checkpoint: Annotated[Path, Argument(help="From `train` or `stream --state`, or a state dict with --model.")],
    reading: Reading,
    target: Annotated[str, Option(help="loihi2, loihi1, or a .toml file of your own chip.")] = "loihi2",
    max_cores: MaxCores = None,
    max_chips: MaxChips = None,
    tile: Annotated[int | None, Option(min=1, max=1024, help="Channels to a side of an attention tile.")] = None,
    data: Annotated[str | None, Option(help="Calibrate afresh, on this data's validation rows.")] = None,
    model: Annotated[str | None, Option(metavar="MODULE:CLASS", help="Your own module of SLAYER blocks.")] = None,
    example: Annotated[Path | None, Option(help="A .npy input for that module: [samples, ..., steps].")] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="By default the checkpoint's name with .net.")] = None,
    as_json: Json = False,
) -> None:
    """Make the integer network, check the design rules, map it, and write it. Beyond a limit, exit with 1."""
    from neurofc.export.files import kind_of

    require(data or not reading, "the options for reading a table go with --data")
    if model:
        from neurofc.modules import load_module

        held: Any = load_module(checkpoint, model, example)
    else:
        held = (neurofc.Clursnn if kind_of(checkpoint) == "state" else neurofc.Checkpoint).load(checkpoint)
    series = Inputs(reading).series(data, held) if data else None
    net = neurofc.deploy(
        held, target, data=series, example=example, max_cores=max_cores, max_chips=max_chips, tile=tile
    )
    output = output or checkpoint.with_suffix(".net")
    check_output(output, "net", checkpoint)
    net.save(output)
    result = {"path": str(output), **net.describe(), "stock_lava": None}
    show(results.net, result, as_json)
    if not result["fits"]:
        raise typer.Exit(1)
