"""Whether git and the agents really reach the hooks."""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from crossreview_hooks.agents import settings_file
from crossreview_hooks.agents.optin import Agent, read_opt_in
from crossreview_hooks.agents.setup import settings_path
from crossreview_hooks.change.git import Repo
from crossreview_hooks.change.hooks_dir import hooks_directory, main_worktree, uses_lfs
from crossreview_hooks.doctor.checks import Check
from crossreview_hooks.files import read_for_edit
from crossreview_hooks.install.framework_config import IDS, find_entries
from crossreview_hooks.install.git_hooks import HOOKS, standing
from crossreview_hooks.install.legacy import is_frameworks
from crossreview_hooks.install.lfs import may_upload
from crossreview_hooks.install.script import content, own_directory, read_script
from crossreview_hooks.reviewers.environment import codex_home


def check_git_hooks(repo: Repo) -> Iterator[Check]:
    found = {}
    for hook in HOOKS:
        check = _git_hook(repo, hook)
        if check:
            found[hook] = check
            yield check

    gates = [check for hook, check in found.items() if hook != "post-commit" and check.status != "note"]
    if not gates:
        yield Check("hooks", "FAIL", "no hook reviews a commit or a push", ["  crossreview install"])
    elif "pre-push" not in found:
        detail = "not installed, so rebased, picked and --no-verify commits are pushed unreviewed"
        yield Check("pre-push", "note", detail, ["  crossreview install --hook pre-push"])
    elif "post-commit" not in found:
        detail = "not installed, so each push waits for its review"
        yield Check("post-commit", "note", detail, ["  crossreview install --hook post-commit"])


def check_agent(repo: Repo, agent: Agent) -> Iterator[Check]:
    opt_in = read_opt_in(repo, agent)
    if not opt_in:
        return
    name = f"{agent} hooks"
    again = [f"  crossreview install --agent {agent}"]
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
        remedy = "Start `codex` here, trust the project, and open /hooks."
        yield Check(name, "FAIL", "Codex has not approved them", [remedy])
    else:
        yield Check(name, "ok", "plans, and changes at each stop" if opt_in.on_stop else "plans")


def _git_hook(repo: Repo, hook: str) -> Check | None:
    found = standing(repo, hook)
    again = [f"  crossreview install --hook {hook}"]
    if found.script and found.active:
        if not _starts(found.script):
            return Check(hook, "FAIL", f"the program is no longer installed for {_python(found.script)}", again)
        if hook == "pre-push" and _predates_lfs(found.script) and uses_lfs(repo):
            return Check(hook, "FAIL", "an earlier release wrote it, and it does not upload for Git LFS", again)
        return Check(hook, "ok", str(found.script))

    is_listed = bool(find_entries(hook, repo.root))
    hook_file = hooks_directory(repo) / hook
    if is_listed and is_frameworks(hook_file) and os.access(hook_file, os.X_OK):
        return Check(hook, "ok", f"`{IDS[hook]}`, run by pre-commit or prek")
    if found.script:
        return Check(hook, "FAIL", "installed, but git does not reach it", found.steps or again)
    if is_listed:
        detail = f"`{IDS[hook]}` is in the pre-commit configuration, but git does not run it"
        remedy = [f"  pre-commit install -t {hook}"]
        if hook == "pre-commit":  # it may be listed for manual runs alone
            return Check(hook, "note", detail, remedy)
        return Check(hook, "FAIL", detail, remedy)
    return None


def _predates_lfs(path: Path) -> bool:
    script = read_script(path)
    if not script or may_upload(path):
        return False
    return not may_upload(path.parent / script.kept)


def _python(path: Path) -> str:
    script = read_script(path)
    return script.python if script else ""


def _starts(script: Path) -> bool:
    python = _python(script)
    if not (python and os.access(python, os.X_OK) and os.access(script, os.X_OK)):
        return False
    if python == sys.executable:
        return True
    probe = subprocess.run([python, "-E", "-P", "-c", "import crossreview_hooks"], capture_output=True, check=False)
    return probe.returncode == 0


def _codex_has_approved(path: Path) -> bool:
    """Codex files each approval under the hook's file. Whether it still matches the hook is for Codex to say."""
    return f"{path}:stop:" in content(codex_home() / "config.toml")
