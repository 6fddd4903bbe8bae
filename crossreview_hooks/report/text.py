"""The report for a terminal. Text from files and models is indented and escaped, so it cannot pose as ours."""

import textwrap
from collections.abc import Iterator, Sequence

from click import style
from msgspec import Struct

from crossreview_hooks.records import FileResult, Finding, GateResult, Report
from crossreview_hooks.report.advice import next_steps
from crossreview_hooks.text import HEADLINE, one_line, plural, visible

_COLOURS = {
    **dict.fromkeys(("APPROVED", "clean"), "green"),
    **dict.fromkeys(("REVISE", "DEADLOCK", "critical", "high"), "red"),
    **dict.fromkeys(("UNREVIEWED", "unreviewed", "findings", "medium"), "yellow"),
}
_MARKS = {"clean": "✅", "findings": "⚠️", "skipped": "—", "unreviewed": "❓"}
_SUBJECTS = {"plan": "plan review", "code-against-plan": "code against plan"}
_NAMES_SHOWN = 20  # for each reason; `crossreview show` and the JSON report have them all


class Look(Struct, frozen=True):
    colour: bool = False
    width: int | None = None  # None: do not wrap
    all_files: bool = False

    def paint(self, text: str, meaning: str = "", *, bold: bool = False) -> str:
        if not self.colour:
            return text
        return style(text, fg=_COLOURS.get(meaning), bold=bold or None, dim=meaning == "skipped" or None)

    def hang(self, label: str, text: str, indent: int | None = None) -> list[str]:
        """The text after its label, with further lines indented beneath it."""
        margin = " " * (len(label) if indent is None else indent)
        lines: list[str] = []
        for paragraph in visible(text).strip("\n").split("\n"):
            first = margin if lines else label
            wrapper = textwrap.TextWrapper(
                self.width or 0, first, margin, break_long_words=False, break_on_hyphens=False
            )
            lines += (wrapper.wrap(paragraph) if self.width else None) or [(first + paragraph).rstrip()]
        return lines


PLAIN = Look()


def render(report: Report, look: Look = PLAIN) -> str:
    blocks = [
        [look.paint(line, bold=True) for line in look.hang("", headline(report), 2)],
        list(_gates(report, look)),
        list(file_lines(report.files, look)),
        list(_remarks(report, look)),
        [
            *(line for step in next_steps(report) for line in ([step] if step[0] == " " else look.hang("", step))),
            look.paint(f"VERDICT: {report.verdict}", report.verdict, bold=True),
        ],
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def headline(report: Report) -> str:
    what = f"{plural(len(report.files), 'file')}, {report.change.label}"
    parts = [_SUBJECTS.get(report.subject, ""), report.change.label if report.subject == "plan" else what]
    if report.verdict != "SKIPPED":
        parts += [report.reviewer.label, f"round {report.round} of {report.max_rounds}"]
    return HEADLINE + one_line(" · ".join(filter(None, [*parts, "replayed" * report.replayed])))


def gate_label(label: str, labels: Sequence[str]) -> str:
    return f"Gate: [{one_line(label)}]".ljust(min(max(map(len, labels)), 24) + 8) + "  "


def _gates(report: Report, look: Look) -> Iterator[str]:
    if not report.files and not report.findings and report.subject == "code":
        yield "Nothing to review: the change is empty, so every gate is skipped."
        return
    labels = [gate.label for gate in report.gates]
    for gate in report.gates:
        findings = [finding for finding in report.findings if finding.gate == gate.id]
        lines = look.hang(gate_label(gate.label, labels), f"{_MARKS[gate.status]} {_status(gate, findings)}")
        yield from (look.paint(line, gate.status) for line in lines)
        if gate.id == "plan-steps" and gate.note:
            yield from look.hang("  ", gate.note)
        for finding in findings:
            yield from finding_lines(finding, look)
    for finding in report.findings:
        if not any(gate.id == finding.gate for gate in report.gates):
            yield from finding_lines(finding, look)


def _status(gate: GateResult, findings: Sequence[Finding]) -> str:
    if gate.status == "findings":
        return plural(sum(finding.state == "open" for finding in findings), "finding")
    return "no concerns" if gate.status == "clean" else f"{gate.status}: {one_line(gate.reason)}"


def finding_lines(finding: Finding, look: Look) -> Iterator[str]:
    word = finding.severity if finding.state == "open" else finding.state
    place = one_line(finding.path) + (f":{finding.line}" if finding.line else "")
    heading = look.hang(f"  {finding.id}  {word}  ", f"{place}  {finding.title}", 6)
    tone = finding.severity if finding.state == "open" else "skipped"
    yield from (look.paint(line, tone, bold=finding.blocking) for line in heading)
    fields = []
    if finding.state == "open":
        yield from Look().hang("      ", textwrap.dedent(finding.quote.replace("\r\n", "\n"))) if finding.quote else ()
        fields += [
            ("Problem", finding.problem),
            ("Cause", finding.cause),
            ("Impact", finding.impact),
            ("Fix", finding.fix),
        ]
        fields += [
            ("Commit", (finding.commit or "")[:12]),
            ("Quote", {"missing": "not found in the file", "removed": "a removed line"}.get(finding.anchor, "")),
            ("Raised", ", ".join(finding.raised_by)),
            *(("Also", f"{remark.by}: {remark.text}") for remark in finding.also),
            *(("Disputed", f"{remark.by}: {remark.text}") for remark in finding.objections),
            ("Note", finding.why_not_blocking and f"does not block: {finding.why_not_blocking}"),
        ]
    fields.append(("Reason" if finding.state == "dismissed" else "Reviewer", finding.note))
    for name, text in fields:
        yield from look.hang(f"      {name:<8} ", text) if text else ()


def file_lines(files: Sequence[FileResult], look: Look) -> Iterator[str]:
    groups: dict[tuple[str, str], list[str]] = {}
    for file in files:
        groups.setdefault((file.status, file.reason), []).append(one_line(file.path))
    for (status, reason), paths in sorted(groups.items()):
        shown = paths if look.all_files else paths[:_NAMES_SHOWN]
        names = ", ".join(shown) + (f" and {len(paths) - len(shown):,} more" if len(shown) < len(paths) else "")
        if status in ("skipped", "unreviewed"):
            yield from look.hang(f"{status.capitalize()} ", f"({one_line(reason)}): {names}", 2)
        else:
            yield from look.hang(f"{status.capitalize()}: ", names if look.all_files else plural(len(paths), "file"), 2)


def _remarks(report: Report, look: Look) -> Iterator[str]:
    remarks = [("Summary", report.summary), ("Response", report.response or "")]
    remarks += [("Note", notice) for notice in report.notices]
    remarks += [("Note", "The count of rounds was started again." * report.fresh)]
    remarks += [("Note", f"This change adds a dismissal of {one.id}: {one.reason}") for one in report.added_dismissals]
    for problem in report.problems:
        remarks += [("Not reviewed", problem.message), ("Next", problem.remedy)]
    for name, text in remarks:
        yield from look.hang(f"{name}: ", text, 2) if text else ()
