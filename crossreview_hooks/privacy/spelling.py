"""Secrets that are spelt so that they do not look it: as a list of bytes, with escapes, in groups or as words."""

import hashlib
from collections.abc import Iterator
from itertools import islice, pairwise

from crossreview_hooks.privacy.randomness import Span, is_generated, is_patterned, random_spans, randomness
from crossreview_hooks.regex import Regex

_BYTE = rb"(?:\(byte\) ?)?(?:(?:0x|&H)[0-9a-fA-F]{1,2}|-?\b\d{1,3})(?:u8|[uU]|\.toByte\(\))?"
BYTE_LIST = rb"(?:" + _BYTE + rb"(?:,\s*|\r?\n *- )){7,}" + _BYTE
# Only a name tells these from the constants of an algorithm.
WORD_LIST = rb"(?:0x[0-9a-fA-F]{8}[uUlL]*,\s*){3,}0x[0-9a-fA-F]{8}"
_HEX_PAIRS = rb"\b(?:[0-9a-fA-F]{2}[ :-]){15,}[0-9a-fA-F]{2}\b"

_BYTE_LIST = Regex(BYTE_LIST)
_ANY_BYTE_LIST = Regex(BYTE_LIST + rb"|" + _HEX_PAIRS)
_IN_HEX = Regex(WORD_LIST + rb"|" + _HEX_PAIRS)
_NOT_A_DIGIT = Regex(rb"0x|[^0-9a-fA-F]")
_NUMBER = Regex(rb"(?:0x|&H)([0-9a-fA-F]+)|(-?\b\d+)")
_KEY_SIZES = (16, 20, 24, 32, 48, 64)
_LONGEST_KEY_LIST = 10_000  # bytes, for 128 numbers with casts and indentation
_ESCAPED_BYTES = Regex(rb"""(?:\\x[0-9a-fA-F]{2}){16,}|\bb'((?:[^'\\\n]|\\.){16,})'|\bb"((?:[^"\\\n]|\\.){16,})\"""")
_ESCAPE = Regex(rb"\\x([0-9a-fA-F]{2})|\\(.)")
# A character of ASCII by its number, as programs, URLs and HTML write it.
_CODE = rb"(?:\\x|\\u00|%)[0-7][0-9a-fA-F]|\\[01][0-7]{2}|&#x[0-7]?[0-9a-fA-F];|&#1?\d\d;"
# Only those who hide a text write its letters and digits so.
_HEX_OF_A_LETTER = rb"(?:3\d|[46][1-9a-fA-F]|[57][\daA])"
_CODE_OF_A_LETTER = (
    rb"(?:\\x|\\u00|%)" + _HEX_OF_A_LETTER + rb"|&#x" + _HEX_OF_A_LETTER + rb";"
    rb"|\\(?:06|1[0-24-6])[0-7]|&#(?:5[0-7]|6[5-9]|[78]\d|9[7-9]|1[01]\d);"
)
_REST_OF_WORD = rb"(?:" + _CODE + rb"|[\w+/.-])*"
_ONE_CODE = Regex(_CODE)
_HIDDEN_LETTER = Regex(_CODE_OF_A_LETTER)
_WORD_WITH_CODES = Regex(_REST_OF_WORD + rb"(?:" + _CODE_OF_A_LETTER + rb")" + _REST_OF_WORD)
_SEVERAL_CODES = 3  # fewer may be chance, as in a password with `%41`
_SHORTEST_TOKEN = 16
_TEXT = Regex(rb"[\t\n\r -~]{8,}")
_LONG_WORD = Regex(rb"[\w+/-]{12}")
# As services show an app password or the seed of one-time passwords.
_GROUPS = Regex(
    rb"\b(?:[A-Za-z\d]{4}(?:(?: [A-Za-z\d]{4}){3,}|(?:-[A-Za-z\d]{4}){3,})|[A-Z\d]{5}(?: [A-Z\d]{5}){3,})\b"
)
_RANDOM_GROUPS = 12  # bits, which words of four letters do not reach
_SEED_PHRASE = rb"[a-z]{3,8}(?: [a-z]{3,8}){11,23}"
_WHOLE_SEED_PHRASE = Regex(_SEED_PHRASE)
_QUOTED_SEED_PHRASE = Regex(rb"""["'`]""" + _SEED_PHRASE + rb"""["'`]""")
_SENTENCE_WORD = Regex(rb"(?i)\b(?:an?|and|are|at|be|for|if|in|is|it|not|of|on|or|the|to|was|with|your)\b")
_WORD_OR_COMMAND = Regex(rb"(?:^| )(?:[A-Z]?[a-z]{3,}|[A-Z]{4,})[.,:;!?]?(?: |$)|\$\([a-z]+ ")
# A letter beyond ASCII, as Java's properties, JSON and HTML write it.
_ESCAPED_LETTER = Regex(
    rb"(?i)\\u(?:00[c-f]|0[1-9a-f][0-9a-f]|[1-9a-f][0-9a-f]{2})[0-9a-f]|&#(?:19|[2-9]\d|\d{3,4})\d;"
    rb"|&[a-z](?:acute|cedil|circ|grave|tilde|uml);"
)


