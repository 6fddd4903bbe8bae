"""`crossreview install`"""

from collections.abc import Iterable
from pathlib import Path

import click

from crossreview_hooks.agents.optin import AGENTS, Agent
from crossreview_hooks.change.repo import Repo, enter_repo
from crossreview_hooks.commands import options as shared
from crossreview_hooks.commands import terminal
from crossreview_hooks.errors import UsageError
from crossreview_hooks.install import sharing
from crossreview_hooks.install.advisor import install_advisor
from crossreview_hooks.install.agents import install_agent
from crossreview_hooks.install.git_hooks import DEFAULT_HOOKS, HOOKS, install_hook
from crossreview_hooks.privacy.mask import warm_up
from crossreview_hooks.reviewers.environment import codex_home
from crossreview_hooks.text import one_line

ADVISOR = "advisor"  # its name among the parts that repositories share
_PURPOSES = {
    "pre-commit": "It reviews what you commit, and the commit waits for the verdict.",
    "pre-push": "It reviews what you push, and a serious finding stops the push.",
    "post-commit": (
        "It starts that review in the background after you commit, so that the push need not wait. This sends your "
        "commits to the reviewer, on your quota. To turn it off: crossreview uninstall --hook post-commit"
    ),
}
part_options = shared.together(
    click.option(
        "--hook", "hooks", type=click.Choice(HOOKS, case_sensitive=False), multiple=True, help="May be repeated."
    ),
    click.option(
        "--agent", "agents", type=click.Choice(AGENTS, case_sensitive=False), multiple=True, help="An agent's hooks."
    ),
    click.option("--advisor", is_flag=True, help="The MCP server that gives Codex a second opinion."),
)


@click.command()
@part_options
@click.option("--on-stop", is_flag=True, help="With --agent: also review its changes whenever it stops.")
def command(hooks: tuple[str, ...], agents: tuple[Agent, ...], advisor: bool, on_stop: bool) -> int:
    """Install the hooks in this repository.

    With no option: pre-push and post-commit. Otherwise only what is named. Exits 3 while a hook manager still needs a
    line from you.
    """
    if on_stop and not agents:
        raise UsageError("--on-stop goes with --agent claude or --agent codex")
    if not (hooks or agents or advisor):
        hooks = DEFAULT_HOOKS
    repo = repository(needed=bool(hooks or agents))
    all_active = True
    if repo:
        for hook in dict.fromkeys(hooks):
            installed = install_hook(repo, hook)
            say([*installed.lines, _PURPOSES[hook], ""])
            if not installed.active:
                all_active = False
        for agent in dict.fromkeys(agents):
            say([*install_agent(repo, agent, on_stop), ""])
    if advisor:
        say([*install_advisor(repo.root if repo else None), ""])
        if repo:
            sharing.join(repo, codex_home(), ADVISOR)
    warm_up()  # the first load on a machine takes seconds, which no commit should wait for
    if not all_active:
        say(["When that is done, check the set-up with: crossreview doctor"])
        return 3
    say(["Check the set-up with: crossreview doctor"])
    return 0


def repository(*, needed: bool) -> Repo | None:
    try:
        repo = enter_repo()
    except UsageError:
        if needed:
            raise
        return None
    if repo.is_in_git_dir(Path.cwd()):
        raise UsageError("this is a git directory. Run it in a working tree.")
    return repo


def say(lines: Iterable[str]) -> None:
    """An indented line is to be copied, so it is never wrapped."""
    look = terminal.look()
    for line in map(one_line, lines):
        if not line or line.startswith(" "):
            terminal.show(line)
        else:
            terminal.show("\n".join(look.hang("", line)))
