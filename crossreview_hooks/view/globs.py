"""Globs as models write them: gitignore patterns, with `{a,b}` for a choice."""

from collections.abc import Sequence

from crossreview_hooks.errors import UsageError
from crossreview_hooks.patterns import matches
from crossreview_hooks.privacy.mask import mask_text
from crossreview_hooks.regex import Regex

_CHOICE = Regex(r"\{([^{}]*,[^{}]*)\}")
_MAX_PATTERNS = 100
_MAX_CHARS = 1000


def select(glob: str, paths: Sequence[str]) -> set[str]:
    """The paths that match. A bad glob raises ValueError.

    Brackets are first taken as they stand, since web frameworks put them in names, as in `app/[id]/*.tsx`.
    """
    if len(glob) > _MAX_CHARS:
        raise ValueError("That glob is too long.")
    for spelling in dict.fromkeys([glob.replace("[", "\\[").replace("]", "\\]"), glob]):
        patterns = _expanded(spelling)
        try:
            selected = {path for path in paths if matches(patterns, path)}
        except UsageError as error:
            raise ValueError("`path` is not a valid glob.") from error
        # A name can be a secret too, which a glob must not help to guess.
        selected -= {path for path in _with_a_mask(selected) if not matches(patterns, masked_path(path))}
        if selected:
            return selected
    return set()


def masked_path(path: str) -> str:
    return "/".join(map(mask_text, path.split("/")))


def _with_a_mask(paths: set[str]) -> list[str]:
    """One scan of all the names costs far less than one for each."""
    names = {name for path in paths for name in path.split("/")}
    masked = names.difference(mask_text("/\n".join(sorted(names))).split("/\n"))
    return [path for path in paths if not masked.isdisjoint(path.split("/"))]


def _expanded(glob: str) -> tuple[str, ...]:
    patterns = []
    unfinished = [glob]
    while unfinished:
        pattern = unfinished.pop()
        choice = _CHOICE.search(pattern)
        if choice:
            before, after = pattern[: choice.start()], pattern[choice.end() :]
            unfinished += [before + option.strip() + after for option in choice[1].split(",")]
        else:
            patterns.append(pattern)
        if len(patterns) + len(unfinished) > _MAX_PATTERNS:
            raise ValueError(f"A glob may offer at most {_MAX_PATTERNS} choices.")
    return tuple(patterns)
