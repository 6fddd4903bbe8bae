"""How much a value looks like a real secret, as opposed to a name, a placeholder or a test password."""

import re
from itertools import pairwise
from typing import NamedTuple

from crossreview_hooks.privacy.hits import Grade


class Match(NamedTuple):
    start: int
    end: int
    label: str
    grade: Grade
    value: bytes  # what identifies the secret: all of a key that spans several matches, or the decoded text


_NEVER_A_SECRET = re.compile(
    rb"""
      <\*{11}>                                                      # a mask, as the scan blanks it out
    | ^(?:[^\w\s]|[xX_])+$ | ^[a-z][\w+]*://
    | ^[~^<>=v]*\d+\.\d+\.\d+(?:-[\w.]+)?$                          # a version
    | \[.{0,40}(?:a-z|A-Z|0-9|\\x\d) | \(\?P<                       # a regular expression
    | ^\$\{.*\}$ | ^\{\{.*\}\}$ | ^['"][ ]?[.+].*[.+][ ]?['"]$       # a slot, or code between two strings
    """,
    re.VERBOSE,
)
_REFERENCE = re.compile(
    rb"""
      \$\{ | \$\( | \{\{ | \{% | <% | \#\{ | %\( | \{[\w.\[\]!:]*\}   # a slot in a template
    | ^%\w+%?$ | ^<.*>$ | ^\[[\w -]*\]$ | ^@[\w.-]+@$ | ^__\w+__$
    | ^\$[A-Za-z_][\w.:>-]*$ | ^\.[\w$>-]+\(.*\)\.$                 # a variable, or PHP between two strings
    | ^(?:~|\.\.?)/ | ^/[a-z_.-]+/[\w./-]*$                         # a path
    """,
    re.VERBOSE,
)
_PLACEHOLDER = re.compile(
    rb"example|sample|dummy|placeholder|redacted|change[_-]?(?:me|it|this)|replace|insert|your|fake|mock|invalid"
    rb"|(?<![a-z])test|test(?![a-z])|not[_-]?(?:a[_-]?)?(?:real|secret|secure)|foobar|deadbeef|xxxx|\*\*\*|\.\.\."
    rb"|\xe2\x80\xa6|(?<![a-z])todo|eyjzdwiioiixmjm0nty3odkw"  # the last starts the JSON Web Token in every tutorial
)
_FILLER = re.compile(rb"123456|abcdef|qwer|asdf|fedcba|a1b2c3|abc123|0{8}")
_COMMON = re.compile(
    rb"(?:my|new|old|db|the)?[_-]?(?:p[a@4][s$5]{2}(?:w[o0]r?d)?|[s$5][e3]cr[e3]t|[a@]dm[i1]n|root|user|guest)+"
    rb"[\d\W_]{0,5}"
)
_PASSWORD_HASH = re.compile(rb"\$(?:2[abxy]|argon2\w*|scrypt|pbkdf2[\w-]*|[156y])\$|pbkdf2[_:]sha|\{\w+\}")
_HEX = re.compile(rb"(?=.*\d)(?=.*[a-f])[0-9a-f-]{16,}")
# The letter pairs that make up most English words and identifiers: each word is a letter, then those that follow it.
_PAIRS = frozenset(
    (word[0], follower)
    for word in (
        b"abcdgiklmnprstuvwy baeilouy cacehiklortu dadeiorsu eacdefglmnpqrstvwxy faefilortu gaehinorsu haeiort "
        b"iabcdefglmnoprstvz jeos kaeis ladeilostuy mabeimopuy nacdefginostuvy oabcdfgiklmnoprstuvw paehiloprstu qlu "
        b"racdeegikmnorstuvy sacehilopstuwy taehiloprstuy uabcdeilmnprst vaeio waehinor xeipt yenops ze"
    ).split()
    for follower in word[1:]
)
_SEPARATORS = b"_-./: "


def is_reference(value: bytes) -> bool:
    """Whether a value points at a secret, or describes one, without being one."""
    return bool(_NEVER_A_SECRET.search(value)) or (bool(_REFERENCE.search(value)) and not is_generated(value))


def is_generated(value: bytes) -> bool:
    """Random beyond doubt, even where its punctuation happens to look like code."""
    letters = re.sub(rb"[\W_]", b"", value[:200])
    return len(letters) >= 9 and b" " not in value and _odd_share(list(pairwise(letters))) >= 0.65


def is_placeholder(value: bytes) -> bool:
    lower = value.lower()
    return len(set(value)) < 5 or bool(_PLACEHOLDER.search(lower) or _FILLER.search(lower))


def is_random(value: bytes) -> bool:
    """Whether half of the neighbouring characters would be odd in words or numbers."""
    if _HEX.fullmatch(value.lower()):
        return True
    pairs = [pair for pair in pairwise(value[:200]) if pair[0] not in _SEPARATORS and pair[1] not in _SEPARATORS]
    return len(pairs) >= 7 and value.isascii() and _odd_share(pairs) >= 0.5


def grade_password(value: bytes) -> Grade:
    """People choose passwords, so one need not look random to be real."""
    lower = value.lower()
    if _PLACEHOLDER.search(lower) or len(set(value)) < 5 or _PASSWORD_HASH.match(value):
        return Grade.DUMMY
    if len(value) < 8 or b" " in value or _COMMON.fullmatch(lower):
        return Grade.WEAK
    filler = _FILLER.search(lower)
    if is_random(value):
        return Grade.CERTAIN if len(value) >= 12 and not filler else Grade.LIKELY
    mixed = re.search(rb"[a-z]", lower) and re.search(rb"[\d!@#$%^&*?+]", value)
    passphrase = re.fullmatch(rb"[a-z]+(?:-[a-z]+){3,}", value)
    return Grade.LIKELY if (mixed and not filler) or passphrase else Grade.WEAK


def grade_key(value: bytes) -> Grade:
    """Machines make keys and tokens, so a real one is long and random."""
    if is_placeholder(value):
        return Grade.DUMMY
    if len(value) < 16 or b" " in value or not is_random(value):
        return Grade.WEAK
    return Grade.CERTAIN if len(value) >= 20 else Grade.LIKELY


def _odd_share(pairs: list[tuple[int, int]]) -> float:
    return sum(not _natural(*pair) for pair in pairs) / len(pairs)


def _natural(first: int, second: int) -> bool:
    pair = bytes((first, second))
    if pair.isalpha():
        return not (pair[:1].islower() and pair[1:].isupper()) and (first | 32, second | 32) in _PAIRS
    return pair.isdigit()
