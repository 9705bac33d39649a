"""Opens a file by what it holds."""

from pathlib import Path
from typing import TYPE_CHECKING

import neurofc
from neurofc.chain import Chain
from neurofc.export import netfile
from neurofc.export.errors import InputError, require
from neurofc.export.files import PathLike, existing, kind_of
from neurofc.net import Net

if TYPE_CHECKING:
    from neurofc.checkpoint import Checkpoint
    from neurofc.online.forecaster import Clursnn
    from neurofc.online.snapshot import Snapshot


def load(
    path: PathLike, *, layers: int | None = None, aligned: bool = False
) -> "Net | Chain | Snapshot | Checkpoint | Clursnn":
    """A net, a checkpoint or a stream's state. Only a checkpoint imports torch. The options are `load_net`'s."""
    match kind_of(existing(path)):
        case "checkpoint":
            return neurofc.Checkpoint.load(path)
        case "state":
            return neurofc.Clursnn.load(path)
    return load_net(path, layers, aligned)


def load_net(path: PathLike, layers: int | None = None, aligned: bool = False) -> "Net | Chain | Snapshot":
    """The options are for a netx file from elsewhere.

    `layers` takes only its first so many. `aligned` starts each layer as its first input arrives, as SLAYER does with
    `delay_shift=False`, instead of all at once, as stock Lava does.
    """
    require(kind_of(path) != "state", f"{path} is the state of a stream: make a net of it with `neurofc export`")
    if not netfile.is_ours(path):
        return Chain.from_netx(Path(path), layers, aligned)
    require(
        layers is None and not aligned, f"layers and aligned are for files from elsewhere: {path} has its own timing"
    )
    graph, info = netfile.read(path)
    try:
        kind = Net if "card" in info else neurofc.Snapshot if "stream" in info else Chain
        return kind.from_info(graph, info, str(path))
    except InputError:
        raise
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} holds a graph, but not how to feed it") from error
