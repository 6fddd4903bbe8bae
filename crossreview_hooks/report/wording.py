"""What the reports say, whatever their format. Nothing here is escaped: that is each format's job."""

import textwrap
from collections.abc import Sequence

from crossreview_hooks.records import FileResult, Finding, GateResult, Report
from crossreview_hooks.text import HEADLINE, one_line, plural

MARKS = {"clean": "✅", "findings": "⚠️", "skipped": "—", "unreviewed": "❓"}
NOTHING_TO_REVIEW = "Nothing to review: the change is empty, so every gate is skipped."
_SUBJECTS = {"plan": "plan review", "code-against-plan": "code against plan"}
_ANCHORS = {"missing": "not found in the file", "removed": "a removed line"}

Labelled = list[tuple[str, str]]


def headline(report: Report) -> str:
    what = f"{plural(len(report.files), 'file')}, {report.change.label}"
    parts = [_SUBJECTS.get(report.subject, ""), report.change.label if report.subject == "plan" else what]
    if report.verdict != "SKIPPED":
        parts += [report.reviewer.label, f"round {report.round} of {report.max_rounds}"]
    return HEADLINE + one_line(" · ".join(filter(None, [*parts, "replayed" * report.replayed])))


def is_empty(report: Report) -> bool:
    return not report.files and not report.findings and report.subject == "code"


def has_gaps(report: Report) -> bool:
    """Whether something went unreviewed. It can under REVISE too."""
    return (
        report.verdict == "UNREVIEWED" or bool(report.problems) or any(f.status == "unreviewed" for f in report.files)
    )


def gate_status(gate: GateResult, findings: Sequence[Finding]) -> str:
    if gate.status == "findings":
        return plural(sum(finding.state == "open" and finding.gate == gate.id for finding in findings), "finding")
    return "no concerns" if gate.status == "clean" else f"{gate.status}: {one_line(gate.reason)}"


def standing(finding: Finding) -> str:
    """The severity of an open finding, else its state."""
    return finding.severity if finding.state == "open" else finding.state


def place(finding: Finding) -> str:
    return one_line(finding.path) + (f":{finding.line}" if finding.line else "")


def head_line(finding: Finding) -> int:
    """The line in the reviewed tree, or 0 if the quote is not there and its number would mark other code."""
    return finding.line if finding.anchor == "found" else 0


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
            *(("Also", f"{remark.by}: {remark.text}") for remark in finding.also),
            *(("Disputed", f"{remark.by}: {remark.text}") for remark in finding.objections),
            ("Note", finding.why_not_blocking and f"does not block: {finding.why_not_blocking}"),
        ]
    return _filled([*fields, ("Reason" if finding.state == "dismissed" else "Reviewer", finding.note)])


def file_groups(files: Sequence[FileResult]) -> list[tuple[str, str, list[str]]]:
    """Each status and reason, with its paths."""
    groups: dict[tuple[str, str], list[str]] = {}
    for file in files:
        groups.setdefault((file.status, file.reason), []).append(one_line(file.path))
    return [(status, one_line(reason), paths) for (status, reason), paths in sorted(groups.items())]


def notes(report: Report) -> list[str]:
    added = (f"This change adds a dismissal of {one.id}: {one.reason}" for one in report.added_dismissals)
    return [*report.notices, *["The count of rounds was started again."] * report.fresh, *added]


def remarks(report: Report) -> Labelled:
    said = [("Summary", report.summary), ("Response", report.response or "")]
    said += [("Note", note) for note in notes(report)]
    for problem in report.problems:
        said += [("Not reviewed", problem.message), ("Next", problem.remedy)]
    return _filled(said)


def _filled(fields: Labelled) -> Labelled:
    return [(name, text) for name, text in fields if text]
