"""Secrets that only their name gives away, such as `db_password = "…"` in code or `API_KEY=…` in a settings file."""

import re
import string
from collections import Counter
from collections.abc import Iterator

from crossreview_hooks.privacy.hits import Grade
from crossreview_hooks.privacy.values import Match, grade_key, grade_password, is_generated, is_random, is_reference

# These run on the lower-cased text, one pattern a keyword: a literal start is what makes Python's search fast.
_AFTER_NAME = rb"""
    [\w.-]{0,40}+ (?P<close>\\?["'`])? [\])]{0,2}
    (?P<operator>
        [ \t]*:[ \t]*[\w&'.|?\[\] ]{1,30}?[ ]=[ \t]*(?=[a-z]?["'`])     # a typed declaration
      | [ \t]*(?:===?|!==?|:=|=>|[?|]{0,2}=|:(?!:)-?|\|\||\?\?|<-)[ \t]*(?:\(?\r?\n[ \t]*(?=["'])|[|>]-?\r?\n[ \t]*)?
      | ,[ \t]*(?:default[ ]?=[ ]?)?(?=["']) | \((?=["']) | >
      | \s+value[ \t]*[:=][ \t]*                                        # Kubernetes and XML pairs
      | [ \t]+(?:(?:is|or|string[ ]=)[ ])?
    )
    (?: (?:[bru@]|br|rb)?(?P<quote>\\?["'`])(?:["']{2}(?=[^\s,;)]))?
        (?P<quoted>(?:\\[^"']|[^\n\\]|\\.){4,2000}?)(?P=quote)
      | (?P<bare>[^\s"'`\\]{4,4000}+) )
"""
_KEYWORDS = (b"pass", b"pwd", b"_pw", b"secret", b"token", b"key", b"credential", b"auth", b"bearer", b"identified by")
_PATTERNS = tuple(re.compile(re.escape(keyword) + _AFTER_NAME, re.VERBOSE) for keyword in _KEYWORDS)
_BASIC = re.compile(rb"basic (?P<bare>[a-z0-9+/]{12,}={0,2})")
_NAME_CHARACTERS = f"{string.ascii_letters}{string.digits}_.-".encode()
_WORD = re.compile(rb"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_ENDING = rb"(?: (?:prod|production|live|staging|dev|value|base|hex|b|str|string|plain))?$"
_PASSWORD = re.compile(rb"(?:passw(?:or)?d|pass ?phrase|(?:^| |db)(?:pass|pwd|pw)|^by)" + _ENDING)
_KEY = re.compile(
    rb"(?:secret|credentials?|(?:^| )(?:auth|authorization|bearer)|token"
    rb"|(?:api|access|secret|private|signing|encryption|master|license|app|auth|account|client|service|subscription"
    rb"|admin|hmac|jwt|aes|session|shared|consumer|role) ?key)" + _ENDING
)
_NOT_SECRET = re.compile(
    rb"\b(?:public|publishable|page|next|continuation|sync|cancel|csrf|xsrf|hash|hashed|encrypted)\b"
)
_SPEAKS_OF_SECRETS = re.compile(rb"pass(?:w|phr)|secret|token|key|credential|auth|pwd")
_NAME_OF_A_KIND = re.compile(rb"[A-Za-z]\w*(?:_password|Password)")  # such as sha256_password
_IDENTIFIER = re.compile(rb"[A-Za-z_]\w*")
_EXPRESSION = re.compile(
    rb"[-!&*@$:({\[]*[A-Za-z_][\w$]*(?:!?[(\[<{].*|(?:[?!]?\.|->|::)[A-Za-z_$].*|[?!]?[,;:)\]}]+)|[(\[{/|>=].*"
)
_LANGUAGE = frozenset(
    b"true false null none undefined string bytes bool boolean number text optional required await yield lambda "
    b"function this self unknown object yes off".split()
)
_LINE_END = re.compile(rb"[ \t]*(?:[\r\n#\\]|$)")
_INLINE_END = re.compile(rb"[&;,)\]}<]|\.$")
_LINE_START = re.compile(rb"(?:^[\xef\xbb\xbf\xfe\xff]*|[\r\n])[ \t#+-]*(?:(?:export|set|ENV|ARG) )?\Z")  # or a BOM


def find_assignments(data: bytes) -> Iterator[Match]:
    lower = data.lower()
    words: list[Match] = []
    for pattern in _PATTERNS:
        position = 0
        while found := pattern.search(lower, position):
            match = _judge(data, found)
            # What was no secret may hold the next name, as in `auth: token=…`.
            position = found.end() if match else found.end("operator")
            if match and found["bare"] and match.grade < Grade.CERTAIN and _IDENTIFIER.fullmatch(match.value):
                words.append(match)
            elif match:
                yield match
    if words:
        # An unquoted word that the file also uses in other ways is a variable.
        uses = Counter(_IDENTIFIER.findall(data))
        assigned = Counter(match.value for match in set(words))
        yield from (match for match in words if uses[match.value] <= assigned[match.value] or _is_setting(data, match))
    for found in _BASIC.finditer(lower):
        value = data[slice(*found.span(1))]
        if b"auth" in lower[max(found.start() - 40, 0) : found.start()] and is_random(value):
            yield Match(*found.span(1), "credential", min(grade_key(value), Grade.LIKELY), value)


def _judge(data: bytes, found: re.Match[bytes]) -> Match | None:
    name, starts_line = _name(data, found)
    words = b" ".join(_WORD.findall(name)).lower().removeprefix(b"identified ")
    assigned = _is_assignment(found, name)
    start, end = found.span("quoted" if found["quoted"] else "bare")
    if found["bare"]:
        alone = assigned and starts_line and found["operator"] != b">" and bool(_LINE_END.match(data, end))
        # A setting's value runs to the end of its line. Inside a URL, a command or a sentence it stops sooner.
        if not alone and (stop := _INLINE_END.search(data, start, end)):
            end = stop.start()
        if not _is_literal(data[start:end], alone=alone, in_env_file=found["operator"] == b"=" and name.isupper()):
            return None
        assigned &= alone or not re.fullmatch(rb"[A-Za-z_]+", data[start:end])
    elif _is_between_strings(found):
        return None
    value = data[start:end]
    if len(value) < 4 or is_reference(value):
        return None
    if words == b"pwd" and value.startswith(b"/"):  # the working directory
        return None
    prose = (words == b"pass") + (found["quote"] == b"`") + (not assigned) >= 2  # as in: pass `name` to it
    password = bool(_PASSWORD.search(words)) and not prose
    named = (password or bool(_KEY.search(words))) and not _NOT_SECRET.search(words)
    # A word after `token =` is usually a parser's. After `secret_key =` it is a poor secret.
    any_word = password or bool(re.search(rb"secret|(?<!session )key", words))
    grade = _grade(value, password=password, any_word=any_word, assigned=assigned and named, hinted=assigned or named)
    if grade is None:
        return None
    return Match(start, end, "password" if password else "key or token", grade if named else Grade.DUMMY, value)


def _name(data: bytes, found: re.Match[bytes]) -> tuple[bytes, bool]:
    """The whole name that the keyword is part of, and whether it is the first thing on its line."""
    before = data[max(found.start() - 100, 0) : found.start()]
    rest = before.rstrip(_NAME_CHARACTERS)
    return before[len(rest) :] + data[found.start() : found.start("operator")], bool(_LINE_START.search(rest))


def _is_assignment(found: re.Match[bytes], name: bytes) -> bool:
    """Only an assignment makes a value of whatever follows the name. After anything else it must look the part."""
    operator = found["operator"].strip()
    if operator == b">":
        return b"</" in (found["bare"] or b"")
    if not operator:  # `--password x`, `ENV PASSWORD x`, `IDENTIFIED BY 'x'`
        return (
            (name.startswith(b"--") or name.isupper())
            and found["quote"] != b"`"
            and not (found["bare"] or b"").isalpha()
        )
    return operator not in (b"is", b"or", b",", b"(", b"==", b"===", b"!=", b"!==")


def _grade(value: bytes, *, password: bool, any_word: bool, assigned: bool, hinted: bool) -> Grade | None:
    """None for what is not even masked: prose, and names of fields, headers or variables."""
    random = b" " not in value and is_random(value)
    grade = grade_password(value) if password else grade_key(value)
    if random and hinted and len(value) >= (8 if assigned else 12 if password else 20):
        return grade
    wordy = not re.search(rb"\d", value) or bool(_NAME_OF_A_KIND.fullmatch(value))
    if b" " in value:
        return Grade.WEAK if password and assigned and value.islower() and value.count(b" ") > 2 else None
    if not assigned:
        chosen = password and not wordy and grade >= Grade.LIKELY and re.search(rb"[A-Z!@#$%&*]", value)
        return Grade.LIKELY if chosen else None
    if wordy and _SPEAKS_OF_SECRETS.search(value.lower()):
        # `my-secret-key` could well be in use, while `password` and `API_KEY` name a field.
        chosen = re.search(rb"(?i)super|^(?:my|top|very|dev)|secret(?:pass|value)|^secret$|!", value)
        return min(grade, Grade.WEAK) if chosen else None
    return grade if password or (len(value) >= 8 and (any_word or not wordy)) else None


def _is_between_strings(found: re.Match[bytes]) -> bool:
    """In `"password: " + name + "…"`, or after an empty string, the quote opens nothing."""
    text = found["quoted"]
    if found["quote"] in text[:2]:
        return True
    return not found["close"] and bool(re.match(rb"[ \t]*(?:[,;)\]}]|[+.%&|]+[ \t$])", text)) and not is_generated(text)


def _is_literal(value: bytes, *, alone: bool, in_env_file: bool) -> bool:
    """Whether an unquoted value is text and not code."""
    if value.lower() in _LANGUAGE or (value.isdigit() and len(value) < 6):
        return False
    if len(value) > 200 and not re.fullmatch(rb"[\w./+~:-]++=*", value):  # minified code
        return False
    if not _EXPRESSION.fullmatch(value) or (alone and is_generated(value)):
        return True
    parts = re.fullmatch(rb"[\w./+=~-]+", value) and _IDENTIFIER.findall(value)
    dotted_token = any(len(part) >= 12 and re.search(rb"\d", part) and is_random(part) for part in parts or ())
    return dotted_token or (alone and in_env_file and is_random(value))


def _is_setting(data: bytes, match: Match) -> bool:
    """`NAME=word` is a line of an env file even if the word recurs."""
    return bool(re.fullmatch(rb"[A-Z_]{2}=", data[match.start - 3 : match.start])) and not match.value.isupper()
