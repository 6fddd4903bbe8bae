"""The directories that snapshots live in. Each is locked while a review uses it, and kept for the next."""

import itertools
import os
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from crossreview_hooks.change.git import Repo
from crossreview_hooks.errors import CrossreviewError
from crossreview_hooks.files import cache_dir, private_dir
from crossreview_hooks.locks import try_lock
from crossreview_hooks.text import digest

_KEPT_SLOTS = 4  # for each repository. More are made while that many reviews run, and removed afterwards.
_KEPT_SECONDS = 30 * 86_400


class Slot(NamedTuple):
    path: Path
    lock: BinaryIO  # it holds the path of the repository, and was last written when the slot was last used

    def empty(self) -> None:
        for child in self.path.iterdir():
            if child.name != "lock":
                discard(child)


@contextmanager
def free_slot(repo: Repo) -> Iterator[Slot]:
    """The repository's lowest slot that no other review holds."""
    try:
        slot = _take(cache_dir("snapshots"), repo.common_dir.resolve())
    except OSError as error:
        raise CrossreviewError(
            f"cannot write the reviewer's snapshot: {error}. Make room, or point XDG_CACHE_HOME at another directory."
        ) from error
    with slot.lock:
        try:
            yield slot
        finally:
            with suppress(OSError):
                _sweep(slot.path.parent)


def discard(path: Path) -> None:
    """Move something to the trash, which takes no time however large it is."""
    if os.path.lexists(path):
        path.rename(cache_dir("trash") / os.urandom(8).hex())


def _take(pool: Path, repository: Path) -> Slot:
    slots = (pool / f"{digest(str(repository))[:16]}-{number}" for number in itertools.count())
    slot = next(filter(None, (_lock(private_dir(path)) for path in slots)))
    slot.lock.truncate(slot.lock.write(os.fsencode(repository)))
    return slot


def _lock(path: Path) -> Slot | None:
    try:
        handle = try_lock(path / "lock")
    except FileNotFoundError:
        return None
    if handle:
        # A sweep may have moved the slot away between our opening the lock and getting it.
        with suppress(FileNotFoundError):
            if os.path.samestat(os.fstat(handle.fileno()), (path / "lock").stat()):
                return Slot(path, handle)
        handle.close()
    return None


def _sweep(pool: Path) -> None:
    for path in pool.iterdir():
        with suppress(OSError, ValueError):
            if _is_unwanted(path) and (slot := _lock(path)):
                with slot.lock:
                    discard(path)
    if trash := list(cache_dir("trash").iterdir()):
        # Deleting 50,000 files can take many seconds. No review waits for that, and it outlives ours if need be.
        quiet = subprocess.DEVNULL
        remover = subprocess.Popen(
            ["rm", "-rf", "--", *trash], cwd="/", stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True
        )
        threading.Thread(target=remover.wait, daemon=True).start()


def _is_unwanted(slot: Path) -> bool:
    repository = (slot / "lock").read_bytes()
    return (
        int(slot.name.rpartition("-")[2]) >= _KEPT_SLOTS
        or (slot / "lock").stat().st_mtime < time.time() - _KEPT_SECONDS
        or (bool(repository) and not os.path.isdir(repository))
    )
