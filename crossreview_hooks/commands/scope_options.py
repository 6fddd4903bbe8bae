"""From the options and arguments that name a change to a job, for `review` and `gates`."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.change import scopes
from crossreview_hooks.change.pathspecs import changed_among
from crossreview_hooks.change.records import Change
from crossreview_hooks.change.refs import current_branch, tip_of
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.commands.options import base_option, together
from crossreview_hooks.commands.scope_words import SEPARATOR, read_words, require_known_paths, unmistakable
from crossreview_hooks.config.model import Settings
from crossreview_hooks.ctx.bases import branch_change
from crossreview_hooks.ctx.lookup import Ctx, find_ctx
from crossreview_hooks.errors import CrossreviewError, UsageError
from crossreview_hooks.review.job import Job
from crossreview_hooks.review.scope import ScopeName, change_of, default_change, working_tree

scope_options = together(
    click.argument("words", nargs=-1, type=click.Path(readable=False), metavar="[COMMIT | A..B | CTX] [-- PATH...]"),
    click.option("--staged", is_flag=True, help="What the next commit would hold."),
    click.option("--worktree", is_flag=True, help="Staged, unstaged and untracked work."),
    click.option("--branch", is_flag=True, help="The branch's commits, against its base."),
    base_option,
    click.option("--push", is_flag=True, help="What the next push would send."),
    click.option("--range", "revisions", metavar="A..B", help="The commits of B that A lacks."),
    click.option("--uncommitted", is_flag=True, help="With --branch, --push or a range to HEAD: the working tree too."),
    click.option("--ctx", "ctx_name", metavar="NAME", help="The branch and paths that this context file names."),
)


class ScopeOptions(Struct, frozen=True, kw_only=True):
    """What `scope_options` were given."""

    words: tuple[str, ...] = ()
    staged: bool = False
    worktree: bool = False
    branch: bool = False
    base: str | None = None
    push: bool = False
    revisions: str | None = None
    uncommitted: bool = False
    ctx_name: str | None = None

    @classmethod
    def taken_from(cls, options: dict[str, Any]) -> "ScopeOptions":
        return cls(**{name: options.pop(name) for name in cls.__struct_fields__})

    @property
    def names(self) -> list[ScopeName]:
        given: dict[ScopeName, bool] = {
            "staged": self.staged,
            "worktree": self.worktree,
            "branch": self.branch,
            "push": self.push,
        }
        return [name for name, is_given in given.items() if is_given]

    @property
    def has_option(self) -> bool:
        return bool(self.names or self.base or self.revisions or self.uncommitted or self.ctx_name)

    @property
    def is_given(self) -> bool:
        return self.has_option or self.words not in ((), (SEPARATOR,))


class Target(Struct, frozen=True):
    """A job that has not been `checked` yet, and the files that its result is noted in."""

    job: Job
    ctx: Ctx | None = None
    plan: Path | None = None


def scoped_target(repo: Repo, settings: Settings, scope: ScopeOptions) -> Target:
    """What the options and arguments name, or else the default change."""
    words = read_words(repo, settings, scope.words, has_scope=scope.has_option)
    ctx_name = words.ctx_name or scope.ctx_name
    revisions = words.revision or scope.revisions
    given = [*scope.names, *filter(None, (words.revision, words.ctx_name, scope.revisions, scope.ctx_name))]
    _check_combination(scope, len(given), is_ctx=bool(ctx_name), is_range=bool(revisions))

    ctx = None
    if ctx_name:
        ctx = find_ctx(repo, settings, ctx_name)
        job = _ctx_job(repo, settings, ctx, scope.base)
    elif words.revision and not scopes.is_range(words.revision):
        job = _commit_job(repo, settings, words.revision)
    else:
        job = Job(change=_change(repo, settings, scope, revisions, words.paths), settings=settings)
    if scope.uncommitted:
        job = replace(job, change=scopes.with_uncommitted(job.change, working_tree(repo, settings)))
    if words.paths:
        job = _narrowed(repo, job, words.paths)
    return Target(job, ctx)


def _check_combination(scope: ScopeOptions, count: int, *, is_ctx: bool, is_range: bool) -> None:
    if is_ctx and (count > 1 or scope.uncommitted):
        raise UsageError("a ctx is a scope of its own, so it takes no other")
    if count > 1:
        raise UsageError("give one scope: a commit, a range, --staged, --worktree, --branch or --push")
    if scope.base and count and not (scope.branch or is_ctx):
        raise UsageError("--base goes with --branch")
    if scope.uncommitted and not (is_range or scope.branch or scope.base or scope.push):
        raise UsageError("--uncommitted goes with --branch, --push or --range. Alone, it is --worktree.")


def _change(repo: Repo, settings: Settings, scope: ScopeOptions, revisions: str | None, paths: Sequence[str]) -> Change:
    """`--base` alone means `--branch`."""
    if revisions:
        return scopes.commit_range(repo, revisions)
    if scope.base:
        return branch_change(repo, settings, against=scope.base)
    if scope.names:
        return change_of(repo, settings, scope.names[0])
    if paths and repo.has_work_tree:
        return _change_that_holds(repo, settings, paths)
    return default_change(repo, settings)


def _change_that_holds(repo: Repo, settings: Settings, paths: Sequence[str]) -> Change:
    """The first of staged, worktree and branch that changes the paths. Staged, only if it leaves none of them out."""
    staged = scopes.staged(repo)
    working = working_tree(repo, settings)
    staged_names = changed_among(repo, staged, paths)
    working_names = changed_among(repo, working, paths)
    if staged_names and staged_names >= working_names:
        return staged
    if not working_names:
        with suppress(CrossreviewError):  # there is no base to compare with
            branch = branch_change(repo, settings)
            if changed_among(repo, branch, paths):
                return branch
    return working


def _ctx_job(repo: Repo, settings: Settings, ctx: Ctx, base: str | None) -> Job:
    branch = ctx.require_existing_branch(repo)
    change = branch_change(repo, settings, branch, against=base)
    if branch == current_branch(repo):
        change = scopes.with_uncommitted(change, working_tree(repo, settings))
    flags = ["--ctx", ctx.name]
    if base:
        flags += ["--base", base]
    change = replace(change, flags=tuple(flags))
    return Job(change=change, settings=settings, paths=ctx.paths, goal=ctx.goal, notices=ctx.notices)


def _commit_job(repo: Repo, settings: Settings, name: str) -> Job:
    """A branch's name means its last commit, as for `git show`. Whoever meant all of it is told."""
    job = Job(change=scopes.one_commit(repo, name), settings=settings)
    if not tip_of(repo, name):
        return job
    notice = f"This is only the last commit of {name}."
    with suppress(CrossreviewError):  # there is no base to compare with
        whole = branch_change(repo, settings, name)
        if whole.base == job.change.base:
            return job
        if whole.work:
            notice += f" For all of the branch: {Job(change=whole, settings=settings).command}"
    return replace(job, notices=(notice,))


def _narrowed(repo: Repo, job: Job, paths: Sequence[str]) -> Job:
    names = changed_among(repo, job.change, paths)
    require_known_paths(repo, job.change, paths)
    if not names:
        job = replace(job, notices=(*job.notices, "No changed file matches the paths that were given."))
    return replace(job, only=names, pathspecs=tuple(map(unmistakable, paths)))
