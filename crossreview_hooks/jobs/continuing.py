"""Keep the next step on the review that matters: where an objection goes, and what still stops the push."""

from collections.abc import Collection, Iterable
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.change.repo import Repo
from crossreview_hooks.change.trunk import read_remotes
from crossreview_hooks.errors import CrossreviewError, UsageError
from crossreview_hooks.jobs.client import peek
from crossreview_hooks.ledger.store import Ledger, owed_trees, with_ledger
from crossreview_hooks.records import PASSING, Finding, Report
from crossreview_hooks.review.blocking import FIX_NOT_VERIFIED
from crossreview_hooks.review.job import Job, checked
from crossreview_hooks.review.scope import change_of
from crossreview_hooks.text import one_line, plural

_RECENT_RUNS = 20


class Ending(Struct, frozen=True):
    """How a review that was given no scope ends."""

    report: Report
    push: Job | None = None  # a review to go on with, whose report takes that one's place


def report_objected_to(repo: Repo, finding_ids: Collection[str], branch: str | None) -> Report | None:
    """The last report that showed the named findings open or, if none is named, any that may still be."""

    def find(ledger: Ledger) -> Report | None:
        if finding_ids:
            return _report_of_named(ledger, finding_ids)
        return _report_of_any(ledger, branch)

    return with_ledger(repo.state_dir, find)


def first_with_open(repo: Repo, jobs: Iterable[Job], finding_ids: Collection[str]) -> Job | None:
    """The first job that the findings block, or else the first in which they are open. With no ids, any will do.

    A finding of a commit is also open in the working tree on top of it, but a ruling there would not free the push.
    """
    with_notes = None
    seen = set()
    for job in jobs:
        if job.command in seen:
            continue
        seen.add(job.command)
        findings = open_findings(repo, job)
        if finding_ids:
            findings = [finding for finding in findings if finding.id in finding_ids]
        if not findings or len(findings) < len(finding_ids):
            continue
        if any(map(_stands_in_the_way, findings)):
            return job
        with_notes = with_notes or job
    return with_notes


def this_or_the_push(repo: Repo, job: Job) -> Job:
    """Where an objection goes, for a caller that can name no finding and no other review."""
    with suppress(CrossreviewError):  # the next push cannot be told
        push = _other_work_to_push(repo, job)
        if push:
            return first_with_open(repo, [job, push], ()) or job
    return job


def open_findings(repo: Repo, job: Job) -> list[Finding]:
    """Those that the job's reviewer could be asked about."""
    findings = peek(repo, checked(repo, job)).findings
    raised = [finding for finding in findings if finding.state == "open" and not finding.scanned]
    return [finding for finding in raised if job.only is None or not job.only.isdisjoint(finding.files)]


def ending_of(repo: Repo, job: Job, report: Report) -> Ending:
    """An approval of a scratch file must not pass for an approval of the branch whose push was just stopped."""
    if report.verdict not in PASSING or job.is_trial:
        return Ending(report)
    try:
        push = _other_work_to_push(repo, job)
        if not push:
            return Ending(report)
        push = checked(repo, push)
        standing = peek(repo, push)
    except CrossreviewError as error:
        return Ending(_with_notice(report, f"The next push could not be checked: {error}"))

    if any(map(_stands_in_the_way, standing.findings)):
        return Ending(report, replace(push, notices=(*push.notices, *_on_taking_over(report, standing))))
    if standing.verdict not in PASSING:
        notice = f"The next push also holds commits that are not reviewed yet. Review them with: {push.command}"
        return Ending(_with_notice(report, notice))
    return Ending(report)


def _report_of_named(ledger: Ledger, finding_ids: Collection[str]) -> Report | None:
    dismissals = ledger.dismissals()
    for finding_id in finding_ids:
        finding = ledger.require_finding(finding_id)
        if finding_id in dismissals:
            raise UsageError(f"{finding_id} is dismissed. To open it again: crossreview dismiss --undo {finding_id}")
        if finding.scanned:
            raise UsageError(f"{finding_id} is the secret scan's, so no reviewer can withdraw it. Fix or dismiss it.")

    for run in ledger.runs_reporting(next(iter(finding_ids))):
        if _still_open(ledger, run.report).issuperset(finding_ids):
            return run.report
    return None


def _report_of_any(ledger: Ledger, branch: str | None) -> Report | None:
    dismissals = ledger.dismissals()
    recent = [run for run in ledger.runs(branch=branch, limit=_RECENT_RUNS) if run.report.subject != "plan"]
    for run in (*ledger.runs(limit=1), *recent):  # a plan counts only as the very last, since it may have been given up
        if _still_open(ledger, run.report) - dismissals.keys():
            return run.report
    return None


def _still_open(ledger: Ledger, report: Report) -> set[str]:
    """The ids of the report's open findings that no later report has closed."""
    latest = [ledger.finding(finding.id) for finding in report.findings if finding.state == "open"]
    return {finding.id for finding in latest if finding and finding.state == "open" and not finding.scanned}


def _stands_in_the_way(finding: Finding) -> bool:
    return finding.blocking or finding.why_not_blocking == FIX_NOT_VERIFIED


def _other_work_to_push(repo: Repo, job: Job) -> Job | None:
    """The next push, unless it is empty, or is just what the job has reviewed."""
    ours = job.change
    change = change_of(repo, job.settings, "push")
    if not (change.work or change.commits):
        return None
    is_the_same = (change.base, change.head, change.commits) == (ours.base, ours.head, ours.commits)
    is_narrowed = job.only is not None or bool(job.paths)
    if is_the_same and job.subject != "plan" and not is_narrowed:
        return None
    # With no remote, it may be the whole history. That is worth a look only if a review has rejected some of it.
    if not read_remotes(repo).branches and owed_trees(repo).isdisjoint(commit.tree for commit in change.work):
        return None
    push = Job(change=change, settings=job.settings, origin=job.origin, agent=job.agent, fresh=job.fresh)
    return replace(push, options=job.options)


def _on_taking_over(report: Report, standing: Report) -> list[str]:
    """What the push's report says of the one whose place it takes."""
    outcome = "passed" if report.verdict == "APPROVED" else "needed no reviewer"
    notes = [finding for finding in report.findings if finding.state == "open"]
    if notes:
        outcome += f", with {plural(len(notes), 'note')}"
    notices = [
        f"This report is of the next push, which had a finding open. The other work ({one_line(report.change.label)}) "
        f"{outcome}. See that with: {one_line(report.command)}"
    ]

    in_the_way = {finding.id for finding in standing.findings if _stands_in_the_way(finding)}
    edited = {file.path for file in report.files}
    resolved = [finding for finding in report.findings if finding.state == "resolved" and finding.path in edited]
    fixed = [finding.id for finding in resolved if finding.id in in_the_way]
    if fixed and not report.change.revisions:
        notices.append(f"Your uncommitted work resolves {', '.join(fixed)}. Commit it, so that the push has it.")
    return notices


def _with_notice(report: Report, notice: str) -> Report:
    return replace(report, notices=(*report.notices, notice))
