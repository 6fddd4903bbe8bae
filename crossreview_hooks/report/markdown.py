"""The report in Markdown, for a job summary, a pull request or a plan's log."""

import textwrap
from collections.abc import Iterator

from crossreview_hooks.fix.edit import possible_edit
from crossreview_hooks.records import PLAN_STEPS, Finding, Report
from crossreview_hooks.report import wording
from crossreview_hooks.report.markup import code, code_block, escaped, quoted
from crossreview_hooks.report.next_steps import next_steps
from crossreview_hooks.text import plural


def render(report: Report) -> str:
    """The verdict comes first and the files last, since forges cut a long page short."""
    blocks = [f"## crossreview: {report.verdict}", escaped(wording.headline(report))]
    if wording.is_empty(report):
        blocks.append(wording.NOTHING_TO_REVIEW)
    blocks += [gate_table(report), critique(report)]
    if report.response:
        blocks += _section("Author's response", [quoted(report.response)])
    blocks += _section("Next", [_step(step) for step in next_steps(report)])
    blocks += _section("Files", list(_files(report)))
    return _joined(blocks)


def critique(report: Report) -> str:
    """The summary, problems, notes and findings, under headings of level 3 and deeper, with no verdict."""
    problems = [quoted(f"{problem.message}\n\n{problem.remedy}") for problem in report.problems]
    notes = [quoted(note) for note in wording.notes(report)]
    plan_steps = [quoted(gate.note) for gate in report.gates if gate.id == PLAN_STEPS and gate.note]
    labels = {gate.id: gate.label for gate in report.gates}
    findings: list[str] = []
    for finding in report.findings:
        findings += _finding(finding, labels.get(finding.gate, finding.gate))

    blocks = []
    if report.summary:
        blocks += _section("Summary", [quoted(report.summary)])
    blocks += _section("Not reviewed", problems)
    blocks += _section("Notes", notes)
    blocks += _section("The plan's steps", plan_steps)
    blocks += _section("Findings", findings)
    return _joined(blocks)


def gate_table(report: Report) -> str:
    if not report.gates:
        return ""
    rows = ["| Gate | Result |", "|---|---|"]
    for gate in report.gates:
        status = escaped(wording.gate_status(gate, report.findings))
        rows.append(f"| {escaped(gate.label)} | {wording.MARKS[gate.status]} {status} |")
    return "\n".join(rows)


def finding_body(finding: Finding) -> str:
    """A finding without its heading or place."""
    return _joined([escaped(finding.title), *_details(finding)])


def _finding(finding: Finding, gate_label: str) -> Iterator[str]:
    title = " ".join(finding.title.split())
    yield f"#### {escaped(finding.id)} · {wording.severity_or_state(finding)} · {escaped(title)}"
    facts = []
    if finding.path:
        facts.append(code(wording.place(finding)))
    facts.append(f"Gate: {escaped(gate_label)}")
    if finding.blocking:
        facts.append("**blocks**")
    yield " · ".join(facts)
    yield from _details(finding)


def _details(finding: Finding) -> Iterator[str]:
    if finding.quote and finding.state == "open":
        yield code_block(wording.quote(finding))
    for name, text in wording.finding_fields(finding):
        if "\n" in text.strip():
            yield f"**{name}:**\n{quoted(text)}"
        else:
            yield f"**{name}:** {escaped(text.strip())}"
    edit = possible_edit(finding)
    if edit and finding.state == "open":
        yield "**Replacement:**"
        yield code_block(textwrap.dedent("\n".join(edit.new_lines)))


def _step(step: str) -> str:
    if step.startswith(" "):
        return code_block(step.strip())
    return escaped(step)


def _files(report: Report) -> Iterator[str]:
    for status, reason, paths in reversed(wording.file_groups(report.files)):  # unreviewed ones first
        if status in ("skipped", "unreviewed"):
            yield f"**{status.capitalize()}:** {escaped(reason)}"
            yield "\n".join(f"- {code(path)}" for path in paths)
        else:
            yield f"**{status.capitalize()}:** {plural(len(paths), 'file')}"
    if report.rules:
        yield f"**Rules:** {', '.join(map(code, report.rules))}"


def _section(title: str, blocks: list[str]) -> list[str]:
    if not blocks:
        return []
    return [f"### {title}", *blocks]


def _joined(blocks: list[str]) -> str:
    return "\n\n".join(block.removesuffix("\n") for block in blocks if block) + "\n"
