"""Whether a push goes to a fork, and what the project that it was made from has published.

Nobody can rewrite that, so a fork's user is not asked to. But to git, a private history on its way to a public remote
looks much the same. So the less sure we are of a fork, the less is taken for public.
"""

from collections.abc import Collection

from msgspec import Struct

from crossreview_hooks.change.refs import merge_base, resolve
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.change.tracking import followed_remote
from crossreview_hooks.change.trunk import UPSTREAM, Remotes

_MOST_COMPARED = 200  # of the destination's refs. Nearly any one of a fork's shares the project's history.


class Project(Struct, frozen=True):
    remote: str
    published: frozenset[str]  # the ids of commits, with their history, and of tags
    is_certain: bool  # otherwise our own commits there, and all that builds on them, may be private


def named_project(
    repo: Repo, remotes: Remotes, named_base: str | None, destination: str, seen: Collection[str]
) -> Project | None:
    """The remote `upstream` or, where `origin` is the fork, the one in a `base` such as acme/main."""
    if destination != UPSTREAM and remotes.branches.get(UPSTREAM):
        is_certain = _shares_history(repo, remotes, UPSTREAM, seen)
        return Project(UPSTREAM, frozenset(remotes.branches[UPSTREAM].values()), is_certain)
    if destination != "origin" or not named_base:
        return None
    for remote in remotes.branches:
        if named_base.startswith(f"{remote}/"):
            return _likely_project(repo, remotes, remote, destination, seen)
    return None


def followed_project(
    repo: Repo, remotes: Remotes, branch: str, destination: str, seen: Collection[str]
) -> Project | None:
    """The remote whose branch this one follows, if it is pushed to another.

    That tells whose work to review. It spares nothing the secret scan, since a push to a public mirror looks the same.
    """
    if destination == UPSTREAM or remotes.branches.keys() <= {destination}:
        return None
    remote = followed_remote(repo, remotes, branch)
    if not remote:
        return None
    return _likely_project(repo, remotes, remote, destination, seen)


def _likely_project(
    repo: Repo, remotes: Remotes, remote: str, destination: str, seen: Collection[str]
) -> Project | None:
    if remote == destination or not remotes.branches[remote] or not _shares_history(repo, remotes, remote, seen):
        return None
    return Project(remote, frozenset(remotes.branches[remote].values()), is_certain=False)


def _shares_history(repo: Repo, remotes: Remotes, remote: str, seen: Collection[str]) -> bool:
    main_line = remotes.commit_of(remotes.default_branch(remote)) or min(remotes.branches[remote].values())
    if main_line in seen:
        return True
    present = [commit for commit in resolve(repo, *(f"{one}^{{commit}}" for one in sorted(seen))) if commit]
    if not present:
        return False
    return merge_base(repo, main_line, *present[:_MOST_COMPARED]) is not None
