"""The arguments and options that several commands share."""

import inspect
from collections.abc import Callable, Container
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from neurofc.export.errors import require

DATA_HELP = "A table or a known name such as ETTh1; for a chain of SLAYER blocks, a .npy file."

Data = Annotated[str, Argument(metavar="DATA", help=DATA_HELP)]
NetFile = Annotated[Path, Argument(metavar="NET", help="A file from `neurofc export`, or any netx file.")]
CheckpointFile = Annotated[Path | None, Option(help="The net's checkpoint, to measure the float model afresh.")]
Layers = Annotated[int | None, Option(help="Of a netx file from elsewhere, take only the first so many layers.")]
Aligned = Annotated[
    bool, Option("--aligned", help="Start each layer of such a file as its input arrives, not all at once.")
]
Steps = Annotated[int | None, Option(help="Hold a .npy input of one step for this many.")]
MaxCores = Annotated[int | None, Option(help="Take the fastest mapping within this many cores.")]
MaxChips = Annotated[int | None, Option(help="The same in chips. By default, the fewest that will do.")]
Level = Annotated[float | None, Option(help="The intervals' per cent: 50, 60, 70, 80, 90 (default), 95, 98 or 99.")]
Settings = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Repeat for each setting.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]

Reading = dict[str, Any]  # the options below that were given, as `neurofc.read` takes them

_READING = {
    "time_column": (str, "NAME", "The column of times, or none."),
    "columns": (list[str], "NAMES", "Read only these, with commas between them or one at a time."),
    "missing": (list[str], "VALUE", "A cell that stands for no value, such as -9999. Repeat for several."),
    "sheet": (str, "NAME", "The sheet of a workbook, or the member of a zip or HDF5 file."),
    "header": (str, "yes|no", "Whether a first row of numbers names the columns."),
    "decimal": (str, "point|comma", "The decimal mark, where numbers read both ways."),
    "date_order": (str, "dmy|mdy|ymd", "The order of dates that read in several ways."),
    "step": (str, "STEP", "The time between rows, such as 15min or month; or rows, to take them as they come."),
    "period": (str, "common|all", "What to keep, where series start or end apart."),
}


def parse_settings(settings: list[str] | None, command: str, options: Container[str]) -> dict[str, Any]:
    """`options` are the keywords that the command's function has for other uses."""
    chosen = {}
    for setting in settings or []:
        key, equals, value = setting.partition("=")
        require(equals, f"--set takes KEY=VALUE, not {setting!r}")
        require(key not in options, f"{key} is not a setting: see `neurofc {command} --help`")
        chosen[key] = value
    return chosen


def reads_tables(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the reader's options, which reach it as its `reading`."""

    @wraps(command)
    def with_options(**given: Any) -> None:
        reading = {name: value for name in _READING if (value := given.pop(name)) not in (None, [])}
        command(reading=reading, **given)

    own = [parameter for name, parameter in inspect.signature(command).parameters.items() if name != "reading"]
    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[kind | None, Option(metavar=form, help=text)],
        )
        for name, (kind, form, text) in _READING.items()
    ]
    vars(with_options)["__signature__"] = inspect.Signature(own + added)
    return with_options
