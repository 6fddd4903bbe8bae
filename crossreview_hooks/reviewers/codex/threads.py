"""What we carry from one round of a Codex thread to the next."""

import re
from contextlib import suppress
from datetime import date
from pathlib import Path
from uuid import UUID

import msgspec
from msgspec import Struct

from crossreview_hooks.records import Usage
from crossreview_hooks.reviewers.protocol import ReviewerError


class Thread(Struct, frozen=True, array_like=True):
    id: UUID  # given any other id, Codex silently starts a new thread
    totals: Usage  # Codex reports usage for the whole thread
    size: int | None  # of its transcript, which grows if anyone else continues it

    def encode(self) -> str:
        return msgspec.json.encode(self).decode()


def resumable(token: str, home: Path) -> Thread:
    try:
        thread = msgspec.json.decode(token, type=Thread)
    except ValueError:
        raise ReviewerError("thread_gone", "The earlier thread is not one of Codex's.") from None
    size, _ = read_transcript(thread.id, home)
    if size and thread.size and size != thread.size:
        raise ReviewerError("thread_gone", "The Codex thread has moved on since that review.")
    return thread


def read_transcript(thread: UUID, home: Path) -> tuple[int | None, str | None]:
    """Its size and its latest model, which no event names. The format is not promised, so either may be unknown."""
    with suppress(OSError, ValueError, OverflowError):
        day = date.fromtimestamp((thread.int >> 80) / 1000)  # the id starts with its time
        for path in home.glob(f"sessions/{day:%Y/%m/%d}/*{thread}.jsonl"):
            data = path.read_bytes()
            models = re.findall(rb'"type":"turn_context".*?"model":"([^"]+)"', data)
            return len(data), models[-1].decode() if models else None
    return None, None


def spent(totals: Usage, earlier: Thread | None) -> Usage:
    before = earlier.totals if earlier and earlier.totals.input_tokens <= totals.input_tokens else Usage()
    return Usage(
        calls=1,
        input_tokens=totals.input_tokens - before.input_tokens,
        cached_input_tokens=max(0, totals.cached_input_tokens - before.cached_input_tokens),
        output_tokens=max(0, totals.output_tokens - before.output_tokens),
    )
