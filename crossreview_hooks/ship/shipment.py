"""What is to be shipped, and every reason to refuse it that is known before the review."""

from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.change import scopes
from crossreview_hooks.change.branches import tip_of
from crossreview_hooks.change.diff import changed_files
from crossreview_hooks.change.git import Repo
from crossreview_hooks.change.objects import read_file
from crossreview_hooks.change.records import Change
from crossreview_hooks.change.revisions import current_branch
from crossreview_hooks.change.trunk import Base, published_copy, read_remotes
from crossreview_hooks.config import load_settings, with_all_withheld
from crossreview_hooks.ctx.folder import Folder
from crossreview_hooks.ctx.lookup import Ctx, ctx_for_branch, find_ctx, load_all
from crossreview_hooks.errors import CrossreviewError, UsageError
from crossreview_hooks.patterns import matches
from crossreview_hooks.plan.files import PLAN_NAME
from crossreview_hooks.review.job import Plan, load_plan
from crossreview_hooks.review.modes import branch_plan
from crossreview_hooks.settings.model import Settings
from crossreview_hooks.ship.config import SHIP_FILE, Check, parse_check, read_check
from crossreview_hooks.ship.strays import Uncommitted, some, sort_uncommitted


class Shipment(Struct, frozen=True, kw_only=True):
    settings: Settings
    branch: str
    commit: str
    checked_out: bool
    change: Change  # the branch's commits, and nothing uncommitted
    target: Base
    remote: str | None  # where it would be pushed
    ctx: Ctx | None
    goal: str  # empty unless it is sure not to be withheld
    plan: Plan | None
    check: Check
    check_changed: str  # how the branch itself changes the test, if it does
    notices: tuple[str, ...] = ()


def prepare(repo: Repo, settings: Settings, ctx_name: str | None, *, skipping: bool) -> Shipment:
    """When `skipping` the model review, there is nobody to hold the code against a plan."""
    current = current_branch(repo)
    ctx = find_ctx(repo, settings, ctx_name) if ctx_name is not None else ctx_for_branch(repo, settings, current)
    if ctx and ctx.fault and not skipping:
        raise UsageError(ctx.fault)
    if not (branch := ctx.require_branch() if ctx else current):
        raise UsageError("HEAD is on no branch. Make one with `git switch -c NAME`, or name a ctx.")
    if not (commit := tip_of(repo, branch)):
        raise UsageError(f"there is no branch {branch} with a commit on it")
    remotes = read_remotes(repo)
    target = published_copy(remotes, scopes.require_base(repo, settings, branch), remotes.push_remote(branch))
    if target.branch == branch:
        raise UsageError(f"{branch} is the base branch. Ship a branch made from it, or name another base with --base.")
    change = scopes.branch(repo, replace(settings, base=target.revision), branch)
    if change.empty:
        raise UsageError(f"{branch} changes nothing in {target.revision}, so there is nothing to ship. Commit first.")
    check = read_check(repo, change.head)
    if check.command and branch != current:
        raise UsageError(f"{branch} is not checked out, so the tests would run on other code. Switch to it first.")
    shipment = Shipment(
        settings=settings,
        branch=branch,
        commit=commit,
        checked_out=branch == current,
        change=change,
        target=target,
        remote=remotes.push_remote(branch),
        ctx=ctx if ctx and not ctx.fault else None,
        goal=_goal(repo, change, ctx),
        plan=None if skipping else _plan(repo, settings, change, ctx),
        check=check,
        check_changed=_check_changed(repo, change, check),
    )
    work = uncommitted_work(repo, shipment)
    strays = list(work.strays)
    if strays and check.command:
        raise UsageError(
            f"the tests would run on uncommitted work, which is not what ships: {some(strays)}. "
            f"Commit it, or set it aside with: {work.stash_command}"
        )
    return replace(shipment, notices=tuple(filter(None, _notices(repo, shipment, ctx, strays))))


def uncommitted_work(repo: Repo, shipment: Shipment) -> Uncommitted:
    if not shipment.checked_out:
        return Uncommitted({}, ())
    return sort_uncommitted(repo, shipment.settings, shipment.ctx.plan if shipment.ctx else None)


def has_moved(repo: Repo, shipment: Shipment) -> bool:
    return tip_of(repo, shipment.branch) != shipment.commit


def require_unmoved(repo: Repo, shipment: Shipment) -> None:
    if has_moved(repo, shipment):
        raise CrossreviewError(f"{shipment.branch} has moved since it was reviewed. Ship it again.")


def _goal(repo: Repo, change: Change, ctx: Ctx | None) -> str:
    """A skip goes on without a broken policy, and the branch's own may withhold more. So each is asked again."""
    with suppress(UsageError):
        if ctx and ctx.goal:
            withhold = with_all_withheld(repo, change, load_settings(repo)).withhold
            return "" if matches(withhold, ctx.file.relative_to(repo.root).as_posix()) else ctx.goal
    return ""


def _plan(repo: Repo, settings: Settings, change: Change, ctx: Ctx | None) -> Plan | None:
    """The committed plan is the one that ships. One that was never committed is read from disk."""
    path = ctx.plan if ctx and ctx.plan else branch_plan(repo, settings, change)
    if not path:  # the working tree may lack the branch's plan
        added = (file.path for file in changed_files(repo, change.base, change.head) if file.blob)
        path = next((repo.root / name for name in added if name.lower() == PLAN_NAME.lower()), None)
    if not path:
        return None
    committed = None if path.is_symlink() else read_file(repo, change.head, path.relative_to(repo.root).as_posix())
    try:
        text = None if committed is None else committed.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise UsageError(f"{path}: not UTF-8 text. Save the file as UTF-8, and commit it.") from None
    return load_plan(repo, path, text)


def _check_changed(repo: Repo, change: Change, check: Check) -> str:
    before, after = (read_file(repo, tree, SHIP_FILE) for tree in (change.base, change.head))
    if before == after:
        return ""
    try:
        old = parse_check(before or b"")
    except UsageError:
        old = Check()
    if old == check:
        return ""
    was = f"`{old.command}`{'' if old.required else ', not required'}" if old.command else "none"
    return f"This branch changes the test in {SHIP_FILE}. In the base it is {was}."


def _notices(repo: Repo, shipment: Shipment, ctx: Ctx | None, strays: list[str]) -> Iterator[str]:
    yield from (*ctx.notices, ctx.fault) if ctx else _unreadable(repo, shipment.settings)
    yield shipment.check_changed
    if strays:
        yield f"Uncommitted work is neither reviewed nor shipped: {some(strays)}."
    if not shipment.target.branch:
        yield f"{shipment.target.revision} is no branch, so a pull request may hold more than was reviewed here."


def _unreadable(repo: Repo, settings: Settings) -> Iterator[str]:
    """Any of them may be this branch's, with a plan."""
    try:
        folder = Folder(repo, settings)
    except UsageError as error:
        yield f"No ctx was read: {error}"
    else:
        yield from (f"A ctx was not read: {ctx.fault}" for ctx in load_all(folder) if ctx.fault and not ctx.branch)
