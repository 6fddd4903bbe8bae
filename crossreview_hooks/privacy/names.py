"""Secrets that a name gives away: `db_password = "…"`, a list called `API_KEYS`, or a `name` and a `value` apart."""

import string
from collections import Counter
from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from crossreview_hooks.privacy.randomness import is_generated, is_random, only
from crossreview_hooks.privacy.values import (
    KEY,
    PASSWORD,
    Grade,
    Match,
    grade_key,
    grade_password,
    is_digest_or_id,
    is_reference,
    text_in_base64,
    with_limits,
)
from crossreview_hooks.regex import Regex


class Meaning(Enum):
    """What a name says of its value."""

    PASSWORD = auto()  # any value is a secret
    SECRET = auto()  # the same, but only a random one is a real one
    TOKEN = auto()  # a word after `token =` is usually a parser's
    TOPIC = auto()  # as in `forgotPassword`: words are a label or a route, and only a random value is a secret
    HINT = auto()  # as in `cache_key`: a random value is masked, and never blocks


class _Name(NamedTuple):
    text: bytes
    start: int
    end: int
    limit: int  # its value stands before this
    meaning: Meaning


class _Value(NamedTuple):
    start: int
    end: int
    is_quoted: bool
    is_assigned: bool  # otherwise it only stands near the name, and must look the part


_LONGEST_NAME = 100
_LONGEST_VALUE = 4000
_REACH = 800  # bytes from a name in which its value may stand

# Names.
_NAME = Regex(
    rb"(?i)identified(?: with \w+)? by|authorization\W{1,6}basic"
    rb"|[\w.-]*(?:pass|pwd|[_.-]pw|psk|secret|token|key|credential|auth|bearer|salt|pepper)[\w.-]*"
)
_WORD = Regex(rb"[A-Z]?[a-z]+|[A-Z]+")
_ACRONYM_THEN_WORD = Regex(rb"[A-Z][a-z]")
_ENDING = rb"s?(?: (?:prod|production|live|staging|dev|value|base|hex|b|str|string|plain|bytes|list|old|new))?$"
_PASSWORD_NAME = Regex(
    rb"(?:passw(?:or)?d|pass ?phrase|passwort|(?:^| |db|require|store|key|root|bind|ssh)(?:pass|pwd|pw)|\bpsk"
    rb"|masterauth|^identified.*)" + _ENDING
)
_SECRET_NAME = Regex(
    rb"(?:secret|\bpepper|(?:api|access|secret|private|signing|encryption|master|license|app|application|auth|account"
    rb"|client|service|subscription|admin|hmac|jwt|aes|shared|role|server|webhook|fernet|crypto|cookie"
    rb"|integration|ingest|deploy) ?key)" + _ENDING
)
_TOKEN_NAME = Regex(
    rb"(?:credential|\b(?:auth|authorization|bearer)|^authorization.*basic|token|session ?key)" + _ENDING
)
_API_KEY_NAME = Regex(rb"(?i)api.?key|secret.?access.?key")
_CONSTANT_KEY_NAME = Regex(rb"[A-Z][A-Z0-9_]+_KEYS?")  # such as STRIPE_KEY
_HINT_NAME = Regex(rb"passw|secret|token|key|credential|salt|\b(?:auth|pass|pwd)\b")
_NOT_SECRET_NAME = Regex(
    rb"\b(?:public|pub|publishable|anon|site|page|next|continuation|sync|cancel|csrf|xsrf|authenticity|verification"
    rb"|hash|hashed|sha|md|digest|encrypted|sealed|cipher|ciphertext|example|sample|dummy|fake|mock|device|push|storefront)\b"
)
_BUNDLED_NAME = Regex(rb"(?:(?:NEXT|EXPO|NUXT)_)?PUBLIC_|VITE_|REACT_APP_|VUE_APP_|GATSBY_")  # sent to every browser
_PRIVATE_WORD = Regex(rb"secret|passw|private|admin")
_NOT_SECRET_KEY = Regex(
    rb"\b(?:cache|primary|foreign|partition|sort|idempotency|object|row|storage|state|context|gpg|pgp|apt|repo|ssh"
    rb"|host|kms|consumer|project|write|search|instrumentation|rsa|ec|dkim|map|maps)\b"
)
_TOPIC_NAME = Regex(
    rb"\b(?:wrong|incorrect|invalid|bad|forgot|forgotten|lost|reset|change|update|edit|confirm|repeat|show|hide|enter"
    rb"|missing|weak|label|error|message|msg|route|path|url|view|icon|rule|no|use|has|is|with|allow|enable|create|delete)\b"
)

