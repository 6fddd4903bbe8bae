"""The change that a tip makes to what is already known: the author's work, and none of upstream's."""

from collections.abc import Sequence

from msgspec import Struct

from crossreview_hooks.change.git import Repo
from crossreview_hooks.change.merge import merged_tree
from crossreview_hooks.change.revisions import SHALLOW_REMEDY
from crossreview_hooks.errors import CrossreviewError

MAX_LISTED = 100_000  # commits; listing stops one past this, and such a change is refused


class Span(Struct, frozen=True):
    base: str  # a tree
    commits: tuple[str, ...]  # oldest first
    boundaries: tuple[str, ...]  # the known commits that the new ones build on


def new_commits(repo: Repo, tip: str, known: Sequence[str]) -> tuple[list[str], list[str]]:
    """The commits that `known` (ids or rev-list options) lacks, and their boundaries."""
    rows = repo.text("rev-list", "--boundary", f"--max-count={MAX_LISTED + 1}", tip, "--not", *known, "--").split()
    commits = [row for row in reversed(rows) if not row.startswith("-")]
    return commits, [row[1:] for row in rows if row.startswith("-")]


def span(repo: Repo, tip: str, known: Sequence[str]) -> Span:
    commits, boundaries = new_commits(repo, tip, known)
    if not commits:
        boundaries = [tip]
    elif repo.shallow and set(commits) & set((repo.common_dir / "shallow").read_text().split()):
        raise CrossreviewError(f"this clone is shallow, and ends before the change's base. {SHALLOW_REMEDY}")
    if len(boundaries) > 1:
        boundaries = repo.text("merge-base", "--independent", *boundaries).split()
    # Past the limit the change will be refused, so an exact base is not worth the merges.
    base = merged_tree(repo, boundaries if len(commits) <= MAX_LISTED else boundaries[:1])
    return Span(base, tuple(commits), tuple(boundaries))
