"""Jobs for a plan, and choosing what a bare `review` is to look at."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from crossreview_hooks.change import scopes
from crossreview_hooks.change.diff import changed_files
from crossreview_hooks.change.git import Repo
from crossreview_hooks.change.records import Change
from crossreview_hooks.ctx.lookup import ctx_for_branch
from crossreview_hooks.errors import CrossreviewError
from crossreview_hooks.gates.skips import files_between, is_bookkeeping, is_withheld, skipped_files
from crossreview_hooks.plan.files import default_plan
from crossreview_hooks.privacy.leaks import find_leaks
from crossreview_hooks.review.job import Job, load_plan, make_job
from crossreview_hooks.settings.model import Settings


def default_change(repo: Repo, settings: Settings, *, staged_first: bool = True) -> Change:
    """The first of staged, worktree and branch that holds any work. Edits to ctx files and plan logs are not work."""
    if not repo.has_work_tree:
        return scopes.branch(repo, settings)
    if staged_first and not (staged := scopes.staged(repo)).empty:
        return staged
    if (worktree := scopes.worktree(repo)).empty:
        return scopes.branch(repo, settings)
    if all(is_bookkeeping(file.path, settings) for file in changed_files(repo, worktree.base, worktree.head)):
        with suppress(CrossreviewError):  # there is no base to compare with
            return scopes.with_uncommitted(scopes.branch(repo, settings), worktree)
    return worktree


def plan_job(repo: Repo, settings: Settings, path: Path, text: str | None = None, **options: Any) -> Job:
    """Review a plan against the repository as it stands. `text` is its content, if the file may not have it."""
    plan = load_plan(repo, path, text)
    change = replace(scopes.worktree(repo), scope="plan", label=plan.path)
    return make_job(repo, change, settings, plan=plan, **options)


def branch_plan(repo: Repo, settings: Settings, branch: Change) -> Path | None:
    """The plan that a branch is meant to carry out: its ctx's, or PLAN.md if the branch changed it."""
    if (ctx := ctx_for_branch(repo, settings, branch.branch)) and ctx.plan:
        return ctx.plan
    plan = default_plan(repo.root)
    changed = plan.is_file() and any(file.path == plan.name for file in changed_files(repo, branch.base, branch.head))
    return plan if changed else None


def pick_mode(repo: Repo, settings: Settings) -> tuple[Change | None, Path | None]:
    """The code to review and the plan to hold it against. With no code, the plan itself is to be reviewed."""
    change = default_change(repo, settings)
    ctx = ctx_for_branch(repo, settings, change.branch)
    plan = ctx.plan if ctx and ctx.plan else default_plan(repo.root)
    if not plan.is_file() or is_withheld(plan.relative_to(repo.root).as_posix(), settings):
        return change, None
    branch = scopes.worktree(repo)
    with suppress(CrossreviewError):
        branch = scopes.with_uncommitted(scopes.branch(repo, settings), branch)
    carried_out = branch_plan(repo, settings, branch)
    if _has_code(repo, change, settings):
        return change, carried_out
    if _has_code(repo, branch, settings):
        return (branch, carried_out) if carried_out else (change, None)
    # A plan's review would pass over a secret, and an old plan has nothing to do with somebody's new prose.
    files = files_between(repo, change.base, change.head, settings)
    other_work = not carried_out and not all(is_bookkeeping(file.path, settings) for file in files)
    return (change, None) if other_work or find_leaks(repo, change, files, settings).findings else (None, plan)


def _has_code(repo: Repo, change: Change, settings: Settings) -> bool:
    files = files_between(repo, change.base, change.head, settings)
    return len(skipped_files(repo, change.base, files, settings)) < len(files)
