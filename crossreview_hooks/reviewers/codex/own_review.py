"""Run Codex's own `review`, to compare ours with.

It fetches the diff by running git, so it needs the shell that our reviewers never get. The shell is confined to one
folder and the system's programs, and that is tried out before every review.
"""

import os
import shutil
import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

import msgspec
from msgspec import Struct

from crossreview_hooks.change.copies import BEFORE, NO_GIT_SETTINGS
from crossreview_hooks.records import ReviewerInfo, Usage
from crossreview_hooks.reviewers.base import Deadline, ReviewerError, failure, reporting
from crossreview_hooks.reviewers.codex import confinement, managed
from crossreview_hooks.reviewers.codex.events import CodexTurn, Item
from crossreview_hooks.reviewers.codex.program import Codex, open_codex
from crossreview_hooks.reviewers.codex.transcript import read_transcript_of_helper
from crossreview_hooks.reviewers.environment import codex_home, scratch_dir
from crossreview_hooks.reviewers.json_reply import find_objects
from crossreview_hooks.reviewers.registry import Setup
from crossreview_hooks.reviewers.retry import with_retries
from crossreview_hooks.system.child import Finished

_WHO = "codex review"
_REMEDY = "Run the evaluation without --baseline."
_SHELL = ("features.shell_tool", "features.unified_exec")
# Codex's `:minimal` opens all of /etc and /usr. These parts may hold settings, or a later copy of the code.
_NOT_PROGRAMS = ("/etc", "/usr/src", "/usr/local", "/usr/include", "/usr/share")
_NEEDED_BY_PROGRAMS = ("/etc/alternatives", "/etc/bash.bashrc", "/etc/ld.so.cache")
# It fails unless git can read the change, and none of the files that it is given can be read.
_PROBE = f'git diff --stat {BEFORE} -- >/dev/null || exit 1; for file; do [ -r "$file" ] && exit 1; done; exit 0'


class _Lines(Struct):
    start: int = 0


class _Location(Struct):
    absolute_file_path: str
    line_range: _Lines


class OwnFinding(Struct, kw_only=True):
    title: str
    body: str
    priority: int | None = None
    code_location: _Location


class _Reply(Struct):
    findings: list[OwnFinding]


class _TurnWithShell(CodexTurn):
    commands_run = 0

    def _read_item(self, item: Item, *, completed: bool) -> None:
        if item.type == "command_execution":
            if item.status == "completed":
                self.commands_run += 1
        elif item.type == "error" and "disallowed by requirements" in item.message:
            raise failure(_WHO, "setup", item.message, _REMEDY)
        else:
            super()._read_item(item, completed=completed)


def review_in(
    folder: Path, setup: Setup, reviewer: ReviewerInfo, private: Sequence[Path], timeout: float, cancel: threading.Event
) -> tuple[list[OwnFinding], Usage]:
    """Review the repository that `make_repository` has made. `private` are folders that must be out of its reach."""
    deadline = Deadline(timeout, cancel)
    with reporting():
        codex = open_codex(setup, deadline)
    with reporting(codex.keys()):
        forced = set(codex.facts.forced) - {*_SHELL, managed.TIER, managed.FAST_MODE}
        if forced:
            raise failure(_WHO, "setup", f"a managed policy sets {', '.join(sorted(forced))}", _REMEDY)
        private = [*private, Path.home().resolve(), codex_home().resolve()]
        options = _confined_to(folder, codex, private)
        _check_confinement(folder, codex, options, private, deadline)

        choices = {
            "model": reviewer.model,
            "review_model": reviewer.model,
            "model_reasoning_effort": reviewer.reasoning,
        }
        options |= {key: value for key, value in choices.items() if value}
        return with_retries(lambda: _attempt(folder, codex, options, deadline), setup.spec.name, deadline, _ignore)


