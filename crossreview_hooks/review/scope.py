"""From the name of a scope to its change, and what a bare `review` looks at."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from crossreview_hooks.change import scopes
from crossreview_hooks.change.diff import changed_files
from crossreview_hooks.change.index import untracked_paths
from crossreview_hooks.change.push import next_push
from crossreview_hooks.change.records import Change, LooseFile
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.config.model import Settings
from crossreview_hooks.ctx.bases import branch_change
from crossreview_hooks.ctx.lookup import ctx_for_branch
from crossreview_hooks.errors import CrossreviewError
from crossreview_hooks.gates.skip_rules import Skip
from crossreview_hooks.gates.skips import files_between, is_bookkeeping, reason_to_leave_on_disk, skipped_files
from crossreview_hooks.ledger.store import owed_trees
from crossreview_hooks.plan import default_plan
from crossreview_hooks.privacy.leaks import find_leaks
from crossreview_hooks.privacy.withheld import Withheld
from crossreview_hooks.review.branch_plan import find_plan, was_reviewed
from crossreview_hooks.review.job import Job
from crossreview_hooks.review.plans import load_plan

ScopeName = Literal["staged", "worktree", "branch", "push"]


def change_of(repo: Repo, settings: Settings, scope: ScopeName) -> Change:
    if scope == "staged":
        return scopes.staged(repo)
    if scope == "worktree":
        return working_tree(repo, settings)
    if scope == "branch":
        return branch_change(repo, settings)
    return next_push(repo, settings.base, owed=owed_trees(repo), wait_on=settings.wait_on)


def working_tree(repo: Repo, settings: Settings) -> Change:
    """Untracked files that no reviewer would be sent are listed, and not copied into a tree."""
    wanted, loose = [], []
    for raw_path in untracked_paths(repo):
        path = raw_path.decode(errors="backslashreplace")
        reason = reason_to_leave_on_disk(path, repo.root / os.fsdecode(raw_path), settings)
        if not reason:
            wanted.append(raw_path)
        elif reason != Skip.SUBMODULE:  # another repository's files are not this one's work
            is_bulk = reason in (Skip.BINARY, Skip.IMAGE, Skip.VENDORED)
            loose.append(LooseFile(path, raw_path, reason.value, is_bulk))
    return replace(scopes.worktree(repo, wanted), loose=tuple(loose))


def default_change(repo: Repo, settings: Settings, *, staged_first: bool = True) -> Change:
    """The first of staged, worktree and branch that holds any work. Edits to ctx files and plan logs are not work."""
    if not repo.has_work_tree:
        return branch_change(repo, settings)
    if staged_first:
        staged = scopes.staged(repo)
        if not staged.empty:
            return staged
    working = working_tree(repo, settings)
    if working.empty:
        return branch_change(repo, settings)
    edited = changed_files(repo, working.base, working.head)
    if not working.loose and all(is_bookkeeping(file.path, settings) for file in edited):
        with suppress(CrossreviewError):  # there is no base to compare with
            return scopes.with_uncommitted(branch_change(repo, settings), working)
    return working


def plan_job(repo: Repo, settings: Settings, path: Path, text: str | None = None) -> Job:
    """Review a plan against the repository as it stands. `text` is its content, if the file may not have it."""
    plan = load_plan(repo, path, text)
    change = replace(working_tree(repo, settings), scope="plan", label=plan.path, loose=())
    return Job(change=change, settings=settings, plan=plan)


def default_job(repo: Repo, settings: Settings) -> Job:
    """Code, held against the branch's plan if it has one. With no code, the plan itself is reviewed."""
    change = default_change(repo, settings)
    code = Job(change=change, settings=settings)
    ctx = ctx_for_branch(repo, settings, change.branch)
    if ctx and ctx.fault:
        code = replace(code, notices=(ctx.fault,))
    linked = ctx.plan if ctx else None
    path = linked or default_plan(repo.root)
    if not repo.has_work_tree or not (linked or path.is_file() or was_reviewed(repo, path)):
        return code

    branch = change
    if change.scope != "worktree":
        branch = working_tree(repo, settings)
    with suppress(CrossreviewError):  # there is no base to compare with
        branch = scopes.with_uncommitted(branch_change(repo, settings), branch)
    found = find_plan(repo, settings, branch, ctx)
    has_code = _has_code(repo, change, settings)
    if has_code or _has_code(repo, branch, settings):
        leaves_commits_out = change.base != branch.base
        if found.plan and (leaves_commits_out or not has_code):  # a part of the work would seem to miss steps
            code = replace(code, change=branch)
        if found.is_left_over and _has_only_a_plan(repo, change, settings, path):  # it must not hide the commits
            code = replace(code, change=branch)
        return replace(code, plan=found.plan, notices=(*code.notices, *found.notices))
    if found.is_left_over:
        return replace(code, notices=(*code.notices, *found.notices))
    if not path.is_file() or path.relative_to(repo.root).as_posix() in Withheld(settings.withhold):
        return code

    # A plan's review would pass over a secret, and an old plan has nothing to do with somebody's new prose.
    files = files_between(repo, change.base, change.head, settings)
    is_other_work = not found.plan and not all(is_bookkeeping(file.path, settings) for file in files)
    if is_other_work or find_leaks(repo, change, files, settings).findings:
        return code
    return plan_job(repo, settings, path)


def _has_only_a_plan(repo: Repo, change: Change, settings: Settings, plan: Path) -> bool:
    files = changed_files(repo, change.base, change.head)
    return all(repo.root / file.path == plan or is_bookkeeping(file.path, settings) for file in files)


def _has_code(repo: Repo, change: Change, settings: Settings) -> bool:
    files = files_between(repo, change.base, change.head, settings)
    return len(skipped_files(repo, change.base, change.head, files, settings)) < len(files)
