"""The entry point: finds the command, and turns every failure into a message and an exit code."""

import gc
import importlib
import io
import os
import sys

import click

from crossreview_hooks import __version__
from crossreview_hooks.errors import CrossreviewError
from crossreview_hooks.system import unsupported_platform
from crossreview_hooks.text import visible

# Each is the `command` of the module with that name, imported only when it is used.
# The first sentence of its help stands here too, which halves the time of `--help`.
COMMANDS = {
    "review": "Review a change.",
    "gates": "Show which gates would run, and why.",
    "plan": "Run one round of review on a plan.",
    "ship": "Review and test a whole branch, then propose its pull request.",
    "ctx": "Keep a Markdown file of context for each branch.",
    "ask": "Ask another model for a second opinion.",
    "status": "Show what is running, covered and open, and what was pushed unreviewed.",
    "fix": "Apply findings' replacements to the working tree.",
    "dismiss": "Close a finding, with no model call.",
    "log": "List runs and dismissals, newest first.",
    "show": "Print a recorded report, one finding, or a commit's review.",
    "audit": "Say of each commit whether it was reviewed, and by what.",
    "stats": "Count what was found and what came of it, and the time and tokens.",
    "eval": "Show what reviews would have caught in this history.",
    "install": "Install the hooks in this repository.",
    "uninstall": "Undo `install`, and put back what was there before.",
    "doctor": "Check the whole set-up.",
    "schema": "Print the JSON schema of .crossreview.yaml, for an editor.",
    "completion": "Print the completion script for a shell.",
    "hook": "What the hooks call.",
    "mcp": "Serve the advisor and reviews to a coding agent, over MCP on stdio.",
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"{__package__}.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        room = formatter.width - 6 - max(map(len, COMMANDS))
        rows = []
        for name, summary in COMMANDS.items():
            rows.append((name, click.Command(name, help=summary).get_short_help_str(room)))
        with formatter.section("Commands"):
            formatter.write_dl(rows)


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="crossreview")
def cli() -> None:
    """Have a second model attack a change before it leaves your machine."""


def main() -> None:
    reason = unsupported_platform()
    if reason:
        click.echo(f"crossreview: {reason}", err=True)
        sys.exit(CrossreviewError.exit_code)
    code = _run()
    gc.freeze()  # or the exit would collect garbage once more
    sys.exit(code)


def describe(error: Exception) -> str:
    if isinstance(error, CrossreviewError | OSError):
        return f"crossreview: {visible(str(error))}"
    if os.environ.get("CROSSREVIEW_DEBUG"):
        raise error
    return f"crossreview: internal error: {visible(repr(error))}. Set CROSSREVIEW_DEBUG=1 for the traceback."


def _run() -> int:
    """A command's return value is its exit code. Exit code 1 is kept for REVISE and DEADLOCK."""
    from crossreview_hooks.commands import terminal  # it cannot be imported on a platform that we do not support

    try:
        return cli.main(prog_name="crossreview", standalone_mode=False) or 0
    except click.ClickException as error:
        said = io.StringIO()
        error.show(said)
        terminal.show(visible(said.getvalue()), err=True)
        return 2
    except (click.Abort, KeyboardInterrupt):
        return 130
    except Exception as error:
        terminal.show(describe(error), err=True)
        if isinstance(error, CrossreviewError):
            return error.exit_code
        return CrossreviewError.exit_code
