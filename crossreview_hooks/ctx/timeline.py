"""Entries on a ctx's Timeline. A comment at the end of each says what it records, so that nothing is added twice."""

import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from crossreview_hooks.change.diff import changed_files
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.config.model import Settings
from crossreview_hooks.ctx.document import TIMELINE
from crossreview_hooks.ctx.edits import Edits, editing
from crossreview_hooks.ctx.lookup import Ctx
from crossreview_hooks.ctx.values import to_today
from crossreview_hooks.privacy.mask import mask_text
from crossreview_hooks.records import Report
from crossreview_hooks.regex import Regex
from crossreview_hooks.report.markup import code, escaped
from crossreview_hooks.text import digest, plural

MARK = Regex(r"<!-- crossreview:([0-9a-f]+) -->")


class TimelineEntry(NamedTuple):
    text: str  # Markdown. A name in it is in a code span, as an escape could hide a secret from the scanner
    key: str = ""  # what it records of git or the ledger; with none, it is always added
    time: float | None = None


def add_entries(edits: Edits, file: Path, entries: Iterable[TimelineEntry]) -> list[str]:
    """Returns the lines that were new."""
    document = edits[file]
    marks = set(MARK.findall(document.text))
    lines = []
    shown = []
    for entry in entries:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(entry.time))
        mark = digest(entry.key)[:10]
        if not entry.key:
            shown.append(f"- {when} {entry.text}")
            lines.append(shown[-1])
        elif mark not in marks:
            marks.add(mark)
            shown.append(f"- {when} {mask_text(entry.text)}")
            lines.append(f"{shown[-1]} <!-- crossreview:{mark} -->")
    if lines:
        document = document.with_lines("Timeline", lines, *TIMELINE)
        if document.has("Last updated"):
            document = document.with_value("Last updated", to_today(document.written("Last updated")))
        edits[file] = document
    return shown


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
