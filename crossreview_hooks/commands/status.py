"""`crossreview status`"""

import time
from collections.abc import Iterator

import click

from crossreview_hooks.change.repo import enter_repo
from crossreview_hooks.commands import options as shared
from crossreview_hooks.commands import terminal
from crossreview_hooks.config.load import load_settings
from crossreview_hooks.jobs.client import Patience, mark_shown
from crossreview_hooks.jobs.status import Gap, Status, find_status, wait_for_all
from crossreview_hooks.records import Report
from crossreview_hooks.report.ending import step_lines
from crossreview_hooks.report.look import Look
from crossreview_hooks.report.next_steps import range_command, review_command
from crossreview_hooks.report.text import file_lines, finding_lines
from crossreview_hooks.text import one_line, plural


@click.command()
@click.option("--wait", is_flag=True, help="First wait for queued and running reviews.")
@shared.format_option("text", "json")
def command(wait: bool, output: str) -> None:
    """Show what is running, covered and open, and what was pushed unreviewed."""
    repo = enter_repo()
    settings = load_settings(repo)
    if wait:
        with terminal.progress() as tell:
            wait_for_all(repo, Patience(tell))
    state = find_status(repo, settings)
    if output == "json":
        terminal.show_json(state)
    else:
        terminal.show("\n".join(_lines(state, terminal.look())))
    mark_shown(repo, state.next_push)


def _lines(state: Status, look: Look) -> Iterator[str]:
    for job in state.running:
        yield f"Running: {one_line(job.label)}, for {time.time() - job.started:.0f} s ({job.origin})"
    if state.queued:
        yield "Queued: a background review. `crossreview status --wait` starts it now."
    if not (state.running or state.queued):
        yield "No review is running."
    for problem in state.background:
        yield from look.hang("Background: ", problem.with_remedy, 2)
    for notice in (*state.base_notices, *state.next_push.notices):
        yield from look.hang("Note: ", notice, 2)
    for report in filter(None, (state.next_push, state.uncommitted)):
        yield ""
        yield from _where_it_stands(report, look)
    for gap in state.pushed_unreviewed:
        yield ""
        yield from _gap_lines(gap, look)
    for weakened in state.weakened:
        yield from look.hang("Weakened: ", f"{one_line(weakened.label)}, by {', '.join(weakened.by)}", 2)


def _gap_lines(gap: Gap, look: Look) -> Iterator[str]:
    heading, action = "Pushed unreviewed ", "Review it with:"
    if gap.is_rejected:
        heading, action = "Pushed with a blocking finding ", "See it with:"
    reason = f"({one_line(gap.reason)})."
    if gap.is_settled_by_next_push:
        yield from look.hang(heading, f"{reason} Your next push is approved, and will settle that.", 2)
        return
    yield from look.hang(heading, f"{reason} {action}", 2)
    yield f"  {range_command(gap.revisions)}"


def _where_it_stands(report: Report, look: Look) -> Iterator[str]:
    label = one_line(report.change.label)
    label = label[:1].upper() + label[1:]
    if not (report.files or report.findings):
        yield f"{label}: nothing to send."
        return
    yield look.paint(f"{label}: {report.verdict}, {plural(len(report.files), 'file')}", report.verdict, bold=True)
    yield from file_lines(report.files, look)
    for finding in report.findings:
        if finding.state == "open":
            yield from finding_lines(finding, look)
    if report.blocking:
        yield from step_lines([report], look)
    for problem in report.problems:
        if problem.kind == "deferred":
            yield f"Review the rest with: {review_command(report)}"
        else:
            yield from look.hang("", problem.with_remedy)
