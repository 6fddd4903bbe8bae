"""Write patches as diff text, and split a diff that is over the prompt budget into parts."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence

from msgspec import Struct

from crossreview_hooks.change.records import FileChange, Hunk, Line, Patch
from crossreview_hooks.privacy.mask import mask_text
from crossreview_hooks.text import digest, one_line, visible

PROMPT_BUDGET = 48_000
_TEST_AFFIX = re.compile(r"^tests?_|[._-](?:tests?|spec)$|(?:Tests?|Spec)$")


class Part(Struct, frozen=True):
    paths: tuple[str, ...]
    diff: str
    pieces: tuple[str, ...] = ()  # a digest of each file's text, or of each piece of a split file


def split(patches: Sequence[Patch], budget: int = PROMPT_BUDGET, done: Collection[str] = ()) -> list[Part]:
    """Related files stay together where they fit. A file that fits nowhere is split by hunks, and a hunk by lines."""
    parts: list[list[tuple[str, str]]] = [[]]
    room = budget
    for group in _related(patches):
        pieces = [(patch.file.path, text) for patch in group for text in _pieces(patch, budget)]
        pieces = [piece for piece in pieces if not done or _piece_id(piece[1]) not in done]
        for batch in [pieces] if _size(pieces) <= budget else [[piece] for piece in pieces]:
            if _size(batch) > room and parts[-1]:
                parts.append([])
                room = budget
            parts[-1] += batch
            room -= _size(batch)
    return [_part(pieces) for pieces in parts]


def _part(pieces: Sequence[tuple[str, str]]) -> Part:
    texts = [text for _, text in pieces]
    return Part(tuple(dict.fromkeys(path for path, _ in pieces)), "".join(texts), tuple(map(_piece_id, texts)))


def _piece_id(text: str) -> str:
    return digest(text)[:16]


def _size(pieces: Sequence[tuple[str, str]]) -> int:
    return sum(len(text.encode()) for _, text in pieces)


def _related(patches: Sequence[Patch]) -> list[list[Patch]]:
    """In path order, with each test beside the file that it is named for, and a header beside its source."""
    groups: dict[str, list[Patch]] = {}
    subjects: dict[str, str] = {}
    named = [(posixpath.splitext(patch.file.path)[0], patch) for patch in patches]
    for key, patch in sorted(named, key=lambda pair: bool(_TEST_AFFIX.search(posixpath.basename(pair[0])))):
        name = posixpath.basename(key)
        subject = _TEST_AFFIX.sub("", name)
        home = subjects.setdefault(subject, key)
        groups.setdefault(home if subject != name else key, []).append(patch)
    return [groups[key] for key in sorted(groups)]


def _pieces(patch: Patch, budget: int) -> Iterator[str]:
    header = _file_header(patch.file)
    room = budget - len(header.encode())
    texts: list[str] = []
    size = 0
    for hunk in patch.hunks:
        for text in map(_hunk_text, _cut(hunk, room)):
            if texts and size + len(text.encode()) > room:
                yield header + "".join(texts)
                texts, size = [], 0
            texts.append(text)
            size += len(text.encode())
    yield header + "".join(texts)


def _cut(hunk: Hunk, room: int) -> Iterator[Hunk]:
    room -= 200  # for the hunk's own header
    old, new = hunk.old_start, hunk.new_start
    lines: list[Line] = []
    size = 0
    for line in hunk.lines:
        length = len(visible(line.text).encode()) + 2
        if lines and size + length > room:
            yield Hunk(old, new, hunk.heading, tuple(lines))
            old, new = old + _count(lines, "- "), new + _count(lines, "+ ")
            lines, size = [], 0
        lines.append(line)
        size += length
    yield Hunk(old, new, hunk.heading, tuple(lines))


def _count(lines: Sequence[Line], kinds: str) -> int:
    return sum(line.kind in kinds for line in lines)


def _hunk_text(hunk: Hunk) -> str:
    span = f"-{hunk.old_start},{_count(hunk.lines, '- ')} +{hunk.new_start},{_count(hunk.lines, '+ ')}"
    # Line endings are spelt out only where they differ, which is where they matter.
    ending = "\r" if all(line.text.endswith("\r") for line in hunk.lines) else ""
    body = "".join(f"{line.kind}{line.text.removesuffix(ending)}\n" for line in hunk.lines)
    return f"@@ {span} @@ {one_line(hunk.heading)}".rstrip() + "\n" + visible(body)


def _file_header(file: FileChange) -> str:
    old = f"a/{one_line(file.old_path)}" if file.old_blob else "/dev/null"
    new = f"b/{one_line(file.path)}" if file.blob else "/dev/null"
    modes = ""
    if file.blob and file.mode != (file.old_mode if file.old_blob else "100644"):
        modes = (f"old mode {file.old_mode}\n" if file.old_blob else "") + f"new mode {file.mode}\n"
    return mask_text(f"--- {old}\n+++ {new}\n") + modes
