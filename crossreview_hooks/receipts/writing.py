"""From a report to its receipt. Only what is named here leaves the machine."""

from collections.abc import Collection, Container, Sequence

from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.change.deltas import Delta, Trees, deltas_between, weighed
from crossreview_hooks.change.graph import Graph, clean_merges, parents_outside
from crossreview_hooks.change.history import Listed, span_of
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.config.load import uncommitted
from crossreview_hooks.config.model import Settings
from crossreview_hooks.privacy.withheld import Withheld
from crossreview_hooks.receipts.discretion import Discretion
from crossreview_hooks.receipts.format import (
    MAX_COMMITS,
    MAX_FINDINGS,
    MAX_TEXT,
    VERSION,
    Branch,
    FileEntry,
    FindingEntry,
    GateEntry,
    Outcome,
    Receipt,
    Reviewer,
)
from crossreview_hooks.records import Report, TrackedFinding

_ONLY_FOR_THE_EXIT_CODE = {"--mode", "CROSSREVIEW_MODE", "CROSSREVIEW_ON_ERROR"}
_NO_PLACE = "selected by the change"
_MOST_STEPS = 1000


class Sources(Struct, frozen=True):
    """A receipt that has yet to say how its work can be known again, and the commits to tell that from."""

    receipt: Receipt
    work: Sequence[Listed]  # those that it answers for, parents first
    branch: Sequence[Listed]  # all that the trunk lacks


def receipt_of(
    report: Report, time: float, commit: str, gates: Container[str], withheld: Withheld | None, shared: Container[str]
) -> Receipt:
    """The report has been masked. `gates` are the ids in force, and `shared` those of the tracked dismissals."""
    discretion = Discretion(report.files, withheld)
    read = []
    unread = []
    for file in report.files:
        path = discretion.name(file.path)
        if file.status == "skipped" or file.status == "unreviewed":
            unread.append(FileEntry(path, file.status, discretion.text(file.reason)))
        elif path:
            read.append(path)

    skip = None
    if report.skip_reason:
        skip = discretion.text(report.skip_reason)
    reviewer = report.reviewer
    changed = {file.path for file in report.files}
    # A reviewer can file a finding under a gate that it made up, in any words.
    results = [gate for gate in report.gates if gate.id in gates]
    # A gate's reason names a line, which may be a secret's, or in a submodule.
    if discretion.submodules or any(finding.scanned for finding in report.findings):
        results = [gate if gate.status == "skipped" else replace(gate, reason=_NO_PLACE) for gate in results]
    findings = [_finding(finding, changed, gates, shared, discretion) for finding in report.findings[:MAX_FINDINGS]]
    return Receipt(
        version=VERSION,
        time=round(time, 3),
        commit=commit,
        base=report.change.base,
        head=report.change.head,
        verdict=report.verdict,
        outcome=outcome_of(report),
        reviewer=Reviewer(reviewer.name[:MAX_TEXT], reviewer.model and reviewer.model[:MAX_TEXT], reviewer.reasoning),
        rules=tuple(filter(None, map(discretion.name, report.rules))),
        skip=skip,
        weakened_by=(*report.weakened_by, *(f"the author's own {name}" for name in report.departures)),
        gates=tuple(GateEntry(gate.id, gate.status, discretion.text(gate.reason)) for gate in results),
        read=tuple(dict.fromkeys(read)),
        unread=tuple(sorted(unread, key=lambda file: file.path)),  # where a withheld file stood would hint at its name
        findings=tuple(findings),
        is_abridged=len(report.findings) > MAX_FINDINGS,
    )


def outcome_of(report: Report) -> Outcome:
    if report.verdict in ("REVISE", "DEADLOCK"):
        return "revise"
    if report.verdict == "UNREVIEWED":
        return "unreviewed"
    if report.skip_reason or report.reviewer.name == "none" or report.departures or _may_pass_by_weakening(report):
        return "waived"
    if report.verdict == "SKIPPED":
        return "exempt"
    return "approved"


def _may_pass_by_weakening(report: Report) -> bool:
    """Whether a variable or a flag may have kept a gate, a file or a finding from counting."""
    edits = set(map(uncommitted, Settings.__struct_fields__))  # `departures` says exactly whether those did
    sources = set(report.weakened_by) - _ONLY_FOR_THE_EXIT_CODE - edits
    if not sources:
        return False
    has_left_out_a_file = any(file.status == "skipped" for file in report.files)
    has_a_finding = any(finding.state == "open" for finding in report.findings)
    return has_left_out_a_file or has_a_finding or "CROSSREVIEW_GATES" in sources


