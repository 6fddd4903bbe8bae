"""Secrets that their own shape gives away: vendors' tokens and private keys.

Kingfisher has rules for some hundreds of vendors. Only its offline scanner is used.
"""

import os
import threading
from collections.abc import Iterator
from functools import cache
from typing import Any

from crossreview_hooks.errors import CrossreviewError
from crossreview_hooks.files import cache_dir
from crossreview_hooks.privacy.randomness import is_random
from crossreview_hooks.privacy.values import (
    JWT,
    KEY,
    PRIVATE_KEY,
    WHOLE_FILE,
    Grade,
    Match,
    grade_key,
    is_placeholder,
    is_reference,
)
from crossreview_hooks.regex import Regex

# Kingfisher's rules for these vendors demand an exact length, a checksum, or a second half nearby.
_COMMON_TOKENS = {
    "aws-access-token": rb"A[KS]IA[A-Z0-9]{16}\b",
    "github-token": rb"gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{40,}",
    "gitlab-token": rb"glpat-[\w-]{20,}",
    "openai-style-key": rb"sk-(?:(?:ant|proj|svcacct|admin|or|live)-[\w-]{20,}|[A-Za-z0-9]{32,})",
    "stripe-key": rb"sk_(?:live|test)_[A-Za-z0-9]{16,}|whsec_[A-Za-z0-9+/]{24,}",
    "slack-token": rb"xox[abeprs]-\d[A-Za-z0-9-]{20,}",
    "huggingface-token": rb"hf_[A-Za-z0-9]{30,}",
    "gcp-api-key": rb"AIza[\w-]{30,}",
    "telegram-bot-token": rb"\d{8}:AA[\w-]{33}\b",
}
_TOKEN_PATTERNS = {rule: Regex(pattern) for rule, pattern in _COMMON_TOKENS.items()}
_ANY_TOKEN = Regex(b"|".join(_COMMON_TOKENS.values()))
_AFTER_ESCAPE = Regex(rb"(?:\\[nrt]|%[0-9A-F]{2})$")
_DOTTED_WORD = Regex(rb"eyJ[\w.-]{40,}")
_JWT = Regex(rb"eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{20,}")
_TUTORIAL_JWT = b"eyJzdWIiOiIxMjM0NTY3ODkw"

_KEY_MARKER = Regex(
    rb"-BEGIN[ A-Z0-9]{0,40} PRIVATE KEY(?: BLOCK)? ?-+|- BEGIN SSH2 [A-Z ]{0,20}PRIVATE KEY -+|Private-Lines: \d+"
)
_KEY_END = Regex(rb"- ?(?:END|BEGIN) |Private-(?:MAC|Lines)")
_KEY_LINE = Regex(rb"\\[^/]|((?:[A-Za-z0-9+/]|\\/)+={0,2})")
_MADE_UP_KEY = Regex(rb"(?i)example|placeholder|x{8}")
_MAX_KEY_BYTES = 32_000
_KEY_STORE = Regex(
    rb"(?s)\x30(?:\x82..|\x80)\x02\x01\x03.*\x2a\x86\x48\x86\xf7\x0d\x01\x0c\x0a\x01[\x01\x02]"  # PKCS #12
    rb"|(?:\xfe\xed\xfe\xed|\xce\xce\xce\xce).*\x2b\x06\x01\x04\x01\x2a\x02[\x11\x13]\x01"  # Java
    rb"|\x30(?:\x82..|\x81?.)\x02\x01(?:\x00(?:\x02[\x81\x82]|\x30.\x06)|\x01\x04[\x20\x30\x42])"  # DER
    rb"|\x05\x02\x00\x00..\x00[\x01-\x03]\x00.[\w.-]{3}"  # a Kerberos keytab
)
_JWK_PRIVATE_PART = Regex(rb"""["'][dk]\\?["']\s*:\s*\\?["']([\w-]{40,})""")

# These match a whole URL, file or key block. Our own patterns find the value inside and leave the rest readable.
_REPLACED_RULE = Regex(
    r"private-key|jwt|curl-auth|kubernetes-secret|hashicorp-tf-password|generic-credential-uri"
    r"|gcp-(?:service-account|application)|.*(?:connection-string|credentials)$"
)
_PUBLIC_RULE = Regex(
    r"-(?:id|url|host|name|domain|username|address|repository)$"
    r"|-(?:public|pub|pub-api|browser-api|client-sdk|mobile-sdk)-(?:key|token)$|^posthog-project|^configcat"
)
_RULE_DECORATION = Regex(r"^betterleaks\.|^veles\.secrets/|\.\d+$")
_loading = threading.Lock()


def load_kingfisher() -> Any:
    """The scanner. Loading releases the interpreter lock, so another thread can do it ahead of need."""
    with _loading:
        return _load_kingfisher()


@cache
def _load_kingfisher() -> Any:
    try:
        from kingfisher_sdk import Rules, Scanner  # with its rules, 250 ms
    except ImportError as error:
        message = f"the secret scanner cannot be loaded ({error}). Reinstall crossreview-hooks."
        raise CrossreviewError(message) from error
    try:
        compiled = os.environ.get("KF_RULE_CACHE_DIR") or cache_dir("kingfisher")
    except OSError:
        return Scanner(Rules(cache=False), base64=False)
    return Scanner(Rules(cache_dir=compiled), base64=False)


