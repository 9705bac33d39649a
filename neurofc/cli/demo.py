"""The whole flow on the bundled sample, each stage under the command that would do it."""

import sys
from pathlib import Path
from typing import Any

import neurofc
from neurofc.cli.output import show
from neurofc.data.known import SAMPLE
from neurofc.export import lava_compat
from neurofc.export.errors import InputError, require
from neurofc.export.files import writable

HORIZON, EPOCHS = 24, 2


def run_demo(folder: Path, as_json: bool) -> bool:
    """Whether every check passed."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}") from error
    checkpoint_path, net_path, report_path = (folder / name for name in ("model.pt", "model.net", "report.html"))
    for path in (checkpoint_path, net_path):
        require(not writable(path).exists() or _is_of_the_sample(path), f"{path} is not the demo's: choose another -o")
    results: dict[str, Any] = {}

    def announce(command: str) -> None:
        print(f"\n$ neurofc {command}", file=sys.stderr if as_json else sys.stdout, flush=True)

    def finish(stage: str, view: str, result: dict[str, Any]) -> None:
        results[stage] = result
        if not as_json:
            show(view, result, as_json)

    blocks = "slayer" if lava_compat.available() else "fused"
    settings = f"--epochs {EPOCHS} --set ssca=true --set blocks={blocks}"
    announce(f"train {SAMPLE} --horizon {HORIZON} {settings} -o {checkpoint_path}")
    model = neurofc.train(SAMPLE, horizon=HORIZON, epochs=EPOCHS, ssca=True, blocks=blocks)
    model.save(checkpoint_path)
    finish("train", "checkpoint", model.describe())

    announce(f"export {checkpoint_path} --target loihi2")
    neurofc.deploy(checkpoint_path, "loihi2").save(net_path)
    net: Any = neurofc.load(net_path)
    finish("export", "net", net.describe())

    announce(f"run {net_path} {SAMPLE}")
    finish("run", "run", net.run(SAMPLE).to_dict())

    if lava_compat.available():
        announce(f"verify {net_path} {SAMPLE}")
        finish("verify", "verification", net.verify(SAMPLE, progress=True).to_dict())

    announce(f"report {net_path} {SAMPLE} -o {report_path}")
    report = net.report(SAMPLE)
    report.save(report_path)
    finish("report", "report", report.to_dict() | {"path": str(report_path)})

    install = None if "verify" in results else lava_compat.INSTALL
    if as_json:
        show("", results | {"install_lava": install}, as_json)
    elif install:
        print(f"\nThis ran on the engine alone. To check it against Lava too, add Lava:\n{install}")
    return not results.get("verify", {}).get("mismatches")


def _is_of_the_sample(path: Path) -> bool:
    card = getattr(neurofc.load(path), "card", None)
    return card is not None and card.task.columns == neurofc.read(SAMPLE).columns
