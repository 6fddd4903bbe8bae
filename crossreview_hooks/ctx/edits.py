"""Change several ctx files, all or nothing. A parent's table follows its children."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct, msgpack

from crossreview_hooks.change.repo import Repo
from crossreview_hooks.config.model import Settings
from crossreview_hooks.ctx.document import Document
from crossreview_hooks.ctx.folder import Folder, open_folder
from crossreview_hooks.ctx.lookup import Ctx, read_document
from crossreview_hooks.ctx.table import column_name, with_child
from crossreview_hooks.ctx.values import Edit, State, to_state
from crossreview_hooks.errors import CrossreviewError
from crossreview_hooks.files import write_atomic
from crossreview_hooks.system.locks import lock


class _Journal(Struct):
    """Saved before the first change, so that the next edit can undo one that was killed halfway.

    Without it, a child that moves to another project could lose what its old parent's table said of it.
    """

    writes: list[tuple[bytes, bytes | None, bytes]]  # a path, with its content before and after
    moves: list[tuple[bytes, bytes]]


class Edits:
    """Drafts, of which none reaches the disk before `editing` ends."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.moves: list[tuple[Path, Path]] = []  # made after the writes
        self._before: dict[Path, str] = {}
        self._drafts: dict[Path, Document] = {}

    def __getitem__(self, file: Path) -> Document:
        if file not in self._drafts:
            document = read_document(self.folder, file)
            self._before[file] = document.text
            self._drafts[file] = document
        return self._drafts[file]

    def __setitem__(self, file: Path, document: Document) -> None:
        self._drafts[file] = document

    @property
    def changed(self) -> list[Path]:
        return [file for file, draft in self._drafts.items() if draft.text != self._before.get(file)]

    def _journal(self) -> _Journal:
        writes = []
        for file in self.changed:
            before = self._before[file].encode() if file in self._before else None
            writes.append((bytes(file), before, self[file].text.encode()))
        return _Journal(writes, [(bytes(old), bytes(new)) for old, new in self.moves])


@contextmanager
def editing(repo: Repo, settings: Settings) -> Iterator[Edits]:
    saved = repo.state_dir / "ctx.journal"
    with lock(repo.state_dir / "ctx.lock"):
        if saved.exists():
            _undo(msgpack.decode(saved.read_bytes(), type=_Journal))
            saved.unlink()
        edits = Edits(open_folder(repo, settings))
        yield edits
        journal = edits._journal()
        if journal.writes or journal.moves:
            write_atomic(saved, msgpack.encode(journal))
            try:
                _apply(journal)
            except BaseException:
                _undo(journal)
                saved.unlink()
                raise
            saved.unlink()


def set_state(edits: Edits, ctx: Ctx, state: State) -> None:
    if ctx.state != state or not ctx.status:
        set_key(edits, ctx.name, "Status", to_state(state, like=ctx.status))


def set_key(edits: Edits, name: str, key: str, edit: Edit) -> None:
    """In the ctx, and in its parent's table."""
    file = Path(edits.folder.files[name])
    edits[file] = edits[file].with_value(key, edit(edits[file].written(key)))
    tell_parent(edits, name, {column_name(key): edit})


def tell_parent(edits: Edits, name: str, cells: Mapping[str, Edit]) -> None:
    parent = parent_file(edits.folder, name)
    if "/" in name and parent:
        edits[parent] = with_child(edits[parent], name, cells)


def parent_file(folder: Folder, name: str) -> Path | None:
    parent = folder.named(name.partition("/")[0])
    if not parent:
        return None
    return Path(folder.files[parent])


def _apply(journal: _Journal) -> None:
    for name, before, after in journal.writes:
        file = _path(name)
        if _content(file) != before:
            raise CrossreviewError(f"{file} was changed meanwhile, so nothing was done. Run the command again.")
        file.parent.mkdir(parents=True, exist_ok=True)
        write_atomic(file, after, mode=0o644)
    for old, new in journal.moves:
        os.renames(old, new)


def _undo(journal: _Journal) -> None:
    """A file that someone has edited since is left as it is."""
    for old, new in reversed(journal.moves):
        if os.path.lexists(new) and (not os.path.lexists(old) or os.path.samefile(old, new)):
            os.renames(new, old)
    for name, before, after in journal.writes:
        file = _path(name)
        if _content(file) != after:
            continue
        if before is None:
            file.unlink()
        else:
            write_atomic(file, before)


def _content(file: Path) -> bytes | None:
    with suppress(FileNotFoundError, NotADirectoryError):
        return file.read_bytes()
    return None


def _path(name: bytes) -> Path:
    return Path(os.fsdecode(name))
