"""The program that a client starts as its MCP server. It passes lines to and from the real one, in `server.py`.

It is run as a script, and imports nothing but the standard library, so that it starts at once.
"""

import os
import socket
import sys
import threading
from contextlib import suppress


def relay(address: str) -> None:
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(address)

    def pass_requests() -> None:
        with suppress(OSError):
            for line in sys.stdin.buffer:
                connection.sendall(line)
        os._exit(0)  # the main thread is waiting for an answer that will not come

    threading.Thread(target=pass_requests, daemon=True).start()
    with suppress(OSError):
        for line in connection.makefile("rb"):
            sys.stdout.buffer.write(line)
            sys.stdout.buffer.flush()
    os._exit(0)  # an orderly exit would wait for the lock on stdin


if __name__ == "__main__":
    relay(sys.argv[1])
