"""What is to be shipped, and every reason to refuse it that is known before the review."""

import os
import shlex
from codecs import BOM_UTF8
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.change.index import uncommitted
from crossreview_hooks.change.objects import read_file
from crossreview_hooks.change.overlooked import hidden_edits, is_ignored
from crossreview_hooks.change.records import Change
from crossreview_hooks.change.refs import current_branch, tip_of
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.change.trunk import Base, read_remotes
from crossreview_hooks.config.load import load_settings
from crossreview_hooks.config.model import PLAN_LOG, Settings
from crossreview_hooks.ctx.bases import branch_change, footing_of
from crossreview_hooks.ctx.folder import INDEXES, open_folder, raw_bytes
from crossreview_hooks.ctx.lookup import Ctx, ctx_for_branch, find_ctx, load_all
from crossreview_hooks.errors import CrossreviewError, UsageError
from crossreview_hooks.patterns import matches
from crossreview_hooks.plan import LOG_HEADING, PLAN_NAME
from crossreview_hooks.privacy.moved import with_all_withheld
from crossreview_hooks.records import Finding
from crossreview_hooks.review.branch_plan import FoundPlan, plan_to_check
from crossreview_hooks.review.plans import Plan
from crossreview_hooks.ship.config import SHIP_FILE, Suite, parse_suite, read_suite
from crossreview_hooks.ship.target import Stacking, find_target, how_to_replace, stacking_of
from crossreview_hooks.text import plural

_NAMES_SHOWN = 5


class Shipment(Struct, frozen=True, kw_only=True):
    settings: Settings
    branch: str
    commit: str
    checked_out: bool
    change: Change  # the branch's commits, and nothing uncommitted
    target: Base
    built_on: Base  # the target, unless that is behind the branch's parent or stands in for it
    stacking: Stacking
    remote: str | None  # where it would be pushed
    ctx: Ctx | None
    goal: str  # empty unless it is sure not to be withheld
    is_goal_private: bool  # git ignores the ctx, so the reviewer is told its goal and the pull request is not
    plan: Plan | None
    suite: Suite
    suite_changed: str  # how the branch itself changes the test, if it does
    notices: tuple[str, ...] = ()
    left_open: tuple[Finding, ...] = ()  # by earlier reviews, if this one is skipped


class Uncommitted(Struct, frozen=True):
    work: dict[str, bool]  # the files that could bear on a test, and whether git tracks each
    records: tuple[str, ...] = ()  # the others, which `ship` itself reads or writes
    spared: tuple[str, ...] = ()  # git's pathspecs for those
    hidden: tuple[str, ...] = ()  # the work that `git status` and `git stash` are told to overlook

    @property
    def stash_command(self) -> str:
        """A stash of everything would take the test command and the plan, and the next `ship` would check neither."""
        command = ["git", "stash", "-u"]
        if self.spared:
            # Not the short form `:!/`, whose punctuation makes a name look like a password, and gets it masked.
            command += ["--", ":/", *(f":(top,exclude){path}" for path in self.spared)]
        return shlex.join(command)

    def reveal_command(self, repo: Repo) -> str:
        """Git clears only one of the two marks at a time."""
        names = [os.path.relpath(repo.root / path) for path in self.hidden]
        marks = ("--no-skip-worktree", "--no-assume-unchanged")
        return " && ".join(shlex.join(["git", "update-index", mark, "--", *names]) for mark in marks)


def prepare(
    repo: Repo, settings: Settings, ctx_name: str | None, against: str | None, plan: Path | None, *, skipping: bool
) -> Shipment:
    """When `skipping` the model review, there is nobody to hold the code against a plan."""
    current = current_branch(repo)
    if ctx_name is None:
        ctx = ctx_for_branch(repo, settings, current)
    else:
        ctx = find_ctx(repo, settings, ctx_name)
    if ctx and ctx.fault and not skipping:
        raise UsageError(ctx.fault)
    branch = ctx.require_existing_branch(repo) if ctx else current
    if not branch:
        raise UsageError("HEAD is on no branch. Make one with `git switch -c NAME`, or name a ctx.")
    commit = tip_of(repo, branch)
    if not commit:
        raise UsageError(f"there is no branch {branch} with a commit on it")
    remotes = read_remotes(repo)
    remote = remotes.push_remote(branch)
    footing = footing_of(repo, settings, branch, against)
    target = find_target(repo, settings, remotes, branch, footing)
    if target.branch == branch:
        raise UsageError(f"{branch} is the base branch. Ship a branch made from it, or name another base with --base.")
    change = branch_change(repo, settings, branch, against=target.revision)
    if change.empty:
        raise UsageError(f"{branch} changes nothing in {target.revision}, so there is nothing to ship. Commit first.")
    suite = read_suite(repo, change.head)
    if suite.command and branch != current:
        raise UsageError(f"{branch} is not checked out, so the tests would run on other code. Switch to it first.")
    found = FoundPlan()
    if not skipping:
        found = plan_to_check(repo, settings, change, ctx, plan)
    sound_ctx = None if ctx and ctx.fault else ctx
    shipment = Shipment(
        settings=settings,
        branch=branch,
        commit=commit,
        checked_out=branch == current,
        change=change,
        target=target,
        built_on=footing.base if footing.source else target,
        stacking=stacking_of(repo, footing, target, change, remote),
        remote=remote,
        ctx=sound_ctx,
        goal=_goal(repo, change, ctx),
        is_goal_private=bool(ctx and ctx.goal and is_ignored(repo, ctx.file.relative_to(repo.root).as_posix())),
        plan=found.plan,
        suite=suite,
        suite_changed=_suite_changed(repo, change, suite),
    )
    on_disk = find_uncommitted(repo, shipment)
    if on_disk.hidden and suite.command:
        raise UsageError(
            f"the tests would run on edits that git is told to overlook, and that do not ship: {some(on_disk.hidden)}. "
            f"To commit or stash them, first run: {on_disk.reveal_command(repo)}"
        )
    if on_disk.work and suite.command:
        raise UsageError(
            f"the tests would run on uncommitted work, which is not what ships: {some(on_disk.work)}. "
            f"Commit it, or set it aside with: {on_disk.stash_command}"
        )
    return replace(shipment, notices=(*found.notices, *_notices(repo, shipment, ctx, on_disk.work)))


