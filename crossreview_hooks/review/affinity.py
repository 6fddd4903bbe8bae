"""Which files of a change belong in one part. It goes by their names and their diffs, and reads nothing else."""

import posixpath
import string
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from crossreview_hooks.change.records import Patch
from crossreview_hooks.regex import Regex
from crossreview_hooks.text import word_set

Pair = tuple[str, str]  # of paths

_TEST_AFFIX = Regex(r"^tests?_|[._-](?:tests?|spec)$|(?:Tests?|Spec)$")
_PUNCTUATION_TO_SPACES = str.maketrans(dict.fromkeys(string.punctuation.replace("_", ""), " "))
_DEFINING_WORDS = word_set("class def define enum fn fun func function interface module record struct trait type")
_IMPORTING_WORDS = word_set("from import include mod require require_relative source use using")
_NAMED_BY_THEIR_FOLDER = word_set("__init__ index mod")
_SHORTEST_NAME = 3


def pairs_that_belong_together(patches: Sequence[Patch]) -> list[Pair]:
    """The closest first: files that are named for each other, then those of which one uses the other."""
    return [*_namesakes([patch.file.path for patch in patches]), *_uses(patches)]


def _namesakes(paths: Sequence[str]) -> Iterator[Pair]:
    """A header and its source, and a test and the file that it is named for."""
    by_stem: dict[str, str] = {}
    by_name: dict[str, str] = {}
    tests = []
    for path in paths:
        stem = posixpath.splitext(path)[0]
        name = posixpath.basename(stem)
        if _TEST_AFFIX.search(name):
            tests.append(path)
        else:
            by_name.setdefault(name, path)
            yield by_stem.setdefault(stem, path), path
    for path in tests:
        folder, name = posixpath.split(posixpath.splitext(path)[0])
        tested = _TEST_AFFIX.sub("", name)
        beside_it = by_stem.get(posixpath.join(folder, tested))
        yield beside_it or by_name.setdefault(tested, path), path


def _uses(patches: Sequence[Patch]) -> list[Pair]:
    """A name that every file uses ties none of them closely, so each counts for less the more users it has."""
    owners: dict[str, set[str]] = {}
    for patch in patches:
        for name in _names_defined(patch):
            owners.setdefault(name, set()).add(patch.file.path)
        owners.setdefault(_as_import(_module_name(patch.file.path)), set()).add(patch.file.path)

    users: dict[str, list[str]] = {}
    for patch in patches:
        for name in sorted(_names_used(patch) & owners.keys()):
            if patch.file.path not in owners[name] and len(owners[name]) == 1:
                users.setdefault(name, []).append(patch.file.path)

    closeness: dict[Pair, float] = defaultdict(float)
    for name, its_users in users.items():
        (owner,) = owners[name]
        for user in its_users:
            closeness[min(owner, user), max(owner, user)] += 1 / len(its_users)
    return sorted(closeness, key=lambda pair: -closeness[pair])


def _names_defined(patch: Patch) -> set[str]:
    """Those that follow a word such as `def`, and what a line at the margin declares or assigns."""
    names = set()
    for line in _lines(patch):
        words = _words(line)
        for word, following in pairwise(words):
            if word in _DEFINING_WORDS:
                names.add(following)
        declaration = line.partition("(")[0].partition("=")[0]
        is_at_margin = line[:1].isalpha()
        if is_at_margin and declaration != line and _IMPORTING_WORDS.isdisjoint(words):
            names.update(_words(declaration)[-1:])
    return {name for name in names if len(name) >= _SHORTEST_NAME}


def _names_used(patch: Patch) -> set[str]:
    names = set()
    for line in _lines(patch):
        words = _words(line)
        names.update(words)
        if not _IMPORTING_WORDS.isdisjoint(words):
            names.update(map(_as_import, _words(line.replace("-", "_"))))
    return names


def _module_name(path: str) -> str:
    folder, file_name = posixpath.split(path)
    name = file_name.partition(".")[0]
    if name in _NAMED_BY_THEIR_FOLDER:
        name = posixpath.basename(folder)
    return name.replace("-", "_")


def _as_import(name: str) -> str:
    """A file's name is often a common word, so it counts only on a line that imports."""
    return f"import {name}"


def _lines(patch: Patch) -> list[str]:
    headings = [hunk.heading for hunk in patch.hunks]
    return headings + [line.text for line in patch.lines("+- ")]


def _words(text: str) -> list[str]:
    return text.translate(_PUNCTUATION_TO_SPACES).split()
