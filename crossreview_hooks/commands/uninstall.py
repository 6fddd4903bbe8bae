"""`crossreview uninstall`"""

import click

from crossreview_hooks.advisor.registration import uninstall_advisor
from crossreview_hooks.agents.optin import AGENTS, Agent
from crossreview_hooks.agents.setup import uninstall_agent
from crossreview_hooks.commands.install import part_options, repository, tell
from crossreview_hooks.install.git_hooks import HOOKS, uninstall_hook


@click.command()
@part_options
def command(hooks: tuple[str, ...], agents: tuple[Agent, ...], advisor: bool) -> None:
    """Undo `install`, and put back what was there before.

    With no option: everything. The ledger is kept.
    """
    repo = repository(needed=bool(hooks or agents))
    if not (hooks or agents or advisor):
        hooks, agents, advisor = HOOKS, AGENTS, True
    said = False
    if repo:
        for hook in hooks:
            tell(lines := uninstall_hook(repo, hook))
            said |= bool(lines)
        for agent in agents:
            tell(lines := uninstall_agent(repo, agent))
            said |= bool(lines)
    if advisor:
        tell(lines := uninstall_advisor(repo.root if repo else None))
        said |= bool(lines)
    if not said:
        tell(["Nothing was installed." if repo else "This is not a git repository, and the advisor is not installed."])
