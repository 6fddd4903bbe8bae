"""The three tools that every reviewer gets: `read`, `search` and `list`. Each result, and their sum, has a bound.

A tool's docstring is its description, and goes with every request. So it is short.
"""

import posixpath
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from crossreview_hooks.errors import CrossreviewError
from crossreview_hooks.privacy.mask import mask_text
from crossreview_hooks.text import one_line, plural
from crossreview_hooks.view import globs
from crossreview_hooks.view.search import Padding, SearchHit
from crossreview_hooks.view.view import Side, View

# For one call to a reviewer.
MAX_LOOKUPS = 100
MAX_TOTAL_BYTES = 300_000
# For one result. Codex cuts the middle out of anything over 40 kB.
MAX_RESULT_BYTES = 30_000
MAX_MATCHES = 100
SEARCH_SECONDS = 30

_DEFAULT_LINES = 400
_MAX_CONTEXT = 20
_LINE_CHARS = 2000
_MATCH_CHARS = 300
_NO_FILE = "There is no such file in that version, or it is withheld, binary or too large."
_NO_MORE = "You have looked up as much as one review may. Give your final answer now."


class _MistakeError(Exception):
    """The model is told, and carries on."""


class Read(Struct):
    """Read a file, with line numbers. `before` is its version before the change."""

    path: str
    start_line: int = 1
    end_line: int = 0
    column: int = 1
    version: Side = "after"

    def doing(self) -> str:
        return f"reading {self.path}"

    def run(self, view: View) -> str:
        text = view.text(_in_tree(view, self.path, self.version), self.version)
        if text is None:
            raise _MistakeError(_NO_FILE)
        if not text:
            return "[The file is empty.]"
        lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
        first = max(self.start_line, 1)
        last = self.end_line
        if last < first:
            last = first + _DEFAULT_LINES - 1
        chosen = lines[first - 1 : last]
        numbered = (f"{number}\t{self._part_of(line)}" for number, line in enumerate(chosen, first))
        rows = _bounded(numbered, "Read on from a later start_line.")
        if len(chosen) < len(lines):
            rows.append(f"[The file has {plural(len(lines), 'line')}.]")
        return "\n".join(rows)

    def _part_of(self, line: str) -> str:
        start = max(self.column, 1) - 1
        end = start + _LINE_CHARS
        if len(line) <= end:
            return line[start:]
        return f"{line[start:end]} [cut: read on with column {end + 1}]"


class Search(Struct):
    """Find lines by RE2 pattern. `path` is a file, directory or glob; `context` adds lines around each."""

    pattern: str
    path: str = ""
    context: int = 0
    version: Side = "after"

    def doing(self) -> str:
        return f"searching for {self.pattern}"

    def run(self, view: View) -> str:
        end = time.monotonic() + SEARCH_SECONDS

        def out_of_time() -> bool:
            return time.monotonic() > end

        under, paths = self._selection(view)
        padding = Padding()
        hits = view.search(
            self.pattern,
            under,
            self.version,
            context=min(max(self.context, 0), _MAX_CONTEXT),
            where=paths.__contains__,
            stop=out_of_time,
            padding=padding,
        )
        rows = _bounded(_rows_of(hits), "Narrow the search.")
        padding.wait()
        if not rows:
            rows.append("No line matches.")
            if "\n" in self.pattern or "\\n" in self.pattern:
                rows.append("[A match cannot span lines.]")
        if out_of_time():
            rows.append("[The search ran out of time before it had read every file. Narrow it with `path`.]")
        large = [_shown_path(path) for path in view.too_large(under, self.version) if path in paths]
        if large:
            names = _clipped(", ".join(large), _MATCH_CHARS)
            rows.append(f"[Not searched, for their size: {plural(len(large), 'file')} ({names}).]")
        absent = view.not_downloaded(self.version)
        if absent:
            rows.append(f"[Not searched: {plural(absent, 'file')} that this clone lacks. `read` downloads one.]")
        return "\n".join(rows)

    def _selection(self, view: View) -> tuple[str, set[str]]:
        """A directory that holds the files to search, and their paths. No match must never mean no file."""
        path = _in_tree(view, self.path, self.version)
        paths = view.paths(path, self.version)
        if paths == [path] and view.text(path, self.version) is None:
            raise _MistakeError(_NO_FILE)
        if paths:
            return path, set(paths)
        selected = globs.select(path, view.paths(side=self.version))
        if not selected:
            raise _MistakeError("`path` selects no file in that version, so nothing was searched.")
        return "", selected


class List(Struct):
    """List a directory."""

    path: str = ""
    version: Side = "after"

    def doing(self) -> str:
        return f"listing {self.path or '.'}"

    def run(self, view: View) -> str:
        names = view.names(_in_tree(view, self.path, self.version), self.version)
        if not names:
            raise _MistakeError("There is no such directory.")
        return "\n".join(_bounded(map(_shown_path, names), "Search with a glob for the rest."))


TOOLS: dict[str, type[Read | Search | List]] = {"read": Read, "search": Search, "list": List}


