"""Find the content behind a Git LFS pointer in this clone's own store. No filter runs, and nothing is downloaded."""

import os
from pathlib import Path
from typing import NamedTuple

from crossreview_hooks.change.process import run_git
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.regex import Regex

_LONGEST_POINTER = 1024  # bytes, by the specification
_LONGEST_SIZE = 18  # digits, which the cache can still store as a number
LFS_POINTER = Regex(
    rb"version https://git-lfs\.github\.com/spec/v1\r?\n(?:ext-[\w-]+ sha256:[0-9a-f]{64}\r?\n)*"
    rb"oid sha256:([0-9a-f]{64})\r?\nsize (\d+)\s*"
)


class Pointer(NamedTuple):
    oid: str
    size: int


def pointer_in(data: bytes) -> Pointer | None:
    if len(data) > _LONGEST_POINTER or not data.startswith(b"version "):
        return None
    found = LFS_POINTER.fullmatch(data)
    if not found or len(found.group(2)) > _LONGEST_SIZE:
        return None
    return Pointer(found.group(1).decode(), int(found.group(2)))


def lfs_store(repo: Repo) -> Path:
    """It asks git directly, since `Repo.git` would create our own object store."""
    setting = run_git("config", "--type=path", "--default=lfs", "lfs.storage", cwd=repo.root, env=repo.location)
    return repo.common_dir / os.fsdecode(setting).removesuffix("\n")


def stored_file(store: Path, pointer: Pointer) -> Path | None:
    """None if the clone lacks it. Git LFS, too, takes a file of another size for a missing one."""
    path = store / "objects" / pointer.oid[:2] / pointer.oid[2:4] / pointer.oid
    if os.path.isfile(path) and os.access(path, os.R_OK) and path.stat().st_size == pointer.size:
        return path
    return None
