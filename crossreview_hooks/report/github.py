"""The report as GitHub Actions annotations.

Text from files and models appears only inside a command: the runner looks for more commands in any other line.
"""

from collections.abc import Iterator

from crossreview_hooks.records import Finding, Report
from crossreview_hooks.report import wording
from crossreview_hooks.text import one_line, visible

_IN_MESSAGE = str.maketrans({"%": "%25", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def render(report: Report) -> str:
    return "\n".join([*_annotations(report), f"VERDICT: {report.verdict}"]) + "\n"


def annotation(level: str, message: str, **properties: str | int) -> str:
    """One workflow command. Properties that are empty are left out."""
    given = (f"{name}={one_line(str(value)).translate(_IN_PROPERTY)}" for name, value in properties.items() if value)
    return f"::{level} {','.join(given)}::{visible(message).translate(_IN_MESSAGE)}"


def _annotations(report: Report) -> Iterator[str]:
    """GitHub shows only the first few of each level, so the verdict leads."""
    serious = "error" if report.exit_code else "warning"
    gates = (f"{one_line(gate.label)}: {wording.gate_status(gate, report.findings)}" for gate in report.gates)
    yield annotation(
        "notice" if report.verdict in ("APPROVED", "SKIPPED") else serious,
        "\n".join([wording.headline(report), *gates]),
        title=f"crossreview: {report.verdict}",
    )
    for problem in report.problems:
        yield annotation(serious, f"{problem.message}\n{problem.remedy}".strip(), title="Not reviewed")
    for status, reason, paths in wording.file_groups(report.files):
        if level := {"skipped": "notice", "unreviewed": serious}.get(status):
            yield annotation(level, "\n".join(paths), title=f"{status.capitalize()}: {reason}")
    if notes := wording.notes(report):
        yield annotation("warning", "\n".join(notes), title="Notes")
    for finding in report.findings:
        if finding.state == "open":
            yield _finding(
                finding, serious if finding.blocking else "warning" if finding.at_least("medium") else "notice"
            )


def _finding(finding: Finding, level: str) -> str:
    fields = (f"{name}: {text}" for name, text in wording.finding_fields(finding))
    return annotation(
        level,
        "\n".join([f"{wording.place(finding)}  {finding.title}", *fields]),
        file=finding.path,
        line=wording.head_line(finding),
        title=f"{finding.id} {finding.severity} ({finding.gate})",
    )
