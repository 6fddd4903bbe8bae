"""The fourth step: what goes beside the diff."""

import posixpath

from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.context.documents import governing_documents
from crossreview_hooks.context.related.records import Limits, RelatedCode
from crossreview_hooks.context.rules import governing, room_for
from crossreview_hooks.ctx.lookup import branch_goal
from crossreview_hooks.gates.skips import skip_reason_by_name
from crossreview_hooks.privacy.mask import mask_text
from crossreview_hooks.review.run import Run
from crossreview_hooks.review.select import Selection
from crossreview_hooks.view.blobs import FileVersion

_GOAL_CHARS = 2000
_RELATED_BYTES = 24_000  # in one call
_RELATED_SHARE = 0.75  # of a diff that has several parts, so that its requests stay within three times its size
_RELATED_SECONDS = 20  # or a quarter of `timeout`, if that is less


class PromptContext(Struct, frozen=True, kw_only=True):
    goal: str  # the author's claim
    documents: tuple[str, ...]  # the paths of the glossaries and decision records that govern the work
    plan: str  # its text
    related: tuple[RelatedCode, ...]  # for each part


def gather_context(run: Run, selection: Selection) -> PromptContext:
    job = run.job
    plan = selection.subject.plan
    goal = job.goal or branch_goal(run.repo, job.settings, job.change.branch)

    documents = []
    if selection.reads_files:
        touched = None  # a plan names no changed files, so any document may bear on it
        if selection.subject.listed:
            touched = [file.path for file in selection.files]
        documents = governing_documents(run.view.paths(), touched)

    plan_text = ""
    if plan:
        plan_text = run.view.text_of(FileVersion(plan.path, plan.blob)) or ""
    return PromptContext(
        goal=mask_text(goal)[:_GOAL_CHARS],
        documents=tuple(dict.fromkeys(map(_as_pointer, documents))),
        plan=mask_text(plan_text),
        related=gather_related(run, selection),
    )


def _as_pointer(path: str) -> str:
    """A name can look random enough to be masked. Its folder can still be searched."""
    folder = posixpath.dirname(path)
    if folder and mask_text(path) != path:
        return folder + "/"
    return path


def gather_related(run: Run, selection: Selection) -> tuple[RelatedCode, ...]:
    from crossreview_hooks.context.related.find import related_code  # 10 ms, which a replay is spared

    parts, settings = selection.parts, run.job.settings
    if selection.subject.plan:
        return (RelatedCode(),) * len(parts)

    def may_quote(path: str) -> bool:
        return path not in selection.coverage.remainder.skipped and not skip_reason_by_name(path, settings)

    most_bytes = _RELATED_BYTES
    if len(parts) > 1:
        average_part = sum(len(part.diff.encode()) for part in parts) / len(parts)
        rules = [room_for(governing(selection.subject.team_rules, part.paths)) for part in parts]
        average_rules = sum(sum(room.values()) for room in rules) / len(parts)
        average_rules += len(settings.guidance.encode())
        # The team's rules and related code together are no larger than the diff.
        most_bytes = int(min(most_bytes, average_part * _RELATED_SHARE, max(average_part - average_rules, 0)))
    limits = Limits(
        most_bytes=most_bytes,
        seconds=min(_RELATED_SECONDS, settings.timeout / 4),
        may_quote=may_quote,
        is_cancelled=run.watcher.cancel.is_set,
    )
    seen = selection.thread.seen if selection.thread else ()
    related = related_code(run.view, [part.patches for part in parts], limits, seen)
    if not selection.coverage.remainder.to_review:  # a thread that is asked only for a ruling is sent no code
        return tuple(replace(one, text_if_resumed="", seen_if_resumed=seen) for one in related)
    return tuple(related)
