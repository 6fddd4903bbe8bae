"""The real client programs that the tests drive. `make test` installs npm's into .tools when npm is present."""

import functools
import shutil
import subprocess
import sys
import threading
import uuid
from pathlib import Path

import pytest

from crossreview_hooks.change import scopes
from crossreview_hooks.change.repo import open_repo
from crossreview_hooks.config.model import Provider, Settings
from crossreview_hooks.reviewers.base import Request, ReviewerError
from crossreview_hooks.reviewers.environment import Host
from crossreview_hooks.reviewers.registry import open_reviewer
from crossreview_hooks.view.view import view_of

NPM_BIN = Path(__file__).parents[2] / ".tools/node_modules/.bin"
OFFLINE_CLAUDE = Path(__file__).with_name("offline_claude.py")
CODEX_TOOLS = ["list", "list_mcp_resource_templates", "list_mcp_resources", "read", "read_mcp_resource", "search"]
CODEX_BUILDS = ["pypi", pytest.param("npm", marks=pytest.mark.slow)]  # for a test that is the same on both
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


def cart_view(project):
    project.stage({"cart.py": "inside = 'the view'\n"})
    repo = open_repo(project.root)
    return view_of(repo, scopes.staged(repo), Settings())


class Session:
    """A backend and the view of a staged cart.py. The `repo` fixture must have set the environment."""

    def __init__(self, project, name, command=None):
        self.home, self.name, self.provider = project.home, name, {"command": command and str(command)}
        self.view = cart_view(project)
        self.progress = []

    def open(self, model=None, reasoning="high", background=False, **others):
        settings = Settings(reasoning=reasoning, providers={self.name: Provider(**self.provider), **others})
        host = Host(project=self.view.repo.root, background=background)
        return open_reviewer(f"{self.name}/{model}" if model else self.name, settings, host)

    def ask(self, prompt="Review this.", *, reviewer=None, cancel=None, **fields):
        fields = {"instructions": "Doubt it.", "schema": None, "view": self.view, "timeout": 60} | fields
        call = Request(prompt=prompt, **fields)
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


def under_policy(session, directory, files):
    """Have the client see these files in a directory of /etc, through a mount namespace of its own."""
    layer = session.home / f"etc-{uuid.uuid4().hex}"
    (layer / directory).mkdir(parents=True)
    for name, text in files.items():
        (layer / directory / name).write_text(text)
    mount = f"mount -t overlay overlay -o lowerdir={layer}:/etc /etc"
    if subprocess.run(f"unshare -rm {mount}", shell=True, capture_output=True).returncode:
        pytest.skip("a managed policy is laid over /etc in a mount namespace, and this machine gives none")
    session.wrap(f"""[ "$LAID" ] || LAID=1 exec unshare -rm sh -c '{mount} && exec "$0" "$@"' "$0" "$@" """)


def without_launcher(session):
    """Start npm's Codex directly, where node is not the point: a first call starts Codex seven times."""
    if session.provider["command"] == str(NPM_BIN / "codex"):
        for program in NPM_BIN.parent.glob("@openai/codex-*/vendor/*/bin/codex"):
            session.provider["command"] = str(program)
    return session


def codex_session(project, monkeypatch, build):
    """`build` is "pypi" for the `codex` extra, or "npm" for the newest release."""
    if build == "pypi":
        return Session(project, "codex")
    monkeypatch.setenv("PATH", f"{project.env['PATH']}:{node_directory()}")
    return Session(project, "codex", npm_client("codex"))
