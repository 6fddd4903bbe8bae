"""Tell text that a machine drew at random from code and words.

`followers.txt` lists, for each pair of characters, those that follow it in real code, and how rarely. A rare one is a
surprise. Random text is full of surprises, where names, routes and rules have few.
"""

import string
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from crossreview_hooks.regex import Regex

FOLLOWERS_FILE = Path(__file__).with_name("followers.txt")  # written by scripts/count_followers.py
UUID = rb"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"

Span = tuple[int, int]

# Scores are in bits: 20 means that chance explains the text a million times better than an author does.
_MOST_BITS = 12
_UNSEEN_BITS = 2
_RANDOM_WORD = 17
_RANDOM_WITH_PUNCTUATION = 27  # dense code is surprising too
_READABLE = -8
_SHORTEST = 12
_SHORTEST_HEX = 16
_SHORTEST_NUMBER = 24  # more digits than any 64-bit constant has
_ENOUGH_TO_JUDGE = 200


def only(wanted: str) -> bytes:
    """A table for `bytes.translate` that turns every other byte into a space."""
    return bytes(byte if chr(byte) in wanted else ord(" ") for byte in range(256))


_ONLY_ALPHANUMERIC = only(string.ascii_letters + string.digits)
_ONLY_PRINTABLE = only(string.ascii_letters + string.digits + string.punctuation)
_ONLY_HEX = only(string.hexdigits)
_FOLD = bytes.maketrans(b"123456789\"'`", b"000000000   ")
_HEX_DIGITS = b"0123456789abcdefABCDEF"
_KEY_PUNCTUATION = b"+/_-="
_STRING_EDGE = Regex(rb"""(?:^\w?|[(\[{=,:>]\w?|^-\w)(\\?["'`])|(\\?["'`])(?:[,;:)\]}>]|$)""")
_UUID = Regex(UUID)
_PLAIN_WORD = Regex(rb"(?:[A-Za-z][a-z]{2,}|[A-Z]{3,})\d{0,3}")
_FILE_NAME = Regex(rb"[(\[`]?[\w./@+-]+\.[a-z][a-z0-9]{0,4}(?::\d+)?[:,.;)\]`]*")
_ABBREVIATION = Regex(rb"\d*(?:[A-Z]+|[A-Z]?[a-z]+)\d*|[a-z]+\d+[a-z]+\d*|(?:[A-Z][a-z]{2,})+[A-Z]*")
_LONGEST_ABBREVIATION = 10
_SETTING_NAME = Regex(rb"((?:-*[a-z]{2}[a-z_.-]*|[A-Z]{2}[A-Z_]*)=)[^=]")
# What the reviewer must be able to read, dense as it is.
_PATTERN = Regex(
    rb"a-z|A-Z|0-9|a-f|\(\?[:=!<P]|\\[dws][+*{]|\[\^.*\][+*]"  # a regular expression
    rb"|%Y.?%m|%H:%M|[Yy]{4}.?MM"  # a date format
    rb"|![ae]NULL|:!\w+:!"  # a list of ciphers
)
# Escapes spell ordinary text, and part a value from the line or colour before it. Numeric constants stay as well.
_ESCAPES = Regex(
    rb"\\[nrt]|(?:\\+u[0-9a-fA-F]{4})+|(?:\\+x[0-9a-fA-F]{2})+|(?:%[0-9A-F]{2}){2,}|\x1b\[[0-9;]*m"
    rb"|\b0x[0-9a-fA-F]{1,16}\b|\b\d+\.\d{6,}(?:[eE][-+]?\d+)?\b"
)


class _Piece(NamedTuple):
    """A run of letters and digits."""

    start: int
    end: int
    score: float
    joint: float  # the score of the punctuation before it


def is_random(value: bytes) -> bool:
    """Whether a value, taken whole, is more likely drawn than written."""
    return len(value) >= 8 and randomness(value) >= 8


