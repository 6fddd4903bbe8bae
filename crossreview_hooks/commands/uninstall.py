"""`crossreview uninstall`"""

import click

from crossreview_hooks.advisor.guidance import has_guidance
from crossreview_hooks.advisor.registration import uninstall_advisor
from crossreview_hooks.agents.optin import AGENTS, Agent
from crossreview_hooks.agents.setup import uninstall_agent
from crossreview_hooks.change.git import Repo
from crossreview_hooks.commands.install import ADVISOR, part_options, repository, tell
from crossreview_hooks.install import tickets
from crossreview_hooks.install.git_hooks import HOOKS, uninstall_hook
from crossreview_hooks.reviewers.codex.home import codex_home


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
    said = False
    if repo:
        for hook in hooks:
            tell(lines := uninstall_hook(repo, hook))
            said |= bool(lines)
        for agent in agents:
            tell(lines := uninstall_agent(repo, agent))
            said |= bool(lines)
    if advisor or (everything and (tickets.has_taken(repo, ADVISOR) if repo else has_guidance(None))):
        tell(lines := _leave_advisor(repo, everywhere=advisor))
        said |= bool(lines)
    if not said:
        tell(["Nothing was installed." if repo else "This is not a git repository, and nothing was installed here."])


def _leave_advisor(repo: Repo | None, *, everywhere: bool) -> list[str]:
    """Codex has one registration for all of a user's repositories, and for an install made outside any."""
    if repo:
        tickets.give_back(repo, codex_home(), ADVISOR)
    elsewhere = tickets.any_taken(codex_home(), ADVISOR) or bool(repo and has_guidance(None))
    lines = uninstall_advisor(repo.root if repo else None, still_used=elsewhere and not everywhere)
    if repo:
        tickets.forget(repo, ADVISOR)
    return lines
