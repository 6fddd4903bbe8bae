"""Review a push that has gone ahead under `wait_on`.

A detached process stands in for the hook, and waits as the hook would have: for room, and for a running review that
does some of the work. None of the background's limits applies.
"""

import os
import sys
from pathlib import Path

from msgspec.json import decode, encode
from msgspec.structs import replace

from crossreview_hooks.change.repo import Repo, enter_repo
from crossreview_hooks.files import private_dir, write_atomic
from crossreview_hooks.jobs.background import Queue
from crossreview_hooks.jobs.client import get_report
from crossreview_hooks.jobs.news import leave_news
from crossreview_hooks.jobs.running import start_module
from crossreview_hooks.records import Problem
from crossreview_hooks.review.job import Job
from crossreview_hooks.system.locks import is_locked, try_lock
from crossreview_hooks.text import digest

NOT_AWAITED = Problem(
    "not_awaited",
    "`wait_on` does not list this branch, so its review has started in the background.",
    "To see how it ends: crossreview status --wait",
)


def review_behind(repo: Repo, job: Job) -> None:
    """Start the review of a hook's job. It takes the place of one for the same ref that has not begun."""
    change = job.change
    folder = private_dir(_folders(repo) / digest(change.label, change.branch or "")[:16])
    write_atomic(folder / "job", encode(replace(job, origin="background", obstacle=None, notices=())))
    _serve(repo, folder)


def is_reviewing_behind(repo: Repo) -> bool:
    return any(is_locked(lock) for lock in _folders(repo).glob("*/lock"))


def _folders(repo: Repo) -> Path:
    """Holds one for each ref that was pushed from this worktree."""
    return repo.git_dir / "crossreview-ahead"


def _serve(repo: Repo, folder: Path) -> None:
    held = try_lock(folder / "lock")
    if held:
        with held:
            start_module(repo, "ahead", folder, held=held)


def _take(folder: Path) -> Job | None:
    taken = folder / "taken"
    try:
        (folder / "job").replace(taken)
    except FileNotFoundError:
        return None
    content = taken.read_bytes()
    taken.unlink()
    return decode(content, type=Job)


def main(root: Path, held_lock: int) -> None:
    folder = Path.cwd()
    repo = enter_repo(root)
    try:
        job = _take(folder)
        while job:
            leave_news(repo, get_report(repo, job))
            job = _take(folder)
    except Exception as error:  # nobody is watching, so keep it for `status` and the next hook
        queue = Queue(repo)
        private_dir(queue.folder)
        queue.set_error(str(error) or repr(error))
    os.close(held_lock)
    if (folder / "job").exists():  # a push came as we were leaving, and found the lock still held
        _serve(repo, folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