def _attempt(
    folder: Path, codex: Codex, options: dict[str, object], deadline: Deadline
) -> tuple[list[OwnFinding], Usage]:
    flags = ["--json", "--ignore-rules", "--cd", str(folder), *confinement.as_arguments(options)]
    turn = _TurnWithShell(None, options, _ignore, codex.program)
    with suppress(Finished):
        turn.exit = codex.run(["exec", *flags, "review", "--base", BEFORE], deadline, "", turn)
    turn.answer()  # raises if it failed

    # What Codex prints looks the same for a reply that it could not read, and gives the usage as 0.
    transcript = read_transcript_of_helper(turn.thread, codex.home())
    text, usage = transcript.outcome()
    if not usage.calls:
        raise failure(_WHO, "setup", "this version of Codex keeps no transcript that we can read", _REMEDY)
    if usage.lookups and not turn.commands_run:
        raise failure(_WHO, "refusal", "every command that it ran failed, so it read nothing", "Run it again.")
    try:
        (document,) = find_objects(text, ["findings"]).documents
        return msgspec.convert(document, _Reply).findings, usage
    except ValueError:
        raise failure(_WHO, "refusal", "its reply is not a review", "Run it again.") from None


def _confined_to(folder: Path, codex: Codex, private: Collection[Path]) -> dict[str, object]:
    # Like our reviewer, it gets the rules that the repository had then.
    options = {key: value for key, value in confinement.SAFETY.items() if key not in (*_SHELL, "project_doc_max_bytes")}
    options |= dict.fromkeys(_SHELL, True)
    options |= confinement.mcp_servers(codex.facts.mcp_servers, None)
    options |= confinement.read_only(folder, _reach(codex, private))
    variables = {"PATH": os.pathsep.join(dict.fromkeys([str(_git().parent), "/usr/bin", "/bin"])), **NO_GIT_SETTINGS}
    options["shell_environment_policy"] = {"inherit": "none", "set": variables}
    options["allow_login_shell"] = False
    options["features.unbounded_connection_retries"] = False
    return options


def _reach(codex: Codex, private: Collection[Path]) -> dict[str, str]:
    """What the shell may and may not read besides its folder."""
    installation = _installation(codex.program)
    needed = [installation, *map(Path, _NEEDED_BY_PROGRAMS)]
    closed = [Path(name) for name in _NOT_PROGRAMS if not _git().is_relative_to(name)]
    closed += [path for path in private if path.is_relative_to("/usr")]
    reach = {":minimal": "read", str(installation): "read"}
    for path in closed:
        reach |= dict.fromkeys(_all_but(needed, path), "none")
    return reach


def _all_but(needed: Collection[Path], path: Path) -> Iterator[str]:
    """The paths that close all of this one that is not needed. Nothing in a closed folder can be opened again."""
    if path in needed or path.is_symlink() or not path.exists():
        return
    if any(one.is_relative_to(path) for one in needed):
        for child in path.iterdir():
            yield from _all_but(needed, child)
    else:
        yield str(path)


def _git() -> Path:
    return Path(shutil.which("git") or "/usr/bin/git").resolve()


def _installation(program: Path) -> Path:
    """Codex starts each command through its own program, so the sandbox must show that."""
    program = program.resolve()
    for folder in reversed(program.parents):
        if folder.name == "@openai" or (folder / "codex-package.json").exists():
            return folder
    return program


def _check_confinement(
    folder: Path, codex: Codex, options: dict[str, object], private: Collection[Path], deadline: Deadline
) -> None:
    """Where the sandbox does not start, Codex reviews on, having read nothing. And a policy may loosen it."""
    with NamedTemporaryFile(dir=scratch_dir()) as outsider:
        files = [outsider.name, *(str(path / name) for path in private for name in ("HEAD", "auth.json"))]
        command = ["/bin/sh", "-c", f'cd "$1" && shift && {{ {_PROBE}; }}', "sh", str(folder), *files]
        arguments = ["sandbox", *confinement.as_arguments(options), "--", *command]
        ended = codex.run(arguments, deadline, "", CodexTurn(None, (), _ignore, codex.program))
    if ended.code:
        said = ended.errors.strip().rpartition("\n")[2]
        message = f"Codex's sandbox does not start here, or does not confine it to the masked copy. {said}"
        raise ReviewerError("setup", message, _REMEDY)


def _ignore(activity: str) -> None:
    pass
