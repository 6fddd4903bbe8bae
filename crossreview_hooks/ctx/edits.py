"""Change several ctx files, all or nothing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct, msgpack

from crossreview_hooks.change.git import Repo
from crossreview_hooks.ctx.document import Document
from crossreview_hooks.ctx.folder import Folder
from crossreview_hooks.ctx.lookup import read_document
from crossreview_hooks.errors import CrossreviewError
from crossreview_hooks.files import write_atomic
from crossreview_hooks.locks import lock
from crossreview_hooks.settings.model import Settings


class _Journal(Struct):
    """Saved before the first change, so that the next edit can undo one that was killed halfway."""

    writes: list[tuple[bytes, bytes | None, bytes]]  # a path, with its content before and after
    moves: list[tuple[bytes, bytes]]


class Edits:
    """Drafts, of which none reaches the disk before `editing` ends."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.moves: list[tuple[Path, Path]] = []  # made after the writes
        self._before: dict[Path, Document] = {}
        self._drafts: dict[Path, Document] = {}

    def __getitem__(self, file: Path) -> Document:
        if file not in self._drafts:
            self._before[file] = self._drafts[file] = read_document(self.folder, file)
        return self._drafts[file]

    def __setitem__(self, file: Path, document: Document) -> None:
        self._drafts[file] = document

    @property
    def changed(self) -> list[Path]:
        before = {file: document.text for file, document in self._before.items()}
        return [file for file, draft in self._drafts.items() if draft.text != before.get(file)]

    def _journal(self) -> _Journal:
        before = {file: document.text.encode() for file, document in self._before.items()}
        writes = [(bytes(file), before.get(file), self[file].text.encode()) for file in self.changed]
        return _Journal(writes, [(bytes(old), bytes(new)) for old, new in self.moves])


@contextmanager
def editing(repo: Repo, settings: Settings) -> Iterator[Edits]:
    saved = repo.state_dir / "ctx.journal"
    with lock(repo.state_dir / "ctx.lock"):
        if saved.exists():
            _undo(msgpack.decode(saved.read_bytes(), type=_Journal))
            saved.unlink()
        edits = Edits(Folder(repo, settings))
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


def _apply(journal: _Journal) -> None:
    for name, before, after in journal.writes:
        if _content(file := _path(name)) != before:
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
        if _content(file := _path(name)) == after:
            write_atomic(file, before) if before is not None else file.unlink()


def _content(file: Path) -> bytes | None:
    with suppress(FileNotFoundError, NotADirectoryError):
        return file.read_bytes()
    return None


def _path(name: bytes) -> Path:
    return Path(os.fsdecode(name))
