"""Entries on a ctx's Timeline. A comment at the end of each says what it records, so that nothing is added twice."""

import time
from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from crossreview_hooks.change.diff import changed_files
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.config.model import Settings
from crossreview_hooks.ctx.document import TIMELINE, Document, lines_of
from crossreview_hooks.ctx.edits import Edits, editing
from crossreview_hooks.ctx.lookup import Ctx
from crossreview_hooks.ctx.values import to_today
from crossreview_hooks.privacy.mask import mask_text
from crossreview_hooks.records import Report
from crossreview_hooks.regex import Regex
from crossreview_hooks.report.markup import code, escaped
from crossreview_hooks.text import digest, plural

MARK = Regex(r"<!-- crossreview:([0-9a-f]+) -->")
_STAMP = Regex(r"[-*+] +(\d{4}-\d\d-\d\d(?: \d\d:\d\d)?)")


class TimelineEntry(NamedTuple):
    text: str  # Markdown. A name in it is in a code span, as an escape could hide a secret from the scanner
    key: str = ""  # what it records of git or the ledger; with none, it is always added
    time: float | None = None


class _Dated(NamedTuple):
    """A line's place in time. The file has only minutes, so the seconds are known only for what was just looked up."""

    minute: str
    seconds: float


def add_entries(edits: Edits, file: Path, entries: Iterable[TimelineEntry]) -> list[str]:
    """Put each at its place in time. Returns the lines that were new."""
    document = edits[file]
    marks = set(MARK.findall(document.text))
    now = time.time()
    known: dict[str, _Dated] = {}
    lines = []
    shown = []
    for entry in sorted(entries, key=lambda entry: entry.time or now):
        seconds = entry.time or now
        when = _Dated(time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds)), seconds)
        mark = digest(entry.key)[:10]
        known.setdefault(mark, when)
        if not entry.key:
            shown.append(f"- {when.minute} {entry.text}")
            lines.append((when, shown[-1]))
        elif mark not in marks:
            marks.add(mark)
            shown.append(f"- {when.minute} {mask_text(entry.text)}")
            lines.append((when, f"{shown[-1]} <!-- crossreview:{mark} -->"))
    if lines:
        document = _in_order(document, lines, known)
        if document.has("Last updated"):
            document = document.with_value("Last updated", to_today(document.written("Last updated")))
        edits[file] = document
    return shown


def _in_order(document: Document, lines: list[tuple[_Dated, str]], known: dict[str, _Dated]) -> Document:
    """Each line goes above the last entries if all of those are later. No line that is there already is moved."""
    present = _dated_lines(document, known)
    earliest_from_here = list(accumulate(reversed([when for _, when in present]), min))[::-1]
    pieces = []
    copied = 0
    at_the_end = []
    for when, line in lines:
        later = bisect_right(earliest_from_here, when)
        if later == len(present):
            at_the_end.append(line)
            continue
        start = present[later][0]
        pieces += [document.text[copied:start], line + document.newline]
        copied = start
    document = Document("".join(pieces) + document.text[copied:])
    if at_the_end:
        return document.with_lines("Timeline", at_the_end, *TIMELINE)
    return document


def _dated_lines(document: Document, known: dict[str, _Dated]) -> list[tuple[int, _Dated]]:
    """Where each entry of the Timeline starts, and its time."""
    timeline = document.section(*TIMELINE)
    if not timeline:
        return []
    dated = []
    for line in lines_of(document.plain, timeline.start + 1, timeline.end):
        stamp = _STAMP.match(line.text)
        if not stamp:
            continue
        when = _Dated(stamp[1], 0)
        for mark in MARK.findall(document.text[line.start : line.end]):
            if mark in known and known[mark].minute == when.minute:
                when = known[mark]
        dated.append((line.start, when))
    return dated


def record(repo: Repo, settings: Settings, ctx: Ctx, entry: TimelineEntry) -> None:
    with editing(repo, settings) as edits:
        add_entries(edits, ctx.file, [entry])


def record_approval(repo: Repo, settings: Settings, ctx: Ctx, report: Report) -> None:
    record(repo, settings, ctx, review_entry(repo, report))


def review_entry(repo: Repo, report: Report) -> TimelineEntry:
    """Its key is the code that was judged. The entry itself changes the tree, and a ledger's ids mean nothing in
    another clone, but this stays the same."""
    gates = [gate for gate in report.gates if gate.status in ("clean", "findings")]
    left = sum(finding.state == "open" and not finding.blocking for finding in report.findings)
    dismissed = sum(finding.state == "dismissed" for finding in report.findings)
    parts = [f"{report.verdict} {code(report.change.label)}"]
    if report.skip_reason:
        parts.append(f"skipped by the user: {escaped(report.skip_reason)}")
    if gates:
        parts.append(f"gates: {escaped(', '.join(gate.label for gate in gates))}")
    if report.blocking:
        parts.append(plural(len(report.blocking), "blocking finding"))
    if report.verdict != "SKIPPED":
        parts.append(f"{plural(left, 'note')} left")
    if dismissed:
        parts.append(f"{dismissed} dismissed")
    judged = {file.path for file in report.files if file.status != "skipped" or _counts_unread(file.path, report)}
    files = changed_files(repo, report.change.base, report.change.head)
    blobs = [f"{file.path} {file.old_blob} {file.blob}" for file in files if file.path in judged]
    key = digest(report.verdict, report.skip_reason or "", *(gate.id for gate in gates), *blobs)
    return TimelineEntry(" · ".join(parts), key)


def _counts_unread(path: str, report: Report) -> bool:
    """Where nothing was read, the skipped files tell one change from another. Markdown may be the Timeline itself."""
    return report.verdict == "SKIPPED" and not path.lower().endswith(".md")
