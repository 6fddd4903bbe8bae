"""Read from a thread's transcript what no event says. The format is not promised, so any of it may be unknown."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple
from uuid import UUID

import msgspec
from msgspec import Struct

from crossreview_hooks.records import Usage
from crossreview_hooks.regex import Regex
from crossreview_hooks.reviewers.truncation import all_tokens, text_of

_ID_CHARS = 36
_MODEL = Regex(rb'"model":"([^"]+)"')
_EFFORT = Regex(rb'"effort":"(\w+)"')
_FLAG = Regex(rb'"codex_error_info":"(?:\w*policy\w*|invalid_prompt)"')


class Exchange(NamedTuple):
    """One request, with the results of the tools that its response called."""

    tokens_read: int
    results: list[str]


class Transcript(Struct, frozen=True):
    """All but its size is about the last turn."""

    size: int | None = None
    model: str | None = None
    effort: str | None = None
    flagged: bool = False
    compacted: bool = False  # Codex shortened the conversation itself
    lines: list[bytes] = []

    def exchanges(self) -> list[Exchange]:
        """A response's calls come before its count. Their results may come on either side of it."""
        calls: list[str] = []
        results = {}
        counted: dict[int, tuple[int, list[str]]] = {}  # by the running total, since a count can be repeated
        for payload in self._payloads():
            match payload:
                case {"call_id": str(call), "output": output}:
                    results[call] = text_of(output)
                case {"type": "function_call" | "custom_tool_call", "call_id": str(call)}:
                    calls.append(call)
                case {
                    "info": {
                        "total_token_usage": {"input_tokens": int(total)},
                        "last_token_usage": {"input_tokens": int(sent), "cached_input_tokens": int(cached)},
                    }
                } if total not in counted:
                    counted[total] = (all_tokens(sent, cached), calls)
                    calls = []
        return [Exchange(tokens, [results.get(call, "") for call in made]) for tokens, made in counted.values()]

    def outcome(self) -> tuple[str, Usage]:
        """The last message of a thread of one turn, and its usage, which has no call if it is unknown."""
        text = ""
        tokens = None
        lookups = 0
        for payload in self._payloads():
            match payload:
                case {"type": "message", "role": "assistant", "content": content}:
                    text = text_of(content)
                case {"type": "function_call" | "custom_tool_call"}:
                    lookups += 1
                case {
                    "info": {
                        "total_token_usage": {
                            "input_tokens": int(sent),
                            "cached_input_tokens": int(cached),
                            "output_tokens": int(received),
                        }
                    }
                }:
                    tokens = (sent, cached, received)
        if not tokens:
            return text, Usage()
        return text, Usage(1, *tokens, lookups=lookups)

    def _payloads(self) -> Iterator[Any]:
        for line in self.lines:
            with suppress(ValueError, KeyError, TypeError):
                yield msgspec.json.decode(line)["payload"]


def read_transcript(thread: str | None, home: Path) -> Transcript:
    with suppress(OSError, ValueError, OverflowError):
        for path in home.glob(f"sessions/{_day_of(thread):%Y/%m/%d}/*{thread}.jsonl"):
            data = path.read_bytes()
            last_turn = data.rpartition(b'"type":"turn_context"')[2]
            context, *lines = last_turn.split(b"\n")
            model = _MODEL.search(context)
            effort = _EFFORT.search(context)
            return Transcript(
                size=len(data),
                model=model[1].decode() if model else None,
                effort=effort[1].decode() if effort else None,
                flagged=bool(_FLAG.search(last_turn)),
                compacted=b'"type":"compacted"' in last_turn,
                lines=lines,
            )
    return Transcript()


def read_transcript_of_helper(parent: str | None, home: Path) -> Transcript:
    """That of the thread which another has started to do its work, as `codex review` does."""
    with suppress(OSError, ValueError, OverflowError):
        for day in {_day_of(parent), date.today()}:
            for path in home.glob(f"sessions/{day:%Y/%m/%d}/*.jsonl"):
                with path.open("rb") as lines:
                    if f'"parent_thread_id":"{parent}"'.encode() in lines.readline():
                        return read_transcript(path.stem[-_ID_CHARS:], home)
    return Transcript()


def _day_of(thread: str | None) -> date:
    return date.fromtimestamp((UUID(thread or "").int >> 80) / 1000)  # the id starts with its time