def _finding(
    finding: TrackedFinding,
    changed: Container[str],
    gates: Container[str],
    shared: Container[str],
    discretion: Discretion,
) -> FindingEntry:
    entry = FindingEntry(
        id=finding.id,
        state=finding.state,
        gate=finding.gate if finding.gate in gates else "other",
        severity=finding.severity,
        blocking=finding.blocking,
        introduced=finding.introduced,
        scanned=finding.scanned,
        shared=finding.state == "dismissed" and finding.id in shared,
        dismissal=finding.dismissal,
    )
    if finding.scanned:  # its place would be a signpost to the secret
        return entry
    entry = replace(entry, files=tuple(filter(None, map(discretion.name, finding.files))))
    is_a_real_file = finding.path in changed or finding.blob is not None
    if not is_a_real_file or discretion.name(finding.path) != finding.path:
        return entry
    entry = replace(entry, path=finding.path)
    if finding.anchor == "found" and finding.excerpt:
        return replace(entry, blob=finding.excerpt.blob, line=finding.line, lines=len(finding.excerpt.flagged))
    return entry


def with_deltas(repo: Repo, graph: Graph, all_sources: Sequence[Sources], *, to_publish: bool) -> list[Receipt]:
    """Each receipt, with its commits and their deltas. Others may lack the blobs, so for them each is weighed."""
    commits = {commit.id: commit for sources in all_sources for commit in sources.branch}
    commits |= {commit.id: commit for sources in all_sources for commit in sources.work if to_publish}
    clean = clean_merges(repo, graph, commits.values())
    outlines = [_outline(repo, graph, sources, clean) for sources in all_sources]

    deltas = deltas_between(repo, [trees for outline in outlines for trees in outline.trees])
    if to_publish:
        weights = weighed(repo, deltas.values())
        deltas = {trees: weights[delta] for trees, delta in deltas.items()}
    return [_filled(sources, outline, deltas) for sources, outline in zip(all_sources, outlines, strict=True)]


class _Outline(Struct, frozen=True):
    whole: Trees
    steps: list[Trees]
    branch: Trees | None
    earlier: tuple[str, ...]
    merges: tuple[str, ...]

    @property
    def trees(self) -> list[Trees]:
        return [self.whole, *self.steps, *filter(None, [self.branch])]


def _outline(repo: Repo, graph: Graph, sources: Sources, clean: Collection[str]) -> _Outline:
    receipt = sources.receipt
    # A rebase drops merges, and with them any work that they hold. It may drop an empty commit too.
    picked = [commit for commit in sources.work if commit.id not in clean]
    steps = [trees for trees in map(graph.change_of, picked) if trees[0] != trees[1]]
    if any(len(commit.parents) > 1 for commit in picked) or not 1 < len(steps) <= _MOST_STEPS:
        steps = []

    ours = {commit.id for commit in sources.work}
    earlier = tuple(commit.id for commit in sources.branch if commit.id not in ours and commit.id not in clean)
    merges = tuple(commit.id for commit in sources.branch if commit.id in clean)
    branch = None
    if sources.branch and len(earlier) <= MAX_COMMITS:
        forks = parents_outside(sources.branch)
        if len(forks) == 1:
            base = graph.trees[forks.pop()]
        else:
            base = span_of(repo, receipt.commit, sources.branch).base
        if base != receipt.base:
            branch = (base, receipt.head)
    return _Outline((receipt.base, receipt.head), steps, branch, earlier, merges)


def _filled(sources: Sources, outline: _Outline, deltas: dict[Trees, Delta]) -> Receipt:
    receipt = replace(sources.receipt, commits=tuple(commit.id for commit in sources.work[-MAX_COMMITS:]))
    if receipt.base != receipt.head:
        receipt = replace(receipt, whole=deltas.get(outline.whole))
    if all(trees in deltas for trees in outline.steps):
        receipt = replace(receipt, steps=tuple(deltas[trees] for trees in outline.steps))
    if outline.branch and outline.branch in deltas:
        receipt = replace(receipt, branch=Branch(deltas[outline.branch], outline.earlier, outline.merges))
    return receipt
