"""The values of a ctx's keys, in the spellings that people use: what one means, and how to replace it."""

import time
import unicodedata
from collections.abc import Callable
from itertools import product, takewhile
from typing import Literal, NamedTuple

from crossreview_hooks.ctx.document import is_word_character
from crossreview_hooks.regex import SPACE, Regex

State = Literal["active", "blocked", "ready", "done"]
Edit = Callable[[str], str]  # a key's new value, from the written one. Whatever else someone wrote there is kept.

# The two vocabularies in use. An edit keeps to the one that a file has.
_SHORT: dict[State, str] = {"active": "🔄 active", "blocked": "🔒 blocked", "ready": "ready", "done": "✅ done"}
_LONG: dict[State, str] = {"active": "🔧 In Progress", "blocked": "⏳ Waiting", "ready": "Ready", "done": "✅ Done"}
_OF_LONG = Regex("🔧|⏳|(?i:progress|waiting)|Done|Ready")
_STATE_WORDS: dict[State, tuple[str, ...]] = {
    "active": (
        "🔄",
        "🔧",
        "active",
        "in progress",
        "in_progress",
        "in-progress",
        "inprogress",
        "wip",
        "進行中",
        "作業中",
    ),
    "blocked": ("🔒", "⏳", "blocked", "waiting", "待機", "待ち", "ブロック"),
    "ready": ("ready", "to do", "to_do", "to-do", "todo", "not started", "未着手"),
    "done": ("✅", "done", "complete", "completed", "finished", "完了"),
}
_PLACEHOLDERS = ("none", "n/a", "tbd", "not set", "なし", "未定")
_EVERYTHING = {".": "**", "/": "**"}  # as people write it, and as a pattern
_LONGEST_PLACEHOLDER = 39
_MAX_PATTERNS = 1000  # past either of these, braces are not expanded
_LONGEST_PATTERN = 1000

_LINK = Regex(r"\[([^\]]*)\]\(<?([^)>]*)>?\)")
_REMARK_AFTER_FILE = Regex(r" \(|（| [—–-] ")
_PATTERN = Regex(rf"""`[^`]+`|"[^"]+"|'[^']+'|(?:\{{[^{{}}]*\}}|[^{SPACE},;、，`])+""")
_YAML_LIST = Regex(r"\[(?:[^\[\]]|\[[^\[\]]*\])*\]")
_REMARK_AFTER_PATTERNS = Regex(r"(?: \(|（)[^()（）`]*[)）]$| [—–] [^`—–]*$")
_BRACES = Regex(r"\{([^{},]*,[^{}]*)\}")

# What an edit replaces, and how a remark that it keeps begins.
_PHASE = Regex(r"(?i)(?:(?:phase|フェーズ) ?)?\p{Nd}{1,3}[a-z]?")
_DATE = Regex(r"\d{4}[-/.]\d\d?[-/.]\d\d?(?:[ T]\d\d?:\d\d(?::\d\d)?)?".replace(r"\d", r"\p{Nd}"))
_NAME = Regex(rf"[*\[]{{0,3}}`[^`]+`(?:\]\([^)]*\))?\*{{0,2}}|\[[^\]]*\]\([^)]*\)|[^{SPACE}（、]*[^{SPACE}（、,.。]")
_REMARK = Regex(rf"[{SPACE}]*(?:$|[(（—–,、;:：]|<!--)|[{SPACE}]+-+[{SPACE}]|\.[{SPACE}]")


class _Link(NamedTuple):
    text: str
    target: str


def fold(name: str) -> str:
    """macOS compares file names this way, and may store Japanese ones decomposed."""
    return unicodedata.normalize("NFC", name).casefold()


def is_nothing(text: str) -> bool:
    """Whether this only holds the place of a value, as `—` and `(none)` do."""
    if len(text) > _LONGEST_PLACEHOLDER:
        return False
    words = _from_first_word(text).lower()
    for placeholder in _PLACEHOLDERS:
        if words.startswith(placeholder):
            rest = "".join(words.removeprefix(placeholder).split())
            return not rest.strip("()（）_—–-")
    return not words


def state_of(text: str) -> State | None:
    """Only the first word or sign counts, so "not done" is no state. With no text at all, a ctx is active."""
    if not text:
        return "active"
    for start in (_from_first_word(text), text.lstrip("`*_ ")):  # the word beats its sign
        state, _ = _leading_state(start)
        if state:
            return state
    return None


def spell_state(state: State, like: str = "") -> str:
    if _OF_LONG.search(like):
        return _LONG[state]
    return _SHORT[state]


def branch_of(text: str) -> str | None:
    """A remark may follow the name, as in "feature/x (from main)"."""
    quoted = _leading_code(text.lstrip("*["))
    if quoted:
        return quoted.strip().removeprefix("refs/heads/") or None
    if is_nothing(text):
        return None
    link = _leading_link(text)
    if link:
        text = link.text
    name = "".join(takewhile(lambda character: not character.isspace() and character not in "（、", text))
    return name.strip("*\"'").rstrip(",.。").removeprefix("refs/heads/") or None


