"""Bring back a known finding when a change puts its code back, though no route leads from it."""

from collections.abc import Sequence

from msgspec.structs import replace

from crossreview_hooks.change.records import Line, Patch
from crossreview_hooks.records import Finding
from crossreview_hooks.reuse.quotes import Haystack, squeeze
from crossreview_hooks.text import digest

_DISTINCTIVE_CHARS = 16  # a shorter line, such as `return None`, says nothing in another file
_TELLING_CHARS = 6  # and a shorter one, such as `}`, nothing even in the same file
_EDITS_KEPT = 3


def nearest_edits(patch: Patch, number: int) -> tuple[str, ...]:
    """For a finding on unchanged lines: the changed lines nearest to them, which are likely what caused it."""
    lines = [line for line in patch.lines("+-") if len(squeeze(line.text)) >= _TELLING_CHARS]
    return tuple(map(_edit_key, sorted(lines, key=lambda line: abs(line.number - number))[:_EDITS_KEPT]))


def reopened(finding: Finding, path: str) -> Finding:
    return replace(finding, state="open", path=path, files=(path,), note="", blocking=False, why_not_blocking="")


class Recall:
    def __init__(self, patches: Sequence[Patch]) -> None:
        self._patches = {path: patch for patch in patches for path in (patch.file.old_path, patch.file.path)}
        self._blobs = {patch.file.blob: patch for patch in patches if patch.file.blob}
        # A file that is new to the base may be an earlier attempt's file under another name.
        new_files = [patch for patch in patches if patch.file.status == "A"]
        self._new_lines = {squeeze(line.text): patch for patch in new_files for line in patch.lines("+")}

    def may_concern(self, path: str, source: str, blob: str | None) -> bool:
        return path in self._patches or blob in self._blobs or source in self._new_lines

    def recalled(self, finding: Finding, still_there: bool) -> Finding | None:
        """The finding, reopened where the change puts it. `still_there`: the head has a file at its old path."""
        patch = self._patches.get(finding.path)
        if not patch and not still_there:
            patch = self._blobs.get(finding.blob or "")
            if len(finding.source) >= _DISTINCTIVE_CHARS:
                patch = patch or self._new_lines.get(finding.source)
        return reopened(finding, patch.file.path) if patch and _brings_back(patch, finding) else None


def _brings_back(patch: Patch, finding: Finding) -> bool:
    if finding.edits:
        repeated = set(finding.edits).intersection(map(_edit_key, patch.lines("+-")))
        if repeated == set(finding.edits) or (repeated and finding.state != "resolved"):
            return True
    if finding.anchor == "missing":
        return finding.blob is not None and finding.blob == patch.file.blob
    side = patch.lines("+ ") if finding.anchor == "found" else patch.old_lines()
    edited = {line.number for line in side if line.kind != " "}
    return any(not edited.isdisjoint(numbers) for numbers in Haystack.of(side).holding(finding.source))


def _edit_key(line: Line) -> str:
    return digest(line.kind, squeeze(line.text))[:10]
