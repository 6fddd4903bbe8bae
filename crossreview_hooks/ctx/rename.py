"""Rename a ctx or a whole project, with every reference to it."""

import os
import re
from pathlib import Path

from crossreview_hooks.ctx import restate
from crossreview_hooks.ctx.document import Document
from crossreview_hooks.ctx.edits import Edits
from crossreview_hooks.ctx.family import ensure_parent, free_place, parent_file, tell_parent
from crossreview_hooks.ctx.folder import INDEXES, Folder, within
from crossreview_hooks.ctx.lookup import read_document
from crossreview_hooks.ctx.references import Rewriter, end_of, start_of
from crossreview_hooks.ctx.table import CHILDREN, cut_child
from crossreview_hooks.ctx.timeline import Entry, add_entries
from crossreview_hooks.ctx.values import fold, is_nothing
from crossreview_hooks.errors import UsageError

# A ctx's name may follow these, but no other folder: `docs/shop/refunds.md` is some other file.
_AFTER_OUR_FOLDERS = rf"(?:(?<={CHILDREN}/)|(?<=\.\./)|(?<![/.]))"


def rename(edits: Edits, typed: str, new: str) -> tuple[str, str]:
    """Returns both names in full. A theme alone as the new name stays in its project."""
    folder = edits.folder
    old = folder.resolve(typed)
    project, _, theme = old.partition("/")
    if not theme and "/" in new:
        raise UsageError(f"{old} is a project, so its new name has no `/`")
    new, new_file = free_place(folder, f"{project}/{new}" if theme and "/" not in new else new, leaving=old)
    if new == old:
        raise UsageError(f"{old} has that name already")
    old_file = Path(folder.files[old])
    read_document(folder, old_file)  # refuses a link, which would not survive the move
    _check_usual_places(folder, [old] if theme else folder.children(old))
    changes_project = bool(theme) and fold(project) != fold(new.partition("/")[0])
    row: dict[str, str] = {}
    if changes_project and (parent := parent_file(folder, old)):
        edits[parent], row = cut_child(edits[parent], theme)
    references = _References(folder, old, new)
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
        if Path(file := folder.files[name]).parent.parent != folder.path / CHILDREN:
            usual = folder.shown(folder.path / CHILDREN / f"{name}.md")
            raise UsageError(f"{name} is kept in {folder.shown(file)}. Move it to {usual} before renaming.")


def _adopt(edits: Edits, file: Path, name: str, row: dict[str, str]) -> None:
    """What only its row in the old parent's table said goes on the child's Timeline."""
    child = edits[file]
    parent = restate.name(ensure_parent(edits, name).name)
    edits[file] = child.with_value("Parent ctx", parent(child.written("Parent ctx")))
    tell_parent(edits, name, {"status": lambda _: child.value("Status"), "branch": lambda _: child.value("Branch")})
    said = {fold(child.value(column)) for column in row} | {fold(file.stem)}
    cells = (cell for cell in row.items() if cell[0] != "file" and not (is_nothing(cell[1]) or fold(cell[1]) in said))
    if notes := "; ".join(f"{column}: {text}" for column, text in cells):
        add_entries(edits, file, [Entry(f"From its former parent's table: {notes}")])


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
    files = {Path(top, name) for top, _, names in os.walk(folder.path) for name in names}
    files = {file for file in files if file.suffix.lower() == ".md" and not file.is_symlink()}
    for place in {folder.path, folder.path.parent, folder.repo.root}:
        indexes = (within(folder.repo, place / name) for name in os.listdir(place) if name.lower() in INDEXES)
        files.update(index for index in indexes if index and index.suffix.lower() == ".md")
    return sorted(files)


class _References:
    def __init__(self, folder: Folder, old: str, new: str) -> None:
        self._folder, self._old, self._new = folder, old, new
        self._project, _, self._theme = old.partition("/")
        self._names = {Path(file): name for name, file in folder.files.items()}
        self._themes = [child.partition("/")[2] for child in folder.children(self._project)]
        bare = fold(self._theme or old)
        known = {part for name in folder.files for part in (name, name.partition("/")[2])}
        # Only names that a word boundary cannot tell from this one, such as `refunds対応` beside `refunds`.
        self._longer = [
            name for name in known if not name.isascii() and re.search(f"{re.escape(bare)}[^/]", fold(name))
        ]
        self._is_only_one = sum(fold(name.rpartition("/")[2]) == bare for name in folder.files) == 1

    def rewritten(self, file: Path, document: Document) -> Document:
        name = self._names.get(file, "")
        if name != self._old and fold(self._theme or self._old) not in fold(document.text):
            return document
        rewriter = Rewriter(document, is_index=file.name.lower() in INDEXES, is_own=name == self._old)
        rewriter.keep(self._longer)
        if self._theme:
            self._of_child(rewriter, name)
        else:
            self._of_project(rewriter, name)
        return rewriter.result()

    def _of_project(self, rewriter: Rewriter, within_ctx: str) -> None:
        old, new, word = self._old, self._new, re.escape(self._old)
        rewriter.replace(rf"{start_of(old)}(?<!\w\.){word}(?=_resume(?:\.md)?{end_of('e')})", new)
        rewriter.replace(rf"(?<={CHILDREN}/){word}{end_of(old)}", new)
        if self._themes:
            themes = "|".join(re.escape(theme) + rf"(?:\.md{end_of('d')}|{end_of(theme)})" for theme in self._themes)
            rewriter.replace(rf"{start_of(old)}{_AFTER_OUR_FOLDERS}{word}(?=/(?:{themes})(?!/))", new)
        if self._is_only_one or within_ctx == old:
            rewriter.replace(_alone(old), new, only_as_name=True)

    def _of_child(self, rewriter: Rewriter, within_ctx: str) -> None:
        old, new, theme = self._old, self._new, self._theme
        new_project, _, new_theme = new.partition("/")
        ending = rf"(?=(?:\.md{end_of('d')}|{end_of(old)})(?!/))"
        rewriter.replace(rf"{start_of(old)}{_AFTER_OUR_FOLDERS}{re.escape(old)}{ending}", new)
        stays = fold(new_project) == fold(self._project)
        in_project = fold(within_ctx.partition("/")[0]) == fold(self._project)
        if in_project:
            elsewhere = f"../{new}" if "/" in within_ctx else f"{CHILDREN}/{new}"
            rewriter.replace(_beside(theme), new_theme if stays else elsewhere)
        if in_project or self._is_only_one:
            rewriter.replace(_alone(theme), new_theme if stays else new, only_as_name=True)
        if within_ctx == old and not stays:  # those that were its neighbours are so no longer
            for other in self._themes:
                rewriter.replace(_beside(other), f"../{self._project}/{other}")
                rewriter.replace(_alone(other), f"{self._project}/{other}", only_as_name=True)


def _alone(name: str) -> str:
    return rf"{start_of(name)}(?<![/.]){re.escape(name)}{end_of(name)}(?!/)"


def _beside(theme: str) -> str:
    """A file in the same folder, such as `refunds.md` or `./refunds.md`."""
    return rf"{start_of(theme)}(?:(?<![/.])|(?<=\./)(?<!\.\./)){re.escape(theme)}(?=\.md{end_of('d')})"
