"""Turn clues into scored excerpts.

A score is a product. It starts from the weight of the question, and falls for a name that is common or ambiguous, for a
file that is far from the change, and for each answer that the same question has had already.
"""

import posixpath
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from crossreview_hooks.context.related.clues import Clue, Edit, Question, functions_edited, is_qualified_use
from crossreview_hooks.context.related.excerpts import Excerpt, Lines
from crossreview_hooks.context.related.holders import Holders
from crossreview_hooks.context.related.outline import Block, Source
from crossreview_hooks.context.related.syntax import find_name, is_distinctive, module_name, suffix_of
from crossreview_hooks.gates.borrowed import may_be_vendored
from crossreview_hooks.gates.kinds import kinds_of

_LEAST_SCORE = 0.35  # below this an excerpt is noise, however much room is left
_FILES_PER_CLUE = 8
_FILES_WITH_LEFTOVERS = 24  # each may be broken, whatever the others show
_ANSWERS_PER_FILE = 8
_TEST_WEIGHT = 0.35

# In lines.
_LONG_FUNCTION = 200  # a longer one is not worth all else, so what is near the edit comes first
_NEAR_AN_EDIT = (12, 40)
_SHORT_CALLER = 30
_NEAR_A_USE = 6
_SIGNATURE = 10
_OPENING_OF_FUNCTION = 30
_OPENING_OF_TYPE = 20

# Languages that can use each other's definitions.
_FAMILIES = ("js jsx mjs cjs ts tsx mts cts vue svelte", "c h cc cpp cxx hh hpp m mm", "java kt scala", "rb rake erb")
_FAMILY_OF = {suffix: family for family in _FAMILIES for suffix in family.split()}


class Lead(NamedTuple):
    """A file that may answer a clue."""

    clue: Clue
    path: str
    score: float


def around_edits(source: Source, edits: Sequence[Edit]) -> list[Excerpt]:
    """The functions that were edited. Of one that is very long, the lines near each edit rank above the rest."""
    scores: dict[tuple[int, ...], float] = {}
    functions: dict[Block, float] = {}
    for edit in edits:
        blocks = functions_edited(source, edit)
        own = _own_function(blocks)
        for block in blocks:
            functions[block] = max(functions.get(block, 0), 20 if block == own else 4)
        if own and len(own.lines) <= _LONG_FUNCTION:
            functions[own] = 100
            continue
        middle = edit.number - edit.number % 4  # so that a run of edits shares a few excerpts
        near, far = (source.around(middle, reach) for reach in _NEAR_AN_EDIT)
        if own:
            scores[(own.first, *own.within(near))] = 100
            scores[tuple(own.within(far))] = 20
        else:
            scores[tuple(near)] = 2
    for block, score in functions.items():
        scores[tuple(source.with_preamble(block))] = score

    weight = 1.0
    if kinds_of(source.path).isdisjoint({"code", "unknown"}):
        weight = 0.05  # a test or a page must not crowd out the code that it exercises
    return [Excerpt(source, lines, score * weight, "around an edit") for lines, score in scores.items()]


def _own_function(blocks: Sequence[Block]) -> Block | None:
    """A callback means little without the function that it is in."""
    for block in blocks:
        if block.name:
            return block
    short = [block for block in blocks if len(block.lines) <= _LONG_FUNCTION]
    if short:
        return short[-1]
    return blocks[0] if blocks else None


def leads_for(clues: Sequence[Clue], holders: Holders, sources: Mapping[str, Source]) -> list[Lead]:
    """`sources` has the changed files."""
    leads = []
    for clue in clues:
        origin = sources.get(clue.path) or Source(clue.path, "")
        if clue.question == Question.DEFINITION:
            scores = _scores_of_definers(clue, holders, origin)
        else:
            scores = _scores_of_users(clue, holders, origin)
        most_files = _FILES_WITH_LEFTOVERS if clue.question == Question.LEFTOVERS else _FILES_PER_CLUE
        for rank, (path, score) in enumerate(Counter(scores).most_common(most_files)):
            lead = Lead(clue, path, score * clue.weight * _decay(rank * _FILES_PER_CLUE / most_files))
            if lead.score >= _LEAST_SCORE:
                leads.append(lead)
    return leads


def follow(leads: Sequence[Lead], sources: Mapping[str, Source], in_diff: Lines) -> list[Excerpt]:
    """An excerpt that answers several clues has the sum of their scores."""
    found: dict[tuple[str, tuple[int, ...]], Excerpt] = {}
    for lead in sorted(leads, key=lambda lead: -lead.score):
        if lead.path not in sources:
            continue
        if lead.clue.question == Question.DEFINITION:
            excerpts = _definitions(lead, sources[lead.path])
        else:
            excerpts = _uses(lead, sources[lead.path], in_diff.get(lead.path, ()))
        for excerpt in excerpts:
            key = (lead.path, excerpt.lines)
            if key in found:
                excerpt = found[key]._replace(score=found[key].score + excerpt.score / 2)
            found[key] = excerpt
    return [excerpt for excerpt in found.values() if excerpt.score >= _LEAST_SCORE]


def _scores_of_definers(clue: Clue, holders: Holders, origin: Source) -> dict[str, float]:
    """Only one definition is the one that is meant, so they share the score, and the likeliest gets most of it."""
    odds = {}
    for path in holders.defining.get(clue.name, ()):
        if _family(path) == _family(origin.path) and path != origin.path:
            odds[path] = _closeness(origin, path) ** 3 * _kind_weight(path)
            if clue.owner and clue.owner.lower() in path.lower().replace(".", "/").split("/"):
                odds[path] = 2
    if origin.definitions_of(clue.name):
        odds[origin.path] = 2
    elsewhere = 0.02 if is_distinctive(clue.name) else 0.3  # the odds that it comes from a library
    total = sum(odds.values()) + elsewhere
    return {path: chance / total for path, chance in odds.items()}


