"""`crossreview show`"""

import click
from msgspec.structs import replace

from crossreview_hooks.change.refs import typed_commit
from crossreview_hooks.change.repo import enter_repo
from crossreview_hooks.commands import terminal
from crossreview_hooks.commands.options import format_option
from crossreview_hooks.commands.reading import read_ledger
from crossreview_hooks.errors import UsageError
from crossreview_hooks.jobs.client import mark_shown
from crossreview_hooks.ledger.store import Ledger, RecordedRun
from crossreview_hooks.records import Dismissal, Finding, Report
from crossreview_hooks.regex import Regex
from crossreview_hooks.report import text
from crossreview_hooks.review.blocking import with_dismissal
from crossreview_hooks.text import local_time, one_line

_RUN_NUMBER = Regex("[1-9][0-9]{0,14}")


@click.command()
@click.argument("name", metavar="[RUN|FINDING_ID|COMMIT]", required=False)
@format_option()
def command(name: str | None, output: str) -> None:
    """Print a recorded report, one finding, or a commit's review.

    Default: the last run. The argument is tried as a run's number or a finding's id first, then as a commit.
    """
    repo = enter_repo()
    wanted = None
    if name is not None:
        wanted = one_line(name.strip().lower())
    run, dismissals = read_ledger(repo, lambda ledger: (_find(ledger, wanted), ledger.dismissals()))
    commit = typed_commit(repo, name.strip()) if name and not run else None
    if commit:
        from crossreview_hooks.commands.audit import show_commit  # 20 ms, which the report of a run is spared

        show_commit(repo, commit, output)
        return
    if not run:
        what = "no run is recorded yet"
        if name is not None:
            what = f"`{one_line(name)}` is neither a run nor a finding nor a commit"
        raise UsageError(f"{what}. `crossreview log` lists the runs.")

    report = run.report
    finding = next((with_dismissal(found, dismissals) for found in report.findings if found.id == wanted), None)
    if finding:
        its_gate = tuple(gate for gate in report.gates if gate.id == finding.gate)
        report = replace(report, findings=(finding,), gates=its_gate)
    report = _with_later_dismissals(report, dismissals)

    look = replace(terminal.look(), all_files=True)
    if output == "text":
        terminal.show(f"Run {run.id}, {local_time(run.time):%Y-%m-%d %H:%M}, from {report.origin}")
    if output == "text" and finding:
        terminal.show("\n".join(text.finding_lines(finding, look, whole=True)))
    else:
        terminal.show_report(report, output, style=look)
    mark_shown(repo, report)


def _find(ledger: Ledger, wanted: str | None) -> RecordedRun | None:
    if wanted is None:
        return next(ledger.runs(limit=1), None)
    finding = ledger.finding(wanted)
    if finding:  # first, since an id may be all digits
        return _last_run_with(ledger, finding)
    if _RUN_NUMBER.fullmatch(wanted):
        return next(ledger.runs(id=int(wanted)), None)
    return None


def _last_run_with(ledger: Ledger, finding: Finding) -> RecordedRun | None:
    """If its dismissal was undone, the runs that show it as dismissed are out of date."""
    last = None
    for run in ledger.runs_reporting(finding.id):
        if any((found.id, found.state) == (finding.id, finding.state) for found in run.report.findings):
            return run
        last = last or run
    return last


def _with_later_dismissals(report: Report, dismissals: dict[str, Dismissal]) -> Report:
    """The record stays as it was, verdict and all."""
    notices = list(report.notices)
    for finding in report.findings:
        if finding.state == "open" and finding.id in dismissals:
            notices.append(f"{finding.id} was dismissed later: {dismissals[finding.id].reason}")
    return replace(report, notices=tuple(notices))
