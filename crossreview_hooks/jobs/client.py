"""`review()`: the one way in for every command, hook and integration."""

import os
import shutil
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.json import decode
from msgspec.structs import replace

from crossreview_hooks.change.git import Repo
from crossreview_hooks.errors import CrossreviewError
from crossreview_hooks.ledger.store import Ledger, with_ledger, without_ledger
from crossreview_hooks.records import Problem, Report
from crossreview_hooks.review.engine import Review
from crossreview_hooks.review.job import Job
from crossreview_hooks.text import HEADLINE, one_line

if TYPE_CHECKING:
    from crossreview_hooks.jobs.board import Posting

Progress = Callable[[str], None]
_POLL_SECONDS = 0.01
_CANCEL_SECONDS = 5


def review(repo: Repo, job: Job, *, wait: float | None = None, progress: Progress = lambda _: None) -> Report:
    """Replay what is covered, join a review that is under way, and have a worker do the rest.

    After `wait` seconds the report is UNREVIEWED, and the worker carries on. Ctrl-C stops only our own worker.
    """
    deadline = None if wait is None else time.monotonic() + wait
    notices: list[str] = []

    def replay(ledger: Ledger) -> Report | None:
        current = Review(repo, ledger, job)
        if job.deferral or not current.needs_reviewer:
            return current.without_reviewer(Problem("deferred", job.deferral))
        notices.extend(filter(None, [ledger.notice]))
        return None

    if job.skip_reason:
        return _skip(repo, job)
    while not (report := with_ledger(repo.state_dir, replay)):
        from crossreview_hooks.jobs.board import start_or_join

        posting = start_or_join(repo, replace(job, notices=(*job.notices, *notices)))
        if not posting.worker:
            progress(f"{HEADLINE}joining the running review of {one_line(posting.notice.label)}")
        if not follow(posting, deadline, progress):
            message = f"Waited {wait:.0f} s. The review goes on in the background, and nothing is lost."
            return _as_things_stand(
                repo, job, Problem("running", message, "Wait for it with: crossreview status --wait")
            )
        if posting.worker:
            return _collect(repo, job, posting)
    return report


def peek(repo: Repo, job: Job) -> Report:
    """What is covered and open, with no reviewer called and no run recorded."""
    pending = Problem("deferred", "Part of it has not been reviewed.")
    return with_ledger(repo.state_dir, lambda ledger: Review(repo, ledger, job, record=False).without_reviewer(pending))


def mark_shown(repo: Repo, report: Report, plan_log: Path | None = None) -> None:
    """Call once the author has the report: only an answer to it then counts as a round."""
    if report.links:
        with_ledger(repo.state_dir, lambda ledger: ledger.mark_shown(report.links))
    if plan_log:
        from crossreview_hooks.plan.log import append_round

        append_round(plan_log, report)


def follow(posting: "Posting", deadline: float | None, progress: Progress) -> bool:
    """Pass on a job's progress until it ends (True) or the deadline comes (False)."""
    from crossreview_hooks.jobs.board import NEWS

    told = 0
    try:
        while True:
            alive = posting.alive
            with suppress(FileNotFoundError), open(posting.folder / NEWS, "rb") as news:
                news.seek(told)
                for line in filter(lambda line: line.endswith(b"\n"), news):
                    told += len(line)
                    progress(line.decode().rstrip())
            if not alive or (deadline is not None and time.monotonic() >= deadline):
                return not alive
            time.sleep(_POLL_SECONDS)
    except KeyboardInterrupt:
        if posting.worker:
            posting.worker.terminate()
            with suppress(subprocess.TimeoutExpired):
                posting.worker.wait(_CANCEL_SECONDS)
            posting.worker.kill()
        raise


def _skip(repo: Repo, job: Job) -> Report:
    """A ledger that cannot be written must not stand in the way of a skip, nor of its secret scan."""

    def scan(ledger: Ledger) -> Report:
        return Review(repo, ledger, job).without_reviewer()

    try:
        return with_ledger(repo.state_dir, scan)
    except (CrossreviewError, OSError) as error:
        return without_ledger(scan, f"The skip could not be recorded: {error}")


def _collect(repo: Repo, job: Job, posting: "Posting") -> Report:
    from crossreview_hooks.jobs.board import ERROR, REPORT

    try:
        return decode((posting.folder / REPORT).read_bytes(), type=Report)
    except FileNotFoundError:
        from crossreview_hooks.privacy.mask import mask_text

        last_words = (posting.folder / ERROR).read_text(errors="replace").strip().splitlines()[-1:]
        message = f"The review stopped unexpectedly: {mask_text(last_words[0]) if last_words else 'it was killed'}"
        if os.environ.get("CROSSREVIEW_DEBUG"):
            message += "\n" + mask_text((posting.folder / ERROR).read_text(errors="replace"))
        return _as_things_stand(
            repo, job, Problem("crash", message, "Run it again. `crossreview doctor` checks the set-up.")
        )
    finally:
        shutil.rmtree(posting.folder, ignore_errors=True)


def _as_things_stand(repo: Repo, job: Job, problem: Problem) -> Report:
    return with_ledger(repo.state_dir, lambda ledger: Review(repo, ledger, job).without_reviewer(problem))
