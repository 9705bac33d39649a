"""What a results folder keeps. Each file is written whole or not at all, so commands may share it and be killed.

cells/KEY.json     a cell's result or the reason that it failed, and its net as KEY.net
commands/KEY.json  a command, and the cells that it asked for
"""

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from neurofc.bench.suite import Json, Outcome
from neurofc.export import notes
from neurofc.export.errors import require
from neurofc.export.files import atomic

PARTS = "cells", "commands"
RESULTS = "results.json", "results.md", "results.html"


def key_of(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:16]


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="replace")


@dataclass(frozen=True)
class Folder:
    path: Path

    def require_free_for(self, suite: str) -> None:
        path, commands = self.path, self.commands()
        require(path.is_dir() or not os.path.lexists(path), f"{path} is not a folder: choose another with -o")
        for command in commands:
            require(command["suite"] == suite, f"{path} holds the {command['suite']} suite: choose another with -o")
        for name in () if all((path / name).is_dir() for name in PARTS) or commands else RESULTS:
            require(not (path / name).exists(), f"{path / name} is not from bench: choose another folder with -o")

    def commands(self) -> list[Json]:
        """Oldest first."""
        found = (_read(path, {"suite", "cells", "order"}) for path in (self.path / "commands").glob("*.json"))
        return sorted(filter(None, found), key=lambda command: (command["order"], command["command"]))

    def add_command(self, key: str, command: Json) -> None:
        """It replaces an earlier one of that key, and keeps its place, and its cells of data that is now absent."""
        for name in PARTS:
            (self.path / name).mkdir(parents=True, exist_ok=True)
        path = self.path / "commands" / f"{key}.json"
        earlier: Json = _read(path, {"order", "cells"}) or {"order": len(self.commands()), "cells": []}
        cells = command["cells"] + [cell for cell in earlier["cells"] if cell["dataset"] in command["not_run"]]
        write_text(path, json.dumps(command | {"cells": cells, "order": earlier["order"]}))

    def cell(self, key: str) -> Json:
        """With a `result` or an `error`; or empty, if it has not ended."""
        return _read(self.path / "cells" / f"{key}.json", {"result", "error"}) or {}

    def add_cell(self, key: str, about: Json, ended: Outcome | str) -> None:
        path = self.path / "cells" / f"{key}.json"
        if isinstance(ended, Outcome) and ended.net:
            with atomic(path.with_suffix(".net")) as scratch:
                scratch.write_bytes(ended.net)
        result, error = (None, ended) if isinstance(ended, str) else (ended.result, None)
        write_text(path, json.dumps(about | {"result": result, "error": error}, indent=1))


def _read(path: Path, keys: set[str]) -> Json | None:
    """A damaged file counts as none, and so is made again."""
    try:
        held = notes.parse(path.read_bytes())
    except (FileNotFoundError, ValueError, RecursionError):
        return None
    return held if keys <= set(held) else None
