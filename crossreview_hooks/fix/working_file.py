"""A file of the working tree that is to be fixed: where an edit goes in it, and its bytes afterwards."""

import codecs
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from crossreview_hooks.change.objects import could_be_in_a_tree
from crossreview_hooks.files import read_bytes, write_atomic
from crossreview_hooks.fix import notebook
from crossreview_hooks.fix.edit import CannotFixError, Edit, digest_of, edit_for, places_of, without_returns
from crossreview_hooks.privacy.scan import apply_masks, find_masks
from crossreview_hooks.records import Excerpt, Finding
from crossreview_hooks.regex import Regex
from crossreview_hooks.view.readable import encoding_of, is_notebook, readable

_BOM = "\ufeff"
# Python reads either byte order under these names, but would write the machine's own.
_BYTE_ORDERS = {
    "utf-16": {codecs.BOM_UTF16_BE: "utf-16-be", codecs.BOM_UTF16_LE: "utf-16-le"},
    "utf-32": {codecs.BOM_UTF32_BE: "utf-32-be", codecs.BOM_UTF32_LE: "utf-32-le"},
}
_APPLIED = "its replacement is in the file already"
_NEARBY_LINES = 10
# Python's and Ruby's comment, which may follow a shebang, or XML's declaration.
_DECLARED_ENCODING = Regex(rb"""(?:#.*\n)?(?:#|<\?xml).*?coding[:=][ \t]*["']?([\w.-]+)""")


class PlacedEdit(Struct, frozen=True):
    edit: Edit
    indexes: range  # of the lines that it replaces


class WorkingFile(Struct, frozen=True):
    name: str
    path: Path
    data: bytes
    shown: list[str]  # its lines as a reviewer would see them: masked, and a notebook as its cells


def open_working_file(root: Path, name: str) -> WorkingFile:
    """The name comes from a model, and the working tree may have changed in any way since."""
    path = root / name
    if not could_be_in_a_tree(name) or ".git" in name.lower().split("/"):
        raise CannotFixError("its path leads out of the repository's files")
    if Path(os.path.realpath(path)) != path:
        raise CannotFixError("its path leads through a symbolic link, which could lead out of the repository")
    if not path.is_file():
        raise CannotFixError("its file is not in the working tree")
    if not os.access(path, os.W_OK):
        raise CannotFixError("its file is read-only")
    if not os.access(path.parent, os.W_OK):  # the new version is written beside it first
        raise CannotFixError("its folder is read-only")
    data = read_bytes(path)
    text = readable(name, data)
    masked = apply_masks(text, find_masks(text)).decode(errors="backslashreplace")
    return WorkingFile(name, path, data, without_returns(masked.removeprefix(_BOM).split("\n")))


def place_edit(file: WorkingFile, finding: Finding) -> PlacedEdit:
    """The lines may have moved. But among identical ones, only the unchanged file says which were meant."""
    edit = edit_for(finding)
    assert finding.excerpt
    places = places_of(edit.old_lines, file.shown)
    if not places and places_of(edit.new_lines, file.shown):
        raise CannotFixError(_APPLIED)
    if not places and any("[MASKED" in line for line in edit.old_lines):  # perhaps for another file's sake
        raise CannotFixError("its lines hold a secret, or have changed since the review")
    if not places:
        raise CannotFixError("its lines have changed since the review")
    if finding.excerpt.only_in == digest_of(file.shown):
        first = finding.line - 1
    elif finding.excerpt.only_in or len(places) > 1:
        raise CannotFixError("its place is ambiguous, as the file has changed and its lines are not the only such")
    else:
        first = places[0]
    if _is_applied(edit, file.shown, first):
        raise CannotFixError(_APPLIED)
    indexes = range(first, first + len(edit.old_lines))
    if first != finding.line - 1 and not _has_a_neighbour(finding.excerpt, file.shown, indexes):
        raise CannotFixError("its lines have changed since the review, and are now found only among other code")
    return PlacedEdit(edit, indexes)


