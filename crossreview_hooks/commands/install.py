"""`crossreview install`"""

import click

from crossreview_hooks.change.git import Repo
from crossreview_hooks.commands import terminal
from crossreview_hooks.install.git_hooks import DEFAULT_HOOKS, HOOKS, install_hook
from crossreview_hooks.privacy.mask import warm_up
from crossreview_hooks.text import one_line


@click.command()
@click.option("--hook", "hooks", type=click.Choice(HOOKS, case_sensitive=False), multiple=True)
def command(hooks: tuple[str, ...]) -> int:
    """Install the hooks in this repository."""
    repo = Repo()
    results = [install_hook(repo, hook) for hook in hooks or DEFAULT_HOOKS]
    terminal.show("\n".join(one_line(line) for result in results for line in result.lines))
    warm_up()
    return 0 if all(result.active for result in results) else 3
