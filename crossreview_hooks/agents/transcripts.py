"""Find and read the transcript of Codex or Claude Code. Only an id that came with a call identifies one.

Neither format is stable, so what is unknown is passed over.
"""

import json
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, Literal, NamedTuple

from crossreview_hooks.regex import Regex
from crossreview_hooks.reviewers.environment import claude_home, codex_home

MAX_LINE_BYTES = 4 * 1024 * 1024
CLAUDE_LAG_SECONDS = 3.0  # Claude Code writes its messages a moment after it calls a tool
_BLOCK_BYTES = 256 * 1024
_RECENT_SESSIONS = 20
_RECENT_LINES = 100
_CLAUDE_NAME_CHARS = 200  # a longer directory name is cut, and given a hash
_NOT_IN_CLAUDES_NAMES = Regex("[^A-Za-z0-9]")
_ID = Regex(r"[\w-]{8,200}")

_TEXT_PARTS = ("text", "input_text", "output_text")
_MEDIA_PARTS = ("image", "input_image", "input_audio", "document", "input_file")


class Message(NamedTuple):
    kind: Literal["user", "assistant", "tool call", "tool result"]
    text: str
    call: str = ""  # the id that joins a result to its call


def find_transcript(meta: Mapping[str, Any], root: Path) -> Path | None:
    """`meta` is the `_meta` of the MCP request, and `root` the project."""
    with suppress(OSError):
        thread = codex_thread(meta)
        if thread:
            return _codex_transcript(thread, root)
        call = meta.get("claudecode/toolUseId")
        if _is_id(call):
            return _claude_transcript(str(call), root)
    return None


def codex_thread(meta: Mapping[str, Any]) -> str | None:
    turn = meta.get("x-codex-turn-metadata")
    thread = meta.get("threadId")
    if not thread and isinstance(turn, dict):
        thread = turn.get("thread_id") or turn.get("session_id")
    if _is_id(thread):
        return str(thread)
    return None


def lines_backwards(path: Path) -> Iterator[bytes | None]:
    """The lines of a file of any size, last first. None stands for one too long to hold."""
    with path.open("rb") as stream:
        end = position = stream.seek(0, os.SEEK_END)

        def line_from(start: int) -> bytes | None:
            if end - start > MAX_LINE_BYTES:
                return None
            stream.seek(start)
            return stream.read(end - start)

        while position:
            size = min(position, _BLOCK_BYTES)
            position -= size
            stream.seek(position)
            block = stream.read(size)
            newline = block.rfind(b"\n")
            while newline >= 0:
                yield line_from(position + newline + 1)
                end = position + newline
                newline = block.rfind(b"\n", 0, newline)
        yield line_from(0)


def parse_line(line: bytes) -> list[Message]:
    try:
        row = json.loads(line.decode("utf-8-sig", errors="replace"))
        if row["type"] == "response_item":
            messages = list(_codex_messages(row["payload"]))
        else:
            messages = list(_claude_messages(row["type"], row["message"]["content"]))
    except (ValueError, LookupError, TypeError, RecursionError):
        return []
    return [message for message in messages if message.text.strip() or message.call]


def last_answer(path: Path) -> str:
    """What the agent said last, unless the person has spoken since."""
    with suppress(OSError, ValueError):  # ValueError: no file can have such a name
        for line in _recent_lines(path):
            for message in parse_line(line):
                if message.kind == "user":
                    return ""
                if message.kind == "assistant":
                    return message.text
    return ""


def _recent_lines(path: Path) -> Iterator[bytes]:
    return filter(None, islice(lines_backwards(path), _RECENT_LINES))


def _is_id(value: object) -> bool:
    return isinstance(value, str) and bool(_ID.fullmatch(value))


def _codex_transcript(thread: str, root: Path) -> Path | None:
    for path in codex_home().glob(f"sessions/*/*/*/rollout-*-{thread}.jsonl"):
        # A thread that began in another project and was resumed here holds that project's code.
        with path.open("rb") as stream, suppress(ValueError, LookupError, TypeError):
            started_in = Path(json.loads(stream.readline(MAX_LINE_BYTES))["payload"]["cwd"])
            if started_in.is_absolute() and started_in.resolve().is_relative_to(root):
                return path
    return None


def _claude_transcript(call: str, root: Path) -> Path | None:
    """The session id in the server's environment is the one at its start, which `/clear` leaves behind."""
    deadline = time.monotonic() + CLAUDE_LAG_SECONDS
    announced = None
    while True:
        for path in _claude_sessions(root):
            for line in _recent_lines(path):
                if f'"{call}"'.encode() in line:
                    if b'"tool_use"' in line:
                        return path
                    announced = path
        if time.monotonic() >= deadline:
            return announced
        time.sleep(0.1)


def _claude_sessions(root: Path) -> list[Path]:
    projects = claude_home() / "projects"
    paths = []
    for directory in {root, Path.cwd()}:
        name = _NOT_IN_CLAUDES_NAMES.sub("-", str(directory))
        if len(name) > _CLAUDE_NAME_CHARS:
            name = f"{name[:_CLAUDE_NAME_CHARS]}*"
        paths += [*projects.glob(f"{name}/*.jsonl"), *projects.glob(f"{name}/*/subagents/*.jsonl")]
    return sorted(paths, key=lambda path: path.stat().st_mtime, reverse=True)[:_RECENT_SESSIONS]


def _codex_messages(item: dict[str, Any]) -> Iterator[Message]:
    match item["type"]:
        case "message" if item["role"] in ("user", "assistant"):
            yield Message(item["role"], _plain(item["content"], unwrap=False))
        case "function_call":
            yield Message("tool call", f"{item['name']}\n{_plain(item['arguments'])}", str(item["call_id"]))
        case "custom_tool_call":
            yield Message("tool call", f"{item['name']}\n{_plain(item['input'])}", str(item["call_id"]))
        case "function_call_output" | "custom_tool_call_output":
            yield Message("tool result", _plain(item["output"]), str(item["call_id"]))


def _claude_messages(role: Any, content: Any) -> Iterator[Message]:
    if role not in ("user", "assistant"):
        return
    if isinstance(content, str):
        content = [{"type": "text", "text": content}]
    for block in content:
        match block["type"]:
            case "text":
                yield Message(role, str(block["text"]))
            case "tool_use":
                yield Message("tool call", f"{block['name']}\n{_plain(block['input'])}", str(block["id"]))
            case "tool_result":
                yield Message("tool result", _plain(block.get("content", "")), str(block["tool_use_id"]))


def _plain(value: Any, *, unwrap: bool = True) -> str:
    """As text, with JSON inside strings undone: its escapes would hide a secret from the scanner."""
    if isinstance(value, str):
        if unwrap and value.startswith('{"'):
            with suppress(ValueError):
                return _plain(json.loads(value))
        return value
    if isinstance(value, list):
        return "\n".join(_plain(item, unwrap=unwrap) for item in value)
    if not isinstance(value, dict):
        return json.dumps(value)
    if value.get("type") in _TEXT_PARTS and "text" in value:
        return _plain(value["text"], unwrap=unwrap)
    if value.get("type") in _MEDIA_PARTS:
        return "[an attachment, left out]"
    return "\n".join(f'"{key}": "{_plain(item)}"' for key, item in value.items())
