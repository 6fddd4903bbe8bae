"""Follow the events of one `codex exec --json`, and say what came of it."""

import re
from collections.abc import Callable, Collection

import msgspec
from msgspec import Struct

from crossreview_hooks.records import Usage
from crossreview_hooks.reviewers.codex.options import CATALOG
from crossreview_hooks.reviewers.failures import failure, kind_of
from crossreview_hooks.reviewers.process import Exit
from crossreview_hooks.reviewers.protocol import ReviewerError
from crossreview_hooks.text import one_line

LOGIN = "Run: {codex} login"
# Codex retries these for seconds, to no end. A refused WebSocket is different: it then tries HTTP.
_HOPELESS = re.compile(r"unexpected status (401|40[0234](?!.*url: wss?:))", re.DOTALL)


class _Message(Struct):
    message: str = ""


class _Item(_Message):
    type: str = ""
    text: str = ""
    phase: str | None = None
    command: str = ""


class _Tokens(Struct):
    input_tokens: int = 0
    cached_input_tokens: int = 0
    output_tokens: int = 0


class _Event(_Message):
    type: str = ""
    thread_id: str | None = None
    item: _Item | None = None
    error: _Message | None = None
    usage: _Tokens | None = None


class Turn:
    def __init__(self, thread: str | None, required: Collection[str], progress: Callable[[str], None], codex: str):
        """`thread` is the one being resumed. `required` are the options that Codex may not ignore."""
        self.thread = thread
        self.totals: Usage | None = None  # of the whole thread, once the turn completes
        self._started = False
        self._required, self._progress, self._login = required, progress, LOGIN.format(codex=codex)
        self._text = self._error = ""

    def read(self, line: bytes) -> None:
        """Raises as soon as the turn cannot succeed."""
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
            self.totals = Usage(1, *msgspec.structs.astuple(event.usage or _Tokens()))
        elif event.type == "turn.failed":
            self._error = event.error.message if event.error else self._error
        elif event.type == "error":
            self._error = event.message
            if _HOPELESS.search(event.message):
                raise self._failure(
                    re.sub(r"^Reconnecting\.+ \d+/\d+ \((.*)\)$", r"\1", event.message, flags=re.DOTALL)
                )
            if event.message.startswith("Reconnecting"):
                self._progress("reconnecting")
        elif event.item:
            self._read_item(event.type, event.item)

    def _read_item(self, stage: str, item: _Item) -> None:
        if item.type == "agent_message" and stage == "item.completed":
            self._text = item.text if item.phase in (None, "final_answer") else ""
        elif item.type == "command_execution" and stage == "item.started":
            command = re.sub(r"^\S+ -l?c ", "", item.command).strip("'\"")
            self._progress(f"running {one_line(command)}")
        elif item.type == "error":
            ignored = re.findall(r"session-flags: `([^`]+)` is ignored", item.message)
            if any(_names_option(name, key) for name in ignored for key in self._required):
                raise startup_failure(item.message)

    def rejected_options(self, exit: Exit, options: Collection[str]) -> list[str]:
        """Those of `options` that are blamed for the failure."""
        if self._started:
            # Our catalogue chooses the tools, so a 400 that names one is its fault.
            blames_tools = not self.totals and re.match(r"\{.*(\btools?\b|exec_command)", self._error, re.I | re.S)
            return [CATALOG] if blames_tools and CATALOG in options else []
        words = _last_words(exit)
        quoted = re.findall(r"`([\w.]+)`", words)
        return [key for key in options if key in words or any(_names_option(name, key) for name in quoted)]

    def answer(self, exit: Exit) -> str:
        if exit.code == 0 and self.totals:
            if not self._text.strip():
                raise failure("Codex", "refusal", "the turn ended with no answer.")
            return self._text
        if self._error:
            raise self._failure(self._error)
        words = _last_words(exit)
        if not self._started and exit.code > 0 and kind_of(words, "setup") in ("setup", "outage"):
            raise startup_failure(words)
        raise self._failure(words)

    def _failure(self, words: str) -> ReviewerError:
        # Codex passes on the body of a 400 as it is, and words every other failure itself.
        kind = kind_of(words, "model" if words.startswith("{") else "outage")
        login = "Set that variable." if "Missing environment variable" in words else self._login
        return failure("Codex", kind, words, login=login)


def _names_option(name: str, key: str) -> bool:
    """Whether a name in one of Codex's complaints is this option, or a table or field of it."""
    return f"{key}.".startswith(f"{name}.") or name.startswith(f"{key}.")


def _last_words(exit: Exit) -> str:
    return _without_warnings(exit.errors) or f"ended with code {exit.code} and no answer."


def startup_failure(words: str) -> ReviewerError:
    remedy = "If that names your Codex configuration, correct it. Otherwise update crossreview and Codex."
    return ReviewerError("setup", failure("Codex", "setup", _without_warnings(words) or words).message, remedy)


def _without_warnings(errors: str) -> str:
    lines = [line for line in errors.splitlines() if not line.lower().startswith("warning:")]
    return "\n".join([line for line in lines if not re.match(r"\d{4}-\d\d-\d\dT", line)] or lines).strip()
