"""Review after each commit, ahead of the push: the queue, and the short-lived process that empties it."""

import os
import sys
import time
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.change.push import next_push
from crossreview_hooks.change.refs import current_branch, messages, rebasing
from crossreview_hooks.change.repo import Repo, enter_repo
from crossreview_hooks.config.load import load_settings
from crossreview_hooks.config.model import Settings
from crossreview_hooks.files import DAY, private_dir
from crossreview_hooks.jobs.client import get_report
from crossreview_hooks.jobs.flags import would_send_flagged_code
from crossreview_hooks.jobs.news import leave_news
from crossreview_hooks.jobs.running import start_module
from crossreview_hooks.ledger.store import Ledger, owed_trees, with_ledger
from crossreview_hooks.privacy.mask import mask_text
from crossreview_hooks.records import Problem
from crossreview_hooks.regex import Regex
from crossreview_hooks.review.job import Job, checked
from crossreview_hooks.system.locks import is_locked, try_lock
from crossreview_hooks.text import one_line

PAUSE_SECONDS = 3600  # after a login or quota failure
_REBASE_SECONDS = 3600  # a rebase left open for longer is not waited for
_UNFINISHED = Regex(r"(?i)\W*wip\b|(?:fixup|squash|amend)!")


class Queue(Struct, frozen=True):
    """One worktree's queue: a file whose time is that of the last commit, and whose lines are branches."""

    repo: Repo

    @property
    def marker(self) -> Path:
        return self.repo.git_dir / "crossreview-queued"  # the native hook writes it before Python starts

    @property
    def folder(self) -> Path:
        return self.repo.git_dir / "crossreview-background"

    @property
    def is_served(self) -> bool:
        return is_locked(self.folder / "lock")

    @property
    def is_busy(self) -> bool:
        return self.marker.exists() or self.is_served

    def add(self, branch: str | None) -> None:
        with open(self.marker, "a", encoding="utf-8") as marker:
            marker.write(f"{branch or ''}\n")
        self.serve()

    def hurry(self) -> None:
        """End the quiet period now."""
        try:
            os.utime(self.marker, (0, 0))
        except FileNotFoundError:
            return
        self.serve()

    def serve(self) -> None:
        """Start the process that empties the queue, unless it is running."""
        held = try_lock(private_dir(self.folder) / "lock")
        if held:
            with held:
                start_module(self.repo, "background", self.folder, held=held)

    def take(self) -> list[str]:
        taken = self.folder / "taken"
        try:
            self.marker.replace(taken)
        except FileNotFoundError:
            return []
        branches = taken.read_text(encoding="utf-8").split()
        taken.unlink()
        return branches

    def error(self) -> str:
        """The last failure that came before any report could be made."""
        try:
            return (self.folder / "error").read_text(encoding="utf-8")
        except FileNotFoundError:
            return ""

    def set_error(self, message: str) -> None:
        if message:
            (self.folder / "error").write_text(one_line(mask_text(message)), encoding="utf-8")
        else:
            (self.folder / "error").unlink(missing_ok=True)

    def take_error(self) -> list[str]:
        """A notice of that failure, given once."""
        message = self.error()
        if not message:
            return []
        self.set_error("")
        return [f"The last background review failed: {message}"]


def empty_queue(repo: Repo, queue: Queue) -> None:
    while _wait_for_quiet(repo, queue, load_settings(repo)):
        settings = load_settings(repo)
        queue.set_error("")
        for branch in dict.fromkeys([*queue.take(), current_branch(repo)]):
            change = next_push(repo, settings.base, branch, owed_trees(repo), settings.wait_on)
            if not (change.work and settings.background):
                continue
            job = checked(repo, Job(change=change, settings=settings, origin="background", max_calls=1))
            reason = _reason_to_defer(repo, job)
            if reason:
                job = replace(job, obstacle=Problem("deferred", reason))
            leave_news(repo, get_report(repo, job))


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


def _reason_to_defer(repo: Repo, job: Job) -> str:
    """Why the reviewer is not to be called for this change now. The secret scan runs either way."""
    if job.obstacle:
        return ""
    (subject,) = messages(repo, [job.change.work[-1].id], "%s")
    if _UNFINISHED.match(subject):
        return "The last commit is marked as unfinished, so its review is left for later."
    if with_ledger(repo.state_dir, lambda ledger: would_send_flagged_code(repo, ledger, job)):
        return "The provider flagged this code, so its background reviews wait until one of yours succeeds."
    return with_ledger(repo.state_dir, lambda ledger: _is_over_quota(ledger, job.settings))


def _is_over_quota(ledger: Ledger, settings: Settings) -> str:
    now = time.time()
    for run in list(ledger.runs(called=True, since=now - PAUSE_SECONDS, limit=1)):
        for problem in run.report.problems:
            if problem.kind in ("auth", "quota"):
                return f"Background reviews are paused for an hour, or until a review succeeds: {problem.message}"
    today = list(ledger.runs(called=True, origin="background", since=now - DAY))
    if len(today) >= settings.background_per_day:
        return f"The limit of {settings.background_per_day} background reviews a day (`background_per_day`) is reached."
    return ""


def main(root: Path, held_lock: int) -> None:
    repo = enter_repo(root)
    queue = Queue(repo)
    try:
        empty_queue(repo, queue)
    except Exception as error:  # nobody is watching, so keep it for `status` and the next hook
        queue.take()
        queue.set_error(str(error) or repr(error))
    os.close(held_lock)
    if queue.marker.exists():  # a commit came as we were leaving, and found the lock still held
        queue.serve()


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
