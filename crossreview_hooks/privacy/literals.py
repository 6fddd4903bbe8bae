"""Where the value of a name stands, in any language: after it, in its block, or in a sibling key."""

from collections.abc import Iterator
from typing import NamedTuple

from crossreview_hooks.privacy.randomness import is_generated, is_random
from crossreview_hooks.privacy.spelling import BYTE_LIST, WORD_LIST, is_sentence, plain_form
from crossreview_hooks.privacy.values import default_of_slot, has_a_chosen_number, only_looks_like_code
from crossreview_hooks.regex import Regex


class Name(NamedTuple):
    text: bytes
    start: int
    end: int
    limit: int  # its value stands before this


class Value(NamedTuple):
    start: int
    end: int
    is_quoted: bool
    is_assigned: bool  # otherwise it only stands near the name, and must look the part


_LONGEST_VALUE = 4000
_REACH = 800  # bytes from a name in which its value may stand

# What stands between a name and its value.
_CLOSE = rb"""(?:\\?["'`])?(?:\[\w*\])?[\])]{0,2}"""
_BLANKS = rb"[ \t]*"
_LINE_BREAK = rb"[ \t]*\r?\n\s*"
# Most names stand in a sentence, a path or an expression. One quick test spares those all the others.
_LEADS_NOWHERE = Regex(
    rb"[`)\]]*(?:[;/*#]"
    rb"""|[(,] ?(?:[^ "'`\\)bruLN@]|\w{3})"""  # an argument that is no string
    rb"| (?:[a-hj-nt-z][a-z]{0,10}|in|of|[A-Z][a-z]{2,10})[ .,\n])"  # a word other than `is`, `or`, `string` and `As`
    rb"|[`)\]]+[.,]?\r?\n| \}"
)
_ASSIGNS = Regex(
    _CLOSE
    + _BLANKS
    + rb"(?:(?::|As )[\w &'.|?\[\]<>;]{1,30}? =|string ="  # a declaration with a type
    + rb"|:=|=>|[?|]{0,2}=|:-?|\|\||\?\?|<-"
    + rb"|\(\)[^\n(){};]{0,20}(?:\{\s*return|=>)|\{ ?get;[\w ;]*\} ?=)"  # a getter or a property
    + _BLANKS
    + rb"(?:(?:&[\w-]+|!!\w+) +)*"  # YAML's anchors and tags
)
_BYTES_IN_BRACKETS = Regex(rb"""[\w .:&!<>(\[\]]{0,40}?[(\[{]\s*(""" + BYTE_LIST + rb"|" + WORD_LIST + rb")")
_NEXT_ARGUMENT = Regex(rb"""["']?""" + _LINE_BREAK + rb"- +")
_SEVERAL_NAMES = Regex(rb"(?:^|\n)[ \t]*(?:[\w.$@]+, ?)+[$@]?$")
_ANOTHER_VALUE = Regex(rb"""["'], ?(?:["']|[\w.]+[(\[\r\n])""")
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
    b"'": Regex(rb"(?:[^'\\\n]|\\.|''|'\"'\"'|'\\'')*'"),  # SQL and shells end it to write a quote
    b"`": Regex(rb"[^`\n]*`"),
}
_BARE = Regex(rb"""[^\s"'`\\][^\s]*""")
_WORDS_TO_LINE_END = Regex(rb"(?m)([\w!@$%&*-]+(?: [\w!@$%&*-]+)+)[ \t]*(?: #|\r?$)")
_UP_TO_QUOTE_OR_ESCAPE = Regex(rb"""[^"'`\\]*""")
_NEXT_SETTING = Regex(rb"[&;,](?:amp;)?[A-Za-z_][\w .-]*=|</|\]\]>")
_INLINE_END = Regex(rb"[&;,)\]}<]")
_LINE_START = Regex(rb"(?:^[\xef\xbb\xbf\xfe\xff]*|[\r\n])[ \t#+-]*(?:(?:export|set|ENV|ARG) )?$")  # or a BOM
_LINE_END = Regex(rb"[ \t]*(?:[\r\n#\\]|$)")
_TOKEN_SHAPE = Regex(rb"[\w./+~:-]+=*")
_EXPRESSION = Regex(
    rb"[-!&*@$:({\[]*[A-Za-z_][\w$]*(?:!?[(\[<{].*|(?:[?!]?\.|->|::)[A-Za-z_$].*|[?!]?[,;:)\]}]+)|[(\[{/|>=:].*"
    rb"|.*(?:\|\||&&|\?\().*|[!*&]+[A-Za-z_][\w:.-]*"  # the last is a YAML tag or anchor
)
_WITH_BRACKETS = Regex(rb"""[^;&"'`\\]*[(\[{<][^;&"'`\\]*""")
_NO_CALL = Regex(rb"\D(?:19|20)\d\d(?:\D|$)|[a-z][(\[{<]\w+[)\]}>]\w")  # a year, or text straight after the bracket
_AS_A_SETTING = Regex(rb"(?:: |\w=)[A-Z]")
_CALL_WITH_STRING = Regex(rb"""(?:\[\])?[\w.:]*[(\[{]+(?:\w+=)?b?["'`]""")
_CODE_AFTER_STRING = Regex(rb"[ \t]*(?:[,;)\]}]|[+.%&|]+[ \t$])")
_LANGUAGE = frozenset(
    b"true false null none undefined string bytes bool boolean number text optional required await yield lambda "
    b"function this self unknown object yes off".split()
)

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
    rb"(?i).*(?:id|name|url|uri|arn|path|file|ref|hash|version|integrity|sum|digest|sha)"
    rb"|encrypted.*|[nexy]|x5[tc].*|mac|iv"
)
_STAGE_KEY = Regex(rb"(?i)prod|production|live|staging|dev|development|primary|secondary|current|previous|plain|text")
_HOST_KEY = Regex(rb"[a-z\d.-]+\.(?:com|org|net|io)")
_VALUE_BEFORE = Regex(rb"""(?i)\b(?:parameter)?value\\?["']?[ \t]*(?:=>|[:=])[ \t]*""")
_BETWEEN_RECORDS = Regex(rb"[{}<]|\n\s*(?:- |\n)")


