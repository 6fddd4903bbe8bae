"""Read a saved list of cases: what `eval` printed in any format, or a table with the columns `commit` and `fix`."""

import csv
from collections.abc import Iterator
from pathlib import Path
from typing import cast, get_args

import msgspec
from msgspec import Struct

from crossreview_hooks.change.refs import SHALLOW_REMEDY, merge_base, resolve
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.errors import UsageError
from crossreview_hooks.evaluation.cases import Case, Evidence
from crossreview_hooks.files import read_text
from crossreview_hooks.text import one_line, plain_key

_COLUMNS = ("commit", "fix", "kind", "evidence", "repo")
_DELIMITERS = "\t,;| "
_NOTHING = ("", "-", "–", "—", "n/a", "na", "none", "null")


class Row(Struct, frozen=True, kw_only=True):
    """A case as it was written."""

    commit: str
    fix: str | None = None
    kind: str | None = None
    evidence: str | None = None
    repo: str | None = None


class _Document(Struct):
    cases: list[Row]


Rows = dict[str, Row]  # by their place in the file, as an error names it


def read_rows(path: Path) -> Rows:
    text = read_text(path)
    if text.lstrip().startswith(("{", "[")):
        rows = dict(_json_rows(path, text))
    else:
        rows = dict(_table_rows(path, text))
    if not rows:
        raise UsageError(f"{path} lists no case")
    for place, row in rows.items():
        _check_kind(place, row)
    return rows


def has_any_commit(repo: Repo, rows: Rows) -> bool:
    return any(_commits(repo, [row.commit for row in rows.values()]))


def cases_in(repo: Repo, rows: Rows) -> Iterator[Case]:
    """The cases, with whole commit ids."""
    commits = _commits(repo, [row.commit for row in rows.values()])
    fixes = _commits(repo, [row.fix or "" for row in rows.values()])
    for (place, row), commit, fix in zip(rows.items(), commits, fixes, strict=True):
        if not commit:
            raise _unknown(repo, place, row.commit)
        if not row.fix:
            yield Case(commit=commit, repo=row.repo or "")
            continue
        if not fix:
            raise _unknown(repo, place, row.fix)
        if merge_base(repo, commit, fix) == fix:
            raise UsageError(f"{place}: the fix must be later than the commit. Are the columns swapped?")
        yield Case(commit=commit, fix=fix, evidence=_evidence(row), repo=row.repo or "")


def _commits(repo: Repo, names: list[str]) -> list[str | None]:
    """A name may be a link to the commit."""
    return resolve(repo, *(f"{name.rpartition('/commit/')[2]}^{{commit}}" for name in names))


def _unknown(repo: Repo, place: str, name: str) -> UsageError:
    message = f"{place}: `{one_line(name[:100])}` is not a commit in this repository."
    if repo.shallow:
        message += f" This clone is shallow. {SHALLOW_REMEDY}"
    return UsageError(message)


def _evidence(row: Row) -> Evidence:
    evidence = plain_key(row.evidence)
    if evidence in get_args(Evidence):
        return cast(Evidence, evidence)
    return "listed"


def _check_kind(place: str, row: Row) -> None:
    if not row.kind:
        return
    kind = plain_key(row.kind)
    if kind not in ("regression", "ordinary"):
        raise UsageError(f"{place}: the kind `{one_line(row.kind[:100])}` is neither `regression` nor `ordinary`")
    if kind == "regression" and not row.fix:
        raise UsageError(f"{place}: a regression needs its fix")
    if kind == "ordinary" and row.fix:
        raise UsageError(f"{place}: an ordinary commit has no fix")


def _json_rows(path: Path, text: str) -> Iterator[tuple[str, Row]]:
    try:
        if text.lstrip().startswith("["):
            rows = msgspec.json.decode(text, type=list[Row])
        else:
            rows = msgspec.json.decode(text, type=_Document).cases
    except (msgspec.DecodeError, RecursionError) as error:
        raise UsageError(f"{path} is not a list of cases: {error}") from error
    for number, row in enumerate(rows, 1):
        yield f"{path}, case {number}", row


def _table_rows(path: Path, text: str) -> Iterator[tuple[str, Row]]:
    lines = text.split("\n")
    try:
        header_number, delimiter, header = _find_header(path, lines)
        records = csv.reader(_tidied(lines[header_number:], delimiter), delimiter=delimiter, strict=True)
        for record in records:
            cells = [_unwrapped(cell) for cell in record]
            is_blank = not "".join(cells).strip("-:")  # or the rule under a Markdown header
            if is_blank or _is_comment(cells[0]) or list(map(plain_key, cells)) == header:
                continue
            place = f"{path}:{header_number + records.line_num}"
            named = dict(zip(header, cells, strict=False))
            values = {name: named[name] for name in _COLUMNS if named.get(name, "").lower() not in _NOTHING}
            if "commit" not in values:
                raise UsageError(f"{place}: this row has no commit")
            yield place, Row(**values)
    except csv.Error as error:
        raise UsageError(f"{path} cannot be read as a table: {error}") from error


def _find_header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """Its line number, its delimiter, and its names in lower case. Whatever stands above it is a title."""
    for number, line in enumerate(lines, 1):
        if "commit" not in line.lower():
            continue
        for delimiter in _DELIMITERS:
            record = next(csv.reader(_tidied([line], delimiter), delimiter=delimiter))
            names = [plain_key(_unwrapped(cell)) for cell in record]
            is_a_sentence = delimiter == " " and not set(names[:2]).issubset((*_COLUMNS, "id"))
            if "commit" in names and "fix" in names and not is_a_sentence:
                return number, delimiter, names
    other_form = "or else must be JSON with no fence or comment around it"
    raise UsageError(f"{path} needs a header with the columns `commit` and `fix`, {other_form}")


def _is_comment(first_cell: str) -> bool:
    return first_cell.startswith("#") and not first_cell[1:].isdigit()  # "#12" may be a row's own number


def _tidied(lines: list[str], delimiter: str) -> list[str]:
    """Tables laid out with bars or spaces have no quoting, so a quotation mark in them must not open a field."""
    if delimiter == " ":
        lines = [" ".join(line.split()) for line in lines]
    if delimiter in "| ":
        lines = [line.replace('"', "") for line in lines]
    return lines


def _unwrapped(cell: str) -> str:
    """Without spacing, Markdown's marks, or the apostrophe that makes a spreadsheet keep a cell as text."""
    return cell.strip().strip("`\\'\"")
