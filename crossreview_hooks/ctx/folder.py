"""Where ctx files are kept, and the names that they go by. No link inside the folder is ever followed."""

import difflib
import os
import unicodedata
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from crossreview_hooks.change.repo import Repo
from crossreview_hooks.config.model import Settings
from crossreview_hooks.ctx.document import Document
from crossreview_hooks.ctx.table import CHILDREN, listed_files
from crossreview_hooks.ctx.values import fold
from crossreview_hooks.errors import UsageError
from crossreview_hooks.files import MAX_TEXT_BYTES
from crossreview_hooks.regex import WORD, Regex
from crossreview_hooks.system.paths import read_unless_link

PARENT_SUFFIX = "_resume.md"
INDEXES = ("status.md", "session_resume.md")  # they list contexts, and are none themselves
_MAX_NAME_BYTES = 200
_NAME = Regex(f"[{WORD}][{WORD}.・-]*")
_RESERVED = (*INDEXES, "claude.md", "agents.md", "gemini.md")


class Folder:
    def __init__(self, repo: Repo, settings: Settings, path: Path) -> None:
        self.repo = repo
        self.settings = settings
        self.path = path

    @cached_property
    def files(self) -> dict[str, str]:
        """Each ctx's file by its name: `shop` for a parent, `shop/refunds` for a child."""
        files = {}
        for entry in _entries(self.path):
            name = entry.name.lower()
            if name.endswith(PARENT_SUFFIX) and name not in INDEXES and name != PARENT_SUFFIX:
                files[entry.name[: -len(PARENT_SUFFIX)]] = entry.path
            elif name == CHILDREN and entry.is_dir(follow_symlinks=False):
                files |= _children_in(entry.path)
        return files | self._listed_elsewhere(files)

    def add(self, name: str, file: Path) -> None:
        """Count a ctx that is about to be written."""
        self.files[name] = str(file)
        self._folded[fold(name)] = name

    def holds(self, path: str) -> bool:
        """Whether a path in the repository is Markdown in this folder."""
        return path.startswith(f"{self.shown(self.path)}/") and path.lower().endswith(".md")

    def named(self, name: str) -> str | None:
        """The ctx of this name, in whichever letter case."""
        if name in self.files:
            return name
        return self._folded.get(fold(name))

    def meant_by(self, typed: str) -> list[str]:
        """The ctx of this name, or else each that has it as its theme."""
        name = self.named(typed)
        if name:
            return [name]
        return [name for name in self.files if fold(name.partition("/")[2]) == fold(typed) and typed]

    def resolve(self, typed: str) -> str:
        """The ctx that someone means. A theme alone will do, if only one project has it."""
        names = self.meant_by(typed)
        if len(names) > 1:
            raise UsageError(f"`{typed}` could be {' or '.join(sorted(names)[:5])}. Give the whole name.")
        if names:
            return names[0]
        near = difflib.get_close_matches(typed[:_MAX_NAME_BYTES], self.files, n=1)
        hint = f"Did you mean {near[0]}?" if near else "`crossreview ctx list` shows them."
        raise UsageError(f"there is no ctx `{typed}` in {self.settings.ctx_dir}. {hint}")

    def children(self, project: str) -> list[str]:
        return sorted(name for name in self.files if fold(name).startswith(f"{fold(project)}/"))

    def place(self, name: str) -> Path:
        """The file for a name that is to be given."""
        parts = name.split("/")
        if len(parts) > 2 or not all(map(_is_name, parts)):
            raise UsageError(
                f"`{name}` cannot name a ctx. Use PROJECT or PROJECT/THEME, made of letters, digits, `-`, `_` and `.`"
            )
        parent_name = parts[0] + PARENT_SUFFIX
        if len(parts) == 1:
            path = self.path / parent_name
        else:
            path = self.path / CHILDREN / f"{name}.md"
        if path.name.lower() in _RESERVED or parent_name.lower() in _RESERVED:
            raise UsageError(f"`{name}` cannot name a ctx, as a file of that name has another use")
        if os.path.realpath(path) != str(path):
            raise UsageError(f"{self.shown(path)} is behind a link, and ctx files are never reached through one")
        return path

    def shown(self, path: Path | str) -> str:
        return str(path).removeprefix(f"{self.repo.root}{os.sep}")

    def _listed_elsewhere(self, files: dict[str, str]) -> dict[str, str]:
        """The children that a parent's table points to. Only a parent that seems to have any is parsed."""
        listed = []
        for parent in sorted(name for name in files if "/" not in name):
            raw = raw_bytes(files[parent])
            if _may_list_elsewhere(raw):
                listed += [(parent, named) for named in listed_files(Document(raw.decode(errors="replace")))]
        if not listed:
            return {}
        found = {}
        taken_files = set(files.values())
        taken_names = set(map(fold, files))
        for parent, named in listed:
            file = self._listed_file(named, taken_files)
            if not file:
                continue
            name = f"{parent}/{Path(file).stem}"
            if fold(name) not in taken_names:
                taken_files.add(file)
                taken_names.add(fold(name))
                found[name] = file
        return found

    def _listed_file(self, named: str, taken: set[str]) -> str | None:
        """The file that a cell means, from the folder or from the repository's root, unless it is a ctx already."""
        for base in (self.path, self.repo.root):
            file = os.path.normpath(base / named)
            if file in taken:
                return None
            if self._is_own_file(file):
                return file
        return None

    def _is_own_file(self, file: str) -> bool:
        inside = Path(file).is_relative_to(self.path) and _can_be_child(os.path.basename(file))
        return inside and os.path.isfile(file) and os.path.realpath(file) == file

    @cached_property
    def _folded(self) -> dict[str, str]:
        return {fold(name): name for name in self.files}


