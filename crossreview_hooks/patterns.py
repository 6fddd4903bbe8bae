"""Match paths against the gitignore patterns in the settings."""

import warnings
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from unicodedata import normalize

from crossreview_hooks.errors import UsageError
from crossreview_hooks.regex import SPACE, WORD, Regex
from crossreview_hooks.text import one_line

_APART = "\0"  # stands between lists that are matched each on its own
_BELOW = "\1"  # begins a list's first item, if that is the folder that the paths to be matched are in
_NAMES = "\2"  # begins an item that holds exact paths, which may be too many to match as patterns
_LONGEST_FOLDER = 4096  # no system can check out a longer path
_AS_A_LIST = "Write one pattern for each item of a list, such as [customers/, '*.csv']."
_BRACES = Regex(r"\{.*,.*\}")
_SEVERAL_PATTERNS = Regex(rf"/,|,[{SPACE}]*\*|\.[{WORD}]+,[{SPACE}]*[^{SPACE}]*[./]")
_WINDOWS_PATH = Regex(rf"\\[{WORD}]|[{WORD}]\\(?:$|\*)")


def any_of(*lists: tuple[str, ...]) -> tuple[str, ...]:
    """Patterns that match what any of the lists does. A `!` in one list has no effect on another."""
    joined: list[str] = []
    for patterns in dict.fromkeys(lists):
        if joined and patterns:
            joined.append(_APART)
        joined += patterns
    return tuple(joined)


def as_seen_from(folder: str, patterns: tuple[str, ...]) -> tuple[str, ...]:
    """Patterns that match a path inside the folder just when these match the whole path."""
    written = without_names(patterns)
    if matches(patterns, folder) and not matches(written, folder):  # `with_names` names the folder itself
        return ("*",)
    return any_of(*((_BELOW + folder, *one_list) for one_list in _separate_lists(written)))


def exactly(path: str) -> str:
    """A pattern that matches this path alone."""
    return "/" + "".join(f"\\{character}" if character in "\\*?[] " else character for character in path)


def with_names(patterns: tuple[str, ...], paths: Sequence[str]) -> tuple[str, ...]:
    """Patterns that also match exactly these paths."""
    if not paths:
        return patterns
    return any_of(patterns, (_NAMES + _APART.join(paths),))


def without_names(patterns: tuple[str, ...]) -> tuple[str, ...]:
    """The patterns as they were before `with_names`."""
    while patterns and patterns[-1].startswith(_NAMES):
        patterns = patterns[:-2]
    return patterns


def is_excepted(patterns: tuple[str, ...], path: str) -> bool:
    """Whether a `!` spells out this path, or a folder that it is in."""
    exceptions = [pattern[1:].strip("/") for pattern in patterns if pattern.startswith("!")]
    return any(f"{path}/".startswith(f"{exception}/") for exception in exceptions)


def matches(patterns: tuple[str, ...], path: str) -> bool:
    if not patterns:
        return False
    path = normalize("NFC", path)  # macOS writes é as two characters, in a path or in a pattern
    return any(_matches_list(one_list, path) for one_list in _separate_lists(patterns))


def matches_branch(patterns: tuple[str, ...], remote: str, branch: str) -> bool:
    """Each pattern starts where the name does, so `main` is not `fix/main`. It may be spelt as a ref or a remote's."""
    anchored = []
    for pattern in patterns:
        negation = "!" if pattern.startswith("!") else ""
        name = pattern.removeprefix(negation).removeprefix("refs/heads/").removeprefix("/")
        anchored.append(f"{negation}/{name}")
        if name.startswith(f"{remote}/"):
            anchored.append(negation + name.removeprefix(remote))
    return matches(tuple(anchored), branch)


def branch_pattern_fault(patterns: tuple[str, ...]) -> str | None:
    """A pattern that can match no branch would quietly let every push through."""
    for pattern in patterns:
        if not pattern or any(character.isspace() or character in ",{|~^:\\" for character in pattern):
            return f"`{one_line(pattern)}` would match no branch. Write a list, such as [main, release/*]."
    return pattern_fault(patterns)


def typing_fault(value: object) -> str | None:
    """Git would take each of these as one odd name and match nothing, so what it was meant to hide would be sent."""
    patterns = value if isinstance(value, list | tuple) else [value]
    for pattern in map(str, patterns):
        remedy = _remedy_for_slip(pattern.strip())
        if not remedy and isinstance(value, str) and _looks_like_a_list(pattern.strip()):
            remedy = _AS_A_LIST
        if remedy:
            return f"`{one_line(pattern)}` looks like a slip that would match nothing. {remedy}"
    return None


def pattern_fault(patterns: tuple[str, ...]) -> str | None:
    try:
        matches(patterns, "a")
    except UsageError as error:
        return str(error)
    return None


def _remedy_for_slip(pattern: str) -> str | None:
    # The tests with `in` spare every start-up the compiling of these expressions.
    if "," in pattern and _BRACES.search(pattern):
        return "Gitignore patterns have no braces: write one pattern for each choice."
    if "\n" in pattern or ("," in pattern and _SEVERAL_PATTERNS.search(pattern)):
        return _AS_A_LIST
    if "\\" in pattern and _WINDOWS_PATH.search(pattern):
        return "Separate folders with /."
    return None


def _looks_like_a_list(text: str) -> bool:
    return text.startswith("-") or "," in text or len(text.split()) > 1


@cache
def _separate_lists(patterns: tuple[str, ...]) -> list[tuple[str, ...]]:
    lists: list[list[str]] = [[]]
    for pattern in patterns:
        if pattern == _APART:
            lists.append([])
        else:
            lists[-1].append(normalize("NFC", pattern))
    return [tuple(one_list) for one_list in lists if one_list]


def _matches_list(patterns: tuple[str, ...], path: str) -> bool:
    """As in git, and unlike in pathspec, `!` cannot take a file back out of a folder that matches."""
    if patterns[0].startswith(_BELOW):
        return _matches_list(patterns[1:], f"{patterns[0].removeprefix(_BELOW)}/{path}")
    if patterns[0].startswith(_NAMES):
        return path in _names_in(patterns[0])
    if _matcher(patterns)(path):
        return True
    if not any(pattern.startswith("!") for pattern in patterns):
        return False
    slashes = [index for index, character in enumerate(path[:_LONGEST_FOLDER]) if character == "/"]
    return any(_matches_folder(patterns, path[:slash]) for slash in slashes)


@cache
def _names_in(item: str) -> frozenset[str]:
    return frozenset(item.removeprefix(_NAMES).split(_APART))


@lru_cache(maxsize=10_000)
def _matches_folder(patterns: tuple[str, ...], folder: str) -> bool:
    """The last pattern that names this folder itself decides."""
    folder_patterns = tuple(pattern.rstrip().removesuffix("/") for pattern in patterns)
    return _matcher(folder_patterns)(folder)


@cache
def _matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec  # 6 ms, which a replay with no patterns is spared

    warnings.filterwarnings("ignore", category=FutureWarning, module="pathspec")  # `re` remarks on a `[[`
    lines = []
    for pattern in patterns:
        if pattern.startswith("./"):  # people write `./docs`, which git would never match
            lines.append(pattern.removeprefix("."))
        else:
            lines.append(pattern)
    try:
        return GitIgnoreSpec.from_lines(lines, backend="re2").match_file  # `*a*a*a*b` makes Python's `re` backtrack
    except Exception as error:  # pathspec passes on the errors of both `re` and RE2, as for the range [z-a]
        raise UsageError(one_line(f"not gitignore patterns: {', '.join(patterns)} ({error})")) from error