def values_of(data: bytes, name: Name, *, look_further: bool) -> Iterator[Value]:
    """The values that a name may be naming. Without `look_further`, only one that follows it directly."""
    if _LEADS_NOWHERE.match(data, name.end, name.end + 20):
        return
    assigns = _ASSIGNS.match(data, name.end, _reach_of(name))
    is_another_operator = assigns and data[assigns.end() - 1 : assigns.end() + 1] in (b"==", b"::")
    if not assigns or is_another_operator:
        value = _element_text(data, name) or _adjoining_value(data, name)
        if value:
            yield value
        if look_further:
            yield from _values_of_label(data, name)
        return

    value = _assigned_value(data, name, assigns.end())
    if value:
        yield value
    may_be_a_function = not value or (not value.is_quoted and data[value.start : value.end].isalpha())
    if look_further and may_be_a_function:
        start = value.end if value else assigns.end()
        yield from _values_in_reach(data, name, start, is_label=False)


def _reach_of(name: Name) -> int:
    return min(name.end + _REACH, name.limit)


def _values_of_label(data: bytes, name: Name) -> list[Value]:
    """For a name that is itself a string, and labels a record, an option or a block."""
    closing_quote = _QUOTE.match(data, name.end)
    if _AFTER_LABEL_KEY.search(data[max(name.start - 60, 0) : name.start]):  # `name: DB_PASSWORD`
        after_name = closing_quote.end() if closing_quote else name.end
        siblings = list(_values_in_reach(data, name, after_name, is_label=True))
        return siblings or list(_value_before_label(data, name))
    opens = _OPENS_BLOCK.match(data, name.end, _reach_of(name))
    if opens and opens.group().endswith(b"{"):  # `variable "password" { default = …`
        in_block = _values_in_reach(data, name, opens.end() - 1, is_label=False)
        return [value for value in in_block if value.is_assigned]
    if opens and closing_quote:  # `option("--password", default=…)`
        return list(_values_in_reach(data, name, opens.end(), is_label=True))
    return []


