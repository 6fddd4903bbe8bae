"""`crossreview completion`"""

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

from crossreview_hooks.commands import terminal

_SHELLS = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}


@click.command()
@click.argument("shell", type=click.Choice(list(_SHELLS), case_sensitive=False))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print the completion script for a shell.

    \b
    ~/.bashrc:                   eval "$(crossreview completion bash)"
    ~/.zshrc, after compinit:    eval "$(crossreview completion zsh)"
    ~/.config/fish/config.fish:  crossreview completion fish | source
    """
    terminal.show_verbatim(
        _SHELLS[shell](context.find_root().command, {}, "crossreview", "_CROSSREVIEW_COMPLETE").source()
    )
