"""Serve the tools to Codex and Claude Code over MCP.

The server runs in a thread of the reviewing process, and the client reaches it through `relay.py` and a private socket.
So all calls share one view, one loaded scanner and one import of the SDK, and every look-up is seen as it happens.
"""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Client, Connection, Listener
from pathlib import Path
from typing import Any, cast

from crossreview_hooks import __version__
from crossreview_hooks.system.paths import private_socket_address
from crossreview_hooks.view.tools import Toolbox, definitions

# Not "crossreview", which is the advisor's name in a client's configuration.
SERVER_NAME = "reviewed_code"
# This SDK and the vendors' import pydantic in circles, which fails when two threads start on them at once.
IMPORTING = threading.Lock()


def import_sdk() -> None:
    """It takes a third of a second or more, which a thread can spend while the review and the client start."""
    with IMPORTING:
        import mcp  # noqa: F401


class ToolServer:
    def __init__(self, toolbox: Toolbox) -> None:
        self.toolbox = toolbox
        self.was_asked = False  # for its tools. A client that drops a server says nothing about it.
        self._closing = threading.Event()

    @contextmanager
    def running(self) -> Iterator[list[str]]:
        """Gives the command with which a client starts its end."""
        with private_socket_address() as address, Listener(address) as listener:
            accepting = threading.Thread(target=self._accept, args=(listener,), daemon=True)
            accepting.start()
            try:
                yield [sys.executable, "-I", "-S", str(Path(__file__).with_name("relay.py")), address]
            finally:
                self._closing.set()
                with suppress(OSError):
                    Client(address).close()  # wakes the thread
                    accepting.join()

    def _accept(self, listener: Listener) -> None:
        """A client may start the relay more than once, as when it is run again after a failure."""
        while True:
            connection = listener.accept()
            if self._closing.is_set():
                connection.close()
                return
            threading.Thread(target=self._serve, args=(connection,), daemon=True).start()

    def _serve(self, connection: Connection) -> None:
        with connection:
            import_sdk()
            import anyio

            anyio.run(self._speak, _LineStream(connection))

    async def _speak(self, lines: "_LineStream") -> None:
        import anyio
        from mcp import stdio_server, types
        from mcp.server import Server

        async def list_tools(*_: object) -> types.ListToolsResult:
            self.was_asked = True
            harmless = types.ToolAnnotations(read_only_hint=True, open_world_hint=False)
            tools = [
                types.Tool(name=name, description=description, input_schema=parameters, annotations=harmless)
                for name, description, parameters in definitions()
            ]
            return types.ListToolsResult(tools=tools)

        async def call_tool(_: object, request: types.CallToolRequestParams) -> types.CallToolResult:
            result = await anyio.to_thread.run_sync(self.toolbox.use, request.name, request.arguments or {})
            return types.CallToolResult(content=[types.TextContent(text=result.text)], is_error=result.failed)

        server = Server(SERVER_NAME, version=__version__, on_list_tools=list_tools, on_call_tool=call_tool)
        stream = anyio.wrap_file(cast(Any, lines))
        async with stdio_server(stream, stream) as (requests, answers):
            await server.run(requests, answers, server.create_initialization_options())


class _LineStream:
    """A connection, as the text file that the SDK expects."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def readline(self) -> str:
        try:
            return self._connection.recv_bytes().decode(errors="replace")
        except (EOFError, OSError):
            return ""

    def write(self, line: str) -> None:
        with suppress(OSError):  # the client has gone, and the next read says so
            self._connection.send_bytes(line.encode())

    def flush(self) -> None:
        """Each line is sent as it is written."""
