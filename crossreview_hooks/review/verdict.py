"""The seventh step: the report. Its verdict is derived from the findings, and never read from a reviewer's words."""

from collections.abc import Collection, Sequence

from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.change.records import FileChange
from crossreview_hooks.config.model import POLICY_FILE, SHARED_DISMISSALS, USUAL_RULE_FILES, Settings
from crossreview_hooks.context.rules import RULES_BUDGET, governing, room_for
from crossreview_hooks.errors import UsageError
from crossreview_hooks.gates.skips import is_unread_program
from crossreview_hooks.records import (
    SEVERITIES,
    ChangeInfo,
    Dismissal,
    FileResult,
    GateResult,
    Problem,
    Report,
    ReviewerInfo,
    TrackedFinding,
    Usage,
    Verdict,
    is_only_not_awaited,
)
from crossreview_hooks.reuse.open_findings import concerns_change, has_lost_its_lines, may_be_fixed
from crossreview_hooks.review.attempt import Attempt, attempt_of, earlier_reviewers
from crossreview_hooks.review.blocking import judge, with_dismissal
from crossreview_hooks.review.calls import CallResult
from crossreview_hooks.review.coverage import COVERED, Coverage, round_of
from crossreview_hooks.review.departures import departures
from crossreview_hooks.review.excerpts import with_excerpts
from crossreview_hooks.review.run import Run, shared_dismissals
from crossreview_hooks.review.secrets import Secrets
from crossreview_hooks.review.select import Selection
from crossreview_hooks.review.submodules import with_submodules
from crossreview_hooks.reviewers.environment import in_unattended_ci

_UNREAD_PROGRAM = Problem(
    "withheld",
    "A withheld file was renamed to a program or configuration, and was not sent.",
    "If it is still private, add its new name to `withhold`. "
    "To have it reviewed, add that name with a `!` before it, in quotes.",
)


class SubjectResult(Struct, frozen=True, kw_only=True):
    selection: Selection
    attempt: Attempt
    files: tuple[FileResult, ...]
    gates: tuple[GateResult, ...]
    findings: tuple[TrackedFinding, ...]  # judged
    rounds_spent: int


class Conclusion(Struct, frozen=True):
    report: Report
    results: tuple[SubjectResult, ...] = ()


def conclude(run: Run, selections: Sequence[Selection], replies: Sequence[CallResult], secrets: Secrets) -> Conclusion:
    results = [_result(run, selection, attempt_of(run, selection, replies)) for selection in selections]
    attempts = [result.attempt for result in results]
    problems = tuple(dict.fromkeys(problem for attempt in attempts for problem in attempt.problems))

    # Where no reviewer was needed, the review that covers the change speaks.
    reviewers = [attempt.reviewer for attempt in attempts]
    summaries = []
    for result in results:
        summary = result.attempt.summary
        latest = result.selection.coverage.latest
        if latest and not problems:
            reviewers.append(latest.reviewer)
            if not result.attempt.answered:
                summary = latest.summary
        # Code that is sound in itself must not open the report on a plan that it fails, nor the other way round.
        if _blocks(result) or not any(map(_blocks, results)):
            summaries.append(summary)

    report = _blank_report(run)
    report = replace(
        report,
        round=round_of([selection.coverage for selection in selections]),
        reviewer=next(filter(None, reviewers), report.reviewer),
        usage=sum((attempt.usage for attempt in attempts), Usage()),
        summary="\n".join(filter(None, dict.fromkeys(summaries))),
        gates=tuple(gate for result in results for gate in result.gates),
        files=results[0].files,
        rules=_rules_applied(results[0]),
        notices=(*report.notices, *_notices_on_rules(run, selections[0])),
        findings=tuple(finding for result in results for finding in result.findings),
        problems=problems,
    )
    if any(file.reason == _UNREAD_PROGRAM.reason for file in report.files):
        report = replace(report, problems=(*report.problems, _UNREAD_PROGRAM))
    for selection in selections:
        report = replace(report, notices=(*report.notices, *earlier_reviewers(selection, report.reviewer)))
    if run.job.response and not any(selection.coverage.is_responding for selection in selections):
        report = replace(report, notices=(*report.notices, "No finding was open for the response to answer."))
    report = replace(report, notices=(*report.notices, *_on_another_reviewers_findings(run, results)))
    is_deadlocked = any(_is_deadlocked(result, run.job.settings) for result in results)
    judged = {finding_id for attempt in attempts for finding_id in attempt.judged}
    return Conclusion(_with_verdict(run, report, secrets, is_deadlocked, judged), tuple(results))