# What stands between a name and its value.
_CLOSE = rb"""(?:\\?["'`])?(?:\[\w*\])?[\])]{0,2}"""
_BLANKS = rb"[ \t]*"
_LINE_BREAK = rb"[ \t]*\r?\n\s*"
# Most names stand in a sentence, a path or an expression. One quick test spares those all the others.
_LEADS_NOWHERE = Regex(
    rb"""[`)\]]*(?:[;/*#]|[(,] ?(?:[^ "'`\\)bruLN@]|\w{3})| (?:[a-hj-nt-z][a-z]{0,10}|in|of|[A-Z][a-z]{2,10})[ .,\n])"""
    rb"|[`)\]]+[.,]?\r?\n| \}"
)
_ASSIGNS = Regex(
    _CLOSE
    + _BLANKS
    + rb"(?:(?::|As )[\w &'.|?\[\]<>;]{1,30}? =|string =|:=|=>|[?|]{0,2}=|:-?|\|\||\?\?|<-"
    + rb"|\(\)[^\n(){};]{0,20}(?:\{\s*return|=>))"
    + _BLANKS
)
_STARTS_BELOW = Regex(rb"""(?:[|>][-+]?|<<[-~]?["']?[A-Z]+["']?|"{3}|'{3}|\\)""" + _LINE_BREAK)
_QUOTE_BELOW = Regex(rb"\(?" + _LINE_BREAK + rb"""["']""")
_XML_TEXT = Regex(rb"(?:>|</\w+>\s*<(?:string|value)>)\s*(?:<!\[CDATA\[)?")
_XML_TEXT_AFTER_ATTRIBUTES = Regex(rb"""["' ][^<>\n]*>\s*(?:<value>)?(?:<!\[CDATA\[)?""")
_XML_END = Regex(rb"\s*(?:</|\]\]>)")
_ADJOINS = Regex(_CLOSE + rb"(?:[ \t]*(?:[!=]==?|[,({]|\.equals\()[ \t]*|[ \t]+(?:is |or )?)")
_OPENS_BLOCK = Regex(_CLOSE + rb"[ \t]*[{,]")
_AFTER_LABEL_KEY = Regex(
    rb"""(?i)(?:name|key|\bid|variable|\benv)\\?["']?[ \t]*(?:=>|[:=>])[ \t]*\\?["']?[\w/]*$|--name ["']?[\w/]*$"""
)

