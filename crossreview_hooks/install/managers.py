"""Hooks directories that are not ours to write in, and the line that makes each call this clone's script."""

import os
import re
import shlex
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from crossreview_hooks.change.git import Repo
from crossreview_hooks.install.script import OWN_DIRECTORY, content


class Manager(Struct, frozen=True):
    reason: str
    file: Path
    steps: Callable[[], list[str]]  # none once the line is in place. An indented step is to be copied


def hook_line(hook: str) -> str:
    """The same on every machine, and idle in a clone where nobody ran `install`, so it can be committed."""
    return f'f="$(git rev-parse --git-common-dir)/{OWN_DIRECTORY}/{hook}"; [ ! -f "$f" ] || . "$f"'


def manager_of(repo: Repo, directory: Path, hook: str) -> Manager | None:
    if directory.name == "_" and (directory.parent.name == ".husky" or (directory / "husky.sh").exists()):
        file = directory.parent / hook
        return Manager("husky runs the hooks here", file, lambda: _husky_steps(directory, file, hook))
    file = directory / hook
    if directory.is_relative_to(repo.root) and not directory.is_relative_to(repo.common_dir):
        return Manager("the hooks here are files of the project", file, lambda: _script_steps(file, hook))
    if not all(os.access(one, os.W_OK) for one in (directory, directory.parent) if one.exists()):
        return Manager(f"{directory} cannot be written to", file, lambda: _script_steps(file, hook))
    return None


def _husky_steps(generated: Path, file: Path, hook: str) -> list[str]:
    missing = [] if (generated / hook).exists() else ["Have husky set up this worktree:", "  npx husky"]
    return [*_line_steps(file, hook), *missing]


def _script_steps(file: Path, hook: str) -> list[str]:
    steps = (
        _line_steps(file, hook) if file.exists() else [f"Create {file} with:", "  #!/bin/sh", f"  {hook_line(hook)}"]
    )
    executable = os.access(file, os.X_OK)
    return steps if executable else [*steps, "Make it executable:", f"  chmod +x {shlex.quote(str(file))}"]


def _line_steps(file: Path, hook: str) -> list[str]:
    """First, because a command before it could use up the refs on stdin, or `exec` another program."""
    text = content(file).removeprefix("\ufeff")
    commands = [line for line in map(str.strip, text.splitlines()) if not re.match(r"#|set -|$", line)]
    if commands[:1] == [hook_line(hook)]:
        return []
    if text.startswith("#!") and not re.match(r"#!.*\b(?:ba|da|k|z)?sh\b", text):
        return [f"Have {file} run this with its arguments and stdin, and fail if it fails:", f"  {_command(hook)}"] * (
            f"{OWN_DIRECTORY}/{hook}" not in text
        )
    return [f"Make this the first command in {file}:", f"  {hook_line(hook)}"]


def _command(hook: str) -> str:
    return f'"$(git rev-parse --git-common-dir)/{OWN_DIRECTORY}/{hook}"'
