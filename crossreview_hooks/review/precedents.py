"""What the team's dismissals teach: which of them the reviewer is shown, and whether a finding repeats one."""

from collections.abc import Collection

from msgspec.structs import replace

from crossreview_hooks.records import Dismissal, TrackedFinding, is_at_least
from crossreview_hooks.reuse.quotes import MaskedFiles
from crossreview_hooks.reuse.surroundings import find_unchanged, surroundings_of
from crossreview_hooks.review.run import Run
from crossreview_hooks.review.select import Selection, to_be_told

_MOST_SHOWN = 20  # in one call


def dismissals_to_show(run: Run, selection: Selection, paths: Collection[str]) -> list[Dismissal]:
    """Those of this change's own findings, then those for these files and gates, each at its present line."""
    shown = {}
    for finding in to_be_told(run, selection.coverage, selection.earlier, "dismissed"):
        if finding.path in paths or not any(finding.path in part.paths for part in selection.parts):
            shown[finding.id] = Dismissal.of(finding, finding.note)
    if selection.subject.plan:  # plans share a name, so one plan's dismissals say nothing of the next
        return list(shown.values())[:_MOST_SHOWN]

    files = selection.coverage.facts.files
    gates = {gate.id for gate in selection.gates}
    present_paths = {name: path for path in paths for name in _names_of(path, files)}
    for dismissal in reversed(run.threshold.dismissals.values()):  # the newest first
        path = present_paths.get(dismissal.path)
        if len(shown) >= _MOST_SHOWN or dismissal.id in shown or not path or dismissal.gate not in gates:
            continue
        if not dismissal.surroundings:
            shown[dismissal.id] = replace(dismissal, path=path)
            continue
        unchanged = find_unchanged(files.now(path), dismissal.surroundings, dismissal.line)
        if unchanged:
            shown[dismissal.id] = replace(dismissal, path=path, line=unchanged.line)
    return list(shown.values())[:_MOST_SHOWN]


def with_precedent_checked(run: Run, selection: Selection, finding: TrackedFinding, numbers: range) -> TrackedFinding:
    """Note the finding's surroundings, and keep the dismissal that it names only if our own look bears that out.

    `numbers` are those of its lines, or empty if they are not in the file.
    """
    if not numbers or selection.subject.plan:
        return replace(finding, dismissal="")
    files = selection.coverage.facts.files
    dismissal = run.threshold.dismissals.get(finding.dismissal.strip().lower())
    confirmed = ""
    if dismissal and _repeats(finding, numbers, dismissal, files):
        confirmed = dismissal.id
    return replace(finding, dismissal=confirmed, surroundings=surroundings_of(files.now(finding.path), numbers))


def _repeats(finding: TrackedFinding, numbers: range, dismissal: Dismissal, files: MaskedFiles) -> bool:
    """The dismissal of a scanned secret has no surroundings, so nothing repeats it."""
    if dismissal.path not in _names_of(finding.path, files) or dismissal.gate != finding.gate:
        return False
    if not is_at_least(dismissal.severity, finding.severity):
        return False
    unchanged = find_unchanged(files.now(finding.path), dismissal.surroundings, dismissal.line)
    return unchanged is not None and numbers[0] in unchanged.numbers and numbers[-1] in unchanged.numbers


def _names_of(path: str, files: MaskedFiles) -> set[str]:
    if path in files.changed:
        return files.changed[path].names
    return {path}
