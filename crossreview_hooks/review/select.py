"""Select the files to send for a subject's remainder, and the gates to apply to them."""

from collections.abc import Sequence

from msgspec import Struct

from crossreview_hooks.change.diff import read_patches
from crossreview_hooks.change.objects import sizes
from crossreview_hooks.change.records import FileChange, Patch
from crossreview_hooks.errors import TooLargeError
from crossreview_hooks.gates.catalogue import Gate
from crossreview_hooks.gates.select import GateChoice, context_lines
from crossreview_hooks.ledger.links import ReviewThread
from crossreview_hooks.records import Problem, TrackedFinding
from crossreview_hooks.reuse.open_findings import recall
from crossreview_hooks.review.blocking import is_outside_paths, judge
from crossreview_hooks.review.coverage import Coverage
from crossreview_hooks.review.parts import Part
from crossreview_hooks.review.run import Run
from crossreview_hooks.review.subjects import Subject
from crossreview_hooks.text import one_line
from crossreview_hooks.view.blobs import readable_blobs, versions_of, with_forms

MAX_LINE_CHARS = 200_000  # a line cannot be split between prompts
MAX_READ_BYTES = 50_000_000  # of files, or of diff with its context, to choose gates from
_SIZE_REMEDY = (
    "Review it in pieces with `crossreview review --range A..B`, list data files under `exclude:`, or raise the limit."
)
_OUT_OF_ROUNDS = Problem("deadlock", "No rounds are left, so the reviewer was not asked again.")


class Selection(Struct, frozen=True, kw_only=True):
    subject: Subject
    coverage: Coverage
    earlier: tuple[TrackedFinding, ...]  # the findings known so far, with those that the remainder brings back
    files: tuple[FileChange, ...] = ()  # whose diff is sent
    choices: tuple[GateChoice, ...] = ()
    obstacle: Problem | None = None  # why no reviewer is asked, though there is work for one

    # The next step, `split`, fills these in if a reviewer is to be asked.
    patches: tuple[Patch, ...] = ()  # masked, as the reviewer sees them
    parts: tuple[Part, ...] = ()
    pieces_done: frozenset[str] = frozenset()  # of a file that was split and failed in part, those that were read
    steps: dict[str, tuple[Gate, ...]] = {}  # the gates of each turn. Without the chain there is one, with no name.
    thread: ReviewThread | None = None  # the earlier round's, if this review is its next turn
    reads_files: bool = True

    @property
    def gates(self) -> list[Gate]:
        return [choice.gate for choice in self.choices if choice.selected]

    @property
    def is_too_large(self) -> bool:
        return self.obstacle is not None and self.obstacle.kind == "too_large"

    @property
    def is_to_be_sent(self) -> bool:
        return self.coverage.has_work and not self.obstacle


def select(run: Run, coverage: Coverage) -> Selection:
    subject, earlier = coverage.subject, coverage.open.findings
    if not coverage.has_work:
        return Selection(subject=subject, coverage=coverage, earlier=earlier)

    to_review = coverage.remainder.to_review
    files = subject.files_to_send(run.repo, to_review or _flagged_files(run, coverage))
    try:
        patches = _patches_within_limits(run, files)
    except TooLargeError as error:
        return Selection(subject=subject, coverage=coverage, earlier=earlier, obstacle=too_large(error))

    # Findings quote masked text, and masking costs a quarter of a second, so that is left out where it can be.
    if to_review and subject.travels and (earlier or run.ledger.has_findings()):
        earlier = recall(run.ledger, earlier, run.view.patches(files), coverage.facts.files)

    # With only a ruling to ask for, the gates of the open findings run, and the others stand as they were.
    choices = []
    if to_review or subject.plan:
        choices = subject.choose_gates(patches)
    obstacle = _OUT_OF_ROUNDS if coverage.out_of_rounds else run.job.obstacle
    return Selection(
        subject=subject,
        coverage=coverage,
        earlier=earlier,
        files=tuple(files),
        choices=_with_gates_of(to_be_told(run, coverage, earlier, "open"), choices, subject),
        obstacle=obstacle,
    )


