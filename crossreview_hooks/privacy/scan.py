"""Find the secrets in some bytes, and put masks in their place.

`find_secrets` is sure: it wants a shape, a name or a position, and grades what it finds. `find_masks` is generous: it
adds every value that looks random. Both depend on the bytes alone, and take time in proportion to them.
"""

import binascii
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from crossreview_hooks.privacy.fingerprints import fingerprint, user_key
from crossreview_hooks.privacy.harmless import is_meant_to_be_committed
from crossreview_hooks.privacy.names import find_named_values
from crossreview_hooks.privacy.occurrences import ValueFinder
from crossreview_hooks.privacy.places import find_lone_value, find_placed_values
from crossreview_hooks.privacy.randomness import UUID, is_generated, random_spans, randomness
from crossreview_hooks.privacy.spelling import spelt_spans, spelt_texts
from crossreview_hooks.privacy.tokens import find_common_tokens, find_key_store, find_private_keys, find_with_kingfisher
from crossreview_hooks.privacy.values import BLANK_MASK, JWT, KEY, PRIVATE_KEY, WHOLE_FILE, Grade, Match
from crossreview_hooks.regex import Regex

MASK = Regex(rb"\[MASKED:[0-9a-f]{4}\]")

Detector = Callable[[bytes], Iterator[Match]]
# Where several agree, the first names the secret.
_OWN_DETECTORS = (find_common_tokens, find_private_keys, find_placed_values, find_named_values)
_ALL_DETECTORS = (find_common_tokens, find_private_keys, find_with_kingfisher, find_placed_values, find_named_values)

_WIDE_TEXT = Regex(rb"\x00(?:[ -~]\x00{1,3}){8}")
_BASE64_RUN = Regex(rb"(?:[A-Za-z0-9+/]{60,76}\r?\n *)+[A-Za-z0-9+/]*={0,2}|[A-Za-z0-9+/]{24,}={0,2}")
_TEXT = Regex(rb"[\t\n\r -~]{18}[^\x00-\x08\x0e-\x1f\x7f]*")
_ALLOW_COMMENT = Regex(
    rb"(?:gitleaks|betterleaks):allow|kingfisher:ignore|pragma: ?(?:allow|white)list[ -](nextline[ -])?secret"
)
_WORDS = Regex(rb"\d+|[A-Z_.-]+|(?:[A-Z]?[a-z]{2,}|[_.-])+")
_AFTER_A_KEY = Regex(rb"\s*(?::|=>|\])")
_LEFT_OVER = Regex(rb"[^ ,;:][^ ]{4,}[^ ,;:]")
_LINE_OF_TEXT = Regex(rb"[^\r\n ][^\r\n]*")

# Identifiers that a reviewer needs to read, and what must stand before them on their line.
_IDENTIFIER = Regex(UUID + rb"|\b[0-9a-fA-F]{16,128}\b|\b(?:sha\d+-|h1:)[A-Za-z0-9+/]{27,88}=*")
_DIGEST_NAME = Regex(rb"(?i)(?:sha-?\d*|md5|hash|digest|sum|commits?|\brev|revision|\bref|\boid|etag)\W{0,8}$")
_ID_NAME = Regex(rb"(?:(?:\b|_)(?i:id|uuid|guid)s?|[a-z](?:Id|ID|Uuid|Guid|UUID)s?|(?i:guid|uuid)\W\w+)\W{0,8}$")
_ID_IN_MESSAGE = Regex(UUID + rb"|\b(?:[0-9a-f]{64}|[0-9a-f]{40}|[0-9a-f]{16}|\d{24,})\b")


class Hit(NamedTuple):
    start: int
    end: int
    fingerprint: str  # equal for equal secrets
    rule: str
    grade: Grade
    allowed: bool  # by an inline comment


def find_secrets(data: bytes) -> list[Hit]:
    """What a shape, a name or a position shows to be a secret, in order and without overlap."""
    key_store = list(find_key_store(data))
    if key_store:
        return _hits(data, key_store)
    return _in_every_width(data, lambda text: _hits(text, _matches_in_file(text)))


