"""`get_report()`: the one way to a review for every command, hook and integration.

What the ledger covers is replayed on the spot. The rest is reviewed by a worker, which outlives the command.
"""

import os
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.json import decode
from msgspec.structs import replace

from crossreview_hooks.change.repo import Repo
from crossreview_hooks.errors import CrossreviewError, OutOfTimeError
from crossreview_hooks.jobs.running import ERROR, MOST_AT_ONCE, PROGRESS, REPORT, STOPPED, RunningJob, start_or_join
from crossreview_hooks.ledger.store import Ledger, with_ledger, without_ledger
from crossreview_hooks.plan import append_round
from crossreview_hooks.records import Problem, Progress, Report, Tell, tell_nobody
from crossreview_hooks.review import pipeline
from crossreview_hooks.review.job import Job, SubmoduleReport
from crossreview_hooks.review.run import start_run, with_ledger_for
from crossreview_hooks.review.submodules import submodule_jobs
from crossreview_hooks.review.verdict import exit_code
from crossreview_hooks.system.process import ran_out_of_time, time_limit

GRACE_SECONDS = 15  # for our own work, on top of any limit that was meant for a model
_POLL_SECONDS = 0.01
_CANCEL_SECONDS = 5
_SECOND_TRY_SECONDS = 5  # enough to report on a scan that a worker has finished
_WAIT_REMEDY = "Wait for it with: crossreview status --wait"


class Patience(Struct, frozen=True):
    """How long a command waits for reviews, and who hears how they go meanwhile."""

    tell: Tell = tell_nobody
    seconds: float | None = None  # None: until they end
    since: float = 0

    @classmethod
    def of(cls, seconds: float | None, tell: Tell = tell_nobody) -> "Patience":
        return cls(tell, seconds, time.monotonic())

    @property
    def seconds_left(self) -> float | None:
        if self.seconds is None:
            return None
        return max(self.since + self.seconds - time.monotonic(), 0)

    @property
    def has_run_out(self) -> bool:
        return self.seconds_left == 0


def get_report(repo: Repo, job: Job, patience: Patience | None = None) -> Report:
    """When patience runs out the report is UNREVIEWED, and the worker carries on. Ctrl-C stops only our own worker."""
    return next(get_reports(repo, [job], patience or Patience()))


def get_reports(repo: Repo, jobs: Sequence[Job], patience: Patience) -> Iterator[Report]:
    """In order. While one is waited for, the next few are reviewed beside it."""
    jobs = [_waited_for(job, patience) for job in jobs]
    started: dict[int, RunningJob] = {}

    def start_those_after(position: int) -> None:
        for later in range(position + 1, min(position + MOST_AT_ONCE, len(jobs))):
            running = started.get(later) or _start_early(repo, jobs[later])
            if running:
                started[later] = running

    try:
        for position, job in enumerate(jobs):
            ours = started.pop(position, None)
            yield _see_through(repo, job, ours, patience, partial(start_those_after, position))
    except KeyboardInterrupt:
        for running in started.values():
            _cancel(running)
        raise


def peek(repo: Repo, job: Job) -> Report:
    """What is covered and open, with no reviewer called and nothing recorded."""
    pending = Problem("deferred", "Part of it has not been reviewed.")
    inner = [SubmoduleReport(path, peek(submodule, its_job)) for path, submodule, its_job in submodule_jobs(repo, job)]
    return _as_things_stand(repo, replace(job, leaves_record=False, submodules=tuple(inner)), pending, Patience())


def mark_shown(repo: Repo, report: Report, plan_log: Path | None = None) -> None:
    """Call once the author has the report: only an answer to it then counts as a round."""
    if report.trial:
        return
    if report.links:
        with_ledger(repo.state_dir, lambda ledger: ledger.mark_shown(report.links))
    if plan_log:
        append_round(plan_log, report)


def follow(running: RunningJob, patience: Patience) -> bool:
    """Pass on a job's progress until it ends (True) or patience does (False)."""
    told = 0  # bytes of its progress file
    try:
        while True:
            is_alive = running.is_alive
            with suppress(FileNotFoundError), open(running.folder / PROGRESS, "rb") as lines:
                lines.seek(told)
                for line in lines:
                    if line.endswith(b"\n"):
                        told += len(line)
                        patience.tell(decode(line, type=Progress))
            if not is_alive or patience.has_run_out:
                return not is_alive
            time.sleep(_POLL_SECONDS)
    except KeyboardInterrupt:
        _cancel(running)
        raise


def _waited_for(job: Job, patience: Patience) -> Job:
    """The job, with the times from which its report tells how long somebody waited."""
    if job.origin == "background":
        return job
    now = time.time()
    seconds_left = patience.seconds_left
    if seconds_left is None:
        return replace(job, asked_at=now)
    return replace(job, asked_at=now, waits_until=now + seconds_left)


