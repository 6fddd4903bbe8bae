"""From the commits that a push answers for to the change that shows them."""

import os
from collections.abc import Collection, Iterable, Sequence

from msgspec import Struct

from crossreview_hooks.change.diff import changed_files, files_by_commit
from crossreview_hooks.change.history import Listed, is_cut_short, span_of
from crossreview_hooks.change.merge import merge
from crossreview_hooks.change.objects import edit_tree
from crossreview_hooks.change.records import Change
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.change.trunk import Remotes

_MOST_PICKED = 30  # each costs several git processes


class Work(Struct, frozen=True):
    """A review is of one range, so it holds the commits that are wanted and all that build on them."""

    commits: Sequence[Listed] = ()  # parents first
    passengers: frozenset[str] = frozenset()  # those of them whose edits are left out of the diff

    @classmethod
    def of(cls, wanted: Collection[str], among: Sequence[Listed]) -> "Work":
        commits = with_descendants(wanted, among)
        return cls(commits, frozenset(commit.id for commit in commits if commit.id not in wanted))


def change_for(repo: Repo, tip: str, tree: str, work: Work, unseen: Sequence[Listed]) -> Change:
    """`unseen` are the commits that the destination lacks, which are scanned for secrets."""
    span = span_of(repo, tip, work.commits)
    revisions = None
    if work.commits or unseen:
        revisions = f"{span.start}..{tip}"
    return Change(
        scope="push",
        label="",
        base=_with_passengers_edits(repo, span.base, tree, work),
        head=tree,
        work=tuple(commit for commit in span.commits if commit.id not in work.passengers),
        commits=tuple(commit.id for commit in unseen),
        revisions=revisions,
        is_cut_short=is_cut_short(repo, work.commits),
    )


def ids_of(commits: Iterable[Listed]) -> set[str]:
    return {commit.id for commit in commits}


def with_descendants(wanted: Collection[str], among: Sequence[Listed]) -> list[Listed]:
    kept: dict[str, Listed] = {}
    for commit in among:
        if commit.id in wanted or any(parent in kept for parent in commit.parents):
            kept[commit.id] = commit
    return list(kept.values())


def ours_among(commits: Sequence[Listed], remotes: Remotes) -> set[str]:
    """Those that we wrote or committed. If git does not know who we are, any may be."""
    addresses = _configured(remotes, "email")
    if not addresses:  # one that git would make up from the host's name is no identity
        return ids_of(commits)
    ourselves = addresses | _configured(remotes, "name")
    return {commit.id for commit in commits if commit.people & ourselves}


def owed_among(commits: Sequence[Listed], owed: Collection[str]) -> set[str]:
    return {commit.id for commit in commits if commit.tree in owed}


def _configured(remotes: Remotes, part: str) -> set[str]:
    values = [remotes.config.get(f"{role}.{part}") for role in ("user", "author", "committer")]
    values += [os.environ.get(f"GIT_{role}_{part.upper()}") for role in ("AUTHOR", "COMMITTER")]
    return {value.strip().lower() for value in values if value}


def _with_passengers_edits(repo: Repo, base: str, head: str, work: Work) -> str:
    """The base with the passengers' edits made to it, so that they drop out of the diff."""
    if not work.passengers:
        return base
    files = files_by_commit(repo, [commit.id for commit in work.commits])
    our_paths: set[bytes] = set()
    their_paths: set[bytes] = set()
    for commit in work.commits:
        for file in files.get(commit.id, ()):
            moves_ours = file.raw_old_path in our_paths
            if commit.id in work.passengers and not moves_ours:
                their_paths |= {file.raw_old_path, file.raw_path}
            else:
                our_paths |= {file.raw_old_path, file.raw_path}

    # In a file that both have edited, the passengers' commits are picked one by one. What conflicts stays in the diff.
    to_pick = []
    for commit in work.commits:
        shares_a_file = any(file.raw_path in our_paths for file in files.get(commit.id, ()))
        if commit.id in work.passengers and shares_a_file and len(commit.parents) == 1:
            to_pick.append(commit)
    for commit in to_pick[:_MOST_PICKED]:
        base = edit_tree(repo, base, merge(repo, commit.parents[0], commit.id, base).edits)

    only_theirs = their_paths - our_paths
    differing = changed_files(repo, base, head, renames=False)
    return edit_tree(repo, base, {file.raw_path: file.entry for file in differing if file.raw_path in only_theirs})
