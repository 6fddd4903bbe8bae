"""Tie a reviewer's claim to real lines by its quote, and give it an id."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from msgspec.structs import asdict, replace

from crossreview_hooks.change.records import Patch
from crossreview_hooks.records import ID_LENGTH, Finding
from crossreview_hooks.reuse.quotes import Haystack
from crossreview_hooks.reuse.recall import nearest_edits
from crossreview_hooks.review.reply import Claim
from crossreview_hooks.review.sources import Sources
from crossreview_hooks.text import digest


class _Place(NamedTuple):
    anchor: Literal["found", "removed"]
    path: str
    numbers: range
    source: str
    in_diff: bool
    among: Haystack


class Anchors:
    def __init__(self, sources: Sources, patches: Sequence[Patch], plan: str | None) -> None:
        """`plan` is the path of the plan under review, if that is the subject."""
        self._sources, self._plan = sources, plan
        self._patches = {patch.file.path: patch for patch in patches}
        self._edits: dict[str, Haystack] = {}

    def finding(self, claim: Claim) -> Finding:
        path = self._known_path(claim.path)
        finding = Finding(id="", anchor="missing", **asdict(replace(claim, path=path, line=max(claim.line, 0))))
        which = ""
        if place := self._likeliest_place(finding):
            finding = replace(
                finding,
                path=place.path,
                line=place.numbers.start,
                anchor=place.anchor,
                source=place.source,
                in_diff=place.in_diff,
                context=place.among.context(place.numbers),
            )
            which = self._which_twin(place)
        files = (finding.path,) if finding.path in self._sources.changed else tuple(self._patches)
        if self._plan:
            finding = replace(finding, path=finding.path if place else self._plan, introduced=True)
            files = tuple(self._sources.changed)
            # Plans share a name and the template's headings, so a dismissal must not pass from one to the next.
            which += self._sources.now(self._plan).first_line + finding.context
        elif not finding.in_diff and (patch := self._patches.get(finding.path)):
            finding = replace(finding, edits=nearest_edits(patch, finding.line))
        identity = digest(finding.gate, finding.path, finding.source or finding.quote or finding.title, which)
        return replace(finding, id=identity[:ID_LENGTH], files=files, blob=self._sources.blob(finding.path))

    def _known_path(self, path: str) -> str:
        """Drop a leading ./, a/ or b/, or a directory that the model made up."""
        if path in self._patches or self._sources.blob(path) or not path.startswith(("/", "./", "a/", "b/")):
            return path
        parts = path.split("/")[-30:]
        tails = ("/".join(parts[start:]) for start in range(len(parts)))
        return next((tail for tail in tails if tail in self._patches or self._sources.blob(tail)), path)

    def _likeliest_place(self, finding: Finding) -> _Place | None:
        def rank(place: _Place) -> tuple[bool, bool, bool, int]:
            at_line = finding.line in place.numbers and (place.in_diff or place.anchor == "found")
            return not at_line, not place.in_diff, place.anchor == "removed", abs(place.numbers.start - finding.line)

        # Models sometimes keep the diff's own markers.
        for quote in dict.fromkeys([finding.quote, re.sub(r"(?m)^[+-]", "", finding.quote)]):
            places = list(self._places(finding.path, quote))
            if not places:
                # In a file that the reviewer did not name, only the change's own lines are evidence enough.
                others = [path for path in self._patches if quote in self._edited_lines(path)]
                places = [place for path in others for place in self._places(path, quote) if place.in_diff]
            if places:
                return min(places, key=rank)
        return None

    def _places(self, path: str, quote: str) -> Iterator[_Place]:
        patch = self._patches.get(path)
        added = {line.number for line in patch.lines("+")} if patch else set()
        removed = {line.number for line in patch.lines("-")} if patch else set()
        now, before = self._sources.now(path), self._sources.before(path)
        then = self._sources.old_side(patch.file) if patch else Haystack([])
        for numbers, source in now.find(quote):
            yield _Place("found", path, numbers, source, not added.isdisjoint(numbers), now)
        for numbers, source in then.find(quote):
            if not removed.isdisjoint(numbers):
                yield _Place("removed", path, numbers, source, True, then)
        if quote not in now:  # an earlier round removed it
            yield from (
                _Place("removed", path, numbers, source, False, before) for numbers, source in before.find(quote)
            )

    def _edited_lines(self, path: str) -> Haystack:
        if path not in self._edits:
            patch = self._patches[path]
            self._edits[path] = Haystack.of([*patch.old_lines(), *patch.lines("+ ")])
        return self._edits[path]

    def _which_twin(self, place: _Place) -> str:
        """What tells these lines from identical ones: not their order, which a new twin above them would change."""
        twins = place.among.holding(place.source)
        if len(twins) < 2:
            return ""
        context = place.among.context(place.numbers)
        earlier = [twin for twin in twins if twin.start < place.numbers.start]
        return f"{context} {sum(place.among.context(twin) == context for twin in earlier)}"
