"""Where this branch stands: what is running, covered and open, and what was pushed without a full review."""

import time
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.change import scopes
from crossreview_hooks.change.history import Listed, list_commits
from crossreview_hooks.change.objects import empty_tree
from crossreview_hooks.change.push import recent_pushes
from crossreview_hooks.change.refs import commit_named, rebasing, remote_branch_with
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.change.stack import Footing
from crossreview_hooks.change.trunk import find_trunk, read_remotes
from crossreview_hooks.change.work import ids_of, owed_among
from crossreview_hooks.config.model import Settings
from crossreview_hooks.ctx.bases import footing_of
from crossreview_hooks.errors import CrossreviewError, UsageError
from crossreview_hooks.jobs.ahead import is_reviewing_behind
from crossreview_hooks.jobs.background import Queue
from crossreview_hooks.jobs.client import Patience, follow, peek
from crossreview_hooks.jobs.edits import edited_since
from crossreview_hooks.jobs.running import JobInfo, running_jobs
from crossreview_hooks.ledger.store import Ledger, owed_trees, with_ledger
from crossreview_hooks.records import PASSING, Problem, Report
from crossreview_hooks.review.coverage import look_up
from crossreview_hooks.review.job import Job, checked
from crossreview_hooks.review.run import start_run
from crossreview_hooks.review.scope import ScopeName, change_of
from crossreview_hooks.review.submodules import submodule_jobs

_PUSHES = 5  # the latest ones are checked, however they were made
_HOOK_RUNS = 50

Standing = Literal["settled", "unreviewed", "rejected"]


class Gap(Struct, frozen=True):
    """A push that no review covers, or that has a finding open."""

    revisions: str
    reason: str
    is_rejected: bool = False  # it has been reviewed, and a finding blocks
    is_settled_by_next_push: bool = False  # which holds these commits, and is approved


class Weakened(Struct, frozen=True):
    """A commit or push that a hook let through, under a review that was less strict than the settings."""

    label: str
    by: tuple[str, ...]


class Status(Struct, frozen=True, kw_only=True):
    running: list[JobInfo]
    queued: bool
    background: list[Problem]  # why the last background review of this branch left something unreviewed
    base: str | None  # of this branch
    base_notices: tuple[str, ...]
    next_push: Report
    uncommitted: Report | None  # the last review of staged or working-tree changes, if it left findings open
    pushed_unreviewed: list[Gap]
    weakened: list[Weakened]


class _Recent(Struct, frozen=True):
    last: Report | None  # on this branch
    background: tuple[Problem, ...]
    let_through: list[Report]  # by a hook, on any branch, newest first


def find_status(repo: Repo, settings: Settings) -> Status:
    queue = Queue(repo)
    change = change_of(repo, settings, "push")
    # As the background would see it, so that the report does not tell of the background's failure as well.
    job = Job(change=change, settings=settings, origin="background", notices=tuple(queue.take_error()))
    next_push = peek(repo, checked(repo, job))
    recent = with_ledger(repo.state_dir, lambda ledger: _recent(ledger, change.branch))
    pushes = [report for report in recent.let_through if report.origin == "pre-push"]
    weakened = []
    for report in recent.let_through:
        if report.weakened_by:
            weakened.append(Weakened(report.change.label, report.weakened_by))
    background = recent.background if next_push.problems else ()
    running = [job.info for job in running_jobs(repo)]
    is_starting = not running and is_reviewing_behind(repo)
    footing = _footing(repo, settings, change.branch)
    approved = set()
    if next_push.verdict in PASSING:
        approved = {commit.id for commit in change.work}
    return Status(
        running=running,
        queued=queue.marker.exists() or is_starting,
        background=list(background),
        base=footing.base.revision if footing else None,
        base_notices=footing.notices if footing else (),
        next_push=replace(next_push, uncommitted=edited_since(repo, next_push)),
        uncommitted=_uncommitted(repo, settings, recent.last),
        pushed_unreviewed=_gaps(repo, settings, change.branch, pushes, approved),
        weakened=list(dict.fromkeys(weakened))[:_PUSHES],
    )


def wait_for_all(repo: Repo, patience: Patience) -> None:
    """Until the queue is empty and no job runs. Each job has its own deadline."""
    queue = Queue(repo)
    while True:
        queue.hurry()
        is_queued = (queue.is_busy and not rebasing(repo)) or is_reviewing_behind(repo)
        jobs = running_jobs(repo)
        for running in jobs:
            follow(running, patience)
        if not (is_queued or jobs):
            return
        time.sleep(0.02)


def _recent(ledger: Ledger, branch: str | None) -> _Recent:
    last = next((run.report for run in ledger.runs(branch=branch, limit=1)), None)
    hook_runs = [
        *ledger.runs(gap=True, limit=_PUSHES),
        *ledger.runs(origin="pre-push", gap=False, limit=_HOOK_RUNS),
        *ledger.runs(origin="pre-commit", limit=_PUSHES),
    ]
    hook_runs.sort(key=lambda run: run.id, reverse=True)
    let_through = [run.report for run in hook_runs if not run.report.exit_code]
    return _Recent(last, ledger.background_problems(branch), let_through)


