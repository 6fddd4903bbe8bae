"""The fourth step: what goes beside the diff."""

from msgspec import Struct

from crossreview_hooks.context.documents import governing_documents
from crossreview_hooks.ctx.lookup import branch_goal
from crossreview_hooks.privacy.mask import mask_text
from crossreview_hooks.review.run import Run
from crossreview_hooks.review.select import Selection
from crossreview_hooks.view.blobs import FileVersion

_GOAL_CHARS = 2000


class PromptContext(Struct, frozen=True, kw_only=True):
    goal: str  # the author's claim
    documents: tuple[str, ...]  # the paths of the glossaries and decision records that govern the work
    plan: str  # its text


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
    return PromptContext(goal=mask_text(goal)[:_GOAL_CHARS], documents=tuple(documents), plan=mask_text(plan_text))
