"""The findings that earlier reviews left on a change. A finding follows its code, and not a branch or a commit."""

from collections.abc import Collection, Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.change.records import Line, Patch
from crossreview_hooks.ledger.links import follow
from crossreview_hooks.ledger.store import Ledger
from crossreview_hooks.records import PLAN_STEPS, TrackedFinding
from crossreview_hooks.reuse.question import Question
from crossreview_hooks.reuse.quotes import Lines, MaskedFiles, squeeze
from crossreview_hooks.reuse.remainder import Remainder
from crossreview_hooks.text import digest

_DISTINCTIVE_CHARS = 16  # a shorter line, such as `return None`, says nothing in another file
_TELLING_CHARS = 6  # and a shorter one, such as `}`, nothing even in the same file
_EDITS_KEPT = 3
_PLAN_GATES = ("plan", PLAN_STEPS)  # a review of code is not shown the plan, so it cannot judge their findings


class OpenFindings(Struct, frozen=True):
    findings: tuple[TrackedFinding, ...]
    at_base: dict[str, TrackedFinding]  # those that were open before the change began
    closed: tuple[str, ...]  # ids of those that were closed on the way from the base
    unjudged: frozenset[str]  # ids of those that no review on the route was shown


def find_open_findings(question: Question, remainder: Remainder, files: MaskedFiles) -> OpenFindings:
    at_base = question.links.open_at(question.change.base)
    arrived = {finding.id: follow(finding, remainder.renames) for finding in remainder.known.open}
    if remainder.known.tree != question.change.head:
        arrived = question.links.open_at(question.change.head) | arrived

    findings = []
    for finding in arrived.values():
        # A minor finding of other work stays in its own link, or every later review would have to carry it.
        belongs_to_other_work = finding.id in at_base and not concerns_change(finding, files)
        if question.could_block(finding) or not belongs_to_other_work:
            findings.append(_at_present_line(finding, files))
    unjudged = []
    if question.travels:
        unjudged = _raised_elsewhere(question, remainder, arrived.keys())
    return OpenFindings(
        findings=(*findings, *unjudged),
        at_base=at_base,
        closed=tuple(at_base.keys() - arrived.keys()),
        unjudged=frozenset(finding.id for finding in unjudged),
    )


def recall(
    ledger: Ledger, findings: Iterable[TrackedFinding], patches: Sequence[Patch], files: MaskedFiles
) -> tuple[TrackedFinding, ...]:
    """Follow the findings whose code these patches move to another file, and add those whose code they bring back."""
    added = {patch.file.path: {line.number for line in patch.lines("+")} for patch in patches}
    known = {}
    for finding in findings:
        known[finding.id] = _at_present_line(_moved(finding, patches, files), files, added.get(finding.path, ()))

    by_path = {name: patch for patch in patches for name in patch.file.names}
    by_blob = {patch.file.blob: patch for patch in patches if patch.file.blob}
    # A file that is new to the base may be an earlier attempt's file under another name.
    new_files = [patch for patch in patches if patch.file.status == "A"]
    by_new_line = {squeeze(line.text): patch for patch in new_files for line in patch.lines("+")}

    def may_be_back(path: str, source: str, blob: str | None) -> bool:
        return path in by_path or blob in by_blob or source in by_new_line

    for old in ledger.findings_where(may_be_back):
        if old.id in known or old.gate in _PLAN_GATES:
            continue
        patch = by_path.get(old.path)
        if not patch and not files.blob(old.path):
            patch = by_blob.get(old.blob or "")
            if not patch and len(old.source) >= _DISTINCTIVE_CHARS:
                patch = by_new_line.get(old.source)
        if patch and _brings_back(patch, old):
            finding = _reopened(old, patch.file.path)
            if not has_lost_its_lines(finding, files):
                known[finding.id] = _at_present_line(finding, files)
    return tuple(known.values())


