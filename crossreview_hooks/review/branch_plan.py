"""Which plan a branch is meant to carry out. A bare `review`, `ship` and `plan --init` all ask here."""

import os
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.change.diff import changed_files
from crossreview_hooks.change.objects import read_file
from crossreview_hooks.change.records import Change
from crossreview_hooks.change.refs import current_branch, tip_of
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.config.model import Settings
from crossreview_hooks.ctx.bases import footing_of
from crossreview_hooks.ctx.lookup import Ctx
from crossreview_hooks.errors import CrossreviewError, UsageError
from crossreview_hooks.files import read_bytes
from crossreview_hooks.ledger.plans import PlanRecord
from crossreview_hooks.ledger.store import has_ledger, with_ledger
from crossreview_hooks.plan import PLAN_NAME, default_plan, is_unfilled
from crossreview_hooks.privacy.mask import mask_text
from crossreview_hooks.privacy.withheld import Withheld
from crossreview_hooks.review.plan_records import plan_records
from crossreview_hooks.review.plans import Plan, approved_for, is_same_text, load_plan


class FoundPlan(Struct, frozen=True):
    plan: Plan | None = None
    notices: tuple[str, ...] = ()  # why a plan that is there is not this branch's, or where this one came from
    is_left_over: bool = False  # the file is the uncommitted plan of another branch


def plan_to_check(repo: Repo, settings: Settings, branch: Change, ctx: Ctx | None, named: Path | None) -> FoundPlan:
    """For `ship`, which does not go on without the plan that the user or the ctx names."""
    if named:
        return named_plan(repo, settings, branch, named)
    found = find_plan(repo, settings, branch, ctx)
    if ctx and ctx.plan and not found.plan and not ctx.plan.exists():
        return FoundPlan(load_plan(repo, ctx.plan))  # which says that it is missing
    return found


def named_plan(repo: Repo, settings: Settings, change: Change, path: Path) -> FoundPlan:
    """The plan that `--plan` names."""
    located = path.parent.resolve() / path.name
    is_gone = not path.exists() or (path.is_file() and not _is_written(read_bytes(path)))
    if is_gone and located.is_relative_to(repo.root):
        approved = _approved_text(repo, settings, change, located, is_named=True)
        if approved:
            return approved
    return FoundPlan(load_plan(repo, path))


def find_plan(repo: Repo, settings: Settings, branch: Change, ctx: Ctx | None) -> FoundPlan:
    """The ctx's plan, or else a PLAN.md that is not as the base has it. `branch` is all that the branch changes."""
    path = _default_path(repo, branch)
    if ctx and ctx.plan:
        path = ctx.plan
    is_linked = bool(ctx and ctx.plan)
    name = path.relative_to(repo.root).as_posix()
    at_base = read_file(repo, branch.base, name)
    at_head = read_file(repo, branch.head, name)
    is_on_disk = path.is_file() and (is_linked or branch.branch == current_branch(repo))

    if name in Withheld(settings.withhold):
        return _not_checked(name, "it is withheld", bool(at_head or is_on_disk))
    if at_head and _is_written(at_head) and not path.is_symlink() and (is_linked or at_head != at_base):
        plan = load_plan(repo, path, _decoded(path, at_head))
        if is_linked or at_head == _as_committed(repo, branch, name):
            return FoundPlan(plan)
        return _unless_left_over(repo, plan, branch)
    on_disk = read_bytes(path) if is_on_disk else b""
    if _is_written(on_disk) and is_linked:
        return FoundPlan(load_plan(repo, path))
    if _is_written(on_disk) and not is_same_text(on_disk, at_base):
        return _unless_left_over(repo, load_plan(repo, path), branch)

    approved = _approved_text(repo, settings, branch, path, is_named=is_linked)
    if approved:
        return approved
    if is_linked and not path.exists():
        return _not_checked(name, "the ctx names it but it does not exist", True)
    if is_linked:
        return FoundPlan(load_plan(repo, path))  # which says that it is not filled in
    if is_unfilled(on_disk or at_head):
        return _not_checked(name, "it is still the template", True)
    return _not_checked(name, "this branch did not change it", at_head is not None)


def was_reviewed(repo: Repo, path: Path) -> bool:
    return bool(_records(repo, path.relative_to(repo.root).as_posix()))


def is_merged(repo: Repo, settings: Settings, path: Path) -> bool:
    """Whether the branch's base has this very text, so that its task is over and nothing is lost by replacing it."""
    with suppress(CrossreviewError, ValueError):  # there is no base, or the file is outside the repository
        name = path.resolve().relative_to(repo.root).as_posix()
        base = footing_of(repo, settings, current_branch(repo)).base
        return is_same_text(read_bytes(path), read_file(repo, base.revision, name))
    return False


def _default_path(repo: Repo, branch: Change) -> Path:
    path = default_plan(repo.root)
    if not path.exists():  # the working tree may lack the branch's plan
        for file in changed_files(repo, branch.base, branch.head):
            if file.path.lower() == PLAN_NAME.lower():
                return repo.root / file.path
    return path


def _is_written(content: bytes) -> bool:
    return bool(content.strip()) and not is_unfilled(content)


def _not_checked(name: str, reason: str, exists: bool) -> FoundPlan:
    if not exists:
        return FoundPlan()
    return FoundPlan(notices=(f"The code was not checked against {name}, as {reason}.",))


def _decoded(path: Path, content: bytes) -> str:
    try:
        return content.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError:
        raise UsageError(f"{path}: not UTF-8 text. Save the file as UTF-8, and commit it.") from None


def _records(repo: Repo, name: str) -> list[PlanRecord]:
    if not has_ledger(repo):  # asking would start one, and a trial leaves no trace
        return []
    return with_ledger(repo.state_dir, lambda ledger: plan_records(repo, ledger, name))


def _approved_text(repo: Repo, settings: Settings, branch: Change, path: Path, *, is_named: bool) -> FoundPlan | None:
    """What stands in for a plan whose file no longer holds it."""
    name = path.relative_to(repo.root).as_posix()
    approved = approved_for(repo, settings, _records(repo, name), branch.branch, is_named=is_named)
    if not approved:
        return None
    plan = replace(load_plan(repo, path, approved.approved_text), file=os.path.relpath(path), is_gone=True)
    notice = f"{name} was approved for this branch, and is gone. The code is held against the approved text."
    return FoundPlan(plan, (notice,))


def _as_committed(repo: Repo, branch: Change, name: str) -> bytes | None:
    """The head of a bare `review` has the working tree in it."""
    tip = tip_of(repo, branch.branch) if branch.branch else None
    return read_file(repo, tip or branch.head, name)


def _unless_left_over(repo: Repo, plan: Plan, branch: Change) -> FoundPlan:
    """A plan that was never committed stays in the working tree after its branch is gone."""
    for record in _records(repo, plan.path):
        if record.shipped_blob == plan.blob and record.branch and record.branch != mask_text(branch.branch or ""):
            return replace(_not_checked(plan.path, f"it was shipped with {record.branch}", True), is_left_over=True)
    return FoundPlan(plan)