def find_secrets_in_message(message: bytes) -> list[Hit]:
    """As `find_secrets`, but a message with nothing like a token in it does not wait for kingfisher to load."""
    has_token = any(random_spans(_blanked(message, _identifiers_in_message(message))))
    detectors = _ALL_DETECTORS if has_token else _OWN_DETECTORS
    return _hits(message, _matches(message, detectors))


def find_secrets_in_settings(data: bytes) -> list[Hit]:
    """Those that a name or a position shows. A vendor's token needs neither to be masked, so kingfisher is spared."""
    return _hits(data, _plain_matches(data, (find_placed_values, find_named_values)))


def find_masks(data: bytes) -> list[Hit]:
    """Every place in a file that is to be masked, in order and without overlap."""

    def in_text(text: bytes) -> list[Hit]:
        matches = [match for match in _matches_in_file(text) if match.rule != WHOLE_FILE or match.grade >= Grade.LIKELY]
        return _with_random_values(text, matches, _identifiers_in_file(text))

    return _in_every_width(data, in_text)


def find_masks_in_message(message: bytes) -> list[Hit]:
    """The same for other text. It needs no kingfisher, since a vendor's token is also a random value."""
    text = _without_masks(message.replace(b"\0", b"\n"))
    return _with_random_values(text, _matches(text, _OWN_DETECTORS), _identifiers_in_message(text))


def find_repeats(data: bytes, values: Mapping[bytes, Hit], finder: ValueFinder) -> list[Hit]:
    """The places of secrets that were found in other files, in order and without overlap. `finder` finds them."""
    if not values:
        return []
    text = _without_masks(data)
    hits = []
    for start, value in finder.occurrences(text):
        if _is_the_same_secret(text, start, value, values[value].grade):
            hits.append(values[value]._replace(start=start, end=start + len(value)))
    return without_overlap(hits)


def is_worth_searching_for(value: bytes) -> bool:
    """A long random value is not, since it is masked wherever it is, unless it can pass for a UUID or a digest."""
    if not 4 <= len(value) <= 64:
        return False
    return len(value) < 20 or len(value) in (36, 40, 64) or not is_generated(value)


def is_words(value: bytes) -> bool:
    return bool(_WORDS.fullmatch(value))


def mask_for(secret_fingerprint: str) -> str:
    return f"[MASKED:{secret_fingerprint[:4]}]"


def apply_masks(data: bytes, hits: Sequence[Hit]) -> bytes:
    """Line breaks and indentation stay, and in UTF-16 or UTF-32 the mask is written in that encoding."""
    parts = []
    position = 0
    for hit in hits:
        secret = data[hit.start : hit.end]
        masked = _LINE_OF_TEXT.sub(mask_for(hit.fingerprint).encode(), secret.replace(b"\0", b""))
        if b"\0" in secret:
            width = 4 if b"\0\0\0" in secret else 2
            masked = bytes(width - 1).join(bytes([byte]) for byte in masked)
            masked += bytes((len(secret) - len(masked)) % width)
        parts += [data[position : hit.start], masked]
        position = hit.end
    parts.append(data[position:])
    return b"".join(parts)


def _in_every_width(data: bytes, find: Callable[[bytes], list[Hit]]) -> list[Hit]:
    """UTF-16 and UTF-32 in either byte order, even when appended to a UTF-8 file, read as ASCII without their NULs."""
    hits = find(_without_masks(data.replace(b"\0", b" ")))
    if b"\0" not in data or not _WIDE_TEXT.search(data):
        return hits
    for hit in _widened(data, find(_without_masks(data.replace(b"\0", b"")))):
        is_wide = 3 * data.count(0, hit.start, hit.end) >= hit.end - hit.start
        if is_wide:
            hits.append(hit)
    return without_overlap(hits)


def _widened(data: bytes, hits: Sequence[Hit]) -> Iterator[Hit]:
    """Turn offsets in the text without its NULs into offsets in the text."""
    position = 0
    seen = 0

    def after(count: int) -> int:
        nonlocal position, seen
        while seen < count:
            step = count - seen
            seen += step - data.count(0, position, position + step)
            position += step
        return position

    for hit in hits:
        yield hit._replace(start=after(hit.start + 1) - 1, end=after(hit.end))


