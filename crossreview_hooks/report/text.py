"""The report for a terminal. Text from files and models is indented and escaped, so it cannot pose as ours."""

import textwrap
from collections.abc import Iterator, Sequence

from click import style
from msgspec import Struct

from crossreview_hooks.records import PLAN_STEPS, FileResult, Finding, Report
from crossreview_hooks.report import wording
from crossreview_hooks.text import one_line, plural, visible

_COLOURS = {
    "APPROVED": "green",
    "clean": "green",
    "REVISE": "red",
    "DEADLOCK": "red",
    "critical": "red",
    "high": "red",
    "UNREVIEWED": "yellow",
    "unreviewed": "yellow",
    "findings": "yellow",
    "medium": "yellow",
}
_NAMES_SHOWN = 20  # for each reason; `crossreview show` and the JSON report have them all
_WIDEST_ALIGNED_LABEL = 24
_DEEPEST_INDENT = 80  # or a very long label would be paid for again on every line


class Look(Struct, frozen=True):
    colour: bool = False
    width: int | None = None  # None: do not wrap
    all_files: bool = False

    def paint(self, text: str, meaning: str = "", *, bold: bool = False) -> str:
        if not self.colour:
            return text
        dim = meaning == "skipped"
        return style(text, fg=_COLOURS.get(meaning), bold=bold or None, dim=dim or None)  # False would write a code too

    def hang(self, label: str, text: str, indent: int | None = None) -> list[str]:
        """The text after its label, with further lines indented beneath it."""
        if indent is None:
            indent = min(len(label), _DEEPEST_INDENT)
        margin = " " * indent
        lines: list[str] = []
        for paragraph in visible(text).strip("\n").split("\n"):
            lines += self._wrap(paragraph, label, margin)
            label = margin
        return lines

    def _wrap(self, paragraph: str, opening: str, margin: str) -> list[str]:
        if self.width:
            wrapper = textwrap.TextWrapper(self.width, opening, margin, break_long_words=False, break_on_hyphens=False)
            lines = wrapper.wrap(paragraph)
            if lines:
                return lines
        return [(opening + paragraph).rstrip()]


PLAIN = Look()


def render(report: Report, look: Look = PLAIN) -> str:
    blocks = [
        [look.paint(line, bold=True) for line in _headline(report, look)],
        list(_gates(report, look)),
        list(file_lines(report.files, look)),
        list(_remarks(report, look)),
        list(_ending(report, look)),
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def gate_label(label: str, labels: Sequence[str]) -> str:
    """The start of a gate's line, padded so that what follows lines up with the other gates."""
    longest = min(max(map(len, labels)), _WIDEST_ALIGNED_LABEL)
    return f"Gate: [{one_line(label)}]".ljust(len("Gate: []") + longest) + "  "


def finding_lines(finding: Finding, look: Look, *, whole: bool = False) -> Iterator[str]:
    is_open = finding.state == "open"
    tone = finding.severity if is_open else "skipped"
    label = f"  {finding.id}  {wording.severity_or_state(finding)}  "
    for line in look.hang(label, f"{wording.place(finding)}  {finding.title}", indent=6):
        yield look.paint(line, tone, bold=finding.blocking)
    if finding.quote and (whole or is_open):
        yield from PLAIN.hang("      ", wording.quote(finding))
    for name, text in wording.finding_fields(finding, whole=whole):
        yield from look.hang(f"      {name:<8} ", text)


def file_lines(files: Sequence[FileResult], look: Look) -> Iterator[str]:
    for status, reason, paths in wording.file_groups(files):
        if status in ("skipped", "unreviewed"):
            yield from look.hang(f"{status.capitalize()} ", f"({reason}): {_names(paths, look)}", indent=2)
        elif look.all_files:
            yield from look.hang(f"{status.capitalize()}: ", _names(paths, look), indent=2)
        else:
            yield from look.hang(f"{status.capitalize()}: ", plural(len(paths), "file"), indent=2)


def _headline(report: Report, look: Look) -> list[str]:
    """If it must wrap, then between its parts."""
    if not look.width:
        return [wording.headline(report)]
    name, *parts = wording.headline_parts(report)
    lines = [name]
    for part in parts:
        longer = f"{lines[-1]} · {part}"
        if len(longer) > look.width:
            lines.append(f"  {part}")
        else:
            lines[-1] = longer
    return lines


def _gates(report: Report, look: Look) -> Iterator[str]:
    if wording.is_empty(report):
        yield wording.NOTHING_TO_REVIEW
        return
    labels = [gate.label for gate in report.gates]
    for gate in report.gates:
        findings = [finding for finding in report.findings if finding.gate == gate.id]
        status = f"{wording.MARKS[gate.status]} {wording.gate_status(gate, findings)}"
        for line in look.hang(gate_label(gate.label, labels), status):
            yield look.paint(line, gate.status)
        if gate.id == PLAN_STEPS and gate.note:
            yield from look.hang("  ", gate.note)
        for finding in findings:
            yield from finding_lines(finding, look)
    gate_ids = {gate.id for gate in report.gates}
    for finding in report.findings:
        if finding.gate not in gate_ids:
            yield from finding_lines(finding, look)


def _names(paths: list[str], look: Look) -> str:
    if look.all_files or len(paths) <= _NAMES_SHOWN:
        return ", ".join(paths)
    return f"{', '.join(paths[:_NAMES_SHOWN])} and {len(paths) - _NAMES_SHOWN:,} more"


def _remarks(report: Report, look: Look) -> Iterator[str]:
    for name, text in wording.remarks(report):
        yield from look.hang(f"{name}: ", text, indent=2)


def _ending(report: Report, look: Look) -> Iterator[str]:
    for step in wording.next_steps(report):
        if step.startswith(" "):  # a command, which is left on one line so that it can be copied
            yield step
        else:
            yield from look.hang("", step)
    yield look.paint(f"VERDICT: {report.verdict}", report.verdict, bold=True)
