"""`crossreview show`"""

import re

import click
from msgspec.structs import replace

from crossreview_hooks.change.git import Repo
from crossreview_hooks.commands import terminal
from crossreview_hooks.commands.options import format_option
from crossreview_hooks.commands.reading import local_time, read
from crossreview_hooks.errors import UsageError
from crossreview_hooks.jobs.client import mark_shown
from crossreview_hooks.ledger.store import Ledger, Run
from crossreview_hooks.records import Dismissal, Report
from crossreview_hooks.report import formats, text
from crossreview_hooks.text import one_line


@click.command()
@click.argument("name", metavar="[RUN|FINDING_ID]", required=False)
@format_option()
def command(name: str | None, output: str) -> None:
    """Print a recorded report, or one finding. Default: the last run."""
    repo, wanted = Repo(), None if name is None else one_line(name.strip().lower())
    run, dismissals = read(repo, lambda ledger: (_find(ledger, wanted), ledger.dismissals()))
    if not run:
        what = "no run is recorded yet" if wanted is None else f"`{wanted}` is neither a run nor a finding"
        raise UsageError(f"{what}. `crossreview log` lists the runs.")
    finding = next((finding for finding in run.report.findings if finding.id == wanted), None)
    report = run.report
    if finding:
        if dismissal := dismissals.get(finding.id):
            finding = replace(finding, state="dismissed", blocking=False, note=dismissal.reason)
        report = replace(report, findings=(finding,), gates=tuple(g for g in report.gates if g.id == finding.gate))
    report = _with_later_dismissals(report, dismissals)
    if output == "text":
        look = replace(terminal.look(), all_files=True)
        terminal.show(f"Run {run.id}, {local_time(run.time):%Y-%m-%d %H:%M}, from {report.origin}")
        terminal.show(
            "\n".join(text.finding_lines(finding, look, whole=True)) if finding else text.render(report, look)
        )
    else:
        terminal.show(formats.render(report, output))
    mark_shown(repo, report)


def _find(ledger: Ledger, wanted: str | None) -> Run | None:
    if wanted is None:
        return next(ledger.runs(limit=1), None)
    if ledger.finding(wanted):  # first, since an id may be all digits
        return next(ledger.runs_reporting(wanted), None)
    return next(ledger.runs(id=int(wanted)), None) if re.fullmatch("[1-9][0-9]{0,14}", wanted) else None


def _with_later_dismissals(report: Report, dismissals: dict[str, Dismissal]) -> Report:
    """The record stays as it was, verdict and all."""
    later = [dismissals[one.id] for one in report.findings if one.state == "open" and one.id in dismissals]
    return replace(report, notices=(*report.notices, *(f"{one.id} was dismissed later: {one.reason}" for one in later)))
