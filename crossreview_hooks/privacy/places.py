"""Secrets that their position gives away: in a URL, a command, a call, a Kubernetes Secret, or alone in a file."""

import csv
from collections.abc import Iterator

from crossreview_hooks.privacy.randomness import UUID, is_generated, is_random
from crossreview_hooks.privacy.spelling import BYTE_LIST, plain_form
from crossreview_hooks.privacy.values import (
    KEY,
    PASSWORD,
    URL_PASSWORD,
    WHOLE_FILE,
    Grade,
    Match,
    default_of_slot,
    grade_key,
    grade_password,
    has_a_chosen_number,
    is_digest_or_id,
    is_reference,
    only_looks_like_code,
    password_match,
    text_in_base64,
    with_limits,
)
from crossreview_hooks.regex import Regex

_REACH = 500  # bytes from a scheme, command or call in which its password may stand

_SCHEME_END = Regex(rb"""://[^\s:/?@'"`]*:""")
_URL_REST = Regex(rb"""([^\s/'"`]+|[^\s@'"`]+)@([\w.\[${<-]+)""")
_TOKEN_AS_USER = Regex(rb"://([\w.~+=%-]{20,})(?::|:x-oauth-basic|:x|:X)?@([\w.-]+)(?::\d+)?(/\d+\b)?")
_PORT = Regex(rb"\d+[/,?]")
_PERCENT_ESCAPE = Regex(rb"%[0-9A-Fa-f]{2}")
_TRIAL_HOST = Regex(rb"localhost|127\.|0\.0\.0\.0|\[|[^.]*$|(?:.*\.)?(?:example(?:\.\w+)?|test|invalid)$")
_GO_ADDRESS = Regex(rb"@(?:tcp|unix|cloudsql)\(")
_GO_LOGIN = Regex(rb"""(?:^|[\s"'`=/])[\w.-]+:([^\s"'`]+)$""")
_LOGIN_AT_HOST = Regex(rb"""[\w.-]:([^\s:@"'`\\]{12,})@[A-Za-z][\w-]*[.:/]""")
_PGPASS_LINE = Regex(rb"(?m)^[\w.*-]+:(?:\d{4,5}|\*):[A-Za-z_*][\w-]*:[A-Za-z_*][\w.@-]*:((?:[^\s:\\]|\\.)+)\r?$")

_ARGUMENT = rb"""("[^"\n]+"|'[^'\n]+'|[^\s"'`\\-][^\s"'`]*)"""
_WORDS = rb"(?:[^\n|;]|\\\r?\n)*?"  # the rest of a command
# Each program, and what leads from its name to the password.
_COMMANDS = {
    rb"mysql\w*|mariadb[\w-]*|7za?|unrar": _WORDS + rb"""[\s"']-p""",
    rb"sshpass": rb"""["',\s]+-p[\s,]*""",
    rb"mongo\w*|cqlsh|(?:docker|podman|helm registry|az|oc|cf|skopeo) login": _WORDS + rb"\s-p[ =]",
    rb"redis-cli|valkey-cli": _WORDS + rb"\s-a ",
    rb"sqlcmd|bcp|osql|mosquitto_[ps]ub|ipmitool|unzip|zip": _WORDS + rb"\s-P ?",
    rb"ldap(?:search|add|modify|delete|whoami|passwd)": _WORDS + rb"\s-w ",
    rb"curl": _WORDS + rb"""\s(?:-u|--user)[ =]?["']?[^\s:"']+:""",
    rb"lftp": _WORDS + rb"""\s-u ["']?[^\s,]+,""",
    rb"smbclient|rpcclient": _WORDS + rb"""\s-U ["']?[^\s%]+%""",
    rb"htpasswd": rb" -\w*b\w* (?:\S+ )?\S+ \S+ ",
    rb"rabbitmqctl": rb" (?:add_user|change_password) \S+ ",
    rb"(?:vault|wandb) login": rb" ",
    rb"create secret": _WORDS + rb"\s--from-literal[ =](?:[\w.-]*(?i:key|sign)[\w.-]*)=",
    rb"ConvertTo-SecureString": rb"(?: -String)? ",
}
_PROGRAM = Regex(rb"\b(?:" + b"|".join(_COMMANDS) + rb")\b")
_PASSWORD_OPTIONS = [(Regex(program), Regex(lead + _ARGUMENT)) for program, lead in _COMMANDS.items()]
_ORACLE = Regex(rb"\b(?:sqlplus|expdp|impdp|jdbc:oracle:\w+:)")
_ORACLE_LOGIN = Regex(rb"""(?: -\w+)* ?["']?\w+/([^\s"']+)@""")
_READS_PASSWORD = Regex(rb"\| *(?:sudo )?(?:chpasswd|passwd |sudo -S|\w+ (?:\w+ )?login)")
_ECHOED = Regex(rb"""(?:echo|printf)(?: -n)? ["']?(?:[a-z_][\w-]*:)?([^\s"']+)["']? *$""")

