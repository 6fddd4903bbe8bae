"""The options that name a change, for `review` and `gates`."""

from typing import Any

import click
from msgspec import Struct

from crossreview_hooks.change import scopes
from crossreview_hooks.change.records import Change
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.commands.options import base_option, together
from crossreview_hooks.config.model import Settings
from crossreview_hooks.errors import UsageError
from crossreview_hooks.review.scope import ScopeName, change_of, default_change, working_tree

scope_options = together(
    click.option("--staged", is_flag=True, help="What the next commit would hold."),
    click.option("--worktree", is_flag=True, help="Staged, unstaged and untracked work."),
    click.option("--branch", is_flag=True, help="The branch's commits, against its base."),
    base_option,
    click.option("--push", is_flag=True, help="What the next push would send."),
    click.option("--range", "revisions", metavar="A..B", help="The commits of B that A lacks."),
    click.option("--uncommitted", is_flag=True, help="With --branch, --push or a range to HEAD: the working tree too."),
)


class ScopeOptions(Struct, frozen=True):
    """What `scope_options` were given, but for `--base`, which is also a setting."""

    staged: bool
    worktree: bool
    branch: bool
    push: bool
    revisions: str | None
    uncommitted: bool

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
    def is_given(self) -> bool:
        return bool(self.names or self.revisions or self.uncommitted)


def scoped_change(repo: Repo, settings: Settings, scope: ScopeOptions, base: str | None) -> Change:
    """The change that the scope options name, or else the default one. `--base` alone means `--branch`."""
    names = scope.names
    if base and not (names or scope.revisions):
        names = ["branch"]
    if len(names) + bool(scope.revisions) > 1:
        raise UsageError("give one scope: --staged, --worktree, --branch, --push or --range")
    if base and names != ["branch"]:
        raise UsageError("--base goes with --branch")
    if scope.uncommitted and not (scope.revisions or names in (["branch"], ["push"])):
        raise UsageError("--uncommitted goes with --branch, --push or --range. Alone, it is --worktree.")

    if scope.revisions:
        change = scopes.commit_range(repo, scope.revisions)
    elif base:
        change = scopes.branch(repo, settings.base, against=base)
    elif names:
        change = change_of(repo, settings, names[0])
    else:
        change = default_change(repo, settings)
    if scope.uncommitted:
        return scopes.with_uncommitted(change, working_tree(repo, settings))
    return change
