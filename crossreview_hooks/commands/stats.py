"""`crossreview stats`"""

from collections.abc import Iterator

import click

from crossreview_hooks.change.git import Repo
from crossreview_hooks.commands import terminal
from crossreview_hooks.commands.options import format_option
from crossreview_hooks.commands.reading import days_option, read
from crossreview_hooks.ledger.stats import Stats, collect
from crossreview_hooks.report import json
from crossreview_hooks.text import one_line, plural

_COLUMNS = ("ran", "skipped", "unreviewed", "found", "resolved", "dismissed")


@click.command()
@days_option
@format_option("text", "json")
def command(since: float, output: str) -> None:
    """Count what each gate ran and found, and the skips, tokens and reuse."""
    stats = read(Repo(), lambda ledger: collect(ledger, since))
    terminal.show(json.render(stats) if output == "json" else "\n".join(_lines(stats)))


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
    yield f"Tokens    {usage.input_tokens:,} in ({usage.cached_input_tokens:,} cached), {usage.output_tokens:,} out"
    if stats.gates:
        rows = [("Gate", *(name.capitalize() for name in _COLUMNS))]
        rows += [(one_line(gate.label), *(f"{getattr(gate, name):,}" for name in _COLUMNS)) for gate in stats.gates]
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        yield ""
        yield from ("  ".join([label.ljust(first), *map(str.rjust, counts, widths)]) for label, *counts in rows)
