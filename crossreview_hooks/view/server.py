"""Serve the tools to Codex and Claude Code over MCP.

The server runs in a thread of the reviewing process, and the client reaches it through `relay.py` and a private socket.
So all calls share one view and one loaded scanner, and every look-up is seen as it happens.

A server with only tools has four requests to answer. The MCP SDK would add half a second to every review by its import.
"""

import json
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from crossreview_hooks import __version__
from crossreview_hooks.system.paths import private_socket_address
from crossreview_hooks.view.tools import Toolbox, definitions

# Not "crossreview", which is the advisor's name in a client's configuration.
SERVER_NAME = "reviewed_code"

# They do not differ in what is used here. A client that prefers a later one falls back to the last of these.
_PROTOCOL_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
_UNKNOWN_METHOD = {"code": -32601, "message": "Method not found"}
_INVALID_PARAMS = {"code": -32602, "message": "Invalid params"}
_INTERNAL_ERROR = {"code": -32603, "message": "Internal error"}

Document = dict[str, Any]


class ToolServer:
    def __init__(self, toolbox: Toolbox) -> None:
        self.toolbox = toolbox
        self.was_asked = False  # for its tools. A client that drops a server says nothing about it.
        self._closing = threading.Event()

    @contextmanager
    def running(self) -> Iterator[list[str]]:
        """Gives the command with which a client starts its end."""
        with private_socket_address() as address, socket.create_server(address, family=socket.AF_UNIX) as listener:
            accepting = threading.Thread(target=self._accept, args=(listener,), daemon=True)
            accepting.start()
            try:
                yield [sys.executable, "-I", "-S", str(Path(__file__).with_name("relay.py")), address]
            finally:
                self._closing.set()
                with suppress(OSError), socket.socket(socket.AF_UNIX) as last_caller:
                    last_caller.connect(address)  # wakes the thread
                    accepting.join()

    def _accept(self, listener: socket.socket) -> None:
        """A client may start the relay more than once, as when it is run again after a failure."""
        while True:
            connection, _ = listener.accept()
            if self._closing.is_set():
                connection.close()
                return
            threading.Thread(target=self._serve, args=(connection,), daemon=True).start()

    def _serve(self, connection: socket.socket) -> None:
        with connection, connection.makefile("rb") as lines, suppress(OSError):  # the client has gone
            for line in lines:
                request = _request_in(line)
                if request:
                    response = {"jsonrpc": "2.0", "id": request["id"], **self._respond(request)}
                    connection.sendall(json.dumps(response).encode() + b"\n")

    def _respond(self, request: Document) -> Document:
        params = request.get("params") or {}
        if not isinstance(params, dict):
            return {"error": _INVALID_PARAMS}
        match request["method"]:
            case "initialize":
                return {"result": _greeting(params.get("protocolVersion"))}
            case "ping":
                return {"result": {}}
            case "tools/list":
                self.was_asked = True
                return {"result": {"tools": _tools()}}
            case "tools/call":
                return self._call(params.get("name"), params.get("arguments") or {})
        return {"error": _UNKNOWN_METHOD}

    def _call(self, name: object, arguments: object) -> Document:
        if not (isinstance(name, str) and isinstance(arguments, dict)):
            return {"error": _INVALID_PARAMS}
        try:
            result = self.toolbox.use(name, arguments)
        except Exception:  # a bug of ours fails this look-up, which the report counts, and leaves the model the next
            return {"error": _INTERNAL_ERROR}
        # Half of a surrogate pair, from a file's name or the model's own words, is no JSON to a strict client.
        text = result.text.encode(errors="backslashreplace").decode()
        return {"result": {"content": [{"type": "text", "text": text}], "isError": result.failed}}


def _request_in(line: bytes) -> Document | None:
    """None for a line that gets no response, such as a notification."""
    try:
        message = json.loads(line.decode(errors="replace"))
    except (ValueError, RecursionError):
        return None
    if isinstance(message, dict) and "id" in message and "method" in message:
        return message
    return None


def _greeting(version: object) -> Document:
    if version not in _PROTOCOL_VERSIONS:
        version = _PROTOCOL_VERSIONS[-1]
    return {
        "protocolVersion": version,
        "capabilities": {"tools": {}},
        "serverInfo": {"name": SERVER_NAME, "version": __version__},
    }


def _tools() -> list[Document]:
    harmless = {"readOnlyHint": True, "openWorldHint": False}
    return [
        {"name": name, "description": description, "inputSchema": parameters, "annotations": harmless}
        for name, description, parameters in definitions()
    ]
