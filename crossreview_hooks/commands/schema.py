"""`crossreview schema`"""

import click

from crossreview_hooks.commands import terminal
from crossreview_hooks.config.schema import policy_schema
from crossreview_hooks.report import json


@click.command()
def command() -> None:
    """Print the JSON schema of .crossreview.yaml, for an editor."""
    terminal.show_verbatim(json.render(policy_schema()))
