"""Match a model's pattern against lines, in such a way that the answer says nothing about what a mask hides."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from typing import NamedTuple

from crossreview_hooks.privacy.scan import MASK
from crossreview_hooks.regex import compile_for_lines

_WORD_OR_NOT = (b"x", b"-")  # all that a pattern can tell about a neighbour, through \b and \B
_SHORTEST_PADDED_SECONDS = 0.5


class SearchHit(NamedTuple):
    path: str
    number: int
    line: str
    column: int  # roughly where the match starts, for cutting a long line
    above: tuple[str, ...] = ()
    below: tuple[str, ...] = ()


class LinePattern:
    def __init__(self, pattern: str) -> None:
        self._search = compile_for_lines(pattern).search

    def occurs_in(self, text: bytes) -> bool:
        return self._search(text.replace(b"\r\n", b"\n")) is not None

    def hits(self, path: str, masked: bytes, context: int, *, beside_masks: bool) -> Iterator[SearchHit]:
        """One for each matching line.

        `beside_masks` is for a file that was chosen because its unmasked text matches. Only a match that is there
        whatever the masks hide then counts. Otherwise `GUESS|MASKED` would find the file just when the guess is right.
        """
        text = masked.replace(b"\r\n", b"\n")
        lines = text.removesuffix(b"\n").split(b"\n")
        index = 0  # of the line that starts at `position`
        position = 0
        while position < len(text):
            match = self._search(text, position)
            if not match:
                return
            index += text.count(b"\n", position, match.start())
            if index == len(lines):  # an empty match after the last line break
                return
            line = lines[index]
            line_start = text.rfind(b"\n", 0, match.start()) + 1
            if not beside_masks or self._matches_beside_masks(line):
                column = len(_decoded(text[line_start : match.start()]))
                above = tuple(map(_decoded, lines[max(index - context, 0) : index]))
                below = tuple(map(_decoded, lines[index + 1 : index + 1 + context]))
                yield SearchHit(path, index + 1, _decoded(line), column, above, below)
            position = line_start + len(line) + 1
            index += 1

    def _matches_beside_masks(self, line: bytes) -> bool:
        pieces = MASK.split(line)
        for number, piece in enumerate(pieces):
            lefts = (b"",) if number == 0 else _WORD_OR_NOT
            rights = (b"",) if number == len(pieces) - 1 else _WORD_OR_NOT
            if all(self._matches_between(left, piece, right) for left, right in product(lefts, rights)):
                return True
        return False

    def _matches_between(self, left: bytes, piece: bytes, right: bytes) -> bool:
        return self._search(left + piece + right, len(left), len(left) + len(piece)) is not None


class Padding:
    """Hides how long a search spent on the files whose unmasked text matched.

    Codex tells the model how long each look-up took, and a right guess at a secret means one more file to mask.
    """

    def __init__(self) -> None:
        self._started: float | None = None  # with the first sifting
        self._sifting_seconds = 0.0

    @contextmanager
    def sifting(self) -> Iterator[None]:
        """For work that is the same whatever matches. It is not padded."""
        started = time.monotonic()
        if self._started is None:
            self._started = started
        yield
        self._sifting_seconds += time.monotonic() - started

    def wait(self) -> None:
        """Until all other work has taken half a second, or one, or two, and so on."""
        if self._started is None:
            return
        spent = time.monotonic() - self._started - self._sifting_seconds
        padded = _SHORTEST_PADDED_SECONDS
        while padded < spent:
            padded *= 2
        time.sleep(padded - spent)


def _decoded(data: bytes) -> str:
    return data.decode(errors="backslashreplace")
