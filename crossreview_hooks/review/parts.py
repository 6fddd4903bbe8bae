"""Write patches as diff text, and divide a diff that is over the prompt budget into parts."""

import heapq
import math
import posixpath
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct

from crossreview_hooks.change.records import PLAIN_FILE, FileChange, Hunk, Line, Patch
from crossreview_hooks.privacy.mask import mask_text
from crossreview_hooks.review.affinity import pairs_that_belong_together
from crossreview_hooks.reviewers.traffic import CALLS_AT_ONCE
from crossreview_hooks.text import digest, one_line, visible

# In bytes of diff. A reviewer takes longer over a longer diff, and parts are read side by side, so they are smaller.
PROMPT_BUDGET = 48_000  # the most in one call
_USUAL_PART = 24_000
_LARGE_PART = 32_000  # worth it to keep a file whole or two related files together, or to spare a second wave of calls
_NEIGHBOURS = 8_000  # files that share only a folder are kept together up to this
_HUNK_HEADER_BYTES = 200


class Part(Struct, frozen=True, kw_only=True):
    paths: tuple[str, ...]
    diff: str
    pieces: tuple[str, ...] = ()  # a digest of each file's text, or of each piece of a file that was cut up
    patches: tuple[Patch, ...] = ()  # what the diff was written from


class _Piece(NamedTuple):
    path: str
    text: str
    patch: Patch

    @property
    def id(self) -> str:
        return digest(self.text)[:16]

    @property
    def size(self) -> int:
        return len(self.text.encode())


class _Group(Struct):
    """Pieces that go into one part."""

    positions: list[int]  # of its pieces, among all
    size: int


def diff_text(patches: Sequence[Patch]) -> str:
    return "".join(_whole(patch).text for patch in patches)


def into_parts(patches: Sequence[Patch], done: Collection[str] = ()) -> list[Part]:
    """Related files stay together where they fit. A large file is cut by hunks, and a hunk by lines.

    `done` are the pieces that have had their review.
    """
    files = [_whole(patch) for patch in patches]
    if _size(files) <= PROMPT_BUDGET and not done:
        return [_part(files)]

    pieces = []
    for patch, file in zip(patches, files, strict=True):
        if file.size <= _LARGE_PART:
            pieces.append(file)
        else:
            pieces += _pieces(patch, _USUAL_PART)
    pieces = [piece for piece in pieces if piece.id not in done]
    if _size(pieces) <= PROMPT_BUDGET:
        return [_part(pieces)]

    packed = _packed(_groups(pieces, patches))
    in_order = sorted(sorted(group.positions) for group in packed)
    return [_part([pieces[position] for position in positions]) for positions in in_order]


def _groups(pieces: Sequence[_Piece], patches: Sequence[Patch]) -> list[_Group]:
    """Each piece starts alone, and the closest are joined first, for as long as there is room."""
    group_of = [_Group([position], piece.size) for position, piece in enumerate(pieces)]

    def join(first: int, second: int, room: int) -> None:
        smaller, larger = sorted([group_of[first], group_of[second]], key=lambda group: group.size)
        if smaller is larger or smaller.size + larger.size > room:
            return
        larger.positions += smaller.positions
        larger.size += smaller.size
        for position in smaller.positions:
            group_of[position] = larger

    last_piece = {piece.path: position for position, piece in enumerate(pieces)}  # of a cut file, it is the smallest
    for one, other in pairs_that_belong_together(patches):
        if one in last_piece and other in last_piece:
            first, second = last_piece[one], last_piece[other]
            are_alone = len(group_of[first].positions) == len(group_of[second].positions) == 1
            join(first, second, _LARGE_PART if are_alone else _USUAL_PART)
    for one, other in pairwise(last_piece):
        if posixpath.dirname(one) == posixpath.dirname(other):
            join(last_piece[one], last_piece[other], _NEIGHBOURS)
    return [group for position, group in enumerate(group_of) if group.positions[0] == position]


def _packed(groups: Sequence[_Group]) -> list[_Group]:
    """Parts of about the usual size, in as few waves of calls as large parts would need."""
    total = sum(group.size for group in groups)
    waves = math.ceil(total / (_LARGE_PART * CALLS_AT_ONCE))
    most = waves * CALLS_AT_ONCE
    worth = sum(min(group.size, _USUAL_PART) for group in groups)  # the largest group still fills only one part
    count = min(math.ceil(worth / _USUAL_PART), most)
    while True:
        parts = _spread(groups, count)
        room = _LARGE_PART if count < most else PROMPT_BUDGET
        if all(part.size <= room or len(part.positions) == 1 for part in parts):  # one line can be larger
            return parts
        count += 1


def _spread(groups: Sequence[_Group], count: int) -> list[_Group]:
    """The largest first, each into the part that has least so far."""
    parts = [_Group([], 0) for _ in range(count)]
    emptiest = [(0, number) for number in range(count)]
    for group in sorted(groups, key=lambda group: -group.size):
        _, number = heapq.heappop(emptiest)
        parts[number].positions += group.positions
        parts[number].size += group.size
        heapq.heappush(emptiest, (parts[number].size, number))
    return [part for part in parts if part.positions]


def _part(pieces: Sequence[_Piece]) -> Part:
    return Part(
        paths=tuple(dict.fromkeys(piece.path for piece in pieces)),
        diff="".join(piece.text for piece in pieces),
        pieces=tuple(piece.id for piece in pieces),
        patches=tuple(piece.patch for piece in pieces),
    )


def _size(pieces: Sequence[_Piece]) -> int:
    return sum(piece.size for piece in pieces)


def _whole(patch: Patch) -> _Piece:
    return _Piece(patch.file.path, _file_header(patch) + "".join(map(_hunk_text, patch.hunks)), patch)


def _pieces(patch: Patch, budget: int) -> Iterator[_Piece]:
    room = budget - len(_file_header(patch).encode())
    hunks: list[Hunk] = []
    size = 0
    for uncut in patch.hunks:
        for hunk in _cut(uncut, room - _HUNK_HEADER_BYTES):
            length = len(_hunk_text(hunk).encode())
            if hunks and size + length > room:
                yield _whole(Patch(patch.file, tuple(hunks)))
                hunks, size = [], 0
            hunks.append(hunk)
            size += length
    yield _whole(Patch(patch.file, tuple(hunks)))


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