def _see_through(
    repo: Repo, job: Job, running: RunningJob | None, patience: Patience, meanwhile: Callable[[], None]
) -> Report:
    """`running` is a worker that has been started for the job already."""
    job = _with_submodule_reports(repo, job, patience)
    while True:
        if not running:
            report, job = _replay(repo, job, patience)
            if report:
                return report
            running = _wait_for_room(repo, job, patience)
        if not running:
            message = f"It has not started, as {MOST_AT_ONCE} other reviews are running."
            return _as_things_stand(repo, job, Problem("running", message, f"{_WAIT_REMEDY}, and try again"), patience)

        if not running.worker:
            patience.tell(Progress(f"joining a running review ({running.info.label})", is_headline=True))
        meanwhile()
        if not follow(running, patience):
            message = f"Waited {patience.seconds:.0f} s. The review goes on in the background, and nothing is lost."
            return _as_things_stand(repo, job, Problem("running", message, _WAIT_REMEDY), patience)
        if running.worker:
            return _collect(repo, job, running, patience)
        running = None  # somebody else's review has ended, and the ledger says what is left of ours


def _replay(repo: Repo, job: Job, patience: Patience, limit: float | None = None) -> tuple[Report | None, Job]:
    """The report, if no reviewer is needed. Otherwise the job, with news of any damage that the ledger met."""

    def replay(ledger: Ledger) -> tuple[Report | None, Job]:
        report = pipeline.replay(start_run(repo, ledger, job))
        damage = ledger.notice_to_tell()
        if damage:
            return report, replace(job, notices=(*job.notices, damage))
        return report, job

    seconds = patience.seconds_left
    if seconds is None:
        seconds = job.settings.timeout
    with time_limit(limit or seconds + GRACE_SECONDS):
        try:
            return with_ledger_for(repo, job, replay)
        except (CrossreviewError, OSError) as error:
            if not job.skip_reason or isinstance(error, OutOfTimeError):
                raise
            # A ledger that cannot be written must not stand in the way of a skip, nor of its secret scan.
            return without_ledger(replay, f"The skip could not be recorded: {error}")


def _as_things_stand(repo: Repo, job: Job, problem: Problem, patience: Patience, limit: float | None = None) -> Report:
    report, _ = _replay(repo, replace(job, obstacle=job.obstacle or problem), patience, limit)
    assert report
    return report


def _wait_for_room(repo: Repo, job: Job, patience: Patience) -> RunningJob | None:
    running = start_or_join(repo, job)
    if not running:
        patience.tell(Progress(f"waiting for one of {MOST_AT_ONCE} other reviews to end", is_headline=True))
    while not (running or patience.has_run_out):
        time.sleep(_POLL_SECONDS * 10)
        running = start_or_join(repo, job)
    return running


def _start_early(repo: Repo, job: Job) -> RunningJob | None:
    """A worker of our own, if the job needs one and waits for no other."""
    if job.is_skipped or job.obstacle or submodule_jobs(repo, job):
        return None
    if not with_ledger_for(repo, job, lambda ledger: pipeline.needs_reviewer(start_run(repo, ledger, job))):
        return None
    running = start_or_join(repo, job)
    if running and running.worker:
        return running
    return None


def _with_submodule_reports(repo: Repo, job: Job, patience: Patience) -> Job:
    reports = []
    for path, submodule, its_job in submodule_jobs(repo, job):
        report = get_report(submodule, its_job, patience)
        if job.leaves_record and job.origin != "background":
            mark_shown(submodule, report)
        reports.append(SubmoduleReport(path, report))
    return replace(job, submodules=tuple(reports))


def _collect(repo: Repo, job: Job, running: RunningJob, patience: Patience) -> Report:
    try:
        return decode((running.folder / REPORT).read_bytes(), type=Report)
    except FileNotFoundError:
        return _without_its_report(repo, job, running, patience)
    finally:
        shutil.rmtree(running.folder, ignore_errors=True)


def _without_its_report(repo: Repo, job: Job, running: RunningJob, patience: Patience) -> Report:
    """A worker that ran out of time, or was stopped, may have been in the secret scan. That is not sat through again.

    Where an unreviewed change goes ahead, though, the scan is all that could stop it, and gets its full time.
    """
    assert running.worker
    problem = _why_it_ended(running)
    if not ran_out_of_time(running.worker) or not exit_code("UNREVIEWED", job.settings):
        return _as_things_stand(repo, job, problem, patience)
    try:
        return _as_things_stand(repo, job, problem, patience, _SECOND_TRY_SECONDS)
    except OutOfTimeError:
        raise OutOfTimeError(f"{problem.with_remedy} The secret scan did not finish, and keeps its progress.") from None


def _why_it_ended(running: RunningJob) -> Problem:
    assert running.worker
    if (running.folder / STOPPED).exists():
        return Problem("crash", "The review was told to stop.", "Run it again.")
    if ran_out_of_time(running.worker):
        return Problem("timeout", "The review made no progress in time.", "Try again, or raise `timeout`.")
    errors = (running.folder / ERROR).read_text(errors="replace").strip()
    last_words = errors.splitlines()[-1] if errors else "it was killed"
    message = f"The review stopped unexpectedly: {last_words}"
    if os.environ.get("CROSSREVIEW_DEBUG"):
        message += f"\n{errors}"
    return Problem("crash", message, "Run it again. `crossreview doctor` checks the set-up.")


def _cancel(running: RunningJob) -> None:
    if running.worker:
        running.worker.terminate()
        with suppress(subprocess.TimeoutExpired):
            running.worker.wait(_CANCEL_SECONDS)
        running.worker.kill()
