"""Which content each commit puts at which path, and where a tree holds some content. No file is read or downloaded."""

from collections.abc import Collection, Sequence
from graphlib import TopologicalSorter
from typing import NamedTuple

from crossreview_hooks.change.history import look_up_commits
from crossreview_hooks.change.listing import files_holding
from crossreview_hooks.change.objects import fetch_trees_with_parents, one_a_line
from crossreview_hooks.change.records import EXECUTABLE, PLAIN_FILE
from crossreview_hooks.change.repo import Repo

_RAW = ("diff-tree", "-r", "-z", "--raw", "--no-abbrev", "--no-renames")
_FILE_MODES = (PLAIN_FILE, EXECUTABLE)  # a link or a submodule has no content of its own


class Edit(NamedTuple):
    """What happens at one path. A side that is not a file has no blob."""

    path: str
    old_blob: str | None
    blob: str | None
    is_executable: bool
    is_deletion: bool


def edits_by_commit(repo: Repo, commits: Sequence[str]) -> dict[str, list[Edit]]:
    """Parents come first. A merge has the paths that differ from every parent."""
    fetch_trees_with_parents(repo, commits)
    request = one_a_line(_parents_first(repo, commits))
    return _parsed(repo.git(*_RAW, "--stdin", "-c", stdin=request))


def edits_between(repo: Repo, base: str, head: str) -> list[Edit]:
    return _parsed(repo.git(*_RAW, base, head, "--"))[""]


def places_of(repo: Repo, tree: str, blobs: Collection[str]) -> list[tuple[str, str]]:
    """The path and blob of each of the tree's files that is one of these."""
    return [(file.path, file.blob) for file in files_holding(repo, tree, blobs) if file.mode in _FILE_MODES]


def _parents_first(repo: Repo, commits: Sequence[str]) -> Sequence[str]:
    """Git lists commits by date, and would have to walk the whole history to do better."""
    if len(commits) < 2:
        return commits
    parents = {commit.id: commit.parents for commit in look_up_commits(repo, commits)}
    return [commit for commit in TopologicalSorter(parents).static_order() if commit in parents]


def _parsed(output: bytes) -> dict[str, list[Edit]]:
    """Edits that no commit's id comes before are listed under the empty name."""
    fields = iter(output.decode(errors="backslashreplace").split("\0")[:-1])
    current: list[Edit] = []
    edits = {"": current}
    for field in fields:
        if field.startswith(":"):
            current.append(_edit(field, next(fields, "")))
        else:
            current = edits.setdefault(field, [])
    return edits


def _edit(header: str, path: str) -> Edit:
    """The header has a colon for each parent, the modes and the blobs of the parents and the result, and the status."""
    sides = header.count(":") + 1
    *words, status = header.lstrip(":").split()
    old_mode, mode = words[0], words[sides - 1]
    old_blob = words[sides] if old_mode in _FILE_MODES else None
    blob = words[-1] if mode in _FILE_MODES else None
    return Edit(path, old_blob, blob, is_executable=mode == EXECUTABLE, is_deletion="D" in status)
