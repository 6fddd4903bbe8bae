"""Which lines a thread has been shown, and where those lines are after the next change."""

from collections.abc import Iterable, Mapping, Sequence

from crossreview_hooks.change.listing import TreeFile
from crossreview_hooks.change.records import Patch
from crossreview_hooks.context.related.excerpts import Excerpt, Lines, runs_of
from crossreview_hooks.ledger.links import SeenLines


def lines_in_diff(patches: Iterable[Patch]) -> Lines:
    lines: dict[str, set[int]] = {}
    for patch in patches:
        lines.setdefault(patch.file.path, set()).update(line.number for line in patch.lines("+ "))
    return lines


def lines_in(excerpts: Iterable[Excerpt]) -> Lines:
    return joined(*({excerpt.source.path: set(excerpt.lines)} for excerpt in excerpts))


def joined(*several: Lines) -> Lines:
    lines: dict[str, set[int]] = {}
    for one in several:
        for path, numbers in one.items():
            lines.setdefault(path, set()).update(numbers)
    return lines


def as_stored(lines: Lines, files: Mapping[str, TreeFile]) -> tuple[SeenLines, ...]:
    stored = []
    for path, numbers in lines.items():
        if path in files:
            spans = tuple((run[0], run[-1]) for run in runs_of(numbers))
            stored.append(SeenLines(path, files[path].blob, spans))
    return tuple(stored)


def still_seen(seen: Iterable[SeenLines], patches: Sequence[Patch], files: Mapping[str, TreeFile]) -> Lines:
    """By today's numbers. A file that has changed in some way that the patches do not show is forgotten."""
    patch_from = {(patch.file.old_path, patch.file.old_blob): patch for patch in patches}
    lines = {}
    for earlier in seen:
        numbers = {number for first, last in earlier.spans for number in range(first, last + 1)}
        patch = patch_from.get((earlier.path, earlier.blob))
        if patch:
            lines[patch.file.path] = _moved(numbers, patch)
        elif earlier.path in files and files[earlier.path].blob == earlier.blob:
            lines[earlier.path] = numbers
    return lines


def _moved(numbers: set[int], patch: Patch) -> set[int]:
    """The lines between the hunks. Those within them are in the diff anyway."""
    moved = set()
    shift = 0
    start = 1
    for hunk in patch.hunks:
        moved |= {number + shift for number in numbers.intersection(range(start, hunk.old_start))}
        kinds = [line.kind for line in hunk.lines]
        start = hunk.old_start + kinds.count(" ") + kinds.count("-")
        shift += kinds.count("+") - kinds.count("-")
    return moved | {number + shift for number in numbers if number >= start}
