"""The commits that a tip adds to what is already known, and the tree that they start from."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import Struct

from crossreview_hooks.change.merge import merged_tree
from crossreview_hooks.change.objects import empty_tree, fetch_trees, one_a_line
from crossreview_hooks.change.process import NO_FETCH
from crossreview_hooks.change.records import Commit
from crossreview_hooks.change.repo import Repo

MAX_LISTED = 100_000  # commits; listing stops one past this, and such a change is refused


class Listed(NamedTuple):
    id: str
    tree: str
    parents: list[str]
    people: frozenset[str]  # the names and addresses of its author and committer, in lower case


class Span(Struct, frozen=True):
    base: str  # a tree
    commits: tuple[Commit, ...]  # oldest first
    start: str  # for a range: the first known commit that the new ones build on, or else the empty tree


def list_commits(repo: Repo, tips: Iterable[str], known: Iterable[str]) -> list[Listed]:
    """The commits that the tips have and the known ones lack, parents first."""
    request = one_a_line(tips) + one_a_line(f"^{commit}" for commit in known)
    return _listed(repo, request, "--topo-order", f"--max-count={MAX_LISTED + 1}")


def look_up_commits(repo: Repo, commits: Iterable[str]) -> list[Listed]:
    """Just these, without their history."""
    return _listed(repo, one_a_line(commits), "--no-walk")


def first_parent_trees(repo: Repo, tip: str, count: int) -> list[str]:
    """The trees of a commit and of the first parents behind it, newest first. Empty if the commit is gone."""
    commits = _listed(repo, one_a_line([tip]), "--first-parent", f"--max-count={count}")
    return [commit.tree for commit in reversed(commits)]


def _listed(repo: Repo, request: bytes, *walk: str) -> list[Listed]:
    # The capital letters apply the mailmap, which may be what ties another address to us.
    fields = "%H%x00%T%x00%P%x00%an%x00%aN%x00%ae%x00%aE%x00%cn%x00%ce"
    options = (*walk, "--no-commit-header", f"--format={fields}")
    listing = repo.text("rev-list", *options, "--ignore-missing", "--stdin", stdin=request, env=NO_FETCH)
    if not listing:
        return []
    commits = []
    for row in reversed(listing.split("\n")):
        commit, tree, parents, *people = row.lower().split("\0")
        commits.append(Listed(commit, tree, parents.split(), frozenset(people)))
    return commits


def shallow_ends(repo: Repo) -> set[str]:
    """The commits whose parents a shallow clone lacks. Each was fetched, so some remote has published it."""
    if not repo.shallow:
        return set()
    return set((repo.common_dir / "shallow").read_text().split())


def is_cut_short(repo: Repo, commits: Iterable[Listed]) -> bool:
    """Whether the clone ends before the base of these commits."""
    return not shallow_ends(repo).isdisjoint(commit.id for commit in commits)


def span_of(repo: Repo, tip: str, commits: Sequence[Listed]) -> Span:
    """The change that these commits make. Work that they merged in from elsewhere is part of its base."""
    ids = {commit.id for commit in commits}
    boundaries = [tip]
    if commits:
        parents = [parent for commit in reversed(commits) for parent in commit.parents]
        boundaries = [parent for parent in dict.fromkeys(parents) if parent not in ids]
    if len(commits) > MAX_LISTED:
        boundaries = boundaries[:1]  # the change will be refused, so an exact base is not worth the merges
    if len(boundaries) > 1:
        boundaries = repo.text("merge-base", "--independent", *boundaries).split()
    fetch_trees(repo, [tip, *boundaries])
    work = tuple(Commit(commit.id, commit.tree) for commit in commits)
    start = boundaries[0] if boundaries else empty_tree(repo)
    return Span(merged_tree(repo, boundaries), work, start)
