"""The last step, and the only one that writes to the ledger: a link for each subject, and the report."""

import time

from msgspec.structs import replace

from crossreview_hooks.change.records import names_of
from crossreview_hooks.change.refs import remote_branch_with
from crossreview_hooks.config.load import weakening
from crossreview_hooks.ledger.links import Link
from crossreview_hooks.privacy.mask import mask_record
from crossreview_hooks.records import PASSING, Report, Timing
from crossreview_hooks.reuse.open_findings import concerns_change
from crossreview_hooks.review.builders import remember_builders
from crossreview_hooks.review.plans import remember_plan
from crossreview_hooks.review.run import Run
from crossreview_hooks.review.verdict import Conclusion, SubjectResult


def record(run: Run, conclusion: Conclusion) -> Report:
    """Returns the report as it was stored: masked, and naming the reviews that it rests on."""
    report = replace(conclusion.report, timing=_timing(run))
    if run.job.is_trial:
        return mask_record(replace(report, trial=True))
    if run.job.leaves_record:
        rested_on = [_save(run, result) for result in conclusion.results]
    else:
        rested_on = [result.selection.coverage.latest for result in conclusion.results]
    report = mask_record(replace(report, links=tuple(link.review_id for link in rested_on if link)))
    if run.job.leaves_record:
        trees = [commit.tree for commit in run.job.change.work]
        run.ledger.add_run(report, trees)
        if _makes_up_for_a_push(run, report, trees):
            run.ledger.settle(trees)
        _remember_the_work(run, report)
    return report


def _makes_up_for_a_push(run: Run, report: Report, trees: list[str]) -> bool:
    """Whether this is a full approval of commits that were pushed without one.

    Work that is still to be pushed stays owed until then, so that its push has the same base, and is a replay.
    """
    job = run.job
    if job.origin == "pre-push" or report.verdict not in PASSING or job.is_skipped or job.paths or job.gates:
        return False
    if not job.change.revisions or run.ledger.owed().isdisjoint(trees):
        return False
    if job.weakened_by or weakening(run.repo, job.settings, {}):
        return False
    return remote_branch_with(run.repo, job.change.work[-1].id) is not None


def _remember_the_work(run: Run, report: Report) -> None:
    job = run.job
    if job.plan:
        remember_plan(run.repo, run.ledger, job.plan, report)
    if job.subject != "plan":
        remember_builders(run.ledger, job.change, run.files, job.builders)


def _timing(run: Run) -> Timing:
    now = time.time()
    asked_at = run.job.asked_at or now
    waited_until = min(now, run.job.waits_until or now)
    return Timing(round(asked_at, 3), round(max(waited_until - asked_at, 0), 3), round(now - run.started, 3))


def _save(run: Run, result: SubjectResult) -> Link | None:
    """Returns the link that the subject's verdict rests on."""
    ledger, selection = run.ledger, result.selection
    latest = selection.coverage.latest
    for rebased in selection.coverage.rebased:
        ledger.add_link(rebased)
    if latest and selection.thread:
        ledger.close_thread(latest)  # it has moved on, even if this attempt failed
    if latest and run.job.fresh:  # likewise, the count of rounds starts again
        latest = ledger.add_link(replace(latest, carries=latest.review_id, round=0))

    link = _link_for(result)
    if not link:
        return latest
    if latest and not result.attempt.answered:
        link = link.handing_on(latest)
    return ledger.add_link(link)


def _still_covered(result: SubjectResult) -> set[str]:
    """The files outside the job's paths that earlier reviews read as they are now, and found nothing in."""
    selection = result.selection
    remainder = selection.coverage.remainder
    flagged = {path for finding in result.attempt.findings if finding.state == "open" for path in finding.files}
    return selection.subject.outside.keys() - remainder.paths - remainder.known.unread - flagged


def _link_for(result: SubjectResult) -> Link | None:
    """None if the attempt adds nothing that a later review could build on."""
    attempt, selection = result.attempt, result.selection
    subject, coverage = selection.subject, selection.coverage
    change, remainder = subject.change, coverage.remainder
    paths = names_of(subject.files)

    is_replay = remainder.known.tree == remainder.start == change.head
    if change.base == change.head:
        return None
    if not attempt.answered and (attempt.problems or is_replay):
        return None
    if not paths.issuperset(attempt.failed):
        return None  # a dropped file has no diff from the base, so a later run could not make up for it

    missed = {*remainder.skipped, *attempt.skipped, *attempt.failed} - _still_covered(result)
    missed |= names_of([file for file in subject.files if file.path in missed])
    # A finding that has left this change is not thereby fixed, so the link says nothing about it.
    still_open = [finding for finding in attempt.findings if finding.state == "open"]
    left = {finding.id for finding in still_open if not concerns_change(finding, coverage.facts.files)}
    left -= coverage.open.at_base.keys()
    return Link(
        base=change.base,
        start=remainder.start,
        head=change.head,
        branch=change.branch,
        rules=subject.rules.own,
        extras=subject.rules.extras,
        team_rules=tuple(subject.rules.team),
        files=tuple(sorted(paths)),
        read=tuple(file.path for file in remainder.to_review),
        unread=tuple(sorted(missed)),
        pieces_done=attempt.pieces_done,
        renames=remainder.known.renames_then(remainder.renames),
        gates=tuple(gate for gate in result.gates if gate.status != "unreviewed"),
        shown=(*coverage.open.closed, *(finding.id for finding in selection.earlier if finding.id not in left)),
        findings=tuple(finding for finding in attempt.findings if finding.id not in left),
        round=result.rounds_spent,
        thread=attempt.thread,
        reviewer=attempt.reviewer,
        summary=attempt.summary,
    )