def is_generated(value: bytes) -> bool:
    """Whether a value is random beyond doubt, even if its punctuation happens to look like code."""
    return len(value) >= _SHORTEST and randomness(value) >= _RANDOM_WITH_PUNCTUATION


def randomness(value: bytes) -> float:
    """The score of a value, or that of the random part of one such as `shop-production-key-…`."""
    value = value[:_ENOUGH_TO_JUDGE]
    if b" " in value or b"\n" in value or not value.isascii():
        return 0
    digits = value.replace(b"-", b"")
    if _is_random_hex(digits):
        return 3 * len(digits)
    pieces = _pieces(value)
    whole = sum(piece.score + piece.joint for piece in pieces)
    long_scores = [piece.score for piece in pieces if piece.end - piece.start >= _SHORTEST_HEX]
    return max([whole, *long_scores])


def is_patterned(value: bytes) -> bool:
    """Whether someone made this up by counting or repeating, as in `0123456789abcdef` and `a1b2c3d4e5f6`."""
    value = value[:_ENOUGH_TO_JUDGE]
    if len(set(value)) < 5:
        return True
    for gap in (1, 2):
        steps = [later - earlier for earlier, later in zip(value, value[gap:], strict=False)]
        if any(steps.count(step) > 0.55 * len(steps) for step in (-1, 0, 1)):
            return True
    triples = set(zip(value, value[1:], value[2:], strict=False))
    return len(triples) < 0.55 * (len(value) - 2)


def random_spans(data: bytes) -> Iterator[Span]:
    """Where random values stand, whatever they are called. Spans may overlap."""
    for found in _UUID.finditer(data):
        if not is_patterned(found.group().replace(b"-", b"")):
            yield found.span()
    data = _ESCAPES.sub(lambda found: b" " * len(found.group()), data)
    # String methods, since a call of RE2 for each word would take most of the scan's time.
    text = b" " + data.translate(_ONLY_PRINTABLE) + b" "
    position = 0
    for chunk in text.split():
        if len(chunk) < _SHORTEST:
            continue
        spans = _remembered_spans(chunk) if len(chunk) < _ENOUGH_TO_JUDGE else _spans_in_chunk(chunk)
        if spans:
            offset = text.index(b" " + chunk + b" ", position)
            position = offset + len(chunk)
            yield from ((offset + start, offset + end) for start, end in spans)


def folded(text: bytes) -> bytes:
    """Text as the table knows it: all digits are alike, and a quote begins a new word."""
    return text.translate(_FOLD)


def _spans_in_chunk(chunk: bytes) -> list[Span]:
    """A chunk is text without spaces. Its first kind of quote divides it, and any other kind may be in a password."""
    if not _has_surprising_stretch(chunk):
        return []
    delimiter = b" "
    quote = _STRING_EDGE.search(chunk)
    if quote:
        delimiter = quote.group(1) or quote.group(2)
    parts = chunk.replace(b"\\" + delimiter, b"\\ ").split(delimiter)
    spans = []
    offset = 0
    for number, part in enumerate(parts):
        setting = _SETTING_NAME.match(part)
        name = b""
        if setting and _is_a_name(setting.group(1)):
            name = setting.group(1)
        if len(part) - len(name) >= _SHORTEST:
            is_literal = 0 < number < len(parts) - 1
            for start, end in _spans_in_part(part[len(name) :], is_literal):
                spans.append((offset + len(name) + start, offset + len(name) + end))
        offset += len(part) + len(delimiter)
    return spans


_remembered_spans = lru_cache(maxsize=50_000)(_spans_in_chunk)


def _is_a_name(text: bytes) -> bool:
    """Names in capitals are too varied for the table."""
    if text.isupper():
        return randomness(text) < _RANDOM_WORD
    return randomness(text) < 0


def _has_surprising_stretch(chunk: bytes) -> bool:
    """A quick test that nearly all code fails."""
    if max(map(len, chunk.translate(_ONLY_HEX).split()), default=0) >= _SHORTEST_HEX:
        return True
    total = 0.0
    for score in _scores(chunk):
        if total < 0:
            total = 0
        total += score
        if total >= _RANDOM_WORD:
            return True
    return False


