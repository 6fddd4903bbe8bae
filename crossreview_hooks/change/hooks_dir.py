"""What installing and running hooks needs of git. `Repo.git` turns hooks off, so these ask git directly."""

import os
import shutil
from collections.abc import Collection
from pathlib import Path

from crossreview_hooks.change.git import Repo, run_git
from crossreview_hooks.regex import Regex

_NUMBER = Regex(r"\d+")


def hooks_directory(repo: Repo) -> Path:
    """Where git looks for this worktree's hooks, after `core.hooksPath` and links."""
    return (repo.root / _ask(repo, "rev-parse", "--git-path", "hooks")).resolve()


def main_worktree(repo: Repo) -> Path:
    """The checkout that this worktree is linked to, or else this one."""
    return repo.common_dir.parent if repo.common_dir.name == ".git" else repo.root


def is_tracked_or_ignored(repo: Repo, path: str) -> bool:
    if _ask(repo, "ls-files", "--", path):
        return True
    # 128: check-ignore refuses a path that leads through a link.
    return bool(_ask(repo, "check-ignore", "--", path, ok=(0, 1, 128)))


def uses_lfs(repo: Repo) -> bool:
    """Whether Git LFS has been at work here, and is installed."""
    storage = _ask(repo, "config", "--type=path", "--default=lfs", "lfs.storage")
    return (repo.common_dir / storage).is_dir() and shutil.which("git-lfs") is not None


def upload_lfs_objects(repo: Repo, remote: str, url: str, refs: str) -> None:
    """`refs` is a pre-push hook's input."""
    run_git("lfs", "pre-push", remote, url, cwd=repo.root, env=repo.location, stdin=os.fsencode(refs))


def git_version() -> tuple[int, ...]:
    said = run_git("version", cwd=Path.cwd(), env={}).decode(errors="replace")
    return tuple(map(int, _NUMBER.findall(said)[:3]))


def _ask(repo: Repo, *args: str, ok: Collection[int] = (0,)) -> str:
    return os.fsdecode(run_git(*args, cwd=repo.root, env=repo.location, ok=ok)).removesuffix("\n")
