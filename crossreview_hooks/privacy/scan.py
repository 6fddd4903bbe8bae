"""Find the secrets in some bytes: every detector, on each encoding that text can hide in."""

import binascii
import re
import string
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence

from crossreview_hooks.privacy.assignments import find_assignments
from crossreview_hooks.privacy.fingerprints import fingerprint
from crossreview_hooks.privacy.formats import find_formats
from crossreview_hooks.privacy.hits import MASK, Grade, Hit
from crossreview_hooks.privacy.kingfisher import find_vendor_secrets
from crossreview_hooks.privacy.values import Match, is_random

Detector = Callable[[bytes], Iterator[Match]]
OWN_DETECTORS = (find_formats, find_assignments)
DETECTORS = (find_formats, find_vendor_secrets, find_assignments)  # where several agree, the first gives the label

_WIDE_TEXT = re.compile(rb"\0(?:[ -~]\0{1,3}){8}")
# With every base64 character turned into "a", a run starts with a literal, which Python finds fast.
_ALPHABET = f"{string.ascii_letters}{string.digits}+/".encode()
_BASE64_SHAPE = bytes.maketrans(_ALPHABET, b"a" * len(_ALPHABET))
_BASE64_RUN = re.compile(b"a" * 24 + rb"a*+(?:(?<=a{60})(?<!a{77})\r?\n *a++(?=={0,2}(?:[\"'\r\n]|$)))*={0,2}")
_TEXT = re.compile(rb"[^\0-\x08\x0e-\x1f\x7f]*")
_WORDS = re.compile(rb"\d+|[A-Z_.-]+|(?:[A-Z]?[a-z]{2,}+|[_.-])+")
_ALLOW = re.compile(
    rb"(?:gitleaks|betterleaks):allow|kingfisher:ignore|pragma: ?(?:allow|white)list[ -](nextline[ -])?secret"
)


def scan(data: bytes, key: bytes, detectors: Sequence[Detector] = DETECTORS) -> list[Hit]:
    """The places to mask, in order and without overlap."""
    hits = _scan_text(data.replace(b"\0", b" "), key, detectors)
    if b"\0" in data and _WIDE_TEXT.search(data):
        # UTF-16 and UTF-32 in either byte order, even when appended to a UTF-8 file, read as ASCII without their NULs.
        wide = _widen(data, _scan_text(data.replace(b"\0", b""), key, detectors))
        hits = _merge([*hits, *(hit for hit in wide if 3 * data.count(0, hit.start, hit.end) >= hit.end - hit.start)])
    return hits


def scan_message(message: bytes, key: bytes) -> list[Hit]:
    """As `scan`, but a message with nothing like a token in it does not wait for kingfisher to load."""
    words = re.findall(rb"[\w+=-]{12,}", re.sub(rb"commit [0-9a-f]{40,64}", b"", message))
    return scan(message, key, DETECTORS if any(map(is_random, words)) else OWN_DETECTORS)


def _scan_text(data: bytes, key: bytes, detectors: Sequence[Detector]) -> list[Hit]:
    if b"[MASKED:" in data:
        data = MASK.sub(b"<***********>", data)
    matches = [match for detect in detectors for match in detect(data)]
    matches += _in_base64(data, detectors)
    if not matches:
        return []
    is_allowed = _allowed_places(data)
    # A comment cannot stand inside a private key, so one on its header or footer line counts.
    allowed_keys = {
        match.value
        for match in matches
        if match.label == "private key" and (is_allowed(match.start - 3) or is_allowed(match.end + 3))
    }
    hits = [
        Hit(start, end, fingerprint(value, key), label, grade, is_allowed(start) or value in allowed_keys)
        for start, end, label, grade, value in matches
    ]
    return _merge([*_merge(hits), *_repeats(data, matches, key)])