class Definition(NamedTuple):
    name: str
    description: str
    parameters: dict[str, Any]  # a JSON schema


def definitions() -> list[Definition]:
    found = []
    for name, tool in TOOLS.items():
        (schema,) = msgspec.json.schema(tool)["$defs"].values()
        properties = {}
        for argument, node in schema["properties"].items():
            node.pop("default", None)
            properties[argument] = {"type": "string"} | node  # Gemini wants a type on a choice too
        parameters = {"type": "object", "properties": properties, "required": schema["required"]}
        found.append(Definition(name, schema["description"], parameters))
    return found


class ToolResult(NamedTuple):
    text: str
    failed: bool = False


class Toolbox:
    """The tools as one call to a reviewer has them. It shows each look-up as progress, and counts them."""

    def __init__(self, view: View, progress: Callable[[str], None]) -> None:
        self._view = view
        self._progress = progress
        self._lock = threading.Lock()
        self._bytes = 0
        self.lookups = 0
        self.answered = 0  # the look-ups that did not fail
        self.not_searched = 0  # files that a partial clone lacked

    @property
    def is_spent(self) -> bool:
        return self.lookups >= MAX_LOOKUPS or self._bytes >= MAX_TOTAL_BYTES

    def use(self, name: str, arguments: dict[str, Any]) -> ToolResult:
        with self._lock:
            was_spent = self.is_spent
            self.lookups += 1
            if was_spent:
                return ToolResult(f"Error: {_NO_MORE}", failed=True)
            try:
                text = self._run(name, arguments)
            except (_MistakeError, ValueError) as error:
                return ToolResult(f"Error: {_clipped(one_line(str(error)), _MATCH_CHARS)}", failed=True)
            except (CrossreviewError, OSError) as error:
                # Only the user hears why, since git's words can name their directories and remotes.
                self._progress(f"a look-up failed: {one_line(mask_text(str(error)))}")
                return ToolResult("Error: That could not be read.", failed=True)
            self.answered += 1
            self._bytes += _size(text)
            return ToolResult(text)

    def _run(self, name: str, arguments: dict[str, Any]) -> str:
        if name not in TOOLS:
            raise _MistakeError(f"The tools are {', '.join(TOOLS)}.")
        given = {key: value for key, value in arguments.items() if value is not None}
        tool: Read | Search | List = msgspec.convert(given, TOOLS[name], strict=False)
        self._progress(_clipped(one_line(mask_text(tool.doing())), _MATCH_CHARS))
        text = tool.run(self._view)
        if isinstance(tool, Search):
            self.not_searched = self._view.not_downloaded(tool.version)
        unknown = _clipped(one_line(", ".join(key for key in given if key not in tool.__struct_fields__)), _MATCH_CHARS)
        if unknown:
            text += f"\n[Ignored: {unknown}. `{name}` takes {', '.join(tool.__struct_fields__)}.]"
        return text


def _shown_path(path: str) -> str:
    """A file's name can be a secret too."""
    return one_line(globs.masked_path(path))


def _in_tree(view: View, path: str, side: Side = "after") -> str:
    """The path as git spells it. The root is the empty string."""
    normal = posixpath.normpath(path)
    if normal in (".", "/"):
        return ""
    if normal.startswith("/") or normal.split("/")[0] == "..":
        raise _MistakeError("That path is outside the repository. Paths are relative to its root.")
    real = ""
    for name in normal.split("/"):
        if "[MASKED:" in name:
            name = _real_name(view.names(real, side), name)
        real = posixpath.join(real, name)
    return real


def _real_name(names: Iterable[str], masked: str) -> str:
    for name in names:
        if mask_text(name.removesuffix("/")) == masked:
            return name.removesuffix("/")
    return masked


def _rows_of(hits: Iterable[SearchHit]) -> Iterator[str]:
    """As grep prints them: a colon marks a match, and a dash a line around one."""
    for count, hit in enumerate(hits):
        if count == MAX_MATCHES:
            yield f"[Only the first {MAX_MATCHES} matches are shown. Narrow the search.]"
            return
        path = _shown_path(hit.path)
        for number, line in enumerate(hit.above, hit.number - len(hit.above)):
            yield f"{path}-{number}- {_clipped(line, _MATCH_CHARS)}"
        start = 0
        if len(hit.line) > _MATCH_CHARS:
            start = max(hit.column - _MATCH_CHARS // 2, 0)
        yield f"{path}:{hit.number}: {_clipped(hit.line[start:], _MATCH_CHARS)}"
        for number, line in enumerate(hit.below, hit.number + 1):
            yield f"{path}-{number}- {_clipped(line, _MATCH_CHARS)}"


def _bounded(rows: Iterable[str], advice: str) -> list[str]:
    kept = []
    size = 0
    for row in rows:
        size += _size(row) + 1
        if size > MAX_RESULT_BYTES:
            kept.append(f"[Cut here. {advice}]")
            break
        kept.append(row)
    return kept


def _clipped(line: str, limit: int) -> str:
    if len(line) <= limit:
        return line
    return f"{line[:limit]} [cut]"


def _size(text: str) -> int:
    return len(text.encode())
