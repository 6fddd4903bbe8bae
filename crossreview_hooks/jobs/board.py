"""The jobs in flight. Each has a folder, and is alive for as long as the lock in it is held."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO

from msgspec import Struct
from msgspec.json import decode, encode

from crossreview_hooks.change.git import Repo
from crossreview_hooks.files import private_dir
from crossreview_hooks.locks import is_locked, lock
from crossreview_hooks.review.job import Job

NEWS, REPORT, ERROR = "news", "report.json", "error"
_KEPT_SECONDS = 3600  # a finished job's folder, in case its watcher is slow to read it


class Notice(Struct, frozen=True):
    """What others may know of a job."""

    label: str
    origin: str
    line: str  # the branch or, with none, the worktree
    base: str
    head: str
    plan: str | None  # set for a plan review
    started: float
    tip: str | None = None  # the newest commit, if the change is committed

    def helps(self, other: "Notice", commits: Collection[str]) -> bool:
        """Whether another job, over these commits, would repeat this one's work by not waiting for it."""
        if self.plan or other.plan:
            return (self.plan, self.line) == (other.plan, other.line)
        same_work = self.base == other.base or bool(self.tip and other.tip)  # a rebase moves the base
        return self.head == other.head or self.tip in commits or (self.line == other.line and same_work)


class Posting(Struct, frozen=True):
    folder: Path
    notice: Notice
    worker: "subprocess.Popen[bytes] | None" = None  # only for the command that started it

    @property
    def alive(self) -> bool:
        return is_locked(self.folder / "lock")


def running(repo: Repo) -> list[Posting]:
    with lock(_folder(repo) / "lock"):
        return list(_running(repo))


def start_or_join(repo: Repo, job: Job) -> Posting:
    change = job.change
    plan = job.plan.path if job.plan and change.scope == "plan" else None
    line = change.branch or str(repo.git_dir)
    commits = [commit.id for commit in change.work]
    notice = Notice(change.label, job.origin, line, change.base, change.head, plan, time.time(), *commits[-1:])
    with lock(_folder(repo) / "lock"):
        for posting in _running(repo):
            if posting.notice.helps(notice, commits):
                return posting
        folder = Path(tempfile.mkdtemp(dir=_folder(repo), prefix="job-"))
        (folder / "notice.json").write_bytes(encode(notice))
        # The worker inherits the lock, so the job never looks dead while it starts.
        with (
            lock(folder / "lock") as held,
            tempfile.TemporaryFile(dir=folder) as given,
            open(folder / ERROR, "wb") as errors,
        ):
            given.write(encode(job))
            given.seek(0)
            worker = detach(repo, "worker", folder, stdin=given, stderr=errors, held=held)
        (folder / "pid").write_text(str(worker.pid))
    return Posting(folder, notice, worker)


def detach(
    repo: Repo,
    module: str,
    folder: Path,
    *,
    held: IO[bytes],
    stdin: IO[bytes] | None = None,
    stderr: IO[bytes] | None = None,
) -> "subprocess.Popen[bytes]":
    """Start one of this package's modules in a session of its own, sharing no stream that a hook runner waits on."""
    # -P and our own folder as the directory: nothing in the repository can be imported in our place.
    command = [sys.executable, "-P", "-m", f"{__package__}.{module}", str(repo.root), str(held.fileno())]
    return subprocess.Popen(
        command,
        cwd=folder,
        env=os.environ | repo.location,
        stdin=stdin or subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=stderr or subprocess.DEVNULL,
        pass_fds=[held.fileno()],
        start_new_session=True,
        umask=0o077,
    )


def _running(repo: Repo) -> Iterator[Posting]:
    for folder in sorted(_folder(repo).glob("job-*")):
        try:
            if is_locked(folder / "lock"):
                yield Posting(folder, decode((folder / "notice.json").read_bytes(), type=Notice))
            elif time.time() - folder.stat().st_mtime > _KEPT_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)
        except FileNotFoundError:  # its command has just cleared it away
            continue


def _folder(repo: Repo) -> Path:
    return private_dir(repo.state_dir / "jobs")
