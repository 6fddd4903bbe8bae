"""Match paths against the gitignore patterns in the settings."""

from collections.abc import Callable
from functools import cache

from crossreview_hooks.errors import UsageError
from crossreview_hooks.text import one_line


def matches(patterns: tuple[str, ...], path: str) -> bool:
    return bool(patterns) and _matcher(patterns)(path)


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
