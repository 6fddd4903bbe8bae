"""Rename a ctx or a whole project, with every reference to it."""

import os
from pathlib import Path

from crossreview_hooks.ctx.create import ensure_parent, free_place
from crossreview_hooks.ctx.edits import Edits, parent_file, tell_parent
from crossreview_hooks.ctx.folder import INDEXES, Folder, within
from crossreview_hooks.ctx.lookup import read_document
from crossreview_hooks.ctx.references import References
from crossreview_hooks.ctx.table import CHILDREN, cut_child
from crossreview_hooks.ctx.timeline import TimelineEntry, add_entries
from crossreview_hooks.ctx.values import fold, is_nothing, to_name
from crossreview_hooks.errors import UsageError


def rename(edits: Edits, typed: str, new: str) -> tuple[str, str]:
    """Returns both names in full. A theme alone as the new name stays in its project."""
    folder = edits.folder
    old = folder.resolve(typed)
    project, _, theme = old.partition("/")
    if not theme and "/" in new:
        raise UsageError(f"{old} is a project, so its new name has no `/`")
    if theme and "/" not in new:
        new = f"{project}/{new}"
    new, new_file = free_place(folder, new, leaving=old)
    if new == old:
        raise UsageError(f"{old} has that name already")
    old_file = Path(folder.files[old])
    read_document(folder, old_file)  # refuses a link, which would not survive the move
    moving = [old] if theme else folder.children(old)
    _check_usual_places(folder, moving)
    changes_project = bool(theme) and fold(project) != fold(new.partition("/")[0])
    row: dict[str, str] = {}
    parent = parent_file(folder, old)
    if changes_project and parent:
        edits[parent], row = cut_child(edits[parent], theme)
    references = References(folder, old, new)
    for file in _referring_files(folder):
        edits[file] = references.rewritten(file, edits[file])
    edits.moves.append((old_file, new_file))
    if changes_project:
        _adopt(edits, old_file, new, row)
    if not theme:
        edits.moves += _children_move(folder, old, new)
    return old, new


def _check_usual_places(folder: Folder, children: list[str]) -> None:
    """The paths that lead to a file kept anywhere else are of no known shape, so they could not be rewritten."""
    for name in children:
        file = Path(folder.files[name])
        if file.parent.parent != folder.path / CHILDREN:
            usual = folder.shown(folder.path / CHILDREN / f"{name}.md")
            raise UsageError(f"{name} is kept in {folder.shown(file)}. Move it to {usual} before renaming.")


def _adopt(edits: Edits, file: Path, name: str, row: dict[str, str]) -> None:
    """What only its row in the old parent's table said goes on the child's Timeline."""
    child = edits[file]
    to_new_parent = to_name(ensure_parent(edits, name).name)
    edits[file] = child.with_value("Parent ctx", to_new_parent(child.written("Parent ctx")))
    tell_parent(edits, name, {"status": lambda _: child.value("Status"), "branch": lambda _: child.value("Branch")})
    said = {fold(child.value(column)) for column in row} | {fold(file.stem)}
    notes = []
    for column, text in row.items():
        if column != "file" and not is_nothing(text) and fold(text) not in said:
            notes.append(f"{column}: {text}")
    if notes:
        add_entries(edits, file, [TimelineEntry(f"From its former parent's table: {'; '.join(notes)}")])


def _children_move(folder: Folder, old: str, new: str) -> list[tuple[Path, Path]]:
    """The whole folder moves, with whatever else is kept in it."""
    homes = {Path(folder.files[child]).parent for child in folder.children(old)}
    target = folder.path / CHILDREN / new
    if len(homes) > 1:
        raise UsageError(f"{old} has folders that differ only in letter case. Join them first.")
    if fold(old) != fold(new) and (folder.children(new) or (homes and os.path.lexists(target))):
        raise UsageError(f"{folder.shown(target)} is in the way")
    return [(home, home.with_name(new)) for home in homes]


def _referring_files(folder: Folder) -> list[Path]:
    files = set()
    for top, _, names in os.walk(folder.path):
        for name in names:
            file = Path(top, name)
            if file.suffix.lower() == ".md" and not file.is_symlink():
                files.add(file)
    for place in {folder.path, folder.path.parent, folder.repo.root}:
        for name in os.listdir(place):
            if name.lower() in INDEXES:
                index = within(folder.repo, place / name)
                if index and index.suffix.lower() == ".md":
                    files.add(index)
    return sorted(files)
