"""What an API reviewer can do: list, read and search the snapshot. Every result has a bound."""

import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import msgspec
import re2  # type: ignore[import-untyped]
from msgspec import Meta, Struct

MAX_RESULT_CHARS = 30_000
MAX_LINE_CHARS = 2_000
MAX_MATCH_CHARS = 300
MAX_FILE_BYTES = 16 * 1024 * 1024

_Path = Annotated[str, Meta(description="Relative to the root of the repository.")]


class _Refused(Exception):
    """The model is told why, and carries on."""


class Snapshot:
    def __init__(self, root: Path, stop: threading.Event) -> None:
        self.root, self.stop = root.resolve(), stop

    def locate(self, name: str) -> Path:
        path = (self.root / name).resolve()
        if not path.is_relative_to(self.root):
            raise _Refused("That path is outside the repository.")
        if not path.exists():
            raise _Refused(f"There is no {name}.")
        return path

    def read(self, path: Path) -> bytes:
        if not path.is_file():
            raise _Refused("That is not a file.")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise _Refused(f"The file is larger than {MAX_FILE_BYTES >> 20} MB.")
        data = path.read_bytes()
        if b"\0" in data[:8000]:
            raise _Refused("The file is binary.")
        return data

    def files(self, top: Path) -> Iterator[Path]:
        if top.is_file():
            yield top
        for directory, folders, names in os.walk(top):
            folders.sort()
            for name in sorted(names):
                if self.stop.is_set():
                    return
                if not (path := Path(directory, name)).is_symlink():
                    yield path


class ListFiles(Struct):
    """List one directory. A name that ends in a slash is a directory."""

    path: _Path = "."

    def run(self, snapshot: Snapshot) -> str:
        entries = sorted(snapshot.locate(self.path).iterdir())
        names = (entry.name + "/" * entry.is_dir() for entry in entries if not entry.is_symlink())
        return _bounded(names, "Use `search` to find the rest.") or "The directory is empty."


class ReadFile(Struct):
    """Read a text file, with line numbers."""

    path: _Path
    start_line: int = 1
    lines: int = 400

    def run(self, snapshot: Snapshot) -> str:
        lines = snapshot.read(snapshot.locate(self.path)).decode(errors="replace").removesuffix("\n").split("\n")
        skipped = max(self.start_line - 1, 0)
        chosen = islice(enumerate(lines, 1), skipped, skipped + max(self.lines, 1))
        numbered = (f"{number}\t{_clip(line, MAX_LINE_CHARS)}" for number, line in chosen)
        return f"{_bounded(numbered, 'Read on from a later `start_line`.')}\n[The file has {len(lines)} lines.]"


class Search(Struct):
    """Find the lines that match a regular expression."""

    pattern: Annotated[str, Meta(description="RE2 syntax. Start it with (?i) to ignore letter case.")]
    path: _Path = "."
    glob: Annotated[str, Meta(description="Only files whose name or path matches, such as *.py")] = "*"

    def run(self, snapshot: Snapshot) -> str:
        return _bounded(self._matches(snapshot), "Narrow the search with `path` or `glob`.") or "No line matches."

    def _matches(self, snapshot: Snapshot) -> Iterator[str]:
        # RE2 takes linear time. With `re`, a model's pattern could outlast the deadline and not be interrupted.
        options = re2.Options()
        options.log_errors, options.never_nl = False, True
        try:
            pattern = re2.compile(f"(?m){self.pattern}".encode(), options)
        except re2.error as error:
            raise _Refused(f"That is not a pattern: {os.fsdecode(error.args[0])}") from error
        glob = self.glob.replace("**/", "*") or "*"
        for path in snapshot.files(snapshot.locate(self.path)):
            name = path.relative_to(snapshot.root).as_posix()
            if fnmatchcase(name, glob) or fnmatchcase(path.name, glob):
                with suppress(_Refused):
                    yield from (f"{name}:{line}" for line in _matching_lines(pattern, snapshot.read(path)))


def _matching_lines(pattern: Any, data: bytes) -> Iterator[str]:
    data = data.replace(b"\r\n", b"\n").removesuffix(b"\n")
    number, position = 1, 0
    while position < len(data) and (match := pattern.search(data, position)):
        number += data.count(b"\n", position, match.start())
        start = max(data.rfind(b"\n", 0, match.start()) + 1, match.start() - MAX_MATCH_CHARS // 2)
        position = data.find(b"\n", match.start()) + 1 or len(data)
        yield f"{number}: {_clip(data[start:position].decode(errors='replace').rstrip(), MAX_MATCH_CHARS)}"
        number += 1


TOOLS: dict[str, type[ListFiles | ReadFile | Search]] = {
    "list_files": ListFiles,
    "read_file": ReadFile,
    "search": Search,
}


def describe(name: str) -> tuple[str, dict[str, Any]]:
    """A tool's description, and the JSON schema of its arguments."""
    (schema,) = msgspec.json.schema(TOOLS[name])["$defs"].values()
    return schema.pop("description"), schema


def run_tool(snapshot: Snapshot, name: str, arguments: str) -> str:
    if name not in TOOLS:
        return f"Error: the tools are {', '.join(TOOLS)}."
    try:
        tool: ListFiles | ReadFile | Search = msgspec.json.decode(arguments, type=TOOLS[name], strict=False)
        return tool.run(snapshot)
    except (_Refused, msgspec.MsgspecError, ValueError) as error:
        return f"Error: {error}"
    except OSError as error:
        return f"Error: {error.strerror}."  # without the path, which names the user's home


def _clip(line: str, limit: int) -> str:
    return line if len(line) <= limit else f"{line[:limit]} [cut]"


def _bounded(lines: Iterable[str], advice: str) -> str:
    kept, size = [], 0
    for line in lines:
        size += len(line) + 1
        if size > MAX_RESULT_CHARS:
            kept.append(f"[Cut here. {advice}]")
            break
        kept.append(line)
    return "\n".join(kept)
