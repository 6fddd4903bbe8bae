"""What the engine asks of a backend."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, Protocol

from msgspec import Struct

from crossreview_hooks.errors import CrossreviewError
from crossreview_hooks.records import ReviewerInfo, Usage

FailureKind = Literal[
    "setup",  # not installed, too old, a missing extra, a safety option rejected
    "auth",
    "quota",
    "rate_limit",
    "model",  # the provider rejects the model, the effort or the request
    "outage",
    "timeout",
    "refusal",  # a refused or cut-off answer
    "thread_gone",  # the thread cannot be resumed; the caller starts a new one
    "cancelled",
]


class ReviewerError(CrossreviewError):
    """A call gave no answer. `message` is the cause in the reviewer's own words, with keys masked."""

    def __init__(self, kind: FailureKind, message: str, remedy: str = "") -> None:
        super().__init__(f"{message} {remedy}".strip())
        self.kind, self.message, self.remedy = kind, message, remedy


class Readiness(Struct, frozen=True):
    info: ReviewerInfo
    reads_files: bool = True  # False when the reviewer cannot be confined, and so gets no tools
    notice: str = ""  # for the report


class Call(Struct, frozen=True, kw_only=True):
    instructions: str
    prompt: str
    schema: dict[str, Any] | None  # None asks for plain text
    snapshot: Path | None  # None: no tools, an empty directory, and no thread kept
    timeout: float
    thread: str | None = None


class Answer(Struct, frozen=True, kw_only=True):
    text: str  # not yet validated
    thread: str | None
    usage: Usage  # of this call alone
    model: str | None = None


class Reviewer(Protocol):
    def prepare(self) -> Readiness:
        """Check the set-up without a model request. Raises ReviewerError. Safe to call again."""

    def ask(self, call: Call, cancel: threading.Event, progress: Callable[[str], None]) -> Answer:
        """Make one call, from any thread. It ends by `call.timeout`, or soon after `cancel` is set."""
