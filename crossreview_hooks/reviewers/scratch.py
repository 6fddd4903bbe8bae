"""Private directories for the files that a client is handed."""

import shutil
import time
from contextlib import suppress
from pathlib import Path

from crossreview_hooks.files import cache_dir

_LEFTOVER_SECONDS = 2 * 86_400  # longer than any call


def empty_dir() -> Path:
    return cache_dir("reviewers", "empty").resolve()


def scratch_dir() -> Path:
    return cache_dir("reviewers", "scratch")


def sweep() -> None:
    """Remove what killed calls and earlier installs left."""
    for path in scratch_dir().iterdir():
        with suppress(OSError):
            if time.time() - path.stat().st_mtime < _LEFTOVER_SECONDS:
                continue
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
