"""The jobs that workers are running. Each has a folder, and is alive for as long as the lock in it is held."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO

from msgspec import Struct
from msgspec.json import decode, encode

from crossreview_hooks.change.repo import Repo
from crossreview_hooks.files import private_dir, remove_old
from crossreview_hooks.privacy.mask import mask_record
from crossreview_hooks.review.job import Job
from crossreview_hooks.system.locks import is_locked, lock
from crossreview_hooks.system.process import start_detached

MOST_AT_ONCE = 4
PROGRESS, REPORT, ERROR = "progress", "report.json", "error"  # the files that a worker writes in its folder
STOPPED = "stopped"  # and the one that it leaves when it is asked to stop
_KEPT_DAYS = 1 / 24  # a finished job's folder, in case its watcher is slow to read it


class JobInfo(Struct, frozen=True, kw_only=True):
    """What others may know of a job."""

    label: str
    origin: str
    line: str  # the branch or, with none, the worktree
    base: str
    head: str
    plan: str | None  # set for a plan review
    started: float
    tip: str | None = None  # the newest commit, if the change is committed
    is_trial: bool = False

    def helps(self, other: "JobInfo", commits: Collection[str]) -> bool:
        """Whether another job, over these commits, would repeat this one's work by not waiting for it."""
        if self.is_trial or other.is_trial:
            return False
        if self.plan or other.plan:
            return (self.plan, self.line) == (other.plan, other.line)
        if self.head == other.head or self.tip in commits:
            return True
        both_are_committed = bool(self.tip and other.tip)  # a rebase moves the base
        return self.line == other.line and (self.base == other.base or both_are_committed)


class RunningJob(Struct, frozen=True):
    folder: Path
    info: JobInfo
    worker: "subprocess.Popen[bytes] | None" = None  # only for the command that started it

    @property
    def is_alive(self) -> bool:
        return is_locked(self.folder / "lock")


def running_jobs(repo: Repo) -> list[RunningJob]:
    with lock(_folder(repo) / "lock"):
        return list(_running(repo))


def start_or_join(repo: Repo, job: Job) -> RunningJob | None:
    """A running job that does some of this one's work, or else a new worker for it. None if there is no room."""
    commits = [commit.id for commit in job.change.work]
    plan = None
    if job.plan and job.subject == "plan":
        plan = job.plan.path
    info = JobInfo(
        label=job.change.label,
        origin=job.origin,
        line=job.change.branch or str(repo.git_dir),
        base=job.change.base,
        head=job.change.head,
        plan=plan,
        started=time.time(),
        tip=commits[-1] if commits else None,
        is_trial=job.is_trial,
    )
    info = mask_record(info)
    with lock(_folder(repo) / "lock"):
        others = list(_running(repo))
        for other in others:
            if other.info.helps(info, commits):
                return other
        if len(others) >= MOST_AT_ONCE:
            return None
        return _start(repo, job, info)


def start_module(
    repo: Repo,
    module: str,
    folder: Path,
    *,
    held: IO[bytes],
    stdin: IO[bytes] | None = None,
    stderr: IO[bytes] | None = None,
) -> "subprocess.Popen[bytes]":
    """Run one of this package's modules, detached. It inherits the `held` lock, and is told its number."""
    # -P and our own folder as the directory: nothing in the repository can be imported in our place.
    command = [sys.executable, "-P", "-m", f"{__package__}.{module}", str(repo.root), str(held.fileno())]
    process = start_detached(command, cwd=folder, env=os.environ | repo.location, held=held, stdin=stdin, stderr=stderr)
    (folder / "pid").write_text(str(process.pid))
    return process


def _start(repo: Repo, job: Job, info: JobInfo) -> RunningJob:
    folder = Path(tempfile.mkdtemp(dir=_folder(repo), prefix="job-"))
    (folder / "notice.json").write_bytes(encode(info))
    # The worker inherits the lock, so the job never looks dead while it starts.
    with (
        lock(folder / "lock") as held,
        tempfile.TemporaryFile(dir=folder) as given,
        open(folder / ERROR, "wb") as errors,
    ):
        given.write(encode(job))
        given.seek(0)
        worker = start_module(repo, "worker", folder, held=held, stdin=given, stderr=errors)
    return RunningJob(folder, info, worker)


def _running(repo: Repo) -> Iterator[RunningJob]:
    for folder in sorted(_folder(repo).glob("job-*")):
        try:
            if is_locked(folder / "lock"):
                yield RunningJob(folder, decode((folder / "notice.json").read_bytes(), type=JobInfo))
            else:
                remove_old([folder], days=_KEPT_DAYS)
        except FileNotFoundError:  # its command has just cleared it away
            continue


def _folder(repo: Repo) -> Path:
    return private_dir(repo.state_dir / "jobs")
