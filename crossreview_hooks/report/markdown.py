"""The report in Markdown, for a job summary, a pull request or a plan's log."""

from collections.abc import Iterable, Iterator, Sequence

from crossreview_hooks.records import Finding, Report
from crossreview_hooks.report import wording
from crossreview_hooks.report.advice import next_steps
from crossreview_hooks.report.markup import code, code_block, escaped, quoted
from crossreview_hooks.text import plural

__all__ = ["critique", "escaped", "finding_body", "gate_table", "quoted", "render"]


def render(report: Report, advice: Sequence[str] | None = None) -> str:
    """The verdict comes first and the files last, since forges cut a long page short. `advice` replaces our own."""
    advice = next_steps(report) if advice is None else advice
    top = [f"## crossreview: {report.verdict}", escaped(wording.headline(report))]
    steps = [code_block(step.strip()) if step[0] == " " else escaped(step) for step in advice]
    return _joined(
        [
            *top,
            wording.NOTHING_TO_REVIEW * wording.is_empty(report),
            gate_table(report),
            critique(report),
            *_section("Author's response", [quoted(report.response)] if report.response else []),
            *_section("Next", steps),
            *_section("Files", _files(report)),
        ]
    )


def critique(report: Report) -> str:
    """The summary, problems, notes and findings, under headings of level 3 and deeper, with no verdict."""
    steps = [quoted(gate.note) for gate in report.gates if gate.id == "plan-steps" and gate.note]
    problems = [quoted(f"{problem.message}\n\n{problem.remedy}") for problem in report.problems]
    labels = {gate.id: gate.label for gate in report.gates}
    findings = [block for one in report.findings for block in _finding(one, labels.get(one.gate, one.gate))]
    return _joined(
        [
            *_section("Summary", [quoted(report.summary)] if report.summary else []),
            *_section("Not reviewed", problems),
            *_section("Notes", map(quoted, wording.notes(report))),
            *_section("The plan's steps", steps),
            *_section("Findings", findings),
        ]
    )


def gate_table(report: Report) -> str:
    results = ((gate, escaped(wording.gate_status(gate, report.findings))) for gate in report.gates)
    rows = [f"| {escaped(gate.label)} | {wording.MARKS[gate.status]} {status} |" for gate, status in results]
    return "\n".join(["| Gate | Result |", "|---|---|", *rows]) if rows else ""


def finding_body(finding: Finding) -> str:
    """A finding without its heading or place."""
    return _joined([escaped(finding.title), *_details(finding)])


def _finding(finding: Finding, gate: str) -> Iterator[str]:
    yield f"#### {escaped(finding.id)} · {wording.standing(finding)} · {escaped(' '.join(finding.title.split()))}"
    where = [code(wording.place(finding))] if finding.path else []
    yield " · ".join([*where, f"Gate: {escaped(gate)}", *["**blocks**"] * finding.blocking])
    yield from _details(finding)


def _details(finding: Finding) -> Iterator[str]:
    if finding.quote and finding.state == "open":
        yield code_block(wording.quote(finding))
    for name, text in wording.finding_fields(finding):
        yield f"**{name}:**\n{quoted(text)}" if "\n" in text.strip() else f"**{name}:** {escaped(text.strip())}"


def _files(report: Report) -> Iterator[str]:
    for status, reason, paths in reversed(wording.file_groups(report.files)):  # unreviewed ones first
        if status in ("skipped", "unreviewed"):
            yield f"**{status.capitalize()}:** {escaped(reason)}"
            yield "\n".join(f"- {code(path)}" for path in paths)
        else:
            yield f"**{status.capitalize()}:** {plural(len(paths), 'file')}"


def _section(title: str, blocks: Iterable[str]) -> list[str]:
    body = list(blocks)
    return [f"### {title}", *body] if body else []


def _joined(blocks: Iterable[str]) -> str:
    return "\n\n".join(block.removesuffix("\n") for block in blocks if block) + "\n"
