"""Receipts made on the spot from this clone's ledger, so that `audit` and `show` work with none published."""

import shlex
from collections import defaultdict
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from crossreview_hooks.change.graph import Graph, graph_of
from crossreview_hooks.change.history import Listed, list_commits, span_of
from crossreview_hooks.change.objects import is_object_id
from crossreview_hooks.change.refs import resolve
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.gates.skip_rules import Skip
from crossreview_hooks.ledger.store import Ledger, RecordedRun
from crossreview_hooks.receipts.format import Receipt
from crossreview_hooks.receipts.writing import Sources, receipt_of, with_deltas
from crossreview_hooks.records import Report

_MOST_RUNS = 10_000  # the newest
_OUTSIDE_PATHS = {reason.value for reason in Skip if reason.is_outside_paths}


def telling_runs(ledger: Ledger) -> list[RecordedRun]:
    """The newest run with each verdict on each change of code."""
    runs: dict[object, RecordedRun] = {}
    for run in ledger.runs(limit=_MOST_RUNS):
        report, change = run.report, run.report.change
        if report.subject != "plan" and (report.blocking or not _is_narrowed(report)):
            key = (change.base, change.head, change.revisions, report.verdict, report.weakened_by, report.departures)
            runs.setdefault(key, run)
    return list(runs.values())


def _is_narrowed(report: Report) -> bool:
    if "--gate" in report.command and "--gate" in shlex.split(report.command):
        return True
    return any(file.reason in _OUTSIDE_PATHS for file in report.files)


def local_receipts(repo: Repo, runs: Sequence[RecordedRun], audited: Graph, behind: Collection[str]) -> list[Receipt]:
    """`behind` are the commits at which the audited history begins. Runs on commits before that are left out."""
    if not runs:
        return []
    tips = {_ends(run.report)[1] for run in runs} - {""} - audited.commits.keys()
    elsewhere = list_commits(repo, tips, [*audited.commits, *behind]) if tips else []
    graph = graph_of(repo, [*audited.commits.values(), *elsewhere])

    all_sources = []
    for run in runs:
        report = run.report
        start, tip = _ends(report)
        gates = {gate.id for gate in report.gates}
        receipt = receipt_of(report, run.time, tip, gates, withheld=None, shared=())
        if tip not in graph.commits or graph.trees[tip] != receipt.head:
            all_sources.append(Sources(replace(receipt, commit=""), (), ()))
            continue
        work = _work(repo, graph, report, start, tip)
        branch = graph.outside(tip, audited.commits) if work else []
        all_sources.append(Sources(receipt, work, branch))

    receipts = []
    for receipt in with_deltas(repo, graph, all_sources, to_publish=False):
        if receipt.steps and receipt.steps[0].base != receipt.base:  # its first commits are before the graph begins
            receipt = replace(receipt, steps=())
        receipts.append(receipt)
    return receipts


def without_outdated(published: Sequence[Receipt], local: Sequence[Receipt]) -> list[Receipt]:
    """A receipt was published before its findings were dismissed here, so the ledger's copy takes its place."""
    by_change = defaultdict(list)
    for receipt in local:
        by_change[receipt.base, receipt.head].append(receipt)

    def is_outdated(receipt: Receipt) -> bool:
        blocking = {finding.id for finding in receipt.findings if finding.blocking}
        for ours in by_change.get((receipt.base, receipt.head), ()):
            dismissed = {finding.id for finding in ours.findings if finding.state == "dismissed"}
            standing = {finding.id for finding in ours.findings if finding.blocking}
            if ours.commit == receipt.commit and blocking & dismissed and blocking <= dismissed | standing:
                return True
        return False

    return [receipt for receipt in published if not is_outdated(receipt)]


def _ends(report: Report) -> tuple[str, str]:
    """The commits that a run's range starts after and ends with."""
    revisions = report.change.revisions or ""
    start, _, tip = revisions.removesuffix("^!").rpartition("..")
    if not is_object_id(tip):
        return "", ""
    return start, tip


def _work(repo: Repo, graph: Graph, report: Report, start: str, tip: str) -> list[Listed]:
    """The commits that a run's diff held. A push leaves out what it merged in, and other people's work."""
    if not start:
        return [graph.commits[tip]]
    commits = graph.beyond([tip], [start])
    start_tree = graph.trees.get(start) or resolve(repo, f"{start}^{{tree}}")[0]
    if report.change.base == start_tree:
        return commits

    own_line = []
    following = tip
    for commit in reversed(commits):
        if commit.id == following:
            own_line.append(commit)
            following = next(iter(commit.parents), "")
    own_line.reverse()
    if own_line and span_of(repo, tip, own_line).base == report.change.base:
        return own_line
    return []
