"""What the values of a ctx's keys mean, in the spellings that people use."""

import re
import unicodedata
from typing import Literal

State = Literal["active", "blocked", "ready", "done"]

# The two vocabularies in use. An edit keeps to the one that a file has.
_SHORT: dict[State, str] = {"active": "🔄 active", "blocked": "🔒 blocked", "ready": "ready", "done": "✅ done"}
_LONG: dict[State, str] = {"active": "🔧 In Progress", "blocked": "⏳ Waiting", "ready": "Ready", "done": "✅ Done"}
STATE_WORDS: dict[State, str] = {
    "active": r"🔄|🔧|(?:active|in[ _-]?progress|wip)\b|進行中|作業中",
    "blocked": r"🔒|⏳|(?:blocked|waiting)\b|待機|待ち|ブロック",
    "ready": r"(?:ready|to[ _-]?do|not started)\b|未着手",
    "done": r"✅|(?:done|completed?|finished)\b|完了",
}
_NOTHING = re.compile(r"[\W_]*(?:none|n/a|tbd|not set|なし|未定)?[\s()（）_—–-]*", re.IGNORECASE)
_CODE = re.compile(r"`([^`]+)`")
_LINK = re.compile(r"\[([^\]]*)\]\(<?([^)>]*)>?\)")
_MAX_PATTERNS = 1000


def state_of(text: str) -> State | None:
    """Only the first word or sign counts, so "not done" is no state. With no text at all, a ctx is active."""
    for start in (re.sub(r"^[\W_]+", "", text), text.lstrip("`*_ ")):  # the word beats its sign
        for state, words in STATE_WORDS.items():
            if re.match(words, start, re.IGNORECASE):
                return state
    return None if text else "active"


def spell_state(state: State, like: str = "") -> str:
    return (_LONG if re.search("🔧|⏳|(?i:progress|waiting)|Done|Ready", like) else _SHORT)[state]


def branch_of(text: str) -> str | None:
    """A remark may follow the name, as in "feature/x (from main)"."""
    if quoted := _CODE.match(text.lstrip("*[")):
        return quoted[1].strip().removeprefix("refs/heads/") or None
    if is_nothing(text):
        return None
    name = re.split(r"[\s（、]", link[1] if (link := _LINK.match(text)) else text)[0]
    return name.strip("*\"'").rstrip(",.。").removeprefix("refs/heads/") or None


def spell_branch(name: str) -> str:
    return name if branch_of(name) == name and "<" not in name else f"`{name}`"


def file_of(text: str) -> str:
    if found := _LINK.match(text):
        return found[2].partition("#")[0].replace("%20", " ")
    if found := _CODE.match(text):
        return found[1]
    return "" if is_nothing(text) else re.split(r" \(|（| [—–-] ", text)[0].strip("\"' ")


def patterns_of(values: list[str]) -> tuple[str, ...]:
    """Patterns are set apart by commas or spaces. One that holds either goes in backticks or quotes."""
    patterns: list[str] = []
    for value in values:
        if "*" in value or not is_nothing(value):
            for tokens in re.findall(r"""`([^`]+)`|"([^"]+)"|'([^']+)'|((?:\{[^{}]*\}|[^\s,;、，`])+)""", _bare(value)):
                patterns += _expanded(re.sub(r"^(!?)\./", r"\1/", "".join(tokens)))
    return tuple(dict.fromkeys("**" if pattern in (".", "/") else pattern for pattern in patterns))


def spell_patterns(patterns: tuple[str, ...]) -> str:
    return ", ".join(f"`{pattern}`" for pattern in patterns)


def fold(name: str) -> str:
    """macOS compares file names this way, and may store Japanese ones decomposed."""
    return unicodedata.normalize("NFC", name).casefold()


def is_nothing(text: str) -> bool:
    return len(text) < 40 and bool(_NOTHING.fullmatch(text))


def _bare(value: str) -> str:
    """Without the brackets of a YAML list, or a remark at the end."""
    if re.fullmatch(r"\[(?:[^\[\]]|\[[^\[\]]*\])*+\]", value):
        value = value[1:-1]
    return re.sub(r"(?: \(|（)[^()（）`]*[)）]$| [—–] [^`—–]*$", "", value)


def _expanded(pattern: str) -> list[str]:
    """`*.{js,ts}` is a habit from shells, which gitignore patterns lack."""
    patterns = [""]
    for index, part in enumerate(re.split(r"\{([^{},]*,[^{}]*)\}", pattern)):
        endings = [ending.strip() for ending in part.split(",")] if index % 2 else [part]
        if len(patterns) * len(endings) > _MAX_PATTERNS:
            return [pattern]
        patterns = [start + ending for start in patterns for ending in endings]
    return patterns