def _assigned_value(data: bytes, name: Name, start: int) -> Value | None:
    below = _STARTS_BELOW.match(data, start, start + _REACH)
    if below:
        return _value_at(data, name, below.end(), is_assigned=True, starts_line=True)
    below = _QUOTE_BELOW.match(data, start, start + _REACH)
    if below:
        value = _value_at(data, name, below.end() - 1, is_assigned=True)
        is_a_key = value and data.startswith(b":", value.end + 1)
        if is_a_key:
            return None
        return value
    byte_list = _BYTES_IN_BRACKETS.match(data, start, min(start + _LONGEST_VALUE, name.limit))
    if byte_list and plain_form(byte_list.group(1)) != byte_list.group(1):
        return Value(*byte_list.span(1), is_quoted=True, is_assigned=True)
    before = data[max(name.start - 100, 0) : name.start]
    value = _value_at(data, name, start, is_assigned=True, starts_line=bool(_LINE_START.search(before)))
    if value and _ANOTHER_VALUE.match(data, value.end, value.end + 80) and _SEVERAL_NAMES.search(before):
        return None  # in `user, password = "a", "b"` the first value is the user's
    return value


def _element_text(data: bytes, name: Name) -> Value | None:
    """The text of an XML element that has the name as its tag, in an attribute, or in the element before it."""
    own_element = _XML_TEXT.match(data, name.end, _reach_of(name))
    opening = own_element or _XML_TEXT_AFTER_ATTRIBUTES.match(data, name.end, _reach_of(name))
    if not opening:
        return None
    start = opening.end()
    word = _BARE.match(data, start, min(start + _LONGEST_VALUE, name.limit))
    if not word or word.group().startswith(b"<"):
        return None
    text = word.group().partition(b"</")[0].partition(b"]]>")[0]
    end = start + len(text)
    if not _XML_END.match(data, end, end + _REACH):
        return None
    return Value(start, end, is_quoted=True, is_assigned=bool(own_element))


def _adjoining_value(data: bytes, name: Name) -> Value | None:
    """What follows a name with no `=` between them: after an option, or as the next argument."""
    next_argument = name.text.startswith(b"--") and _NEXT_ARGUMENT.match(data, name.end, _reach_of(name))
    if next_argument and not data.startswith((b"-", b'"-', b"'-"), next_argument.end()):  # in a YAML list
        return _value_at(data, name, next_argument.end(), is_assigned=True, starts_line=True)
    between = _ADJOINS.match(data, name.end, _reach_of(name))
    if not between or _is_plural(name):  # a plural beside a value is the name of a table
        return None
    # `--password x`, `ENV PASSWORD x`, `IDENTIFIED BY 'x'`
    is_setting = between.group().isspace() and (name.text.startswith(b"--") or name.text.isupper())
    is_markdown = data.startswith(b"`", between.end())
    value = _value_at(data, name, between.end(), is_assigned=is_setting and not is_markdown)
    if value and (value.is_quoted or between.group().endswith((b" ", b"\t"))):
        return value
    return None


def _values_in_reach(data: bytes, name: Name, start: int, *, is_label: bool) -> Iterator[Value]:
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
            yield Value(part.start() + 1, part.end() - 1, is_quoted=True, is_assigned=False)
        elif line_break or new_key:
            word = _LONE_WORD.match(data, part.end(), part.end() + _REACH)
            if word and _is_literal(word.group(1)):
                yield Value(*word.span(1), is_quoted=False, is_assigned=False)


def _is_member(key: bytes, name: Name) -> bool:
    """Whether a key only says whose secret this is, as in `api_keys = {"billing": "…"}`."""
    if _STAGE_KEY.fullmatch(key) or _HOST_KEY.fullmatch(key):
        return True
    return _is_plural(name) and not _NOT_A_SECRETS_KEY.fullmatch(key)


def _is_plural(name: Name) -> bool:
    return name.text.lower().endswith(b"s") and not name.text.lower().endswith((b"ss", b"credentials"))


def _leaves_block(data: bytes, line_break: tuple[int, int], indent: int, *, is_label: bool) -> bool:
    """A label's siblings stand level with it, and a name's block stands deeper, with or without empty lines."""
    start, end = line_break
    margin = data[start:end].lstrip(b"\r\n")
    is_empty = data.startswith((b"\n", b"\r"), end)
    if is_label:
        return is_empty or margin.endswith(b"- ") or len(margin) < indent or data.startswith(b"[", end)
    return not is_empty and len(margin) <= indent


def _value_before_label(data: bytes, name: Name) -> Iterator[Value]:
    """As in `{"value": "…", "name": "DB_PASSWORD"}`."""
    keys = list(_VALUE_BEFORE.finditer(data, max(name.start - 200, 0), name.start))
    if keys:
        value = _value_at(data, name, keys[-1].end(), is_assigned=True, starts_line=True)
        if value and value.end < name.start and not _BETWEEN_RECORDS.search(data, value.end, name.start):
            yield value


