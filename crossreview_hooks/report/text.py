"""The report for a terminal. Text from files and models is indented and escaped, so it cannot pose as ours."""

import textwrap
from collections.abc import Iterator, Sequence

from click import style
from msgspec import Struct

from crossreview_hooks.records import FileResult, Finding, Report
from crossreview_hooks.report import wording
from crossreview_hooks.report.advice import next_steps
from crossreview_hooks.text import one_line, plural, visible

_COLOURS = {
    **dict.fromkeys(("APPROVED", "clean"), "green"),
    **dict.fromkeys(("REVISE", "DEADLOCK", "critical", "high"), "red"),
    **dict.fromkeys(("UNREVIEWED", "unreviewed", "findings", "medium"), "yellow"),
}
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
        [look.paint(line, bold=True) for line in _headline(report, look)],
        list(_gates(report, look)),
        list(file_lines(report.files, look)),
        [line for name, text in wording.remarks(report) for line in look.hang(f"{name}: ", text, 2)],
        [
            *(line for step in next_steps(report) for line in ([step] if step[0] == " " else look.hang("", step))),
            look.paint(f"VERDICT: {report.verdict}", report.verdict, bold=True),
        ],
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def _headline(report: Report, look: Look) -> list[str]:
    """If it must wrap, then between its parts."""
    name, *parts = wording.headline(report).split(" · ")
    lines = [name]
    for part in parts:
        if look.width and len(lines[-1]) + len(part) + 3 > look.width:
            lines.append(f"  {part}")
        else:
            lines[-1] += f" · {part}"
    return lines


def gate_label(label: str, labels: Sequence[str]) -> str:
    return f"Gate: [{one_line(label)}]".ljust(min(max(map(len, labels)), 24) + 8) + "  "


def _gates(report: Report, look: Look) -> Iterator[str]:
    if wording.is_empty(report):
        yield wording.NOTHING_TO_REVIEW
        return
    labels = [gate.label for gate in report.gates]
    for gate in report.gates:
        findings = [finding for finding in report.findings if finding.gate == gate.id]
        status = f"{wording.MARKS[gate.status]} {wording.gate_status(gate, findings)}"
        lines = look.hang(gate_label(gate.label, labels), status)
        yield from (look.paint(line, gate.status) for line in lines)
        if gate.id == "plan-steps" and gate.note:
            yield from look.hang("  ", gate.note)
        for finding in findings:
            yield from finding_lines(finding, look)
    for finding in report.findings:
        if not any(gate.id == finding.gate for gate in report.gates):
            yield from finding_lines(finding, look)


def finding_lines(finding: Finding, look: Look, *, whole: bool = False) -> Iterator[str]:
    heading = look.hang(
        f"  {finding.id}  {wording.standing(finding)}  ", f"{wording.place(finding)}  {finding.title}", 6
    )
    tone = finding.severity if finding.state == "open" else "skipped"
    yield from (look.paint(line, tone, bold=finding.blocking) for line in heading)
    if finding.quote and (whole or finding.state == "open"):
        yield from Look().hang("      ", wording.quote(finding))
    for name, text in wording.finding_fields(finding, whole=whole):
        yield from look.hang(f"      {name:<8} ", text)


def file_lines(files: Sequence[FileResult], look: Look) -> Iterator[str]:
    for status, reason, paths in wording.file_groups(files):
        shown = paths if look.all_files else paths[:_NAMES_SHOWN]
        names = ", ".join(shown) + (f" and {len(paths) - len(shown):,} more" if len(shown) < len(paths) else "")
        if status in ("skipped", "unreviewed"):
            yield from look.hang(f"{status.capitalize()} ", f"({reason}): {names}", 2)
        else:
            yield from look.hang(f"{status.capitalize()}: ", names if look.all_files else plural(len(paths), "file"), 2)
