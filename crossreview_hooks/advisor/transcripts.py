"""Find the transcript of the agent that is calling. Only an id that came with the call identifies one."""

import json
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from crossreview_hooks.regex import Regex
from crossreview_hooks.reviewers.environment import codex_home

MAX_LINE_BYTES = 4 * 1024 * 1024
CLAUDE_LAG_SECONDS = 3.0  # Claude Code writes its messages a moment after it calls a tool
_BLOCK_BYTES = 256 * 1024
_RECENT_SESSIONS, _RECENT_LINES = 20, 100
_CLAUDE_NAME_CHARS = 200  # a longer directory name is cut, and given a hash
_NOT_IN_CLAUDES_NAMES = Regex("[^A-Za-z0-9]")
_ID = Regex(r"[\w-]{8,200}")


def find_transcript(meta: Mapping[str, Any], root: Path) -> Path | None:
    """`meta` is the `_meta` of the MCP request, and `root` the project."""
    with suppress(OSError):
        if thread := codex_thread(meta):
            return _codex(thread, root)
        if _is_id(call := meta.get("claudecode/toolUseId")):
            return _claude(str(call), root)
    return None


def codex_thread(meta: Mapping[str, Any]) -> str | None:
    turn = meta.get("x-codex-turn-metadata")
    thread = meta.get("threadId") or (isinstance(turn, dict) and (turn.get("thread_id") or turn.get("session_id")))
    return str(thread) if _is_id(thread) else None


def lines_backwards(path: Path) -> Iterator[bytes | None]:
    """The lines of a file of any size, last first. None stands for one too long to hold."""
    with path.open("rb") as stream:
        end = position = stream.seek(0, os.SEEK_END)

        def line_from(start: int) -> bytes | None:
            return os.pread(stream.fileno(), end - start, start) if end - start <= MAX_LINE_BYTES else None

        while position:
            size = min(position, _BLOCK_BYTES)
            position -= size
            block = os.pread(stream.fileno(), size, position)
            while (size := block.rfind(b"\n", 0, size)) >= 0:
                yield line_from(position + size + 1)
                end = position + size
        yield line_from(0)


def _is_id(value: object) -> bool:
    return isinstance(value, str) and bool(_ID.fullmatch(value))


def _codex(thread: str, root: Path) -> Path | None:
    for path in codex_home().glob(f"sessions/*/*/*/rollout-*-{thread}.jsonl"):
        # A thread that began in another project and was resumed here holds that project's code.
        with path.open("rb") as stream, suppress(ValueError, LookupError, TypeError):
            started_in = Path(json.loads(stream.readline(MAX_LINE_BYTES))["payload"]["cwd"])
            if started_in.is_absolute() and started_in.resolve().is_relative_to(root):
                return path
    return None


def _claude(call: str, root: Path) -> Path | None:
    """The session id in the server's environment is the one at its start, which `/clear` leaves behind."""
    deadline = time.monotonic() + CLAUDE_LAG_SECONDS
    announced = None
    while True:
        for path in _claude_sessions(root):
            for line in filter(None, islice(lines_backwards(path), _RECENT_LINES)):
                if f'"{call}"'.encode() in line:
                    if b'"tool_use"' in line:
                        return path
                    announced = path
        if time.monotonic() >= deadline:
            return announced
        time.sleep(0.1)


def _claude_sessions(root: Path) -> list[Path]:
    projects = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude") / "projects"
    paths = []
    for directory in {root, Path.cwd()}:
        name = _NOT_IN_CLAUDES_NAMES.sub("-", str(directory))
        if len(name) > _CLAUDE_NAME_CHARS:
            name = f"{name[:_CLAUDE_NAME_CHARS]}*"
        paths += [*projects.glob(f"{name}/*.jsonl"), *projects.glob(f"{name}/*/subagents/*.jsonl")]
    return sorted(paths, key=lambda path: path.stat().st_mtime, reverse=True)[:_RECENT_SESSIONS]