# Values.
_QUOTE = Regex(rb"""\\?["']""")
_OPENING_QUOTE = Regex(rb"""(?:[bruLN@]|br|rb|u8)?(\\?["'`])(?:""|'')?""")
_UP_TO_QUOTE = {
    b'"': Regex(rb'(?:[^"\\\n]|\\.)*"'),
    b"'": Regex(rb"(?:[^'\\\n]|\\.|'')*'"),
    b"`": Regex(rb"[^`\n]*`"),
}
_BARE = Regex(rb"""[^\s"'`\\][^\s]*""")
_UP_TO_QUOTE_OR_ESCAPE = Regex(rb"""[^"'`\\]*""")
_NEXT_SETTING = Regex(rb"[&;,](?:amp;)?[A-Za-z_][\w .-]*=|</|\]\]>")
_INLINE_END = Regex(rb"[&;,)\]}<]")
_LINE_START = Regex(rb"(?:^[\xef\xbb\xbf\xfe\xff]*|[\r\n])[ \t#+-]*(?:(?:export|set|ENV|ARG) )?$")  # or a BOM
_LINE_END = Regex(rb"[ \t]*(?:[\r\n#\\]|$)")
_IDENTIFIER = Regex(rb"[A-Za-z_]\w*")
_ONLY_WORDS = only(string.ascii_letters + string.digits + "_")
_TOKEN_SHAPE = Regex(rb"[\w./+~:-]+=*")
_EXPRESSION = Regex(
    rb"[-!&*@$:({\[]*[A-Za-z_][\w$]*(?:!?[(\[<{].*|(?:[?!]?\.|->|::)[A-Za-z_$].*|[?!]?[,;:)\]}]+)|[(\[{/|>=:].*"
    rb"|.*(?:\|\||&&|\?\().*|[!*&]+[A-Za-z_][\w:.-]*"  # the last is a YAML tag or anchor
)
_CALL_WITH_STRING = Regex(rb"""(?:\[\])?[\w.:]*[(\[{]+(?:\w+=)?b?["'`]""")
_CODE_AFTER_STRING = Regex(rb"[ \t]*(?:[,;)\]}]|[+.%&|]+[ \t$])")
_LANGUAGE = frozenset(
    b"true false null none undefined string bytes bool boolean number text optional required await yield lambda "
    b"function this self unknown object yes off".split()
)
_SPEAKS_OF_SECRETS = Regex(rb"(?i)pass(?:w|phr)|secret|token|key|credential|auth|pwd")
_CHOSEN_WORDS = Regex(rb"(?i)super|^(?:my|top|very|dev)|secret(?:pass|value)|^secret$|!")
_NAME_OF_A_KIND = Regex(rb"[A-Za-z]\w*(?:_password|Password)|[a-z][a-z\d]*(?:[_.-][a-z]+\d?)+|\D*")
_CAPITAL_OR_SYMBOL = Regex(rb"[A-Z!@#$%&*]")

# The parts of the statement or block that follows a name.
_PART = Regex(
    rb"(?m)(\r?\n[ \t]*(?:- )?)"  # a line break
    rb"""|(\\?["'][\w.:-]+\\?["'][ \t]*(?:=>|=|:)|[A-Za-z_][\w.:-]*?[ \t]*(?:=>|=|: |:\r?$|>)"""  # a key
    rb"|--value )[ \t]*"
    rb"""|("(?:[^"\\\n]|\\.)*"|'[^'\n]*')"""  # a string
    rb"|[\w+/.~-]+|[()\[\]{},;]"
)
_KEY_PUNCTUATION = b"\\\"'=>:- \t\r"
_LONE_WORD = Regex(rb"""(?m)([^\s"'#(\[{]\S*[^\s:,;])[ \t]*\r?$""")
_VALUE_KEY = Regex(
    rb"(?i)(?:\w+:|parameter|default_?|string_?|plaintext_|secret_?|current)?value|default|secret_(?:string|data)"
)
_LABEL_KEY = Regex(rb"(?i).*(?:name|key)|id|variable")
_NOT_A_SECRETS_KEY = Regex(
    rb"(?i).*(?:id|name|url|uri|arn|path|file|ref|hash|version|integrity|sum|digest|sha)|encrypted.*|[nexy]|x5[tc].*|mac|iv"
)
_STAGE_KEY = Regex(rb"(?i)prod|production|live|staging|dev|development|primary|secondary|current|previous|plain|text")
_VALUE_BEFORE = Regex(rb"""(?i)\b(?:parameter)?value\\?["']?[ \t]*(?:=>|[:=])[ \t]*""")
_BETWEEN_RECORDS = Regex(rb"[{}<]|\n\s*(?:- |\n)")


