"""How much a value looks like a real secret, as opposed to a name, a rule, a placeholder or a test password."""

import binascii
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from crossreview_hooks.privacy.randomness import is_generated, is_patterned, is_random
from crossreview_hooks.privacy.spelling import plain_form
from crossreview_hooks.regex import Regex
from crossreview_hooks.text import word_set


class Grade(IntEnum):
    """Every grade is masked. The grade decides where a value also blocks."""

    HARMLESS = 0  # nowhere
    WEAK = 1  # in credential files
    LIKELY = 2  # outside tests, docs and examples
    STRONG = 3  # the same, and it is a note in those
    CERTAIN = 4  # everywhere


# What a match is called, apart from vendors' rules. The first word of each is that of gitleaks' rule for the same.
PASSWORD = "generic-password"
URL_PASSWORD = "generic-url-password"
KEY = "generic-api-key"
WHOLE_FILE = "generic-whole-file"
PRIVATE_KEY = "private-key"
JWT = "jwt"


class Match(NamedTuple):
    start: int
    end: int
    rule: str
    grade: Grade
    value: bytes  # what identifies the secret: all of a key that spans several matches, or the decoded text


# While text is scanned, this stands for each mask that is already in it. Both are 13 bytes long.
BLANK_MASK = b"<***********>"

