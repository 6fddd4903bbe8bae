"""Remember the lines around a finding as short digests, and tell later which of them are as they were.

They are written as `above | its own lines | below`, so that a shared dismissal can carry them and hold no code.
"""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from crossreview_hooks.reuse.quotes import Lines
from crossreview_hooks.text import digest

NEARBY_LINES = 3  # on each side, not counting blank ones
_MOST_OWN_LINES = 20  # of a longer quote, the first


class Unchanged(NamedTuple):
    line: int  # where the finding's own lines now begin
    numbers: range  # those, and the lines next to them that are the same too


def surroundings_of(lines: Lines, numbers: range) -> str:
    start = bisect_left(lines.numbers, numbers.start)
    end = min(bisect_left(lines.numbers, numbers.stop), start + _MOST_OWN_LINES)
    above = lines.texts[max(start - NEARBY_LINES, 0) : start]
    below = lines.texts[end : end + NEARBY_LINES]
    return " | ".join(" ".join(map(_mark, texts)) for texts in (above, lines.texts[start:end], below)).strip()


def find_unchanged(lines: Lines, surroundings: str, former_line: int) -> Unchanged | None:
    """None if its own lines have changed. Of identical lines, those with most of the same neighbours are meant."""
    parts = [part.split() for part in surroundings.split("|")]
    if len(parts) != 3 or not 0 < len(parts[1]) <= _MOST_OWN_LINES:
        return None
    above, own, below = parts
    marks = [_mark(text) for text in lines.texts]

    candidates = []
    for start in range(len(marks)):
        end = start + len(own)
        if marks[start:end] != own:
            continue
        same_above = _how_many_agree(above[::-1], marks[max(start - NEARBY_LINES, 0) : start][::-1])
        same_below = _how_many_agree(below, marks[end : end + NEARBY_LINES])
        if (above or below) and not (same_above or same_below):
            continue  # an identical line in another place
        numbers = range(lines.numbers[start - same_above], lines.numbers[end - 1 + same_below] + 1)
        rank = (-same_above - same_below, abs(lines.numbers[start] - former_line))
        candidates.append((rank, Unchanged(lines.numbers[start], numbers)))
    if not candidates:
        return None
    return min(candidates, key=lambda candidate: candidate[0])[1]


def _how_many_agree(then: Sequence[str], now: Sequence[str]) -> int:
    """From the first, up to the first that differs."""
    count = 0
    for old, new in zip(then, now, strict=False):
        if old != new:
            break
        count += 1
    return count


@cache
def _mark(text: str) -> str:
    return digest(text)[:5]