def nearest_edits(patch: Patch, number: int) -> tuple[str, ...]:
    """For a finding on unchanged lines: the changed lines nearest to them, which are likely what caused it."""
    lines = [line for line in patch.lines("+-") if len(squeeze(line.text)) >= _TELLING_CHARS]
    lines.sort(key=lambda line: abs(line.number - number))
    return tuple(map(_edit_key, lines[:_EDITS_KEPT]))


def concerns_change(finding: TrackedFinding, files: MaskedFiles) -> bool:
    return not files.names.isdisjoint((finding.path, *finding.files))


def has_lost_its_lines(finding: TrackedFinding, files: MaskedFiles) -> bool:
    if finding.anchor != "found" or files.blob(finding.path) == finding.blob:
        return False
    return not files.now(finding.path).holding(finding.source)


def may_be_fixed(finding: TrackedFinding, remainder: Remainder, files: MaskedFiles) -> bool:
    """Whether the author has touched any of its files since it was last judged."""
    if files.blob(finding.path) != finding.blob:
        return True
    return any(path in remainder.paths for path in finding.files if path != finding.path)


def _raised_elsewhere(question: Question, remainder: Remainder, known: Collection[str]) -> list[TrackedFinding]:
    """Serious findings that a review of another tree raised on a file that this change would reuse as it is."""
    reused = {file.blob: file.path for file in question.files if file.blob and file.path not in remainder.paths}
    found = []
    for finding in question.ledger.findings_on(reused.keys()):
        if finding.gate in _PLAN_GATES:
            continue
        if finding.state != "open" or finding.files != (finding.path,) or not question.could_block(finding):
            continue
        path = reused[finding.blob or ""]
        if finding.path == path or "[MASKED" in finding.path:  # a name that holds a secret is stored masked
            found.append(_reopened(finding, path))
    if not found:
        return []
    links = [*remainder.known.route, *question.links.arriving(remainder.known.tree)]
    accounted_for = {*known, *(finding_id for link in links for finding_id in link.shown)}
    return [finding for finding in found if finding.id not in accounted_for]


def _at_present_line(finding: TrackedFinding, files: MaskedFiles, added: Collection[int] = ()) -> TrackedFinding:
    """Among identical lines, the finding is on one that was there before, with the same lines above it."""
    if finding.anchor != "found" or finding.path not in files.names or files.blob(finding.path) == finding.blob:
        return finding
    lines = files.now(finding.path)
    places = lines.holding(finding.source)
    if not places:
        return finding

    def unlikeliness(place: range) -> tuple[bool, bool, int]:
        return place.start in added, lines.context(place) != finding.context, abs(place.start - finding.line)

    place = min(places, key=unlikeliness)
    return replace(finding, line=place.start, context=lines.context(place))


def _moved(finding: TrackedFinding, patches: Sequence[Patch], files: MaskedFiles) -> TrackedFinding:
    if has_lost_its_lines(finding, files):
        for patch in patches:
            places = Lines.of(patch.lines("+")).holding(finding.source)
            if places:
                return replace(finding, path=patch.file.path, files=(patch.file.path,), line=places[0].start)
    return finding


def _brings_back(patch: Patch, finding: TrackedFinding) -> bool:
    """Whether the patch writes the finding's lines again, or repeats the edits that caused it."""
    if finding.edits:
        causes = set(finding.edits)
        repeated = causes.intersection(map(_edit_key, patch.lines("+-")))
        if repeated == causes or (repeated and finding.state != "resolved"):
            return True
    if finding.anchor == "missing":
        return finding.blob is not None and finding.blob == patch.file.blob
    side = patch.lines("+ ") if finding.anchor == "found" else patch.old_lines()
    edited = {line.number for line in side if line.kind != " "}
    return any(not edited.isdisjoint(numbers) for numbers in Lines.of(side).holding(finding.source))


def _reopened(finding: TrackedFinding, path: str) -> TrackedFinding:
    return replace(finding, state="open", path=path, files=(path,), note="", blocking=False, why_not_blocking="")


def _edit_key(line: Line) -> str:
    return digest(line.kind, squeeze(line.text))[:10]
