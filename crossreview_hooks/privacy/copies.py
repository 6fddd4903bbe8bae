"""Tell a copy of a withheld file from the file that a withheld one was copied from: the first had the content first."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from crossreview_hooks.change.edits import Edit
from crossreview_hooks.change.objects import missing_among, read_blobs
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.privacy.withheld import could_name_a_script

_OPENING = 16  # bytes
_PUNCTUATION = b" \t\r\n{}[]-*#"


class Copy(NamedTuple):
    edit: Edit
    origin: str  # the name under which its content was withheld
    is_twin: bool  # the two arrived together, so either may be the original


class Holders:
    """The paths that hold each content, followed through a series of steps, such as commits."""

    def __init__(self, repo: Repo, origin_of: Callable[[str], str | None], deleted: Mapping[str, str]) -> None:
        """`origin_of` gives None for a path that is not withheld."""
        self._repo = repo
        self._origin_of = origin_of
        self._paths: defaultdict[str, set[str]] = defaultdict(set)
        self.deleted = dict(deleted)  # the origin of each blob whose last holder was withheld, and was deleted
        self._former = dict(deleted)  # or was edited

    def start(self, steps: Iterable[Sequence[Edit]], places: Iterable[tuple[str, str]]) -> None:
        """Work out who held what before the steps. `places` are paths and blobs, from before or after them."""
        edited = set()
        for edits in steps:
            for edit in edits:
                if edit.old_blob and edit.path not in edited:
                    self._paths[edit.old_blob].add(edit.path)
                edited.add(edit.path)
        for path, blob in places:
            if path not in edited:
                self._paths[blob].add(path)

    def copies_in(self, edits: Sequence[Edit]) -> list[Copy]:
        """The files to which the next step gives content that only withheld files have had."""
        arrivals: defaultdict[str, list[Edit]] = defaultdict(list)
        for edit in edits:
            if edit.blob and edit.blob != edit.old_blob:
                arrivals[edit.blob].append(edit)
        copies = {blob: list(self._copies_of(blob, arrived)) for blob, arrived in arrivals.items()}
        copies = {blob: found for blob, found in copies.items() if found}
        openings = self._openings(list(copies))
        return [copy for blob, found in copies.items() for copy in found if _is_private(copy, openings.get(blob))]

    def take(self, edits: Sequence[Edit]) -> None:
        for edit in edits:
            if edit.old_blob:
                self._paths[edit.old_blob].discard(edit.path)
            if edit.blob:
                self._paths[edit.blob].add(edit.path)
                self._former.pop(edit.blob, None)
                self.deleted.pop(edit.blob, None)
        for edit in edits:
            if not edit.old_blob or self._paths[edit.old_blob]:
                continue
            origin = self._origin_of(edit.path)
            if origin:
                self._former[edit.old_blob] = origin
            if origin and edit.is_deletion:
                self.deleted[edit.old_blob] = origin

    def _copies_of(self, blob: str, arrived: Sequence[Edit]) -> Iterator[Copy]:
        holders = self._paths[blob]
        origin = self._former.get(blob)
        if holders:
            if not all(map(self._origin_of, holders)):  # the reviewer can read it anyway
                return
            origin = self._origin_of(min(holders))
        is_twin = not origin
        if is_twin and len(arrived) > 1:
            origin = next(filter(None, (self._origin_of(edit.path) for edit in arrived)), None)
        if not origin:
            return
        for edit in arrived:
            if not self._origin_of(edit.path):
                yield Copy(edit, origin, is_twin)

    def _openings(self, blobs: list[str]) -> dict[str, bytes]:
        present = set(blobs)
        if present and self._repo.is_partial:
            present.difference_update(missing_among(self._repo, blobs))
        return dict(read_blobs(self._repo, present, limit=_OPENING))


def _is_private(copy: Copy, opening: bytes | None) -> bool:
    if opening is None:
        return True
    if len(opening) < _OPENING and not opening.strip(_PUNCTUATION):  # unrelated files are alike if they hold just `{}`
        return False
    return not (opening.startswith(b"#!") and could_name_a_script(copy.origin))
