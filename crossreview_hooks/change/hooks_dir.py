"""What installing hooks needs to know of git. `Repo.git` turns hooks off, so these ask git directly."""

import os
import re
from pathlib import Path

from crossreview_hooks.change.git import Repo, run_git


def hooks_directory(repo: Repo) -> Path:
    """Where git looks for this worktree's hooks, after `core.hooksPath` and links."""
    return (repo.root / _ask(repo, "rev-parse", "--git-path", "hooks")).resolve()


def main_worktree(repo: Repo) -> Path:
    """The checkout that this worktree is linked to, or else this one."""
    return repo.common_dir.parent if repo.common_dir.name == ".git" else repo.root


def is_tracked_or_ignored(repo: Repo, path: str) -> bool:
    return bool(_ask(repo, "ls-files", "--", path) or _ask(repo, "check-ignore", "--", path))


def git_version() -> tuple[int, ...]:
    said = run_git("version", cwd=Path.cwd(), env={}).decode(errors="replace")
    return tuple(map(int, re.findall(r"\d+", said)[:3]))


def _ask(repo: Repo, *args: str) -> str:
    # 128: check-ignore refuses a path that leads through a link.
    ok = (0, 1, 128) if args[0] == "check-ignore" else (0,)
    return os.fsdecode(run_git(*args, cwd=repo.root, env=repo.location, ok=ok)).removesuffix("\n")
