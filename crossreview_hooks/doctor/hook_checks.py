"""Whether git and the agents really reach the hooks."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from crossreview_hooks.agents import settings_file
from crossreview_hooks.agents.optin import Agent, read_opt_in
from crossreview_hooks.agents.setup import settings_path
from crossreview_hooks.change.git import Repo
from crossreview_hooks.change.hooks_dir import main_worktree
from crossreview_hooks.doctor.checks import Check
from crossreview_hooks.files import read_for_edit
from crossreview_hooks.install.git_hooks import HOOKS, run_by_framework, standing
from crossreview_hooks.install.script import content, interpreter, own_directory
from crossreview_hooks.reviewers.codex.home import codex_home

_IDS = {"pre-commit": "crossreview", "pre-push": "crossreview-push", "post-commit": "crossreview-background"}


def check_git_hooks(repo: Repo) -> Iterator[Check]:
    found = {hook: check for hook in HOOKS if (check := _git_hook(repo, hook))}
    yield from found.values()
    if not any(hook != "post-commit" and check.status != "note" for hook, check in found.items()):
        yield Check("hooks", "FAIL", "no hook reviews a commit or a push", ["  crossreview install"])
    elif "pre-push" not in found:
        detail = "not installed, so rebased, picked and --no-verify commits are pushed unreviewed"
        yield Check("pre-push", "note", detail, ["  crossreview install --hook pre-push"])
    elif "post-commit" not in found:
        detail = "not installed, so each push waits for its review"
        yield Check("post-commit", "note", detail, ["  crossreview install --hook post-commit"])


def check_agent(repo: Repo, agent: Agent) -> Iterator[Check]:
    if not (opt_in := read_opt_in(repo, agent)):
        return
    name, again = f"{agent} hooks", [f"  crossreview install --agent {agent}"]
    path = settings_path(repo, agent)
    if agent == "claude" and not path.exists():  # it then reads the main worktree's
        path = main_worktree(repo) / settings_file.FILES[agent]
    document = settings_file.parse(read_for_edit(path), path)
    if not settings_file.has_entries(document, settings_file.entries(agent, opt_in.on_stop)):
        yield Check(name, "FAIL", f"{path} lacks them", again)
    elif agent == "codex" and not (repo.root / ".codex").is_dir():
        yield Check(name, "FAIL", "Codex does not look for them in this worktree", again)
    elif not _starts(own_directory(repo) / "agent"):
        yield Check(name, "FAIL", "the program that they start is gone", again)
    elif document.get("disableAllHooks"):
        yield Check(name, "FAIL", f"{path} sets `disableAllHooks`", ["Remove that setting."])
    elif agent == "codex" and not _codex_has_approved(path):
        yield Check(
            name, "FAIL", "Codex has not approved them", ["Start `codex` here, trust the project, and open /hooks."]
        )
    else:
        yield Check(name, "ok", "plans, and changes at each stop" if opt_in.on_stop else "plans")


def _git_hook(repo: Repo, hook: str) -> Check | None:
    found, again = standing(repo, hook), [f"  crossreview install --hook {hook}"]
    listed = _listed_in_framework(repo, hook)
    if found.script and found.active:
        if not _starts(found.script):
            return Check(hook, "FAIL", f"the program is no longer installed for {interpreter(found.script)}", again)
        return Check(hook, "ok", str(found.script))
    if listed and run_by_framework(repo, hook):
        return Check(hook, "ok", f"`{_IDS[hook]}`, run by pre-commit or prek")
    if found.script:
        return Check(hook, "FAIL", "installed, but git does not reach it", found.steps or again)
    if listed:
        # `crossreview` may be listed for manual runs alone.
        detail = f"`{_IDS[hook]}` is in the pre-commit configuration, but git does not run it"
        return Check(hook, "note" if hook == "pre-commit" else "FAIL", detail, [f"  pre-commit install -t {hook}"])
    return None


def _listed_in_framework(repo: Repo, hook: str) -> bool:
    names = (".pre-commit-config.yaml", ".pre-commit-config.yml", "prek.toml")
    entry = re.compile(rf"""^[^#\n]*\bid["']?\s*[:=]\s*["']?{_IDS[hook]}(?![\w-])""", re.MULTILINE)
    return any(entry.search(content(repo.root / name)) for name in names)


def _starts(script: Path) -> bool:
    python = interpreter(script)
    if not (python and os.access(python, os.X_OK) and os.access(script, os.X_OK)):
        return False
    probe = [python, "-E", "-P", "-c", "import crossreview_hooks"]
    return python == sys.executable or not subprocess.run(probe, capture_output=True, check=False).returncode


def _codex_has_approved(path: Path) -> bool:
    """Codex files each approval under the hook's file. Whether it still matches the hook is for Codex to say."""
    return f"{path}:stop:" in content(codex_home() / "config.toml")
