"""Match paths against the gitignore patterns in the settings."""

import re
from collections.abc import Callable
from functools import cache
from itertools import accumulate

from crossreview_hooks.errors import UsageError
from crossreview_hooks.text import one_line

_APART = "\0"  # stands between lists that are matched each on its own
_AS_A_LIST = "Write one pattern for each item of a list, such as [customers/, '*.csv']."
_MISTAKES = (
    (r"\{.*,.*\}", "Gitignore patterns have no braces: write one pattern for each choice."),
    (r"\n|/,|,\s*\*|\.\w+,\s*\S*[./]", _AS_A_LIST),
    (r"\\\w|\w\\(?:$|\*)", "Separate folders with /."),
)
_MISTAKES_IN_ONE_STRING = ((r"[\s,]|^-", _AS_A_LIST),)


def any_of(*lists: tuple[str, ...]) -> tuple[str, ...]:
    """Patterns that match what any of the lists does. A `!` in one list has no effect on another."""
    return tuple(pattern for patterns in dict.fromkeys(lists) if patterns for pattern in (_APART, *patterns))[1:]


def matches(patterns: tuple[str, ...], path: str) -> bool:
    """As in git, and unlike in pathspec, `!` cannot take a file back out of a folder that matches."""
    if not patterns:
        return False
    if _APART in patterns:
        split = patterns.index(_APART)
        return matches(patterns[:split], path) or matches(patterns[split + 1 :], path)
    match = _matcher(patterns)
    if any(pattern.startswith("!") for pattern in patterns):
        folders = accumulate(path.split("/")[:-1], "{}/{}".format)
        return match(path) or any(_matches_folder(patterns, folder) for folder in folders)
    return match(path)


@cache
def _matches_folder(patterns: tuple[str, ...], folder: str) -> bool:
    """The last pattern that names this folder itself decides."""
    return _matcher(tuple(pattern.rstrip().removesuffix("/") for pattern in patterns))(folder)


def typing_fault(value: object) -> str | None:
    """Git would take each of these as one odd name and match nothing, so what it was meant to hide would be sent."""
    mistakes = _MISTAKES if isinstance(value, list | tuple) else _MISTAKES + _MISTAKES_IN_ONE_STRING
    for pattern in map(str, value if isinstance(value, list | tuple) else [value]):
        for mistake, remedy in mistakes:
            if re.search(mistake, pattern.strip()):
                return f"`{one_line(pattern)}` looks like a slip that would match nothing. {remedy}"
    return None


def pattern_fault(patterns: tuple[str, ...]) -> str | None:
    try:
        matches(patterns, "a")
    except UsageError as error:
        return str(error)
    return None


@cache
def _matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    import re2  # type: ignore[import-untyped]
    from pathspec import GitIgnoreSpec

    # People write `./docs`, which git would never match.
    lines = [pattern[1:] if pattern.startswith("./") else pattern for pattern in patterns]
    try:
        return GitIgnoreSpec.from_lines(lines, backend="re2").match_file  # `*a*a*a*b` makes Python's `re` backtrack
    except (ValueError, re2.error) as error:
        raise UsageError(one_line(f"not gitignore patterns: {', '.join(patterns)} ({error})")) from error
