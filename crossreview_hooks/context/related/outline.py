"""Where a file's functions, types and constants begin and end: by the parser where it can say, else by layout."""

import json
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from crossreview_hooks.context.related import parser
from crossreview_hooks.context.related.syntax import (
    defined_name,
    find_name,
    indent_of,
    is_comment,
    is_decorator,
    suffix_of,
)
from crossreview_hooks.errors import CrossreviewError
from crossreview_hooks.system.child import Finished, run_child

_LARGEST_PARSED = 1_000_000  # characters
_LONGEST_LINE = 1000  # beyond this it is data, or minified
_HEAD_CHARS = 5000
_DEEPEST = 20  # levels of indentation
_LONGEST_PREAMBLE = 12  # lines of comments and decorators
_MOST_HITS = 100  # of one name in one file
_CLOSINGS = ("}", ")", "]", "</")
_CLOSING_WORDS = ("end", "end;", "fi", "done")


class Block(NamedTuple):
    name: str  # empty for a callback
    first: int  # lines count from 1
    last: int
    is_function: bool

    @property
    def lines(self) -> range:
        return range(self.first, self.last + 1)

    def within(self, numbers: range) -> range:
        return range(max(numbers.start, self.first), min(numbers.stop, self.last + 1))


class Source:
    """A file's masked text. It remembers its answers, since a diff asks the same things many times."""

    def __init__(self, path: str, text: str, parsed: Sequence[Block] = ()) -> None:
        self.path = path
        self.text = text
        self._parsed = parsed  # the outermost first. Empty if the parser does not know the language, or gave up.
        self._functions_at: dict[int, list[Block]] = {}
        self._definitions: dict[str, list[Block]] = {}
        self._blocks_by_layout: dict[int, Block] = {}

    @cached_property
    def head(self) -> str:
        """Enough to hold its imports."""
        return self.text[:_HEAD_CHARS]

    @cached_property
    def lines(self) -> list[str]:
        return self.text.replace("\r\n", "\n").removesuffix("\n").split("\n")

    def line(self, number: int) -> str:
        return self.lines[number - 1]

    def around(self, number: int, reach: int) -> range:
        return range(max(number - reach, 1), min(number + reach, len(self.lines)) + 1)

    def lines_with(self, name: str) -> list[int]:
        """The lines of code that have the name."""
        numbers: list[int] = []
        number = 1
        counted_to = 0
        position = find_name(self.text, name)
        while position >= 0 and len(numbers) < _MOST_HITS:
            number += self.text.count("\n", counted_to, position)
            if len(self.line(number)) <= _LONGEST_LINE and not is_comment(self.line(number), self.path):
                numbers.append(number)
            counted_to = self.text.find("\n", position)
            if counted_to < 0:
                break
            position = find_name(self.text, name, counted_to)
        return numbers

    def functions_around(self, number: int) -> list[Block]:
        """The innermost first."""
        if number not in self._functions_at:
            blocks = self._parsed_around(number) or self._around_by_layout(number)
            self._functions_at[number] = [block for block in blocks if block.is_function]
        return self._functions_at[number]

    def function_decorated_at(self, number: int) -> Block | None:
        """The function below the decorators that begin at a line. If there are none, the one that begins there."""
        for below in range(number, min(number + _LONGEST_PREAMBLE, len(self.lines)) + 1):
            line = self.line(below)
            functions = self.functions_around(below)
            if functions and functions[0].name and functions[0].first >= number:
                return functions[0]
            if line.strip() and not (self.is_in_decorator(below) or line.lstrip().startswith(_CLOSINGS)):
                break
        return None

    def is_in_decorator(self, number: int) -> bool:
        return any(is_decorator(self.line(opener)) for opener in self.openers(number))

    def openers(self, number: int) -> tuple[int, ...]:
        """The line itself, and those that it is indented under, the nearest first."""
        return self._openers[number - 1]

    def definitions_of(self, name: str) -> list[Block]:
        if name not in self._definitions:
            blocks = [block for block in self._parsed if block.name == name]
            self._definitions[name] = blocks or self._definitions_by_layout(name)
        return self._definitions[name]

    def with_preamble(self, block: Block) -> range:
        """A block's lines, with the comments and decorators above it."""
        first = block.first
        while first > max(block.first - _LONGEST_PREAMBLE, 1):
            above = self.line(first - 1)
            if not (is_comment(above, self.path) or is_decorator(above)):
                break
            first -= 1
        return range(first, block.last + 1)

    def _parsed_around(self, number: int) -> list[Block]:
        return [block for block in reversed(self._parsed) if block.first <= number <= block.last]

    def _definitions_by_layout(self, name: str) -> list[Block]:
        blocks = []
        for number in self.lines_with(name):
            is_local = any(block.is_function and block.first < number for block in self._parsed_around(number))
            if not is_local and defined_name(self.line(number)) == name:
                blocks.append(self._block_from(number))
        return blocks

    def _around_by_layout(self, number: int) -> list[Block]:
        """As in git's function context, a line that is not indented opens a block. So does a definition."""
        blocks = []
        for first in self.openers(number):
            block = self._block_from(first)
            if block.last >= number and (block.name or indent_of(self.line(first)) == 0):
                blocks.append(block)
        return blocks

    @cached_property
    def _openers(self) -> list[tuple[int, ...]]:
        openers = []
        current: tuple[int, ...] = ()
        for number, line in enumerate(self.lines, 1):
            if line.strip() and not is_comment(line, self.path) and not _is_bracket(line):
                indent = indent_of(line)
                outer = [above for above in current if indent_of(self.line(above)) < indent]
                current = (number, *outer[-_DEEPEST:])
            openers.append(current)
        return openers

    def _block_from(self, first: int) -> Block:
        """It runs on for as long as lines are indented further, or close it."""
        if first in self._blocks_by_layout:
            return self._blocks_by_layout[first]
        indent = indent_of(self.line(first))
        last = first
        for number in range(first + 1, len(self.lines) + 1):
            line = self.line(number)
            if not line.strip():
                continue
            if indent_of(line) < indent or (indent_of(line) == indent and not _is_bracket(line)):
                break
            last = number
        name = defined_name(self.line(first)[:_LONGEST_LINE])
        self._blocks_by_layout[first] = Block(name or "", first, last, is_function=last > first)
        return self._blocks_by_layout[first]


