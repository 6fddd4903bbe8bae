"""A run: a job, and everything that the steps of its review may read."""

import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.change.objects import fetch_missing, read_file
from crossreview_hooks.change.records import FileChange
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.config.model import SHARED_DISMISSALS, Settings
from crossreview_hooks.errors import UsageError
from crossreview_hooks.gates.skips import files_between, skip_reason_by_name
from crossreview_hooks.ledger.dismissals import parse_shared
from crossreview_hooks.ledger.store import Ledger, with_ledger, without_ledger
from crossreview_hooks.records import Dismissal
from crossreview_hooks.review.blocking import Threshold
from crossreview_hooks.review.calls import Watcher
from crossreview_hooks.review.job import Job
from crossreview_hooks.review.subjects import Subject, subjects_of
from crossreview_hooks.view.view import View, view_of

T = TypeVar("T")


class Run(Struct, frozen=True, kw_only=True):
    repo: Repo
    ledger: Ledger
    view: View
    job: Job
    files: tuple[FileChange, ...]  # those of the job's change
    subjects: tuple[Subject, ...]
    shared_dismissals: dict[str, Dismissal]
    threshold: Threshold
    watcher: Watcher
    started: float  # in seconds since 1970


def start_run(repo: Repo, ledger: Ledger, job: Job, watcher: Watcher | None = None) -> Run:
    started = time.time()
    change, settings = job.change, job.settings
    files = files_between(repo, change.base, change.head, settings)
    if repo.is_partial:
        fetch_missing(repo, _blobs_to_be_read(files, settings))

    try:
        shared = shared_dismissals(repo, change.head)
    except UsageError:
        if not job.skip_reason:
            raise
        shared = {}

    view = view_of(repo, change, settings, files)
    return Run(
        repo=repo,
        ledger=ledger,
        view=view,
        job=job,
        files=files,
        subjects=subjects_of(repo, job, files, view.withheld),
        shared_dismissals=shared,
        threshold=_threshold(job, ledger, shared),
        watcher=watcher or Watcher(),
        started=started,
    )


def with_ledger_for(repo: Repo, job: Job, work: Callable[[Ledger], T]) -> T:
    """Do some work with the ledger that this job may read and write."""
    if job.is_trial:
        return without_ledger(work, "")
    return with_ledger(repo.state_dir, work)


def with_latest_dismissals(run: Run) -> Run:
    return replace(run, threshold=_threshold(run.job, run.ledger, run.shared_dismissals))


def shared_dismissals(repo: Repo, tree: str) -> dict[str, Dismissal]:
    content = read_file(repo, tree, SHARED_DISMISSALS)
    if not content:
        return {}
    return parse_shared(content)


def _blobs_to_be_read(files: Sequence[FileChange], settings: Settings) -> list[str]:
    """Every new side, which the secret scan reads, and the old side of each file that needs review."""
    blobs: list[str] = []
    for file in files:
        if skip_reason_by_name(file.old_path, settings):
            blobs += [blob for blob in file.blobs if blob == file.blob]
        else:
            blobs += file.blobs
    return blobs


def _threshold(job: Job, ledger: Ledger, shared: dict[str, Dismissal]) -> Threshold:
    settings = job.settings
    dismissals = job.dismissals | shared | ledger.dismissals()
    if job.subject == "plan":
        return Threshold(settings.block_on, dismissals, is_for_plan=True)
    by_gate = {gate_id: gate.block_on for gate_id, gate in settings.gates.items() if gate.block_on}
    return Threshold(settings.block_on, dismissals, by_gate=by_gate, plan_path=job.plan.path if job.plan else None)
