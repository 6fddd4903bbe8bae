"""What installing and running hooks needs of git. `Repo.git` turns hooks off, so these ask git directly."""

import os
import shutil
from collections.abc import Collection
from pathlib import Path

from crossreview_hooks.change.lfs import lfs_store
from crossreview_hooks.change.process import run_git
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.regex import Regex

OWN_DIRECTORY = "crossreview-hooks"  # in the common git directory, which no tracked file can reach
_NUMBER = Regex(r"\d+")


def hooks_directory(repo: Repo) -> Path:
    """Where git looks for this worktree's hooks, after `core.hooksPath` and links."""
    return (repo.root / _ask(repo, "rev-parse", "--git-path", "hooks")).resolve()


def own_directory(repo: Repo) -> Path:
    """Where `install` keeps this clone's own scripts, and what it has opted in to."""
    return repo.common_dir / OWN_DIRECTORY


def is_tracked_or_ignored(repo: Repo, path: str) -> bool:
    if _ask(repo, "ls-files", "--", path):
        return True
    # 128: check-ignore refuses a path that leads through a link.
    return bool(_ask(repo, "check-ignore", "--", path, ok=(0, 1, 128)))


def uses_lfs(repo: Repo) -> bool:
    """Whether Git LFS has been at work here, and is installed."""
    return lfs_store(repo).is_dir() and shutil.which("git-lfs") is not None


def upload_lfs_objects(repo: Repo, remote: str, url: str, refs: str) -> None:
    """`refs` is a pre-push hook's input."""
    run_git("lfs", "pre-push", remote, url, cwd=repo.root, env=repo.location, stdin=os.fsencode(refs))


def git_version() -> tuple[int, ...]:
    said = run_git("version", cwd=Path.cwd(), env={}).decode(errors="replace")
    return tuple(map(int, _NUMBER.findall(said)[:3]))


def _ask(repo: Repo, *args: str, ok: Collection[int] = (0,)) -> str:
    return os.fsdecode(run_git(*args, cwd=repo.root, env=repo.location, ok=ok)).removesuffix("\n")