def plain_form(value: bytes) -> bytes:
    """A value as it is to be judged. One that is spelt in any of these ways becomes a single word."""
    key = _key_in_list(value) or _key_in_escapes(value)
    if key:
        return key.hex().encode()
    listed = _text_in_list(value)
    if listed and listed != listed.upper():  # the codes of a keyboard's keys have no small letters
        return listed
    escaped = _text_in_codes(value, _SEVERAL_CODES)
    if escaped:
        return escaped
    if _is_seed_phrase(value) or _is_drawn_in_groups(value):
        return hashlib.sha256(value).hexdigest().encode()  # it is known to be random, and this also looks it
    if b" " in value and _is_drawn_with_spaces(value):
        return value.replace(b" ", b"")
    return _ESCAPED_LETTER.sub("é".encode(), value)


def spelt_spans(data: bytes) -> Iterator[Span]:
    """Where such values stand, whatever they are called."""
    for found in _ANY_BYTE_LIST.finditer(data):
        text = _text_in_list(found.group()) or b""
        # Small numbers, such as temperatures, also read as random text, but seldom as one long word.
        if _key_in_list(found.group()) or (_LONG_WORD.search(text) and any(random_spans(text))):
            yield found.span()
    for start, end, text in _texts_in_codes(data, _SEVERAL_CODES):
        if any(random_spans(text)):
            yield start, end
    for found in _ESCAPED_BYTES.finditer(data):
        start, end = found.span(found.lastindex or 0)
        if _key_in_escapes(data[start:end]):
            yield start, end
    for found in _GROUPS.finditer(data):
        if _is_drawn_in_groups(found.group()):
            yield found.span()
    for found in _QUOTED_SEED_PHRASE.finditer(data):
        if _is_seed_phrase(found.group()[1:-1]):
            yield found.start() + 1, found.end() - 1


def spelt_texts(data: bytes) -> Iterator[tuple[int, int, bytes]]:
    """The start, end and plain form of each text that is written as the numbers of its characters."""
    for found in _ANY_BYTE_LIST.finditer(data):
        text = _text_in_list(found.group())
        if text and len(text) >= _SHORTEST_TOKEN:
            yield *found.span(), text
    for start, end, text in _texts_in_codes(data, 1):
        if len(text) >= _SHORTEST_TOKEN:
            yield start, end, text


def is_sentence(text: bytes) -> bool:
    """Whether words are joined by grammar, as those of a passphrase seldom are."""
    return bool(_SENTENCE_WORD.search(text))


def _key_in_list(text: bytes) -> bytes | None:
    if _IN_HEX.fullmatch(text):
        return _if_a_key(_from_hex(text))
    if len(text) > _LONGEST_KEY_LIST or not _BYTE_LIST.fullmatch(text):
        return None
    numbers = list(_numbers_in(text))
    if not all(-128 <= number <= 255 for number in numbers):
        return None
    if b"0x" not in text and len(numbers) not in _KEY_SIZES:  # most lists of small numbers are something else
        return None
    return _if_a_key(bytes(number % 256 for number in numbers))


