"""Count what the ledger's runs did. Only the fields that are counted are decoded."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Literal

from msgspec import Raw, Struct
from msgspec.json import Decoder

from crossreview_hooks.ledger.store import Ledger
from crossreview_hooks.records import (
    VERDICTS,
    FileResult,
    GateResult,
    Origin,
    Passage,
    Problem,
    ReviewerInfo,
    Timing,
    Usage,
    Verdict,
    passage_of,
)

_GATES = Decoder(tuple[GateResult, ...])
_FILES = Decoder(tuple[FileResult, ...])
_ONGOING_WORK = ("staged", "worktree", "branch", "push")  # scopes in which a later run shows what became of it
_Fate = Literal["open", "fixed", "withdrawn", "dismissed"]


class GateStats(Struct, frozen=True):
    id: str
    label: str
    ran: int = 0  # these three count reviews
    skipped: int = 0
    unreviewed: int = 0
    found: int = 0  # the rest count findings, each once however often it was reported
    resolved: int = 0  # fixed or withdrawn
    fixed: int = 0
    withdrawn: int = 0
    dismissed: int = 0


class FindingStats(Struct, frozen=True):
    found: int = 0
    open: int = 0
    fixed: int = 0  # the code changed and the reviewer closed it, or it was taken out of the change
    withdrawn: int = 0  # the reviewer closed it, though the code had not changed
    dismissed: int = 0  # a person closed it


class TimeStats(Struct, frozen=True, kw_only=True):
    waited_seconds: float
    median_wait_seconds: float
    saved_seconds: float  # what the reviews behind replays took, less the wait for those replays
    untimed_runs: int  # recorded by a release that kept no times


class Stats(Struct, frozen=True, kw_only=True):
    runs: int
    reviews: int  # runs that called a reviewer
    replayed: int  # runs answered wholly by earlier reviews
    skips: int  # runs with CROSSREVIEW_SKIP
    stopped: int  # commits and pushes that a hook stopped
    warned: int  # and those that went ahead on a warning
    ahead: int  # pushes that went ahead of their review, under `wait_on`
    weakened: dict[str, int]  # runs, for each variable or flag that made them less strict
    verdicts: dict[str, int]
    findings: FindingStats
    time: TimeStats
    usage: Usage
    usage_by_model: dict[str, Usage]
    usage_by_origin: dict[str, Usage]
    gates: tuple[GateStats, ...]


class _Finding(Struct, gc=False):
    id: str
    gate: str
    state: str
    path: str
    blob: str | None = None
    scanned: bool = False


class _Change(Struct, gc=False):
    base: str
    head: str
    branch: str | None = None


class _CountedRun(Struct, gc=False):
    verdict: Verdict
    exit_code: int
    origin: Origin
    replayed: bool
    scope: str
    change: _Change
    reviewer: ReviewerInfo
    usage: Usage
    gates: Raw
    files: Raw
    findings: tuple[_Finding, ...]
    skip_reason: str | None
    subject: str = "code"
    response: str | None = None
    problems: tuple[Problem, ...] = ()
    links: tuple[int, ...] = ()
    weakened_by: tuple[str, ...] = ()
    timing: Timing | None = None

    @property
    def passage(self) -> Passage | None:
        return passage_of(self.origin, self.verdict, self.exit_code, [problem.kind for problem in self.problems])


def collect(ledger: Ledger, since: float = 0) -> Stats:
    decoder = Decoder(_CountedRun)
    runs = list(ledger.runs_as(decoder, since))
    # A run in the period may close a finding, or replay a review, from before it.
    every_run = list(ledger.runs_as(decoder, 0)) if since else runs

    reviews = [run for run in runs if run.usage.calls]
    verdicts = Counter(run.verdict for run in runs)
    passages = Counter(run.passage for run in runs)
    fates = _fates(ledger, runs, _withdrawn(every_run))
    return Stats(
        runs=len(runs),
        reviews=len(reviews),
        replayed=sum(run.replayed for run in runs),
        skips=sum(bool(run.skip_reason) for run in runs),
        stopped=passages["stopped"],
        warned=passages["warned"],
        ahead=passages["ahead"],
        weakened=dict(Counter(name for run in runs for name in run.weakened_by)),
        verdicts={verdict: verdicts[verdict] for verdict in VERDICTS},
        findings=FindingStats(found=len(fates), **Counter(str(fate) for _, fate in fates)),
        time=_time(runs, every_run),
        usage=sum((run.usage for run in reviews), Usage()),
        usage_by_model=_usage_by(reviews, _model_of),
        usage_by_origin=_usage_by(reviews, lambda run: run.origin),
        gates=_by_gate(reviews, fates),
    )


def _fates(ledger: Ledger, runs: Sequence[_CountedRun], withdrawn: set[str]) -> list[tuple[str, _Fate]]:
    """Each finding's gate, and what has become of it."""
    dismissed = ledger.dismissals()
    taken_out = _taken_out(runs)
    as_last_reported = {finding.id: finding for run in runs for finding in run.findings}
    fates: list[tuple[str, _Fate]] = []
    for finding in as_last_reported.values():
        fate: _Fate = "fixed"
        if finding.id in dismissed or finding.state == "dismissed":
            fate = "dismissed"
        elif finding.state == "open" and finding.id not in taken_out:
            fate = "open"
        elif finding.id in withdrawn:
            fate = "withdrawn"
        fates.append((finding.gate, fate))
    return fates


