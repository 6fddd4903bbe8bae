"""Find which of many word lists and regexes occur in a text, in time linear in the text."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from crossreview_hooks.errors import UsageError

_PART = re.compile(rb"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z\x80-\xff]+|[0-9]+")
_IDENTIFIERS_ONLY = bytes(byte if byte > 127 or chr(byte).isalnum() or byte in b"_-" else 32 for byte in range(256))
_LONGEST_IDENTIFIER = 200  # beyond this it is data, such as base64
_NOTHING: frozenset[int] = frozenset()


def encode(text: str) -> bytes:
    """Without its NUL bytes, UTF-16 source reads like any other."""
    return text.encode(errors="replace").replace(b"\0", b"")


class Words:
    """Numbered word lists. `find_by` is found in `findByName`, and `token` in `TOKENS`. `pay*` is a prefix."""

    def __init__(self, lists: Iterable[Sequence[str]]) -> None:
        self._whole: dict[bytes, set[int]] = defaultdict(set)
        self._prefixes: dict[bytes, set[int]] = defaultdict(set)
        for number, entries in enumerate(lists):
            for word in _split(" ".join(entries)):
                key = encode(word).lower().translate(None, b"_-*")
                (self._prefixes if word.endswith("*") else self._whole)[key].add(number)
        # Only these are worth extending by another letter or word.
        self._openings = {key[:end] for key in (*self._whole, *self._prefixes) for end in range(1, len(key))}
        self._in_identifier = lru_cache(1 << 16)(self._in_identifier_uncached)
        self._in_phrase = lru_cache(1 << 16)(self._in_phrase_uncached)

    def find(self, text: bytes) -> set[int]:
        return set().union(*map(self._in_identifier, set(text.translate(_IDENTIFIERS_ONLY).split())))

    def _in_identifier_uncached(self, identifier: bytes) -> frozenset[int]:
        found = _NOTHING
        phrases: list[bytes] = []
        for part in _PART.findall(identifier[:_LONGEST_IDENTIFIER]):
            part = part.lower()
            phrases = [phrase + part for phrase in phrases if phrase in self._openings]
            phrases.append(part)
            for phrase in phrases:
                if numbers := self._in_phrase(phrase):
                    found |= numbers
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
        import re2  # type: ignore[import-untyped]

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
        matches = (self._set.Match(text) or range(len(self._owners))) if text else ()
        return set().union(*(self._owners[index] for index in matches))


def regex_fault(pattern: str) -> str | None:
    import re2

    try:
        re2.compile(encode(pattern), _options())
    except re2.error as error:
        cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error.args[0]
        return f"`{pattern}` is not an RE2 expression ({cause}). RE2 has no lookaround or backreferences."
    return None if pattern.strip() else "a regex is empty"


def word_fault(entry: str) -> str | None:
    if (words := _split(entry)) and all(re.fullmatch(r"[_-]*[^\W_][\w-]*\*?", word) for word in words):
        return None
    return f"`{entry}` is not a word. Words hold letters, digits, `_` and `-`, and may end in `*`; else use `regex`."


def _split(entry: str) -> list[str]:
    return entry.replace(",", " ").split()


def _options() -> Any:
    import re2

    options = re2.Options()
    options.log_errors = False
    options.never_nl = options.never_capture = True
    options.max_mem = 32 << 20
    return options
