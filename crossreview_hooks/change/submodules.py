"""The commits of submodules that a change answers for: those that no remote has, and those that are owed a review.

If a push bumps a submodule to an unpublished commit, even in a commit that a later one reverts, git may push the
submodule too. It then pushes a branch, which can be ahead of any bump.
"""

from collections.abc import Callable, Collection, Sequence

from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.change.diff import changed_files, files_by_commit
from crossreview_hooks.change.history import Listed, list_commits, shallow_ends
from crossreview_hooks.change.records import SUBMODULE, Change
from crossreview_hooks.change.refs import resolve
from crossreview_hooks.change.repo import Repo, open_repo
from crossreview_hooks.change.trunk import Remotes, read_remotes
from crossreview_hooks.change.work import Work, change_for, ids_of, ours_among, owed_among

OwedIn = Callable[[Repo], Collection[str]]


class _Bumps(Struct):
    """The commits that a change pins one submodule to."""

    before: str | None = None
    after: str | None = None  # None if the change leaves it where it was
    on_the_way: list[str] = []  # in each commit that the destination has not seen


def changes_in_submodules(repo: Repo, change: Change, owed_in: OwedIn) -> list[tuple[str, Repo, Change]]:
    """Each with its submodule's path and repository."""
    may_have_submodules = (repo.git_dir / "modules").is_dir() or (repo.root / ".gitmodules").exists()
    if change.scope not in ("push", "branch", "range") or not may_have_submodules:
        return []
    found = []
    for path, bumps in _bumps_in(repo, change).items():
        if not (repo.root / path / ".git").exists():
            continue
        submodule = open_repo(repo.root / path)
        for inner in _changes_in(submodule, bumps, change, owed_in(submodule)):
            inner = replace(inner, scope=change.scope, label=f"submodule {path}", local_refs=change.local_refs)
            found.append((path, submodule, inner))
    return found


def _bumps_in(repo: Repo, change: Change) -> dict[str, _Bumps]:
    bumps: dict[str, _Bumps] = {}
    for file in changed_files(repo, change.base, change.head, renames=False):
        if file.mode == SUBMODULE and file.blob:
            bumps[file.path] = _Bumps(file.old_blob, file.blob)
    if change.scope != "push":
        return bumps
    for files in files_by_commit(repo, change.commits, renames=False).values():
        for file in files:
            if file.mode == SUBMODULE and file.blob:
                bumps.setdefault(file.path, _Bumps()).on_the_way.append(file.blob)
    return bumps


def _changes_in(submodule: Repo, bumps: _Bumps, outer: Change, owed: Collection[str]) -> list[Change]:
    remotes = read_remotes(submodule)
    if not remotes.published:
        return []  # git pushes no submodule that has no remote branch
    known = [*remotes.published, *shallow_ends(submodule)]
    changes = []
    if bumps.after:
        unpublished = _unpublished(submodule, remotes, [bumps.after], known)
        work = Work(unpublished)
        if owed:
            bumped = list_commits(submodule, [bumps.after], filter(None, [bumps.before]))
            wanted = ids_of(unpublished) | owed_among(bumped, owed)
            work = Work.of(wanted, _together(bumped, unpublished))
        changes += _as_changes(submodule, work, unpublished)

    if not _unpublished(submodule, remotes, bumps.on_the_way, known):
        return changes
    # Git pushes the refs that were named for the superproject or, if none were, the branch that is checked out.
    names = [*(outer.local_refs or [f"refs/heads/{outer.branch}"]), "HEAD"]
    known += filter(None, [bumps.after])
    for tip in dict.fromkeys(filter(None, resolve(submodule, *(f"{name}^{{commit}}" for name in names)))):
        ahead = _unpublished(submodule, remotes, [tip], known)
        changes += _as_changes(submodule, Work(ahead), ahead)
        known.append(tip)
    return changes


def _unpublished(submodule: Repo, remotes: Remotes, tips: Sequence[str], known: Sequence[str]) -> list[Listed]:
    """What no remote's branch has, unless it is another project's release tag or a commit fetched by its id."""
    if not tips:
        return []
    commits = list_commits(submodule, tips, known)
    if not commits or ours_among(commits, remotes):
        return commits
    # All are other people's. They were fetched to be pinned, unless a branch of ours has taken them up.
    untagged = list_commits(submodule, _tips_of(submodule, "refs/heads"), [*known, *_tips_of(submodule, "refs/tags")])
    if ids_of(untagged).isdisjoint(ids_of(commits)):
        return []
    return commits


def _tips_of(submodule: Repo, refs: str) -> list[str]:
    return submodule.text("for-each-ref", "--format=%(objectname)", refs).split()


def _together(bumped: Sequence[Listed], unpublished: Sequence[Listed]) -> list[Listed]:
    """Parents first. An earlier bump may have pinned commits that are still unpublished."""
    in_bump = ids_of(bumped)
    return [*(commit for commit in unpublished if commit.id not in in_bump), *bumped]


def _as_changes(submodule: Repo, work: Work, unpublished: Sequence[Listed]) -> list[Change]:
    if not work.commits:
        return []
    tip = work.commits[-1]
    return [change_for(submodule, tip.id, tip.tree, work, unpublished)]
