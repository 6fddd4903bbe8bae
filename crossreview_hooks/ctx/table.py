"""Markdown tables, and the one in which a parent lists its children."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from crossreview_hooks.ctx.document import Document
from crossreview_hooks.ctx.restate import Edit
from crossreview_hooks.ctx.values import file_of, fold

CHILDREN = "projects"  # the folder that children are kept in
SUB_CONTEXTS = ("sub context", "subcontext", "sub ctx", "サブコンテキスト")
_ROWS = re.compile(r"(?:^[ \t]{0,8}\|.*(?:\n|\Z))+", re.MULTILINE)
_CELL = re.compile(r"\|((?:\\.|[^|\\\n])*+)(?=\|)|\|((?:\\.|[^|\\\n])*[^|\s])")


class Row(NamedTuple):
    start: int
    end: int  # after its line ending
    cells: dict[str, tuple[int, int]]  # by the column's heading, in lower case


def tables(document: Document, start: int = 0, end: int | None = None) -> Iterator[list[Row]]:
    """The rows of each table, its heading and rule first."""
    plain = document.plain
    for table in _ROWS.finditer(plain, start, len(plain) if end is None else end):
        rows: list[Row] = []
        columns: list[str] = []
        for line in re.compile(r".+\n?").finditer(plain, *table.span()):
            spans = [cell.span(cell.lastindex or 0) for cell in _CELL.finditer(plain, *line.span())]
            columns = columns or [plain[left:right].strip(" \t*").lower().replace("_", " ") for left, right in spans]
            rows.append(Row(*line.span(), dict(zip(columns, spans, strict=False))))
        yield rows


def with_child(parent: Document, name: str, cells: Mapping[str, Edit]) -> Document:
    """List a child. Of `cells`, only those are edited that the table has columns for."""
    theme = name.partition("/")[2]
    if not _children(parent):
        parent = parent.with_lines("Sub Contexts", ["| Theme | File |", "|---|---|"], *SUB_CONTEXTS)
    rows = _children(parent)
    if row := _row_of(parent, theme):
        for column, (start, end) in reversed(row.cells.items()):
            old = parent.text[start:end].strip()
            if column in cells and (new := _in_cell(cells[column](old))) != old:
                parent = parent.spliced(start, end, f" {new} ")
        return parent
    filled = {"theme": theme, "file": f"{CHILDREN}/{name}.md"} | {column: edit("") for column, edit in cells.items()}
    texts = [filled.get(column, "") for column in rows[0].cells]
    return parent.inserted(rows[-1].end - 1, [f"| {' | '.join(map(_in_cell, texts))} |"])


def cut_child(parent: Document, theme: str) -> tuple[Document, dict[str, str]]:
    """The parent without a child's row, and that row's cells."""
    if not (row := _row_of(parent, theme)):
        return parent, {}
    cells = {column: parent.text[start:end].strip() for column, (start, end) in row.cells.items()}
    return parent.spliced(row.start, row.end, ""), cells


def listed_files(parent: Document) -> list[str]:
    spans = (row.cells["file"] for row in _children(parent)[2:] if "file" in row.cells)
    return [file_of(parent.plain[start:end].strip()) for start, end in spans]


def _children(parent: Document) -> list[Row]:
    section = parent.section(*SUB_CONTEXTS)
    found = tables(parent, section.start, section.end) if section else iter(())
    return next((rows for rows in found if rows[0].cells.keys() & {"theme", "file"}), [])


def _row_of(parent: Document, theme: str) -> Row | None:
    rows = _children(parent)[1:]
    wanted = re.escape(fold(theme))
    for column, pattern in (("file", rf"(?<![\w.-]){wanted}\.md\b"), ("theme", rf"^[\s`*]*{wanted}[\s`*]*$")):
        for row in rows:
            if column in row.cells and re.search(pattern, fold(parent.plain[slice(*row.cells[column])])):
                return row
    return None


def _in_cell(text: str) -> str:
    return re.sub(r"(?<!\\)\|", r"\\|", text)
