"""The short-lived process behind the post-commit hook: wait for quiet, then review what the next push would send."""

import os
import re
import sys
import time
from pathlib import Path

from crossreview_hooks.change.git import Repo
from crossreview_hooks.change.push import next_push
from crossreview_hooks.change.records import Change
from crossreview_hooks.change.revisions import current_branch, messages, rebasing
from crossreview_hooks.config import load_settings
from crossreview_hooks.jobs.client import review
from crossreview_hooks.jobs.queue import Queue
from crossreview_hooks.ledger.store import Ledger, owed_trees, with_ledger
from crossreview_hooks.review.job import make_job
from crossreview_hooks.settings.model import Settings
from crossreview_hooks.text import one_line

PAUSE_SECONDS = 3600  # after a login or quota failure
_REBASE_SECONDS = 3600  # a rebase left open for longer is not waited for
_UNFINISHED = re.compile(r"\W*wip\b|(?:fixup|squash|amend)!", re.IGNORECASE)


def serve(repo: Repo, queue: Queue) -> None:
    while _wait_for_quiet(repo, queue, load_settings(repo)):
        settings = load_settings(repo)
        queue.error.unlink(missing_ok=True)
        for branch in dict.fromkeys([*queue.take(), current_branch(repo)]):
            change = next_push(repo, settings, branch, owed_trees(repo))
            if change.work and settings.background:
                deferral = _deferral(repo, change, settings)
                review(repo, make_job(repo, change, settings, origin="background", max_calls=1, deferral=deferral))


def _wait_for_quiet(repo: Repo, queue: Queue, settings: Settings) -> bool:
    """False if the queue has been emptied, or a rebase does not end."""
    started = time.monotonic()
    while time.monotonic() - started < _REBASE_SECONDS + settings.background_quiet:
        try:
            quiet = time.time() - queue.marker.stat().st_mtime
        except FileNotFoundError:
            return False
        if abs(quiet) >= settings.background_quiet and not rebasing(repo):
            return True
        time.sleep(0.1)
    queue.take()
    return False


def _deferral(repo: Repo, change: Change, settings: Settings) -> str:
    """Why the reviewer is not to be called for this change now. The secret scan runs either way."""
    if _UNFINISHED.match(messages(repo, [change.work[-1].id], "%s")[0]):
        return "The last commit is marked as unfinished, so its review is left for later."
    return with_ledger(
        repo.state_dir, lambda ledger: _flag_deferral(ledger, change) or _quota_deferral(ledger, settings)
    )


def _flag_deferral(ledger: Ledger, change: Change) -> str:
    """Each commit would send the flagged code again, and flags add up on the user's account."""
    for run in ledger.runs(called=True, branch=change.branch):
        if not run.report.problems:
            break
        if any(problem.kind == "flagged" for problem in run.report.problems):
            return (
                "The provider flagged this branch's change, so its background reviews wait until one of yours succeeds."
            )
    return ""


def _quota_deferral(ledger: Ledger, settings: Settings) -> str:
    now = time.time()
    for run in list(ledger.runs(called=True, since=now - PAUSE_SECONDS, limit=1)):
        for problem in run.report.problems:
            if problem.kind in ("auth", "quota"):
                return f"Background reviews are paused for an hour, or until a review succeeds: {problem.message}"
    if len(list(ledger.runs(called=True, origin="background", since=now - 86_400))) >= settings.background_per_day:
        return f"The limit of {settings.background_per_day} background reviews a day (`background_per_day`) is reached."
    return ""


def main(root: Path, held_lock: int) -> None:
    repo = Repo(root)
    queue = Queue(repo)
    try:
        serve(repo, queue)
    except Exception as error:  # nobody is watching, so keep it for `status` and the next hook
        from crossreview_hooks.privacy.mask import mask_text

        queue.take()
        queue.error.write_text(one_line(mask_text(str(error) or repr(error))), encoding="utf-8")
    os.close(held_lock)
    if queue.marker.exists():  # a commit came as we were leaving, and found the lock still held
        queue.serve()


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
