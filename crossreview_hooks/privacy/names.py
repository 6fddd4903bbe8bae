"""Secrets that a name gives away: `db_password = "…"`, a list called `API_KEYS`, or a `name` and a `value` apart."""

import string
from collections import Counter
from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache

from crossreview_hooks.privacy.literals import Name, Value, values_of
from crossreview_hooks.privacy.randomness import is_generated, is_random, only
from crossreview_hooks.privacy.spelling import is_sentence, plain_form
from crossreview_hooks.privacy.values import (
    KEY,
    PASSWORD,
    SPEAKS_OF_SECRETS,
    WORD_OF_A_NAME,
    Grade,
    Match,
    grade_key,
    grade_password,
    has_a_chosen_number,
    has_words_of_code,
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
    QUALIFIED = auto()  # as in `PASSWORD_BILLING`: the same, and so is one that is plainly a chosen password
    HINT = auto()  # as in `cache_key`: a random value is masked, and never blocks


_LONGEST_NAME = 100
_NAME = Regex(
    rb"(?i)identified(?: with \w+)? by|authorization\W{1,6}basic"
    rb"|[\w.-]*(?:pass|pwd|[_.-]pw|psk|secret|token|key|credential|auth|bearer|salt|pepper"
    rb"|creds|login|_pat\b|(?:api|app|access)_?hash|mnemonic|phrase|contrasena|senha)[\w.-]*"
)
_ACRONYM_THEN_WORD = Regex(rb"[A-Z][a-z]")
_ENDING = (
    rb"s?(?: (?:prod|production|live|staging|dev|value|base|hex|b|str|string|plain|bytes|list|old|new|admin|root))?$"
)
_PASSWORD_WORD = rb"passw(?:or)?d|pass ?phrase|passwort|contrasena|\bsenha"
_SECRET_WORD = (
    rb"secret|\bpepper|\bapi hash|(?:api|access|secret|private|signing|encryption|master|license|app|application|auth"
    rb"|account|client|service|subscription|admin|hmac|jwt|aes|shared|role|server|webhook|fernet|crypto|cookie"
    rb"|integration|ingest|deploy|network|cipher) ?key"
)
_PASSWORD_NAME = Regex(
    rb"(?:" + _PASSWORD_WORD + rb"|(?:^| |db|require|store|key|root|bind|ssh)(?:pass|pwd|pw)|\bpsk"
    rb"|masterauth|^identified.*)" + _ENDING
)
_SECRET_NAME = Regex(rb"(?:" + _SECRET_WORD + rb")" + _ENDING)
_TOKEN_NAME = Regex(
    rb"(?:credential|\b(?:o?auth|authorization|bearer|creds|pat)|^authorization.*basic|token|session ?key)" + _ENDING
)
_SEED_NAME = Regex(rb"(?:mnemonic|(?:mnemonic|seed|recovery) phrase)" + _ENDING)
# The words after the telling one say either whose secret it is, or which of its properties this is.
_QUALIFIED_NAME = Regex(rb"(?:" + _PASSWORD_WORD + rb"|" + _SECRET_WORD + rb"|\btoken)((?: [a-z]+){1,2})$")
_PROPERTY = Regex(
    rb"\b(?:(?:[gsu]|uu|gu|k)?id|identifier|name|ref|arn|ur[il]|link|endpoint|path|file|dir|version|type|prefix|suffix"
    rb"|hash|sha|md|digest|checksum|fingerprint|thumbprint|signature|salt|iv|nonce|enc|cipher|cert|certificate"
    rb"|address|mint|contract|program|account|char|character|charset|alphabet|symbol|pattern|regexp?|re|format|mask"
    rb"|header|field|param|attribute|property|selector|class|label|hint|template|policy|algorithm|oid)s?\b"
)
_API_KEY_NAME = Regex(rb"(?i)api.?key|secret.?access.?key")
_CONSTANT_KEY_NAME = Regex(rb"[A-Z][A-Z0-9_]+_KEYS?")  # such as STRIPE_KEY
_HINT_NAME = Regex(rb"passw|secret|token|key|credential|salt|\b(?:o?auth|pass|pwd|login$|(?:app|access) hash)\b")
_NOT_SECRET_NAME = Regex(
    rb"\b(?:hashed|encrypted|sealed|ciphertext|example|sample|dummy|fake|mock)\b"
    # These make another thing of the very next word, and say nothing of a password or a secret further on.
    rb"|\b(?:page|next|continuation|sync|cancel|csrf|xsrf|authenticity|verification|device|push|site) token"
    rb"|\b(?:site|verification|hash|pusher app) key|\bstorefront (?:api |access )*token"
    rb"|\b(?:render|shadow|first|second|last|next) pass$|\b(?:sha|md|hash) passw"
)
_BUNDLED_NAME = Regex(rb"(?:(?:NEXT|EXPO|NUXT)_)?PUBLIC_|VITE_|REACT_APP_|VUE_APP_|GATSBY_")  # sent to every browser
_PRIVATE_WORD = Regex(rb"secret|passw|private|admin|\b(?:pass|pwd|pw)$")
_PUBLIC_WORD = Regex(rb".*\b(?:public|pub|publishable|anon)\b")
_NOT_SECRET_KEY = Regex(
    rb"\b(?:cache|primary|foreign|partition|sort|idempotency|object|row|storage|state|context|gpg|pgp|apt|repo|ssh"
    rb"|host|kms|consumer|project|write|search|instrumentation|rsa|ec|dkim|map|maps|captcha|recaptcha"
    rb"|page|next|sync|device|push|sha|md|digest)\b"
)
_TOPIC_NAME = Regex(
    rb"\b(?:wrong|incorrect|invalid|bad|forgot|forgotten|lost|reset|change|update|edit|confirm|repeat|show|hide|enter"
    rb"|missing|weak|label|error|message|msg|route|path|url|view|icon|rule"
    rb"|no|use|has|is|with|allow|enable|create|delete)\b"
)


_IDENTIFIER = Regex(rb"[A-Za-z_]\w*")
_ONLY_WORDS = only(string.ascii_letters + string.digits + "_")
_CHOSEN_WORDS = Regex(rb"(?i)super|^(?:my|top|very|dev)|secret_?(?:pass|value)|^secret$|!")
_NAME_OF_A_KIND = Regex(rb"[A-Za-z]\w*(?:_password|Password)|[a-z][a-z\d]*(?:[_.-][a-z]+\d?)+|\D*")
_CAPITAL_OR_SYMBOL = Regex(rb"[A-Z!@#$%&*]")
_DOLLAR_WORD = Regex(rb"\$[A-Za-z][a-z]{3}\w*")
# Shells allow no spaces here, PHP and Kotlin put a sign or a keyword first, and none fills in single quotes.
_PLAIN_ASSIGNMENT = Regex(rb"""(?:^|\n)[ \t]*[\w.]+ = "$|=>? ?'$""")
_IN_A_LIST = Regex(rb"(?::[!+]?|!|//)$")
_NEXT_IN_LIST = Regex(rb":[!+\w@]")


def find_named_values(data: bytes) -> Iterator[Match]:
    words = []
    done_until = 0
    for start, end, limit in with_limits(_NAME, data, overlap=6):
        if start < done_until or end - start > _LONGEST_NAME:
            continue
        meaning = _meaning_of(data[start:end])
        if not meaning or _is_item_of_a_list(data, start, end):
            continue
        name = Name(data[start:end], start, end, limit)
        for value in values_of(data, name, look_further=meaning not in (Meaning.HINT, Meaning.QUALIFIED)):
            match = _judge(data, name.text, meaning, value)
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


def _is_item_of_a_list(data: bytes, start: int, end: int) -> bool:
    """As `PSK` is among ciphers, `secret` in an ARN, or a user in a URL. The colon after it assigns nothing."""
    return bool(_NEXT_IN_LIST.match(data, end, end + 2) and _IN_A_LIST.search(data[max(start - 2, 0) : start]))


@lru_cache(maxsize=10_000)
def _meaning_of(name: bytes) -> Meaning | None:
    spaced = _ACRONYM_THEN_WORD.sub(lambda found: b" " + found.group(), name)
    words = b" ".join(WORD_OF_A_NAME.findall(spaced)).lower()
    last_part = b" ".join(words.split()[-4:])
    if _NOT_SECRET_NAME.search(last_part) or _is_public(name, words, last_part):
        return Meaning.HINT
    if _PASSWORD_NAME.search(words):
        if _TOPIC_NAME.search(last_part):
            return Meaning.TOPIC
        return Meaning.PASSWORD
    if _SECRET_NAME.search(words):
        if _TOPIC_NAME.search(last_part):
            return Meaning.TOPIC
        return Meaning.SECRET
    if _TOKEN_NAME.search(words):
        return Meaning.TOKEN
    if _SEED_NAME.search(words) or (_CONSTANT_KEY_NAME.fullmatch(name) and not _NOT_SECRET_KEY.search(words)):
        return Meaning.TOPIC
    qualified = _QUALIFIED_NAME.search(words)
    if qualified and not _PROPERTY.search(qualified.group(1)) and not _TOPIC_NAME.search(last_part):
        return Meaning.QUALIFIED
    if _HINT_NAME.search(words):
        return Meaning.HINT
    return None


def _is_public(name: bytes, words: bytes, last_part: bytes) -> bool:
    """`admin_public_key` is. `NEXT_PUBLIC_DB_PASSWORD` is a password all the same, and is about to be published."""
    public = _PUBLIC_WORD.match(last_part)
    if public:
        return not _PRIVATE_WORD.search(last_part, public.end())
    return bool(_BUNDLED_NAME.match(name)) and not _PRIVATE_WORD.search(words)


def _judge(data: bytes, name: bytes, meaning: Meaning, value: Value) -> Match | None:
    """None for what is not even masked: prose, labels, and names of fields, headers or variables."""
    text = data[value.start : value.end]
    plain = plain_form(text)
    grade = _grade(plain, name, meaning, is_assigned=value.is_assigned)
    is_working_directory = name.lower() == b"pwd" and text.startswith(b"/")
    if grade is None or is_working_directory:
        return None
    if is_reference(plain) and not (meaning is Meaning.PASSWORD and _is_no_variable(data, value)):
        return None
    if name.lower().endswith(b"basic"):  # it may hold a password that could be guessed
        grade = min(grade, Grade.LIKELY)
    may_be_prose = not value.is_assigned and not value.is_quoted and not name.islower()  # `Password Manager2`
    if may_be_prose and meaning is Meaning.PASSWORD and len(text) < 20:
        grade = min(grade, Grade.WEAK)
    rule = PASSWORD if meaning is Meaning.PASSWORD else KEY
    return Match(value.start, value.end, rule, grade, text)


def _is_no_variable(data: bytes, value: Value) -> bool:
    """Whether a word with a `$` before it stands in a string where no language would fill it in."""
    text = data[value.start : value.end]
    if not _DOLLAR_WORD.fullmatch(text) or has_words_of_code(text):
        return False
    return bool(_PLAIN_ASSIGNMENT.search(data[max(value.start - 120, 0) : value.start]))


def _grade(text: bytes, name: bytes, meaning: Meaning, *, is_assigned: bool) -> Grade | None:
    may_be_drawn = is_random(text) or (len(text) >= 10 and is_digest_or_id(text) and not text.isdigit())
    is_drawn = may_be_drawn and (is_assigned or is_generated(text))
    if meaning is Meaning.QUALIFIED and is_assigned and b"pass" in name.lower() and has_a_chosen_number(text):
        return grade_password(text)
    if meaning is Meaning.HINT or (meaning is Meaning.QUALIFIED and not is_assigned):
        if not is_drawn:
            return None
        return Grade.HARMLESS
    if is_drawn:
        return _grade_drawn(text, name, meaning)
    if is_assigned:
        if meaning in (Meaning.TOPIC, Meaning.QUALIFIED):
            return None
        return _grade_words(text, meaning)
    if meaning is Meaning.PASSWORD and _is_chosen_password(text) and name.lower() != b"pass":
        return Grade.LIKELY
    if may_be_drawn and len(text) >= 12:
        return Grade.HARMLESS
    return None


def _grade_drawn(text: bytes, name: bytes, meaning: Meaning) -> Grade:
    """For a value that looks random."""
    plain = text_in_base64(text)
    if plain and (b":" in plain or not is_generated(plain)):  # base64 makes any word look random
        user, _, password = plain.rpartition(b":")
        if user:
            meaning = Meaning.PASSWORD
        grade = _grade_words(password, meaning)
        is_a_file = b"\n" in plain  # which is scanned as one
        if is_a_file or not grade:
            return Grade.HARMLESS
        return min(grade, Grade.STRONG)
    if meaning is Meaning.PASSWORD:
        return grade_password(text)
    grade = grade_key(text)
    # Tests and docs are full of made-up tokens and signing secrets, but an API key is issued by somebody's service.
    if grade == Grade.STRONG and _API_KEY_NAME.search(name) and b"-" not in text[:9]:
        return Grade.CERTAIN
    return grade


def _grade_words(text: bytes, meaning: Meaning) -> Grade | None:
    """For an assigned value that a person wrote."""
    is_password = meaning is Meaning.PASSWORD
    if b" " in text:
        is_plain_passphrase = is_password and text.isascii() and text.islower() and text.count(b" ") > 2
        if is_plain_passphrase or (meaning is not Meaning.TOKEN and _is_no_label(text)):
            return Grade.WEAK
        return None
    grade = grade_password(text) if is_password else grade_key(text)
    is_wordy = bool(_NAME_OF_A_KIND.fullmatch(text))
    is_mostly_foreign = len(text.decode(errors="ignore")) < 0.7 * len(text)
    has_random_part = is_generated(text.decode("ascii", "ignore").encode())
    if is_mostly_foreign or (is_wordy and not text.isascii() and not has_random_part):  # a translation
        return None
    if is_wordy and SPEAKS_OF_SECRETS.search(text):
        # `my-secret-key` could well be in use, while `password` and `API_KEY` name a field.
        if _CHOSEN_WORDS.search(text):
            return min(grade, Grade.WEAK)
        return None
    if is_password or (len(text) >= 8 and (meaning is Meaning.SECRET or not is_wordy)):
        return grade
    return None


def _is_no_label(text: bytes) -> bool:
    """For words with spaces between them, which are more often a label or a message than a passphrase."""
    if not text.isascii() or is_sentence(text) or SPEAKS_OF_SECRETS.search(text):
        return False
    words = text.split()
    if (len(words) > 2 and text.islower()) or (len(words) > 3 and text.istitle()):
        return True
    return has_a_chosen_number(b"".join(words)) or any(is_random(word) and not word[1:].islower() for word in words)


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