def _uncommitted(repo: Repo, settings: Settings, last: Report | None) -> Report | None:
    if not (last and last.blocking and last.scope in ("staged", "worktree")):
        return None
    scope: ScopeName = "staged" if last.scope == "staged" else "worktree"
    change = change_of(repo, settings, scope)
    if change.empty:
        return None
    return peek(repo, checked(repo, Job(change=change, settings=settings)))


def _gaps(repo: Repo, settings: Settings, branch: str | None, pushes: list[Report], approved: set[str]) -> list[Gap]:
    """`approved` are the commits of the next push, if it would pass."""
    with_secrets = {report.change.revisions for report in pushes if _has_secret(report)}
    gaps = []
    for revisions, reason in _suspects(repo, settings, branch, pushes).items():
        standing = _standing_of_range(repo, settings, revisions, had_secret=revisions in with_secrets)
        if standing != "settled":
            tip = revisions.partition("..")[2]
            gaps.append(Gap(revisions, reason, standing == "rejected", tip in approved))
    return gaps


def _suspects(repo: Repo, settings: Settings, branch: str | None, pushes: list[Report]) -> dict[str, str]:
    """Pushes that the hook let through unapproved, on any branch, and this branch's that never met the hook."""
    suspects: dict[str, str] = {}
    pushed_again = set()
    for report in pushes:
        reason, revisions = _why_unapproved(report), report.change.revisions
        may_be_replaced = report.change.label in pushed_again
        pushed_again.add(report.change.label)
        if not (reason and revisions):
            continue
        owed = _owed_in(repo, revisions)
        if owed and (not may_be_replaced or _is_on_a_remote(repo, owed)):
            suspects.setdefault(revisions, reason)

    met_the_hook = {(report.change.revisions or "").partition("..")[2] for report in pushes}
    if branch:
        for before, after in recent_pushes(repo, read_remotes(repo), branch, _PUSHES):
            if after in met_the_hook:
                continue
            start = before or _fork_point(repo, settings, branch)
            if start:
                suspects[f"{start}..{after}"] = "pushed without the hook"
    return suspects


def _is_on_a_remote(repo: Repo, commits: list[Listed]) -> bool:
    """False once a forced push has replaced them all. The oldest are enough to ask about: the rest build on them."""
    ids = ids_of(commits)
    return any(remote_branch_with(repo, commit.id) for commit in commits if ids.isdisjoint(commit.parents))


def _why_unapproved(report: Report) -> str:
    if report.skip_reason:
        return f"skipped: {report.skip_reason}"
    reasons = []
    if report.passage == "warned":
        reasons.append(f"went ahead on a warning of {report.verdict}")
    if report.passage == "ahead":
        reasons.append("went ahead of its review")
    if report.weakened_by:
        reasons.append(f"weakened by {', '.join(report.weakened_by)}")
    return ", ".join(reasons)


def _owed_in(repo: Repo, revisions: str) -> list[Listed]:
    """A later push may have had these commits reviewed along with its own."""
    start, _, end = revisions.partition("..")
    commits = list_commits(repo, [end], [start])
    owed = owed_among(commits, owed_trees(repo))
    return [commit for commit in commits if commit.id in owed]


def _fork_point(repo: Repo, settings: Settings, branch: str) -> str | None:
    """A first push also publishes the commits of a base that is only in this clone."""
    remotes = read_remotes(repo)
    base = find_trunk(repo, remotes, settings.base, remotes.push_remote(branch))
    footing = _footing(repo, settings, branch)
    if footing and footing.base.remote:
        base = footing.base
    if not base or base.branch == branch:
        return empty_tree(repo)
    return commit_named(repo, base.revision)


def _footing(repo: Repo, settings: Settings, branch: str | None) -> Footing | None:
    try:
        return footing_of(repo, settings, branch)
    except UsageError:
        return None


def _has_secret(report: Report) -> bool:
    return any(finding.scanned for finding in report.blocking)


def _standing_of_range(repo: Repo, settings: Settings, revisions: str, *, had_secret: bool) -> Standing:
    try:
        job = checked(repo, Job(change=scopes.commit_range(repo, revisions), settings=settings))
        if had_secret and _has_secret(peek(repo, job)):  # it may have been dismissed since
            return "rejected"
        if job.is_skipped:
            return "settled"
        return _standing(repo, job)
    except CrossreviewError:  # those commits have since been pruned
        return "settled"


def _standing(repo: Repo, job: Job) -> Standing:
    def look(ledger: Ledger) -> Standing:
        run = start_run(repo, ledger, job)
        coverage = look_up(run, run.subjects[0])
        if coverage.has_work:
            return "unreviewed"
        if coverage.was_rejected:
            return "rejected"
        return "settled"

    standing = with_ledger(repo.state_dir, look)
    if standing != "settled":
        return standing
    for _, submodule, its_job in submodule_jobs(repo, job):
        standing = _standing(submodule, its_job)
        if standing != "settled":
            return standing
    return "settled"
