"""Markdown tables, and the one in which a parent lists its children."""

from collections.abc import Iterator, Mapping
from itertools import groupby

from msgspec import Struct

from crossreview_hooks.ctx.document import DEEPEST_INDENT, Document, DocumentLine, Span, lines_of
from crossreview_hooks.ctx.values import Edit, file_of, fold
from crossreview_hooks.errors import UsageError
from crossreview_hooks.regex import WORD, Regex, escape

CHILDREN = "projects"  # the folder that children are kept in
SUB_CONTEXTS = ("sub context", "subcontext", "sub ctx", "サブコンテキスト")


class Row(Struct, frozen=True):
    line: DocumentLine
    cells: dict[str, Span]  # by the column's heading, in lower case


def tables(document: Document, start: int = 0, end: int | None = None) -> Iterator[list[Row]]:
    """The rows of each table, its heading and rule first."""
    for is_table, lines in groupby(lines_of(document.plain, start, end), key=_is_row):
        if not is_table:
            continue
        rows = []
        columns: list[str] = []
        for line in lines:
            cells = _cells(line)
            if not columns:
                columns = [column_name(document.plain[left:right]) for left, right in cells]
            rows.append(Row(line, dict(zip(columns, cells, strict=False))))
        yield rows


def column_name(heading: str) -> str:
    return heading.strip(" \t*").lower().replace("_", " ")


def with_child(parent: Document, name: str, cells: Mapping[str, Edit]) -> Document:
    """List a child. Of `cells`, only those are edited that the table has columns for."""
    theme = name.partition("/")[2]
    if not _children(parent):
        parent = parent.with_lines("Sub Contexts", ["| Theme | File |", "|---|---|"], *SUB_CONTEXTS)
    row = _row_of(parent, theme)
    if row:
        return _with_cells(parent, row, cells)
    texts = {"theme": theme, "file": f"{CHILDREN}/{name}.md"}
    for column, edit in cells.items():
        texts[column] = edit("")
    rows = _children(parent)
    if not rows:
        raise UsageError(f"cannot list {name} in its parent. Start a table with the column `Theme` under Sub Contexts.")
    new_cells = [_in_cell(texts.get(column, "")) for column in rows[0].cells]
    return parent.inserted(rows[-1].line.end, [f"| {' | '.join(new_cells)} |"])


def cut_child(parent: Document, theme: str) -> tuple[Document, dict[str, str]]:
    """The parent without a child's row, and that row's cells."""
    row = _row_of(parent, theme)
    if not row:
        return parent, {}
    cells = {column: parent.text[start:end].strip() for column, (start, end) in row.cells.items()}
    return parent.spliced(row.line.start, row.line.end + 1, ""), cells


def listed_files(parent: Document) -> list[str]:
    rows = _children(parent)[2:]
    return [file_of(_cell(parent, row, "file").strip()) for row in rows if "file" in row.cells]


def _is_row(line: DocumentLine) -> bool:
    return line.text[: DEEPEST_INDENT + 1].lstrip(" \t").startswith("|")


def _cells(line: DocumentLine) -> list[Span]:
    unescaped = line.text.replace("\\\\", "..").replace("\\|", "..")  # of the same length
    indent, *texts, after_last_bar = unescaped.split("|")
    if after_last_bar.strip():  # the closing bar may be left out
        texts.append(after_last_bar.rstrip())
    spans = []
    start = line.start + len(indent) + 1
    for text in texts:
        spans.append((start, start + len(text)))
        start += len(text) + 1
    return spans


def _cell(document: Document, row: Row, column: str) -> str:
    start, end = row.cells.get(column, (0, 0))
    return document.plain[start:end]


def _with_cells(parent: Document, row: Row, cells: Mapping[str, Edit]) -> Document:
    last_first = sorted(row.cells.items(), key=lambda cell: cell[1], reverse=True)  # so that the offsets hold
    for column, (start, end) in last_first:
        if column in cells:
            old = parent.text[start:end].strip()
            new = _in_cell(cells[column](old))
            if new != old:
                parent = parent.spliced(start, end, f" {new} ")
    return parent


def _children(parent: Document) -> list[Row]:
    section = parent.section(*SUB_CONTEXTS)
    if section:
        for rows in tables(parent, section.start, section.end):
            if "theme" in rows[0].cells or "file" in rows[0].cells:
                return rows
    return []


def _row_of(parent: Document, theme: str) -> Row | None:
    """The row that names the theme's file, or else the theme."""
    rows = _children(parent)[1:]
    theme = fold(theme)
    file_name = Regex(rf"(?:^|[^{WORD}.-]){escape(theme)}\.md(?:[^{WORD}]|$)")
    for row in rows:
        cell = fold(_cell(parent, row, "file"))
        if f"{theme}.md" in cell and file_name.search(cell):
            return row
    for row in rows:
        if fold(_cell(parent, row, "theme")).replace("`", " ").replace("*", " ").strip() == theme:
            return row
    return None


def _in_cell(text: str) -> str:
    """With each bar escaped once."""
    return text.replace("\\|", "|").replace("|", "\\|")
