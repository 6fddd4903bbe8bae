"""Kernel file locks. They end with the process that holds them, so a crash leaves none behind."""

import fcntl
import os
from pathlib import Path
from typing import BinaryIO


def lock(path: Path) -> BinaryIO:
    """Wait for the lock. Closing the returned file releases it; a child that inherits the file keeps it."""
    handle = _open(path)
    fcntl.flock(handle, fcntl.LOCK_EX)
    return handle


def try_lock(path: Path, *, shared: bool = False) -> BinaryIO | None:
    """Take the lock if it is free."""
    handle = _open(path)
    kind = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    try:
        fcntl.flock(handle, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        handle.close()
        return None
    return handle


def is_locked(path: Path) -> bool:
    # Shared, so that two processes asking at once do not mistake each other for the holder.
    try:
        handle = try_lock(path, shared=True)
    except FileNotFoundError:
        return False
    if handle:
        handle.close()
    return handle is None


def _open(path: Path) -> BinaryIO:
    return os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+b", buffering=0)
