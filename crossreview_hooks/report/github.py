"""The report as GitHub Actions annotations.

Text from files and models appears only inside a command: the runner looks for more commands in any other line.
"""

from collections.abc import Iterator

from crossreview_hooks.records import PASSING, Finding, Report, is_at_least
from crossreview_hooks.report import wording
from crossreview_hooks.text import one_line, visible

_IN_MESSAGE = str.maketrans({"%": "%25", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def render(report: Report) -> str:
    return "\n".join([*_annotations(report), f"VERDICT: {report.verdict}"]) + "\n"


def annotation(level: str, message: str, **properties: str | int) -> str:
    """One workflow command. Properties that are empty are left out."""
    given = []
    for name, value in properties.items():
        if value:
            given.append(f"{name}={one_line(str(value)).translate(_IN_PROPERTY)}")
    return f"::{level} {','.join(given)}::{visible(message).translate(_IN_MESSAGE)}"


def _annotations(report: Report) -> Iterator[str]:
    """GitHub shows only the first few of each level, so the verdict leads."""
    serious = "error" if report.exit_code else "warning"
    yield _verdict(report, serious)
    for problem in report.problems:
        yield annotation(serious, f"{problem.message}\n{problem.remedy}".strip(), title="Not reviewed")
    file_levels = {"skipped": "notice", "unreviewed": serious}
    for status, reason, paths in wording.file_groups(report.files):
        if status in file_levels:
            yield annotation(file_levels[status], "\n".join(paths), title=f"{status.capitalize()}: {reason}")
    notes = wording.notes(report)
    if notes:
        yield annotation("warning", "\n".join(notes), title="Notes")
    for finding in report.findings:
        if finding.state == "open":
            yield _finding(finding, serious)


def _verdict(report: Report, serious: str) -> str:
    level = "notice" if report.verdict in PASSING else serious
    lines = [wording.headline(report)]
    for gate in report.gates:
        lines.append(f"{one_line(gate.label)}: {wording.gate_status(gate, report.findings)}")
    return annotation(level, "\n".join(lines), title=f"crossreview: {report.verdict}")


def _finding(finding: Finding, serious: str) -> str:
    if finding.blocking:
        level = serious
    elif is_at_least(finding.severity, "medium"):
        level = "warning"
    else:
        level = "notice"
    lines = [f"{wording.place(finding)}  {finding.title}"]
    for name, text in wording.finding_fields(finding):
        lines.append(f"{name}: {text}")
    return annotation(
        level,
        "\n".join(lines),
        file=finding.path,
        line=wording.head_line(finding),
        title=f"{finding.id} {finding.severity} ({finding.gate})",
    )
