"""A command in a real terminal, and what that terminal then shows."""

import fcntl
import os
import pty
import struct
import termios
from contextlib import suppress
from typing import NamedTuple

import pyte


class Shown(NamedTuple):
    returncode: int
    raw: str  # all that was written, escape sequences included
    rows: list[str]  # the last screen

    @property
    def text(self):
        return "\n".join(self.rows)


def in_terminal(project, *command, typed="", columns=80, lines=24, env=None):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", lines, columns, 0, 0))
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    # Opening it anew, in a session that has no terminal yet, makes it the one behind /dev/tty.
    shell = ["sh", "-c", ': <"$0"; exec "$@"', os.ttyname(theirs)]
    written = b""
    with project.start(*shell, *command, env={"TERM": "xterm"} | (env or {}), **streams) as process:
        os.close(theirs)
        os.write(ours, typed.encode())
        with suppress(OSError):  # a terminal's way of saying that the output has ended
            while chunk := os.read(ours, 65536):
                written += chunk
    os.close(ours)
    screen = pyte.Screen(columns, lines)
    pyte.ByteStream(screen).feed(written)
    return Shown(process.returncode, written.decode(), [row.rstrip() for row in screen.display])