def spell_branch(name: str) -> str:
    if branch_of(name) == name and "<" not in name:
        return name
    return f"`{name}`"


def file_of(text: str) -> str:
    link = _leading_link(text)
    if link:
        return link.target.partition("#")[0].replace("%20", " ")
    quoted = _leading_code(text)
    if quoted:
        return quoted
    if is_nothing(text):
        return ""
    return _REMARK_AFTER_FILE.split(text)[0].strip("\"' ")


def patterns_of(values: list[str]) -> tuple[str, ...]:
    """Patterns are set apart by commas or spaces. One that holds either goes in backticks or quotes."""
    patterns: list[str] = []
    for value in values:
        if is_nothing(value) and "*" not in value:
            continue
        for match in _PATTERN.finditer(_bare(value)):
            pattern = _unquoted(match[0])
            if pattern.startswith(("./", "!./")):
                pattern = pattern.replace("./", "/", 1)
            patterns += _expanded(pattern, room=_MAX_PATTERNS - len(patterns))
    return tuple(dict.fromkeys(_EVERYTHING.get(pattern, pattern) for pattern in patterns))


def spell_patterns(patterns: tuple[str, ...]) -> str:
    return ", ".join(f"`{pattern}`" for pattern in patterns)


def to_state(state: State, like: str) -> Edit:
    """In the vocabulary of the status `like`."""
    spelt = spell_state(state, like=like[: _state_length(like)])
    return lambda old: _with_remark(spelt, old, _state_length(old))


def to_phase(number: int) -> Edit:
    return lambda old: _with_remark(str(number), old, _matched_length(_PHASE, old))


def to_name(name: str) -> Edit:
    """Of a branch or a file. All that follows such a name is a remark."""

    def edit(old: str) -> str:
        length = _matched_length(_NAME, old)
        if not length or is_nothing(old):
            return name
        return name + old[length:]

    return edit


def to_today(old: str) -> str:
    return _with_remark(time.strftime("%Y-%m-%d"), old, _matched_length(_DATE, old))


def _with_remark(new: str, old: str, replaced_length: int) -> str:
    """Words that are not set apart, as in "Waiting for legal", would read wrongly after another value."""
    remark = old[replaced_length:]
    if replaced_length and _REMARK.match(remark):
        return new + remark
    if is_nothing(old):
        return new
    return f"{new} (was: {old})"


def _leading_state(text: str) -> tuple[State | None, str]:
    """The state whose word or sign begins the text, and what follows that."""
    lowered = text.lower()
    for state, words in _STATE_WORDS.items():
        for word in filter(lowered.startswith, words):
            rest = text[len(word) :]
            if not word.isascii() or not is_word_character(rest[:1]):  # Japanese has no spaces
                return state, rest
    return None, text


def _state_length(text: str) -> int:
    """How much of the text spells a state: a sign, a word or both, with their emphasis."""
    rest = text
    for _ in range(2):
        state, after = _leading_state(rest.lstrip("`*_ "))
        if state:
            rest = after.removeprefix("\ufe0f").lstrip("`*_")
    return len(text) - len(rest)


def _from_first_word(text: str) -> str:
    for index, character in enumerate(text):
        if character.isalnum():
            return text[index:]
    return ""


def _leading_link(text: str) -> _Link | None:
    link = text.startswith("[") and _LINK.match(text)
    if not link:
        return None
    return _Link(link[1], link[2])


def _leading_code(text: str) -> str:
    """What is in the code span that begins the text."""
    if text.startswith("`") and "`" in text[1:]:
        return text.split("`", 2)[1]
    return ""


def _matched_length(pattern: Regex[str], text: str) -> int:
    match = pattern.match(text)
    if not match:
        return 0
    return match.end()


def _bare(value: str) -> str:
    """Without the brackets of a YAML list, or a remark at the end."""
    if value.startswith("[") and _YAML_LIST.fullmatch(value):
        value = value[1:-1]
    remark = _REMARK_AFTER_PATTERNS.search(value)
    if remark:
        return value[: remark.start()]
    return value


def _unquoted(text: str) -> str:
    quote, inside = text[0], text[1:-1]
    if quote in "`\"'" and text.endswith(quote) and inside and quote not in inside:
        return inside
    return text


def _expanded(pattern: str, room: int) -> list[str]:
    """`*.{js,ts}` is a habit from shells, which gitignore patterns lack."""
    if "{" not in pattern or len(pattern) > _LONGEST_PATTERN:
        return [pattern]
    patterns = [""]
    position = 0
    for braces in _BRACES.finditer(pattern):
        choices = [choice.strip() for choice in braces[1].split(",")]
        if len(patterns) * len(choices) > room:
            return [pattern]
        between = pattern[position : braces.start()]
        patterns = [start + between + choice for start, choice in product(patterns, choices)]
        position = braces.end()
    return [start + pattern[position:] for start in patterns]
