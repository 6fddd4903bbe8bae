"""Which files hold which names, from one pass over the tree."""

import posixpath
from collections.abc import Callable, Collection, Sequence
from functools import cache

from msgspec import Struct

from crossreview_hooks.change.listing import TreeFile
from crossreview_hooks.context.related.syntax import definition_pattern
from crossreview_hooks.gates.matching import Regexes
from crossreview_hooks.gates.skip_rules import HEAD_BYTES, reason_in_content
from crossreview_hooks.regex import Regex, escape
from crossreview_hooks.view.view import View

_MOST_HOLDERS = 200  # of one name. Past this it is common, and only its definitions are still looked for.
_MOST_DEFINERS = 30
_LARGEST_FILE = 1_000_000  # bytes. Anything larger is data.


class Holders(Struct, frozen=True):
    """The paths for each name, nearest first. They come from unmasked text, so they only choose what to read."""

    using: dict[str, list[str]]
    defining: dict[str, list[str]]
    files: dict[str, TreeFile]
    sizes: dict[str, int]


def find_holders(
    view: View,
    names: Sequence[str],
    changed: Collection[str],
    may_quote: Callable[[str], bool],
    stop: Callable[[], bool],
) -> Holders:
    """The nearest files are read first, so that little is lost if time runs out."""
    holders = Holders({name: [] for name in names}, {name: [] for name in names}, {}, {})
    if not names:
        return holders
    any_name = Regexes([_whole_word(name)] for name in names)
    definitions = Regex(definition_pattern("|".join(map(escape, names))).pattern.encode())
    files = _nearest_first(view.searchable_files(), changed)
    for file, data in view.unmasked(files):
        if stop():
            break
        if len(data) > _LARGEST_FILE:
            continue
        found = [names[number] for number in any_name.find(data)]
        lists = [holders.using[name] for name in found if len(holders.using[name]) < _MOST_HOLDERS]
        undefined = {name for name in found if len(holders.defining[name]) < _MOST_DEFINERS}
        if undefined:
            defined = {b"".join(groups).decode() for groups in definitions.findall(data)}
            lists += [holders.defining[name] for name in defined & undefined]
        if lists and may_quote(file.path) and not reason_in_content(file.path, data[:HEAD_BYTES]):
            holders.files[file.path] = file
            holders.sizes[file.path] = len(data)
            for paths in lists:
                paths.append(file.path)
    return holders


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
