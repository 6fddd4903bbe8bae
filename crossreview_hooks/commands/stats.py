"""`crossreview stats`"""

from collections.abc import Iterator

import click

from crossreview_hooks.change.repo import enter_repo
from crossreview_hooks.commands import terminal
from crossreview_hooks.commands.options import format_option
from crossreview_hooks.commands.reading import days_option, read_ledger
from crossreview_hooks.ledger.stats import Stats, TimeStats, collect
from crossreview_hooks.records import Usage
from crossreview_hooks.report.columns import in_columns
from crossreview_hooks.text import one_line, plural

_COLUMNS = ("ran", "skipped", "unreviewed", "found", "fixed", "withdrawn", "dismissed")


@click.command()
@days_option
@format_option("text", "json")
def command(since: float, output: str) -> None:
    """Count what was found and what came of it, and the time and tokens."""
    stats = read_ledger(enter_repo(), lambda ledger: collect(ledger, since))
    if output == "json":
        terminal.show_json(stats)
    else:
        terminal.show("\n".join(_lines(stats)))


def _lines(stats: Stats) -> Iterator[str]:
    if not stats.runs:
        yield "No run is recorded."
        return
    usage = stats.usage
    verdicts = ", ".join(f"{count:,} {verdict}" for verdict, count in stats.verdicts.items() if count)
    yield f"Runs      {stats.runs:,}: {verdicts}"
    yield f"Reviews   {stats.reviews:,}, in {plural(usage.calls, 'call')}"
    yield f"Reused    {plural(stats.replayed, 'run')} needed no call"
    yield f"Skips     {stats.skips:,} with CROSSREVIEW_SKIP"
    for name, count in stats.weakened.items():
        yield f"Weakened  {count:,} by {one_line(name)}"
    if stats.stopped or stats.warned:
        yield f"Hooks     {stats.stopped:,} stopped, {stats.warned:,} went ahead on a warning"
    if stats.ahead:
        yield f"Pushes    {stats.ahead:,} went ahead of review (wait_on)"
    yield f"Tokens    {usage.input_tokens:,} in ({usage.cached_input_tokens:,} cached), {usage.output_tokens:,} out"
    findings = stats.findings
    if findings.found:
        resolved = f"{findings.fixed:,} fixed, {findings.withdrawn:,} withdrawn by the reviewer"
        yield f"Findings  {findings.found:,}: {resolved}, {findings.dismissed:,} dismissed, {findings.open:,} open"
    if stats.time.untimed_runs < stats.runs:
        yield from _time_lines(stats.time)
    if stats.reviews:
        yield from _usage_table("Model", stats.usage_by_model)
        yield from _usage_table("Origin", stats.usage_by_origin)
    if stats.gates:
        yield from _gate_table(stats)


def _time_lines(time: TimeStats) -> Iterator[str]:
    waited = (
        f"Waited    {_duration(time.waited_seconds)} in all, with a median of {_duration(time.median_wait_seconds)}"
    )
    if time.untimed_runs:
        waited += f", without {plural(time.untimed_runs, 'older run')}"
    yield waited
    yield f"Saved     {_duration(time.saved_seconds)}, by reviews that were ready before they were asked for"


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    if seconds < 7200:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:,.1f} h"


def _usage_table(title: str, usages: dict[str, Usage]) -> list[str]:
    rows = [[title, "Calls", "Tokens in", "Cached", "Out"]]
    for name, usage in usages.items():
        counts = (usage.calls, usage.input_tokens, usage.cached_input_tokens, usage.output_tokens)
        rows.append([name, *(f"{count:,}" for count in counts)])
    return ["", *in_columns(rows, are_numbers=True)]


def _gate_table(stats: Stats) -> list[str]:
    rows = [["Gate", *(column.capitalize() for column in _COLUMNS)]]
    for gate in stats.gates:
        rows.append([gate.label, *(f"{getattr(gate, column):,}" for column in _COLUMNS)])
    return ["", *in_columns(rows, are_numbers=True)]