def find_named_values(data: bytes) -> Iterator[Match]:
    words = []
    done_until = 0
    for start, end, limit in with_limits(_NAME, data, overlap=6):
        if start < done_until or end - start > _LONGEST_NAME:
            continue
        meaning = _meaning_of(data[start:end])
        if not meaning or _LEADS_NOWHERE.match(data, end, end + 20):
            continue
        name = _Name(data[start:end], start, end, limit, meaning)
        for value in _values_of(data, name):
            match = _judge(data, name, value)
            if not match:
                continue
            if value.start > name.start:
                done_until = value.end
            if not value.is_quoted and match.grade < Grade.STRONG and _IDENTIFIER.fullmatch(match.value):
                words.append(match)
            else:
                yield match
    if words:
        yield from _without_variables(data, words)


@lru_cache(maxsize=10_000)
def _meaning_of(name: bytes) -> Meaning | None:
    spaced = _ACRONYM_THEN_WORD.sub(lambda found: b" " + found.group(), name)
    words = b" ".join(_WORD.findall(spaced)).lower()
    last_part = b" ".join(words.split()[-4:])
    if _NOT_SECRET_NAME.search(last_part) or (_BUNDLED_NAME.match(name) and not _PRIVATE_WORD.search(words)):
        return Meaning.HINT
    if _PASSWORD_NAME.search(words):
        return Meaning.TOPIC if _TOPIC_NAME.search(last_part) else Meaning.PASSWORD
    if _SECRET_NAME.search(words):
        return Meaning.TOPIC if _TOPIC_NAME.search(last_part) else Meaning.SECRET
    if _TOKEN_NAME.search(words):
        return Meaning.TOKEN
    if _CONSTANT_KEY_NAME.fullmatch(name) and not _NOT_SECRET_KEY.search(words):
        return Meaning.TOPIC
    return Meaning.HINT if _HINT_NAME.search(words) else None


def _values_of(data: bytes, name: _Name) -> Iterator[_Value]:
    """The values that a name may be naming."""
    limit = min(name.end + _REACH, name.limit)
    assigns = _ASSIGNS.match(data, name.end, limit)
    is_comparison = assigns and data[assigns.end() - 1 : assigns.end() + 1] in (b"==", b"::")
    if assigns and not is_comparison:
        value = _assigned_value(data, name, assigns.end())
        if value:
            yield value
        may_be_a_function = not value or (not value.is_quoted and data[value.start : value.end].isalpha())
        if name.meaning is not Meaning.HINT and may_be_a_function:
            yield from _values_in_reach(data, name, value.end if value else assigns.end(), is_label=False)
        return
    yield from _adjoining_values(data, name)
    if name.meaning is Meaning.HINT:
        return
    closing_quote = _QUOTE.match(data, name.end)
    after_name = closing_quote.end() if closing_quote else name.end
    if _AFTER_LABEL_KEY.search(data[max(name.start - 60, 0) : name.start]):
        siblings = list(_values_in_reach(data, name, after_name, is_label=True))
        yield from siblings or _value_before_label(data, name)
    elif opens := _OPENS_BLOCK.match(data, name.end, limit):
        # `variable "password" { default = …`, or `option("--password", default=…)`
        start = opens.end() - opens.group().endswith(b"{")
        is_label = opens.group().endswith(b",")
        if closing_quote or not is_label:
            found = _values_in_reach(data, name, start, is_label=is_label)
            yield from (value for value in found if value.is_assigned)


def _assigned_value(data: bytes, name: _Name, start: int) -> _Value | None:
    if below := _STARTS_BELOW.match(data, start, start + _REACH):
        return _value_at(data, name, below.end(), is_assigned=True, starts_line=True)
    if below := _QUOTE_BELOW.match(data, start, start + _REACH):
        value = _value_at(data, name, below.end() - 1, is_assigned=True)
        is_a_key = value and data.startswith(b":", value.end + 1)
        return None if is_a_key else value
    starts_line = bool(_LINE_START.search(data[max(name.start - 100, 0) : name.start]))
    return _value_at(data, name, start, is_assigned=True, starts_line=starts_line)


