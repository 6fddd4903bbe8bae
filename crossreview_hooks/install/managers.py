"""Hooks directories that are not ours to write in, and the line that makes each call this clone's script."""

import os
import re
import shlex
from pathlib import Path

from msgspec import Struct

from crossreview_hooks.change.git import Repo
from crossreview_hooks.change.hooks_dir import main_worktree
from crossreview_hooks.install.script import OWN_DIRECTORY, content

_LEFTHOOK_FILE = re.compile(r"\.?lefthook(?:-local)?\.(?:ya?ml|toml|jsonc?)")


class Manager(Struct, frozen=True):
    reason: str
    steps: list[str]  # none once the line is in place. An indented step is to be copied


def hook_line(hook: str) -> str:
    """The same on every machine, and idle in a clone where nobody ran `install`, so it can be committed."""
    return f'f={_own_script(hook)}; [ ! -f "$f" ] || . "$f"'


def manager_of(repo: Repo, directory: Path, hook: str) -> Manager | None:
    file = directory / hook
    if directory.name == "_" and (directory.parent.name == ".husky" or (directory / "husky.sh").exists()):
        missing = [] if file.exists() else ["Have husky set up this worktree:", "  npx husky"]
        return Manager("husky runs the hooks here", [*_line_steps(directory.parent / hook, hook), *missing])
    # Lefthook sets aside any other script when it next syncs, so ours cannot stand in front of it.
    configs = [text for text in _lefthook_configs(repo.root) if re.search(rf"^[^#\n]*{hook}", text, re.MULTILINE)]
    if configs or "call_lefthook" in content(file):
        return Manager("lefthook runs it here", _lefthook_steps(repo.root, file, hook, configs))
    if any(map(directory.is_relative_to, (repo.root, main_worktree(repo)))) and not directory.is_relative_to(
        repo.common_dir
    ):
        return Manager("the hooks here are files of the project", _script_steps(file, hook))
    if not all(os.access(one, os.W_OK) for one in (directory, directory.parent) if one.exists()):
        return Manager(f"{directory} cannot be written to", _script_steps(file, hook))
    return None


def _lefthook_configs(root: Path) -> list[str]:
    files = (*root.glob("*lefthook*"), *root.glob(".config/lefthook*"))
    return [content(file) for file in files if _LEFTHOOK_FILE.fullmatch(file.name)]


def _lefthook_steps(root: Path, file: Path, hook: str, configs: list[str]) -> list[str]:
    """A script, as lefthook skips a command when the branch being pushed is not the one checked out."""
    shared, local = (root / folder / hook / "crossreview" for folder in (".lefthook", ".lefthook-local"))
    steps = _line_steps(local if local.exists() else shared, hook)
    # Without `use_stdin` the script would be told of no ref, and pass every push.
    entry = re.compile(r"^[^#\n]*crossreview(?:.*\n){0,2}?[^#\n]*use_stdin\W+true", re.MULTILINE)
    if not any(map(entry.search, configs)):
        steps += [f"In lefthook.yml, add this under `{hook}:`", "  scripts:"]
        steps += ["    crossreview: {runner: sh, use_stdin: true}"]
    return steps if "call_lefthook" in content(file) else [*steps, "Then run:", "  lefthook install"]


def _script_steps(file: Path, hook: str) -> list[str]:
    steps = _line_steps(file, hook)
    executable = os.access(file, os.X_OK)
    return steps if executable else [*steps, "Make it executable:", f"  chmod +x {shlex.quote(str(file))}"]


def _line_steps(file: Path, hook: str) -> list[str]:
    """First, because a command before it could use up the refs on stdin, or `exec` another program."""
    if not file.exists():
        return [f"Create {file} with:", "  #!/bin/sh", f"  {hook_line(hook)}"]
    text = content(file)
    if text.startswith("#!") and not re.match(r"#!.*\b(?:ba|da|k|z)?sh\b", text):
        advice = [f"Have {file} run this with its arguments and stdin, and fail with it:", f"  {_own_script(hook)}"]
        return [] if f"{OWN_DIRECTORY}/{hook}" in text else advice
    commands = (line for line in map(str.strip, text.splitlines()) if not re.match(r"#|set -|$", line))
    in_place = next(commands, "") == hook_line(hook)
    return [] if in_place else [f"Make this the first command in {file}:", f"  {hook_line(hook)}"]


def _own_script(hook: str) -> str:
    return f'"$(git rev-parse --git-common-dir)/{OWN_DIRECTORY}/{hook}"'
