"""Count what the ledger's runs did. Only the fields that are counted are decoded."""

from collections import Counter, defaultdict

from msgspec import Raw, Struct
from msgspec.json import Decoder

from crossreview_hooks.ledger.store import Ledger
from crossreview_hooks.records import VERDICTS, GateResult, Origin, Usage, Verdict, passage_of

_GATES = Decoder(tuple[GateResult, ...])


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
    stopped: int  # commits and pushes that a hook stopped
    warned: int  # and those that went ahead on a warning
    weakened: dict[str, int]  # runs, for each variable or flag that made them less strict
    verdicts: dict[str, int]
    usage: Usage
    gates: tuple[GateStats, ...]


class _Finding(Struct, gc=False):
    id: str
    gate: str
    state: str


class _CountedRun(Struct, gc=False):
    verdict: Verdict
    exit_code: int
    origin: Origin
    replayed: bool
    usage: Usage
    gates: Raw
    findings: tuple[_Finding, ...]
    skip_reason: str | None
    weakened_by: tuple[str, ...] = ()


def collect(ledger: Ledger, since: float = 0) -> Stats:
    runs = list(ledger.runs_as(Decoder(_CountedRun), since))
    reviews = [run for run in runs if run.usage.calls]
    verdicts = Counter(run.verdict for run in runs)
    passages = Counter(passage_of(run.origin, run.verdict, run.exit_code) for run in runs)
    return Stats(
        runs=len(runs),
        reviews=len(reviews),
        replayed=sum(run.replayed for run in runs),
        skips=sum(bool(run.skip_reason) for run in runs),
        stopped=passages["stopped"],
        warned=passages["warned"],
        weakened=dict(Counter(name for run in runs for name in run.weakened_by)),
        verdicts={verdict: verdicts[verdict] for verdict in VERDICTS},
        usage=sum((run.usage for run in reviews), Usage()),
        gates=_by_gate(ledger, runs, reviews),
    )


def _by_gate(ledger: Ledger, runs: list[_CountedRun], reviews: list[_CountedRun]) -> tuple[GateStats, ...]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    labels = {}
    for run in reviews:
        for gate in _GATES.decode(run.gates):
            labels[gate.id] = gate.label
            counts[gate.id][_what_happened(gate)] += 1

    dismissed = ledger.dismissals()
    as_last_reported = {finding.id: finding for run in runs for finding in run.findings}
    for finding in as_last_reported.values():
        counts[finding.gate]["found"] += 1
        state = "dismissed" if finding.id in dismissed else finding.state
        if state != "open":
            counts[finding.gate][state] += 1
    return tuple(GateStats(gate_id, labels.get(gate_id, gate_id), **count) for gate_id, count in counts.items())


def _what_happened(gate: GateResult) -> str:
    status = gate.status_without_findings or gate.status
    if status == "unreviewed":
        return "unreviewed"
    if status == "skipped" or gate.reused:
        return "skipped"
    return "ran"