def conclude_skipped(run: Run, secrets: Secrets) -> Conclusion:
    reason = "`reviewer` is none"
    if run.job.skip_reason:
        reason = f"skipped by the user: {run.job.skip_reason}"
    gates = [gate for subject in run.subjects for gate in subject.gates]
    report = replace(
        _blank_report(run),
        gates=tuple(GateResult(gate.id, gate.label, "skipped", reason) for gate in gates),
        files=tuple(FileResult(file.path, "skipped", reason) for file in run.subjects[0].files),
    )
    return Conclusion(_with_verdict(run, report, secrets, is_deadlocked=False))


def derive_verdict(report: Report, is_deadlocked: bool) -> Verdict:
    if is_deadlocked:
        return "DEADLOCK"
    if report.blocking:
        return "REVISE"
    if report.problems or any(file.status == "unreviewed" for file in report.files):
        return "UNREVIEWED"
    if all(file.status == "skipped" for file in report.files):
        return "SKIPPED"
    return "APPROVED"


def exit_code(verdict: Verdict, settings: Settings) -> int:
    if settings.mode == "warn":
        return 0
    if verdict in ("DEADLOCK", "REVISE"):
        return 1
    if verdict == "UNREVIEWED" and settings.on_error == "block":
        return 3
    return 0


def _with_verdict(
    run: Run, report: Report, secrets: Secrets, is_deadlocked: bool, judged: Collection[str] = ()
) -> Report:
    """Bring in the secret scan and the submodules, and decide. `judged` are the findings just raised or ruled on."""
    leaks = [with_dismissal(finding, run.threshold.dismissals) for finding in secrets.findings]
    loose = [FileResult(file.path, "skipped", file.reason) for file in run.subjects[0].change.loose]
    report = replace(
        report,
        files=(*report.files, *loose),
        findings=(*report.findings, *leaks),
        problems=(*report.problems, *secrets.problems),
        notices=(*report.notices, *report.reviewer.notes, *secrets.notices, *_notices(run)),
        added_dismissals=_added_dismissals(run),
    )
    report = with_submodules(report, run.job.submodules)
    is_deadlocked = is_deadlocked or any(inner.report.verdict == "DEADLOCK" for inner in run.job.submodules)

    verdict = derive_verdict(report, is_deadlocked)
    report = replace(report, notices=(*report.notices, *_overruling(report, judged)))
    was_covered = any(file.status == "reused" for file in report.files)
    code = exit_code(verdict, run.job.settings)
    if is_only_not_awaited(verdict, [problem.kind for problem in report.problems]):
        code = 0
    return replace(
        report,
        verdict=verdict,
        exit_code=code,
        departures=departures(run, report),
        replayed=was_covered and not (report.usage.calls or report.problems),
        gates=_marked_with_findings(report.gates, report.findings),
        findings=tuple(sorted(report.findings, key=_worst_first)),
        notices=tuple(dict.fromkeys(report.notices)),
    )


def _overruling(report: Report, judged: Collection[str]) -> list[str]:
    """A notice, if the reviewer asked for changes and nothing blocks."""
    grounds = [finding for finding in report.findings if finding.under_revise]
    excuses = [finding.why_not_blocking for finding in grounds if finding.state == "open"]
    if any(finding.state == "dismissed" and finding.id in judged for finding in grounds):
        excuses.append("dismissed")
    if report.blocking or report.problems or not excuses:
        return []
    reasons = "; ".join(dict.fromkeys(excuses))
    return [f"The reviewer said REVISE, but none of its findings blocks ({reasons})."]


