"""Secrets that their own shape gives away: vendors' tokens, passwords in URLs, and private keys."""

import re
from collections.abc import Iterator

from crossreview_hooks.privacy.hits import Grade
from crossreview_hooks.privacy.values import Match, grade_password, is_placeholder, is_random, is_reference

# Looser than kingfisher's rules for the same vendors, which demand an exact length or a second half nearby.
# Each starts with a literal, which is what makes Python's search fast.
_TOKENS = tuple(
    (label, re.compile(pattern))
    for label, pattern in (
        ("AWS access key id", rb"A[KS]IA[A-Z0-9]{16}\b"),
        ("GitHub token", rb"gh[pousr]_[A-Za-z0-9]{30,}"),
        ("GitHub token", rb"github_pat_\w{40,}"),
        ("GitLab token", rb"glpat-[\w-]{20,}"),
        ("API key", rb"sk-(?:(?:ant|proj|svcacct|admin|or|live)-[\w-]{20,}|[A-Za-z0-9]{32,})"),
        ("Stripe key", rb"sk_(?:live|test)_[A-Za-z0-9]{16,}"),
        ("Stripe webhook secret", rb"whsec_[A-Za-z0-9+/]{24,}"),
        ("Slack token", rb"xox[abeprs]-\d[A-Za-z0-9-]{20,}"),
        ("Hugging Face token", rb"hf_[A-Za-z0-9]{30,}"),
        ("Google API key", rb"AIza[\w-]{30,}"),
        ("JSON Web Token", rb"eyJ(?<![\w-]eyJ)[\w-]{10,}+\.eyJ[\w-]{10,}+\.[\w-]{20,}"),
    )
)
_TELEGRAM = re.compile(rb":(?<=\d{8}:)(AA[\w-]{33})(?![\w-])")
_AWS_SECRET = re.compile(rb"(?<![\w/+])[A-Za-z0-9/+]{40}(?![\w/+=])")
_URL = re.compile(
    rb"://[^\s:/?@'\"`]{0,128}:(?!\d+[/,?])([^\s/'\"`]{1,256}(?=@)|[^\s@'\"`]{1,100})@([\w.\[${<-]{1,253})"
)
_CURL = re.compile(rb"curl [^\n]{0,300}?(?<= )(?:-u|--user)[ =]?[\"']?[^\s:\"']{1,128}:([^\s\"'`]{4,256})")
_TRIAL_HOST = re.compile(rb"localhost|127\.|0\.0\.0\.0|\[|[^.]*$|(?:.*\.)?(?:example(?:\.\w+)?|test|invalid)$")
_KEY_HEADER = re.compile(rb"-BEGIN[ A-Z0-9]{0,40} PRIVATE KEY(?: BLOCK)? ?-+|- BEGIN SSH2 [A-Z ]{0,20}PRIVATE KEY -+")
_PUTTY_HEADER = re.compile(rb"Private-Lines: \d+")
_KEY_END = re.compile(rb"- ?(?:END|BEGIN) |Private-(?:MAC|Lines)")
_BASE64 = re.compile(rb"(?<!\\)(?:[A-Za-z0-9+/]|\\/)++={0,2}")
_MAX_KEY_BYTES = 32_000


def find_formats(data: bytes) -> Iterator[Match]:
    yield from _tokens(data)
    yield from _url_passwords(data)
    for pattern in (_KEY_HEADER, _PUTTY_HEADER):
        for header in pattern.finditer(data):
            yield from _key_lines(data, header.end())


def _tokens(data: bytes) -> Iterator[Match]:
    for label, pattern in _TOKENS:
        for found in pattern.finditer(data):
            start, token = found.start(), found.group()
            before = data[max(start - 3, 0) : start]
            if before[-1:].isalnum() and not re.search(rb"\\[nrt]$|%[0-9A-F]{2}$", before):
                continue
            body = token[-16:] if token[0] == ord("A") else token[-24:]
            real = not is_placeholder(token.removeprefix(b"sk_test_")) and (is_random(body) or is_random(token))
            aws = label.startswith("AWS")
            if aws and not is_placeholder(token):
                real = True  # too short for its randomness to be judged
            yield Match(*found.span(), label, Grade.CERTAIN if real else Grade.DUMMY, token)
            if aws:
                for other in _AWS_SECRET.finditer(data, max(start - 200, 0), found.end() + 200):
                    if is_random(other.group()):
                        yield Match(*other.span(), "AWS secret key", Grade.WEAK, other.group())
    for found in _TELEGRAM.finditer(data):
        yield Match(
            *found.span(1), "Telegram bot token", Grade.DUMMY if is_placeholder(found[1]) else Grade.CERTAIN, found[1]
        )


def _url_passwords(data: bytes) -> Iterator[Match]:
    for found in _URL.finditer(data):
        password, host = found.groups()
        if not is_reference(password) and (b"/" not in password or is_random(password)):
            grade = grade_password(re.sub(rb"%[0-9A-Fa-f]{2}", b"_", password))
            if grade == Grade.LIKELY and _TRIAL_HOST.match(host):
                grade = Grade.WEAK
            yield Match(*found.span(1), "password in a URL", grade, password)
    for found in _CURL.finditer(data):
        if not is_reference(found[1]):
            yield Match(*found.span(1), "password", grade_password(found[1]), found[1])


def _key_lines(data: bytes, start: int) -> Iterator[Match]:
    """The body of a private key, line by line, whether it stands alone or is quoted, escaped or concatenated."""
    footer = _KEY_END.search(data, start, start + _MAX_KEY_BYTES)
    end = footer.start() if footer else start + _MAX_KEY_BYTES
    lines: list[re.Match[bytes]] = []
    position = start
    for run in _BASE64.finditer(data, start, end):
        if run.start() - position > 300:
            break
        text = run.group()
        long = len(text) >= 60 or (len(text) >= 20 and is_random(text))
        # Only the last line of a body may be short.
        last = lines and (text.endswith(b"=") or (footer and end - run.end() < 60))
        if long or (last and len(text) > 1 and data[run.end() : run.end() + 1] in b"\r\n\\\"'`- "):
            lines.append(run)
            position = run.end()
    body = b"".join(line.group().replace(b"\\", b"") for line in lines)
    real = len(body) >= 48 and not re.search(rb"(?i)example|placeholder|x{8}", body)
    for line in lines:
        yield Match(*line.span(), "private key", Grade.CERTAIN if real else Grade.DUMMY, body)
