"""Follow the events of one `codex exec --json`, and say what came of it."""

import shutil
from collections.abc import Collection
from pathlib import Path

import msgspec
from msgspec import Struct

from crossreview_hooks.privacy.mask import mask_text
from crossreview_hooks.records import Usage
from crossreview_hooks.regex import Regex
from crossreview_hooks.reviewers.base import FailureKind, ReviewerError, ShowActivity, failure, kind_of
from crossreview_hooks.reviewers.codex.confinement import RESOURCE_TOOLS
from crossreview_hooks.reviewers.lookups import check_attempts
from crossreview_hooks.system.child import Exit, Finished
from crossreview_hooks.view.server import SERVER_NAME

# Codex retries these for seconds, to no end. A refused WebSocket is different: it then tries HTTP.
_REJECTED_LOGIN = Regex(r"unexpected status 401")
_REJECTED_REQUEST = Regex(r"unexpected status 40[0234]")
_WEBSOCKET = Regex(r"url: wss?:")
_RECONNECTING = Regex(r"(?s)Reconnecting\.+ \d+/\d+ \((.*)\)")
# Codex tries again by itself after other outages. A refresh token that is "used" was spent by a call beside this one.
_PASSING = Regex(r"(?i)at capacity|overloaded|refresh.token.{0,20}(already|reused)")
_IGNORED_OPTION = Regex(r"session-flags: `([^`]+)` is ignored")
_QUOTED_OPTION = Regex(r"`([\w.]+)`")
_REROUTED = Regex(r"model rerouted: (\S+) -> (\S+)")
_BLAMES_TOOLS = Regex(r"(?is)\{.*\b(tools?|namespace)\b")
_REFUSED_CALL = b"tools::router"  # in its log, for a call that it cannot make. No event tells of one.
_OWN_TOOLS = {"command_execution": "start a command", "file_change": "edit a file"}
_LOG_LINE = Regex(r"\d{4}-\d\d-\d\dT")


class _Message(Struct):
    message: str = ""


class Item(_Message):
    type: str = ""
    text: str = ""
    phase: str | None = None
    server: str = ""
    tool: str = ""
    status: str = ""


class _Tokens(Struct):
    input_tokens: int = 0
    cached_input_tokens: int = 0
    output_tokens: int = 0


class _Event(_Message):
    type: str = ""
    thread_id: str | None = None
    item: Item | None = None
    error: _Message | None = None
    usage: _Tokens | None = None