_NEVER_A_SECRET = Regex(
    rb"^(?:[^\w\s]|[xX_])+$"
    rb"|://|^-----|^[au]rn:|^[a-z][a-z\d.-]*@[a-z-]+\.[a-z.]+$"  # an address
    rb"|^\d{4}-\d\d-\d\d$"  # a date
    rb"|^[~^<>=v]*\d+\.\d+\.\d+(?:-[\w.]+)?$|^(?:workspace|npm|github|file|link):"  # a version of a package
    rb"|\[[^\]]*(?:a-z|A-Z|0-9|\\x\d)|\(\?P<|\(\?[=!]\.|\(\w\|\w\)|^\^.*[*+}]\$$"  # a regular expression
    rb"|^\$\{.*\}$|^\{\{.*\}\}$"  # a slot
    rb"|^[A-Z]{2,}(?:_+[A-Z]{2,}\d{0,3})+$"  # the name of a variable, and of an algorithm
    rb"|^(?:[A-Za-z][a-z]+)*(?:PBKDF2|SHA-?(?:1|256|384|512)|AES-?\d{3}|[Aa]rgon2|pbkdf2)[A-Za-z_-]*\d{0,3}$"
    rb"""|^['"] ?[.+].*[.+] ?['"]$"""  # code between two strings
)
_REFERENCE = Regex(
    rb"\$\{|\$\(|\{\{|\{%|<%|#\{|%\(|\{[\w.\[\]!:]*\}"  # a slot in a template
    rb"|^%\w+%?$|^<.*>$|^\[[\w -]*\]$|^@[\w.-]+@$|^__\w+__$"
    rb"|^\$[A-Za-z_][\w.:>-]*$|^\.[\w$>-]+\(.*\)\.$"  # a variable, or PHP between two strings
    rb"|^(?:~|\.\.?)/|^/[a-z_.-]+/[\w./:-]*$"  # a path
    rb"|^[#@]?/?[a-z][\w.-]*(?:/[:a-z\d][\w.#-]*)+/?$|^/[a-z][a-z\d_.-]*$"  # a route
    rb"|^[a-z_]+(?:[:=][\w.,]+)?(?:[|,;][a-z_]+(?:[:=][^|]+)?)+$|^[a-z_]+[:=]\d+$"  # `required|min:8`
    rb"|^[A-Za-z]+\(\d+\)$"  # `varchar(255)`
    rb"|^\w+(?:\|\w+)+$"  # choices
    rb"|(?i:^(?:iso|utf|windows|cp)[_-]?\d[\d_-]*$)"  # an encoding
)
_ELIDED = Regex(rb"(?i)x{6}|\*\*\*|\.\.\.|\xe2\x80\xa6")
_PLACEHOLDER_WORD = Regex(
    rb"(?i)example|sample|dummy|placeholder|redacted|ch[a4]n[g69][e3][_-]?(?:m[e3]|it|this)|replace|insert|your"
    rb"|fake|mock|invalid|masked|test|not[_-]?(?:a[_-]?)?(?:real|secret|secure)|foobar|deadbeef|todo|xxxx"
)
_FILLER = Regex(rb"(?i:123456|abcdef|qwer|asdf|fedcba|a1b2c3|abc123)|0{8}")
_MASHED_KEYS = Regex(rb"[a-z\d]*(?:asd|sdf|lkj)[a-z\d]*|[A-Z]*(?:ASD|SDF)[A-Z]*")
_COMMON_PASSWORD = Regex(
    rb"(?i)(?:(?:my|new|old|db|the|some|dev|local)?[_-]?"
    rb"(?:p[a@4][s$5]{2}(?:w[o0]r?d)?|[s$5][e3]cr[e3]t|[a@]dm[i1]n|root|user|guest|demo|default|change"
    rb"|postgres|mysql|mariadb|mongo|redis|rabbit|minio|docker|wordpress))+[\d\W_]{0,5}"
)
# A hash begins with the name of its scheme.
_PASSWORD_HASH = Regex(
    rb"(?:[\w.-]+:)?\$+(?:(?:2[abxy]|argon2\w*|scrypt|pbkdf2[\w-]*|apr1|[156yPH])\$|[\w-]{1,12}\$[\w./+=,$]{30,}$)"
    rb"|(?i:(?:grub\.)?(?:pbkdf2|scram-sha|[bs]crypt|argon2|sha\d+|md5)[\w-]*[$:.])|\{\w+\}"
    rb"|md5[0-9a-f]{32}$|\*[0-9A-F]{40}$"  # PostgreSQL, MySQL
)
_WORDS_AND_NUMBER = Regex(rb"[$!@&*]?[A-Za-z][a-z]{3}[A-Za-z.!@-]*(\d{2,})[A-Za-z.!@#$%&*]*")
_WORDS_AND_YEAR = Regex(rb"[^\s/({\[]*[A-Za-z]{4}[_.]?(?:(?:19|20)\d\d[^\s/({\[\d]*|\d+!)")
# Words and a number among brackets and signs, as in `Summer(2024)` and `$Tulip_Garden42`.
_WORDS_AMONG_SIGNS = Regex(
    rb"[$%(]?[A-Z][a-z]{2}[\w!@#$%^&*()\[\]{}<>|+=~?-]*"
    rb"|[$%][a-z]{3}[\w!@#&*-]*\d\d[\w!@#&*-]*"
    rb"|[a-z]{4}[\w-]*[(\[{<](?:\d\d+[)\]}>][!?]*|\w+[)\]}>]\d[\w!?]*)"
)
_SLOT_OR_TYPE = Regex(rb"[$#%][{(].*[})]|\{\{.*\}\}|<%.*%>|\{(?:\d?|[A-Za-z_]\w*)\}|%\w+%|<.*[A-Za-z].*>\W*$")
_NUMBER = Regex(rb"\d+")
WORD_OF_A_NAME = Regex(rb"[A-Z]?[a-z]+|[A-Z]+")
# What types, rules, generators and variables are called.
_WORDS_OF_CODE = word_set("""
    char character varchar nvarchar nchar varbinary binary blob text tinytext string str byte bytes int uint integer
    bigint tinyint smallint number numeric decimal float array buffer vec list column field length len size min max
    minlength maxlength between digits required random rand urandom generate gen make new create get read uuid nanoid
    hash sha md bcrypt base hex encoded decoded pass pw cred creds arg args argv param params var value val input row
    data item match env config
""")
_BIT_SIZE = Regex(rb"16|32|64|128|192|256|384|512|1024|2048|4096|509")
_IDENTIFIER = Regex(rb"[a-z]+\d?(?:[_.-](?:[a-z]+\d?|\d))+")
SPEAKS_OF_SECRETS = Regex(rb"(?i:pass(?:w|phr)|secret|token|credential|auth|pwd|(?:^|[^a-z]|api)key)|Key|KEY")
# As in `${NAME:-default}`, which shells, Compose and Spring fill in.
_SLOT_WITH_DEFAULT = Regex(rb"""["']?\$\{[\w.-]+:[-=]?([^\s{}$"'?+][^\s{}"']{3,200})\}""")
_CHOSEN = Regex(rb"[A-Za-z].*(?:\d|[!@#$%&].)|[\d!@#$%&].*[A-Za-z]")
_ABOUT_PASSWORDS = Regex(rb"[#.]?(?:[a-z\d]+[_.:-])*(?:pass(?:word)?|pwd|secret|lock|key)\d*(?:[_.:-][a-z\d]+)*")
_PASSPHRASE = Regex(rb"[a-z]+(?:-[a-z]+){3,}")
_BASE64 = Regex(rb"(?:[A-Za-z0-9+/]{4})+(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")
_PLAIN_TEXT = Regex(rb"[ -~\t\r\n]{4,}")
_LONG_ENOUGH_ALONE = 40  # so many random characters are a secret, whatever word stands among them


def is_reference(value: bytes) -> bool:
    """Whether a value points at a secret, or describes one, without being one."""
    if BLANK_MASK in value or _NEVER_A_SECRET.search(value):
        return True
    if not _REFERENCE.search(value):
        return False
    return not (is_generated(value) or has_a_chosen_number(value) or only_looks_like_code(value))


def only_looks_like_code(value: bytes) -> bool:
    """Whether a value with the punctuation of a call or a variable has the words and number of a chosen password."""
    if not _WORDS_AMONG_SIGNS.fullmatch(value) or _SLOT_OR_TYPE.search(value):
        return False
    has_number = not all(map(_BIT_SIZE.fullmatch, _NUMBER.findall(value)))
    return has_number and not has_words_of_code(value)


def has_words_of_code(value: bytes) -> bool:
    words = {word.decode().lower() for word in WORD_OF_A_NAME.findall(value)}
    return bool(SPEAKS_OF_SECRETS.search(value) or words & _WORDS_OF_CODE)