def with_edits(file: WorkingFile, edits: Sequence[PlacedEdit]) -> bytes:
    """Every byte outside the edits stays as it is."""
    encoding = _exact_encoding(file.data)
    try:
        whole = file.data.decode(encoding, "surrogateescape")
        is_exact = whole.encode(encoding, "surrogateescape") == file.data
    except (UnicodeError, LookupError):  # a file may declare a codec that is not for text
        is_exact = False
    if not is_exact:
        raise CannotFixError(f"its file could not be written back in {encoding} without other changes")

    text = whole.removeprefix(_BOM)
    bom = whole[: len(whole) - len(text)]
    has_cells = is_notebook(file.name) and notebook.is_shown_as_cells(file.shown)
    for placed in sorted(edits, key=lambda placed: placed.indexes.start, reverse=True):
        if has_cells:
            cell = notebook.cell_at(text, placed.indexes.start)
            source = _with_edit(cell.source, placed.edit, placed.indexes.start - cell.first_index)
            text = notebook.with_source(text, cell, source)
        else:
            text = _with_edit(text, placed.edit, placed.indexes.start)
    try:
        return (bom + text).encode(encoding, "surrogateescape")
    except UnicodeError as error:
        raise CannotFixError(f"its replacement has a character that the file's encoding, {encoding}, lacks") from error


def is_untouched(file: WorkingFile) -> bool:
    """Whether it is still as it was read. A person may take minutes to answer, with an editor open."""
    return Path(os.path.realpath(file.path)) == file.path and file.path.is_file() and read_bytes(file.path) == file.data


def save(file: WorkingFile, data: bytes) -> None:
    write_atomic(file.path, data)


def _is_applied(edit: Edit, lines: Sequence[str], first: int) -> bool:
    """An edit that only adds lines leaves the old ones to be found again."""
    for offset in places_of(edit.old_lines, edit.new_lines):
        start = first - offset
        if start >= 0 and lines[start : start + len(edit.new_lines)] == edit.new_lines:
            return True
    return False


def _has_a_neighbour(excerpt: Excerpt, lines: Sequence[str], indexes: range) -> bool:
    """Lines that have moved take some with them. Otherwise they are the same words, written for another purpose."""
    neighbours = {line.strip() for line in (*excerpt.before, *excerpt.after)} - {""}
    above = lines[max(indexes.start - _NEARBY_LINES, 0) : indexes.start]
    below = lines[indexes.stop : indexes.stop + _NEARBY_LINES]
    return not neighbours or any(line.strip() in neighbours for line in (*above, *below))


def _exact_encoding(data: bytes) -> str:
    declared = _DECLARED_ENCODING.match(data)
    if declared and data.isascii():  # such bytes do not tell how the first accent is to be written
        with suppress(LookupError):
            return codecs.lookup(declared.group(1).decode()).name
    encoding = codecs.lookup(encoding_of(data)).name
    for bom, with_byte_order in _BYTE_ORDERS.get(encoding, {}).items():
        if data.startswith(bom):
            return with_byte_order
    return encoding


def _with_edit(text: str, edit: Edit, first: int) -> str:
    lines = text.split("\n")
    end = first + len(edit.old_lines)
    if without_returns(lines[first:end]) != edit.old_lines:
        raise CannotFixError("its lines are not in the file as the reviewer was shown them")
    if "\r" in edit.old and "\n" in edit.text:
        raise CannotFixError("its file's lines end in a bare carriage return")

    # A last line that has no end of its own goes by the line above.
    model = lines[max(min(first, len(lines) - 2), 0)]
    line_end = "\r\n" if model.endswith("\r") else "\n"
    # Where line ends are mixed, a line that stays keeps its own.
    kept = {line.removesuffix("\r"): f"{line}\n" for line in lines[first : min(end, len(lines) - 1)]}
    *ended, last = edit.new_lines
    new = "".join(kept.get(line, line + line_end) for line in ended) + last
    if lines[end - 1].endswith("\r"):
        new += "\r"
    return "\n".join([*lines[:first], new, *lines[end:]])
