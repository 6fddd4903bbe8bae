"""Hooks directories that are not ours to write in, and the line that makes each call this clone's script."""

import glob
import os
import shlex
from pathlib import Path

from msgspec import Struct

from crossreview_hooks.change.hooks import OWN_DIRECTORY
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.install import lfs
from crossreview_hooks.install.script import content
from crossreview_hooks.regex import Regex

_SHELL = Regex(r"#!.*\b(?:ba|da|k|z)?sh\b")
_LEFTHOOK_FILE = Regex(r"\.?lefthook(?:-local)?\.(?:ya?ml|toml|jsonc?)")
# Without `use_stdin` the script would be told of no ref, and pass every push.
_LEFTHOOK_ENTRY = Regex(r"crossreview(?:.*\n){0,2}?[^#\n]*use_stdin\W+true")
# A key and its value, as YAML, TOML and JSON write them.
_LEFTHOOK_FOLDER = Regex(r"""\b(source_dir(?:_local)?)["']?[ \t]*[:=][ \t]*("[^"\n]*"|'[^'\n]*'|[^#,}\r\n]*)""")
_LEFTHOOK_EXTENDS = Regex(r"""\bextends["']?[ \t]*[:=]\s*(\[[^\]]*\]|(?:-[^\n]*\s*)+|[^\n]*)""")
_CONFIG_PATTERN = Regex(r"[\w./*@~+-]+\.(?:ya?ml|toml|jsonc?)")


class Manager(Struct, frozen=True):
    reason: str
    steps: list[str]  # none once the line is in place. An indented step is to be copied
    uploads_lfs: bool


def hook_line(hook: str) -> str:
    """The same on every machine, and idle in a clone where nobody ran `install`, so it can be committed."""
    return f'f={_own_script(hook)}; [ ! -f "$f" ] || . "$f"'


def manager_of(repo: Repo, directory: Path, hook: str) -> Manager | None:
    file = directory / hook
    if _is_huskys(directory):
        users_file = directory.parent / hook
        steps = _line_steps(users_file, hook)
        if not file.exists():
            steps += ["Have husky set up this worktree:", "  npx husky"]
        return Manager("husky runs the hooks here", steps, lfs.may_upload(users_file))

    # Lefthook sets aside any other script when it next syncs, so ours cannot stand in front of it.
    configs = _lefthook_configs(repo.root)
    if any(hook in config for config in configs) or _is_lefthooks(file):
        return Manager("lefthook runs it here", _lefthook_steps(repo.root, file, hook, configs), uploads_lfs=True)

    if _is_in_project(repo, directory):
        reason = "the hooks here are files of the project"
    elif not _is_writable(directory):
        reason = f"{directory} cannot be written to"
    else:
        return None
    steps = _line_steps(file, hook)
    if not os.access(file, os.X_OK):
        steps += ["Make it executable:", f"  chmod +x {shlex.quote(str(file))}"]
    return Manager(reason, steps, lfs.may_upload(file))


def _is_huskys(directory: Path) -> bool:
    return directory.name == "_" and (directory.parent.name == ".husky" or (directory / "husky.sh").exists())


def _is_lefthooks(file: Path) -> bool:
    return "call_lefthook" in content(file)


def _is_in_project(repo: Repo, directory: Path) -> bool:
    if directory.is_relative_to(repo.common_dir):
        return False
    return directory.is_relative_to(repo.root) or directory.is_relative_to(repo.main_worktree)


def _is_writable(directory: Path) -> bool:
    """With its parent, which is where a kept hook goes."""
    return all(os.access(one, os.W_OK) for one in (directory, directory.parent) if one.exists())


def _lefthook_configs(root: Path) -> list[str]:
    """Their texts, less the lines that are comments. The local ones come last, as they override the others."""
    candidates = [*root.glob("*lefthook*"), *root.glob(".config/lefthook*")]
    files = [file for file in candidates if _LEFTHOOK_FILE.fullmatch(file.name)]
    configs = []
    seen: set[Path] = set()
    waiting = sorted(files, key=lambda file: "-local" in file.name)
    while waiting:
        file = waiting.pop(0).resolve()
        if file in seen:
            continue
        seen.add(file)
        lines = [line for line in content(file).splitlines() if not line.lstrip().startswith(("#", "//"))]
        configs.append("\n".join(lines))
        waiting[:0] = _extended_files(root, configs[-1])
    return configs


def _extended_files(root: Path, config: str) -> list[Path]:
    """Those that its `extends` lists, which override it in their turn."""
    listed = _LEFTHOOK_EXTENDS.search(config)
    if not listed:
        return []
    patterns = _CONFIG_PATTERN.findall(listed.group(1))
    return [root / name for pattern in patterns for name in sorted(glob.glob(pattern, root_dir=root))]


def _lefthook_steps(root: Path, file: Path, hook: str, configs: list[str]) -> list[str]:
    """A script, as lefthook skips a command when the branch being pushed is not the one checked out."""
    steps = _line_steps(_lefthook_script(root, hook, configs), hook)
    if not any(hook in config and _LEFTHOOK_ENTRY.search(config) for config in configs):
        steps += [f"In lefthook.yml, add this under `{hook}:`", "  scripts:"]
        steps += ["    crossreview: {runner: sh, use_stdin: true}"]
    if not _is_lefthooks(file):
        steps += ["Then run:", "  lefthook install"]
    return steps


def _lefthook_script(root: Path, hook: str, configs: list[str]) -> Path:
    """The one in the user's own folder if it is there, else the one in the team's."""
    folders = {"source_dir": ".lefthook", "source_dir_local": ".lefthook-local"}
    for config in configs:
        for key, value in _LEFTHOOK_FOLDER.findall(config):
            folders[key] = value.strip().strip("\"'") or folders[key]
    local = root / folders["source_dir_local"] / hook / "crossreview"
    if local.exists():
        return local
    return root / folders["source_dir"] / hook / "crossreview"


def _line_steps(file: Path, hook: str) -> list[str]:
    """First, because a command before it could use up the refs on stdin, or `exec` another program."""
    if not file.exists():
        return [f"Create {file} with:", "  #!/bin/sh", f"  {hook_line(hook)}"]
    text = content(file)
    if text.startswith("#!") and not _SHELL.match(text):
        if f"{OWN_DIRECTORY}/{hook}" in text:
            return []
        return [f"Have {file} run this with its arguments and stdin, and fail with it:", f"  {_own_script(hook)}"]
    if _first_command(text) == hook_line(hook):
        return []
    return [f"Make this the first command in {file}:", f"  {hook_line(hook)}"]


def _first_command(text: str) -> str:
    for line in map(str.strip, text.splitlines()):
        if line and not line.startswith(("#", "set -")):
            return line
    return ""


def _own_script(hook: str) -> str:
    return f'"$(git rev-parse --git-common-dir)/{OWN_DIRECTORY}/{hook}"'
