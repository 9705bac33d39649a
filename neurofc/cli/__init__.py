"""The command line: a thin layer over the Python API. Exit 0 on success, 1 on a failed check, 2 on bad input."""

import atexit
import gc
import signal
import sys

from neurofc.cli.commands import app
from neurofc.export.errors import InputError, NeurofcError


def main() -> None:
    # Imports and compiling make a million objects that last. Collect seldom, and not on the way out.
    gc.set_threshold(20_000, 10, 100)
    atexit.register(gc.freeze)
    for name in ("SIGTERM", "SIGHUP"):  # unwind, so that clean-up runs; but under nohup, go on
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) is not signal.SIG_IGN:
            signal.signal(getattr(signal, name), lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name="neurofc")
    except (NeurofcError, MemoryError, OSError) as error:
        print("error:", *(str(error) or "out of memory").split(), file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError | OSError) else 1)
