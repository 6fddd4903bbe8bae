"""Mask a selection's diff, and divide the work into parts and turns."""

from msgspec.structs import replace

from crossreview_hooks.errors import TooLargeError
from crossreview_hooks.gates.catalogue import STEPS, Gate
from crossreview_hooks.ledger.links import ReviewThread
from crossreview_hooks.records import Problem
from crossreview_hooks.review.run import Run
from crossreview_hooks.review.select import Selection, too_large

_CONTEXT_LINES = 3
_CONTEXT_LINES_WITHOUT_TOOLS = 25


def split(run: Run, selection: Selection, reads_files: bool) -> Selection:
    if not (selection.is_to_be_sent and selection.gates):
        return selection
    context = _CONTEXT_LINES if reads_files else _CONTEXT_LINES_WITHOUT_TOOLS
    patches = run.view.patches(selection.files, context)
    done = _pieces_done(selection)
    try:
        parts = selection.subject.parts(patches, done, reads_files)
    except TooLargeError as error:
        return replace(selection, obstacle=too_large(error))

    steps = _steps(selection)
    calls = len(parts) * len(steps)
    if run.job.max_calls is not None and calls > run.job.max_calls:
        return replace(selection, obstacle=Problem("deferred", f"It needs {calls} calls, so it is left for the push."))
    return replace(
        selection,
        patches=tuple(patches),
        parts=tuple(parts),
        pieces_done=done,
        steps=steps,
        thread=_thread_to_continue(run, selection, len(parts)),
        reads_files=reads_files,
    )


def _pieces_done(selection: Selection) -> frozenset[str]:
    latest, subject = selection.coverage.latest, selection.subject
    if latest and latest.head == subject.change.head and subject.rules.accept_in_full(latest):
        return frozenset(latest.pieces_done)
    return frozenset()


def _steps(selection: Selection) -> dict[str, tuple[Gate, ...]]:
    if "chain" not in selection.subject.rules.extras:
        return {"": tuple(sorted(selection.gates, key=lambda gate: STEPS.index(gate.step)))}
    steps = {step: tuple(gate for gate in selection.gates if gate.step == step) for step in STEPS}
    return {step: gates for step, gates in steps.items() if gates}


def _thread_to_continue(run: Run, selection: Selection, part_count: int) -> ReviewThread | None:
    coverage, job = selection.coverage, run.job
    latest, remainder = coverage.latest, coverage.remainder
    if not (latest and latest.thread) or job.fresh or job.council or part_count != 1:
        return None
    if not selection.subject.continues_thread(coverage.was_rejected or coverage.is_responding):
        return None
    if latest.thread.withhold != job.settings.withhold:  # resuming sends all that it has read once more
        return None
    has_seen_the_start = remainder.start == remainder.known.tree and latest.thread.reviewer == job.reviewer
    if has_seen_the_start and run.ledger.has_thread(latest):
        return latest.thread
    return None
