"""`crossreview log`"""

import heapq
import sys
from collections.abc import Iterable
from datetime import datetime
from itertools import islice

import click
from msgspec import Struct
from msgspec.structs import asdict

from crossreview_hooks.change.git import Repo
from crossreview_hooks.commands import terminal
from crossreview_hooks.commands.options import format_option
from crossreview_hooks.commands.reading import days_option, local_time, read
from crossreview_hooks.ledger.store import Ledger, Run
from crossreview_hooks.records import VERDICTS, ChangeInfo, Dismissal, ReviewerInfo, Usage
from crossreview_hooks.report import json
from crossreview_hooks.report.text import Look
from crossreview_hooks.text import one_line, plural

_ORIGINS = ("review", "pre-commit", "pre-push", "background", "agent", "plan", "ship", "mcp")
_Events = Iterable[tuple[float, Run | Dismissal]]


class _Ran(Struct, frozen=True):
    id: int
    time: datetime
    verdict: str
    origin: str
    scope: str
    change: ChangeInfo
    reviewer: ReviewerInfo
    round: int
    replayed: bool
    fresh: bool
    usage: Usage
    skip_reason: str | None
    response: str | None
    open: list[str]  # ids of findings
    dismissed: list[str]
    problems: list[str]


class _Dismissed(Dismissal, frozen=True):
    time: datetime


@click.command()
@click.option(
    "-n", "--limit", metavar="N", type=click.IntRange(0), default=20, help="At most N lines. Default: 20. 0: all."
)
@days_option
@click.option("--branch", metavar="NAME", help="Only runs on this branch.")
@click.option("--origin", metavar="NAME", type=click.Choice(_ORIGINS, False), help=f"One of {', '.join(_ORIGINS)}.")
@click.option("--verdict", metavar="NAME", type=click.Choice(VERDICTS, False), help="Only runs with this verdict.")
@click.option("--skips", is_flag=True, help="Only runs that were skipped with CROSSREVIEW_SKIP.")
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

    def newest(ledger: Ledger) -> list[_Ran | _Dismissed]:
        runs: Iterable[Run] = () if dismissals else ledger.runs(since=since, branch=branch, origin=origin)
        runs = (run for run in runs if verdict in (None, run.report.verdict) and (run.report.skip_reason or not skips))
        closed: _Events = [] if only_runs else ledger.dismissal_times(since)
        ran: _Events = ((run.time, run) for run in runs)
        events = heapq.merge(ran, closed, key=lambda event: -event[0])
        return [_entry(*event) for event in islice(events, min(limit, sys.maxsize) or None)]

    entries = read(Repo(), newest)
    if output == "json":
        kinds = {"runs": _Ran, "dismissals": _Dismissed}
        terminal.show(json.render({name: [e for e in entries if isinstance(e, kind)] for name, kind in kinds.items()}))
    else:
        look = terminal.look()
        terminal.show("\n".join(_line(entry, look) for entry in entries) or "Nothing is recorded that matches.")


def _entry(when: float, event: Run | Dismissal) -> _Ran | _Dismissed:
    if isinstance(event, Dismissal):
        return _Dismissed(time=local_time(when), **asdict(event))
    report = event.report
    fields = {name: value for name, value in asdict(report).items() if name in _Ran.__struct_fields__}
    fields |= {state: [one.id for one in report.findings if one.state == state] for state in ("open", "dismissed")}
    fields["problems"] = [problem.reason for problem in report.problems]
    return _Ran(id=event.id, time=local_time(when), **fields)


def _line(entry: _Ran | _Dismissed, look: Look) -> str:
    if isinstance(entry, _Dismissed):
        word, origin, details = "dismissed", "", [entry.title, f"reason: {entry.reason}"]
    else:
        word, origin = entry.verdict, entry.origin
        details = [
            entry.change.label,
            f"round {entry.round}" * (entry.round > 1),
            plural(len(entry.open), "finding") * bool(entry.open),
            f"{len(entry.dismissed)} dismissed" * bool(entry.dismissed),
            "replayed" * entry.replayed,
            "--fresh" * entry.fresh,
            "--respond" * bool(entry.response),
            f"skipped: {entry.skip_reason}" * bool(entry.skip_reason),
            *dict.fromkeys(entry.problems),
        ]
    text = one_line(" · ".join(filter(None, details)))
    return f"{entry.id:>6}  {entry.time:%Y-%m-%d %H:%M}  {look.paint(word.ljust(10), word)}  {origin:<10}  {text}"
