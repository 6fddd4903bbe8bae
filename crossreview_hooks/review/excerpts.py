"""Give each finding the lines that it is on and a few around them, from the reviewed tree and masked.

They are stored with the finding, so a replay reads no file to show them.
"""

from collections.abc import Iterable
from functools import cache

from msgspec.structs import replace

from crossreview_hooks.change.records import SYMLINK
from crossreview_hooks.fix.edit import digest_of, places_of
from crossreview_hooks.records import Excerpt, TrackedFinding
from crossreview_hooks.reuse.quotes import MaskedFiles
from crossreview_hooks.view.blobs import FileVersion
from crossreview_hooks.view.view import View

_AROUND = 2  # lines on each side
_LONGEST_NEIGHBOUR = 200  # characters
_LONGEST_FLAGGED = 8000  # past this, as in a minified file, the quote alone says more


def with_excerpts(findings: Iterable[TrackedFinding], view: View, files: MaskedFiles) -> tuple[TrackedFinding, ...]:
    @cache
    def lines_of(version: FileVersion) -> list[str]:
        return (view.text_of(version) or "").removeprefix("\ufeff").split("\n")

    def excerpt_for(finding: TrackedFinding) -> Excerpt | None:
        if finding.state != "open" or finding.anchor != "found" or finding.path in view.withheld:
            return None
        changed = files.changed.get(finding.path)
        if changed and changed.mode == SYMLINK:  # it has no lines, and a fix in SARIF would be made in its target
            return None
        blob = files.blob(finding.path)
        if not blob:
            return None
        if finding.excerpt and finding.excerpt.blob == blob:
            return finding.excerpt
        for numbers in files.now(finding.path).holding(finding.source):
            if numbers.start == finding.line:
                return _excerpt(lines_of(FileVersion(finding.path, blob)), numbers, blob)
        return None  # its lines have been changed since

    return tuple(replace(finding, excerpt=excerpt_for(finding)) for finding in findings)


def _excerpt(lines: list[str], numbers: range, blob: str) -> Excerpt | None:
    start, end = numbers.start - 1, numbers.stop - 1
    flagged = lines[start:end]
    if not 0 < sum(map(len, flagged)) <= _LONGEST_FLAGGED:
        return None
    before = lines[max(start - _AROUND, 0) : start]
    after = lines[end : end + _AROUND]
    while before and not before[0].strip():
        before.pop(0)
    while after and not after[-1].strip():
        after.pop()

    only_in = ""
    if len(places_of(flagged, lines)) > 1:
        only_in = digest_of(lines)
    return Excerpt(blob=blob, before=_cut(before), flagged=tuple(flagged), after=_cut(after), only_in=only_in)


def _cut(lines: list[str]) -> tuple[str, ...]:
    return tuple(line if len(line) <= _LONGEST_NEIGHBOUR else f"{line[:_LONGEST_NEIGHBOUR]}…" for line in lines)
