"""The report for a terminal. Text from files and models is indented and escaped, so it cannot pose as ours."""

from collections.abc import Iterator, Sequence

from crossreview_hooks.records import PLAN_STEPS, FileResult, Finding, Report
from crossreview_hooks.report import wording
from crossreview_hooks.report.code import code_lines, replacement_lines
from crossreview_hooks.report.ending import ending_lines
from crossreview_hooks.report.look import PLAIN, Look, columns
from crossreview_hooks.text import one_line, plural

_NAMES_SHOWN = 20  # for each reason; `crossreview show` and the JSON report have them all
_WIDEST_ALIGNED_LABEL = 24


def render(report: Report, look: Look = PLAIN, ending: Sequence[str] | None = None) -> str:
    """`ending` replaces the report's own, for a push of several refs, which has one ending for them all."""
    if ending is None:
        ending = ending_lines([report], look)
    blocks = [
        headline_lines(report, look),
        list(_gates(report, look)),
        list(file_lines(report.files, look)),
        list(_remarks(report, look)),
        [*ending, verdict_line(report, look)],
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def verdict_line(report: Report, look: Look) -> str:
    return look.paint(f"VERDICT: {report.verdict}", report.verdict, bold=True)


def gate_label(label: str, labels: Sequence[str]) -> str:
    """The start of a gate's line, padded so that what follows lines up with the other gates."""
    longest = min(max(map(len, labels)), _WIDEST_ALIGNED_LABEL)
    return f"Gate: [{one_line(label)}]".ljust(len("Gate: []") + longest) + "  "


def finding_lines(finding: Finding, look: Look, *, whole: bool = False) -> Iterator[str]:
    is_open = finding.state == "open"
    tone = finding.severity if is_open else "skipped"
    label = f"  {finding.id}  {wording.severity_or_state(finding)}  "
    heading = look.hang(label, f"{wording.place(finding)}  {finding.title}", indent=6)
    if wording.place(finding) not in heading[0]:  # a place that is cut in two can be neither clicked nor copied
        heading = [label + wording.place(finding), *look.hang("      ", finding.title)]
    for line in heading:
        yield look.paint(line, tone, bold=finding.blocking)
    if whole or is_open:
        yield from code_lines(finding, look)
    for name, text in wording.finding_fields(finding, whole=whole):
        label = f"      {name:<8} "
        yield from look.hang(label, text)
        if name == "Fix":
            yield from replacement_lines(finding, look, margin=" " * len(label))


def file_lines(files: Sequence[FileResult], look: Look, most_names: int = _NAMES_SHOWN) -> Iterator[str]:
    for status, reason, paths in wording.file_groups(files):
        names = ", ".join(paths) if look.all_files else wording.first_few(paths, most_names)
        if status in ("skipped", "unreviewed"):
            yield from look.hang(f"{status.capitalize()} ", f"({reason}): {names}", indent=2)
        elif look.all_files:
            yield from look.hang(f"{status.capitalize()}: ", names, indent=2)
        else:
            yield from look.hang(f"{status.capitalize()}: ", plural(len(paths), "file"), indent=2)


def headline_lines(report: Report, look: Look) -> list[str]:
    """If it must wrap, then between its parts."""
    if not look.width:
        return [look.paint(wording.headline(report), bold=True)]
    name, *parts = wording.headline_parts(report)
    lines = [name]
    for part in parts:
        longer = f"{lines[-1]} · {part}"
        if columns(longer) > look.width:
            lines.append(f"  {part}")
        else:
            lines[-1] = longer
    return [look.paint(line, bold=True) for line in lines]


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


def _remarks(report: Report, look: Look) -> Iterator[str]:
    for name, text in wording.remarks(report):
        yield from look.hang(f"{name}: ", text, indent=2)
