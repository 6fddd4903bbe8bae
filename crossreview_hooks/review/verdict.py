"""Derive the verdict and the exit code. Neither is ever read from a reviewer's text."""

from collections.abc import Sequence

from msgspec.structs import replace

from crossreview_hooks.records import (
    FOUND_BY_SCAN,
    RAISED_UNASKED,
    SEVERITIES,
    FileResult,
    Finding,
    GateResult,
    Problem,
    Verdict,
)
from crossreview_hooks.settings.model import Settings


def derive_verdict(
    findings: Sequence[Finding], files: Sequence[FileResult], problems: Sequence[Problem], deadlocked: bool
) -> Verdict:
    if deadlocked:
        return "DEADLOCK"
    if any(finding.blocking for finding in findings):
        return "REVISE"
    if problems or any(file.status == "unreviewed" for file in files):
        return "UNREVIEWED"
    return "APPROVED" if any(file.status != "skipped" for file in files) else "SKIPPED"


def exit_code(verdict: Verdict, settings: Settings) -> int:
    if settings.mode == "warn":
        return 0
    return {"DEADLOCK": 1, "REVISE": 1, "UNREVIEWED": 3 if settings.on_error == "block" else 0}.get(verdict, 0)


def with_findings(gates: Sequence[GateResult], findings: Sequence[Finding]) -> tuple[GateResult, ...]:
    """Mark each gate that has an open finding, even one that was skipped or that the reviewer made up."""
    results = {gate.id: gate for gate in gates}
    for finding in findings:
        if finding.state == "open":
            gate = results.get(finding.gate) or GateResult(finding.gate, finding.gate, "findings", RAISED_UNASKED)
            if gate.status == "skipped":
                gate = replace(gate, reason=FOUND_BY_SCAN if finding.scanned else RAISED_UNASKED)
            results[finding.gate] = replace(gate, status="findings")
    return tuple(results.values())


def worst_first(findings: Sequence[Finding]) -> tuple[Finding, ...]:
    def rank(finding: Finding) -> tuple[bool, bool, int, str, int]:
        return (
            not finding.blocking,
            finding.state != "open",
            SEVERITIES.index(finding.severity),
            finding.path,
            finding.line,
        )

    return tuple(sorted(findings, key=rank))
