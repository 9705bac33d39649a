"""The commands that say what is here."""

from typing import Annotated, Any

import typer
from typer import Argument, Option

import neurofc
from neurofc.cli.options import Aligned, Json, Layers, Reading, reads_tables
from neurofc.cli.output import show
from neurofc.export.errors import require
from neurofc.views import online, results, tables


@reads_tables
def inspect(
    file: Annotated[str, Argument(help="Data, a checkpoint, a net or a stream's state.")],
    reading: Reading,
    layers: Layers = None,
    aligned: Aligned = False,
    as_json: Json = False,
) -> None:
    """Show what a data file, a checkpoint or a net holds. For a netx chain, also how to run it in stock Lava."""
    from neurofc.export.files import kind_of

    if (kind := kind_of(file)) == "data":
        show(tables.data, {"kind": kind, **neurofc.read(file, **reading).describe()}, as_json)
        return
    require(not reading, f"{file} is a {kind}, and those options are for a table")
    held: Any = neurofc.load(file, layers=layers, aligned=aligned)
    show(
        online.summary if kind == "state" else getattr(results, kind),
        {"kind": kind, **(held.describe(file) if kind == "net" else held.describe())},
        as_json,
    )


def datasets(
    download: Annotated[
        list[str] | None, Option(metavar="NAME", help="Fetch this one into the cache. Repeat for several.")
    ] = None,
    as_json: Json = False,
) -> None:
    """List the known data sets, with their sources, licences and protocols, or download some."""
    from neurofc.data import known
    from neurofc.data.download import download as fetch

    for name in download or []:
        fetch(name, progress=True)
    asked = {name.lower() for name in download or known.KNOWN}
    show(tables.datasets, {"datasets": [row for row in known.listing() if row["name"].lower() in asked]}, as_json)


def doctor(as_json: Json = False) -> None:
    """Check the installation: torch, the engine, Lava, and the known data sets."""
    from neurofc.doctor import examine

    result = examine()
    show(results.doctor, result, as_json)
    if not result["ok"]:
        raise typer.Exit(1)
