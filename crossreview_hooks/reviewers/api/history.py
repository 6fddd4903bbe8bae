"""Threads. These APIs keep none, so the messages are kept in the user's cache."""

import re
import time
import uuid
from contextlib import suppress

from pydantic_ai.messages import ModelMessage, ModelMessagesTypeAdapter

from crossreview_hooks.files import cache_dir, write_atomic
from crossreview_hooks.reviewers.protocol import ReviewerError
from crossreview_hooks.text import digest

KEEP_SECONDS = 14 * 24 * 3600


class History:
    """Every answer is a new thread, so a failed call spoils none, and two calls can continue the same one."""

    def __init__(self, *owner: str) -> None:
        self.owner = digest(*owner)[:12]  # what one endpoint was told is never sent to another

    def load(self, thread: str) -> list[ModelMessage]:
        if re.fullmatch(rf"{self.owner}-[0-9a-f]{{32}}", thread):
            with suppress(OSError, ValueError):
                return ModelMessagesTypeAdapter.validate_json((cache_dir("threads") / thread).read_bytes())
        raise ReviewerError("thread_gone", "The earlier conversation is no longer kept.")

    def save(self, messages: list[ModelMessage]) -> str | None:
        """None if the cache cannot be written: that costs the next round its context, but not this one its answer."""
        thread = f"{self.owner}-{uuid.uuid4().hex}"
        try:
            directory = cache_dir("threads")
            for path in directory.iterdir():
                with suppress(FileNotFoundError):
                    if path.stat().st_mtime < time.time() - KEEP_SECONDS:
                        path.unlink()
            write_atomic(directory / thread, ModelMessagesTypeAdapter.dump_json(messages))
        except OSError:
            return None
        return thread
