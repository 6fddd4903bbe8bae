"""Find quoted code among lines, whatever the spacing."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate

from crossreview_hooks.change.records import Line
from crossreview_hooks.text import digest, visible

_MAX_SOURCE_CHARS = 2000
_CONTEXT_LINES = 2
_MOST_OVERLAPPING_LINES = 50


def squeeze(text: str) -> str:
    """The text as a reviewer saw it, without spacing."""
    return visible("".join(text.split()))


class Haystack:
    """Numbered lines to search. A quote may run over several of them."""

    def __init__(self, lines: Iterable[tuple[int, str]]) -> None:
        self._lines = [(number, squeezed) for number, text in lines if (squeezed := squeeze(text))]
        self._ends = list(accumulate(len(text) for _, text in self._lines))
        self._text = "".join(text for _, text in self._lines)

    @classmethod
    def of(cls, lines: Iterable[Line]) -> "Haystack":
        return cls((line.number, line.text) for line in lines)

    @property
    def first_line(self) -> str:
        return self._lines[0][1] if self._lines else ""

    def context(self, numbers: range) -> str:
        """A digest of the lines just above these."""
        end = bisect_left(self._lines, numbers.start, key=lambda line: line[0])
        return digest(*(text for _, text in self._lines[max(end - _CONTEXT_LINES, 0) : end]))[:10]

    def __contains__(self, quote: str) -> bool:
        return next(self.find(quote), None) is not None

    def find(self, quote: str) -> Iterator[tuple[range, str]]:
        """Each place where the quote is: its line numbers, and its source (those whole lines, squeezed)."""
        needle = squeeze(quote)
        start = self._text.find(needle) if needle else -1
        while start >= 0:
            first, last = bisect_right(self._ends, start), bisect_right(self._ends, start + len(needle) - 1)
            source = "".join(text for _, text in self._lines[first : last + 1])
            numbers = range(self._lines[first][0], max(self._lines[first][0], self._lines[last][0]) + 1)
            yield numbers, source if len(source) <= _MAX_SOURCE_CHARS else needle
            # In a file of like lines, a very long quote would be found again at every line within itself.
            passed = first if last - first < _MOST_OVERLAPPING_LINES else last
            start = self._text.find(needle, self._ends[passed])

    def holding(self, source: str) -> list[range]:
        """The places where these very lines are, and not merely a longer line that contains them."""
        return [numbers for numbers, found in self.find(source) if found == source]
