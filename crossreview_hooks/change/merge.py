"""Three-way merges of trees. `git merge-tree` would need git 2.38, and would run the user's merge drivers."""

from collections.abc import Sequence
from itertools import accumulate

from msgspec import Struct

from crossreview_hooks.change.diff import changed_files
from crossreview_hooks.change.objects import (
    TreeEntry,
    edit_tree,
    empty_tree,
    read_blobs,
    scratch_dir,
    sizes,
    write_blob,
)
from crossreview_hooks.change.records import FileChange
from crossreview_hooks.change.refs import trees_of
from crossreview_hooks.change.repo import Repo

_MAX_MERGED_BYTES = 16_000_000


class Merge(Struct, frozen=True):
    edits: dict[bytes, TreeEntry | None]  # to apply to the tree that was merged onto
    conflicts: frozenset[str]
    renames: dict[str, str]  # the change's files that the other side moved
    moved_edits: dict[str, str]  # the change's own renames, where they take the other side's edits along


def merge(repo: Repo, ancestor: str, change: str, onto: str, *, markers: bool = False) -> Merge:
    """Carry ancestor..change over to `onto`. A conflicting file stays as it is there, or gets conflict markers."""
    theirs = changed_files(repo, ancestor, onto)
    from_path = {file.raw_old_path: file for file in theirs if file.status != "A"}
    at_path = {file.raw_path: file for file in theirs if file.status in "AR"}
    their_folders = {folder for path in at_path for folder in _folders(path)}
    edits: dict[bytes, TreeEntry | None] = {}
    conflicts, renames, moved_edits = set(), {}, {}
    for ours in changed_files(repo, ancestor, change):
        other = (at_path if ours.status == "A" else from_path).get(ours.raw_old_path)
        moved = other if other and other.status == "R" and ours.status != "A" else None
        target = moved or ours
        entry, clean = _merge_file(repo, ours, other)
        if ours.status == "R":
            clean &= target.raw_path == ours.raw_path and (moved is not None or ours.raw_path not in at_path)
            if other:
                moved_edits[ours.old_path] = target.path
        in_the_way = [path for path in _folders(target.raw_path) if path in at_path] if entry else []
        if entry and (in_the_way or target.raw_path in their_folders):
            # One side has a file where the other has a folder. As git does, move the file aside.
            conflicts.add(ours.path)
            if markers:
                edits |= {path + b"~theirs": (at_path[path].mode, at_path[path].blob or "") for path in in_the_way}
                edits[target.raw_path + (b"" if in_the_way else b"~ours")] = entry
            continue
        if not clean:
            conflicts.add(ours.path)
        if target.path != ours.path:
            renames[ours.path] = target.path
        if markers and other and not clean:
            entry = entry or _deletion_conflict(repo, ours, other)
        if clean or (markers and entry):
            if ours.status == "R" and not moved:
                edits.setdefault(ours.raw_old_path, None)
            edits[target.raw_path] = entry
    return Merge(edits, frozenset(conflicts), renames, moved_edits)


def merged_tree(repo: Repo, commits: Sequence[str]) -> str:
    """What git would make of merging these commits. A diff against it holds only what the person did."""
    if not commits:
        return empty_tree(repo)
    tree, *others = trees_of(repo, *commits)
    for position, other in enumerate(others, 1):
        common = repo.text("merge-base", "--all", commits[position], *commits[:position], ok=(0, 1)).split()
        tree = edit_tree(repo, tree, merge(repo, merged_tree(repo, common), other, tree, markers=True).edits)
    return tree


def _folders(path: bytes) -> list[bytes]:
    return list(accumulate(path.split(b"/")[:-1], lambda above, name: above + b"/" + name))


def _deletion_conflict(repo: Repo, ours: FileChange, theirs: FileChange) -> TreeEntry | None:
    """The file that one side changed and the other deleted, marked so that either choice shows in a diff."""
    kept = [(file.mode, file.blob) for file in (ours, theirs) if file.blob]
    if len(kept) != 1 or not _can_merge(repo, kept):
        return None
    ((mode, blob),) = kept
    return mode, write_blob(
        repo, b"<<<<<<< changed on one side, deleted on the other\n" + dict(read_blobs(repo, [blob]))[blob]
    )


def _can_merge(repo: Repo, entries: Sequence[TreeEntry]) -> bool:
    regular = all(mode.startswith("100") for mode, _ in entries)
    return regular and sum(sizes(repo, (blob for _, blob in entries)).values()) <= _MAX_MERGED_BYTES


def _merge_file(repo: Repo, ours: FileChange, theirs: FileChange | None) -> tuple[TreeEntry | None, bool]:
    """The merged entry (None if deleted or past merging), and whether the merge was clean."""
    if theirs is None or (theirs.blob, theirs.mode) == (ours.blob, ours.mode):
        return (ours.mode, ours.blob) if ours.blob else None, True
    if not (ours.blob and theirs.blob):
        return None, False
    mode = theirs.mode if ours.mode == ours.old_mode else ours.mode
    if ours.blob in (ours.old_blob, theirs.blob):
        return (mode, theirs.blob), True
    if theirs.blob == ours.old_blob:
        return (mode, ours.blob), True
    sides = {"theirs": theirs.blob, "ancestor": ours.old_blob, "ours": ours.blob}
    blobs = [blob for blob in sides.values() if blob]
    entries = [(ours.mode, ours.blob), (theirs.mode, theirs.blob), (ours.old_mode, ours.old_blob)]
    if not _can_merge(repo, [(mode, blob) for mode, blob in entries if blob]):
        return None, False
    contents = dict(read_blobs(repo, blobs))
    with scratch_dir(repo) as scratch:
        for name, blob in sides.items():
            (scratch / name).write_bytes(contents[blob] if blob else b"")
        labels = [argument for name in sides for argument in ("-L", name)]
        # The exit code counts conflicts, and 255 means a binary file.
        merged = repo.git("merge-file", "-p", *labels, *(str(scratch / name) for name in sides), ok=range(256))
    if not merged:
        return None, False
    return (mode, write_blob(repo, merged)), b"<<<<<<< theirs" not in merged