def _value_at(data: bytes, name: Name, start: int, *, is_assigned: bool, starts_line: bool = False) -> Value | None:
    """The literal that starts here, if it is one and not code."""
    default = default_of_slot(data, start)
    if default:
        return Value(*default, is_quoted=True, is_assigned=is_assigned)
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
    if not _QUOTE.match(data, name.end) and _CODE_AFTER_STRING.match(text) and not is_generated(plain_form(text)):
        return None
    return Value(start, end, is_quoted=True, is_assigned=is_assigned)


def _bare_value(data: bytes, name: Name, start: int, *, is_assigned: bool, starts_line: bool) -> Value | None:
    words = starts_line and _WORDS_TO_LINE_END.match(data, start, start + _REACH)
    if words and _is_one_value(words.group(1)):
        return Value(*words.span(1), is_quoted=False, is_assigned=is_assigned)
    found = _BARE.match(data, start, min(start + _LONGEST_VALUE, name.limit))
    if not found or len(found.group()) < 4:
        return None
    # A setting's value runs to the end of its line. Inside a URL, a command or a sentence it stops sooner.
    is_alone = starts_line and bool(_LINE_END.match(data, found.end(), found.end() + _REACH))
    password = _password_with_brackets(data, start, found.end(), is_alone=is_alone)
    if password:
        return Value(start, start + len(password), is_quoted=False, is_assigned=is_assigned)
    text = found.group() if is_alone else _inline_part(found.group())
    is_in_env_file = is_alone and name.text.isupper() and data[start - 1 : start] == b"="
    if not _is_literal(text) and not (is_in_env_file and is_random(text)):
        return None
    if not is_alone and len(text) - len(text.translate(None, b"(){}[]")) >= 4:  # code without spaces
        return None
    if not is_alone and text.replace(b"_", b"").isalpha():
        is_assigned = False
    return Value(start, start + len(text), is_quoted=False, is_assigned=is_assigned)


def _password_with_brackets(data: bytes, start: int, end: int, *, is_alone: bool) -> bytes | None:
    """Without quotes it could be a call, so it must be no plausible one, or stand as in YAML or an `.env` file."""
    found = _WITH_BRACKETS.match(data, start, end)
    if not found:
        return None
    text = data[start:end] if is_alone else found.group()
    is_setting = is_alone and _AS_A_SETTING.match(data, start - 2, start + 1)
    if (is_setting or _NO_CALL.search(text)) and only_looks_like_code(text):
        return text
    return None


def _is_one_value(words: bytes) -> bool:
    """Whether unquoted words are a value with spaces. They may also be a remark, or a value and then a command."""
    if plain_form(words) != words:
        return True
    first = words.partition(b" ")[0]
    joined = words.replace(b" ", b"")
    if not first.isalpha() or is_random(first) or is_sentence(words):
        return False
    return has_a_chosen_number(joined) or (joined.isalpha() and words.count(b" ") > 2)


def _is_literal(text: bytes) -> bool:
    """Whether something unquoted is text and not code."""
    if text.lower() in _LANGUAGE or len(text) < 4 or (text.isdigit() and len(text) < 6):
        return False
    if len(text) > 200 and not _TOKEN_SHAPE.fullmatch(text):  # minified code
        return False
    if _CALL_WITH_STRING.match(text):
        return False
    return not _EXPRESSION.fullmatch(text) or is_generated(text) or has_a_chosen_number(text)


def _inline_part(text: bytes) -> bytes:
    """Punctuation ends a value unless random text goes on after it, as in a password with `&`."""
    unquoted = _UP_TO_QUOTE_OR_ESCAPE.match(text)
    assert unquoted
    text = unquoted.group()
    next_setting = _NEXT_SETTING.search(text)
    if next_setting:
        is_random_tail = is_random(text[next_setting.start() + 1 : next_setting.end() + 6])
        if not is_random_tail:
            text = text[: next_setting.start()]
    text = text.rstrip(b"&;,)]}<.")
    stop = _INLINE_END.search(text)
    is_password_punctuation = stop and (stop.group() == b"&" or is_generated(text))
    if stop and not is_password_punctuation:
        return text[: stop.start()]
    return text
