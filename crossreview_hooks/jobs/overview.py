"""Where this branch stands: what is running, covered and open, and what was pushed unreviewed."""

import time

from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.change import scopes
from crossreview_hooks.change.git import Repo
from crossreview_hooks.change.objects import empty_tree
from crossreview_hooks.change.push import next_push, recent_pushes
from crossreview_hooks.change.revisions import rebasing, resolve
from crossreview_hooks.change.trunk import find_base, read_remotes
from crossreview_hooks.errors import CrossreviewError
from crossreview_hooks.jobs import board
from crossreview_hooks.jobs.client import Progress, follow, peek
from crossreview_hooks.jobs.queue import Queue
from crossreview_hooks.ledger.store import Ledger, owed_trees, with_ledger
from crossreview_hooks.records import Problem, Report
from crossreview_hooks.review.engine import Review
from crossreview_hooks.review.job import make_job
from crossreview_hooks.settings.model import Settings

_PUSHES = 5  # the latest ones are checked, however they were made


class Gap(Struct, frozen=True):
    """A push that no review covers, or that has a finding open."""

    revisions: str
    reason: str


class Overview(Struct, frozen=True):
    running: list[board.Notice]
    queued: bool
    background: list[Problem]  # why the last background review of this branch left something unreviewed
    next_push: Report
    uncommitted: Report | None  # the last review of staged or working-tree changes, if it left findings open
    pushed_unreviewed: list[Gap]


def overview(repo: Repo, settings: Settings) -> Overview:
    queue = Queue(repo)
    change = next_push(repo, settings, owed=owed_trees(repo))
    report = peek(repo, make_job(repo, change, settings, notices=queue.take_error()))
    last, hook_runs = with_ledger(repo.state_dir, lambda ledger: _recent(ledger, change.branch))
    background = list(last.problems) if last and last.origin == "background" and report.problems else []
    uncommitted = None
    if last and last.scope in ("staged", "worktree") and last.blocking:
        staged = getattr(scopes, last.scope)(repo)
        uncommitted = None if staged.empty else peek(repo, make_job(repo, staged, settings))
    gaps = _gaps(repo, settings, change.branch, hook_runs)
    running = [posting.notice for posting in board.running(repo)]
    return Overview(running, queue.marker.exists(), background, replace(report, origin="background"), uncommitted, gaps)


def wait_for_all(repo: Repo, progress: Progress) -> None:
    """Until the queue is empty and no job runs. Each job has its own deadline."""
    queue = Queue(repo)
    while True:
        queue.hurry()
        waiting = queue.busy and not rebasing(repo)
        postings = board.running(repo)
        for posting in postings:
            follow(posting, None, progress)
        if not (waiting or postings):
            return
        time.sleep(0.02)


def _recent(ledger: Ledger, branch: str | None) -> tuple[Report | None, list[Report]]:
    last = [run.report for run in ledger.runs(branch=branch, limit=1)]
    hook_runs = [*ledger.runs(gap=True, limit=_PUSHES), *ledger.runs(origin="pre-push", gap=False, limit=50)]
    return next(iter(last), None), [run.report for run in hook_runs if not run.report.exit_code]


def _gaps(repo: Repo, settings: Settings, branch: str | None, let_through: list[Report]) -> list[Gap]:
    """Pushes that the hook let through unapproved, on any branch, and this branch's that never met the hook."""
    suspects: dict[str, str] = {}
    for report in let_through:
        if report.verdict != "APPROVED" and (report.skip_reason or report.verdict != "SKIPPED"):
            why = f"skipped: {report.skip_reason}" if report.skip_reason else f"a warning of {report.verdict}"
            suspects.setdefault(report.change.revisions or "", why)
    seen = {(report.change.revisions or "").partition("..")[2] for report in let_through}
    for old, new in recent_pushes(repo, read_remotes(repo), branch, _PUSHES) if branch else ():
        if new not in seen and (start := old or _fork_point(repo, settings, branch)):
            suspects[f"{start}..{new}"] = "pushed without the hook"
    return [Gap(revisions, why) for revisions, why in suspects.items() if _unapproved(repo, settings, revisions)]


def _fork_point(repo: Repo, settings: Settings, branch: str | None) -> str | None:
    trunk = find_base(repo, read_remotes(repo), settings, branch)
    if not trunk or trunk.branch == branch:
        return empty_tree(repo)
    return resolve(repo, f"{trunk.revision}^{{commit}}")[0]


def _unapproved(repo: Repo, settings: Settings, revisions: str) -> bool:
    try:
        job = make_job(repo, replace(scopes.commit_range(repo, revisions), commits=()), settings)
        return not with_ledger(repo.state_dir, lambda ledger: Review(repo, ledger, job, record=False).is_settled)
    except CrossreviewError:  # those commits have since been pruned
        return False
