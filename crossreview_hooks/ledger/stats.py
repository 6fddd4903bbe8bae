"""Count what the ledger's runs did. Only the fields that are counted are decoded."""

from collections import Counter, defaultdict

from msgspec import Raw, Struct
from msgspec.json import Decoder

from crossreview_hooks.ledger.store import Ledger
from crossreview_hooks.records import FOUND_BY_SCAN, RAISED_UNASKED, VERDICTS, GateResult, Problem, Usage

_GATES = Decoder(tuple[GateResult, ...])
_NOT_ASKED = (FOUND_BY_SCAN, RAISED_UNASKED)


class GateStats(Struct, frozen=True):
    id: str
    label: str
    ran: int = 0  # these three count reviews
    skipped: int = 0
    unreviewed: int = 0
    found: int = 0  # these three count findings, each once however often it was reported
    resolved: int = 0
    dismissed: int = 0


class Stats(Struct, frozen=True, kw_only=True):
    runs: int
    reviews: int  # runs that called a reviewer
    replayed: int  # runs answered wholly by earlier reviews
    skips: int  # runs with CROSSREVIEW_SKIP
    verdicts: dict[str, int]
    usage: Usage
    gates: tuple[GateStats, ...]


class _Finding(Struct, gc=False):
    id: str
    gate: str
    state: str


class _Run(Struct, gc=False):
    verdict: str
    replayed: bool
    usage: Usage
    gates: Raw
    findings: tuple[_Finding, ...]
    problems: tuple[Problem, ...]
    skip_reason: str | None


def collect(ledger: Ledger, since: float = 0) -> Stats:
    runs: Counter[str] = Counter()
    gates: dict[str, Counter[str]] = defaultdict(Counter)
    usage, findings, labels = Usage(), {}, {}
    for run in ledger.runs_as(Decoder(_Run), since):
        runs[run.verdict] += 1
        runs["replayed"] += run.replayed
        runs["skips"] += bool(run.skip_reason)
        for finding in run.findings:
            findings[finding.id] = finding
        if run.usage.calls:
            runs["reviews"] += 1
            usage += run.usage
            for gate in _GATES.decode(run.gates):
                labels[gate.id] = gate.label
                gates[gate.id][_outcome(gate, run.problems)] += 1
    dismissed = ledger.dismissals()
    for finding in findings.values():
        state = "dismissed" if finding.id in dismissed else finding.state
        gates[finding.gate].update(["found"] if state == "open" else ["found", state])
    verdicts = {str(verdict): runs[verdict] for verdict in VERDICTS}
    return Stats(
        runs=sum(verdicts.values()),
        reviews=runs["reviews"],
        replayed=runs["replayed"],
        skips=runs["skips"],
        verdicts=verdicts,
        usage=usage,
        gates=tuple(GateStats(name, labels.get(name, name), **counts) for name, counts in gates.items()),
    )


def _outcome(gate: GateResult, problems: tuple[Problem, ...]) -> str:
    # An open finding marks its gate whether or not this review ran it, so the reason has to tell.
    if gate.status == "unreviewed" or any(gate.reason == problem.reason for problem in problems):
        return "unreviewed"
    return "skipped" if gate.status == "skipped" or gate.reused or gate.reason in _NOT_ASKED else "ran"
