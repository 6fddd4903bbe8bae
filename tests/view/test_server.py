"""Our MCP server, held to the protocol by the SDK's client. tests/reviewers has the real Codex and Claude Code."""

import json
import subprocess

import anyio
import pytest
from mcp import Client, StdioServerParameters, stdio_client

from crossreview_hooks.view.server import ToolServer
from crossreview_hooks.view.tools import Toolbox
from tests.support.clients import cart_view


@pytest.fixture
def server(project, repo):
    return ToolServer(Toolbox(cart_view(project), lambda _: None))


def test_the_sdks_client_lists_and_calls_the_tools(server):
    async def converse(command):
        async with Client(stdio_client(StdioServerParameters(command=command[0], args=command[1:]))) as client:
            listed = await client.list_tools()
            found = await client.call_tool("read", {"path": "cart.py"})
            return listed.tools, found, await client.call_tool("read", {"path": "none.py"})

    with server.running() as command:
        tools, found, missing = anyio.run(converse, command)
    assert [tool.name for tool in tools] == ["read", "search", "list"] and server.was_asked
    assert all(tool.annotations.read_only_hint for tool in tools)
    assert (found.content[0].text, found.is_error) == ("1\tinside = 'the view'", False)
    assert missing.is_error


def test_a_bad_line_or_a_bug_of_ours_does_not_end_the_session(server, monkeypatch):
    def request(method, params=None):
        relay.stdin.write(json.dumps({"jsonrpc": "2.0", "id": 7, "method": method, "params": params}).encode() + b"\n")
        return json.loads(relay.stdout.readline())

    pipe = subprocess.PIPE
    with server.running() as command, subprocess.Popen(command, stdin=pipe, stdout=pipe, bufsize=0) as relay:
        relay.stdin.write(b'\xff not JSON\n[1]\n{"jsonrpc": "2.0", "method": "notifications/initialized"}\n')
        assert request("initialize", {"protocolVersion": "2025-06-18"})["result"]["protocolVersion"] == "2025-06-18"
        assert request("initialize", {"protocolVersion": "2099-01-01"})["result"]["protocolVersion"] == "2025-11-25"
        assert request("resources/list")["error"]["code"] == -32601
        assert request("tools/call", {"name": "read", "arguments": "cart.py"})["error"]["code"] == -32602
        monkeypatch.setattr(server.toolbox, "use", None)
        assert request("tools/call", {"name": "list"})["error"]["code"] == -32603
        assert request("ping") == {"jsonrpc": "2.0", "id": 7, "result": {}}
