"""`crossreview stats`"""

from collections.abc import Iterator

import click

from crossreview_hooks.change.repo import enter_repo
from crossreview_hooks.commands import terminal
from crossreview_hooks.commands.options import format_option
from crossreview_hooks.commands.reading import days_option, read_ledger
from crossreview_hooks.ledger.stats import Stats, collect
from crossreview_hooks.text import one_line, plural

_COLUMNS = ("ran", "skipped", "unreviewed", "found", "resolved", "dismissed")


@click.command()
@days_option
@format_option("text", "json")
def command(since: float, output: str) -> None:
    """Count what each gate ran and found, and the skips, tokens and reuse."""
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
    yield f"Tokens    {usage.input_tokens:,} in ({usage.cached_input_tokens:,} cached), {usage.output_tokens:,} out"
    if stats.gates:
        yield ""
        yield from _gate_table(stats)


def _gate_table(stats: Stats) -> Iterator[str]:
    rows = [["Gate", *(column.capitalize() for column in _COLUMNS)]]
    for gate in stats.gates:
        rows.append([one_line(gate.label), *(f"{getattr(gate, column):,}" for column in _COLUMNS)])
    label_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for label, *counts in rows:
        yield "  ".join([label.ljust(label_width), *map(str.rjust, counts, widths)])