class CodexTurn:
    def __init__(self, thread: str | None, required: Collection[str], progress: ShowActivity, program: Path) -> None:
        """`thread` is the one being resumed. `required` are the options that Codex may not ignore."""
        self.thread = thread
        self.totals: Usage | None = None  # of the whole thread, once the turn completes
        self.lookups = 0
        self.rerouted: tuple[str, str] | None = None  # the model that was asked for, and the one that answered
        self.exit: Exit | None = None  # set if Codex ended before the turn did
        self._is_resumed = thread is not None
        self._required = required
        self._progress = progress
        self._program = program
        self._attempts = 0
        self._started = False
        self._text = ""
        self._error = ""

    def read(self, line: bytes) -> None:
        """Raises as soon as the turn has ended or cannot succeed. With an MCP server, Codex would linger for 2 s."""
        try:
            event = msgspec.json.decode(line, type=_Event)
        except ValueError:
            return
        if event.type == "thread.started":
            if self.thread not in (None, event.thread_id):
                raise ReviewerError("thread_gone", "Codex started a new thread in place of the one to resume.")
            self.thread = event.thread_id
        elif event.type == "turn.started":
            self._started = True
        elif event.type == "turn.completed":
            tokens = event.usage or _Tokens()
            self.totals = Usage(1, tokens.input_tokens, tokens.cached_input_tokens, tokens.output_tokens)
            raise Finished
        elif event.type == "turn.failed":
            if event.error:
                self._error = event.error.message
            raise Finished
        elif event.type == "error":
            self._read_error(event.message)
        elif event.item:
            self._read_item(event.item, completed=event.type == "item.completed")

    def read_log(self, piece: bytes) -> None:
        self._attempted(piece.count(_REFUSED_CALL))

    def _attempted(self, calls: int) -> None:
        self._attempts += calls
        check_attempts("Codex", self._attempts)

    def _read_error(self, message: str) -> None:
        reconnecting = _RECONNECTING.fullmatch(message)
        self._error = reconnecting[1] if reconnecting else message
        if _REJECTED_LOGIN.search(message) or (_REJECTED_REQUEST.search(message) and not _WEBSOCKET.search(message)):
            raise Finished
        if message.startswith("Reconnecting"):
            self._progress("reconnecting")

    def _read_item(self, item: Item, *, completed: bool) -> None:
        if item.type == "agent_message" and completed:
            self._text = item.text if item.phase in (None, "final_answer") else ""
        elif item.type == "mcp_tool_call":
            self._read_call(item, completed=completed)
        elif item.type in _OWN_TOOLS:
            raise _not_confined(_OWN_TOOLS[item.type])
        elif item.type == "error":
            self._read_warning(item.message)

    def _read_call(self, item: Item, *, completed: bool) -> None:
        # Its tools for resources are always there. They fail for a server that is off, and "codex" stands for none.
        is_idle = item.tool in RESOURCE_TOOLS and (item.status != "completed" or item.server == "codex")
        if item.server != SERVER_NAME and not is_idle:
            raise _not_confined(f"use the MCP server {item.server}")
        if completed:
            if item.server == SERVER_NAME:
                self.lookups += 1
            self._attempted(1)

    def _read_warning(self, message: str) -> None:
        rerouted = _REROUTED.search(message)
        if rerouted:
            self.rerouted = (rerouted[1], rerouted[2])
        for name in _IGNORED_OPTION.findall(message):
            if any(_names_option(name, key) for key in self._required):
                raise startup_failure(message)

    def rejected_options(self, options: Collection[str]) -> list[str]:
        """Those of `options` that kept Codex from starting."""
        if self._started or not self.exit:
            return []
        words = _last_words(self.exit)
        quoted = _QUOTED_OPTION.findall(words)
        return [key for key in options if key in words or any(_names_option(name, key) for name in quoted)]

    @property
    def provider_rejected_tools(self) -> bool:
        """Whether the first request got a 400 that names its tools."""
        if self.totals or self.lookups or kind_of(self._error, "model") != "model":
            return False
        return bool(_BLAMES_TOOLS.match(self._error))

    @property
    def could_not_start_server(self) -> bool:
        return bool(self.exit and not self._started and "required MCP servers failed" in self.exit.errors)

    def answer(self) -> str:
        if self.totals:
            if not self._text.strip():
                raise failure("Codex", "refusal", "the turn ended with no answer.")
            return self._text
        if self._error or not self.exit:
            raise self._failure(self._error or "the turn failed.")
        words = _last_words(self.exit)
        is_unexplained = kind_of(words, "setup") in ("setup", "outage")
        if not self._started and self.exit.code > 0 and is_unexplained:
            raise startup_failure(words)
        raise self._failure(words)

    def _failure(self, words: str) -> ReviewerError:
        # Codex passes on the body of a 400 as it is, and words every other failure itself.
        default: FailureKind = "model" if words.startswith("{") else "outage"
        kind = kind_of(words, default)
        if kind == "thread_gone" and not self._is_resumed:  # so a new thread would not help
            kind = "model"
        remedy = ""
        if kind == "auth" and "Missing environment variable" in words:
            remedy = "Set that variable."
        elif kind == "auth":
            remedy = login_remedy(self._program)
        retry_after = None
        if kind == "rate_limit" or _PASSING.search(words):
            retry_after = 0
        return failure("Codex", kind, words, remedy, retry_after=retry_after)


def _not_confined(action: str) -> ReviewerError:
    message = f"Codex let the model {action}, though that was switched off. A managed policy may keep it on."
    return ReviewerError("setup", message, "Update crossreview, or choose another reviewer with --reviewer.")


def login_remedy(program: Path) -> str:
    """A report is stored masked, which would spoil a path with a part that looks random."""
    if shutil.which("codex") == str(program) or mask_text(str(program)) != str(program):
        return "Run: codex login"
    return f"Run: {program} login"


def startup_failure(words: str) -> ReviewerError:
    remedy = "If that names your Codex configuration, correct it. Otherwise update crossreview and Codex."
    return failure("Codex", "setup", _without_warnings(words) or words, remedy)


def _names_option(name: str, key: str) -> bool:
    """Whether a name in one of Codex's complaints is this option, or a table or field of it."""
    return f"{key}.".startswith(f"{name}.") or name.startswith(f"{key}.")


def _last_words(exit: Exit) -> str:
    return _without_warnings(exit.errors) or f"ended with code {exit.code} and no answer."


def _without_warnings(errors: str) -> str:
    lines = [line for line in errors.splitlines() if not line.lower().startswith("warning:")]
    said = [line for line in lines if not _LOG_LINE.match(line)]
    return "\n".join(said or lines).strip()
