"""What the reports say, whatever their format. Nothing here is escaped: that is each format's job."""

import textwrap
from collections import defaultdict
from collections.abc import Sequence

from crossreview_hooks.records import PASSING, FileResult, Finding, GateResult, Report
from crossreview_hooks.text import one_line, plural

MARKS = {"clean": "✅", "findings": "⚠️", "skipped": "—", "unreviewed": "❓"}
NOTHING_TO_REVIEW = "Nothing to review: the change is empty, so every gate is skipped."
_SUBJECTS = {"plan": "plan review", "code-against-plan": "code against plan"}
_ANCHORS = {"missing": "not found in the file", "removed": "a removed line"}
_AGAIN = {
    "pre-push": "Fix, commit and push again",
    "background": "Fix and commit before you push",
    "pre-commit": "Fix, stage and commit again",
    "ship": "Fix, commit and ship again",
}
_SKIPPABLE = {"pre-commit": "git commit", "ship": "crossreview ship"}

Labelled = list[tuple[str, str]]


def headline(report: Report) -> str:
    return " · ".join(headline_parts(report))


def headline_parts(report: Report) -> list[str]:
    parts = [_SUBJECTS.get(report.subject, "")]
    if report.subject == "plan":
        parts.append(report.change.label)
    else:
        parts.append(f"{plural(len(report.files), 'file')}, {report.change.label}")
    if report.verdict != "SKIPPED":
        parts += [report.reviewer.label, f"round {report.round} of {report.max_rounds}"]
    if report.replayed:
        parts.append("replayed")
    return ["crossreview", *(one_line(part) for part in parts if part)]


def is_empty(report: Report) -> bool:
    return not report.files and not report.findings and report.subject == "code"


def has_gaps(report: Report) -> bool:
    """Whether something went unreviewed. It can under REVISE too."""
    if report.verdict == "UNREVIEWED" or report.problems:
        return True
    return any(file.status == "unreviewed" for file in report.files)


def gate_status(gate: GateResult, findings: Sequence[Finding]) -> str:
    if gate.status == "clean":
        return "no concerns"
    if gate.status == "findings":
        still_open = [finding for finding in findings if finding.gate == gate.id and finding.state == "open"]
        return plural(len(still_open), "finding")
    return f"{gate.status}: {one_line(gate.reason)}"


def severity_or_state(finding: Finding) -> str:
    if finding.state == "open":
        return finding.severity
    return finding.state


def place(finding: Finding) -> str:
    if finding.line:
        return f"{one_line(finding.path)}:{finding.line}"
    return one_line(finding.path)


def head_line(finding: Finding) -> int:
    """The line in the reviewed tree, or 0 if the quote is not there and its number would mark other code."""
    if finding.anchor == "found":
        return finding.line
    return 0


def quote(finding: Finding) -> str:
    return textwrap.dedent(finding.quote.replace("\r\n", "\n"))


def finding_fields(finding: Finding, *, whole: bool = False) -> Labelled:
    """A closed finding has only its note, unless it is wanted `whole`."""
    fields = []
    if whole or finding.state == "open":
        fields = [
            ("Problem", finding.problem),
            ("Cause", finding.cause),
            ("Impact", finding.impact),
            ("Fix", finding.fix),
            ("Commit", (finding.commit or "")[:12]),
            ("Quote", _ANCHORS.get(finding.anchor, "")),
            ("Raised", ", ".join(finding.raised_by)),
        ]
        for remark in finding.also:
            fields.append(("Also", f"{remark.by}: {remark.text}"))
        for remark in finding.objections:
            fields.append(("Disputed", f"{remark.by}: {remark.text}"))
        if finding.why_not_blocking:
            fields.append(("Note", f"does not block: {finding.why_not_blocking}"))
    if finding.state == "dismissed":
        fields.append(("Reason", finding.note))
    else:
        fields.append(("Reviewer", finding.note))
    return _filled(fields)


def file_groups(files: Sequence[FileResult]) -> list[tuple[str, str, list[str]]]:
    """Each status and reason, with its paths."""
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    for file in files:
        groups[file.status, file.reason].append(one_line(file.path))
    return [(status, one_line(reason), paths) for (status, reason), paths in sorted(groups.items())]


def notes(report: Report) -> list[str]:
    lines = list(report.notices)
    if report.trial:
        lines.append("This was a trial. Nothing is recorded, and no later review will know of it.")
    if report.fresh:
        lines.append("The count of rounds was started again.")
    for dismissal in report.added_dismissals:
        lines.append(f"This change adds a dismissal of {dismissal.id}: {dismissal.reason}")
    return lines


def remarks(report: Report) -> Labelled:
    said = [("Summary", report.summary), ("Response", report.response or "")]
    said += [("Note", note) for note in notes(report)]
    for problem in report.problems:
        said += [("Not reviewed", problem.message), ("Next", problem.remedy)]
    return _filled(said)


def skip_command(origin: str) -> str:
    return f'CROSSREVIEW_SKIP="reason" {_SKIPPABLE.get(origin, "git push")}'


def next_steps(report: Report) -> list[str]:
    """What to do next, for the person whose work was just stopped. An indented line is a command."""
    if report.verdict in PASSING or report.trial:
        return []
    steps = []
    command = one_line(report.command)
    if report.verdict == "DEADLOCK":
        steps.append(f"Still open after {report.max_rounds} rounds, so a person decides. Dismiss each finding:")
        steps += _dismiss_example(report)
        if command:
            steps += ["or start the count again:", f"  {command} --fresh"]
    elif report.verdict == "REVISE":
        steps.append(_how_to_go_on(report))
        steps += _dismiss_example(report)
        if command and not all(finding.scanned for finding in report.blocking):
            steps += ["or put your case to the reviewer:", f'  {command} --respond "…"']
    elif report.exit_code and report.subject != "plan":
        steps += ["To go ahead without the review, and have that recorded:", f"  {skip_command(report.origin)}"]
    if not report.exit_code and report.origin != "background":
        steps.append("This is a warning, because of your `mode` or `on_error` setting.")
    return steps


def _how_to_go_on(report: Report) -> str:
    if report.blocking and report.blocking[0].history:
        return "Rotate the secrets that are still in use. To publish the old history as it is, accept it:"
    return f"{_how_to_fix(report)}. If a finding is wrong, dismiss it:"


def _how_to_fix(report: Report) -> str:
    if any(finding.commit for finding in report.blocking):
        return "Rewrite the commit that holds the secret, since a later one cannot take it back"
    if report.subject == "plan":
        return "Edit the plan and review it again"
    return _AGAIN.get(report.origin, "Fix and review again")


def _dismiss_example(report: Report) -> list[str]:
    if not report.blocking:
        return []
    return [f'  crossreview dismiss {report.blocking[0].id} --reason "…"']


def _filled(fields: Labelled) -> Labelled:
    return [(name, text) for name, text in fields if text]