def _adjoining_values(data: bytes, name: _Name) -> Iterator[_Value]:
    """What follows a name with no `=` between them: in XML, after an option, or as the next argument."""
    limit = min(name.end + _REACH, name.limit)
    own_element = _XML_TEXT.match(data, name.end, limit)
    if element := own_element or _XML_TEXT_AFTER_ATTRIBUTES.match(data, name.end, limit):
        text = _BARE.match(data, element.end(), min(element.end() + _LONGEST_VALUE, name.limit))
        length = len(text.group().partition(b"</")[0].partition(b"]]>")[0]) if text else 0
        end = element.end() + length
        if length and _XML_END.match(data, end, end + _REACH) and not data.startswith(b"<", element.end()):
            yield _Value(element.end(), end, is_quoted=True, is_assigned=bool(own_element))
            return
    adjoins = _ADJOINS.match(data, name.end, limit)
    if adjoins and not _is_plural(name):  # a plural beside a value is the name of a table
        # `--password x`, `ENV PASSWORD x`, `IDENTIFIED BY 'x'`
        is_setting = adjoins.group().isspace() and (name.text.startswith(b"--") or name.text.isupper())
        value = _value_at(
            data, name, adjoins.end(), is_assigned=is_setting and not data.startswith(b"`", adjoins.end())
        )
        if value and (value.is_quoted or adjoins.group().endswith((b" ", b"\t"))):
            yield value


def _values_in_reach(data: bytes, name: _Name, start: int, *, is_label: bool) -> Iterator[_Value]:
    """Walk the statement or block that a name begins, or else the record that has it as a label.

    A `value` or `default` there is assigned to the name. Other literals count if no key of their own comes between.
    """
    line = data[max(name.start - _REACH, 0) : name.start].rpartition(b"\n")[2]
    indent = len(line) - len(line.lstrip(b" \t-"))
    depth = 0
    key = b""
    key_depth = 0
    for part in _PART.finditer(data, start, min(start + _REACH, name.limit)):
        text = part.group()
        line_break, new_key, literal = part.groups()
        if line_break and depth == 0 and _leaves_block(data, part.span(), indent, is_label=is_label):
            return
        if text in b"([{":
            depth += 1
        elif text in b")]}":
            depth -= 1
        ends_statement = depth == 0 and (text in b";}" or (text == b"," and not is_label))
        if depth < 0 or ends_statement:
            return

        if new_key:
            key = new_key.strip(_KEY_PUNCTUATION)
            key_depth = depth
            if _VALUE_KEY.fullmatch(key):
                value = _value_at(data, name, part.end(), is_assigned=True, starts_line=b": " in text)
                yield from filter(None, [value])
                return
            if is_label and _LABEL_KEY.fullmatch(key):  # the next record's
                return
        elif depth <= key_depth and (text == b"," or (line_break and not text.endswith(b"- "))):
            key = b""

        if is_label or (key and not _is_member(key, name)):
            continue
        if literal and len(literal) > 8:
            yield _Value(part.start() + 1, part.end() - 1, is_quoted=True, is_assigned=False)
        elif line_break or new_key:
            word = _LONE_WORD.match(data, part.end(), part.end() + _REACH)
            if word and _is_literal(word.group(1)):
                yield _Value(*word.span(1), is_quoted=False, is_assigned=False)


def _is_member(key: bytes, name: _Name) -> bool:
    """Whether a key only says whose secret this is, as in `api_keys = {"billing": "…"}`."""
    return bool(_STAGE_KEY.fullmatch(key)) or (_is_plural(name) and not _NOT_A_SECRETS_KEY.fullmatch(key))


def _is_plural(name: _Name) -> bool:
    return name.text.lower().endswith(b"s") and not name.text.lower().endswith((b"ss", b"credentials"))


def _leaves_block(data: bytes, line_break: tuple[int, int], indent: int, *, is_label: bool) -> bool:
    """A label's siblings stand level with it, and a name's block stands deeper, with or without empty lines."""
    start, end = line_break
    margin = data[start:end].lstrip(b"\r\n")
    is_empty = data.startswith((b"\n", b"\r"), end)
    if is_label:
        return is_empty or margin.endswith(b"- ") or len(margin) < indent or data.startswith(b"[", end)
    return not is_empty and len(margin) <= indent