def find_with_kingfisher(data: bytes) -> Iterator[Match]:
    # After a leading BOM, kingfisher would convert the text and count offsets in the result.
    for finding in load_kingfisher().scan(b"\n" + data):
        rule = _RULE_DECORATION.sub("", finding.rule_id)
        location = finding.location
        start = max(location["start_offset"] - 1, 0)
        end = location["end_offset"] - 1
        value = data[start:end]
        if _REPLACED_RULE.match(rule) or _PUBLIC_RULE.search(rule) or not value:
            continue
        if not is_random(value) and (is_reference(value) or not finding.visible):
            continue
        if not finding.visible:  # half of a pair
            grade = Grade.WEAK
        elif finding.confidence.lower() != "high" and not finding.rule_id.startswith("veles"):
            # It has no prefix of its own, and is known only by the vendor's name beside it.
            grade = grade_key(value)
        else:
            grade = _grade_token(value)
        yield Match(start, end, rule, grade, value)


def find_common_tokens(data: bytes) -> Iterator[Match]:
    for found in _ANY_TOKEN.finditer(data):
        start, end = found.span()
        rule = next(rule for rule, pattern in _TOKEN_PATTERNS.items() if pattern.match(data, start, end))
        if rule == "telegram-bot-token":
            start = data.index(b":", start) + 1  # the number before it is the bot's public id
        elif _is_inside_a_word(data, start):
            continue
        yield Match(start, end, rule, _grade_token(data[start:end]), data[start:end])
    for word in _DOTTED_WORD.finditer(data):
        found_jwt = _JWT.match(data, word.start(), word.end())
        if found_jwt and not _is_inside_a_word(data, word.start()):
            token = found_jwt.group()
            is_real = _TUTORIAL_JWT not in token and grade_key(token.rpartition(b".")[2]) >= Grade.LIKELY
            grade = Grade.STRONG if is_real else Grade.HARMLESS
            yield Match(*found_jwt.span(), JWT, grade, token)


def find_private_keys(data: bytes) -> Iterator[Match]:
    for marker in _KEY_MARKER.finditer(data):
        yield from _key_lines(data, marker.end())
    if b"kty" in data:
        for found in _JWK_PRIVATE_PART.finditer(data):
            grade = grade_key(found.group(1))
            rule = PRIVATE_KEY if grade >= Grade.STRONG else KEY
            yield Match(*found.span(1), rule, grade, found.group(1))


def find_key_store(data: bytes) -> Iterator[Match]:
    """A binary file that is a private key, or a store with one in it. A store of certificates alone is no secret."""
    if len(data) > _MAX_KEY_BYTES or b"androiddebugkey" in data.replace(b"\0", b""):  # every Android SDK has that one
        return
    if _KEY_STORE.match(data):
        yield Match(0, len(data), PRIVATE_KEY, Grade.STRONG, data)
    elif len(data) in (16, 24, 32, 64) and sum(byte > 127 for byte in data) > len(data) // 5:  # a raw key, perhaps
        yield Match(0, len(data), WHOLE_FILE, Grade.WEAK, data)


def _is_inside_a_word(data: bytes, start: int) -> bool:
    before = data[max(start - 3, 0) : start]
    return before[-1:].isalnum() and not _AFTER_ESCAPE.search(before)


def _grade_token(token: bytes) -> Grade:
    body = token.replace(b"_test_", b"_")  # a vendor's key for its test mode is still a key
    if is_placeholder(body):
        return Grade.HARMLESS
    if token.startswith(b"whsec_") and is_random(body):  # other senders of webhooks let their users make these up
        return Grade.STRONG
    is_too_short_to_judge = token.startswith((b"AKIA", b"ASIA"))
    if is_too_short_to_judge or is_random(body) or is_random(body[-24:]):
        return Grade.CERTAIN
    return Grade.HARMLESS


def _key_lines(data: bytes, start: int) -> Iterator[Match]:
    """The body of a private key, line by line, whether it stands alone or is quoted, escaped or concatenated."""
    footer = _KEY_END.search(data, start, start + _MAX_KEY_BYTES)
    end = footer.start() if footer else start + _MAX_KEY_BYTES
    lines: list[tuple[int, int]] = []
    position = start
    for run in _KEY_LINE.finditer(data, start, end):
        if run.start() - position > 300:
            break
        text = run.group(1)
        if not text:  # an escape
            continue
        is_full_line = len(text) >= 60 or (len(text) >= 20 and is_random(text))
        is_near_the_end = text.endswith(b"=") or (footer and end - run.end() < 60)
        ends_a_line = data[run.end() : run.end() + 1] in b"\r\n\\\"'`- "
        if is_full_line or (lines and len(text) > 1 and is_near_the_end and ends_a_line):
            lines.append(run.span())
            position = run.end()
    body = b"".join(data[first:last] for first, last in lines).replace(b"\\", b"")
    is_real = len(body) >= 48 and not _MADE_UP_KEY.search(body)
    grade = Grade.STRONG if is_real else Grade.HARMLESS
    for first, last in lines:
        yield Match(first, last, PRIVATE_KEY, grade, body)
