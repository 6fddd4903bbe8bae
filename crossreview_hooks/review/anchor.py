"""Tie a reviewer's claim to real lines by its quote, and give it an id."""

from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import asdict, replace

from crossreview_hooks.change.records import Patch
from crossreview_hooks.privacy.mask import mask_text
from crossreview_hooks.records import ID_LENGTH, TrackedFinding
from crossreview_hooks.regex import Regex
from crossreview_hooks.reuse.open_findings import nearest_edits
from crossreview_hooks.reuse.quotes import Lines, MaskedFiles, squeeze
from crossreview_hooks.review.reply import Claim
from crossreview_hooks.review.select import Selection
from crossreview_hooks.text import digest

_DIFF_MARKER = Regex(r"(?m)^[+-]")
_LEFT_OUT = Regex(r"\[(?:MASKED|EMBEDDED DATA)[^\]\n]*\]")
_TELLING_CHARS = 8  # a shorter piece of a quote could be anywhere
_DEEPEST_PATH = 30


class _Place(NamedTuple):
    anchor: Literal["found", "removed"]
    path: str
    numbers: range
    source: str
    in_diff: bool
    among: Lines


class Anchors(Struct, frozen=True, dict=True):
    """The places that the claims about one selection can name."""

    files: MaskedFiles
    patches: dict[str, Patch]  # as they were sent
    plan: str | None  # the path of the plan, if the claims are about one

    @classmethod
    def of(cls, selection: Selection) -> "Anchors":
        plan = selection.subject.plan
        patches = {patch.file.path: patch for patch in selection.patches}
        plan_path = plan.path if plan else None
        return cls(selection.coverage.facts.files, patches, plan_path)

    def finding(self, claim: Claim) -> TrackedFinding:
        claim = replace(claim, path=self._real_path(claim.path), line=max(claim.line, 0))
        finding = TrackedFinding(id="", anchor="missing", **asdict(claim))
        place = self._likeliest_place(claim)
        if place:
            finding = replace(
                finding,
                path=place.path,
                line=place.numbers.start,
                anchor=place.anchor,
                source=place.source,
                in_diff=place.in_diff,
                context=place.among.context(place.numbers),
                ambiguous=self._is_ambiguous(claim, place),
            )
        if finding.anchor != "found" and claim.line in self._edited_numbers(finding.path, "+"):
            # It points at a new line, though it misquotes that, or quotes the line that was there before.
            finding = replace(finding, introduced=True)

        distinction = ""
        if place:
            distinction = _which_twin(place)
        if self.plan:
            finding = replace(finding, introduced=True)
            if not place:
                finding = replace(finding, path=self.plan)
            files = tuple(self.files.changed)
            # Plans share a name and the template's headings, so a dismissal must not pass from one to the next.
            distinction += self.files.now(self.plan).first_line + finding.context
        else:
            files = tuple(self.patches)
            if finding.path in self.files.changed:
                files = (finding.path,)
            if not finding.in_diff and finding.path in self.patches:
                finding = replace(finding, edits=nearest_edits(self.patches[finding.path], finding.line))

        identity = digest(finding.gate, finding.path, finding.source or finding.quote or finding.title, distinction)
        return replace(finding, id=identity[:ID_LENGTH], files=files, blob=self.files.blob(finding.path))

    def _is_ambiguous(self, claim: Claim, place: _Place) -> bool:
        """Whether the quote is elsewhere too, and the claim's path and line do not say which is meant."""
        if place.path != claim.path and sum(claim.quote in lines for lines in self._sent_lines.values()) > 1:
            return True
        return claim.line not in place.numbers and len(list(place.among.find(claim.quote))) > 1

    def _real_path(self, path: str) -> str:
        """Undo a mask in the name, restore the folders that the model left out, and drop those that it made up."""
        if self._exists(path):
            return path
        if _LEFT_OUT.search(path):
            return next((real for real in self.patches if path.endswith(mask_text(real))), path)
        longer = [real for real in self.patches if real.endswith("/" + path.removeprefix("./"))]
        if len(longer) == 1 and not self._exists(path.removeprefix("./")):
            return longer[0]
        if not path.startswith(("/", "./", "a/", "b/")):
            return path
        parts = path.split("/")[-_DEEPEST_PATH:]
        tails = ("/".join(parts[start:]) for start in range(len(parts)))
        return next(filter(self._exists, tails), path)

    def _exists(self, path: str) -> bool:
        return path in self.patches or self.files.blob(path) is not None

    def _likeliest_place(self, claim: Claim) -> _Place | None:
        def unlikeliness(place: _Place) -> tuple[bool, bool, bool, int]:
            is_at_line = claim.line in place.numbers and (place.in_diff or place.anchor == "found")
            return not is_at_line, not place.in_diff, place.anchor == "removed", abs(place.numbers.start - claim.line)

        for quote in _readings_of(claim.quote):
            places = list(self._places(claim.path, quote))
            if not places:
                # In a file that the reviewer did not name, only the change's own lines are evidence enough.
                for path, lines in self._sent_lines.items():
                    if quote in lines:
                        places += [place for place in self._places(path, quote) if place.in_diff]
            if places:
                return min(places, key=unlikeliness)
        return None

    def _places(self, path: str, quote: str) -> Iterator[_Place]:
        now = self.files.now(path)
        added = self._edited_numbers(path, "+")
        for numbers, source in now.find(quote):
            yield _Place("found", path, numbers, source, not added.isdisjoint(numbers), now)

        removed = self._edited_numbers(path, "-")
        if removed:
            at_start = self.files.old_side(self.patches[path].file)
            for numbers, source in at_start.find(quote):
                if not removed.isdisjoint(numbers):
                    yield _Place("removed", path, numbers, source, True, at_start)

        if quote not in now:  # an earlier round may have removed it
            at_base = self.files.before(path)
            for numbers, source in at_base.find(quote):
                yield _Place("removed", path, numbers, source, False, at_base)

    def _edited_numbers(self, path: str, kind: str) -> set[int]:
        patch = self.patches.get(path)
        if not patch:
            return set()
        return {line.number for line in patch.lines(kind)}

    @cached_property
    def _sent_lines(self) -> dict[str, Lines]:
        return {path: Lines.of([*patch.old_lines(), *patch.lines("+ ")]) for path, patch in self.patches.items()}


def _readings_of(quote: str) -> list[str]:
    """The quote, then without the diff's own markers, which models sometimes keep, then its longest unmasked piece."""
    unmarked = _DIFF_MARKER.sub("", quote)
    readings = [quote, unmarked]
    longest = max(_LEFT_OUT.split(unmarked), key=lambda piece: len(squeeze(piece)))
    if len(squeeze(longest)) >= _TELLING_CHARS:
        readings.append(longest)
    return list(dict.fromkeys(readings))


def _which_twin(place: _Place) -> str:
    """What tells these lines from identical ones: not their order, which a new twin above them would change."""
    twins = place.among.holding(place.source)
    if len(twins) < 2:
        return ""
    context = place.among.context(place.numbers)
    alike_above = [twin for twin in twins if twin.start < place.numbers.start and place.among.context(twin) == context]
    return f"{context} {len(alike_above)}"
