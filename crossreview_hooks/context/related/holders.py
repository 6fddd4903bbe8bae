"""Which files hold which names, from one pass over the tree."""

import posixpath
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import NamedTuple

from msgspec import Struct

from crossreview_hooks.change.listing import TreeFile
from crossreview_hooks.context.related.syntax import defined_name, definition_pattern, is_distinctive
from crossreview_hooks.errors import GitError
from crossreview_hooks.gates.matching import Regexes
from crossreview_hooks.gates.skip_rules import HEAD_BYTES, reason_in_content
from crossreview_hooks.regex import Regex, escape
from crossreview_hooks.view.view import View

_MOST_HOLDERS = 200  # of one name. Past this it is common, and only its definitions are still looked for.
_MOST_DEFINERS = 30
_MOST_MATCHES = 300  # of definitions in one file
_FIRST_SIEVE_FILES = 500
_GROUP = 100  # names in one pattern for definitions. With many more, RE2 slows down, and then refuses.
_PATTERN_MEGABYTES = 64  # with the default, the search for a large change takes four times as long
_LARGEST_FILE = 1_000_000  # bytes. Anything larger is data.


class Holders(Struct, frozen=True):
    """The paths for each name, nearest first. They come from unmasked text, so they only choose what to read."""

    using: dict[str, list[str]]
    defining: dict[str, list[str]]
    sizes: dict[str, int]


class _Sieve(NamedTuple):
    names: Sequence[str]
    uses: Regexes  # numbered as the names are
    definitions: Sequence[Regex[bytes]]  # one for each group of names


def find_holders(
    view: View,
    names: Sequence[str],
    changed: Collection[str],
    may_quote: Callable[[str], bool],
    stop: Callable[[], bool],
) -> Holders:
    """The nearest files are read first, so that little is lost if time runs out."""
    holders = Holders({name: [] for name in names}, {name: [] for name in names}, {})
    if not names:
        return holders
    sieve = _sieve_for(names)
    next_sieve_at = _FIRST_SIEVE_FILES
    for count, (file, data) in enumerate(_contents(view, changed)):
        if count == next_sieve_at:  # by now, the commonest names have been found often enough
            sieve = _sieve_for([name for name in names if _is_still_sought(holders, name)])
            next_sieve_at *= 4
        if stop() or not sieve.names:
            break
        lists = _lists_to_join(holders, sieve, data)
        if lists and may_quote(file.path) and not _is_generated(file.path, data):
            holders.sizes[file.path] = len(data)
            for paths in lists:
                paths.append(file.path)
    return holders


def _contents(view: View, changed: Collection[str]) -> Iterator[tuple[TreeFile, bytes]]:
    with suppress(GitError):  # a damaged object ends the search, and not the review
        yield from view.unmasked(_nearest_first(view.searchable_files(), changed))


def _is_generated(path: str, data: bytes) -> bool:
    """A bundle seldom says that it is one, and it holds a copy of every definition and caller."""
    return "/dist/" in f"/{path}" or bool(reason_in_content(path, data[:HEAD_BYTES]))


def _is_still_sought(holders: Holders, name: str) -> bool:
    """A name with so many definitions says nothing about which file is meant."""
    return len(holders.defining[name]) < _MOST_DEFINERS


def _sieve_for(names: Sequence[str]) -> _Sieve:
    definitions = []
    for start in range(0, len(names), _GROUP):
        group = names[start : start + _GROUP]
        members = filter(is_distinctive, group)
        pattern = definition_pattern("|".join(map(escape, group)), "|".join(map(escape, members)))
        definitions.append(Regex(pattern.encode(), megabytes=_PATTERN_MEGABYTES))
    return _Sieve(names, Regexes([_whole_word(name)] for name in names), definitions)


def _lists_to_join(holders: Holders, sieve: _Sieve, data: bytes) -> list[list[str]]:
    """Those of the holders' lists that a file with this content belongs in, and that have room."""
    if len(data) > _LARGEST_FILE:
        return []
    numbers = sieve.uses.find(data)
    lines: set[bytes] = set()
    for group in {number // _GROUP for number in numbers}:
        lines.update(match.group() for match in islice(sieve.definitions[group].finditer(data), _MOST_MATCHES))
    defined = {defined_name(line.decode(errors="replace")) for line in lines}

    lists = []
    for name in (sieve.names[number] for number in numbers):
        if len(holders.using[name]) < _MOST_HOLDERS:
            lists.append(holders.using[name])
        if name in defined and _is_still_sought(holders, name):
            lists.append(holders.defining[name])
    return lists


def _whole_word(name: str) -> str:
    if name.isascii():  # which is all that `\b` knows
        return rf"\b{escape(name)}\b"
    return escape(name)


def _nearest_first(files: Sequence[TreeFile], changed: Collection[str]) -> list[TreeFile]:
    homes = {posixpath.dirname(path) for path in changed}
    above_homes = {home[:slash] for home in homes for slash, character in enumerate(home) if character == "/"}

    @cache
    def distance(folder: str) -> int:
        if folder in homes:
            return 1
        if folder in above_homes:
            return 2
        if not folder:
            return 10
        return distance(posixpath.dirname(folder)) + 1

    return sorted(files, key=lambda file: 0 if file.path in changed else distance(file.path.rpartition("/")[0]))
