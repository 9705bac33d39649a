"""The command line: a thin layer over the Python API. Exit 0 on success, 1 on a failed check, 2 on bad input."""

import signal
import sys

from neurofc.cli.commands import app
from neurofc.export.errors import InputError, NeurofcError


def main() -> None:
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # unwind, so that clean-up runs
    try:
        app(prog_name="neurofc")
    except (NeurofcError, MemoryError, PermissionError) as error:
        print("error:", *(str(error) or "out of memory").split(), file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError | PermissionError) else 1)
