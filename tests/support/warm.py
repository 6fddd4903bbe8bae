"""Spare each command, hook and worker its imports and the loading of the scanner, which are most of its time.

Each still starts as a process of its own. Where its environment names a server, a .pth file has it hand its
arguments, directory, environment and open files to a fork of warm_server.py, pass signals on, and end as that does.
"""

import os
import socket
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import contextmanager
from pathlib import Path

from crossreview_hooks.files import write_atomic
from tests.support.project import CHECKOUT
from tests.support.warm_relay import ADDRESS

_START_UP_LINE = (
    f"import os, sys; {ADDRESS!r} in os.environ and (sys.path.append({str(CHECKOUT / 'tests/support')!r}), "
    "__import__('warm_relay').relay(), sys.path.pop())\n"
)


@contextmanager
def warm_server(env):
    """Gives the variables that lead to it. There are none without Linux's /proc, or outside a virtual environment."""
    if sys.platform != "linux" or sys.prefix == sys.base_prefix:
        yield {}
        return
    write_atomic(Path(sysconfig.get_path("purelib"), "crossreview_tests.pth"), _START_UP_LINE.encode(), mode=0o644)
    with tempfile.TemporaryDirectory() as folder:
        address = os.path.join(folder, "warm")
        with socket.create_server(address, family=socket.AF_UNIX) as listener:
            number = listener.fileno()
            command = [sys.executable, "-m", "tests.support.warm_server", str(number)]
            server = subprocess.Popen(
                command, cwd=CHECKOUT, env=env, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, pass_fds=[number]
            )
        with server:
            yield {ADDRESS: address}
            assert server.poll() is None, "the warm server has stopped"