def _without_masks(data: bytes) -> bytes:
    if b"[MASKED:" in data:
        return MASK.sub(BLANK_MASK, data)
    return data


def _matches_in_file(data: bytes) -> list[Match]:
    matches = _matches(data, _ALL_DETECTORS)
    return matches or [_cleared_if_harmless(data, match) for match in find_lone_value(data)]


def _matches(data: bytes, detectors: Sequence[Detector]) -> list[Match]:
    matches = _plain_matches(data, detectors)
    for start, end, text in chain(_texts_in_base64(data), spelt_texts(data)):
        inner = [match for match in _plain_matches(text, detectors) if match.grade >= Grade.LIKELY]
        if inner:
            best = max(inner, key=lambda match: match.grade)
            values = b"".join(dict.fromkeys(match.value for match in inner))
            matches.append(Match(start, end, best.rule, best.grade, values))
    return matches


def _plain_matches(data: bytes, detectors: Sequence[Detector]) -> list[Match]:
    matches = [_cleared_if_harmless(data, match) for detect in detectors for match in detect(data)]
    # What is known of a token's shape beats what its name suggests: a tutorial's token is harmless under any name.
    shaped = {(match.start, match.end) for match in matches if match.rule in (JWT, PRIVATE_KEY)}
    return [match for match in matches if match.rule != KEY or (match.start, match.end) not in shaped]


def _cleared_if_harmless(data: bytes, match: Match) -> Match:
    if match.grade > Grade.HARMLESS and match.rule != PRIVATE_KEY and is_meant_to_be_committed(data, match):
        return match._replace(grade=Grade.HARMLESS)
    return match


def _texts_in_base64(data: bytes) -> Iterator[tuple[int, int, bytes]]:
    for run in _BASE64_RUN.finditer(data):
        start, end = run.span()
        if data[max(start - 1, 0) : start + 1] == b"\\n":
            start += 1
        if b"\n" in run.group() and data[end : end + 1] not in b"\"'\r\n":  # the last line is other text
            end = data.rindex(b"\n", start, end)
        encoded = data[start:end].translate(None, b"\r\n =")
        if _TEXT.fullmatch(_from_base64(encoded[:80])):
            yield start, start + len(data[start:end].rstrip()), _from_base64(encoded)


def _from_base64(encoded: bytes) -> bytes:
    if len(encoded) % 4 == 1:  # a last character alone holds no whole byte
        encoded = encoded[:-1]
    return binascii.a2b_base64(encoded + b"==")


def _hits(data: bytes, matches: Sequence[Match]) -> list[Hit]:
    if not matches:
        return []
    is_allowed = _allowed_places(data)
    # A comment cannot stand inside a private key, so one on its header or footer line counts.
    allowed_keys = set()
    for match in matches:
        if match.rule == PRIVATE_KEY and (is_allowed(match.start - 3) or is_allowed(match.end + 3)):
            allowed_keys.add(match.value)
    key = user_key()
    fingerprints = {value: fingerprint(value, key) for value in {match.value for match in matches}}
    hits = []
    for start, end, rule, grade, value in matches:
        hits.append(Hit(start, end, fingerprints[value], rule, grade, is_allowed(start) or value in allowed_keys))
    return without_overlap(hits)


def _allowed_places(data: bytes) -> Callable[[int], bool]:
    """Whether an inline comment clears the line that an offset is on."""
    edges: list[int] = []
    if _ALLOW_COMMENT.search(data):
        start = 0
        is_cleared_from_above = False
        for line in data.splitlines(keepends=True):
            comment = _ALLOW_COMMENT.search(line)
            is_for_next_line = bool(comment and comment.group(1))
            if is_cleared_from_above or (comment and not is_for_next_line):
                edges += [start, start + len(line)]
            start += len(line)
            is_cleared_from_above = is_for_next_line
    return lambda offset: bisect_right(edges, offset) % 2 == 1