_LOGIN_CALL = Regex(
    rb"(?i)(?:auth ?[=:] ?[(\[]|(?:basic_?auth\w*|digestauth|plainauth|credentials?|authentication|login|authenticate"
    rb"|getconnection|mysqli?_connect|\bmysqli|\bpdo|ldap_bind|simple_bind_s|wifi\.begin)\()"
)
_CONNECT_CALL = Regex(rb"(?i)(?:connect|sequelize)\(")  # the host or database comes first, and then the user
_SIGNING_CALL = Regex(
    rb"(?i)(?:jwt\.(?:sign|verify|encode|decode)|createhmac|hmac\.new|hash_hmac|hmac(?:sha)?\d+|hmacshakeyfor|fernet"
    rb"|secretkeyspec|symmetricsecuritykey|signedstring|newcookiestore|cookieparser|aes\.new(?:cipher)?)\("
)
_CALL_PART = Regex(rb""""(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[\w)]\[[^\[\]\n]+\]|[(){}\[\],=]""")
# Names in one list and their values in the next, as in `user, password = …` and SQL's INSERT.
_LIST_OF_NAMES = Regex(
    rb"(?im)^[ \t]*(?:[\w.$@]+, ?)+[\w.$@]+ :?= "
    rb"""|\((?:\s*[\w`"]+,)+\s*[\w`"]+\s*\)\s*values\s*\("""
)
# Keys that only what stands before them gives away: Vault's, a wallet's, and one that is given as a user.
_KEY_IN_CONTEXT = Regex(
    rb"(?is)(?:\bvault|approle|role.?id).{0,120}?secret.?id\W{1,5}(" + UUID + rb")"
    rb"""|(?:\baccounts["']?: ?\[\s*|(?:wallet|from_?key|keyToAccount)\()["']((?:0x)?[0-9a-f]{64})["']"""
    rb"""|\bcurl [^\n]{0,200}?(?:-u|--user) ["']?([\w-]{20,}):(?:x-oauth-basic|x)?["'\s]"""
)

_SECRET_KIND = Regex(rb"""\bkind["']?: *["']?Secret\b""")
_DATA_KEY = Regex(rb"""[ \t-]*["']?(?:data|stringData)["']?: *\{?\s*""")
_DATA_ENTRY = Regex(rb"""\s*["']?([\w.-]+)["']?: +["']?([^\s"']+)["']?,?\s*(?:#.*)?""")
_ONE_LINE_DATA = Regex(rb"""\b(?:data|stringData)["']?: ?(\{(?:"[^"\n]*"|'[^'\n]*'|[^{}\n"'])+)""")
_ONE_LINE_ENTRY = Regex(rb"""[{,] ?["']?([\w.-]+)["']?: ?(?:["']([^\s"']+)|([^\s"',]+))""")
_BLOCK_OF_ONE_WORD = Regex(rb"(?m)([|>][-+]?\r?\n +)[^\s:=]{8,}=*\r?$")
_PUBLIC_ENTRY = Regex(rb"(?i).*(?:user|name|host|port|url|uri|id|region|bucket|\.crt|cert|\.pub|\.pem|bundle|hosts)")
_LABEL_ENTRY = Regex(rb"(?i).*(?:database|schema|env|environment|queue|topic|tenant|realm|project|version|type|sku)")
_PASSWORD_ENTRY = Regex(rb"(?i).*(?:pass|passw(?:or)?d|pwd)")

