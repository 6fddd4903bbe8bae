"""`crossreview mcp`: the advisor as an MCP server."""

import click

from crossreview_hooks.change.repo import forget_git_variables


@click.command("mcp")
def command() -> int:
    """Serve the advisor and reviews to a coding agent, over MCP on stdio."""
    from crossreview_hooks.advisor.server import build_server  # the SDK would add half a second to --help

    forget_git_variables()
    build_server().run()
    return 0