def without_overlap(hits: Iterable[Hit]) -> list[Hit]:
    """Join the hits that overlap. The most certain of them names the whole."""
    merged: list[Hit] = []
    for hit in sorted(hits, key=lambda hit: hit.start):
        if merged and hit.start < merged[-1].end:
            last = merged.pop()
            surest = hit if hit.grade > last.grade else last
            hit = surest._replace(start=last.start, end=max(last.end, hit.end))
        merged.append(hit)
    return merged


def _with_random_values(data: bytes, matches: Sequence[Match], identifiers: Iterable[tuple[int, int]]) -> list[Hit]:
    hits = _hits(data, [*matches, *_repeats(data, matches)])
    searched = _blanked(data, identifiers).replace(BLANK_MASK, b" " * len(BLANK_MASK))
    uncovered = _blanked(searched, [(hit.start, hit.end) for hit in hits])
    spans = list(spelt_spans(searched))
    for span in random_spans(searched):
        spans += _left_to_mask(searched, uncovered, *span)
    random_values = [Match(start, end, KEY, Grade.HARMLESS, data[start:end]) for start, end in spans]
    return without_overlap([*hits, *_hits(data, random_values)])


def _left_to_mask(data: bytes, uncovered: bytes, start: int, end: int) -> Iterator[tuple[int, int]]:
    """A name or a position gives the more exact place, but may have left a random part of the value out."""
    if uncovered[start:end] == data[start:end]:
        yield start, end
        return
    for part in _LEFT_OVER.finditer(uncovered, start, end):
        if randomness(part.group()) >= len(part.group()):
            yield part.span()


def _blanked(data: bytes, spans: Iterable[tuple[int, int]]) -> bytes:
    blanked = bytearray(data)
    for start, end in spans:
        blanked[start:end] = b" " * (end - start)
    return bytes(blanked)


def _identifiers_in_file(data: bytes) -> Iterator[tuple[int, int]]:
    """Commit ids, and the digests and UUIDs that are called so."""
    for found in _IDENTIFIER.finditer(data):
        text = found.group()
        before = data[max(found.start() - 30, 0) : found.start()]
        says_what_it_is = text.startswith((b"sha", b"h1:"))
        is_commit_id = len(text) == 40 and text.islower()
        fitting_name = _ID_NAME if b"-" in text else _DIGEST_NAME
        if says_what_it_is or is_commit_id or fitting_name.search(before):
            yield found.span()


def _identifiers_in_message(message: bytes) -> Iterator[tuple[int, int]]:
    """Our own output also names commits of either length, digests and conversations, with no word before them."""
    yield from _identifiers_in_file(message)
    for found in _ID_IN_MESSAGE.finditer(message):
        yield found.span()


def _repeats(data: bytes, matches: Sequence[Match]) -> Iterator[Match]:
    """Wherever else the values stand."""
    wanted = {}
    for match in sorted(matches, key=lambda match: match.grade):
        text = data[match.start : match.end]
        if is_worth_searching_for(text):
            wanted[text] = match
    for start, text in ValueFinder(wanted).occurrences(data):
        match = wanted[text]
        if _is_the_same_secret(data, start, text, match.grade):
            yield match._replace(start=start, end=start + len(text), grade=Grade.HARMLESS)


def _is_the_same_secret(data: bytes, start: int, text: bytes, grade: Grade) -> bool:
    """A mere word counts only between quotes, since it may also be an identifier."""
    end = start + len(text)
    neighbours = data[max(start - 1, 0) : start] + data[end : end + 1]
    is_word = is_words(text)
    if (grade >= Grade.LIKELY and len(text) >= 8) or (len(text) >= 16 and not is_word):
        return True
    if not is_word:
        return not any(character.isalnum() or character == "_" for character in neighbours.decode("latin-1"))
    is_a_key = _AFTER_A_KEY.match(data[end + 1 : end + 4])
    names_a_field = text.lower() in (b"password", b"pass", b"secret", b"token")
    return neighbours in (b'""', b"''") and not is_a_key and not names_a_field