def open_folder(repo: Repo, settings: Settings) -> Folder:
    path = within(repo, settings.ctx_dir)
    if not path:
        message = f"`ctx_dir` is {settings.ctx_dir}, which is not a folder inside the repository and outside .git"
        raise UsageError(message)
    return Folder(repo, settings, path)


def within(repo: Repo, path: str | Path) -> Path | None:
    """The real place of a path, if that is below the repository's root and none of git's own."""
    if "\0" in str(path):
        return None
    real = Path(os.path.realpath(repo.root / path))
    if real == repo.root or not real.is_relative_to(repo.root):
        return None
    in_git = ".git" in (part.lower() for part in real.relative_to(repo.root).parts)
    below_root = (real, *real.parents[: -len(repo.root.parts)])
    if in_git or repo.common_dir in below_root:
        return None
    return real


def raw_bytes(file: str | Path, limit: int = MAX_TEXT_BYTES) -> bytes:
    """A file's bytes, quickly, as every hook passes over every ctx. Nothing if it is a link."""
    try:
        return read_unless_link(file, limit)
    except OSError:
        return b""


def _is_name(part: str) -> bool:
    composed = unicodedata.normalize("NFC", part)
    if not _NAME.fullmatch(composed) or composed.endswith("."):
        return False
    return len(composed.encode()) <= _MAX_NAME_BYTES


def _may_list_elsewhere(parent: bytes) -> bool:
    """Whether some table's cell names a Markdown file that is not in the usual place."""
    for cell in parent.split(b"|")[1:]:
        if b".md" in cell.lower():
            text = cell.splitlines()[0].lstrip(b" `")
            is_usual = text.startswith(f"{CHILDREN}/".encode()) and text.count(b"/") == 2
            if b".md" in text.lower() and not is_usual:
                return True
    return False


def _children_in(folder: str) -> dict[str, str]:
    children = {}
    for project in _entries(folder):
        if project.is_dir(follow_symlinks=False):
            for child in _entries(project.path):
                if _can_be_child(child.name):
                    children[f"{project.name}/{child.name[: -len('.md')]}"] = child.path
    return children


def _can_be_child(file_name: str) -> bool:
    return file_name.lower().endswith(".md") and file_name.lower() not in INDEXES


def _entries(folder: str | Path) -> Iterator[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            yield from (entry for entry in entries if not entry.name.startswith("."))
    except (FileNotFoundError, NotADirectoryError):
        return