_PASSWORD_COLUMN = Regex(rb"""(?i)[\s"`($@*]*(?:\w+[ _.])?(?:passw(?:or)?d|secret|api[ _]?key)[\s"`*:=]*""")
_MARKDOWN_TABLE = Regex(rb"(?m)^\|.*\r?\n\|[ :|-]+\r?\n(?:\|.*\n?)+")
_LONE_BYTE_LIST = Regex(rb"\s*\[\s*(" + BYTE_LIST + rb")\s*\]\s*")
_LONE_VALUE = Regex(rb"[\xef\xbb\xbf\xfe\xff]*\s*([!-~]{6,512})\s*")
_SETTING_OR_CODE = Regex(rb"""(?:[A-Z_][A-Z\d_]*|[a-z_][a-z\d_.-]*)[=:(][^=]|[<{\["'#*/!]|.*,.*,""")
_CAPITAL_OR_SYMBOL = Regex(rb"[A-Z!@#$%&*]")


def find_placed_values(data: bytes) -> Iterator[Match]:
    yield from _in_urls(data)
    yield from _as_users_of_urls(data)
    for span in [*_in_connection_strings(data), *_in_commands(data)]:
        start, end = default_of_slot(data, span[0]) or span
        if end - start >= 4 and not is_reference(data[start:end]):
            yield password_match(data, start, end)
    yield from _in_calls(data)
    yield from _in_lists_of_values(data)
    yield from _in_kubernetes_secrets(data)
    yield from _in_password_column(data)
    yield from _in_markdown_tables(data)
    for found in _KEY_IN_CONTEXT.finditer(data):
        start, end = found.span(found.lastindex or 0)
        if is_generated(data[start:end]):
            yield Match(start, end, KEY, grade_key(data[start:end]), data[start:end])


def find_lone_value(data: bytes) -> Iterator[Match]:
    """A file that holds one value and nothing else. Its name helps to decide whether that is a secret."""
    if len(data) >= 600:
        return
    byte_list = _LONE_BYTE_LIST.fullmatch(data)
    if byte_list and is_generated(plain_form(byte_list.group(1))):
        yield Match(*byte_list.span(1), WHOLE_FILE, Grade.LIKELY, byte_list.group(1))
    found = _LONE_VALUE.fullmatch(data)
    if not found:
        return
    value = found.group(1)
    if is_reference(value) or _SETTING_OR_CODE.match(value):
        return
    match = password_match(data, *found.span(1), WHOLE_FILE)
    if not is_random(value) and not _CAPITAL_OR_SYMBOL.search(value):  # as likely a version or a name
        highest = Grade.WEAK
    elif len(value) < 20 or is_digest_or_id(value):  # only the file's name can tell
        highest = Grade.LIKELY
    else:
        highest = Grade.STRONG
    yield match._replace(grade=min(match.grade, highest))


def _in_urls(data: bytes) -> Iterator[Match]:
    for _, start, limit in with_limits(_SCHEME_END, data, overlap=2):
        rest = _URL_REST.match(data, start, min(start + _REACH, limit))
        if not rest or _PORT.match(rest.group()):
            continue
        start, end = default_of_slot(data, start) or rest.span(1)
        password = data[start:end]
        host = rest.group(2)
        if is_reference(password) or (b"/" in password and not is_random(password)):
            continue
        grade = grade_password(_PERCENT_ESCAPE.sub(b"_", password))
        is_trial = _TRIAL_HOST.match(host)
        if grade <= Grade.LIKELY and is_trial:
            grade = Grade.HARMLESS
        elif grade >= Grade.STRONG:  # nobody makes up both a random password and a real host
            grade = Grade.STRONG if is_trial else Grade.CERTAIN
        yield Match(start, end, URL_PASSWORD, grade, password)


def _as_users_of_urls(data: bytes) -> Iterator[Match]:
    """With no password beside it, a random user is a token."""
    for found in _TOKEN_AS_USER.finditer(data):
        token, host, project_number = found.groups()
        if not is_generated(token):
            continue
        grade = grade_key(token)
        is_for_error_reports = project_number or b"sentry" in host  # such an address is public
        if is_for_error_reports or _TRIAL_HOST.match(host):
            grade = Grade.HARMLESS
        yield Match(*found.span(1), KEY, grade, token)


