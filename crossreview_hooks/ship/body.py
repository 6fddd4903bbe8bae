"""The Markdown body of a pull request."""

from collections.abc import Iterator

from crossreview_hooks.config import POLICY_FILE
from crossreview_hooks.privacy.mask import mask_text
from crossreview_hooks.records import Finding, Report
from crossreview_hooks.report import wording
from crossreview_hooks.report.markdown import gate_table
from crossreview_hooks.report.markup import code, escaped, quoted
from crossreview_hooks.ship.shipment import Shipment
from crossreview_hooks.ship.testing import Trial

# GitHub takes 65,536 characters in all.
_TEXT_CHARS = 4000
_LIST_CHARS = 10_000


def write_body(shipment: Shipment, report: Report, trial: Trial | None, goal: str, subjects: list[str]) -> str:
    """`goal` and `subjects` are masked already."""
    return mask_text("\n\n".join(filter(None, _blocks(shipment, report, trial, goal, subjects)))) + "\n"


def _blocks(shipment: Shipment, report: Report, trial: Trial | None, goal: str, subjects: list[str]) -> Iterator[str]:
    if goal:
        yield from ("## Goal", quoted(goal[:_TEXT_CHARS]))
    yield from _listed("## Commits", [escaped(subject) for subject in subjects if subject])
    yield f"## Review: {report.verdict}"
    yield escaped(mask_text(wording.headline(report)))
    if report.skip_reason:
        yield f"**The model review was skipped:** {escaped(report.skip_reason[:_TEXT_CHARS])}"
    if shipment.plan:
        checked = any(gate.id == "plan-steps" and gate.status in ("clean", "findings") for gate in report.gates)
        yield f"{'Checked' if checked else '**Not checked**'} against the plan {code(shipment.plan.path)}."
    if any(file.path == POLICY_FILE for file in report.files):
        yield f"This branch edits {code(POLICY_FILE)}, the review policy."
    yield gate_table(report)
    skipped = [file for file in report.files if file.status == "skipped" and not report.skip_reason]
    yield from _listed("### Skipped files", [f"{code(file.path)}: {escaped(file.reason)}" for file in skipped])
    dismissed = [one for one in report.findings if one.state == "dismissed"]
    yield from _listed("### Dismissed", [f"{_finding(one)}. Reason: {escaped(one.note)}" for one in dismissed])
    yield from _listed("### Notes left", [_finding(one) for one in report.findings if one.state == "open"])
    yield "## Tests"
    yield _tests(trial)
    yield escaped(mask_text(shipment.check_changed)[:_TEXT_CHARS])


def _finding(finding: Finding) -> str:
    where = f" {code(wording.place(finding))}" if finding.path else ""
    return f"{finding.id} ({finding.severity}){where}: {escaped(finding.title.rstrip('.'))}"


def _tests(trial: Trial | None) -> str:
    if not trial:
        return "None were run: no test command is set."
    result = "passed" if trial.status == "passed" else f"**{trial.status}** ({escaped(trial.reason)}), not required"
    return f"{code(mask_text(trial.command)[:_TEXT_CHARS])}: {result}."


def _listed(heading: str, items: list[str]) -> Iterator[str]:
    lines: list[str] = []
    room = _LIST_CHARS
    for item in items:
        if (room := room - len(item) - 3) < 0:
            lines.append(f"- and {len(items) - len(lines):,} more")
            break
        lines.append(f"- {item}")
    yield from (heading, "\n".join(lines)) if items else ()
