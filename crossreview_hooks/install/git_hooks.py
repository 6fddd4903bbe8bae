"""Install and remove the git hooks, by the route that the hooks directory allows."""

import os
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.change.hooks import hooks_directory, own_directory, uses_lfs
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.errors import UsageError
from crossreview_hooks.install import kept_hooks, legacy, lfs, managers, sharing
from crossreview_hooks.install.framework import legacy_path
from crossreview_hooks.install.script import Script, is_ours, read_script, remove_script, reviewing_script, write_script

HOOKS = ("pre-commit", "pre-push", "post-commit")
DEFAULT_HOOKS = ("pre-push", "post-commit")


class Installed(Struct, frozen=True):
    lines: list[str]
    active: bool = True  # False until the user has added a line to their hook manager


class HookState(Struct, frozen=True):
    script: Path | None  # the one that `install` wrote for this repository, if any
    active: bool  # whether git reaches it
    steps: list[str] = []  # what a hook manager still needs


def install_hook(repo: Repo, hook: str) -> Installed:
    directory = hooks_directory(repo)
    if directory.exists() and not directory.is_dir():
        raise UsageError(f"`core.hooksPath` is {directory}, which turns git's hooks off. Unset it, and try again.")
    script = reviewing_script(repo, hook)
    own = own_directory(repo) / hook

    manager = managers.manager_of(repo, directory, hook)
    if manager:
        if hook == "pre-push" and not manager.uploads_lfs:
            script = replace(script, lfs="yes")
        write_script(own, script)
        if manager.steps:
            return Installed([f"The {hook} hook is not active yet, as {manager.reason}.", *manager.steps], active=False)
        return Installed([f"Installed the {hook} hook. The line that calls it is in place."])

    path = _entry(directory, hook)
    if directory.is_relative_to(repo.common_dir):
        notes = kept_hooks.take_place(path, script)
    else:
        # With no Python of its own, the shared script only calls that of each repository that has one.
        notes = kept_hooks.take_place(path, Script(hook))
        write_script(own, script)
        sharing.join(repo, directory, hook)
        notes.append("That directory is shared, and the hook reviews only repositories where you ran `install`.")
    return Installed([f"Installed the {hook} hook: {path}", *notes])


def uninstall_hook(repo: Repo, hook: str) -> list[str]:
    done = []
    own = own_directory(repo) / hook
    # `core.hooksPath` may have been set since the install.
    for directory in dict.fromkeys([hooks_directory(repo), (repo.common_dir / "hooks").resolve()]):
        is_private = directory.is_relative_to(repo.common_dir)
        if is_private or (own.exists() and sharing.leave(repo, directory, hook)):
            done += _remove_from(repo, directory, hook)
    if is_ours(own):
        remove_script(own)
        sharing.forget(repo, hook)
        if not done:
            done.append(f"Removed the {hook} hook from this repository. A line that calls it now does nothing.")
    return done


def hook_state(repo: Repo, hook: str) -> HookState:
    directory = hooks_directory(repo)
    entry = _entry(directory, hook)
    reached = _is_installed(entry) and os.access(entry, os.X_OK) and os.access(directory / hook, os.X_OK)
    if reached and directory.is_relative_to(repo.common_dir):
        return HookState(entry, active=True)

    own = own_directory(repo) / hook
    if is_ours(own):
        runs = os.access(own, os.X_OK)
        if reached:
            return HookState(own, active=runs)
        manager = managers.manager_of(repo, directory, hook)
        if not manager:
            return HookState(own, active=False)
        return HookState(own, active=runs and not manager.steps, steps=manager.steps)

    for name in (hook, f"{hook}.legacy", f"{hook}.old"):
        stranded = repo.common_dir / "hooks" / name
        if _is_installed(stranded):
            return HookState(stranded, active=False)
    return HookState(None, active=False)


def _remove_from(repo: Repo, directory: Path, hook: str) -> list[str]:
    done = []
    for path in (directory / hook, legacy_path(directory, hook)):
        script = read_script(path)
        if not script:
            continue
        if kept_hooks.restore(path, hook):
            done.append(f"Removed the {hook} hook, and put your own back: {path}")
        elif script.lfs and uses_lfs(repo):
            lfs.write_upload_hook(path)
            done.append(f"Removed the {hook} hook, and left one that uploads for Git LFS: {path}")
        else:
            done.append(f"Removed the {hook} hook: {path}")
        if script.for_id and legacy.is_frameworks(directory / hook):
            done.append("It comes back for as long as the pre-commit configuration lists crossreview.")
    kept = kept_hooks.kept_hook(directory, hook)
    if kept:
        done.append(f"Another tool replaced the {hook} hook. The one that you had before is at {kept}")
    return done


def _is_installed(path: Path) -> bool:
    """Whether `install` wrote this script. One that a pre-commit id wrote reviews nothing on its own."""
    script = read_script(path)
    return script is not None and not script.for_id


def _entry(directory: Path, hook: str) -> Path:
    if legacy.is_frameworks(directory / hook):
        return legacy_path(directory, hook)
    return directory / hook