def _value_before_label(data: bytes, name: _Name) -> Iterator[_Value]:
    """As in `{"value": "…", "name": "DB_PASSWORD"}`."""
    keys = list(_VALUE_BEFORE.finditer(data, max(name.start - 200, 0), name.start))
    if keys:
        value = _value_at(data, name, keys[-1].end(), is_assigned=True, starts_line=True)
        if value and value.end < name.start and not _BETWEEN_RECORDS.search(data, value.end, name.start):
            yield value


def _value_at(data: bytes, name: _Name, start: int, *, is_assigned: bool, starts_line: bool = False) -> _Value | None:
    """The literal that starts here, if it is one and not code."""
    opening = _OPENING_QUOTE.match(data, start, start + 8)
    if not opening:
        return _bare_value(data, name, start, is_assigned=is_assigned, starts_line=starts_line)
    quote = opening.group(1)
    start = opening.end()
    if quote in _UP_TO_QUOTE:
        rest = _UP_TO_QUOTE[quote].match(data, start, start + _LONGEST_VALUE)
        end = rest.end() - 1 if rest else -1
    else:  # an escaped quote, in a string that holds JSON or code
        end = data.find(quote, start, start + _LONGEST_VALUE)
    text = data[start : max(start, end)]
    if len(text) < 4 or b"\n" in text:
        return None
    # In `"password: " + name + "…"` the quote closes a string.
    if not _QUOTE.match(data, name.end) and _CODE_AFTER_STRING.match(text) and not is_generated(text):
        return None
    return _Value(start, end, is_quoted=True, is_assigned=is_assigned)


def _bare_value(data: bytes, name: _Name, start: int, *, is_assigned: bool, starts_line: bool) -> _Value | None:
    found = _BARE.match(data, start, min(start + _LONGEST_VALUE, name.limit))
    if not found or len(found.group()) < 4:
        return None
    # A setting's value runs to the end of its line. Inside a URL, a command or a sentence it stops sooner.
    is_alone = starts_line and bool(_LINE_END.match(data, found.end(), found.end() + _REACH))
    text = found.group() if is_alone else _inline_part(found.group())
    is_in_env_file = is_alone and name.text.isupper() and data[start - 1 : start] == b"="
    if not _is_literal(text) and not (is_in_env_file and is_random(text)):
        return None
    if not is_alone and len(text) - len(text.translate(None, b"(){}[]")) >= 4:  # code without spaces
        return None
    if not is_alone and text.replace(b"_", b"").isalpha():
        is_assigned = False
    return _Value(start, start + len(text), is_quoted=False, is_assigned=is_assigned)


def _is_literal(text: bytes) -> bool:
    """Whether something unquoted is text and not code."""
    if text.lower() in _LANGUAGE or len(text) < 4 or (text.isdigit() and len(text) < 6):
        return False
    if len(text) > 200 and not _TOKEN_SHAPE.fullmatch(text):  # minified code
        return False
    return not _CALL_WITH_STRING.match(text) and (not _EXPRESSION.fullmatch(text) or is_generated(text))


def _inline_part(text: bytes) -> bytes:
    """Punctuation ends a value unless random text goes on after it, as in a password with `&`."""
    unquoted = _UP_TO_QUOTE_OR_ESCAPE.match(text)
    assert unquoted
    text = unquoted.group()
    if next_setting := _NEXT_SETTING.search(text):
        is_random_tail = is_random(text[next_setting.start() + 1 : next_setting.end() + 6])
        if not is_random_tail:
            text = text[: next_setting.start()]
    text = text.rstrip(b"&;,)]}<.")
    stop = _INLINE_END.search(text)
    is_password_punctuation = stop and (stop.group() == b"&" or is_generated(text))
    if stop and not is_password_punctuation:
        return text[: stop.start()]
    return text


