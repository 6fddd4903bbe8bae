"""Which receipts speak for a commit.

A review is of a whole change. So a receipt speaks for a commit only where all of that change has arrived: as the same
commits, as copies of them in the same order, or as one commit.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct

from crossreview_hooks.change.deltas import Delta, Trees, deltas_between, recognise
from crossreview_hooks.change.graph import Graph
from crossreview_hooks.change.history import Listed
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.receipts.format import OUTCOMES, Branch, Outcome, Receipt

PASSING: tuple[Outcome, ...] = ("approved", "exempt")
_MOST_FOR_A_COMMIT = 100  # receipts, the newest. Each may be compared with all the others.
_MOST_TWINS = 20  # receipts between the same two trees, the newest


class Cover(Struct, frozen=True):
    """Receipts that together answer for a change."""

    receipts: tuple[Receipt, ...]  # oldest first. A squashed branch may have had several pushes.
    way: Literal["pushed", "rebased", "squashed"]
    through: str = ""  # the commit that completes the change

    @property
    def outcome(self) -> Outcome:
        return worst(receipt.outcome for receipt in self.receipts)


def worst(outcomes: Iterable[Outcome]) -> Outcome:
    return min(outcomes, key=OUTCOMES.index)


def deciding(covers: Sequence[Cover]) -> Cover | None:
    """A review says more than a skip, and a later one more than an earlier."""
    if len(covers) == 1:
        return covers[0]
    strength = {"unreviewed": 0, "waived": 1, "exempt": 2, "approved": 2, "revise": 2}
    chosen = None
    for cover in sorted(covers, key=lambda cover: (strength[cover.outcome], cover.receipts[-1].time)):
        if not (chosen and _passes_over_a_finding(cover, chosen)):
            chosen = cover
    return chosen


def _passes_over_a_finding(later: Cover, earlier: Cover) -> bool:
    """A second opinion on the very same code closes no finding that it was not shown."""
    if later.outcome not in PASSING or later.receipts[-1].head != earlier.receipts[-1].head:
        return False
    return not _still_open(earlier) <= {finding.id for receipt in later.receipts for finding in receipt.findings}


def _still_open(cover: Cover) -> set[str]:
    """The last push's blocking findings, and an earlier push's in files that nobody has changed since."""
    *earlier, last = cover.receipts
    findings = list(last.findings)
    if earlier and last.branch:
        final_blobs = {after for _, after in last.branch.whole.blobs if after}
        findings += [finding for receipt in earlier for finding in receipt.findings if finding.blob in final_blobs]
    return {finding.id for finding in findings if finding.blocking and not finding.scanned}


class Index:
    """Receipts, by what they speak for."""

    def __init__(self, receipts: Iterable[Receipt]) -> None:
        self._by_commit: dict[str, list[Receipt]] = defaultdict(list)
        self._by_delta: dict[Delta, list[Receipt]] = defaultdict(list)
        self._by_trees: dict[Trees, list[Receipt]] = defaultdict(list)
        self._by_branch: dict[Trees, list[Receipt]] = defaultdict(list)
        self._passing: set[Delta] = set()
        for receipt in sorted(receipts, key=lambda receipt: -receipt.time):
            for commit in receipt.commits:
                if len(self._by_commit[commit]) < _MOST_FOR_A_COMMIT:
                    self._by_commit[commit].append(receipt)
            self._by_trees[receipt.base, receipt.head].append(receipt)
            if receipt.branch:
                self._by_branch[receipt.branch.whole.base, receipt.head].append(receipt)
            for delta in set(receipt.deltas):
                self._by_delta[delta].append(receipt)
            if receipt.outcome in PASSING:
                self._passing.update(receipt.deltas)

    def as_pushed(self, graph: Graph, commit: str) -> list[Cover]:
        """The receipts that name the commit, and whose last commit is in this history too."""
        covers = []
        for receipt in self._by_commit.get(commit, ()):
            last = graph.commits.get(receipt.commit)
            if last and last.tree == receipt.head:
                covers += [Cover((twin,), "rebased", last.id) for twin in self._disputing(receipt)]
                covers += self._rejected_before_squashing(receipt)
                covers.append(Cover((receipt,), "pushed", last.id))
        return covers

    def _disputing(self, receipt: Receipt) -> list[Receipt]:
        """If the same change was rejected under other commit ids, its receipts there. Rewording closes no finding."""
        alike = self._by_trees[receipt.base, receipt.head][:_MOST_TWINS]
        twins = [other for other in alike if other.commit != receipt.commit]
        if any(twin.outcome == "revise" for twin in twins):
            return twins
        return []

    def _rejected_before_squashing(self, receipt: Receipt) -> list[Cover]:
        """If the same change was pushed in parts and has an open finding there. Squashing closes none either."""
        covers = []
        for last in self._by_branch.get((receipt.base, receipt.head), [])[:_MOST_TWINS]:
            if last.branch and last.commit != receipt.commit:
                pushes = self._earlier_pushes(last, last.branch) or []
                covers.append(Cover((*pushes, last), "squashed", receipt.commit))
        return [cover for cover in covers if cover.outcome == "revise" and _still_open(cover)]

    def recognise(self, repo: Repo, changes: Iterable[Delta]) -> dict[Delta, list[Delta]]:
        return recognise(repo, changes, self._by_delta, self._passing)

    def as_one_change(self, same: Iterable[Delta], through: str = "") -> list[Cover]:
        """The covers of a change that is the same as these."""
        covers = []
        for delta in same:
            for receipt in self._by_delta[delta]:
                if receipt.whole == delta:
                    way: Literal["rebased", "squashed"] = "squashed" if len(receipt.commits) > 1 else "rebased"
                    covers.append(Cover((receipt,), way, through))
                elif receipt.branch and receipt.branch.whole == delta:
                    pushes = self._earlier_pushes(receipt, receipt.branch)
                    if pushes is not None:
                        covers.append(Cover((*pushes, receipt), "squashed", through))
        return covers

    def as_copies(self, repo: Repo, graph: Graph, commits: Sequence[Listed]) -> dict[str, list[Cover]]:
        """The covers of those commits that a squash or a rebase has made of reviewed ones."""
        if not self._by_delta:
            return {}
        changes = {commit.id: graph.change_of(commit) for commit in commits}
        deltas = deltas_between(repo, [trees for trees in changes.values() if trees[0] != trees[1]])
        found = self.recognise(repo, deltas.values())
        same = {commit: found[deltas[trees]] for commit, trees in changes.items() if trees in deltas}

        covers: dict[str, list[Cover]] = defaultdict(list)
        for commit, originals in same.items():
            covers[commit] += self.as_one_change(originals, commit)
            for original in originals:
                for receipt in self._by_delta[original]:
                    if receipt.steps and receipt.steps[-1] == original:
                        for copy in _series(graph, commit, receipt.steps, same):
                            covers[copy].append(Cover((receipt,), "rebased", commit))
        return covers

    def _earlier_pushes(self, last: Receipt, branch: Branch) -> list[Receipt] | None:
        """The receipts for the rest of a branch, oldest first. None if one of its commits has none."""
        on_the_branch = {*branch.earlier, *branch.merges, *last.commits}
        pushes = {}
        for commit in branch.earlier:
            receipts = [receipt for receipt in self._by_commit.get(commit, ()) if receipt.commit in on_the_branch]
            cover = deciding([Cover((receipt,), "pushed") for receipt in receipts])
            if not cover:
                return None
            pushes[id(cover.receipts[0])] = cover.receipts[0]
        return sorted(pushes.values(), key=lambda receipt: receipt.time)


def _series(graph: Graph, last: str, steps: Sequence[Delta], same: dict[str, list[Delta]]) -> list[str]:
    """The commits up to `last` that are copies of the steps, one after another. Empty unless all are there."""
    copies = []
    commit = graph.commits.get(last)
    for step in reversed(steps):
        while commit and len(set(graph.change_of(commit))) == 1:  # an empty commit
            commit = _first_parent(graph, commit)
        if not commit or len(commit.parents) > 1 or step not in same.get(commit.id, ()):
            return []
        copies.append(commit.id)
        commit = _first_parent(graph, commit)
    return copies


def _first_parent(graph: Graph, commit: Listed) -> Listed | None:
    if not commit.parents:
        return None
    return graph.commits.get(commit.parents[0])
