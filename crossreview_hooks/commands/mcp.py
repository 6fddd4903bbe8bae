"""`crossreview mcp`: the advisor as an MCP server."""

from importlib.util import find_spec

import click

from crossreview_hooks.errors import UsageError, missing_extra


@click.command("mcp")
def command() -> int:
    """Serve the advisor and reviews to a coding agent, over MCP on stdio."""
    if not find_spec("mcp"):
        raise UsageError(missing_extra("mcp"))
    from crossreview_hooks.advisor.server import build_server

    build_server().run()
    return 0
