"""Tell whether two changes are the same one on different bases, even if the objects of one of them are gone.

A patch id cannot: it ignores spacing, and where in a file a hunk stands. So the change in hand is carried back to the
other's base by a three-way merge, and must give the very blobs that the other had.
"""

import hashlib
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.change.diff import ChangedSpan, changed_spans
from crossreview_hooks.change.merge import merge
from crossreview_hooks.change.objects import (
    edit_tree,
    empty_tree,
    fetch_missing,
    missing_among,
    one_a_line,
    read_blobs,
    sizes,
    write_blobs,
)
from crossreview_hooks.change.process import NO_FETCH
from crossreview_hooks.change.records import SUBMODULE
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.errors import GitError
from crossreview_hooks.text import digest

_LARGEST_BLOB = 2_000_000  # a larger file is recognised only if the base has left it alone
_WEIGHTS = 1 << 16  # so few that a weight cannot confirm a guess at a line
_MOST_CANDIDATES = 20  # for one change
_MOST_MERGED = 200  # pairs of whole trees, each of which costs a dozen git processes
_BATCH = 200  # files whose versions are in memory at once

Trees = tuple[str, str]  # a base and a head


class Delta(Struct, frozen=True, cache_hash=True):
    """A change, with no file's name and none of its content."""

    base: str
    head: str
    shape: str  # a digest of the paths and modes
    blobs: tuple[tuple[str, str], ...]  # of each file, before and after. A side that does not exist is empty.
    weight: int | None = None  # a checksum of the lines gained less those lost, which a clean merge leaves as it is


class _Move(NamedTuple):
    """The edit from one blob to another, to be made to a third."""

    old: str
    new: str
    onto: str


def deltas_between(repo: Repo, pairs: Iterable[Trees]) -> dict[Trees, Delta]:
    """With one git process. A pair is left out if a tree of it is gone."""
    pairs = list(dict.fromkeys(pairs))
    if not pairs:
        return {}
    present = sizes(repo, {tree for pair in pairs for tree in pair}, fetch=False)
    lines = [f"{base} {head}" for base, head in pairs if base in present and head in present]
    lines.append(f"{empty_tree(repo)} {empty_tree(repo)}")  # a pair is whole only once the next has begun
    # Without -z, git quotes odd names, so that every record is one line.
    command = ("-c", "core.quotePath=true", "diff-tree", "-r", "--raw", "--no-abbrev", "--no-renames")
    output = repo.text(*command, "--ignore-submodules=none", "--stdin", stdin=one_a_line(lines), ok=(0, 128))

    deltas = {}
    heading = ""
    rows: list[str] = []
    for row in output.split("\n"):
        if row.startswith(":"):
            rows.append(row)
            continue
        if heading:
            base, head = heading.split()
            deltas[base, head] = _delta(base, head, rows)
        heading, rows = row, []
    return deltas


def _delta(base: str, head: str, rows: Sequence[str]) -> Delta:
    shape = []
    blobs = []
    for row in rows:
        header, _, path = row.partition("\t")
        old_mode, mode, old_blob, blob, _ = header.removeprefix(":").split()
        if SUBMODULE in (old_mode, mode):
            shape.append(row)
            continue
        shape += [old_mode, mode, path]
        blobs.append((_unless_zeros(old_blob), _unless_zeros(blob)))
    return Delta(base, head, digest(*shape)[:32], tuple(blobs))


def _unless_zeros(blob: str) -> str:
    if not blob.strip("0"):
        return ""
    return blob


def weighed(repo: Repo, deltas: Iterable[Delta]) -> dict[Delta, Delta]:
    """Each of them, with its weight."""
    result = {delta: delta for delta in deltas}
    unweighed = [delta for delta in result if delta.weight is None]
    blobs = {blob for delta in unweighed for pair in delta.blobs for blob in pair if blob}
    fetch_missing(repo, blobs)
    sums: dict[str, int] = defaultdict(int)
    for blob, content in read_blobs(repo, _readable(repo, blobs)):
        sums[blob] = sum(map(zlib.crc32, content.splitlines()))
    for delta in unweighed:
        weight = sum(sums[new] - sums[old] for old, new in delta.blobs)
        result[delta] = replace(delta, weight=weight % _WEIGHTS)
    return result


def recognise(
    repo: Repo, changes: Iterable[Delta], known: Iterable[Delta], enough: Collection[Delta] = ()
) -> dict[Delta, list[Delta]]:
    """For each change, the known ones that it is the same as. `known` has the likeliest first.

    A change that has the very blobs of one among `enough` is looked into no further.
    """
    by_blobs = defaultdict(list)
    known = list(dict.fromkeys(known))
    for delta in known:
        by_blobs[delta.shape, delta.blobs].append(delta)

    found = {}
    unsettled = []
    for change in changes:
        found[change] = list(by_blobs.get((change.shape, change.blobs), ()))
        if not any(delta in enough for delta in found[change]):
            unsettled.append(change)

    pairs = [(change, other) for change, other in _likely_pairs(repo, unsettled, known) if other not in found[change]]
    same = same_file_by_file(repo, pairs)
    doubtful = [pair for pair in pairs if pair not in same]
    same.update(pair for pair in doubtful[:_MOST_MERGED] if _is_same_by_merging(repo, *pair))
    for change, other in pairs:
        if (change, other) in same:
            found[change].append(other)
    return found


def _likely_pairs(repo: Repo, changes: Sequence[Delta], known: Sequence[Delta]) -> list[tuple[Delta, Delta]]:
    """Those of the same weight. Weighing reads files, so it takes some other likeness first."""
    changes = _resembling(changes, known)
    known = _resembling(known, changes)
    weights = weighed(repo, [*changes, *known])
    by_weight = defaultdict(list)
    for delta in known:
        by_weight[len(delta.blobs), weights[delta].weight].append(delta)
    pairs = []
    for change in changes:
        alike = by_weight[len(change.blobs), weights[change].weight]
        pairs += [(change, other) for other in alike[:_MOST_CANDIDATES]]
    return pairs


