"""`crossreview log`"""

import heapq
import sys
from collections.abc import Iterable
from datetime import datetime
from itertools import islice
from typing import get_args

import click
from msgspec import Struct
from msgspec.structs import asdict

from crossreview_hooks.change.repo import enter_repo
from crossreview_hooks.commands import terminal
from crossreview_hooks.commands.options import format_option
from crossreview_hooks.commands.reading import days_option, read_ledger
from crossreview_hooks.ledger.store import Ledger, RecordedRun
from crossreview_hooks.records import VERDICTS, ChangeInfo, Dismissal, Origin, Passage, Report, ReviewerInfo, Usage
from crossreview_hooks.report.look import Look
from crossreview_hooks.text import local_time, one_line, plural

_ORIGINS = get_args(Origin)
_PASSAGES = {"stopped": "stopped", "warned": "went ahead on a warning", "ahead": "went ahead of its review"}


class _Ran(Struct, frozen=True, kw_only=True):
    id: int
    time: datetime
    verdict: str
    origin: str
    passage: Passage | None
    scope: str
    change: ChangeInfo
    reviewer: ReviewerInfo
    round: int
    replayed: bool
    fresh: bool
    usage: Usage
    skip_reason: str | None
    weakened_by: tuple[str, ...]
    response: str | None
    open: list[str]  # ids of findings
    dismissed: list[str]
    problems: list[str]


class _Dismissed(Dismissal, frozen=True):
    time: datetime


_Timed = Iterable[tuple[float, _Ran | _Dismissed]]


@click.command()
@click.option(
    "-n", "--limit", metavar="N", type=click.IntRange(0), default=20, help="At most N lines. Default: 20. 0: all."
)
@days_option
@click.option("--branch", metavar="NAME", help="Only runs on this branch.")
@click.option("--origin", metavar="NAME", type=click.Choice(_ORIGINS, False), help=f"One of {', '.join(_ORIGINS)}.")
@click.option("--verdict", metavar="NAME", type=click.Choice(VERDICTS, False), help="Only runs with this verdict.")
@click.option("--skips", is_flag=True, help="Only runs that were skipped or weakened, or went ahead on a warning.")
@click.option("--dismissals", is_flag=True, help="Only dismissals.")
@format_option("text", "json")
def command(
    limit: int,
    since: float,
    branch: str | None,
    origin: str | None,
    verdict: str | None,
    skips: bool,
    dismissals: bool,
    output: str,
) -> None:
    """List runs and dismissals, newest first."""
    only_runs = bool(branch or origin or verdict or skips)
    if only_runs and dismissals:
        raise click.UsageError("--dismissals cannot be combined with a filter on runs")

    def is_wanted(report: Report) -> bool:
        if verdict and report.verdict != verdict:
            return False
        if skips:
            return bool(report.skip_reason or report.weakened_by or report.passage == "warned")
        return True

    def newest(ledger: Ledger) -> list[_Ran | _Dismissed]:
        ran: _Timed = ()
        closed: _Timed = ()
        if not dismissals:
            runs = ledger.runs(since=since, branch=branch, origin=origin)
            ran = ((run.time, _entry_for(run)) for run in runs if is_wanted(run.report))
        if not only_runs:
            dismissed = ledger.dismissal_times(since)
            closed = ((when, _Dismissed(time=local_time(when), **asdict(one))) for when, one in dismissed)
        merged = heapq.merge(ran, closed, key=lambda timed: timed[0], reverse=True)
        return [entry for _, entry in islice(merged, min(limit, sys.maxsize) or None)]

    entries = read_ledger(enter_repo(), newest)
    if output == "json":
        runs = [entry for entry in entries if isinstance(entry, _Ran)]
        terminal.show_json({"runs": runs, "dismissals": [entry for entry in entries if isinstance(entry, _Dismissed)]})
    elif entries:
        look = terminal.look()
        terminal.show("\n".join(_line(entry, look) for entry in entries))
    else:
        terminal.show("Nothing is recorded that matches.")


def _entry_for(run: RecordedRun) -> _Ran:
    report = run.report
    copied = {name: value for name, value in asdict(report).items() if name in _Ran.__struct_fields__}
    copied["problems"] = [problem.reason for problem in report.problems]
    return _Ran(
        id=run.id,
        time=local_time(run.time),
        passage=report.passage,
        open=[finding.id for finding in report.findings if finding.state == "open"],
        dismissed=[finding.id for finding in report.findings if finding.state == "dismissed"],
        **copied,
    )


def _line(entry: _Ran | _Dismissed, look: Look) -> str:
    if isinstance(entry, _Dismissed):
        word = "dismissed"
        origin = ""
        details = [entry.title, f"reason: {entry.reason}"]
    else:
        word = entry.verdict
        origin = entry.origin
        details = _details(entry)
    text = one_line(" · ".join(filter(None, details)))
    return f"{entry.id:>6}  {entry.time:%Y-%m-%d %H:%M}  {look.paint(word.ljust(10), word)}  {origin:<10}  {text}"


def _details(run: _Ran) -> list[str]:
    details = [run.change.label, _PASSAGES.get(run.passage or "", "")]
    if run.round > 1:
        details.append(f"round {run.round}")
    if run.open:
        details.append(plural(len(run.open), "finding"))
    if run.dismissed:
        details.append(f"{len(run.dismissed)} dismissed")
    if run.replayed:
        details.append("replayed")
    if run.fresh:
        details.append("--fresh")
    if run.response:
        details.append("--respond")
    if run.skip_reason:
        details.append(f"skipped: {run.skip_reason}")
    if run.weakened_by:
        details.append(f"weakened by {', '.join(run.weakened_by)}")
    return [*details, *dict.fromkeys(run.problems)]