def _in_connection_strings(data: bytes) -> Iterator[tuple[int, int]]:
    for address in _GO_ADDRESS.finditer(data):
        yield from _just_before(data, address.start(), _GO_LOGIN)
    for dsn in _LOGIN_AT_HOST.finditer(data):
        word = data[max(dsn.start() - 100, 0) : dsn.end()].rpartition(b" ")[2]
        is_something_else = any(sign in word for sign in (b"://", b"mailto:", b"cid:"))
        if is_generated(dsn.group(1)) and not is_something_else and b"@sha" not in word:  # a pinned image
            yield dsn.span(1)
    for client in _ORACLE.finditer(data):
        login = _ORACLE_LOGIN.match(data, client.end(), client.end() + _REACH)
        if login:
            yield login.span(1)
    for line in _PGPASS_LINE.finditer(data):
        yield line.span(1)


def _in_commands(data: bytes) -> Iterator[tuple[int, int]]:
    for name_start, name_end, limit in with_limits(_PROGRAM, data, overlap=4):
        if not data.startswith((b" ", b'",', b"',"), name_end):
            continue
        option = next(option for name, option in _PASSWORD_OPTIONS if name.fullmatch(data[name_start:name_end]))
        found = option.match(data, name_end, min(name_end + _REACH, limit))
        if found:
            start, end = found.span(1)
            is_quoted = data.startswith((b'"', b"'"), start)
            if is_quoted:
                yield start + 1, end - 1
            elif not _is_port_or_prose(found.group(1)):
                yield start, start + len(found.group(1).rstrip(b";,)"))
    for reader in _READS_PASSWORD.finditer(data):
        yield from _just_before(data, reader.start(), _ECHOED)


def _just_before(data: bytes, end: int, pattern: Regex[bytes]) -> Iterator[tuple[int, int]]:
    start = max(end - 200, 0)
    found = pattern.search(data[start:end])
    if found:
        yield start + found.start(1), start + found.end(1)


def _is_port_or_prose(argument: bytes) -> bool:
    return argument.replace(b":", b"").isdigit() or argument in (b"assword", b"refix", b"ort")


def _in_calls(data: bytes) -> Iterator[Match]:
    for _, opening, limit in with_limits(_LOGIN_CALL, data, overlap=2):
        for position, start, end in _string_arguments(data, opening, limit):
            match = password_match(data, start, end)
            is_address = b"@" in match.value or b"=" in match.value or b":" in match.value
            if position and match.grade >= Grade.LIKELY and (is_generated(match.value) or not is_address):
                yield match
    for _, opening, limit in with_limits(_CONNECT_CALL, data, overlap=2):
        for position, start, end in _string_arguments(data, opening, limit):
            value = data[start:end]
            if position >= 2 and (is_generated(value) or (has_a_chosen_number(value) and not value.islower())):
                yield password_match(data, start, end)
    for _, opening, limit in with_limits(_SIGNING_CALL, data, overlap=2):
        for _, start, end in _string_arguments(data, opening, limit):
            value = data[start:end]
            if is_generated(value):
                yield Match(start, end, KEY, grade_key(value), value)


def _in_lists_of_values(data: bytes) -> Iterator[Match]:
    for start, opening, limit in with_limits(_LIST_OF_NAMES, data, overlap=1):
        names = data[start:opening].rpartition(b")")[0] or data[start:opening]
        columns = _password_columns(names.split(b","))
        if not columns:
            continue
        line_end = data.find(b"\n", opening, limit)
        for position, first, last in _string_arguments(data, opening, limit if line_end < 0 else line_end):
            if position in columns and last - first >= 4:
                yield password_match(data, first, last)


def _string_arguments(data: bytes, start: int, limit: int) -> Iterator[tuple[int, int, int]]:
    """The position, start and end of each literal that is passed without a name."""
    position = 0
    depth = 0
    braces = 0
    is_named = False
    for part in _CALL_PART.finditer(data, start, min(start + _REACH, limit)):
        text = part.group()
        if text in b"([":
            depth += 1
        elif text in b")]":
            depth -= 1
            if depth < 0:
                return
        elif text in b"{}":
            braces += 1 if text == b"{" else -1
        elif text == b"=":
            is_named = True
        elif text == b",":
            if depth == 0 and braces == 0:
                position += 1
                is_named = False
        elif text.endswith(b"]"):  # a subscript, whose string names a field
            continue
        elif not is_named and braces == 0 and not is_reference(text[1:-1]):
            yield position, part.start() + 1, part.end() - 1


