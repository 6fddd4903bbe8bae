"""Options that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from crossreview_hooks.change import scopes
from crossreview_hooks.change.git import Repo
from crossreview_hooks.change.push import next_push
from crossreview_hooks.change.records import Change
from crossreview_hooks.errors import UsageError
from crossreview_hooks.ledger.store import owed_trees
from crossreview_hooks.report.formats import FORMATS
from crossreview_hooks.settings.model import Settings

F = TypeVar("F", bound=Callable[..., Any])


def together(*options: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


def format_option(*names: str) -> Callable[[F], F]:
    choice = click.Choice(names or FORMATS, case_sensitive=False)
    return click.option("--format", "output", type=choice, default="text", help="The form of the output.")


base_option = click.option("--base", metavar="REF", help="What the branch is compared with.")
policy_option = click.option("--policy-from", metavar="REF", help="Take .crossreview.yaml from this trusted revision.")
scope_options = together(
    click.option("--staged", is_flag=True, help="What the next commit would hold."),
    click.option("--worktree", is_flag=True, help="Staged, unstaged and untracked work."),
    click.option("--branch", is_flag=True, help="The branch's commits, against its base."),
    base_option,
    click.option("--push", is_flag=True, help="What the next push would send."),
    click.option("--range", "revisions", metavar="A..B", help="The commits of B that A lacks."),
    click.option("--uncommitted", is_flag=True, help="With --branch, --push or a range to HEAD: the working tree too."),
)
# Named as the settings that they override.
setting_options = together(
    click.option("--mode", type=click.Choice(["block", "warn"], case_sensitive=False), help="`warn` always exits 0."),
    click.option("--reviewer", metavar="NAME", help="A provider, or provider/model."),
    click.option("--timeout", metavar="S", type=float, help="Seconds for one reviewer call."),
    policy_option,
)
# Named as the fields of a job.
round_options = together(
    click.option("--council", is_flag=True, help="Several reviewers side by side, then two devils."),
    click.option("--focus", metavar="TEXT", default="", help="What the reviewer should look at hardest."),
    click.option("--respond", "response", metavar="TEXT", default="", help="Answer the open findings. It is a round."),
    click.option("--fresh", is_flag=True, help="Start the count of rounds again. Findings stay."),
    click.option("--show-prompt", is_flag=True, help="Print what would be sent, and send nothing."),
)
SCOPES = ("staged", "worktree", "branch", "push", "revisions", "uncommitted")
SETTINGS = ("base", "mode", "reviewer", "timeout", "policy_from")


def take(options: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    """Move these options out of a command's arguments."""
    return {name: options.pop(name) for name in names if name in options}


def scoped_change(repo: Repo, settings: Settings, scope: dict[str, Any], base: str | None) -> Change | None:
    """The change that the scope options name, if they name one. `--base` alone means `--branch`."""
    given = [name for name, value in scope.items() if value and name != "uncommitted"] or ["branch"] * bool(base)
    if len(given) > 1:
        raise UsageError("give one scope: --staged, --worktree, --branch, --push or --range")
    if base and given != ["branch"]:
        raise UsageError("--base goes with --branch")
    if scope["uncommitted"] and given in ([], ["staged"], ["worktree"]):
        raise UsageError("--uncommitted goes with --branch, --push or --range. Alone, it is --worktree.")
    changes: dict[str, Callable[[], Change]] = {
        "staged": lambda: scopes.staged(repo),
        "worktree": lambda: scopes.worktree(repo),
        "branch": lambda: scopes.branch(repo, settings),
        "push": lambda: next_push(repo, settings, owed=owed_trees(repo)),
        "revisions": lambda: scopes.commit_range(repo, scope["revisions"]),
    }
    change = changes[given[0]]() if given else None
    return scopes.with_uncommitted(change, scopes.worktree(repo)) if change and scope["uncommitted"] else change
