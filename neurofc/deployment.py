"""From a checkpoint to a net."""

from neurofc import models
from neurofc.calibration import calibrate
from neurofc.checkpoint import Checkpoint, weights_digest
from neurofc.data.read import Data, read
from neurofc.export.chips import find_chip
from neurofc.export.errors import ExportError, require
from neurofc.export.files import PathLike
from neurofc.export.rules import violations
from neurofc.net import Net


def deploy(model: Checkpoint | PathLike, target: str = "loihi2", *, data: Data = None) -> Net:
    """Quantise a trained model and check it against the target. `data` recalibrates it, on its validation rows."""
    chip = find_chip(target)
    checkpoint = model if isinstance(model, Checkpoint) else Checkpoint.load(model)
    card, calibration = checkpoint.card, checkpoint.calibration
    require(
        weights_digest(checkpoint.module.state_dict()) == card.weights_sha256,
        "the model's weights have changed since it was trained, so its scores and calibration no longer hold",
    )
    lower = models.part(card.model, "lowering").lower
    if data is not None:
        calibration = calibrate(checkpoint.module, lower, card.task.windows(read(data), "validation"))
    graph = lower(checkpoint.module, calibration.ranges, calibration.wide_head)
    found = violations(graph, chip) + [
        f"{node['node']}: {gauge['beyond']:,} values overflow its {gauge['bits']}-bit {register} in calibration; "
        "retrain with a lower lr or fewer channels"
        for node in calibration.measured["nodes"]
        for register, gauge in node["registers"].items()
        if gauge["beyond"]
    ]
    if found:
        raise ExportError(f"cannot export for {target}: {'. '.join(found)}")
    return Net(graph, card, target, calibration.measured)
