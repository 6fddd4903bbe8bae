"""Tie a reviewer's claim to real lines by its quote, and give it an id."""

import re
from collections.abc import Sequence

from msgspec.structs import asdict, replace

from crossreview_hooks.change.records import Patch
from crossreview_hooks.records import Finding
from crossreview_hooks.reuse.quotes import Haystack
from crossreview_hooks.review.reply import Claim
from crossreview_hooks.review.sources import Sources
from crossreview_hooks.text import digest

ID_LENGTH = 6
ID_PATTERN = re.compile(f"[0-9a-f]{{{ID_LENGTH}}}")


class Anchors:
    def __init__(self, sources: Sources, patches: Sequence[Patch], plan: str | None) -> None:
        """`plan` is the path of the plan under review, if that is the subject."""
        self._sources, self._plan = sources, plan
        self._patches = {patch.file.path: patch for patch in patches}

    def finding(self, claim: Claim) -> Finding:
        path = self._known_path(claim.path)
        finding = Finding(id="", anchor="missing", **asdict(replace(claim, path=path, line=max(claim.line, 0))))
        # Models sometimes keep the diff's own markers.
        quotes = dict.fromkeys([claim.quote, re.sub(r"(?m)^[+-]", "", claim.quote)])
        placed = (self._place(finding, name, quote) for name in (path, *self._patches) for quote in quotes)
        finding, occurrence = next(filter(None, placed), (finding, 0))
        if self._plan:
            path = self._plan if finding.anchor == "missing" else finding.path
            finding = replace(finding, path=path, introduced=True)
        in_change = finding.path in self._sources.changed and not self._plan
        files = tuple(self._sources.changed) if self._plan else (finding.path,) if in_change else tuple(self._patches)
        identity = digest(finding.gate, finding.path, finding.source or finding.quote or finding.title, str(occurrence))
        return replace(finding, id=identity[:ID_LENGTH], files=files, blob=self._sources.blob(finding.path))

    def _known_path(self, path: str) -> str:
        """Drop a leading ./, a/ or b/, or the snapshot's directory."""
        parts = path.strip().split("/")
        tails = ["/".join(parts[start:]) for start in range(max(0, len(parts) - 30), len(parts))]
        if path in self._patches or self._sources.blob(path):
            return path
        if not path.startswith(("/", "./", "a/", "b/")):
            return path
        return next((tail for tail in tails if tail in self._patches or self._sources.blob(tail)), path)

    def _place(self, finding: Finding, path: str, quote: str) -> tuple[Finding, int] | None:
        """The finding on the quote's likeliest lines in this file, and how many identical lines stand before them."""
        patch = self._patches.get(path)
        added = {line.number for line in patch.lines("+")} if patch else set()
        # In a file that the reviewer did not name, only the change's own lines are evidence enough.
        if path != finding.path and not (patch and quote in Haystack((n.number, n.text) for n in patch.lines("+"))):
            return None
        now = self._sources.now(path)
        removed = Haystack((line.number, line.text) for line in (patch.lines("- ") if patch else ()))
        for anchor, lines in (("found", now), ("removed", removed), ("removed", self._sources.before(path))):
            if places := list(lines.find(quote)):
                numbers, source = min(
                    places,
                    key=lambda at: (
                        finding.line not in at[0],
                        added.isdisjoint(at[0]),
                        abs(at[0].start - finding.line),
                    ),
                )
                introduced = finding.introduced or (
                    anchor == "found" and self._from_earlier_round(path, source, numbers)
                )
                placed = replace(
                    finding, path=path, line=numbers.start, anchor=anchor, source=source, introduced=introduced
                )
                return placed, sum(other.start < numbers.start for other in lines.holding(source))
        return None

    def _from_earlier_round(self, path: str, source: str, numbers: range) -> bool:
        """The change wrote these lines, but before this round's diff, so the reviewer could not know."""
        patch = self._patches.get(path)
        in_diff = patch is not None and any(line.number in numbers for line in patch.lines("+"))
        return not in_diff and path in self._sources.changed and not self._sources.before(path).holding(source)
