"""The real client programs that the tests drive. `make test` installs npm's into .tools when npm is present."""

import functools
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

NPM_BIN = Path(__file__).parents[2] / ".tools/node_modules/.bin"
OFFLINE_CLAUDE = Path(__file__).with_name("offline_claude.py")
# npm's Codex starts through node, which a scratch PATH may lack.
NODE = shutil.which("node")


def npm_client(name):
    """The command for `codex` or `claude`, or a skip. Claude can reach only a loopback ANTHROPIC_BASE_URL."""
    if not (NPM_BIN / name).exists():
        pytest.skip(f"npm's {name} is not in .tools; `make test` installs it when npm is present")
    if name != "claude":
        return NPM_BIN / name
    if not _can_leave_the_network():
        pytest.skip("Claude Code is run only in a network namespace, and this machine gives none")
    return OFFLINE_CLAUDE


def node_directory():
    if not NODE:
        pytest.skip("node is not installed")
    return Path(NODE).parent


@functools.cache
def _can_leave_the_network():
    command = [sys.executable, "-c", "import offline_claude; offline_claude.leave_the_network()"]
    return subprocess.run(command, cwd=OFFLINE_CLAUDE.parent, capture_output=True).returncode == 0
