"""Three-way merges of trees. `git merge-tree` would need git 2.38, and would run the user's merge drivers."""

from collections.abc import Sequence
from itertools import accumulate

from msgspec import Struct

from crossreview_hooks.change.diff import changed_files
from crossreview_hooks.change.objects import (
    edit_tree,
    empty_tree,
    read_blobs,
    read_object,
    scratch_dir,
    sizes,
    write_blob,
)
from crossreview_hooks.change.records import FileChange, TreeEntry
from crossreview_hooks.change.refs import trees_of
from crossreview_hooks.change.repo import Repo

_MAX_MERGED_BYTES = 16_000_000


class Merge(Struct, frozen=True):
    edits: dict[bytes, TreeEntry | None]  # to apply to the tree that was merged onto
    conflicts: set[str]
    renames: dict[str, str]  # the change's files that the other side moved
    moved_edits: dict[str, str]  # the change's own renames, where they take the other side's edits along


class _OtherSide(Struct, frozen=True):
    """What the tree that is merged onto has done since the ancestor."""

    old_files: dict[bytes, FileChange]  # changed, renamed or deleted, by their old names
    new_files: dict[bytes, FileChange]  # added or renamed, by their new names
    new_folders: set[bytes]  # those that hold the new files

    def files_above(self, path: bytes) -> list[FileChange]:
        """The new files that stand where this path needs a folder."""
        return [self.new_files[folder] for folder in _folders(path) if folder in self.new_files]

    def clashes_with(self, path: bytes) -> bool:
        return path in self.new_folders or bool(self.files_above(path))


def merge(repo: Repo, ancestor: str, change: str, onto: str, *, markers: bool = False) -> Merge:
    """Carry ancestor..change over to `onto`. A conflicting file stays as it is there, or gets conflict markers."""
    other_side = _other_side(changed_files(repo, ancestor, onto))
    merged = Merge(edits={}, conflicts=set(), renames={}, moved_edits={})
    for ours in changed_files(repo, ancestor, change):
        _carry(repo, ours, other_side, merged, markers)
    return merged


def _other_side(files: Sequence[FileChange]) -> _OtherSide:
    old_files = {file.raw_old_path: file for file in files if file.status != "A"}
    new_files = {file.raw_path: file for file in files if file.status in "AR"}
    new_folders = set()
    for path in new_files:
        new_folders.update(_folders(path))
    return _OtherSide(old_files, new_files, new_folders)


def _carry(repo: Repo, ours: FileChange, other_side: _OtherSide, merged: Merge, markers: bool) -> None:
    """Add what becomes of one of the change's files to `merged`."""
    if ours.status == "A":
        theirs = other_side.new_files.get(ours.raw_old_path)
    else:
        theirs = other_side.old_files.get(ours.raw_old_path)
    entry, is_clean = _merge_file(repo, ours, theirs)

    target = ours  # whose name the merged file gets
    if theirs and theirs.status == "R" and ours.status != "A":
        target = theirs
    if ours.status == "R":
        renamed_differently = target.raw_path != ours.raw_path
        name_is_taken = target is ours and ours.raw_path in other_side.new_files
        if renamed_differently or name_is_taken:
            is_clean = False
        if theirs:
            merged.moved_edits[ours.old_path] = target.path

    if entry and other_side.clashes_with(target.raw_path):
        merged.conflicts.add(ours.path)
        if markers:
            merged.edits.update(_moved_aside(target.raw_path, entry, other_side))
        return

    if target.path != ours.path:
        merged.renames[ours.path] = target.path
    if not is_clean:
        merged.conflicts.add(ours.path)
        if markers and theirs and not entry:
            entry = _deletion_conflict(repo, ours, theirs)
        if not (markers and entry):
            return
    if ours.status == "R" and target is ours:
        merged.edits.setdefault(ours.raw_old_path, None)
    merged.edits[target.raw_path] = entry


