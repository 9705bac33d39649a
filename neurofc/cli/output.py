"""Prints a command's result, and keeps its output from replacing its input."""

import json
from pathlib import Path
from typing import Any

from neurofc.export.errors import require


def show(view: str, result: dict[str, Any], as_json: bool) -> None:
    """One JSON object, or the view of that name."""
    if as_json:
        print(json.dumps(result, allow_nan=False))
        return
    from rich.console import Console

    from neurofc import views

    console = Console()
    console.print(getattr(views, view)(result), width=min(console.width, views.PAGE_WIDTH))
    if "path" in result:
        print(f"\nWrote {result['path']}")


def check_output(path: Path | None, *inputs: Path | None) -> None:
    from neurofc.export.files import writable

    if path and writable(path).exists():
        for source in filter(None, inputs):
            require(not (source.exists() and path.samefile(source)), f"{path} is an input: choose another with -o")
