"""`crossreview uninstall`"""

from collections.abc import Iterator

import click

from crossreview_hooks.agents.optin import AGENTS, Agent
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.commands.install import ADVISOR, part_options, repository, say
from crossreview_hooks.install import sharing
from crossreview_hooks.install.advisor import has_guidance, uninstall_advisor
from crossreview_hooks.install.agents import uninstall_agent
from crossreview_hooks.install.git_hooks import HOOKS, uninstall_hook
from crossreview_hooks.reviewers.environment import codex_home


@click.command()
@part_options
def command(hooks: tuple[str, ...], agents: tuple[Agent, ...], advisor: bool) -> None:
    """Undo `install`, and put back what was there before.

    With no option: all that was installed from this repository. The ledger is kept.
    """
    repo = repository(needed=bool(hooks or agents))
    everything = not (hooks or agents or advisor)
    if everything:
        hooks, agents = HOOKS, AGENTS

    removed = False
    for lines in _remove(repo, hooks, agents):
        say(lines)
        removed = removed or bool(lines)
    if advisor or (everything and _has_advisor(repo)):
        lines = _leave_advisor(repo, everywhere=advisor)
        say(lines)
        removed = removed or bool(lines)

    if removed:
        return
    if repo:
        say(["Nothing was installed."])
    else:
        say(["This is not a git repository, and nothing was installed here."])


def _remove(repo: Repo | None, hooks: tuple[str, ...], agents: tuple[Agent, ...]) -> Iterator[list[str]]:
    """One at a time, so that what is done has been told even if the next one fails."""
    if not repo:
        return
    for hook in hooks:
        yield uninstall_hook(repo, hook)
    for agent in agents:
        yield uninstall_agent(repo, agent)


def _has_advisor(repo: Repo | None) -> bool:
    if repo:
        return sharing.has_joined(repo, ADVISOR)
    return has_guidance(None)


def _leave_advisor(repo: Repo | None, *, everywhere: bool) -> list[str]:
    """Codex has one registration for all of a user's repositories, and for an install made outside any."""
    if repo:
        sharing.leave(repo, codex_home(), ADVISOR)
    elsewhere = sharing.has_users(codex_home(), ADVISOR) or bool(repo and has_guidance(None))
    lines = uninstall_advisor(repo.root if repo else None, still_used=elsewhere and not everywhere)
    if repo:
        sharing.forget(repo, ADVISOR)
    return lines
