"""What pre-commit or prek is doing around us.

Their variables say little: not whether edits are stashed, which files were named, or what else a push holds. So this
also looks at the processes that started us.
"""

import os
from itertools import takewhile
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from crossreview_hooks.reviewers.environment import in_unattended_ci
from crossreview_hooks.system.process import Ancestor, ancestors
from crossreview_hooks.text import digest

_PROGRAMS = ("pre-commit", "pre_commit", "-mpre_commit", "prek")
_OPTIONS_WITH_VALUE = ("--hook-type", "--hook-dir", "--config", "--cd", "--skip", "--script-version")
_CLOCK_SLACK_SECONDS = 600  # a home directory on a network has another machine's time


class HookCall(Struct, frozen=True):
    """What a commit or push hook is asked to review, whether git or the framework asks."""

    hook: Literal["pre-commit", "pre-push"]
    flags: dict[str, Any]  # settings from the command line
    remote: str = ""
    url: str = ""
    refs: str = ""  # a pre-push hook's input
    edited_tree: str | None = None  # the index with the unstaged edits that a run by hand has left in place
    skipped_by: str = ""  # the framework's own variable, if that leaves us out


class HookRun(Struct, frozen=True):
    """One run of the framework as a git hook."""

    identity: str
    hook: str
    directory: Path | None  # None if git's configuration starts the framework, which then runs no `.legacy` script
    config: Path | None  # None if the framework looks for one
    selected: tuple[str, ...]  # if there are any, only these ids run
    skipped: tuple[str, ...]

    @property
    def script(self) -> Path | None:
        """The script that it runs first, if there is one at this path."""
        if not self.directory:
            return None
        return legacy_path(self.directory, self.hook)

    def runs(self, names: frozenset[str]) -> bool:
        """Whether it runs a hook with this id or alias."""
        if self.selected and names.isdisjoint(self.selected):
            return False
        return names.isdisjoint(self.skipped)


def legacy_path(directory: Path, hook: str) -> Path:
    return directory / f"{hook}.legacy"


def runs_id() -> bool:
    return bool(os.environ.get("PRE_COMMIT"))


def runs_legacy_script() -> bool:
    if runs_id():
        return False
    return "PRE_COMMIT_RUNNING_LEGACY" in os.environ or "PREK_RUNNING_LEGACY" in os.environ


def given_range() -> str | None:
    start = os.environ.get("PRE_COMMIT_FROM_REF")
    end = os.environ.get("PRE_COMMIT_TO_REF")
    if start and end:
        return f"{start}..{end}"
    return None


def endangers_edits() -> bool:
    """Whether the framework has stashed unstaged edits. If they do not apply again, it discards all that was typed.

    In CI nobody types, and nobody could try a second time.
    """
    if not runs_id() or in_unattended_ci():
        return False
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    pre_commit_home = Path(os.environ.get("PRE_COMMIT_HOME") or cache / "pre-commit")
    prek_home = Path(os.environ.get("PREK_HOME") or cache / "prek").expanduser()
    # Both name the patch after their process, and never delete it.
    for process in ancestors():
        patches = [*pre_commit_home.glob(f"patch*-{process.pid}"), *prek_home.glob(f"patches/*-{process.pid}.patch")]
        if any(patch.stat().st_mtime > process.started - _CLOCK_SLACK_SECONDS for patch in patches):
            return True
    return False


def hook_run() -> HookRun | None:
    """None if someone ran the framework by hand."""
    process = _framework()
    if not process or "hook-impl" not in process.command:
        return None
    options, selected = _hook_options(process.command)
    directory = config = None
    if options["--hook-dir"]:
        directory = Path(options["--hook-dir"][0]).resolve()
    if options["--config"]:
        config = Path(options["--config"][0])
    skipped = options["--skip"]
    for variable in ("SKIP", "PREK_SKIP"):
        skipped += os.environ.get(variable, "").split(",")
    return HookRun(
        identity=digest(f"{process.pid} {process.started} {directory}"),
        hook="".join(options["--hook-type"]),
        directory=directory,
        config=config,
        selected=_ids(selected),
        skipped=_ids(skipped),
    )


def named_files() -> list[Path]:
    """What `--files` may have named in a run by hand."""
    process = _framework()
    if not process:
        return []
    names = []
    naming = False
    for word in process.command:
        if word.startswith("--files="):
            names.append(word.removeprefix("--files="))
        elif word.startswith("-"):
            naming = word == "--files"
        elif naming:
            names.append(word)
    # The framework has moved to the root of the repository. A shell will have said where it was started.
    directories = {Path.cwd(), Path(os.environ.get("PWD") or Path.cwd())}
    return [directory / name for directory in directories for name in names]


def push_arguments() -> list[str] | None:
    """The words after `git push`. None if some other program is pushing."""
    process = pushing_process()
    if not process:
        return None
    return process.command[process.command.index("push") + 1 :]


def pushing_process() -> Ancestor | None:
    """The `git push` that runs our hook. None if some other program is pushing."""
    for process in ancestors():
        if _is_git(process) and "push" in process.command:
            return process
    return None


def _framework() -> Ancestor | None:
    for process in ancestors():
        if _is_git(process):  # a framework further up has merely started the git that runs our hook
            return None
        if any(Path(word).name in _PROGRAMS for word in process.command[:3]):
            return process
    return None


def _hook_options(command: list[str]) -> tuple[dict[str, list[str]], list[str]]:
    """The values of each option of `hook-impl`, and its other words."""
    options: dict[str, list[str]] = {name: [] for name in _OPTIONS_WITH_VALUE}
    others = []
    words = takewhile(lambda word: word != "--", command[command.index("hook-impl") + 1 :])
    for word in words:
        name, equals, value = word.partition("=")
        if name in options:
            if not equals:
                value = next(words, "")
            options[name].append(value)
        elif not word.startswith("-"):
            others.append(word)
    return options, others


def _ids(selectors: list[str]) -> tuple[str, ...]:
    """prek allows `project:id`."""
    return tuple(selector.rpartition(":")[2].strip() for selector in selectors if selector.strip())


def _is_git(process: Ancestor) -> bool:
    return Path(process.command[0]).stem == "git"
