"""Small text helpers shared by prompts and reports."""

import hashlib
from collections.abc import Iterable
from datetime import datetime

HEADLINE = "crossreview · "  # begins a report, and each headline of progress

# C0 and C1 controls other than tab and newline, line separators, and bidirectional overrides.
_UNSAFE = (*range(0x09), *range(0x0B, 0x20), *range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A))
_DIRECTION_MARKS = (0x061C, 0x200E, 0x200F)
_SPELLINGS = {chr(code): ascii(chr(code)).strip("'") for code in (*_UNSAFE, *_DIRECTION_MARKS)}
_EMPTY_TREES = ("4b825dc6", "6ef19b41")  # how its id begins, under SHA-1 and SHA-256


def visible(text: str) -> str:
    """Spell out the characters that would act on a terminal or hide what follows them, and lone surrogates."""
    if text.replace("\n", " ").replace("\t", " ").isprintable():
        return text
    for character, spelling in _SPELLINGS.items():
        if character in text:  # far quicker than a `replace` that finds nothing
            text = text.replace(character, spelling)
    return text.encode("utf-8", "backslashreplace").decode()


def one_line(text: str) -> str:
    """As `visible`, for a name or title that must not start a line of its own."""
    if text.isprintable():
        return text
    return visible(text).replace("\n", "\\n")


def plural(count: int, noun: str) -> str:
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {noun}s"


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode("utf-8", "backslashreplace")).hexdigest()


def short_range(revisions: str) -> str:
    names = []
    for name in revisions.split(".."):
        if name.startswith(_EMPTY_TREES):  # it stands for "no base", and is recognised only by its whole id
            names.append(name)
        else:
            names.append(name[:12])
    return "..".join(names)


def plain_key(key: object) -> str:
    """A key or a choice in a user's file, whatever its letter case and spacing."""
    return " ".join(str(key).split()).lower()


def typed_ids(words: Iterable[str]) -> tuple[str, ...]:
    """Findings' ids as the ledger spells them, each once."""
    return tuple(dict.fromkeys(one_line(word.strip().lower()) for word in words))


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def local_time(seconds: float) -> datetime:
    return datetime.fromtimestamp(int(seconds)).astimezone()
