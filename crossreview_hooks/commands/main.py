"""The entry point: finds the command, and turns every failure into a message and an exit code."""

import gc
import importlib
import os
import sys

import click

from crossreview_hooks import __version__
from crossreview_hooks.errors import CrossreviewError
from crossreview_hooks.text import visible

# Each is the `command` of the module with that name, imported only when it is used.
COMMANDS = (
    *("review", "gates", "plan", "ship", "ctx", "ask"),
    *("status", "dismiss", "log", "show", "stats"),
    *("install", "uninstall", "doctor", "schema", "completion", "hook", "mcp"),
)


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"{__package__}.{cmd_name}").command
        return command


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="crossreview")
def cli() -> None:
    """Have a second model attack a change before it leaves your machine."""


def main() -> None:
    # A replay is mostly imports. Collecting garbage during them, and again at exit, would add a tenth to its time.
    gc.set_threshold(100_000)
    code = _run()
    gc.freeze()
    sys.exit(code)


def _run() -> int:
    """A command's return value is its exit code. Exit code 1 is kept for REVISE and DEADLOCK."""
    try:
        return cli.main(prog_name="crossreview", standalone_mode=False) or 0
    except click.ClickException as error:
        error.show()
        return 2
    except (click.Abort, KeyboardInterrupt):
        return 130
    except Exception as error:
        click.echo(describe(error), err=True)
        return error.exit_code if isinstance(error, CrossreviewError) else 3


def describe(error: Exception) -> str:
    expected = isinstance(error, CrossreviewError | OSError)
    if not expected and os.environ.get("CROSSREVIEW_DEBUG"):
        raise error
    from crossreview_hooks.privacy.mask import mask_text

    message = str(error) if expected else f"internal error: {error!r}. Set CROSSREVIEW_DEBUG=1 for the traceback."
    return f"crossreview: {visible(mask_text(message))}"
