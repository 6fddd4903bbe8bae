"""Find every place where any of some values stands, in a time that does not grow with their number."""

from collections.abc import Iterable, Iterator

_FEW = 300  # up to here, a search for each value is quicker than one pass for all
_START = 4  # bytes, which every value must have


class ValueFinder:
    """Build it once, and use it on any number of texts."""

    def __init__(self, values: Iterable[bytes]) -> None:
        self._values = set(values)
        self._lengths: dict[bytes, set[int]] = {}
        for value in self._values:
            self._lengths.setdefault(value[:_START], set()).add(len(value))

    def occurrences(self, data: bytes) -> Iterator[tuple[int, bytes]]:
        """The offset and value of each."""
        if len(self._values) < _FEW:
            return self._value_by_value(data)
        return self._in_one_pass(data)

    def _value_by_value(self, data: bytes) -> Iterator[tuple[int, bytes]]:
        for value in self._values:
            start = data.find(value)
            while start >= 0:
                yield start, value
                start = data.find(value, start + len(value))

    def _in_one_pass(self, data: bytes) -> Iterator[tuple[int, bytes]]:
        for start in range(len(data)):
            for length in self._lengths.get(data[start : start + _START], ()):
                if data[start : start + length] in self._values:
                    yield start, data[start : start + length]
