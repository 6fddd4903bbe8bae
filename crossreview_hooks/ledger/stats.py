"""Count what the ledger's runs did. Only the fields that are counted are decoded."""

from collections import Counter, defaultdict

from msgspec import Raw, Struct
from msgspec.json import Decoder

from crossreview_hooks.ledger.store import Ledger
from crossreview_hooks.records import VERDICTS, GateResult, Problem, Usage

_NOT_ASKED = ("found by the secret scan", "raised unasked")  # reasons of a skipped gate that has findings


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
    links: tuple[int, ...]


def collect(ledger: Ledger, since: float = 0) -> Stats:
    runs: Counter[str] = Counter()
    usage, findings, gates = Usage(), {}, _Gates(ledger)
    for run in map(Decoder(_Run).decode, ledger.run_bodies(since)):
        runs[run.verdict] += 1
        runs["replayed"] += run.replayed
        runs["skips"] += bool(run.skip_reason)
        for finding in run.findings:
            findings[finding.id] = finding
        if run.usage.calls:
            runs["reviews"] += 1
            usage += run.usage
            gates.add(run)
    dismissed = ledger.dismissals()
    for finding in findings.values():
        state = "dismissed" if finding.id in dismissed else finding.state
        gates.counts[finding.gate].update(["found"] if state == "open" else ["found", state])
    verdicts = {str(verdict): runs[verdict] for verdict in VERDICTS}
    return Stats(
        runs=sum(verdicts.values()),
        reviews=runs["reviews"],
        replayed=runs["replayed"],
        skips=runs["skips"],
        verdicts=verdicts,
        usage=usage,
        gates=tuple(GateStats(name, gates.labels.get(name, name), **counts) for name, counts in gates.counts.items()),
    )


class _Gates:
    _decode = Decoder(tuple[GateResult, ...]).decode

    def __init__(self, ledger: Ledger) -> None:
        self.counts: dict[str, Counter[str]] = defaultdict(Counter)
        self.labels: dict[str, str] = {}
        self._continuing = ledger.continuing_links()
        self._seen: set[tuple[str, str, str]] = set()

    def add(self, run: _Run) -> None:
        failures = [problem.reason for problem in run.problems]
        continues = not self._continuing.isdisjoint(run.links)
        for gate in self._decode(run.gates):
            self.labels[gate.id] = gate.label
            # An open finding marks its gate whether or not this review ran it, so the reason has to tell.
            if gate.status == "unreviewed" or gate.reason in failures:
                outcome = "unreviewed"
            elif gate.status == "skipped" or gate.reason in _NOT_ASKED:
                outcome = "skipped"
            else:
                # A review that starts from an earlier one repeats its very words for the gates that it leaves out.
                words = (gate.id, gate.reason, gate.note)
                outcome = "skipped" if continues and words in self._seen else "ran"
                self._seen.add(words)
            self.counts[gate.id][outcome] += 1
