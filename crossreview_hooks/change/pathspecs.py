"""Paths as they are typed for git: relative to the user's directory, with globs and magic such as `:!tests`."""

import os
from collections.abc import Sequence

from crossreview_hooks.change.objects import empty_tree
from crossreview_hooks.change.records import Change
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.errors import GitError, UsageError


def changed_among(repo: Repo, change: Change, pathspecs: Sequence[str]) -> frozenset[str]:
    """The changed names that match. A renamed file has two."""
    return _differing(repo, change.base, change.head, pathspecs)


def is_known(repo: Repo, change: Change, pathspec: str) -> bool:
    """Whether it names anything, changed or not: on disk, or on either side of the change."""
    if os.path.lexists(pathspec):
        return True
    nothing = empty_tree(repo)
    return any(_differing(repo, nothing, tree, [pathspec]) for tree in (change.head, change.base))


def _differing(repo: Repo, base: str, head: str, pathspecs: Sequence[str]) -> frozenset[str]:
    options = ("-r", "-z", "--name-only", "--no-renames", "--ignore-submodules=none")
    try:
        output = repo.git("-C", os.getcwd(), "diff-tree", *options, base, head, "--", *pathspecs)
    except GitError as error:  # a path outside the repository, or magic that git does not know
        raise UsageError(error.complaint) from error
    return frozenset(output.decode(errors="backslashreplace").split("\0")[:-1])