def _judge(data: bytes, name: _Name, value: _Value) -> Match | None:
    """None for what is not even masked: prose, labels, and names of fields, headers or variables."""
    text = data[value.start : value.end]
    grade = _grade(text, name, is_assigned=value.is_assigned)
    is_working_directory = name.text.lower() == b"pwd" and text.startswith(b"/")
    if grade is None or is_working_directory or is_reference(text):
        return None
    if name.text.lower().endswith(b"basic"):  # it may hold a password that could be guessed
        grade = min(grade, Grade.LIKELY)
    rule = PASSWORD if name.meaning is Meaning.PASSWORD else KEY
    return Match(value.start, value.end, rule, grade, text)


def _grade(text: bytes, name: _Name, *, is_assigned: bool) -> Grade | None:
    may_be_drawn = is_random(text) or (len(text) >= 10 and is_digest_or_id(text) and not text.isdigit())
    is_drawn = may_be_drawn and (is_assigned or is_generated(text))
    if name.meaning is Meaning.HINT:
        return Grade.HARMLESS if is_drawn else None
    if is_drawn:
        return _grade_drawn(text, name)
    if is_assigned:
        return None if name.meaning is Meaning.TOPIC else _grade_words(text, name.meaning)
    if name.meaning is Meaning.PASSWORD and _is_chosen_password(text) and name.text.lower() != b"pass":
        return Grade.LIKELY
    return Grade.HARMLESS if may_be_drawn and len(text) >= 12 else None


def _grade_drawn(text: bytes, name: _Name) -> Grade:
    """For a value that looks random."""
    plain = text_in_base64(text)
    if plain and (b":" in plain or not is_generated(plain)):  # base64 makes any word look random
        user, _, password = plain.rpartition(b":")
        grade = _grade_words(password, Meaning.PASSWORD if user else name.meaning)
        is_a_file = b"\n" in plain  # which is scanned as one
        return Grade.HARMLESS if is_a_file or not grade else min(grade, Grade.STRONG)
    if name.meaning is Meaning.PASSWORD:
        return grade_password(text)
    grade = grade_key(text)
    # Tests and docs are full of made-up tokens and signing secrets, but an API key is issued by somebody's service.
    if grade == Grade.STRONG and _API_KEY_NAME.search(name.text) and b"-" not in text[:9]:
        return Grade.CERTAIN
    return grade


def _grade_words(text: bytes, meaning: Meaning) -> Grade | None:
    """For an assigned value that a person wrote."""
    is_password = meaning is Meaning.PASSWORD
    if b" " in text:
        is_passphrase = is_password and text.isascii() and text.islower() and text.count(b" ") > 2
        return Grade.WEAK if is_passphrase else None
    grade = grade_password(text) if is_password else grade_key(text)
    is_wordy = bool(_NAME_OF_A_KIND.fullmatch(text))
    is_mostly_foreign = len(text.decode(errors="ignore")) < 0.7 * len(text)
    if is_mostly_foreign or (is_wordy and not text.isascii()):  # a translation
        return None
    if is_wordy and _SPEAKS_OF_SECRETS.search(text):
        # `my-secret-key` could well be in use, while `password` and `API_KEY` name a field.
        return min(grade, Grade.WEAK) if _CHOSEN_WORDS.search(text) else None
    if is_password or (len(text) >= 8 and (meaning is Meaning.SECRET or not is_wordy)):
        return grade
    return None


def _is_chosen_password(text: bytes) -> bool:
    """For a value that only stands beside the name, as in `setPassword("…")`."""
    if _NAME_OF_A_KIND.fullmatch(text) or not _CAPITAL_OR_SYMBOL.search(text):
        return False
    return grade_password(text) >= Grade.LIKELY


def _without_variables(data: bytes, words: list[Match]) -> Iterator[Match]:
    """An unquoted word that the file also uses in other ways is a variable, except on a line such as `NAME=word`."""
    uses = Counter(data.translate(_ONLY_WORDS).split())
    assigned = Counter(match.value for match in set(words))
    for match in words:
        before = data[max(match.start - 3, 0) : match.start]
        is_setting = before.endswith(b"=") and before.isupper() and not match.value.isupper()
        if is_setting or uses[match.value] <= assigned[match.value]:
            yield match