def _blank_report(run: Run) -> Report:
    job, change = run.job, run.subjects[0].change
    provider, _, model = job.reviewer.partition("/")
    return Report(
        verdict="UNREVIEWED",
        max_rounds=job.settings.max_rounds,
        scope=change.scope,
        subject=job.subject,
        change=ChangeInfo(change.label, change.base, change.head, change.branch, change.revisions),
        plan=job.plan.info if job.plan else None,
        command=job.command,
        origin=job.origin,
        reviewer=ReviewerInfo(provider, model or None, job.settings.reasoning),
        notices=job.notices,
        skip_reason=job.skip_reason,
        weakened_by=job.weakened_by,
        response=job.response or None,
        fresh=job.fresh,
        in_ci=change.scope in ("range", "branch") and job.origin != "ship" and in_unattended_ci(),
    )


def _result(run: Run, selection: Selection, attempt: Attempt) -> SubjectResult:
    coverage = selection.coverage
    files, latest = coverage.facts.files, coverage.latest
    attempt = replace(attempt, findings=with_excerpts(attempt.findings, run.view, files))

    findings = list(attempt.findings)
    if not attempt.answered:
        findings = [finding for finding in findings if concerns_change(finding, files)]
    if latest and not coverage.has_work:
        findings += [finding for finding in latest.findings if finding.state == "resolved"]

    unverified = set()
    if attempt.problems and not coverage.out_of_rounds:
        unjudged = [finding for finding in attempt.findings if finding.id not in attempt.judged]
        if any(problem.kind == "not_awaited" for problem in attempt.problems):
            # That push goes ahead unless a finding blocks, so an edit elsewhere in the file is not enough.
            unjudged = [found for found in unjudged if found.anchor != "found" or has_lost_its_lines(found, files)]
        unverified = {finding.id for finding in unjudged if may_be_fixed(finding, coverage.remainder, files)}

    return SubjectResult(
        selection=selection,
        attempt=attempt,
        files=tuple(_file_result(run, file, coverage, attempt) for file in selection.subject.files),
        gates=_gate_results(coverage, attempt),
        findings=tuple(judge(findings, run.threshold, coverage.facts, unverified)),
        rounds_spent=_rounds_spent(run, coverage, attempt),
    )


def _rounds_spent(run: Run, coverage: Coverage, attempt: Attempt) -> int:
    if attempt.answered and attempt.problems:
        return coverage.round - 1  # a review that failed in part is not a round
    if attempt.answered:
        return coverage.round
    if coverage.latest and not run.job.fresh:
        return coverage.latest.round
    return 0


def _blocks(result: SubjectResult) -> bool:
    return any(finding.blocking for finding in result.findings)


def _on_another_reviewers_findings(run: Run, results: Sequence[SubjectResult]) -> list[str]:
    """The model that closes a finding may be the one that wrote the code."""
    notices = []
    for result in results:
        now, latest = result.attempt.reviewer, result.selection.coverage.latest
        if run.job.council or not (now and latest and latest.reviewer) or now.name == latest.reviewer.name:
            continue
        judged = [finding for finding in result.findings if finding.id in result.attempt.judged]
        closed = [finding.id for finding in judged if finding.state == "resolved"]
        if closed:
            notices.append(f"{now.name} closed {', '.join(closed)}, which {latest.reviewer.name} had left open.")
    return notices


def _is_deadlocked(result: SubjectResult, settings: Settings) -> bool:
    return result.rounds_spent >= settings.max_rounds and _blocks(result)


def _file_result(run: Run, file: FileChange, coverage: Coverage, attempt: Attempt) -> FileResult:
    remainder = coverage.remainder
    reason = remainder.skipped.get(file.path) or attempt.skipped.get(file.path)
    if reason and is_unread_program(run.repo, file, reason, run.job.settings):
        return FileResult(file.path, "unreviewed", _UNREAD_PROGRAM.reason)
    if reason:
        return FileResult(file.path, "skipped", reason.value)
    problem = attempt.failed.get(file.path)
    if problem:
        return FileResult(file.path, "unreviewed", problem.reason)
    if file.path in remainder.paths:
        return FileResult(file.path, "reviewed", "sent to the reviewer")
    return FileResult(file.path, "reused", COVERED)


