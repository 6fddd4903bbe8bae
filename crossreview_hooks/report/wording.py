"""What the reports say, whatever their format. Nothing here is escaped: that is each format's job."""

import textwrap
from collections import defaultdict
from collections.abc import Sequence

from crossreview_hooks.records import FileResult, Finding, GateResult, Report
from crossreview_hooks.text import one_line, plural

MARKS = {"clean": "✅", "findings": "⚠️", "skipped": "—", "unreviewed": "❓"}
NOTHING_TO_REVIEW = "Nothing to review: the change is empty, so every gate is skipped."
_SUBJECTS = {"plan": "plan review", "code-against-plan": "code against plan"}
_ANCHORS = {"missing": "not found in the file", "removed": "a removed line"}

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


def title(finding: Finding) -> str:
    """For where it must keep to one line."""
    return one_line(" ".join(finding.title.split()))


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
    said = [("Rules", ", ".join(report.rules)), ("Summary", report.summary), ("Response", report.response or "")]
    said += [("Note", note) for note in notes(report)]
    for problem in report.problems:
        said += [("Not reviewed", problem.message), ("Next", problem.remedy)]
    return _filled(said)


def first_few(names: Sequence[str], most: int) -> str:
    if len(names) <= most:
        return ", ".join(names)
    return f"{', '.join(names[:most])} and {len(names) - most:,} more"


def _filled(fields: Labelled) -> Labelled:
    return [(name, text) for name, text in fields if text]
