"""Files and addresses that are opened in a way of this platform's own."""

import os
import select
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

_LONGEST_TEMP_DIR = 60  # a socket's whole path may have 104 bytes


def open_terminal() -> TextIO:
    """The user's screen, wherever our own streams lead. Raises OSError if there is none."""
    return open("/dev/tty", "w")


def piped_input(limit: int, wait: float) -> bytes | None:
    """Up to `limit` bytes of what is piped or redirected to us. None if a pipe is open, and stays silent that long."""
    try:
        mode = os.fstat(0).st_mode
    except OSError:  # it is closed
        return b""
    if stat.S_ISCHR(mode):  # a terminal, or /dev/null
        return b""
    is_ready, _, _ = select.select([0], [], [], wait)
    if not is_ready:
        return None
    with open(0, "rb", closefd=False) as stream:
        return stream.read(limit)


def read_unless_link(file: str | Path, limit: int) -> bytes:
    """With the fewest system calls, and without waiting on a pipe. Raises OSError for a link."""
    descriptor = os.open(file, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        return os.read(descriptor, min(os.fstat(descriptor).st_size, limit))
    finally:
        os.close(descriptor)


@contextmanager
def private_socket_address() -> Iterator[str]:
    """An address that only this user can connect to."""
    parent = tempfile.gettempdir()
    if len(parent.encode()) > _LONGEST_TEMP_DIR:
        parent = "/tmp"
    with tempfile.TemporaryDirectory(prefix="crossreview-", dir=parent) as folder:
        yield f"{folder}/tools"