def _spans_in_part(part: bytes, is_literal: bool) -> Iterator[Span]:
    pieces = _pieces(part)
    if _is_a_written_file_name(part, pieces):
        return
    if is_literal and not _PATTERN.search(part) and _is_password_like(part, pieces):
        yield 0, len(part)
        return
    groups = list(_random_groups(part, pieces))
    for number, group in enumerate(groups):
        earliest = groups[number - 1].stop if number else 0
        latest = groups[number + 1].start if number + 1 < len(groups) else len(pieces)
        first = group.start - _doubtful_count(pieces[group.start], pieces[earliest : group.start][::-1])
        last = group.stop - 1 + _doubtful_count(pieces[group.stop - 1], pieces[group.stop : latest])
        if is_literal and first == 0 and last == len(pieces) - 1:
            yield 0, len(part)
        else:
            yield _exact_span(part, pieces[first].start, pieces[last].end)


def _is_a_written_file_name(part: bytes, pieces: Sequence[_Piece]) -> bool:
    """The abbreviations in a name such as `ADR-0012-JWT.md` or `lang/zh_CN/errors.php` add up to a great surprise."""
    if not _FILE_NAME.fullmatch(part):
        return False
    surprising = [part[piece.start : piece.end] for piece in pieces if piece.score > 0]
    return all(len(word) <= _LONGEST_ABBREVIATION and _ABBREVIATION.fullmatch(word) for word in surprising)


def _is_password_like(literal: bytes, pieces: Sequence[_Piece]) -> bool:
    """A short string of both cases and punctuation, with no word in it, has too few letters to prove itself random."""
    if len(literal) > 32 or literal.islower() or literal.isupper() or any(piece.score < -4 for piece in pieces):
        return False
    return len(pieces) > 1 and sum(_scores(literal)) >= _RANDOM_WITH_PUNCTUATION and not is_patterned(literal)


def _random_groups(part: bytes, pieces: Sequence[_Piece]) -> Iterator[range]:
    """Where a group is not random as a whole, one of its pieces still may be."""
    is_pattern = _PATTERN.search(part)
    for group in _surprising_groups(pieces):
        if not is_pattern and _is_random_group(part, pieces[group.start : group.stop]):
            yield group
            continue
        for number in group:
            if pieces[number].score >= _RANDOM_WORD and _is_random_group(part, [pieces[number]]):
                yield range(number, number + 1)


def _surprising_groups(pieces: Sequence[_Piece]) -> Iterator[range]:
    """Runs of pieces, each from where the running score starts to rise to where it peaks."""
    first = last = 0
    total = peak = 0.0
    for number, piece in enumerate(pieces):
        if total <= 0 or total <= peak + 2 * _READABLE:
            if peak:
                yield range(first, last + 1)
            first = number
            total = peak = 0
        else:
            total += piece.joint
        total += piece.score
        if total > peak:
            peak = total
            last = number
    if peak:
        yield range(first, last + 1)


