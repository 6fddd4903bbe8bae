"""A change, and the parts of its diff."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

PLAIN_FILE = "100644"
EXECUTABLE = "100755"
SYMLINK = "120000"
SUBMODULE = "160000"
_ABSENT = "000000"
_EMPTY_BLOBS = (  # under SHA-1 and SHA-256
    "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391",
    "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813",
)

TreeEntry = tuple[str, str]  # a mode and an object id


class Commit(NamedTuple):
    id: str
    tree: str


class LooseFile(NamedTuple):
    """An untracked file that no reviewer would be sent. It is reported as skipped, and is in no tree."""

    path: str
    raw_path: bytes
    reason: str
    is_bulk: bool  # binary or vendored, and so not worth the secret scan's time before it is added


class Change(Struct, frozen=True, kw_only=True):
    """Two trees to compare. Nothing in it depends on the index or the working tree."""

    scope: Literal["staged", "worktree", "branch", "push", "range", "plan"]
    label: str
    base: str
    head: str
    branch: str | None = None
    work: tuple[Commit, ...] = ()  # the commits between base and head, oldest first
    # For the secret scan: what the destination has not seen. A push to a new remote has more of that than of work.
    commits: tuple[str, ...] = ()  # oldest first
    tags: tuple[str, ...] = ()  # the ids of annotated tags
    tagged_files: tuple["FileChange", ...] = ()  # those that a tag points at with no commit between
    local_refs: tuple[str, ...] = ()  # of the whole push. In a submodule, git pushes those of the same names.
    is_awaited: bool = True  # False for a push to a branch that `wait_on` leaves out
    is_cut_short: bool = False  # a shallow clone lacks its base, so it can be scanned but not reviewed
    notices: tuple[str, ...] = ()  # for the report, on what was left out of it
    loose: tuple[LooseFile, ...] = ()
    revisions: str | None = None  # an argument for `review --range` that names the same change
    flags: tuple[str, ...] = ()  # the options of `review` that name this scope, once the author has changed more

    @property
    def is_only_scanned(self) -> bool:
        """Whether it is a push that publishes something, but holds no work to review."""
        publishes = bool(self.commits or self.tags or self.tagged_files)
        return self.scope == "push" and publishes and not self.work

    @property
    def empty(self) -> bool:
        return self.base == self.head and not self.loose


class FileChange(Struct, frozen=True, kw_only=True):
    """One changed file. A side that does not exist has no blob; `old_path` differs only in a rename."""

    status: Literal["A", "M", "D", "R", "T"]
    path: str  # printable: bytes that are not UTF-8 are spelt as \xNN
    old_path: str
    raw_path: bytes
    raw_old_path: bytes
    mode: str
    old_mode: str
    blob: str | None  # a commit id when the mode is SUBMODULE
    old_blob: str | None

    @classmethod
    def added(cls, raw_path: bytes, blob: str) -> "FileChange":
        path = raw_path.decode(errors="backslashreplace")
        return cls(
            status="A",
            path=path,
            old_path=path,
            raw_path=raw_path,
            raw_old_path=raw_path,
            mode=PLAIN_FILE,
            old_mode=_ABSENT,
            blob=blob,
            old_blob=None,
        )

    @property
    def names(self) -> set[str]:
        return {self.old_path, self.path}

    @property
    def entry(self) -> TreeEntry | None:
        if not self.blob:
            return None
        return self.mode, self.blob

    @property
    def old_entry(self) -> TreeEntry | None:
        if not self.old_blob:
            return None
        return self.old_mode, self.old_blob

    @property
    def moves_content(self) -> bool:
        """Git also calls it a rename when one empty file is deleted and any other is added."""
        return self.status == "R" and self.old_blob not in _EMPTY_BLOBS

    @property
    def changes_mode(self) -> bool:
        return bool(self.blob and self.old_blob) and self.mode != self.old_mode

    @property
    def blobs(self) -> tuple[str, ...]:
        """The sides that have content in this repository."""
        sides = ((self.old_blob, self.old_mode), (self.blob, self.mode))
        return tuple(blob for blob, mode in sides if blob and mode != SUBMODULE)

    def as_deletion_and_addition(self) -> tuple["FileChange", "FileChange"]:
        return (
            replace(self, status="D", path=self.old_path, raw_path=self.raw_old_path, mode=_ABSENT, blob=None),
            replace(self, status="A", old_path=self.path, raw_old_path=self.raw_path, old_mode=_ABSENT, old_blob=None),
        )


def names_of(files: Iterable[FileChange]) -> set[str]:
    """Their old names and their new."""
    return {name for file in files for name in (file.old_path, file.path)}


class Line(NamedTuple):
    kind: str  # "+", "-", " ", or "\\" for "No newline at end of file"
    number: int  # in the new file, or in the old one for a removed line
    text: str  # without the newline


class Hunk(Struct, frozen=True):
    old_start: int
    new_start: int
    heading: str  # the enclosing function, as git guesses it
    lines: tuple[Line, ...]


class Patch(Struct, frozen=True):
    file: FileChange
    hunks: tuple[Hunk, ...]

    def lines(self, kinds: str) -> list[Line]:
        return [line for hunk in self.hunks for line in hunk.lines if line.kind in kinds]

    def old_lines(self) -> list[Line]:
        """The removed and unchanged lines, numbered as in the old file."""
        lines = []
        for hunk in self.hunks:
            old_side = [line for line in hunk.lines if line.kind in "- "]
            for number, line in enumerate(old_side, hunk.old_start):
                lines.append(line._replace(number=number))
        return lines