def _in_base64(data: bytes, detectors: Sequence[Detector]) -> Iterator[Match]:
    for run in _BASE64_RUN.finditer(data.translate(_BASE64_SHAPE)):
        start = run.start() + (data[max(run.start() - 1, 0) : run.start() + 1] == b"\\n")
        encoded = re.sub(rb"[^A-Za-z0-9+/]", b"", data[start : run.end()])
        decoded = binascii.a2b_base64(encoded[: len(encoded) - (len(encoded) % 4 == 1)] + b"==")
        if decoded[:18].isascii() and _TEXT.fullmatch(decoded[:60]):
            inner = [match for detect in detectors for match in detect(decoded) if match.grade >= Grade.LIKELY]
            if inner:
                best = max(inner, key=lambda match: match.grade)
                values = b"".join(dict.fromkeys(match.value for match in inner))
                yield Match(start, run.end(), f"{best.label} in base64", best.grade, values)


def _repeats(data: bytes, matches: Sequence[Match], key: bytes) -> Iterator[Hit]:
    """Wherever else the values stand. A mere word counts only between quotes, since it may also be an identifier."""
    texts = {data[match.start : match.end]: match for match in sorted(matches, key=lambda match: match.grade)}
    for start, text in _occurrences(data, [text for text in texts if len(text) >= 4]):
        match, end = texts[text], start + len(text)
        before, after = data[max(start - 1, 0) : start], data[end : end + 1]
        word = _WORDS.fullmatch(text)
        if (match.grade >= Grade.LIKELY and len(text) >= 8) or (len(text) >= 16 and not word):
            same = True
        elif word:
            same = before + after in (b'""', b"''") and not re.match(rb"\s*(?::|=>|\])", data[end + 1 : end + 4])
            same &= text.lower() not in (b"password", b"pass", b"secret", b"token")
        else:
            same = not re.search(rb"\w", before + after)
        if same:
            yield Hit(start, end, fingerprint(match.value, key), match.label, Grade.DUMMY, False)


def _occurrences(data: bytes, texts: Sequence[bytes]) -> Iterator[tuple[int, bytes]]:
    if len(texts) < 300:
        for text in texts:
            start = -1
            while (start := data.find(text, start + 1)) >= 0:
                yield start, text
        return
    # One pass for all of them, so that a file full of secrets does not take quadratic time.
    wanted, lengths = set(texts), dict[bytes, set[int]]()
    for text in texts:
        lengths.setdefault(text[-4:], set()).add(len(text))
    for end in range(4, len(data) + 1):
        for length in lengths.get(data[end - 4 : end], ()):
            if length <= end and data[end - length : end] in wanted:
                yield end - length, data[end - length : end]


def _allowed_places(data: bytes) -> Callable[[int], bool]:
    """Whether an inline comment clears the line that an offset is on."""
    edges: list[int] = []
    if _ALLOW.search(data):
        start, cleared = 0, False
        for line in data.splitlines(keepends=True):
            comment = _ALLOW.search(line)
            if cleared or (comment and not comment[1]):
                edges += (start, start + len(line))
            start, cleared = start + len(line), bool(comment and comment[1])
    return lambda offset: bisect_right(edges, offset) % 2 == 1


def _merge(hits: Sequence[Hit]) -> list[Hit]:
    """Join the hits that overlap. The most certain of them names the whole."""
    merged: list[Hit] = []
    for hit in sorted(hits, key=lambda hit: hit.start):
        if merged and hit.start < merged[-1].end:
            last = merged.pop()
            hit = max(last, hit, key=lambda one: one.grade)._replace(start=last.start, end=max(last.end, hit.end))
        merged.append(hit)
    return merged


def _widen(data: bytes, hits: Sequence[Hit]) -> Iterator[Hit]:
    """Turn offsets in the text without its NULs into offsets in the text."""
    position = seen = 0

    def after(count: int) -> int:
        nonlocal position, seen
        while seen < count:
            step = count - seen
            seen += step - data.count(0, position, position + step)
            position += step
        return position

    for hit in hits:
        yield hit._replace(start=after(hit.start + 1) - 1, end=after(hit.end))