def to_be_told(run: Run, coverage: Coverage, findings: Sequence[TrackedFinding], state: str) -> list[TrackedFinding]:
    """The findings in a state that a reviewer may be told of. One in a withheld file would quote it."""
    judged = judge(findings, run.threshold, coverage.facts)
    told = [finding for finding in judged if finding.state == state and finding.path not in run.view.withheld]
    if state != "open":
        return told
    # Whoever is told of an open finding can close it, so that takes its file, and a reason to ask.
    told = [finding for finding in told if not is_outside_paths(finding, coverage.facts)]
    if coverage.is_only_an_objection:
        return [finding for finding in told if run.job.objects_to(finding.id)]
    return told


def too_large(error: TooLargeError) -> Problem:
    return Problem("too_large", str(error), _SIZE_REMEDY)


def _flagged_files(run: Run, coverage: Coverage) -> list[FileChange]:
    """With nothing new to read, a ruling on a finding still needs the files that it is about."""
    findings = to_be_told(run, coverage, coverage.open.findings, "open")
    flagged = {path for finding in findings for path in finding.files} - coverage.remainder.skipped.keys()
    return [file for file in coverage.subject.files if file.path in flagged]


def _with_gates_of(
    findings: Sequence[TrackedFinding], choices: list[GateChoice], subject: Subject
) -> tuple[GateChoice, ...]:
    """An open finding's gate runs, so that the finding can be closed. One under an unknown gate goes to Logic."""
    by_id = {choice.gate.id: choice for choice in choices}
    gates = {gate.id: gate for gate in subject.gates}
    for finding in findings:
        gate = gates.get(finding.gate) or gates.get("logic")
        if gate and not (gate.id in by_id and by_id[gate.id].selected):
            by_id[gate.id] = GateChoice(gate, selected=True, reason=f"finding {finding.id} is open")
    return tuple(by_id[gate_id] for gate_id in gates if gate_id in by_id)


def _patches_within_limits(run: Run, files: Sequence[FileChange]) -> list[Patch]:
    """The diff to choose gates from. It is not masked, and goes no further. The cheapest checks come first."""
    repo, settings = run.repo, run.job.settings
    limit = settings.max_diff_kb * 1000
    most_to_read = min(limit * 20, MAX_READ_BYTES)  # most of it may be embedded data, or context

    size = sizes(repo, (blob for file in files for blob in file.blobs))
    for file in files:
        largest = max((size.get(blob, 0) for blob in file.blobs), default=0)
        if largest > settings.max_file_kb * 1000:
            name = one_line(file.path)
            raise TooLargeError(f"{name} is {largest // 1000:,} kB, and `max_file_kb` is {settings.max_file_kb:,}.")

    weight = sum(abs(size.get(file.blob or "", 0) - size.get(file.old_blob or "", 0)) for file in files)
    patches = []
    if weight <= most_to_read:
        readable = with_forms(files, readable_blobs(repo, versions_of(files)))
        patches = read_patches(repo, readable, context=context_lines(files), max_bytes=most_to_read)
        weight = sum(len(line.text) + 1 for patch in patches for line in patch.lines("+-"))
    if weight > limit:
        amount = f"{weight // 1000:,} kB or more in {len(files):,} files"
        raise TooLargeError(f"The change is {amount}, and `max_diff_kb` is {settings.max_diff_kb:,}.")

    for patch in patches:
        for line in patch.lines("+- "):
            if len(line.text) > MAX_LINE_CHARS:
                place, length = f"{one_line(patch.file.path)}:{line.number}", len(line.text)
                raise TooLargeError(f"{place} is a line of {length:,} characters; {MAX_LINE_CHARS:,} fit a prompt.")
    return patches
