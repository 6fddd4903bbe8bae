"""Edit a cell of a notebook, which a reviewer sees as its cells' source, and keep the rest of its JSON as it is."""

import json
from typing import NamedTuple

from msgspec import Raw, Struct
from msgspec.json import decode

from crossreview_hooks.fix.edit import CannotFixError


class Cell(NamedTuple):
    source: str
    first_index: int  # of its first line, in the form that view/readable.py gives a notebook
    span: slice  # of its source's JSON, in the notebook's text


class _RawNotebook(Struct):
    cells: list[Raw]


class _RawCell(Struct):
    source: Raw


def is_shown_as_cells(shown: list[str]) -> bool:
    """A broken notebook is shown as it is."""
    return shown[0].startswith("# %% [")


def cell_at(text: str, index: int) -> Cell:
    first_index = 1  # each cell has a heading before it, and an empty line after it
    start = 0
    for raw in decode(text, type=_RawNotebook).cells:
        cell = bytes(raw).decode()
        start = text.index(cell, start)
        written = bytes(decode(cell, type=_RawCell).source).decode()
        source = "".join(json.loads(written))
        count = source.removesuffix("\n").count("\n") + 1
        if first_index <= index < first_index + count:
            start += _position_of_source(cell, written)
            return Cell(source, first_index, slice(start, start + len(written)))
        first_index += count + 2
        start += len(cell)
    raise CannotFixError("its quote is not within one cell of the notebook")


def with_source(text: str, cell: Cell, source: str) -> str:
    """It is written as the old one was: as one string or a list of lines, with the same spacing and escapes."""
    written = text[cell.span]
    escapes_all = text.isascii() and "\\u" in text
    if written.startswith('"'):
        rewritten = json.dumps(source, ensure_ascii=escapes_all)
    else:
        *ended, last = source.split("\n")
        lines = [f"{line}\n" for line in ended]
        if last:
            lines.append(last)
        opening = written[: written.index('"')]
        closing = written[written.rindex('"') + 1 :]
        separator = "," + opening.removeprefix("[")
        rewritten = opening + separator.join(json.dumps(line, ensure_ascii=escapes_all) for line in lines) + closing
    return text[: cell.span.start] + rewritten + text[cell.span.stop :]


def _position_of_source(cell: str, written: str) -> int:
    """An output may hold the same text. The source is the first or the last, as cells are written."""
    for position in (cell.rindex(written), cell.index(written)):
        if cell[:position].rstrip().removesuffix(":").rstrip().endswith('"source"'):
            return position
    raise CannotFixError("its place is ambiguous, as the cell holds its source more than once")