def _numbers_in(byte_list: bytes) -> Iterator[int]:
    for found in _NUMBER.finditer(byte_list):
        in_hex, in_decimal = found.groups()
        yield int(in_hex, 16) if in_hex else int(in_decimal)


def _text_in_list(spelt: bytes) -> bytes | None:
    if not _ANY_BYTE_LIST.fullmatch(spelt):
        return None
    if _IN_HEX.fullmatch(spelt):
        return _if_text(_from_hex(spelt))
    text = bytearray()
    for number in _numbers_in(spelt):
        if not 0 <= number < 127:  # which spares a picture or a table the rest
            return None
        text.append(number)
    return _if_text(bytes(text))


def _from_hex(spelt: bytes) -> bytes:
    return bytes.fromhex(_NOT_A_DIGIT.sub(b"", spelt).decode())


def _texts_in_codes(data: bytes, fewest: int) -> Iterator[tuple[int, int, bytes]]:
    for found in _WORD_WITH_CODES.finditer(data):
        text = _text_in_codes(found.group(), fewest)
        if text:
            yield *found.span(), text


def _text_in_codes(spelt: bytes, fewest: int) -> bytes | None:
    """`fewest` is how many of its letters and digits must be in code."""
    if len(list(islice(_HIDDEN_LETTER.finditer(spelt), fewest))) < fewest:
        return None
    return _if_text(_ONE_CODE.sub(lambda found: bytes([_number_of(found.group())]), spelt))


def _number_of(code: bytes) -> int:
    digits = code.strip(b"\\xu%&#;")
    if b"x" in code or code.startswith((b"\\u", b"%")):
        return int(digits, 16)
    if code.startswith(b"&"):
        return int(digits)
    return int(digits, 8)


def _if_text(decoded: bytes) -> bytes | None:
    text = decoded.replace(b"\0", b"")  # which ends a string in C, and pads one in UTF-16
    if _TEXT.fullmatch(text):
        return text
    return None


def _key_in_escapes(text: bytes) -> bytes | None:
    if text.count(b"\\x") < 4:
        return None
    return _if_a_key(_ESCAPE.sub(lambda found: found.group(2) or bytes.fromhex(found.group(1).decode()), text))


def _if_a_key(key: bytes) -> bytes | None:
    """Text, a table and a file's header are not spread so evenly, or are sorted, or are longer."""
    if not 16 <= len(key) <= 128:
        return None
    is_text = "\ufffd" not in key.decode(errors="replace")
    is_varied = len(set(key)) >= 0.7 * len(key) and not is_patterned(key)
    rises = sum(earlier < later for earlier, later in pairwise(key))
    is_sorted = not 0.15 * len(key) < rises < 0.8 * len(key)
    if is_text or is_sorted or not is_varied:
        return None
    return key


def _is_seed_phrase(text: bytes) -> bool:
    """The words from which a wallet's keys are derived."""
    if not _WHOLE_SEED_PHRASE.fullmatch(text) or is_sentence(text):
        return False
    words = text.split()
    return len(words) % 3 == 0 and len(set(words)) >= len(words) - 2


def _is_drawn_in_groups(text: bytes) -> bool:
    if not _GROUPS.fullmatch(text) or is_patterned(text):
        return False
    groups = text.replace(b"-", b" ").split()
    are_alike = len({group[:3] for group in groups}) < len(groups) or len({group[1:] for group in groups}) < len(groups)
    if are_alike:  # `key1 key2 …`, `1rem 2rem …`
        return False
    return is_generated(b"".join(groups)) or sum(map(randomness, groups)) >= _RANDOM_GROUPS


def _is_drawn_with_spaces(text: bytes) -> bool:
    """Whether the space was one of the characters to draw from. It is then rare, and parts no words."""
    if _WORD_OR_COMMAND.search(text) or text.count(b" ") > len(text) / 8:
        return False
    joined = text.replace(b" ", b"")
    return is_generated(joined) and randomness(joined) >= min(len(joined), 100)
