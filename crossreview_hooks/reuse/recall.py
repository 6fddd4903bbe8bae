"""Bring back a known finding when a change puts its code back, though no route leads from it."""

from collections.abc import Sequence

from msgspec.structs import replace

from crossreview_hooks.change.records import Patch
from crossreview_hooks.records import Finding
from crossreview_hooks.reuse.quotes import Haystack, squeeze

_DISTINCTIVE_CHARS = 16  # a shorter line, such as `return None`, says nothing in another file


class Recall:
    def __init__(self, patches: Sequence[Patch]) -> None:
        self._patches = {path: patch for patch in patches for path in (patch.file.old_path, patch.file.path)}
        self._blobs = {patch.file.blob: patch for patch in patches if patch.file.blob}
        # A file that is new to the base may be an earlier attempt's file under another name.
        new_files = [patch for patch in patches if patch.file.status == "A"]
        self._new_lines = {squeeze(line.text): patch for patch in new_files for line in patch.lines("+")}
        self._sides: dict[tuple[str, str], Haystack] = {}

    def may_concern(self, path: str, source: str, blob: str | None) -> bool:
        return path in self._patches or blob in self._blobs or source in self._new_lines

    def recalled(self, finding: Finding, still_there: bool) -> Finding | None:
        """The finding, reopened where the change puts it. `still_there`: the head has a file at its old path."""
        patch = self._patches.get(finding.path)
        if not patch and not still_there:
            distinctive = len(finding.source) >= _DISTINCTIVE_CHARS
            patch = self._blobs.get(finding.blob or "") or (
                self._new_lines.get(finding.source) if distinctive else None
            )
        if not patch or not self._brings_back(patch, finding):
            return None
        path = patch.file.path
        return replace(finding, state="open", path=path, files=(path,), note="", blocking=False, why_not_blocking="")

    def _brings_back(self, patch: Patch, finding: Finding) -> bool:
        if finding.anchor == "missing":
            return finding.blob is not None and finding.blob == patch.file.blob
        kind = "+" if finding.anchor == "found" else "-"
        if (key := (patch.file.path, kind)) not in self._sides:
            self._sides[key] = Haystack((line.number, line.text) for line in patch.lines(kind + " "))
        places = self._sides[key].holding(finding.source)
        return bool(places) and any(line.number in numbers for line in patch.lines(kind) for numbers in places)
