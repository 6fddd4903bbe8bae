"""Find quoted code in the files that a reviewer saw, whatever the spacing."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from msgspec import Struct

from crossreview_hooks.change.records import SUBMODULE, FileChange, Line, names_of
from crossreview_hooks.text import digest, visible
from crossreview_hooks.view.blobs import FileVersion
from crossreview_hooks.view.view import View

_MAX_SOURCE_CHARS = 2000
_CONTEXT_LINES = 2
_MOST_OVERLAPPING_LINES = 50


def squeeze(text: str) -> str:
    """The text as a reviewer saw it, without spacing."""
    return visible("".join(text.split()))


class Occurrence(NamedTuple):
    numbers: range  # of the lines that a quote is on
    source: str  # those whole lines, squeezed


class Lines(Struct, frozen=True):
    """Numbered lines to search, squeezed and joined, so that a quote may run over several of them."""

    numbers: list[int]
    texts: list[str]
    ends: list[int]  # where each line ends in `joined`
    joined: str

    @classmethod
    def of(cls, lines: Iterable[Line]) -> "Lines":
        return cls._numbered((line.number, line.text) for line in lines)

    @classmethod
    def of_text(cls, text: str) -> "Lines":
        return cls._numbered(enumerate(text.split("\n"), 1))

    @classmethod
    def _numbered(cls, lines: Iterable[tuple[int, str]]) -> "Lines":
        numbers, texts = [], []
        for number, text in lines:
            squeezed = squeeze(text)
            if squeezed:
                numbers.append(number)
                texts.append(squeezed)
        return cls(numbers, texts, list(accumulate(map(len, texts))), "".join(texts))

    @property
    def first_line(self) -> str:
        if not self.texts:
            return ""
        return self.texts[0]

    def __contains__(self, quote: str) -> bool:
        needle = squeeze(quote)
        return bool(needle) and needle in self.joined

    def find(self, quote: str) -> Iterator[Occurrence]:
        """At most one for each line on which the quote starts."""
        needle = squeeze(quote)
        if not needle:
            return
        start = self.joined.find(needle)
        while start >= 0:
            first = bisect_right(self.ends, start)
            last = bisect_right(self.ends, start + len(needle) - 1)
            source = self.joined[self.ends[first] - len(self.texts[first]) : self.ends[last]]
            numbers = range(self.numbers[first], max(self.numbers[first], self.numbers[last]) + 1)
            if len(source) > _MAX_SOURCE_CHARS:
                source = needle
            yield Occurrence(numbers, source)
            # In a file of like lines, a very long quote would be found again at every line within itself.
            passed = first if last - first < _MOST_OVERLAPPING_LINES else last
            start = self.joined.find(needle, self.ends[passed])

    def holding(self, source: str) -> list[range]:
        """The places where these very lines are, and not merely a longer line that contains them."""
        return [found.numbers for found in self.find(source) if found.source == source]

    def count(self, source: str) -> int:
        return len(self.holding(source))

    def context(self, numbers: range) -> str:
        """A digest of the lines just above these."""
        end = bisect_left(self.numbers, numbers.start)
        return digest(*self.texts[max(end - _CONTEXT_LINES, 0) : end])[:10]


class MaskedFiles:
    """The files of a change, and behind them those of a tree, as the view shows them. Each is read once."""

    def __init__(self, view: View, tree: str, changed: Iterable[FileChange] = ()) -> None:
        self._view = view
        self._tree = tree
        self.changed = {file.path: file for file in changed}
        self._blobs = {path: file.blob for path, file in self.changed.items()}
        self._lines: dict[FileVersion, Lines] = {}

    @cached_property
    def names(self) -> set[str]:
        """The old and new names of the changed files."""
        return names_of(self.changed.values())

    def blob(self, path: str) -> str | None:
        if path not in self._blobs:
            self._blobs[path] = self._view.blob_at(self._tree, path)
        return self._blobs[path]

    def now(self, path: str) -> Lines:
        file = self.changed.get(path)
        mode = file.mode if file else ""
        return self._read(path, self.blob(path), mode)

    def before(self, path: str) -> Lines:
        """The file as it was at the base."""
        file = self.changed.get(path)
        if file:
            return self.old_side(file)
        return self.now(path)

    def old_side(self, file: FileChange) -> Lines:
        return self._read(file.old_path, file.old_blob, file.old_mode)

    def _read(self, path: str, blob: str | None, mode: str) -> Lines:
        if not blob:
            return Lines.of_text("")
        if mode == SUBMODULE:
            return Lines.of_text(f"Subproject commit {blob}")
        version = FileVersion(path, blob)
        if version not in self._lines:
            self._lines[version] = Lines.of_text(self._view.text_of(version) or "")
        return self._lines[version]
