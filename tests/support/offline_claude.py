#!/usr/bin/env python3
"""Run npm's Claude Code with no network but one port: that of the stand-in, on this machine's loopback."""

import ctypes
import fcntl
import os
import socket
import struct
import sys
import threading
from contextlib import suppress

CLAUDE = os.path.join(os.path.dirname(os.path.realpath(__file__)), "../../.tools/node_modules/.bin/claude")
NEW_USER, NEW_NETWORK, SET_INTERFACE_FLAGS, UP = 0x10000000, 0x40000000, 0x8914, 1


def leave_the_network():
    user, group = os.getuid(), os.getgid()
    if ctypes.CDLL(None).unshare(NEW_NETWORK | (NEW_USER if user else 0)):
        sys.exit("cannot make a network namespace")
    if user:
        for name, text in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
            with open(f"/proc/self/{name}", "w") as file:
                file.write(text)
    with socket.socket() as control:
        fcntl.ioctl(control, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))


def copy(source, target):
    with suppress(OSError):
        while data := source.recv(1 << 16):
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)


def relay(listener, port):
    while True:
        inner, _ = listener.accept()
        outer = socket.create_connection(("127.0.0.1", port))
        for pair in ((inner, outer), (outer, inner)):
            threading.Thread(target=copy, args=pair, daemon=True).start()


def main():
    address, _, port = os.environ.get("ANTHROPIC_BASE_URL", "").rpartition(":")
    if address != "http://127.0.0.1":
        leave_the_network()
        os.execv(CLAUDE, [CLAUDE, *sys.argv[1:]])
    outside, inside = socket.socketpair()
    if (child := os.fork()) == 0:
        leave_the_network()
        listener = socket.create_server(("127.0.0.1", int(port)))
        socket.send_fds(inside, [b"."], [listener.fileno()])
        os.execv(CLAUDE, [CLAUDE, *sys.argv[1:]])
    inside.close()
    for descriptor in socket.recv_fds(outside, 1, 1)[1]:
        threading.Thread(target=relay, args=(socket.socket(fileno=descriptor), int(port)), daemon=True).start()
    sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


if __name__ == "__main__":
    main()
