"""A stretch of history held in memory, for questions that would cost a git process for each commit."""

import heapq
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

from msgspec import Struct

from crossreview_hooks.change.deltas import Trees, deltas_between, same_file_by_file
from crossreview_hooks.change.history import Listed, list_commits, look_up_commits
from crossreview_hooks.change.merge import merge_commits
from crossreview_hooks.change.objects import empty_tree, fetch_trees, one_a_line
from crossreview_hooks.change.refs import merge_base, resolve, trees_of
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.change.work import with_descendants
from crossreview_hooks.errors import GitError

_MOST_TIPS = 20
_MOST_FOLLOWING = 1000


class Graph(Struct, frozen=True):
    commits: dict[str, Listed]  # parents first
    positions: dict[str, int]
    trees: dict[str, str]  # of those commits, and of their parents
    empty_tree: str

    def change_of(self, commit: Listed) -> Trees:
        """Against its first parent."""
        if not commit.parents:
            return self.empty_tree, commit.tree
        return self.trees[commit.parents[0]], commit.tree

    def beyond(self, tips: Iterable[str], known: Iterable[str]) -> list[Listed]:
        """Those of its commits that the tips have and the known ones lack, parents first."""
        is_known = dict.fromkeys(tips, False) | dict.fromkeys(known, True)
        queue = [(-self.positions[commit], commit) for commit in is_known if commit in self.commits]
        heapq.heapify(queue)
        wanted = {commit for _, commit in queue if not is_known[commit]}
        found = []
        while wanted:
            _, commit = heapq.heappop(queue)
            if commit in wanted:
                wanted.remove(commit)
                found.append(self.commits[commit])
            for parent in self.commits[commit].parents:
                if parent not in self.commits:
                    continue
                if parent not in is_known:
                    heapq.heappush(queue, (-self.positions[parent], parent))
                is_known[parent] = is_known[commit] or is_known.get(parent, False)
                if is_known[parent]:
                    wanted.discard(parent)
                else:
                    wanted.add(parent)
        return found[::-1]

    def outside(self, tip: str, others: Collection[str]) -> list[Listed]:
        """As `beyond`, where `others` holds the whole of a history."""
        found = set()
        to_visit = [tip]
        while to_visit:
            commit = to_visit.pop()
            if commit in self.commits and commit not in others and commit not in found:
                found.add(commit)
                to_visit += self.commits[commit].parents
        return [self.commits[commit] for commit in sorted(found, key=self.positions.__getitem__)]

    def brought_in_by(self, merge: Listed) -> list[Listed]:
        return self.beyond(merge.parents[1:], merge.parents[:1])


def graph_of(repo: Repo, commits: Sequence[Listed]) -> Graph:
    """`commits` have their parents first."""
    by_id = {commit.id: commit for commit in commits}
    trees = {commit.id: commit.tree for commit in commits}
    edge = parents_outside(commits)
    if edge:
        trees |= {commit.id: commit.tree for commit in look_up_commits(repo, edge)}
    fetch_trees(repo, trees)
    return Graph(by_id, {commit: position for position, commit in enumerate(by_id)}, trees, empty_tree(repo))


def parents_outside(commits: Sequence[Listed]) -> set[str]:
    return {parent for commit in commits for parent in commit.parents} - {commit.id for commit in commits}


def latest_commits(repo: Repo, tips: Collection[str], count: int) -> list[Listed]:
    """The newest commits of a history, parents first."""
    if not tips:
        return []
    newest = repo.text("rev-list", f"--max-count={count}", "--stdin", stdin=one_a_line(tips)).split()
    return parents_first(look_up_commits(repo, newest))


def leading_on_from(repo: Repo, commit: str) -> list[Listed]:
    """The commit, what it merged in, and the commits that follow it on the way to HEAD, or else to some branch."""
    tips = ["HEAD"]
    if merge_base(repo, commit, "HEAD") != commit:
        tips = repo.text("for-each-ref", f"--contains={commit}", "--format=%(objectname)").split()[:_MOST_TIPS]
    before = list(filter(None, resolve(repo, f"{commit}^")))
    following = with_descendants({commit}, list_commits(repo, [commit, *tips], before))
    return list_commits(repo, [later.id for later in following[:_MOST_FOLLOWING]], before)


def parents_first(commits: Sequence[Listed]) -> list[Listed]:
    """Git would read the whole history to put them in order."""
    unplaced = {commit.id: commit for commit in commits}
    placed = []
    to_place = list(reversed(unplaced))
    while to_place:
        commit = unplaced.get(to_place.pop())
        if not commit:
            continue
        waiting_for = [parent for parent in commit.parents if parent in unplaced]
        if waiting_for:
            to_place += [commit.id, *waiting_for]
        else:
            placed.append(unplaced.pop(commit.id))
    return placed


def clean_merges(repo: Repo, graph: Graph, commits: Iterable[Listed]) -> set[str]:
    """The merges among them that hold exactly what git would make of their parents, and so no work of their own."""
    merges = {commit.id: commit for commit in commits if len(commit.parents) > 1}
    sides = {}  # what each did to its first parent, and what its second parent had done
    for merge in merges.values():
        fork = _fork_tree(repo, graph, merge)
        if fork:
            sides[merge.id] = graph.change_of(merge), (fork, graph.trees[merge.parents[1]])
    deltas = deltas_between(repo, [trees for pair in sides.values() for trees in pair])
    pairs = {}
    for commit, (made, brought) in sides.items():
        if made in deltas and brought in deltas:
            pairs[commit] = deltas[made], deltas[brought]
    same = same_file_by_file(repo, pairs.values())

    clean = set()
    for merge in merges.values():
        with suppress(GitError):  # an object is missing
            if pairs.get(merge.id) in same or _is_made_without_conflict(repo, merge):
                clean.add(merge.id)
    return clean


def _is_made_without_conflict(repo: Repo, merge: Listed) -> bool:
    """Keeping one side of a conflict drops the other's edit, and somebody chose that."""
    tree, conflicts = merge_commits(repo, merge.parents)
    return tree == merge.tree and not conflicts


def _fork_tree(repo: Repo, graph: Graph, merge: Listed) -> str | None:
    """Where the two sides of a merge parted."""
    if len(merge.parents) != 2:
        return None
    forks = parents_outside(graph.brought_in_by(merge))
    if forks and forks <= graph.commits.keys():
        return graph.trees[max(forks, key=graph.positions.__getitem__)]
    fork = merge_base(repo, *merge.parents)
    if not fork:
        return None
    return graph.trees.get(fork) or trees_of(repo, fork)[0]
