"""Find which of many word lists and regexes occur in a text, in time linear in the text."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import re2  # type: ignore[import-untyped]

from crossreview_hooks.errors import UsageError

_CAPITALS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ"
_SMALL_LETTERS = _CAPITALS.lower() + bytes(range(128, 256))  # all beyond ASCII counts as small
_DIGITS = b"0123456789"
_IN_IDENTIFIER = _CAPITALS + _SMALL_LETTERS + _DIGITS + b"_-"
_IDENTIFIERS_ONLY = bytes(byte if byte in _IN_IDENTIFIER else ord(" ") for byte in range(256))
_LONGEST_IDENTIFIER = 200  # beyond this it is data, such as base64
_CACHE_SIZE = 65_536
_NOTHING: frozenset[int] = frozenset()


def encode(text: str) -> bytes:
    """Without its NUL bytes, UTF-16 source reads like any other."""
    return text.encode(errors="replace").replace(b"\0", b"")


def identifiers(text: bytes) -> set[bytes]:
    return set(text.translate(_IDENTIFIERS_ONLY).split())


class Words:
    """Numbered word lists. `find_by` is found in `findByName`, and `token` in `TOKENS`. `pay*` is a prefix."""

    def __init__(self, lists: Iterable[Sequence[str]]) -> None:
        self._whole: dict[bytes, set[int]] = defaultdict(set)
        self._prefixes: dict[bytes, set[int]] = defaultdict(set)
        self._openings: set[bytes] = set()  # only these are worth extending by another letter or word
        for number, entries in enumerate(lists):
            for word in _split(" ".join(entries)):
                self._add(word, number)
        self._in_identifier = lru_cache(_CACHE_SIZE)(self._in_identifier_uncached)
        self._in_phrase = lru_cache(_CACHE_SIZE)(self._in_phrase_uncached)

    def find(self, text: bytes) -> set[int]:
        if not (self._whole or self._prefixes):
            return set()
        return set().union(*map(self._in_identifier, identifiers(text)))

    def _add(self, word: str, number: int) -> None:
        key = encode(word).lower().translate(None, b"_-*")
        if len(key) > _LONGEST_IDENTIFIER:
            return  # it could never be found
        if word.endswith("*"):
            self._prefixes[key].add(number)
        else:
            self._whole[key].add(number)
        self._openings.update(key[:end] for end in range(1, len(key)))

    def _in_identifier_uncached(self, identifier: bytes) -> frozenset[int]:
        found = _NOTHING
        unfinished = [b""]  # the runs of parts that end here and may become a word
        for part in _parts(identifier[:_LONGEST_IDENTIFIER]):
            beginnings, unfinished = unfinished, [b""]
            for beginning in beginnings:
                phrase = beginning + part
                numbers = self._in_phrase(phrase)
                if numbers:
                    found |= numbers
                if phrase in self._openings:
                    unfinished.append(phrase)
        return found

    def _in_phrase_uncached(self, phrase: bytes) -> frozenset[int]:
        found = {*self._whole.get(phrase, ()), *self._whole.get(phrase.removesuffix(b"s"), ())}
        for end in range(1, len(phrase) + 1):
            found.update(self._prefixes.get(phrase[:end], ()))
            if phrase[:end] not in self._openings:
                break
        return frozenset(found)


class Regexes:
    """Numbered lists of RE2 expressions, matched in one pass. None can backtrack or cross a line's end."""

    def __init__(self, lists: Iterable[Sequence[str]]) -> None:
        self._set = re2.Set.SearchSet(_options())
        owners: dict[str, set[int]] = defaultdict(set)
        for number, patterns in enumerate(lists):
            for pattern in patterns:
                owners[pattern].add(number)
        self._owners = [*owners.values(), set()]
        try:
            for pattern in owners:
                self._set.Add(encode(f"(?m){pattern}"))
            self._set.Add(r"\A")  # always matches, so that no match at all means that RE2 gave up
            self._set.Compile()
        except re2.error as error:
            raise UsageError("gates: the triggers' regexes are too large together. Simplify them.") from error

    def find(self, text: bytes) -> set[int]:
        if not text:
            return set()
        matched = self._set.Match(text)
        if not matched:  # RE2 gave up, and a gate too many is better than one too few
            matched = range(len(self._owners))
        return set().union(*(self._owners[index] for index in matched))


def regex_fault(pattern: str) -> str | None:
    if not pattern.strip():
        return "a regex is empty"
    try:
        re2.compile(encode(pattern), _options())
    except re2.error as error:
        cause = error.args[0]
        if isinstance(cause, bytes):
            cause = cause.decode(errors="replace")
        return f"`{pattern}` is not an RE2 expression ({cause}). RE2 has no lookaround or backreferences."
    return None


def word_fault(entry: str) -> str | None:
    words = _split(entry)
    if words and all(map(_is_word, words)):
        return None
    return f"`{entry}` is not a word. Words hold letters, digits, `_` and `-`, and may end in `*`; else use `regex`."


def _is_word(word: str) -> bool:
    return word.removesuffix("*").replace("_", "").replace("-", "").isalnum()


def _split(entry: str) -> list[str]:
    return entry.replace(",", " ").split()


def _parts(identifier: bytes) -> list[bytes]:
    """In lower case: `get_userIDs2` is get, user, ids and 2."""
    parts = []
    for rest in identifier.replace(b"-", b"_").split(b"_"):
        if rest.isalpha() and rest.islower():  # by far the commonest case
            parts.append(rest)
            continue
        while rest:
            length = _length_of_first_part(rest)
            parts.append(rest[:length].lower())
            rest = rest[length:]
    return parts


def _length_of_first_part(name: bytes) -> int:
    if name[0] in _DIGITS:
        return len(name) - len(name.lstrip(_DIGITS))
    rest = name.lstrip(_CAPITALS)
    capitals = len(name) - len(rest)
    if capitals and not rest[:1].islower():  # HTTP in HTTP2
        return capitals
    if capitals <= 1:  # user in userName, and User in UserName
        return len(name) - len(rest.lstrip(_SMALL_LETTERS))
    if rest.startswith(b"s") and not rest[1:2].islower():  # IDs in IDsFor
        return capitals + 1
    return capitals - 1  # HTTP in HTTPServer


def _options() -> Any:
    options = re2.Options()
    options.log_errors = False
    options.never_nl = True
    options.never_capture = True
    options.max_mem = 32 * 1024 * 1024
    return options
