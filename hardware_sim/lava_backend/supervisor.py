"""Runs Lava in a fresh process group, so that its hangs, orphans and global state never reach the caller."""

import contextlib
import json
import os
import pickle
import select
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from neurofc.export import lava_compat
from neurofc.export.errors import LavaError, require

PATIENCE_S = 300.0  # without a sign of progress

Progress = Callable[[float], None]  # takes the share done


def supervise(
    build: Callable[..., tuple[Any, int]],
    arguments: tuple[Any, ...],
    folder: Path,
    progress: Progress | None = None,
    patience_s: float = PATIENCE_S,
) -> None:
    """Have a child call `build(*arguments)` for a Process and a number of steps, and run it for that long.

    `folder` is scratch space, and the child removes it as it ends: open any results beforehand.
    """
    lava_compat.require_lava()
    require(os.name == "posix", "the Lava back end needs Linux or macOS: use the engine")
    (folder / "job.pickle").write_bytes(pickle.dumps((build, arguments)))
    search_path = os.pathsep.join(str(Path(entry).resolve()) for entry in sys.path if entry)
    with (
        (folder / "log").open("w+", errors="replace") as log,
        subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.child", str(folder)],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            cwd=folder,
            env=os.environ | {"PYTHONPATH": search_path},
            start_new_session=True,  # out of reach of the terminal's Ctrl-C, and a group of its own to end
        ) as child,
    ):
        try:
            _follow(child, log, progress, patience_s)
        finally:
            _end(child)


def _follow(child: Any, log: IO[str], progress: Progress | None, patience_s: float) -> None:
    waited = 0.0
    while waited < patience_s:
        heard = select.select([child.stdout], [], [], 0.25)[0]
        line = child.stdout.readline() if heard else b""
        if not line and (heard or child.poll() is not None):
            log.seek(0)
            raise _failure(f"its process ended with status {child.wait()}", log.read()[-2500:])
        if not line:
            waited += 0.25
            continue
        message, waited = json.loads(line), 0.0
        if "error" in message:
            raise _failure(message["error"], message.get("trace", ""))
        if progress:
            progress(message["done"])
        if message["done"] == 1:
            return
    raise _failure(f"it made no progress for {patience_s:g} s, and was stopped", "")


def _failure(cause: str, trace: str) -> LavaError:
    error = LavaError(f"Lava failed: {cause}")
    error.add_note(trace)
    return error


def _end(child: Any) -> None:
    """The child reaps its own children when its input closes. Killing the group covers one that cannot."""
    try:
        child.stdin.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(5)
    finally:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
