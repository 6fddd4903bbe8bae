"""Mask the secrets in text that is not a file of the repository: reports, plans, replies, transcripts and errors."""

import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

import msgspec

from crossreview_hooks.privacy.fingerprints import fingerprint, user_key
from crossreview_hooks.privacy.randomness import is_generated, is_random
from crossreview_hooks.privacy.scan import apply_masks, find_masks, find_masks_in_message, mask_for
from crossreview_hooks.privacy.tokens import find_common_tokens, load_kingfisher
from crossreview_hooks.regex import Regex
from crossreview_hooks.text import word_set

_SECRET_ENDINGS = ("_KEY", "APIKEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "_PASS", "PASSPHRASE", "_PAT")
_SECRET_WORDS = frozenset({"KEY", "TOKEN", "SECRET", "PASSWORD", "PASS", "CREDENTIAL", "CREDENTIALS", "AUTH"})
_SHORTEST_SECRET = 8
_MOST_PASSES = 5
_RELATIVE_PATH = Regex(r"(?:~|\.\.?)/.*|[\w./-]+\.(?:json|pem|key|p8|p12|pub|crt|txt|ya?ml)")
_PATH_START = Regex(rb"""(?:^|[\s'"`=(])/""")
_NAME_END = Regex(rb"""[/\s'"`:,;)]|\.\B|$""")
_LONGEST_PATH = 500
# The fields of our records that hold ids and digests of our own, or code that came from a masked file.
_OUR_OWN = word_set("""
    id base start head tip blob commit history revisions rules extras shown pieces_done source context edits
""")

T = TypeVar("T")


def warm_up() -> None:
    """Load the scanner ahead of need. The first time on a machine, this compiles its rules."""
    load_kingfisher()


def mask_text(text: str) -> str:
    """Commit ids, UUIDs, paths and commands stay readable. Masking the result again changes nothing."""
    if not text:
        return text
    masked = text
    for value in secret_values(os.environ.copy()):
        if value in masked:
            masked = masked.replace(value, mask_for(fingerprint(os.fsencode(value), user_key())))
    data = as_bytes(masked)
    # A mask can bring a name next to another value, or leave a piece that looks random by itself.
    for _ in range(_MOST_PASSES):
        hits = find_masks_in_message(data)
        if not hits:
            break
        data = apply_masks(data, hits)
    return as_text(data)


def mask_as_file(text: str) -> str:
    """For the user's own text on its way to a model. A UUID or a long hex value in it is none of our ids."""
    data = as_bytes(text)
    return mask_text(as_text(apply_masks(data, find_masks(data))))


def mask_for_screen(text: str) -> str:
    """As `mask_text`, but this machine's folders stay, so that advice can be followed. Never to be stored or sent."""
    masked = mask_text(text)
    if masked == text:
        return text
    data = as_bytes(text)
    pieces = []
    position = 0
    for start, end in _own_folders(data):
        pieces += [mask_text(as_text(data[position:start])), as_text(data[start:end])]
        position = end
    if not pieces:
        return masked
    return "".join([*pieces, mask_text(as_text(data[position:]))])


def _own_folders(data: bytes) -> Iterator[tuple[int, int]]:
    """Of each absolute path, the longest start that is a folder, where that would be masked."""
    done_until = 0
    for found in _PATH_START.finditer(data):
        start = found.end() - 1
        folder = _longest_folder(data[start : start + _LONGEST_PATH])
        name = as_text(folder)
        if start >= done_until and mask_text(name) != name and not any(find_common_tokens(folder)):
            done_until = start + len(folder)
            yield start, done_until


def _longest_folder(text: bytes) -> bytes:
    folder = b""
    for boundary in _NAME_END.finditer(text, 1):
        if os.path.isdir(text[: boundary.start()]):
            folder = text[: boundary.start()]
        elif boundary.group() in b"/\n":  # any other may be part of a folder's name
            break
    return folder


def as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def as_text(data: bytes) -> str:
    try:
        return data.decode(errors="surrogatepass")
    except UnicodeDecodeError:  # a mask cut a character in two
        return data.decode(errors="replace")


def mask_record(record: T, mask: Callable[[str], str] = mask_text) -> T:
    """A record with all its text masked, on its way to be stored or printed. With nothing to mask, the same object."""
    plain = msgspec.to_builtins(record)
    texts: dict[str, str] = {}
    _with_texts(plain, lambda text: texts.setdefault(text, text))
    # Most records hold no secret, and one scan of all their text costs far less than one for each field.
    together = "\n".join(texts)
    if mask_text(together) == together:
        return record
    masked = {text: mask(text) for text in texts}
    return msgspec.convert(_with_texts(plain, masked.__getitem__), type(record))


def _with_texts(value: Any, change: Callable[[str], str], field: str = "") -> Any:
    if field in _OUR_OWN:
        return value
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list | tuple):
        return [_with_texts(item, change) for item in value]
    if isinstance(value, dict) and field == "renames":  # its keys are paths too
        return {change(old): change(new) for old, new in value.items()}
    if isinstance(value, dict):
        return {name: _with_texts(item, change, name) for name, item in value.items()}
    return value


def is_secret_variable(name: str) -> bool:
    """Whether an environment variable's name says that it holds a secret."""
    return name.upper().endswith(_SECRET_ENDINGS)


def secret_values(environment: Mapping[str, str]) -> list[str]:
    """The secrets in an environment that can be told from ordinary text. Longest first, as one may contain another."""
    values = set()
    for name, value in environment.items():
        is_secret = is_secret_variable(name)
        if not is_secret and _SECRET_WORDS.isdisjoint(name.upper().split("_")):
            continue
        if _is_a_path(value):
            continue
        for line in map(str.strip, value.splitlines()):
            if is_random(os.fsencode(line)) or (is_secret and len(line) >= _SHORTEST_SECRET and not _is_a_word(line)):
                values.add(line)
    return sorted(values, key=len, reverse=True)


def _is_a_path(value: str) -> bool:
    """A relative one is known by its shape, since every process must mask alike, wherever it runs."""
    if os.path.isabs(value):
        return os.path.exists(value)
    return bool(_RELATIVE_PATH.fullmatch(value)) and not is_generated(os.fsencode(value))


def _is_a_word(value: str) -> bool:
    """`postgres` or `my_app` is also a folder, a branch or a word in a sentence."""
    letters = value.replace("_", "").replace("-", "")
    return len(value) < 20 and letters.isalpha() and letters[1:].islower()