def _taken_out(runs: Sequence[_CountedRun]) -> set[str]:
    """The open findings that the next version of the same work no longer has, such as a secret that was removed.

    No reviewer closes these, so they would count as open for ever.
    """
    # For each piece of work: its open findings, by id, with their file and the tree in which they were last seen.
    open_in: dict[object, dict[str, tuple[str, str]]] = defaultdict(dict)
    taken_out: set[str] = set()
    for run in runs:
        taken_out.difference_update(finding.id for finding in run.findings)
        if run.scope not in _ONGOING_WORK or not run.change.branch or run.problems or run.skip_reason:
            continue
        still_open = open_in[run.scope, run.subject, run.change.branch, run.change.base]
        for finding in run.findings:
            still_open.pop(finding.id, None)
            # Unstaging takes a secret out of the commit, but it only puts off a defect.
            if finding.state == "open" and (finding.scanned or run.scope != "staged"):
                still_open[finding.id] = (finding.path, run.change.head)
        if not still_open:
            continue
        unread = {file.path for file in _FILES.decode(run.files) if file.status in ("skipped", "unreviewed")}
        for finding_id, (path, tree) in list(still_open.items()):
            if tree != run.change.head and path not in unread:
                taken_out.add(finding_id)
                del still_open[finding_id]
    return taken_out


def _withdrawn(runs: Sequence[_CountedRun]) -> set[str]:
    """The findings that a reviewer closed with their file as it was, on the same tree or after an objection.

    With any other change to the tree, the fix may lie in another file.
    """
    upheld: dict[str, tuple[str, str | None]] = {}  # the tree and the file with which each was last found open
    withdrawn = set()
    for run in runs:
        if not run.usage.calls:
            continue
        for finding in run.findings:
            if finding.state == "open":
                withdrawn.discard(finding.id)
                if not run.problems or finding.id not in upheld:  # a failed call has upheld nothing
                    upheld[finding.id] = (run.change.head, finding.blob)
            elif finding.state == "resolved" and finding.id in upheld:
                tree, blob = upheld.pop(finding.id)
                if tree == run.change.head or (blob == finding.blob and run.response):
                    withdrawn.add(finding.id)
    return withdrawn


def _time(runs: Sequence[_CountedRun], every_run: Sequence[_CountedRun]) -> TimeStats:
    review_seconds: dict[int, float] = {}  # by the review's number
    for run in every_run:
        if run.timing and run.usage.calls and run.links:
            review_seconds.setdefault(run.links[0], run.timing.review_seconds)

    waits = []
    saved = 0.0
    for run in runs:
        if not run.timing or run.origin == "background":
            continue
        waits.append((run.timing.asked_at, run.timing.asked_at + run.timing.waited_seconds))
        if run.replayed and run.links:
            saved += max(review_seconds.get(run.links[0], 0) - run.timing.waited_seconds, 0)
    stretches = _stretches(waits)
    return TimeStats(
        waited_seconds=round(sum(stretches), 2),
        median_wait_seconds=round(statistics.median(stretches or [0]), 2),
        saved_seconds=round(saved, 2),
        untimed_runs=sum(not run.timing for run in runs),
    )


def _stretches(waits: Iterable[tuple[float, float]]) -> list[float]:
    """The length of each unbroken wait. Runs overlap when a push has several refs, or a worker outlives its hook."""
    joined: list[tuple[float, float]] = []
    for start, end in sorted(waits):
        if joined and start <= joined[-1][1]:
            start, earlier_end = joined.pop()
            end = max(end, earlier_end)
        joined.append((start, end))
    return [end - start for start, end in joined]


def _usage_by(reviews: Sequence[_CountedRun], name_of: Callable[[_CountedRun], str]) -> dict[str, Usage]:
    """The largest first."""
    totals: dict[str, Usage] = defaultdict(Usage)
    for run in reviews:
        totals[name_of(run)] += run.usage
    return dict(sorted(totals.items(), key=lambda item: -item[1].input_tokens))


def _model_of(run: _CountedRun) -> str:
    return "/".join(filter(None, (run.reviewer.name, run.reviewer.model)))


def _by_gate(reviews: Sequence[_CountedRun], fates: Iterable[tuple[str, _Fate]]) -> tuple[GateStats, ...]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    labels = {}
    for run in reviews:
        for gate in _GATES.decode(run.gates):
            labels[gate.id] = gate.label
            counts[gate.id][_what_happened(gate)] += 1

    for gate_id, fate in fates:
        counts[gate_id]["found"] += 1
        if fate != "open":
            counts[gate_id][fate] += 1
        if fate in ("fixed", "withdrawn"):
            counts[gate_id]["resolved"] += 1
    return tuple(GateStats(gate_id, labels.get(gate_id, gate_id), **count) for gate_id, count in counts.items())


def _what_happened(gate: GateResult) -> str:
    status = gate.status_without_findings or gate.status
    if status == "unreviewed":
        return "unreviewed"
    if status == "skipped" or gate.reused:
        return "skipped"
    return "ran"