def _gate_results(coverage: Coverage, attempt: Attempt) -> tuple[GateResult, ...]:
    """This review's word on each gate or, where it did not run the gate, that of an earlier one on the route."""
    now = {gate.id: gate for gate in attempt.gates}
    before = {gate.id: gate for gate in coverage.remainder.known.gates}
    results = []
    for gate in coverage.subject.gates:
        reason = gate.skip_reason
        earlier = before.get(gate.id)
        if coverage.has_nothing_to_read:
            reason = coverage.why_nothing_is_read
            earlier = None
        result = now.get(gate.id) or GateResult(gate.id, gate.label, "skipped", reason)
        if earlier and result.status == "skipped" and (earlier.status == "clean" or gate.id not in now):
            result = replace(earlier, reused=True)
        results.append(result)
    return tuple(results)


def _marked_with_findings(gates: Sequence[GateResult], findings: Sequence[TrackedFinding]) -> tuple[GateResult, ...]:
    """Mark each gate that has an open finding, even one that was skipped or that the reviewer made up."""
    results = {gate.id: gate for gate in gates}
    for finding in findings:
        gate = results.get(finding.gate) or GateResult(finding.gate, finding.gate, "skipped", "")
        if finding.state != "open" or gate.status == "findings":
            continue
        if gate.status == "skipped":
            reason = "found by the secret scan" if finding.scanned else "raised unasked"
            gate = replace(gate, reason=reason)
        results[finding.gate] = replace(gate, status="findings", status_without_findings=gate.status)
    return tuple(results.values())


def _worst_first(finding: TrackedFinding) -> tuple[bool, bool, int, str, int]:
    return not finding.blocking, finding.state != "open", SEVERITIES.index(finding.severity), finding.path, finding.line


def _notices(run: Run) -> list[str]:
    notices = []
    damage = run.ledger.notice_to_tell()
    if damage:
        notices.append(damage)
    if any(POLICY_FILE in file.names for file in run.subjects[0].files):
        advice = "--policy-from REF takes it from a trusted revision."
        notices.append(f"This change edits {POLICY_FILE}, the review policy. {advice}")
    # Nobody watches a background review, so the next report on its branch tells of its failure.
    failure = run.ledger.background_failure(run.job.change.branch)
    if failure and run.job.origin != "background":
        notices.append(f"The last background review failed: {failure.message}")
    return notices


def _rules_applied(result: SubjectResult) -> tuple[str, ...]:
    read = [file.path for file in result.files if file.status in ("reviewed", "reused")]
    rules = governing(result.selection.subject.team_rules, read)
    return tuple(dict.fromkeys(rule.name for rule in rules))


def _notices_on_rules(run: Run, selection: Selection) -> list[str]:
    rules = selection.subject.team_rules
    is_own_list = run.job.settings.rules not in ((), USUAL_RULE_FILES)
    if selection.parts and is_own_list and not any(rule.blob for rule in rules):
        return ["`rules` matches no rule file on the trunk."]
    cut = set()
    for part in selection.parts:
        room = room_for(governing(rules, part.paths))
        cut.update([rule.name for rule in room if room[rule] < rule.size])
    if not cut:
        return []
    return [f"A call holds {RULES_BUDGET // 1000} kB of rules, so these were cut short: {', '.join(sorted(cut))}."]


def _added_dismissals(run: Run) -> tuple[Dismissal, ...]:
    if not any(file.path == SHARED_DISMISSALS for file in run.subjects[0].files):
        return ()
    try:
        before = shared_dismissals(run.repo, run.job.change.base)
    except UsageError:  # the change may be its repair
        before = {}
    return tuple(dismissal for dismissal in run.shared_dismissals.values() if dismissal.id not in before)
