"""Contexts as a tree with aligned columns."""

import time
from collections.abc import Iterator
from itertools import groupby
from unicodedata import east_asian_width

from crossreview_hooks.ctx.overview import Summary
from crossreview_hooks.ctx.values import fold
from crossreview_hooks.text import one_line

_WIDEST_COLUMN = 40


def tree(contexts: list[Summary]) -> Iterator[str]:
    rows: list[tuple[str, ...]] = []
    for _, group in groupby(contexts, key=lambda one: fold(one.name.partition("/")[0])):
        members = list(group)
        if "/" in members[0].name:
            rows.append((members[0].name.partition("/")[0], "", "", ""))
        rows += [(f"  {one.name}" if "/" in one.name else one.name, *columns(one)) for one in members]
    rows = [tuple(map(one_line, row)) for row in rows]
    widths = [min(max(map(_width, column)), _WIDEST_COLUMN) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)).rstrip()


def columns(one: Summary) -> tuple[str, str, str]:
    last = one.last_review
    verdict = f"{last.verdict} ({last.scope}, {time.strftime('%Y-%m-%d', time.localtime(last.time))})" if last else ""
    return one.state or one.status or "unreadable", one.branch or "", verdict


def _width(text: str) -> int:
    return len(text) if text.isascii() else sum(1 + (east_asian_width(char) in "WF") for char in text)