def _is_random_group(part: bytes, pieces: Sequence[_Piece]) -> bool:
    text = part[pieces[0].start : pieces[-1].end]
    owner, _, name = text.partition(b"/")
    if owner == name:  # as many repositories are called. Saying it again adds no surprise.
        return _is_random_group(part, pieces[: len(pieces) // 2])
    score = sum(piece.score + piece.joint for piece in pieces) - pieces[0].joint
    if len(pieces) > 1:
        # Whatever draws punctuation also draws both cases and digits, so a plain word counts against it.
        words = [part[piece.start : piece.end] for piece in pieces]
        score -= sum(min(len(word) - 1, 8) for word in words if _PLAIN_WORD.fullmatch(word))
    if text.translate(None, _KEY_PUNCTUATION).isalnum():
        needed = max(_RANDOM_WORD, 0.6 * min(len(text), 100))
    elif text.islower() or text.isupper():  # as arithmetic is
        needed = max(2 * _RANDOM_WITH_PUNCTUATION, 1.8 * min(len(text), 100))
    else:
        needed = max(_RANDOM_WITH_PUNCTUATION, 0.8 * min(len(text), 100))
    if len(text) < _SHORTEST:
        needed += 16
    return score >= needed and not is_patterned(text)


def _doubtful_count(edge: _Piece, neighbours: Sequence[_Piece]) -> int:
    """How many of the pieces beside a random value may be part of it. Unless they are clearly readable, all are."""
    readable = _READABLE
    if edge.end - edge.start >= 20:  # so long a run without punctuation is likely to be all of its value
        readable = -1
    count = 0
    total = generous = best = 0.0
    for number, piece in enumerate(neighbours, 1):
        total += piece.score
        if total <= readable:
            return count
        generous += piece.score + piece.end - piece.start
        if generous > best:
            best = generous
            count = number
    return len(neighbours)


def _exact_span(part: bytes, start: int, end: int) -> Span:
    """With base64's padding, and without the second half of an escape."""
    if part[max(start - 1, 0) : start] == b"\\":
        start += 1
    for padding in (b"==", b"="):
        if part.startswith(padding, end) and not part[end + len(padding) : end + len(padding) + 1].isalnum():
            return start, end + len(padding)
    return start, end


def _pieces(text: bytes) -> list[_Piece]:
    scores = _scores(text)
    pieces = []
    start = 0
    previous_end = 0
    for word in text.translate(_ONLY_ALPHANUMERIC).split(b" "):
        end = start + len(word)
        if word:
            score = sum(scores[start:end])
            digits = word.removeprefix(b"0x")
            if _is_random_hex(digits):
                score = 3 * len(digits)
            elif not digits.translate(None, _HEX_DIGITS):  # a number, a colour or a short commit id
                score = min(score, 0)
            pieces.append(_Piece(start, end, score, sum(scores[previous_end:start])))
            previous_end = end
        start = end + 1
    return pieces


def _is_random_hex(word: bytes) -> bool:
    shortest = _SHORTEST_NUMBER if word.isdigit() else _SHORTEST_HEX
    return len(word) >= shortest and not word.translate(None, _HEX_DIGITS) and not is_patterned(word)


def _scores(text: bytes) -> list[float]:
    padded = b"  " + folded(text)
    return list(map(_score, padded, padded[1:], padded[2:]))


@lru_cache(maxsize=100_000)
def _score(first: int, second: int, third: int) -> float:
    """How many bits more it takes to spell the third character in code than in random text."""
    triple = bytes((first, second, third))
    character = triple[2:]
    if character == b" ":
        return 0
    bits_in_code = min(_cost(triple[:2], character), _MOST_BITS)
    if character.isdigit():
        bits_by_chance = 2.5
    elif not character.isalpha():
        bits_by_chance = 6.5
    elif triple.islower() or triple.isupper():
        bits_by_chance = 5
    else:
        bits_by_chance = 6
    return bits_in_code - bits_by_chance


def _cost(context: bytes, character: bytes) -> int:
    """In bits. A character that was never seen after the pair is judged by the one before it alone."""
    if not context:
        return _MOST_BITS
    followers, _, costs = _row_for(context).partition(b"\t")
    position = followers.find(character)
    if position >= 0:
        return int(costs[position : position + 1], 16)
    surprise = _UNSEEN_BITS
    if len(followers) > 20:  # the pair is well known
        surprise *= 2
    return _cost(context[1:], character) + surprise


def _row_for(context: bytes) -> bytes:
    """By bisection, since every command looks up a few rows, and a dictionary of them all takes 3 ms to build."""
    rows = _rows()
    start = context + b"\t"
    position = bisect_left(rows, start)
    if position < len(rows) and rows[position].startswith(start):
        return rows[position].removeprefix(start)
    return b""


@cache
def _rows() -> list[bytes]:
    return sorted(FOLLOWERS_FILE.read_bytes().splitlines())
