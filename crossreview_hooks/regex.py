"""Regular expressions that cannot backtrack, so that no diff, reply or file can make one hang.

They run on RE2, which has no lookaround, backreferences or verbose mode. Its `\\w`, `\\d`, `\\s` and `\\b` know only
ASCII, and its `$` does not match before a final newline. Walk along a text only with a pattern that cannot match
the empty string, since RE2's wrapper reports such a match twice.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, AnyStr, Generic, cast

import re2  # type: ignore[import-untyped]

if TYPE_CHECKING:
    from re import Match, Pattern  # noqa: TID251

# What Python takes for `\s` and `\w` in any script. They go inside square brackets.
SPACE = r"\t-\r\x1c-\x1f\x85\pZ"
WORD = r"\pL\pN_"  # each use takes about a millisecond to compile

# Python spells a byte that is not UTF-8 as a lone surrogate, which RE2 cannot be given.
_SURROGATES = dict.fromkeys(range(0xD800, 0xE000), "\ufffd")


class Regex(Generic[AnyStr]):
    """A pattern for text or for bytes. It is compiled when first used, so defining one adds nothing to start-up."""

    def __init__(self, pattern: AnyStr, *, megabytes: int = 8) -> None:
        """RE2 turns to a far slower method when a pattern with long repeats needs more than these `megabytes`."""
        self.pattern: AnyStr = pattern
        self._megabytes = megabytes

    def search(self, text: AnyStr, start: int = 0, end: int | None = None) -> "Match[AnyStr] | None":
        return self._compiled.search(_matchable(text), start, _or_length(end, text))

    def match(self, text: AnyStr, start: int = 0, end: int | None = None) -> "Match[AnyStr] | None":
        return self._compiled.match(_matchable(text), start, _or_length(end, text))

    def fullmatch(self, text: AnyStr, start: int = 0, end: int | None = None) -> "Match[AnyStr] | None":
        return self._compiled.fullmatch(_matchable(text), start, _or_length(end, text))

    def finditer(self, text: AnyStr, start: int = 0, end: int | None = None) -> "Iterator[Match[AnyStr]]":
        """Use this to walk along a `str`. Each call of `search` encodes the whole text again."""
        return self._compiled.finditer(_matchable(text), start, _or_length(end, text))

    def findall(self, text: AnyStr) -> list[Any]:
        return self._compiled.findall(_matchable(text))

    def split(self, text: AnyStr) -> list[AnyStr]:
        return self._compiled.split(_matchable(text))

    def sub(self, replacement: "AnyStr | Callable[[Match[AnyStr]], AnyStr]", text: AnyStr) -> AnyStr:
        """Replace every match. A replacement that is not a function is taken literally."""
        pieces = []
        position = 0
        for match in self.finditer(text):
            pieces.append(text[position : match.start()])
            if callable(replacement):
                pieces.append(replacement(match))
            else:
                pieces.append(replacement)
            position = match.end()
        pieces.append(text[position:])
        return text[:0].join(pieces)

    @cached_property
    def _compiled(self) -> "Pattern[AnyStr]":
        options = re2.Options()
        options.log_errors = False
        options.max_mem = self._megabytes << 20
        if isinstance(self.pattern, bytes):
            options.encoding = re2.Options.Encoding.LATIN1  # so that `.` is any byte
        return cast("Pattern[AnyStr]", re2.compile(self.pattern, options))


def compile_for_lines(pattern: str) -> "Pattern[bytes]":
    """Somebody else's pattern, for UTF-8 text. No match crosses a line break. Raises ValueError if it is not RE2."""
    options = re2.Options()
    options.log_errors = False
    options.never_nl = True
    try:
        return cast("Pattern[bytes]", re2.compile(f"(?m){pattern}".encode(), options))
    except re2.error as error:
        raise ValueError(f"not an RE2 pattern: {error.args[0].decode(errors='replace')}") from error


def escape(text: AnyStr) -> AnyStr:
    """A pattern that matches exactly this text."""
    return cast(AnyStr, re2.escape(_matchable(text)))


def _or_length(end: int | None, text: AnyStr) -> int:
    if end is None:
        return len(text)
    return end


def _matchable(text: AnyStr) -> AnyStr:
    if isinstance(text, bytes) or text.isascii():
        return text
    try:
        text.encode()
    except UnicodeEncodeError:
        return text.translate(_SURROGATES)
    return text
