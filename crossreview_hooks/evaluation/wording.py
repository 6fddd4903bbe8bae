"""What an evaluation's reports say, whatever their format. Nothing here is escaped: that is each format's job."""

from collections import Counter

from crossreview_hooks.evaluation.records import (
    BriefFinding,
    CaseReport,
    Comparison,
    Cost,
    Evaluation,
    Mean,
    Measure,
    Rate,
    Result,
    Status,
    Summary,
)
from crossreview_hooks.text import plural

_MEASURES: dict[Measure, str] = {
    "found": "Defects found",
    "caught": "Defects that would have blocked",
    "ordinary_blocked": "Ordinary commits blocked",
    "requests": "Requests a review",
    "tokens": "Tokens a review",
    "seconds": "Seconds a review",
}
_STATUSES: dict[Status, str] = {
    "caught": "found, and would have blocked",
    "found": "found, but would not have blocked",
    "missed": "missed",
    "blocked": "would have blocked",
    "passed": "passed",
    "failed": "not counted: the review failed",
    "unscored": "not counted: reviewed, but not scored",
    "pending": "not counted: not reviewed yet",
}
_EVIDENCE = {
    "named": "its message names the commit",
    "revert": "a revert",
    "bare-revert": "a revert that gives no reason, so less sure",
    "blame": "found by blame, so less sure",
    "listed": "listed",
}
_LASTING_PROBLEMS = ("setup", "too_large", "flagged")


def short(commit: str | None) -> str:
    return (commit or "-")[:12]


def headline(evaluation: Evaluation) -> str:
    kinds = Counter(case.kind for case in evaluation.cases)
    regressions = plural(kinds["regression"], "regression")
    less_sure = sum(case.less_sure for case in evaluation.cases)
    if less_sure:
        regressions += f" ({less_sure:,} less sure)"
    return f"{regressions} and {plural(kinds['ordinary'], 'ordinary commit')}"


def expectation(evaluation: Evaluation) -> str:
    calls = evaluation.expected_calls
    who = "; ".join(evaluation.candidates)
    sentence = f"Expect {plural(calls.reviews, 'call')} to review ({who})"
    sentence += f" and up to {calls.scoring:,} to score ({evaluation.scorer})."
    if calls.saved:
        sentence += f" Saved from an earlier run: {plural(calls.saved, 'review')}."
    return sentence


def case_table(evaluation: Evaluation) -> list[list[str]]:
    """With its header. `--cases` reads it back, so only the last column may hold spaces."""
    rows = [["Kind", "Commit", "Fix", "Evidence", "Repo", "Subject"]]
    for case in evaluation.cases:
        rows.append(
            [case.kind, short(case.commit), short(case.fix), case.evidence or "-", case.repo or "-", case.subject]
        )
    if not any(case.repo for case in evaluation.cases):
        rows = [[*row[:4], row[5]] for row in rows]
    return rows


def figures(summary: Summary, evaluation: Evaluation) -> list[tuple[str, str]]:
    """The same labels for every candidate."""
    rows = [("Answered by", ", ".join(summary.reviewers) or "nobody"), (_MEASURES["found"], _rate(summary.found))]
    if any(case.less_sure for case in evaluation.cases):
        rows.append(("Found, without the less sure", _rate(summary.found_of_sure)))
    rows += [
        (_MEASURES["caught"], _rate(summary.caught)),
        (_MEASURES["ordinary_blocked"], _rate(summary.ordinary_blocked)),
        (_MEASURES["requests"], _mean(summary.requests, decimals=1)),
        (_MEASURES["tokens"], _mean(summary.tokens, decimals=0)),
        (_MEASURES["seconds"], _mean(summary.seconds, decimals=1)),
        ("In all", _cost(summary.total)),
    ]
    if not evaluation.complete:
        rows.append(("Not counted", plural(summary.not_counted, "case")))
    return rows


def comparisons(evaluation: Evaluation) -> dict[str, list[str]]:
    """Sentences, under a title for each pair of candidates."""
    by_title: dict[str, list[str]] = {}
    for comparison in evaluation.comparisons:
        pair = f"{comparison.candidate} against {comparison.against}"
        by_title.setdefault(pair, []).append(_comparison(comparison))
    return by_title


def notes(evaluation: Evaluation) -> list[str]:
    lines = [
        f"Whether a finding matches its fix is model-labelled, by {evaluation.scorer}, so check the cases."
        f" Scoring took {_cost(evaluation.scoring_cost)}.",
        "Intervals are 95%. An ordinary commit that would have blocked may hold a real defect.",
        *evaluation.notices,
    ]
    for summary in evaluation.summaries:
        lines += [f"{summary.name}: {note}" for note in summary.notes]
    if evaluation.stopped_by:
        lines.append(f"Stopped early: {evaluation.stopped_by.with_remedy}")
    if evaluation.stopped_by or _has_passing_failure(evaluation):
        lines.append("Run the same command again for the cases that are not counted. Nothing is paid for twice.")
    return lines


def title(case: CaseReport) -> str:
    return " ".join(filter(None, (case.kind.capitalize(), case.repo, short(case.commit))))


def fix_of(case: CaseReport) -> str:
    return f"{case.fix_subject} ({_EVIDENCE[case.evidence or 'listed']})"


def outcome(result: Result) -> str:
    return f"{result.candidate}: {_STATUSES[result.status]}"


def details(result: Result) -> list[tuple[str, str]]:
    """Labelled paragraphs, with the findings that match the fix first."""
    findings = sorted(result.findings, key=lambda finding: not finding.matches_fix)
    rows = [("Match" if finding.matches_fix else "Finding", _finding(finding)) for finding in findings]
    if result.reason:
        rows.append(("Why", result.reason))
    if result.problem:
        rows.append(("Problem", result.problem.with_remedy))
    return rows


def _has_passing_failure(evaluation: Evaluation) -> bool:
    problems = [result.problem for case in evaluation.cases for result in case.results if result.problem]
    return any(problem.kind not in _LASTING_PROBLEMS for problem in problems)


def _finding(finding: BriefFinding) -> str:
    weight = finding.severity
    if finding.blocking:
        weight += ", blocks"
    return f"{finding.path}:{finding.line} ({weight}) {finding.title.rstrip('.')}. {finding.problem}"


def _comparison(comparison: Comparison) -> str:
    label, cases = _MEASURES[comparison.measure], plural(comparison.cases, "case")
    if not comparison.higher and not comparison.lower:
        return f"{label}: the same in {cases}, so within noise."
    judgement = "within noise" if comparison.within_noise else "more than noise"
    counts = f"more in {comparison.higher:,} and fewer in {comparison.lower:,} of {cases}"
    return f"{label}: {counts}, which is {judgement} (p = {comparison.p_value:.3f})."


def _rate(rate: Rate) -> str:
    if not rate.interval:
        return "no case"
    low, high = rate.interval
    return f"{rate.count:,} of {rate.of:,}, {rate.count / rate.of:.0%} ({low:.0%} to {high:.0%})"


def _mean(mean: Mean, *, decimals: int) -> str:
    if mean.mean is None:
        return "no review"
    if not mean.interval:
        return f"{mean.mean:,.{decimals}f}"
    low, high = mean.interval
    return f"{mean.mean:,.{decimals}f} ({low:,.{decimals}f} to {high:,.{decimals}f})"


def _cost(cost: Cost) -> str:
    tokens = f"{cost.input_tokens:,} tokens in ({cost.cached_input_tokens:,} cached) and {cost.output_tokens:,} out"
    return f"{plural(cost.requests, 'request')}, {tokens}"