def _scores_of_users(clue: Clue, holders: Holders, origin: Source) -> dict[str, float]:
    paths = holders.using.get(clue.name, ())
    rarity: float = (3 / max(len(paths), 3)) ** 0.5
    if clue.question == Question.CALLERS:  # many callers are no reason to show none, but many namesakes are
        namesakes = sum(map(_kind_weight, holders.defining.get(clue.name, ())))
        rarity = rarity**0.3 / max(namesakes, 1) ** 0.7
    if not is_distinctive(clue.name):
        rarity *= 0.6
    elsewhere = rarity
    if clue.question == Question.LEFTOVERS and holders.defining.get(clue.name) and not clue.is_key:
        elsewhere *= 0.4  # it still exists, so other files may well go on using it
    scores = {}
    for path in paths:
        if path == origin.path:
            scores[path] = rarity**0.4
        else:
            scores[path] = elsewhere * _closeness(origin, path) * _kind_weight(path)
            if _family(path) != _family(origin.path):
                scores[path] *= 0.8 if is_distinctive(clue.name) else 0.4
    return scores


def _definitions(lead: Lead, source: Source) -> Iterator[Excerpt]:
    """The opening of each, which may be all that there is room for, and for less, the rest."""
    label = _label(lead.clue)
    blocks = source.definitions_of(lead.clue.name)
    for block in blocks[:_ANSWERS_PER_FILE]:
        score = lead.score / len(blocks)
        lines = source.with_preamble(block)
        opening = _OPENING_OF_FUNCTION if block.is_function else _OPENING_OF_TYPE
        if len(block.lines) > 2 * _SIGNATURE:
            yield Excerpt(source, tuple(range(lines.start, block.first + _SIGNATURE)), score, label)
        if len(block.lines) > 2 * opening:
            yield Excerpt(source, tuple(range(lines.start, block.first + opening)), score, label)
            score /= 3
        yield Excerpt(source, tuple(lines), score, label)


def _uses(lead: Lead, source: Source, in_diff: Collection[int]) -> Iterator[Excerpt]:
    """The line of each, and for less, its whole function if that is short, or else the lines around it."""
    name = lead.clue.name
    numbers = [number for number in source.lines_with(name) if number not in in_diff]
    knows_the_origin = source.path == lead.clue.path or _names_module(source, lead.clue.path)
    is_template = "template" in kinds_of(source.path)  # whose variables all come from elsewhere
    may_stand_alone = (knows_the_origin or is_template) and lead.clue.question != Question.OTHER_USES
    if not (is_distinctive(name) or may_stand_alone):
        numbers = [number for number in numbers if is_qualified_use(source.line(number), name)]
    if source.path == lead.clue.path and in_diff:
        edited = sorted(in_diff)[:: len(in_diff) // 50 + 1]
        numbers.sort(key=lambda number: min(abs(number - other) for other in edited))
    if lead.clue.is_key:
        numbers.sort(key=lambda number: not _is_quoted_in(source.line(number), name))

    score = lead.score if knows_the_origin else lead.score * 0.8
    covered: set[int] = set()
    rank = 0
    for number in numbers:
        if number in covered or rank == _ANSWERS_PER_FILE:
            continue
        blocks = source.functions_around(number)
        short = [block for block in blocks if len(block.lines) <= _SHORT_CALLER]
        if short:
            lines = tuple(short[-1].lines)
        elif blocks:
            lines = (blocks[0].first, *blocks[0].within(source.around(number, _NEAR_A_USE)))
        else:
            lines = tuple(source.around(number, 1))
        covered.update(lines)
        share = score * _decay(rank)
        if blocks and blocks[-1].name.startswith("test_") and "test" not in kinds_of(source.path):
            share *= _TEST_WEIGHT  # as Rust keeps them, beside the code
        if blocks and lead.clue.question != Question.OTHER_USES:
            yield Excerpt(source, (blocks[0].first, *source.around(number, 1)), share, _label(lead.clue))
            share *= 0.6
        yield Excerpt(source, lines, share, _label(lead.clue))
        rank += 1


def _is_quoted_in(line: str, name: str) -> bool:
    return f'"{name}"' in line or f"'{name}'" in line


def _label(clue: Clue) -> str:
    return f"{clue.question.value} {clue.name}"


def _decay(rank: float) -> float:
    return 1 / (1 + rank / 3)


@lru_cache(maxsize=10_000)
def _closeness(origin: Source, path: str) -> float:
    """From 0 to 1: how likely it is that the two files have to do with each other."""
    folder, other_folder = posixpath.dirname(origin.path), posixpath.dirname(path)
    closeness = 0.4
    if folder == other_folder:
        closeness = 0.75
    elif f"{folder}/".startswith(f"{other_folder}/") or posixpath.dirname(folder) == posixpath.dirname(other_folder):
        closeness = 0.5
    if _names_module(origin, path):
        closeness += 0.25
    return closeness


def _names_module(source: Source, path: str) -> bool:
    return find_name(source.head, module_name(path) or path) >= 0


@lru_cache(maxsize=10_000)
def _family(path: str) -> str:
    suffix = suffix_of(path)
    return _FAMILY_OF.get(suffix, suffix)


@lru_cache(maxsize=10_000)
def _kind_weight(path: str) -> float:
    if may_be_vendored(path):
        return 0.2
    if "test" in kinds_of(path):
        return _TEST_WEIGHT
    return 1