def _moved_aside(path: bytes, entry: TreeEntry, other_side: _OtherSide) -> dict[bytes, TreeEntry | None]:
    """One side has a file where the other has a folder. As git does, give the file another name."""
    in_the_way = other_side.files_above(path)
    if not in_the_way:
        return {path + b"~ours": entry}
    edits = {file.raw_path + b"~theirs": file.entry for file in in_the_way}
    edits[path] = entry
    return edits


def merged_tree(repo: Repo, commits: Sequence[str]) -> str:
    """What git would make of merging these commits. A diff against it holds only what the person did."""
    tree, _ = merge_commits(repo, commits)
    return tree


def merge_commits(repo: Repo, commits: Sequence[str]) -> tuple[str, set[str]]:
    """The merged tree, and the paths that conflict. One that cannot hold markers stays as the first commit has it."""
    conflicts: set[str] = set()
    if not commits:
        return empty_tree(repo), conflicts
    tree, *others = trees_of(repo, *commits)
    for position, other in enumerate(others, 1):
        common = repo.text("merge-base", "--all", commits[position], *commits[:position], ok=(0, 1)).split()
        merged = merge(repo, merged_tree(repo, common), other, tree, markers=True)
        tree = edit_tree(repo, tree, merged.edits)
        conflicts |= merged.conflicts
    return tree, conflicts


def _folders(path: bytes) -> list[bytes]:
    return list(accumulate(path.split(b"/")[:-1], lambda above, name: above + b"/" + name))


def _deletion_conflict(repo: Repo, ours: FileChange, theirs: FileChange) -> TreeEntry | None:
    """The file that one side changed and the other deleted, marked so that either choice shows in a diff."""
    kept = [entry for entry in (ours.entry, theirs.entry) if entry]
    if len(kept) != 1 or not _can_merge(repo, kept):
        return None
    mode, blob = kept[0]
    content = read_object(repo, blob)
    return mode, write_blob(repo, b"<<<<<<< changed on one side, deleted on the other\n" + content)


def _can_merge(repo: Repo, entries: Sequence[TreeEntry]) -> bool:
    if not all(mode.startswith("100") for mode, _ in entries):  # a link or a submodule
        return False
    size = sizes(repo, [blob for _, blob in entries])
    return sum(size.values()) <= _MAX_MERGED_BYTES


def _merge_file(repo: Repo, ours: FileChange, theirs: FileChange | None) -> tuple[TreeEntry | None, bool]:
    """The merged entry (None if deleted or past merging), and whether the merge was clean."""
    if theirs is None or theirs.entry == ours.entry:
        return ours.entry, True
    if not (ours.blob and theirs.blob):
        return None, False
    mode = ours.mode
    if ours.mode == ours.old_mode:
        mode = theirs.mode
    if ours.blob in (ours.old_blob, theirs.blob):
        return (mode, theirs.blob), True
    if theirs.blob == ours.old_blob:
        return (mode, ours.blob), True

    entries = [entry for entry in (ours.entry, theirs.entry, ours.old_entry) if entry]
    if not _can_merge(repo, entries):
        return None, False
    text = _merge_lines(repo, {"theirs": theirs.blob, "ancestor": ours.old_blob, "ours": ours.blob})
    if not text:
        return None, False
    # A file that holds this marker of its own counts as a conflict, and is then merely read again.
    is_clean = b"<<<<<<< theirs" not in text
    return (mode, write_blob(repo, text)), is_clean


def _merge_lines(repo: Repo, sides: dict[str, str | None]) -> bytes:
    """`sides` are the blobs by their labels, in the order of `git merge-file`. Empty for a binary file."""
    contents = dict(read_blobs(repo, filter(None, sides.values())))
    labels = []
    files = []
    with scratch_dir(repo) as scratch:
        for label, blob in sides.items():
            (scratch / label).write_bytes(contents.get(blob or "", b""))
            labels += ["-L", label]
            files.append(str(scratch / label))
        # The exit code counts conflicts, and 255 means a binary file.
        return repo.git("merge-file", "-p", *labels, *files, ok=range(256))
