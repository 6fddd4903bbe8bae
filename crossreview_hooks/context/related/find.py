"""Find the related code for each part of a diff: read it for clues, search the tree once, rank, and fit."""

import time
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from itertools import zip_longest

from crossreview_hooks.change.listing import TreeFile
from crossreview_hooks.change.records import Patch
from crossreview_hooks.context.related.clues import Clue, clues_in, edits_of
from crossreview_hooks.context.related.excerpts import Excerpt, best_first, fit, render
from crossreview_hooks.context.related.holders import Holders, find_holders
from crossreview_hooks.context.related.outline import Source, outlined
from crossreview_hooks.context.related.ranking import Lead, around_edits, follow, leads_for
from crossreview_hooks.context.related.records import Limits, RelatedCode
from crossreview_hooks.context.related.seen import as_stored, joined, lines_in, lines_in_diff, still_seen
from crossreview_hooks.errors import GitError
from crossreview_hooks.ledger.links import SeenLines
from crossreview_hooks.privacy.mask import mask_text
from crossreview_hooks.view.view import View

# A small change gets its own functions, and beyond those, room in proportion to its size. All in bytes.
_ROOM_FOR_OWN_FUNCTIONS = 12_000
_ROOM_FOR_ANY_EDIT = 3000
_ROOM_PER_BYTE_EDITED = 12

_MOST_NAMES = 1000  # in the search
_FILES_PER_PART = 40  # that are masked and parsed
_BYTES_PER_PART = 1_000_000
_FILES_AT_ONCE = 20


def related_code(
    view: View, parts: Sequence[Sequence[Patch]], limits: Limits, seen: Sequence[SeenLines] = ()
) -> list[RelatedCode]:
    """`parts` are the masked patches of each call, and `seen` is from the thread that they may continue."""
    started = time.monotonic()

    def after(share: float) -> Callable[[], bool]:
        """Each stage has its share of the time, so that a slow one leaves some for the next."""
        return lambda: limits.is_cancelled() or time.monotonic() > started + share * limits.seconds

    files = {file.path: file for file in view.searchable_files()}
    edited = {patch.file.path: None for part in parts for patch in part if edits_of(patch)}
    sources = _read(view, [files[path] for path in edited if path in files], after(0.2))

    stop = after(0.3)
    clues = [[] if stop() else clues_in(part, sources) for part in parts]
    holders = find_holders(view, _names(clues), edited, limits.may_quote, after(0.6))

    stop = after(0.7)
    leads = [[] if stop() else leads_for(of_part, holders, sources) for of_part in clues]
    wanted = _in_turns([_worth_reading(of_part, holders, sources) for of_part in leads])
    sources |= _read(view, [files[path] for path in wanted], after(0.9))

    stop = after(1)
    related = []
    for part, of_part in zip(parts, leads, strict=True):
        to_follow = [] if stop() else of_part  # out of time, a part still gets its own functions
        chosen = _choose(part, to_follow, sources, limits.most_bytes)
        related.append(_written(chosen, part, seen, files, limits.most_bytes))
    return related


def _read(view: View, files: Sequence[TreeFile], stop: Callable[[], bool]) -> dict[str, Source]:
    texts: dict[str, str] = {}
    for start in range(0, len(files), _FILES_AT_ONCE):
        with suppress(GitError):  # a damaged object elsewhere in the tree is no reason to fail the review
            texts |= view.texts(files[start : start + _FILES_AT_ONCE])
        if stop():
            break
    # A file whose name holds a secret is left out. One scan of all the names shows that most have none.
    names = "\n".join(texts)
    if mask_text(names) != names:
        texts = {path: text for path, text in texts.items() if mask_text(path) == path}
    return outlined(texts, stop)


def _names(clues: Sequence[Sequence[Clue]]) -> list[str]:
    return _in_turns([[clue.name for clue in of_part] for of_part in clues])[:_MOST_NAMES]


def _in_turns(lists: Sequence[Sequence[str]]) -> list[str]:
    """The first of each list, then the second of each, so that a limit falls on all parts alike."""
    return list(dict.fromkeys(item for items in zip_longest(*lists) for item in items if item))


def _worth_reading(leads: Sequence[Lead], holders: Holders, already_read: Collection[str]) -> list[str]:
    promise: dict[str, float] = {}
    for lead in leads:
        if lead.path not in already_read:
            promise[lead.path] = promise.get(lead.path, 0) + lead.score
    paths = []
    room = _BYTES_PER_PART
    for path, _ in Counter(promise).most_common(_FILES_PER_PART):
        if path in holders.sizes and holders.sizes[path] <= room:
            paths.append(path)
            room -= holders.sizes[path]
    return paths


def _choose(
    part: Sequence[Patch], leads: Sequence[Lead], sources: Mapping[str, Source], most_bytes: int
) -> list[Excerpt]:
    in_diff = lines_in_diff(part)
    own = []
    bytes_edited = 0
    for patch in part:
        edits = edits_of(patch)
        bytes_edited += sum(len(edit.code.strip()) for edit in edits)
        if patch.file.path in sources:
            own += around_edits(sources[patch.file.path], edits)

    own_bytes = len(render(fit(best_first(own, in_diff), in_diff, _ROOM_FOR_OWN_FUNCTIONS)))
    room = own_bytes + _ROOM_FOR_ANY_EDIT + bytes_edited * _ROOM_PER_BYTE_EDITED
    ranked = best_first([*own, *follow(leads, sources, in_diff)], in_diff)
    return fit(ranked, in_diff, min(room, most_bytes))


def _written(
    chosen: Sequence[Excerpt],
    part: Sequence[Patch],
    seen: Sequence[SeenLines],
    files: Mapping[str, TreeFile],
    most_bytes: int,
) -> RelatedCode:
    in_diff = lines_in_diff(part)
    known = joined(in_diff, still_seen(seen, part, files))
    lacking = fit(chosen, known, most_bytes)
    return RelatedCode(
        text=render(chosen),
        seen=as_stored(joined(in_diff, lines_in(chosen)), files),
        text_if_resumed=render(lacking),
        seen_if_resumed=as_stored(joined(known, lines_in(lacking)), files),
    )
