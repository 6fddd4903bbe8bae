"""Find a client's program and a directory in which it starts, and run it, but nothing of the repository's.

A version manager's shim chooses its program by files in the current directory, and those can name a program in the
repository. So a client starts in an empty directory or, failing that, in one with a harmless copy of the pins.
"""

import json
import os
import shutil
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct

from crossreview_hooks.errors import UsageError
from crossreview_hooks.files import cache_dir, private_dir, read_text, write_atomic
from crossreview_hooks.regex import Regex
from crossreview_hooks.reviewers.base import Deadline, ReviewerError
from crossreview_hooks.reviewers.environment import Host, empty_dir, is_in_project, search_path
from crossreview_hooks.system.child import CannotStartError, Exit, TooMuchOutputError, run_child
from crossreview_hooks.text import digest

T = TypeVar("T")

# A copy keeps its name, so mise still decides which count. `mise.dev.toml` does only when MISE_ENV says so.
_PIN_FILES = (
    *("mise*.toml", ".mise*.toml", ".config/mise*.toml"),
    *("mise/config*.toml", ".mise/config*.toml", ".config/mise/config*.toml"),
    *("mise/conf.d/*.toml", ".mise/conf.d/*.toml", ".config/mise/conf.d/*.toml"),
    *(".tool-versions", ".node-version", ".nvmrc"),
)
# The clients, and the runtime that npm installs them under. Any other tool could bring a program of the same name.
_TOOL = Regex(
    r"(?:core:)?node(?:js)?|codex|claude(?:-code)?"
    r"|(?:npm:@|aqua:|github:|ubi:)(?:openai/codex|anthropic(?:s|-ai)/claude-code)"
)
_VERSION = Regex(r"(?:prefix:)?(?:rust-)?v?\d[\w.+-]*|latest|lts(?:[/-][\w*]+)?")  # not `path:` or `ref:`
_MISE_VARIABLE = Regex(r"\{\{\s*(vars|env)\.(\w+)\s*\}\}")


class StartingPlace(Struct, frozen=True):
    """Where a client starts, and the variables that it needs there."""

    directory: Path
    variables: dict[str, str] = {}


def find_program(name: str, title: str, configured: str | None, host: Host) -> Path | None:
    """None if it is not installed. `configured` is the provider's `command`, which may be in the repository."""
    if not configured:
        found = shutil.which(name, path=os.pathsep.join(search_path(host)))
        if found and not is_in_project(Path(found), host):
            return Path(found)
        return None
    command = os.path.expanduser(configured)
    if os.path.dirname(command) and not os.path.isabs(command):
        message = f"The provider's command, {configured}, is a relative path."
        raise ReviewerError("setup", message, "Give its absolute path.")
    found = shutil.which(command, path=os.pathsep.join(search_path(host)))
    if not found:
        raise ReviewerError("setup", f"{title} is not installed at {configured}.", "Correct the provider's command.")
    return Path(found)


def not_installed(name: str, title: str, install: str, host: Host) -> ReviewerError:
    passed_over = shutil.which(name, path=host.variables.get("PATH"))
    if passed_over:
        message = f"{title} was found only at {passed_over}, and a program in the repository is never run unasked."
        remedy = f"If you trust it, give its absolute path as `providers.{name}.command` in your own configuration."
        return ReviewerError("setup", message, remedy)
    return ReviewerError("setup", f"{title} is not installed.", f"Run: {install}")


def does_not_run(name: str, message: str, install: str) -> ReviewerError:
    remedy = (
        f"If a version manager supplies it, give its real path (`mise which {name}`) as `providers.{name}.command` "
        f"in your own configuration. Otherwise run: {install}"
    )
    return ReviewerError("setup", message, remedy)


def in_a_working_place(host: Host, attempt: Callable[[StartingPlace], T]) -> T:
    """Make the attempt in an empty directory. If the program does not run there, make it with the project's pins."""
    try:
        return attempt(StartingPlace(empty_dir()))
    except ReviewerError as error:
        pinned = _pinned_place(host) if error.kind == "setup" else None
        if not pinned:
            raise
    return attempt(pinned)


def run_client(
    command: Sequence[str], *, cwd: Path, env: Mapping[str, str], deadline: Deadline, **streams: Any
) -> Exit:
    """As `run_child`, until the deadline, and failing as a reviewer does."""
    name = Path(command[0]).name
    try:
        return run_child(command, cwd=cwd, env=env, check=lambda: deadline.check(name), **streams)
    except CannotStartError as error:
        raise ReviewerError("setup", str(error), "Run: crossreview doctor") from error
    except TooMuchOutputError as error:
        raise ReviewerError("outage", str(error), "Try again.") from error


def _pinned_place(host: Host) -> StartingPlace | None:
    files = dict(_pin_files(host.project)) if host.project else {}
    if not files:
        return None
    directory = cache_dir("reviewers", "pins", digest(json.dumps(files))[:16]).resolve()
    for name, text in files.items():
        private_dir((directory / name).parent)
        write_atomic(directory / name, text.encode())
    trusted = [str(directory), *filter(None, [host.variables.get("MISE_TRUSTED_CONFIG_PATHS")])]
    variables = {"MISE_TRUSTED_CONFIG_PATHS": os.pathsep.join(trusted), "MISE_NOT_FOUND_AUTO_INSTALL": "false"}
    return StartingPlace(directory, variables)


def _pin_files(project: Path) -> Iterator[tuple[str, str]]:
    """Each file's name and harmless text. Those nearest to the project come last."""
    for directory in reversed((project, *project.parents)):
        for path in chain.from_iterable(map(directory.glob, _PIN_FILES)):
            name = path.relative_to(directory).as_posix()
            try:
                text = _harmless(name, read_text(path))
            except (UsageError, tomllib.TOMLDecodeError):  # the manager will complain of it
                continue
            if text:
                yield name, text


def _harmless(name: str, text: str) -> str:
    """Only the plain versions of the tools that matter here."""
    if name.endswith(".toml"):
        pins = _mise_pins(text)
        lines = [f'"{tool}" = "{version}"\n' for tool, version in pins if _is_plain(tool, version)]
        if not lines:
            return ""
        return "".join(["[tools]\n", *lines])
    if name == ".tool-versions":
        rows = [line.split() for line in text.splitlines()]
        return "".join(f"{row[0]} {row[1]}\n" for row in rows if len(row) > 1 and _is_plain(row[0], row[1]))
    if _is_plain("node", text.strip()):
        return text
    return ""


def _mise_pins(text: str) -> Iterator[tuple[str, str]]:
    document = tomllib.loads(text)

    def value_of(kind: str, name: str) -> str:
        table = document.get(kind)
        if isinstance(table, dict) and name in table:
            return str(table[name])
        return os.environ.get(name, "") if kind == "env" else ""

    tools = document.get("tools")
    if not isinstance(tools, dict):
        return
    for tool, pin in tools.items():
        if isinstance(pin, list) and pin:
            pin = pin[0]
        if isinstance(pin, dict):
            pin = pin.get("version")
        yield tool, _MISE_VARIABLE.sub(lambda variable: value_of(variable[1], variable[2]), str(pin))


def _is_plain(tool: str, version: str) -> bool:
    return bool(_TOOL.fullmatch(tool) and _VERSION.fullmatch(version))