def _resembling(deltas: Sequence[Delta], others: Sequence[Delta]) -> list[Delta]:
    """Those with the same files as one of the others or, since the base may have renamed a file, the same edit."""
    shapes = {other.shape for other in others}
    edits = {pair for other in others for pair in other.blobs}
    return [delta for delta in deltas if delta.shape in shapes or not edits.isdisjoint(delta.blobs)]


def same_file_by_file(repo: Repo, pairs: Iterable[tuple[Delta, Delta]]) -> set[tuple[Delta, Delta]]:
    """The pairs that are plainly the same change. It is quick, and leaves out some that a merge of trees accepts."""
    needs: dict[tuple[Delta, Delta], list[tuple[_Move, str]]] = {}
    for change, other in pairs:
        if change.shape != other.shape or len(change.blobs) != len(other.blobs):
            continue
        needs[change, other] = []
        for (old, new), (other_old, other_new) in zip(change.blobs, other.blobs, strict=True):
            if (old, new) != (other_old, other_new):
                needs[change, other].append((_Move(old, new, other_old), other_new))
    results = _make_moves(repo, {move for moves in needs.values() for move, _ in moves})
    return {pair for pair, moves in needs.items() if all(results.get(move) == wanted for move, wanted in moves)}


def _make_moves(repo: Repo, moves: set[_Move]) -> dict[_Move, str]:
    """The blob that each gives. In a rebased series, one commit's result is what the next is moved onto."""
    readable = _readable(repo, {blob for move in moves for blob in move if blob})
    results: dict[_Move, str] = {}
    while True:
        ready = [move for move in moves if readable.issuperset(move)][:_BATCH]
        if not ready:
            return results
        moves = moves.difference(ready)
        awaited = {move.onto for move in moves} - readable
        to_write = {}
        for move, content in _moved_contents(repo, ready).items():
            blob = hashlib.new(repo.object_format, b"blob %d\0%b" % (len(content), content)).hexdigest()
            results[move] = blob
            if blob in awaited:
                to_write[blob] = content
        if to_write:
            readable.update(write_blobs(repo, to_write.values()))


def _moved_contents(repo: Repo, moves: Sequence[_Move]) -> dict[_Move, bytes]:
    contents = dict(read_blobs(repo, (blob for move in moves for blob in move)))
    moves = [move for move in moves if not any(b"\0" in contents[blob] for blob in move)]
    spans = changed_spans(repo, [(move.old, side) for move in moves for side in (move.new, move.onto)])
    moved = {}
    for move in moves:
        old, new, onto = (contents[blob].split(b"\n") for blob in move)
        ours = [_Edit.of(span, old, new, is_ours=True) for span in spans[move.old, move.new]]
        theirs = [_Edit.of(span, old, onto, is_ours=False) for span in spans[move.old, move.onto]]
        merged = _with_edits(old, sorted(ours + theirs))
        if merged is not None:
            moved[move] = b"\n".join(merged)
    return moved


class _Edit(NamedTuple):
    start: int
    end: int
    lines: list[bytes]  # in place of those from the start to the end
    is_ours: bool

    @classmethod
    def of(cls, span: ChangedSpan, old: list[bytes], new: list[bytes], *, is_ours: bool) -> "_Edit":
        if span.old_end >= len(old) - 1 and span.new_end >= len(new) - 1:  # with the last line break, or its lack
            return cls(span.old_start, len(old), new[span.new_start :], is_ours)
        return cls(span.old_start, span.old_end, new[span.new_start : span.new_end], is_ours)


def _with_edits(old: list[bytes], edits: Sequence[_Edit]) -> list[bytes] | None:
    """None if the two sides could conflict."""
    merged: list[bytes] = []
    previous = None
    position = 0
    for edit in edits:
        between = old[position : edit.start]
        if previous and previous.is_ours != edit.is_ours:
            # A hunk can slide over lines that it repeats, so the sides are apart only if some other line parts them.
            edited = {*previous.lines, *old[previous.start : previous.end], *edit.lines, *old[edit.start : edit.end]}
            if edited.issuperset(between):
                return None
        merged += between + edit.lines
        previous, position = edit, edit.end
    return merged + old[position:]


def _is_same_by_merging(repo: Repo, change: Delta, other: Delta) -> bool:
    """Merging whole trees follows renames. The way back makes the other's objects again, if they are gone."""
    with suppress(GitError):
        if sizes(repo, [other.base], fetch=False):
            return _gives(repo, change, other) and _gives(repo, other, change)
    return False


def _gives(repo: Repo, change: Delta, other: Delta) -> bool:
    merged = merge(repo, change.base, change.head, other.base)
    return not merged.conflicts and edit_tree(repo, other.base, merged.edits) == other.head


def _readable(repo: Repo, ids: Collection[str]) -> set[str]:
    """Those that are here, are blobs, and are small enough. An id from a note may name anything."""
    if repo.is_partial:  # git fails on a blob that is yet to be downloaded, and does not just call it missing
        ids = set(ids).difference(missing_among(repo, ids))
    if not ids:
        return set()
    command = ("cat-file", "--batch-check", "--buffer")
    readable = set()
    for row in repo.text(*command, stdin=one_a_line(ids), env=NO_FETCH, ok=(0, 128)).splitlines():
        name, kind, *size = row.split()
        if kind == "blob" and int(size[0]) <= _LARGEST_BLOB:
            readable.add(name)
    return readable