def _is_bracket(line: str) -> bool:
    code = line.strip()
    return code == "{" or code.startswith(_CLOSINGS) or code in _CLOSING_WORDS


def outlined(texts: Mapping[str, str], stop: Callable[[], bool]) -> dict[str, Source]:
    """The source of each path."""
    paths = [path for path, text in texts.items() if suffix_of(path) in parser.GRAMMAR_OF]
    paths = [path for path in paths if len(texts[path]) <= _LARGEST_PARSED]
    outlines = _parse([(suffix_of(path), texts[path]) for path in paths], stop)
    parsed = dict(zip(paths, outlines, strict=False))
    sources = {}
    for path, text in texts.items():
        length = text.removesuffix("\n").count("\n") + 1  # a block that is never closed ends after the last line
        blocks = [block._replace(last=min(block.last, length)) for block in parsed.get(path, ())]
        sources[path] = Source(path, text, blocks)
    return sources


def _parse(files: Sequence[tuple[str, str]], stop: Callable[[], bool]) -> list[list[Block]]:
    """The blocks of as many files as the parser gets through."""
    outlines: list[list[Block]] = []

    def check() -> None:
        if stop():
            raise Finished

    def note(line: bytes) -> None:
        outlines.append([Block(*fields) for fields in json.loads(line)])

    if files:
        command = [sys.executable, "-P", parser.__file__]
        with suppress(Finished, CrossreviewError, ValueError):  # a line is cut short if the parser is killed
            run_child(command, cwd=Path("/"), env=os.environ, check=check, stdin=json.dumps(files), on_line=note)
    return outlines
