"""Fetches a known data set into the cache. Nothing else in the package opens a connection."""

import hashlib
import http.client
import urllib.request
from collections.abc import Iterator
from pathlib import Path

from neurofc.data.known import KNOWN, Remote, cache
from neurofc.data.limits import MOST_BYTES
from neurofc.export.errors import InputError, require
from neurofc.export.files import atomic
from neurofc.progress import progress_bar

PATIENCE = 30  # seconds without an answer


def download(name: str, progress: bool = False) -> Path:
    """The path of the set's file. One that is already here is not fetched again."""
    require(
        name.lower() in KNOWN, f"unknown data set {name!r}: choose from {', '.join(k.name for k in KNOWN.values())}"
    )
    known = KNOWN[name.lower()]
    require(not known.generate, f"{known.name} is generated when it is used, so there is nothing to download")
    if known.remote is None:
        return known.locate()
    remote, target = known.remote, cache() / known.remote.file
    if (found := known.find()) and (found != target or _checksum(target, remote) == remote.checksum):
        return found
    require(not found, f"{target} is not the published {known.name}: move or delete it to download that")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {target.parent}: {error.strerror}") from error
    by_hand = f"Fetch {remote.url} elsewhere, and put it in {target.parent} as {remote.file}"
    with atomic(target) as scratch:
        with scratch.open("wb") as file:
            file.writelines(_parts(known.name, remote.url, by_hand, progress))
        require(
            (got := _checksum(scratch, remote)) == remote.checksum,
            f"the download of {known.name} has the checksum {got}, not {remote.checksum}, and was discarded. {by_hand}",
        )
    return target


def _parts(name: str, url: str, by_hand: str, progress: bool) -> Iterator[bytes]:
    try:
        with urllib.request.urlopen(url, timeout=PATIENCE) as response:
            total, done = response.length or 0, 0
            with progress_bar(f"Downloading {name}", total, progress) as advance:
                while part := response.read(1 << 16):
                    done += len(part)
                    require(max(done, total) <= MOST_BYTES, f"{url} is far too large to be {name}")
                    advance(done)
                    yield part
            require(done >= total, f"cannot download {name}: the connection broke off. {by_hand}")
    except (OSError, http.client.HTTPException) as error:
        raise InputError(f"cannot download {name}: {getattr(error, 'reason', error)}. {by_hand}") from error


def _checksum(path: Path, remote: Remote) -> str:
    algorithm = remote.checksum.partition(":")[0]
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, lambda: hashlib.new(algorithm, usedforsecurity=False))
    return f"{algorithm}:{digest.hexdigest()}"