def find_uncommitted(repo: Repo, shipment: Shipment) -> Uncommitted:
    if not shipment.checked_out:
        return Uncommitted({})
    folder = None
    with suppress(UsageError):
        folder = open_folder(repo, shipment.settings)
    work = {}
    spared = set()
    hidden = hidden_edits(repo)
    paths = uncommitted(repo) | dict.fromkeys(hidden, True)
    for path, tracked in paths.items():
        file = repo.root / path
        is_plan = path.lower() == PLAN_NAME.lower() or (shipment.ctx and file == shipment.ctx.plan)
        if shipment.plan and path == shipment.plan.path:
            is_plan = True
        is_private_config = path == SHIP_FILE and not tracked
        if folder and folder.holds(path):
            spared.add(f"{folder.shown(folder.path)}/*{path[-3:]}")  # .md, in its own letter case
        elif is_plan or is_private_config or _is_record(file):
            spared.add(path)
        else:
            work[path] = tracked
    records = tuple(sorted(paths.keys() - work.keys()))
    return Uncommitted(work, records, tuple(sorted(spared)), hidden=tuple(path for path in hidden if path in work))


def some(paths: Collection[str]) -> str:
    names = ", ".join(sorted(paths)[:_NAMES_SHOWN])
    if len(paths) > _NAMES_SHOWN:
        return f"{names} and {plural(len(paths) - _NAMES_SHOWN, 'other file')}"
    return names


def has_moved(repo: Repo, shipment: Shipment) -> bool:
    return tip_of(repo, shipment.branch) != shipment.commit


def require_unmoved(repo: Repo, shipment: Shipment) -> None:
    if has_moved(repo, shipment):
        raise CrossreviewError(f"{shipment.branch} has moved since it was reviewed. Ship it again.")


def _is_record(file: Path) -> bool:
    """An index of contexts, or a plan's log, to which `plan --log` can give any name."""
    if file.name.lower() in (PLAN_LOG.lower(), *INDEXES):
        return True
    return raw_bytes(file, limit=100).removeprefix(BOM_UTF8).startswith(LOG_HEADING.encode())


def _goal(repo: Repo, change: Change, ctx: Ctx | None) -> str:
    """A skip goes on without a broken policy, and the branch's own may withhold more. So each is asked again."""
    if not ctx or not ctx.goal:
        return ""
    with suppress(UsageError):
        withhold = with_all_withheld(repo, change, load_settings(repo)).withhold
        if not matches(withhold, ctx.file.relative_to(repo.root).as_posix()):
            return ctx.goal
    return ""


def _suite_changed(repo: Repo, change: Change, suite: Suite) -> str:
    before = read_file(repo, change.base, SHIP_FILE)
    if before == read_file(repo, change.head, SHIP_FILE):
        return ""
    try:
        old = parse_suite(before or b"")
    except UsageError:
        old = Suite()
    if old == suite:
        return ""
    if not old.command:
        return f"This branch sets a test in {SHIP_FILE}. The base has none."
    if old.required:
        was = f"`{old.command}`"
    else:
        was = f"`{old.command}`, not required"
    return f"This branch changes the test in {SHIP_FILE}. In the base it is {was}."


def _notices(repo: Repo, shipment: Shipment, ctx: Ctx | None, work: Collection[str]) -> Iterator[str]:
    yield from shipment.stacking.notices
    rewritten = how_to_replace(repo, shipment.remote, shipment.branch)
    if rewritten:
        yield rewritten
    if ctx:
        yield from ctx.notices
        if ctx.fault:
            yield ctx.fault
        if shipment.goal and shipment.is_goal_private:
            yield f"Git ignores the file of {ctx.name}, so its goal is left out of the pull request."
    else:
        yield from _unreadable(repo, shipment.settings)
    if shipment.suite_changed:
        yield shipment.suite_changed
    if work:
        yield f"Uncommitted work is neither reviewed nor shipped: {some(work)}."
    if not shipment.target.branch:
        yield f"{shipment.target.revision} is no branch, so a pull request may hold more than was reviewed here."


def _unreadable(repo: Repo, settings: Settings) -> Iterator[str]:
    """Any of them may be this branch's, with a plan."""
    try:
        folder = open_folder(repo, settings)
    except UsageError as error:
        yield f"No ctx was read: {error}"
        return
    for ctx in load_all(folder):
        if ctx.fault and not ctx.branch:
            yield f"A ctx was not read: {ctx.fault}"
