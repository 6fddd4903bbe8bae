"""The MCP server. A tool's docstring is what the agent reads about it."""

import threading
from collections.abc import Callable
from typing import Any, Literal

import anyio.to_thread
from mcp.server.mcpserver import Context, MCPServer
from mcp.types import CallToolResult, TextContent

from crossreview_hooks import __version__
from crossreview_hooks.advisor import advisor_text, reviews
from crossreview_hooks.advisor.session import Session
from crossreview_hooks.errors import CrossreviewError
from crossreview_hooks.privacy.mask import mask_text
from crossreview_hooks.text import visible

_Request = Context[Any, Any]


def build_server() -> MCPServer:
    server = MCPServer("crossreview", instructions=advisor_text("guidance"), version=__version__, log_level="WARNING")
    session = Session()

    @server.tool()
    async def consult_advisor(request: _Request, question: str, context_hint: str = "") -> CallToolResult:
        """Ask a second model for advice: before planning, after repeated errors, and before declaring work done.

        This conversation is sent too. `context_hint` says which part of it matters, or adds what it lacks.
        """
        return await _run(
            lambda cancel: session.consult(question, context_hint, _meta(request), _agent(request), cancel)
        )

    @server.tool()
    async def advisor_config(
        request: _Request, action: Literal["get", "set", "off"] = "get", model: str = ""
    ) -> CallToolResult:
        """Show the advisor's settings, switch it on with `set`, or switch it off. Change them only if the user asks.

        `model` is for `set`: `provider` or `provider/model`.
        """
        return await _run(lambda _: session.configure(action, model, _meta(request), _agent(request)))

    @server.tool()
    async def review_change(
        request: _Request,
        scope: Literal["auto", "staged", "worktree", "branch", "push"] = "auto",
        base: str = "",
        focus: str = "",
        response: str = "",
    ) -> CallToolResult:
        """Have a second model attack a change in this repository, and return its findings and verdict.

        `auto` is the uncommitted work or, without any, the branch. `base` is what a branch is compared with, and
        `focus` what to look at most. After fixing, call again; `response` says what you changed or rejected, and why.
        """
        return await _run(lambda cancel: reviews.review_change(scope, base, focus, response, _agent(request), cancel))

    @server.tool()
    async def review_plan(request: _Request, path: str = "", text: str = "", response: str = "") -> CallToolResult:
        """Have a second model attack a plan against the repository as it stands, and return its findings and verdict.

        The plan is the file at `path` (PLAN.md by default), or `text` if unsaved. After revising it, call again with
        the same `path`; `response` says what you changed or rejected, and why.
        """
        return await _run(lambda cancel: reviews.review_plan(path, text, response, _agent(request), cancel))

    return server


async def _run(work: Callable[[threading.Event], str]) -> CallToolResult:
    """A failure comes back as text, so that the agent can read it and carry on."""
    cancel = threading.Event()
    try:
        text, failed = await anyio.to_thread.run_sync(work, cancel, abandon_on_cancel=True), False
    except (CrossreviewError, OSError) as error:
        text, failed = f"crossreview: {mask_text(str(error))}", True
    finally:
        cancel.set()  # the agent may have given up on the call, or gone
    return CallToolResult(content=[TextContent(type="text", text=visible(text))], is_error=failed)


def _meta(request: _Request) -> dict[str, Any]:
    return dict(request.request_context.meta or {})


def _agent(request: _Request) -> str | None:
    client = request.session.client_params
    return client.client_info.name if client else None
