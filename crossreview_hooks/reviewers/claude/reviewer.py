"""Ask Claude Code: one `claude --print` for each call."""

import json
import os
import threading
from collections.abc import Callable, Collection
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import UUID

import msgspec
from msgspec import Struct

from crossreview_hooks.records import ReviewerInfo
from crossreview_hooks.reviewers.claude.account import (
    INSTALL,
    METERED_KEY,
    UserSettings,
    environment,
    find_claude,
    has_stored_login,
    read_settings,
)
from crossreview_hooks.reviewers.claude.events import LOGIN, Turn
from crossreview_hooks.reviewers.environment import secret_values
from crossreview_hooks.reviewers.failures import disk_errors, masking
from crossreview_hooks.reviewers.process import Deadline, run_client
from crossreview_hooks.reviewers.protocol import Answer, Call, Readiness, ReviewerError
from crossreview_hooks.reviewers.scratch import empty_dir, scratch_dir, sweep
from crossreview_hooks.settings.model import Provider

_CHECK_SECONDS = 60
_TOOLS = ("Read", "Grep", "Glob")
_FLAGS = (
    *("--print", "--verbose", "--input-format=stream-json", "--output-format=stream-json"),
    "--restricted",  # keeps the file tools in the working directory, and ignores every settings file
    *("--safe-mode", "--strict-mcp-config", "--disable-slash-commands", "--permission-mode=dontAsk"),
)
_SWITCHES = {
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # or an @path in a diff would attach that file
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_CODE_NO_MODEL_FALLBACK": "1",
    "MAX_STRUCTURED_OUTPUT_RETRIES": "2",
}
_DEFAULTS = {"CLAUDE_CODE_MAX_RETRIES": "3"}  # its own ten take minutes


class _Client(Struct, frozen=True):
    program: Path
    env: dict[str, str]
    settings: UserSettings
    notice: str


class ClaudeReviewer:
    def __init__(
        self, name: str, provider: Provider, model: str | None, reasoning: str, foreign_keys: Collection[str] = ()
    ) -> None:
        self._name, self._provider, self._model, self._foreign_keys = name, provider, model, foreign_keys
        self._effort = None if reasoning == "default" else reasoning
        self._lock = threading.Lock()
        self._checked: _Client | None = None

    def prepare(self) -> Readiness:
        client = self._client(Deadline(_CHECK_SECONDS))
        model = self._model or client.env.get("ANTHROPIC_MODEL") or client.settings.model
        return Readiness(ReviewerInfo(self._name, model, self._effort), notice=client.notice)

    def ask(self, call: Call, cancel: threading.Event, progress: Callable[[str], None]) -> Answer:
        deadline = Deadline(call.timeout, cancel)
        client = self._client(deadline)
        tools = _TOOLS if call.snapshot else ()
        turn = Turn(tools, progress)
        # client_composed: the text is taken as it is, never as a slash command.
        message = {"type": "user", "client_composed": True, "message": {"role": "user", "content": call.prompt}}
        with disk_errors(), masking(secret_values(client.env)), TemporaryDirectory(dir=scratch_dir()) as scratch:
            instructions = Path(scratch, "instructions.md")
            instructions.write_text(call.instructions, "utf-8", "backslashreplace")
            cwd, place = _working_directory(client.program, call.snapshot)
            command = [str(client.program), *_FLAGS, *place, f"--tools={','.join(tools)}", *self._options(call)]
            command += [f"--system-prompt-file={instructions}", _settings_flag(client.settings, Path(scratch))]
            exit = run_client(
                command, cwd=cwd, env=client.env, deadline=deadline, stdin=json.dumps(message) + "\n", on_line=turn.read
            )
            return turn.answer(exit, keeps_thread=call.snapshot is not None)

    def _options(self, call: Call) -> list[str]:
        schema = call.schema and json.dumps({key: value for key, value in call.schema.items() if key != "$schema"})
        values = {"model": self._model, "effort": self._effort, "json-schema": schema}
        options = [f"--{name}={value}" for name, value in values.items() if value]
        if not call.snapshot:
            return [*options, "--no-session-persistence"]
        if not call.thread:
            return options
        try:
            # A fork leaves the earlier session as it was, so it can be neither busy nor moved on.
            return [*options, f"--resume={UUID(call.thread)}", "--fork-session"]
        except ValueError:
            raise ReviewerError("thread_gone", "The earlier thread is not one of Claude Code's.") from None

    def _client(self, deadline: Deadline) -> _Client:
        with self._lock, disk_errors():
            self._checked = self._checked or self._check(deadline)
            return self._checked

    def _check(self, deadline: Deadline) -> _Client:
        program, settings = find_claude(self._provider), read_settings()
        env = _DEFAULTS | environment(self._provider, settings, self._foreign_keys) | _SWITCHES
        sweep()
        with TemporaryDirectory(dir=scratch_dir()) as scratch:
            command = [str(program), "--restricted", _settings_flag(settings, Path(scratch)), "auth", "status"]
            status = run_client(command, cwd=empty_dir(), env=env, deadline=deadline)
        if "unknown option" in status.errors:
            raise ReviewerError("setup", "This Claude Code is too old: it has no --restricted mode.", f"Run: {INSTALL}")
        if '"loggedIn"' not in status.output:
            words = status.errors.strip()[:300] or f"exit code {status.code}"
            raise ReviewerError("setup", f"{program} did not report its login: {words}", f"Run: {INSTALL}")
        if status.code == 0 or has_stored_login():
            return _Client(program, env, settings, "")
        # Claude prefers a key to a subscription, so an inherited one is passed on only when there is nothing else.
        if key := os.environ.get(METERED_KEY):
            notice = f"Claude Code is not logged in, so this review is billed to {METERED_KEY}."
            return _Client(program, env | {METERED_KEY: key}, settings, notice)
        raise ReviewerError("auth", "Claude Code is not logged in.", LOGIN)


def _settings_flag(settings: UserSettings, scratch: Path) -> str:
    """In a file, since a helper's command line can hold a secret. `env` is passed as the environment, filtered."""
    path = scratch / "settings.json"
    path.write_bytes(msgspec.json.encode(msgspec.structs.replace(settings, env={})))
    return f"--settings={path}"


def _working_directory(program: Path, snapshot: Path | None) -> tuple[Path, list[str]]:
    """A version manager's shim runs whatever a file in its directory selects, so it never starts in the snapshot."""
    if snapshot and program.parent.name == "shims":
        where = f"The repository is in {snapshot}. Give the tools absolute paths."
        return empty_dir(), [f"--add-dir={snapshot}", f"--append-system-prompt={where}"]
    return snapshot or empty_dir(), []
