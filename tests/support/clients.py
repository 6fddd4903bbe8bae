"""The real client programs that the tests drive. `make test` installs npm's into .tools when npm is present."""

import functools
import shutil
import subprocess
import sys
import threading
import uuid
from pathlib import Path

import pytest

from crossreview_hooks.reviewers.protocol import Call, ReviewerError
from crossreview_hooks.reviewers.registry import open_reviewer
from crossreview_hooks.settings.model import Provider, Settings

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


class Session:
    """A backend and a snapshot, placed as a review places it. The `repo` fixture must have set the environment."""

    def __init__(self, project, name, command=None):
        self.home, self.name, self.provider = project.home, name, {"command": command and str(command)}
        self.snapshot = project.home / ".cache/crossreview/snapshots/0"
        project.at(self.snapshot).write({"cart.py": "inside = 'the snapshot'\n"})
        self.progress = []

    def open(self, model=None, reasoning="high", **others):
        settings = Settings(reasoning=reasoning, providers={self.name: Provider(**self.provider), **others})
        return open_reviewer(f"{self.name}/{model}" if model else self.name, settings)

    def ask(self, prompt="Review this.", *, reviewer=None, cancel=None, **fields):
        fields = {"instructions": "Doubt it.", "schema": None, "snapshot": self.snapshot, "timeout": 60} | fields
        call = Call(prompt=prompt, **fields)
        return (reviewer or self.open()).ask(call, cancel or threading.Event(), self.progress.append)

    def failure(self, *args, **fields):
        with pytest.raises(ReviewerError) as caught:
            self.ask(*args, **fields)
        return caught.value

    def wrap(self, script):
        """Put a shell script in front of the client. It may exit, or change "$@"."""
        from codex_cli_bin import bundled_codex_path

        wrapper = self.home / f"bin/wrapped-{uuid.uuid4().hex}"
        wrapper.write_text(f'#!/bin/sh\n{script}\nexec "{self.provider["command"] or bundled_codex_path()}" "$@"\n')
        wrapper.chmod(0o755)
        self.provider["command"] = str(wrapper)


def codex_session(project, monkeypatch, build):
    """`build` is "pypi" for the `codex` extra, or "npm" for the newest release."""
    if build == "pypi":
        return Session(project, "codex")
    monkeypatch.setenv("PATH", f"{project.env['PATH']}:{node_directory()}")
    return Session(project, "codex", npm_client("codex"))