def has_a_chosen_number(value: bytes) -> bool:
    """Whether a value is words with a year or the like. Passwords often are, and names in code hardly ever."""
    found = _WORDS_AND_NUMBER.fullmatch(value)
    has_number = found and not _BIT_SIZE.fullmatch(found.group(1))
    return bool(has_number or _WORDS_AND_YEAR.fullmatch(value)) and not SPEAKS_OF_SECRETS.search(value)


def default_of_slot(data: bytes, start: int) -> tuple[int, int] | None:
    """Where the default stands, if a slot that has one starts here."""
    slot = _SLOT_WITH_DEFAULT.match(data, start, start + 400)
    if not slot:
        return None
    return slot.span(1)


def is_placeholder(value: bytes) -> bool:
    """Whether a value says that it is made up. A word that merely turns up among random characters says nothing."""
    if is_patterned(value) or _ELIDED.search(value):
        return True
    word = _PLACEHOLDER_WORD.search(value)
    if not word:
        return False
    before = value[: word.start()]
    after = value[word.end() :]
    rest = _PLACEHOLDER_WORD.sub(b"", value)
    if len(rest) < 12 or not is_generated(rest):
        return True
    if len(rest) >= _LONG_ENOUGH_ALONE:
        return False
    is_set_apart = not before[-1:].isalnum() and not after[:1].isalnum()
    ends_the_value = len(word.group()) > 5 and len(after) <= 3  # as in AWS's `…EXAMPLEKEY`
    return is_set_apart or ends_the_value


def grade_password(value: bytes) -> Grade:
    """People choose passwords, so one need not look random to be real."""
    if is_placeholder(value) or _PASSWORD_HASH.match(value) or _COMMON_PASSWORD.fullmatch(value):
        return Grade.HARMLESS
    if len(value) < 8 or b" " in value or not _can_be_typed(value):
        return Grade.WEAK
    has_filler = _has_filler(value)
    if len(value) >= 16 and is_generated(value) and not has_filler and not is_digest_or_id(value):
        return Grade.CERTAIN  # for a test or an example, people choose something simpler
    may_be_a_word = value.isalpha() and value[1:].islower() and not is_generated(value)
    if is_random(value) and not has_filler and not may_be_a_word:
        if len(value) >= 12:
            return Grade.STRONG
        return Grade.LIKELY
    if _ABOUT_PASSWORDS.fullmatch(value):  # more likely a selector, an icon or a message's name
        return Grade.WEAK
    is_chosen = _CHOSEN.search(value) and not has_filler and not _IDENTIFIER.fullmatch(value)
    if is_chosen or _PASSPHRASE.fullmatch(value):
        return Grade.LIKELY
    return Grade.WEAK


def grade_key(value: bytes) -> Grade:
    """Machines make keys and tokens, so a real one is long and random."""
    if is_placeholder(value) or _has_filler(value) or _PASSWORD_HASH.match(value) or _COMMON_PASSWORD.fullmatch(value):
        return Grade.HARMLESS
    if len(value) < 16 or not is_generated(value):
        return Grade.WEAK
    if len(value) >= 20:
        return Grade.STRONG
    is_of_one_case = value.islower() or value.isupper()  # as the examples that people type are
    if is_of_one_case:
        return Grade.WEAK
    return Grade.LIKELY


def is_digest_or_id(value: bytes) -> bool:
    return not value.translate(None, b"0123456789abcdefABCDEF-")


def password_match(data: bytes, start: int, end: int, rule: str = PASSWORD) -> Match:
    value = data[start:end]
    return Match(start, end, rule, grade_password(plain_form(value)), value)


def with_limits(pattern: Regex[bytes], data: bytes, *, overlap: int) -> Iterator[tuple[int, int, int]]:
    """The start and end of each match, and how far to read on from it: up to the start of a later match.

    No byte is then read for more than `overlap` matches, however densely they stand.
    """
    spans = [found.span() for found in pattern.finditer(data)]
    limits = [start for start, _ in spans[overlap:]] + [len(data)] * overlap
    for (start, end), limit in zip(spans, limits, strict=False):
        yield start, end, limit


def text_in_base64(value: bytes) -> bytes | None:
    """The text that a value encodes, if it is such a thing."""
    if len(value) < 8 or not _BASE64.fullmatch(value):
        return None
    decoded = binascii.a2b_base64(value)
    if _PLAIN_TEXT.fullmatch(decoded):
        return decoded.strip()
    return None


def _can_be_typed(value: bytes) -> bool:
    """In a picture or an archive, a name and `=` turn up by chance."""
    text = value.decode(errors="replace")
    return text.isprintable() and "\ufffd" not in text


def _has_filler(value: bytes) -> bool:
    """Whether someone ran a finger along the keyboard. In a long random value, a little of that is chance."""
    if len(value) < 30 and _MASHED_KEYS.fullmatch(value):
        return True
    rest = _FILLER.sub(b"", value)
    if rest == value:
        return False
    return len(value) - len(rest) > 8 or len(rest) < 20 or not is_generated(rest)
