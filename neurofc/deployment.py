"""From a checkpoint, or a user's own module, to a net. A stream's state needs no torch, so that comes on demand."""

import os
from typing import TYPE_CHECKING

import neurofc
from neurofc import models
from neurofc.chain import Chain
from neurofc.data.read import Data
from neurofc.export.chips import Chip
from neurofc.export.errors import ExportError, require
from neurofc.export.files import PathLike, kind_of
from neurofc.export.rules import violations
from neurofc.export.target import Target
from neurofc.forecasting import recalibrate
from neurofc.net import Net
from neurofc.ordering import tiled
from neurofc.report.fit import stored_peaks
from neurofc.samples import Array

if TYPE_CHECKING:
    from torch import nn

    from neurofc.checkpoint import Checkpoint
    from neurofc.online.forecaster import Clursnn
    from neurofc.online.snapshot import Snapshot


def deploy(
    model: "Checkpoint | Clursnn | PathLike | nn.Module",
    target: Chip | PathLike = "loihi2",
    *,
    data: Data = None,
    example: Array = None,
    max_cores: int | None = None,
    max_chips: int | None = None,
    tile: int | None = None,
) -> "Net | Chain | Snapshot":
    """Make the integer network and check it against the target. The model is only read.

    A forecaster is quantised, and `data` recalibrates it on its validation rows. A module of SLAYER blocks is taken
    exactly or refused, and needs an `example` input on which to compare the two. An online forecaster, or its
    state's file, gives a snapshot.

    `target` is loihi2, loihi1 or a TOML file. What no number of its chips could run is refused; a net that is only
    beyond `max_cores` or `max_chips` is made, and says that it does not fit. `tile` resizes attention's tiles.
    """
    goal = Target(Chip.of(target), max_cores, max_chips)
    if not isinstance(model, str | os.PathLike | neurofc.Clursnn) and not isinstance(model, neurofc.Checkpoint):
        from torch import nn

        from neurofc.modules import deploy_module

        require(isinstance(model, nn.Module), "deploy takes a trained model, an online one, or a module")
        require(data is None and tile is None, "a module takes an example, and neither data nor a tile")
        return deploy_module(model, example, goal)
    require(example is None, "an example goes with a module of SLAYER blocks: name its class with --model")
    if isinstance(model, str | os.PathLike) and kind_of(model) == "state":
        model = neurofc.Clursnn.load(model)
    if isinstance(model, neurofc.Clursnn):
        require(data is None and tile is None, "a stream's state takes neither data nor a tile")
        return neurofc.Snapshot.of(model, goal)
    return _deploy_forecaster(neurofc.Checkpoint.of(model), goal, data, tile)


def _deploy_forecaster(checkpoint: "Checkpoint", goal: Target, data: Data, tile: int | None) -> Net:
    from neurofc.calibration import calibrate, overflows

    card, calibration = checkpoint.card, checkpoint.calibration
    lower = models.part(card.model, "lowering").lower
    series = None if data is None else card.task.read(data)
    if series is not None:
        parts = (card.task.windows(series, part) for part in ("train", "validation"))
        calibration = calibrate(checkpoint.module, lower, *parts)
    graph = tiled(lower(checkpoint.module, calibration.ranges, calibration.wide_head), calibration.lane_orders, tile)
    found = violations(graph, goal.chip, stored_peaks(calibration.measured))
    if found := found + overflows(calibration.measured, "train again with a lower lr"):
        raise ExportError(f"cannot export for {goal.chip.name}: {'. '.join(found)}")
    return Net(graph, card if series is None else recalibrate(graph, card, series), goal, calibration.measured)
