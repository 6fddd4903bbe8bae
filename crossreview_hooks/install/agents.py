"""Opt this clone in to an agent's hooks, and out again."""

import os
from contextlib import suppress
from pathlib import Path

from crossreview_hooks.agents.optin import AGENTS, Agent, OptIn, opt_in_file, read_opt_in, write_opt_in
from crossreview_hooks.change.hooks import is_tracked_or_ignored, own_directory
from crossreview_hooks.change.refs import resolve
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.errors import UsageError
from crossreview_hooks.files import read_for_edit, write_atomic
from crossreview_hooks.install import agent_settings
from crossreview_hooks.install.script import reviewing_script, tidy_own_directory, write_script

NAMES: dict[Agent, str] = {"claude": "Claude Code", "codex": "Codex"}


def install_agent(repo: Repo, agent: Agent, on_stop: bool) -> list[str]:
    """Installing again without `on_stop` does not turn it off."""
    path = settings_path(repo, agent)
    earlier = read_opt_in(repo, agent)
    if not earlier:
        earlier = OptIn(on_stop=False, since=resolve(repo, "HEAD")[0], originals={})
    on_stop = on_stop or earlier.on_stop
    text = read_for_edit(path)
    edited = agent_settings.with_entries(text, path, agent_settings.entries(agent, on_stop))
    write_script(own_directory(repo) / "agent", reviewing_script(repo, "agent"))
    originals = {_worktree_name(repo, agent): text} | earlier.originals
    write_opt_in(repo, agent, OptIn(on_stop=on_stop, since=earlier.since, originals=originals))
    if edited != text:
        path.parent.mkdir(exist_ok=True)
        write_atomic(path, edited.encode(), mode=0o644)
    if agent == "codex":  # it looks for them only where the worktree has this directory
        (repo.root / ".codex").mkdir(exist_ok=True)
    if text is None and not is_tracked_or_ignored(repo, agent_settings.FILES[agent]):
        _exclude(repo, agent)
    lines = [f"Installed the hooks for {NAMES[agent]} in {path}"]
    if on_stop:
        lines.append("They review its plans, and what has changed whenever it stops.")
    else:
        lines.append("They review its plans. --on-stop adds its changes.")
    if agent == "codex":
        lines.append("Codex skips them until you trust this project, and approve them in /hooks.")
    return lines


def uninstall_agent(repo: Repo, agent: Agent) -> list[str]:
    opt_in = read_opt_in(repo, agent)
    if not opt_in:
        return []
    path = settings_path(repo, agent)  # entries in other worktrees are idle once the opt-in is gone
    text = read_for_edit(path)
    if text is not None:
        edited = agent_settings.without_entries(text, path, opt_in.originals.get(_worktree_name(repo, agent), text))
        if edited is None:
            path.unlink()
            for directory in (path.parent, repo.root / path.parent.name):
                with suppress(OSError):  # it is not empty
                    directory.rmdir()
        elif edited != text:
            write_atomic(path, edited.encode())
    if not path.exists() and opt_in.originals.keys() <= {_worktree_name(repo, agent)}:
        _unexclude(repo, agent)
    opt_in_file(repo, agent).unlink()
    if not any(opt_in_file(repo, other).exists() for other in AGENTS):
        (own_directory(repo) / "agent").unlink(missing_ok=True)
        tidy_own_directory(repo)
    return [f"Removed the hooks for {NAMES[agent]}"]


def settings_path(repo: Repo, agent: Agent) -> Path:
    """In a linked worktree, Codex takes the hooks from the main one."""
    root = repo.main_worktree if agent == "codex" else repo.root
    path = root / agent_settings.FILES[agent]
    if not path.resolve().is_relative_to(root):
        raise UsageError(f"{path} is a link that leads out of the repository")
    return path


def _worktree_name(repo: Repo, agent: Agent) -> str:
    """Not its path, since a repository can be moved or copied."""
    if agent == "codex":
        return "."
    return os.path.relpath(repo.git_dir, repo.common_dir)


def _exclude(repo: Repo, agent: Agent) -> None:
    """A file that we made must not turn up in `git status`, or in the review of the working tree."""
    file = repo.common_dir / "info/exclude"
    file.parent.mkdir(exist_ok=True)
    with open(file, "ab") as stream:
        stream.write(_exclusion(agent))


def _unexclude(repo: Repo, agent: Agent) -> None:
    file = repo.common_dir / "info/exclude"
    if not file.is_file():
        return
    before, ours, after = file.read_bytes().partition(_exclusion(agent))
    if not ours:
        return
    if after and not before.endswith(b"\n") and not after.startswith(b"\n"):
        before += b"\n"  # or the lines on either side would run together
    write_atomic(file, before + after)


def _exclusion(agent: Agent) -> bytes:
    return f"\n# Added by `crossreview install --agent {agent}`\n/{agent_settings.FILES[agent]}\n".encode()
