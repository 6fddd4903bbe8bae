"""Reading the files that users write, and writing ours safely."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from crossreview_hooks.errors import UsageError

MAX_TEXT_BYTES = 4 * 1024 * 1024
DAY = 86_400  # seconds
_NAME_KEPT = 50  # characters, in a temporary file's name, which may have 255 bytes in all


def read_bytes(path: Path) -> bytes:
    """Read a hand-written file. Devices and pipes are refused, since a repository can link to one."""
    try:
        if not path.exists():
            raise UsageError(f"{path} does not exist")
        if not path.is_file():
            raise UsageError(f"{path} is not a file")
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise UsageError(f"{path} is larger than the limit of {MAX_TEXT_BYTES >> 20} MB")
        return path.read_bytes()
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error


def read_text(path: Path, *, verbatim: bool = False) -> str:
    """Read UTF-8 text. `verbatim` keeps the BOM and line endings, for edits that must preserve them."""
    data = read_bytes(path)
    try:
        text = data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}:{line}: not UTF-8 text. Save the file as UTF-8.") from error
    if verbatim:
        return text
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_for_edit(path: Path) -> str | None:
    """The text exactly as it was saved, or None if there is no such file."""
    if path.exists():
        return read_text(path, verbatim=True)
    return None


def write_atomic(path: Path, data: bytes, *, mode: int = 0o600) -> None:
    """Replace a file whole or not at all. `mode` is for a new file; an existing one keeps its own, and its owner."""
    path = path.resolve()
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name[:_NAME_KEPT]}.")
    try:
        with os.fdopen(descriptor, "wb") as stream:
            stream.write(data)
        if path.exists():
            existing = path.stat()
            mode = existing.st_mode
            with suppress(OSError):  # only root can give a file away, as it must in a container
                os.chown(temporary, existing.st_uid, existing.st_gid)
        os.chmod(temporary, mode)
        os.replace(temporary, path)
    except BaseException:
        Path(temporary).unlink(missing_ok=True)
        raise


def remove_old(paths: Iterable[Path], *, days: float) -> None:
    """Remove those of the files and folders that have not changed for so long."""
    for path in paths:
        with suppress(OSError):  # another process may be removing it too
            if time.time() - path.stat().st_mtime < days * DAY:
                continue
            if path.is_dir():
                shutil.rmtree(path, ignore_errors=True)
            else:
                path.unlink()


def private_dir(path: Path) -> Path:
    """Create a directory that only this user can enter."""
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def cache_dir(*parts: str) -> Path:
    """A private directory in the user's cache."""
    return private_dir(private_dir(cache_path()).joinpath(*parts))


def cache_path() -> Path:
    """Where the user's cache is, or will be."""
    return user_cache_path("crossreview")
