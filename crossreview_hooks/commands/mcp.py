"""`crossreview mcp`: the advisor as an MCP server."""

import click


@click.command("mcp")
def command() -> int:
    """Serve the advisor and reviews to a coding agent, over MCP on stdio."""
    from crossreview_hooks.advisor.server import build_server  # the SDK would add half a second to --help

    build_server().run()
    return 0
