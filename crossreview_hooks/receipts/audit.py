"""The status of each commit in a range, from published receipts and from the ledger."""

from collections.abc import Collection, Sequence
from typing import Literal

from msgspec import Struct

from crossreview_hooks.change.graph import Graph, clean_merges, graph_of, latest_commits, parents_outside
from crossreview_hooks.change.history import Listed
from crossreview_hooks.change.notes import fetch_notes
from crossreview_hooks.change.refs import messages
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.errors import GitError
from crossreview_hooks.ledger.store import RecordedRun
from crossreview_hooks.receipts.format import Outcome, Published, Receipt, read_published
from crossreview_hooks.receipts.local import local_receipts, without_outdated
from crossreview_hooks.receipts.matching import PASSING, Cover, Index, deciding, worst
from crossreview_hooks.text import plural

Status = Literal["approved", "revise", "skipped", "unreviewed"]
_STATUSES: dict[Outcome, Status] = {
    "revise": "revise",
    "unreviewed": "unreviewed",
    "waived": "skipped",
    "approved": "approved",
    "exempt": "skipped",
}
_LOOK_BEHIND = 100  # commits before the range, since it may begin in the middle of a rebased series


class AuditedCommit(Struct, frozen=True, kw_only=True):
    id: str
    subject: str
    outcome: Outcome
    # `merged`: a merge with no edits of its own. `edited`: one with some.
    way: Literal["pushed", "rebased", "squashed", "merged", "edited", "empty", "unknown"]
    through: str = ""  # the commit that completes the reviewed change
    receipts: tuple[Receipt, ...] = ()
    is_local: bool = False  # the answer is from this clone's ledger

    @property
    def status(self) -> Status:
        return _STATUSES[self.outcome]

    @property
    def passes(self) -> bool:
        return self.outcome in PASSING


class Audit(Struct, frozen=True):
    label: str
    commits: list[AuditedCommit]  # newest first
    notices: list[str]

    @property
    def may_lack_a_receipt(self) -> bool:
        return any(commit.outcome == "unreviewed" for commit in self.commits)

    @property
    def exit_code(self) -> int:
        """As for a review, but whatever `mode` and `on_error` are."""
        if any(commit.outcome == "revise" for commit in self.commits):
            return 1
        if all(commit.passes for commit in self.commits):
            return 0
        return 3


def fetch_receipts(repo: Repo, remotes: Sequence[str]) -> list[str]:
    """Returns a notice for each remote that failed. What was fetched from it before still counts."""
    notices = []
    for remote in remotes:
        try:
            fetch_notes(repo, remote)
        except GitError as error:
            notices.append(f"The receipts could not be fetched from {remote}: {error.complaint.splitlines()[0]}")
    return notices


def audit(
    repo: Repo, label: str, commits: Sequence[Listed], remotes: Sequence[str], runs: Sequence[RecordedRun]
) -> Audit:
    """`commits` have their parents first."""
    history = [*latest_commits(repo, parents_outside(commits), _LOOK_BEHIND), *commits]
    graph = graph_of(repo, history)
    published = read_published(repo, remotes, graph.commits)
    local = local_receipts(repo, runs, graph, parents_outside(history))
    covers = _covers(repo, graph, Index([*without_outdated(published.receipts, local), *local]))

    # A merge needs a review of its own only for what it adds to its parents.
    unreviewed = [commit for commit in commits if not _is_a_review(covers.get(commit.id))]
    clean = clean_merges(repo, graph, unreviewed)

    from_the_ledger = set(map(id, local))
    ids = [commit.id for commit in commits]
    results: dict[str, AuditedCommit] = {}
    for commit, subject in zip(commits, messages(repo, ids, "%s"), strict=True):
        if commit.id in clean:
            results[commit.id] = _clean_merge(graph, commit, subject, results, covers)
        else:
            results[commit.id] = _other_commit(graph, commit, subject, covers.get(commit.id), from_the_ledger)
    return Audit(label, list(reversed(results.values())), _notices(published))


def _covers(repo: Repo, graph: Graph, index: Index) -> dict[str, Cover | None]:
    as_pushed = {commit: index.as_pushed(graph, commit) for commit in graph.commits}
    covers = {commit: deciding(found) for commit, found in as_pushed.items()}
    # A merge is judged by what it brings in, and by what it adds.
    singles = [commit for commit in graph.commits.values() if len(commit.parents) < 2]
    in_doubt = [commit for commit in singles if not _passes(covers[commit.id])]
    for commit, found in index.as_copies(repo, graph, in_doubt).items():
        covers[commit] = deciding(
            [*found, *as_pushed[commit]]
        )  # of equals the last decides, and it is no copy of itself
    return covers


def _passes(cover: Cover | None) -> bool:
    return cover is not None and cover.outcome in PASSING


def _is_a_review(cover: Cover | None) -> bool:
    return cover is not None and cover.outcome in ("approved", "revise")


def _clean_merge(
    graph: Graph, merge: Listed, subject: str, results: dict[str, AuditedCommit], covers: dict[str, Cover | None]
) -> AuditedCommit:
    """It is as good as the worst of the audited commits that it brings in.

    Commits outside the range, such as the trunk's, cannot fail it. But it is approved only if they are too.
    """
    all_brought = [commit.id for commit in graph.brought_in_by(merge)]
    brought = [results[commit] for commit in all_brought if commit in results and results[commit].way != "merged"]
    outside = [covers[commit] for commit in all_brought if commit not in results]
    passing = [cover for cover in outside if cover and _passes(cover)]
    outcome = worst(["exempt", *(commit.outcome for commit in brought), *(cover.outcome for cover in passing)])
    if outcome == "approved" and len(passing) < len(outside):
        outcome = "exempt"
    receipts = {id(receipt): receipt for commit in brought for receipt in commit.receipts}
    is_local = any(commit.is_local for commit in brought)
    return AuditedCommit(
        id=merge.id, subject=subject, outcome=outcome, way="merged", receipts=(*receipts.values(),), is_local=is_local
    )


def _other_commit(
    graph: Graph, commit: Listed, subject: str, cover: Cover | None, from_the_ledger: Collection[int]
) -> AuditedCommit:
    if cover:
        return AuditedCommit(
            id=commit.id,
            subject=subject,
            outcome=cover.outcome,
            way=cover.way,
            through=cover.through,
            receipts=cover.receipts,
            is_local=any(id(receipt) in from_the_ledger for receipt in cover.receipts),
        )
    if len(commit.parents) > 1:
        return AuditedCommit(id=commit.id, subject=subject, outcome="unreviewed", way="edited")
    base, head = graph.change_of(commit)
    if base == head:
        return AuditedCommit(id=commit.id, subject=subject, outcome="exempt", way="empty")
    return AuditedCommit(id=commit.id, subject=subject, outcome="unreviewed", way="unknown")


def _notices(published: Published) -> list[str]:
    notices = []
    if published.faulty:
        notices.append(f"Ignored {plural(published.faulty, 'note')} that held no valid receipt, or too much.")
    if published.newer:
        notices.append(f"Ignored {plural(published.newer, 'receipt')} of a later version. Upgrade crossreview.")
    return notices