def _in_kubernetes_secrets(data: bytes) -> Iterator[Match]:
    """Every value under a Secret's `data` or `stringData` is masked, whatever its key."""
    if b"Secret" not in data:
        return
    offset = 0
    for document in data.split(b"\n---"):
        if _SECRET_KIND.search(document):
            for key, start, end in _secret_entries(document):
                value = document[start:end]
                if len(value) >= 4 and not is_reference(value):
                    yield Match(offset + start, offset + end, KEY, _grade_entry(key, value), value)
        offset += len(document) + len(b"\n---")


def _secret_entries(document: bytes) -> Iterator[tuple[bytes, int, int]]:
    offset = 0
    data_indent = None
    entry_indent = None
    for line in _with_short_blocks_inline(document).splitlines(keepends=True):
        indent = len(line) - len(line.lstrip())
        if _DATA_KEY.fullmatch(line):
            data_indent = indent
            entry_indent = None
        elif data_indent is not None and line.strip():
            entry_indent = entry_indent or indent
            if indent <= data_indent:
                data_indent = None
            elif indent == entry_indent:  # deeper lines are a file's
                entry = _DATA_ENTRY.fullmatch(line)
                if entry:
                    yield entry.group(1), offset + entry.start(2), offset + entry.end(2)
        offset += len(line)
    for block in _ONE_LINE_DATA.finditer(document):
        for entry in _ONE_LINE_ENTRY.finditer(document, *block.span(1)):
            yield entry.group(1), *entry.span(entry.lastindex or 0)


def _with_short_blocks_inline(document: bytes) -> bytes:
    """A value that stands below a `|` is moved onto its key's line, and keeps its offset."""
    return _BLOCK_OF_ONE_WORD.sub(
        lambda found: found.group()[len(found.group(1)) :].rjust(len(found.group())), document
    )


def _grade_entry(key: bytes, value: bytes) -> Grade:
    if _PUBLIC_ENTRY.fullmatch(key) or len(value) > 400:  # a whole file in base64 is scanned as one
        return Grade.HARMLESS
    plain = text_in_base64(value) or value
    if _PASSWORD_ENTRY.fullmatch(key) or is_generated(plain):
        return min(grade_password(plain), Grade.STRONG)
    may_be_a_name = _LABEL_ENTRY.fullmatch(key) or not _CAPITAL_OR_SYMBOL.search(plain)  # of a database or a queue
    if not may_be_a_name and (has_a_chosen_number(plain) or only_looks_like_code(plain)):
        return min(grade_password(plain), Grade.LIKELY)
    return Grade.HARMLESS


def _in_markdown_tables(data: bytes) -> Iterator[Match]:
    """Such a column more often says whether a password is needed, so a mere word is left."""
    for table in _MARKDOWN_TABLE.finditer(data):
        for match in _in_password_column(table.group()):
            if match.grade >= Grade.LIKELY:
                yield match._replace(start=table.start() + match.start, end=table.start() + match.end)


def _in_password_column(data: bytes) -> Iterator[Match]:
    """A table of logins, as browsers and cloud consoles export it."""
    header = data[:300].partition(b"\n")[0].removeprefix(b"\xef\xbb\xbf").strip()
    delimiter = max((b",", b";", b"\t", b"|"), key=header.count)
    titles = header.split(delimiter)
    columns = _password_columns(titles)
    if not columns or len(titles) < 2:
        return
    first_line, *lines = data.splitlines(keepends=True)
    offset = len(first_line)
    for line in lines:
        cells = _cells(line, delimiter)
        if len(cells) == len(titles):
            for column in columns:
                start = line.rfind(cells[column])
                if start >= 0 and len(cells[column]) >= 4 and not is_reference(cells[column]):
                    yield password_match(data, offset + start, offset + start + len(cells[column]), PASSWORD)
        offset += len(line)


def _password_columns(titles: list[bytes]) -> list[int]:
    return [number for number, title in enumerate(titles) if _PASSWORD_COLUMN.fullmatch(title)]


def _cells(line: bytes, delimiter: bytes) -> list[bytes]:
    try:
        row = next(csv.reader([line.decode("latin-1")], delimiter=delimiter.decode()), [])
    except csv.Error:
        return []
    return [cell.encode("latin-1").strip(b" `") for cell in row]
