"""Write patches as diff text, and divide a diff that is over the prompt budget into parts."""

import posixpath
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from crossreview_hooks.change.records import PLAIN_FILE, FileChange, Hunk, Line, Patch
from crossreview_hooks.privacy.mask import mask_text
from crossreview_hooks.regex import Regex
from crossreview_hooks.text import digest, one_line, visible

PROMPT_BUDGET = 48_000  # bytes of diff in one call
_HUNK_HEADER_BYTES = 200
_TEST_AFFIX = Regex(r"^tests?_|[._-](?:tests?|spec)$|(?:Tests?|Spec)$")


class Part(Struct, frozen=True, kw_only=True):
    paths: tuple[str, ...]
    diff: str
    pieces: tuple[str, ...] = ()  # a digest of each file's text, or of each piece of a file that was cut up


class _Piece(NamedTuple):
    path: str
    text: str

    @property
    def id(self) -> str:
        return digest(self.text)[:16]


def into_parts(patches: Sequence[Patch], budget: int = PROMPT_BUDGET, done: Collection[str] = ()) -> list[Part]:
    """Related files stay together where they fit. A file that fits nowhere is cut by hunks, and a hunk by lines.

    `done` are the pieces that have had their review.
    """
    parts: list[list[_Piece]] = [[]]
    room = budget
    for group in _related(patches):
        pieces = [piece for patch in group for piece in _pieces(patch, budget)]
        if done:
            pieces = [piece for piece in pieces if piece.id not in done]
        batches = [pieces]
        if _size(pieces) > budget:
            batches = [[piece] for piece in pieces]
        for batch in batches:
            if _size(batch) > room and parts[-1]:
                parts.append([])
                room = budget
            parts[-1] += batch
            room -= _size(batch)
    return [_part(pieces) for pieces in parts]


def _part(pieces: Sequence[_Piece]) -> Part:
    return Part(
        paths=tuple(dict.fromkeys(piece.path for piece in pieces)),
        diff="".join(piece.text for piece in pieces),
        pieces=tuple(piece.id for piece in pieces),
    )


def _size(pieces: Sequence[_Piece]) -> int:
    return sum(len(piece.text.encode()) for piece in pieces)


def _related(patches: Sequence[Patch]) -> list[list[Patch]]:
    """In path order, with each test beside the file that it is named for, and a header beside its source."""
    groups: dict[str, list[Patch]] = {}
    homes: dict[str, str] = {}  # a bare name, to the first file that has it
    tests = []
    for patch in patches:
        stem = posixpath.splitext(patch.file.path)[0]
        name = posixpath.basename(stem)
        if _TEST_AFFIX.search(name):
            tests.append((stem, _TEST_AFFIX.sub("", name), patch))
        else:
            homes.setdefault(name, stem)
            groups.setdefault(stem, []).append(patch)
    for stem, tested, patch in tests:
        groups.setdefault(homes.setdefault(tested, stem), []).append(patch)
    return [groups[stem] for stem in sorted(groups)]


def _pieces(patch: Patch, budget: int) -> Iterator[_Piece]:
    header = _file_header(patch)
    room = budget - len(header.encode())
    texts: list[str] = []
    size = 0
    for hunk in patch.hunks:
        for text in map(_hunk_text, _cut(hunk, room - _HUNK_HEADER_BYTES)):
            if texts and size + len(text.encode()) > room:
                yield _Piece(patch.file.path, header + "".join(texts))
                texts, size = [], 0
            texts.append(text)
            size += len(text.encode())
    yield _Piece(patch.file.path, header + "".join(texts))


def _cut(hunk: Hunk, room: int) -> Iterator[Hunk]:
    old_start, new_start = hunk.old_start, hunk.new_start
    lines: list[Line] = []
    size = 0
    for line in hunk.lines:
        length = len(visible(line.text).encode()) + len("+\n")
        if lines and size + length > room:
            yield Hunk(old_start, new_start, hunk.heading, tuple(lines))
            old_start += _count(lines, "- ")
            new_start += _count(lines, "+ ")
            lines, size = [], 0
        lines.append(line)
        size += length
    yield Hunk(old_start, new_start, hunk.heading, tuple(lines))


def _count(lines: Sequence[Line], kinds: str) -> int:
    return sum(line.kind in kinds for line in lines)


def _hunk_text(hunk: Hunk) -> str:
    span = f"-{hunk.old_start},{_count(hunk.lines, '- ')} +{hunk.new_start},{_count(hunk.lines, '+ ')}"
    # Line endings are spelt out only where they differ, which is where they matter.
    ending = "\r" if all(line.text.endswith("\r") for line in hunk.lines) else ""
    body = "".join(f"{line.kind}{line.text.removesuffix(ending)}\n" for line in hunk.lines)
    return f"@@ {span} @@ {one_line(hunk.heading)}".rstrip() + "\n" + visible(body)


def _file_header(patch: Patch) -> str:
    file = patch.file
    old = f"a/{one_line(file.old_path)}" if file.old_blob else "/dev/null"
    new = f"b/{one_line(file.path)}" if file.blob else "/dev/null"
    header = mask_text(f"--- {old}\n+++ {new}\n") + _modes(file)
    if file.old_blob and file.blob and file.old_blob != file.blob and not patch.hunks:
        header += "Its text is the same. Its encoding, or a part that is left out, has changed.\n"
    return header


def _modes(file: FileChange) -> str:
    if file.changes_mode:
        return f"old mode {file.old_mode}\nnew mode {file.mode}\n"
    if file.blob and not file.old_blob and file.mode != PLAIN_FILE:
        return f"new mode {file.mode}\n"
    return ""
