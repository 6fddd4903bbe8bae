"""How a git hook tells of its reports: a few lines for each that passes, and one ending for all that do not."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from crossreview_hooks.change.repo import Repo
from crossreview_hooks.commands import terminal
from crossreview_hooks.jobs.client import mark_shown
from crossreview_hooks.ledger.store import Ledger, with_ledger
from crossreview_hooks.privacy.mask import mask_record
from crossreview_hooks.records import PASSING, VERDICTS, Report
from crossreview_hooks.report import brief, text
from crossreview_hooks.report.ending import ending_lines

_RUNS_REMEMBERED = 100  # a note that none of these showed is printed again


class HookOutcome(NamedTuple):
    exit_code: int = 0
    ending: str = ""  # for a framework's id to print again, since other hooks' lines come between


def deliver_all(repo: Repo, reports: Iterable[Report]) -> HookOutcome:
    """Those that do not pass are kept for last, so that another ref's approval is not what stays on the screen."""
    failing = []
    try:
        for report in map(mask_record, reports):
            if report.verdict in PASSING or report.passage == "ahead":
                _deliver_passing(repo, report)
            else:
                failing.append(report)
    finally:
        outcome = _deliver_failing(repo, failing)
    return outcome


def _deliver_passing(repo: Repo, report: Report) -> None:
    if report.in_ci:  # where nobody can ask `show` for the rest
        terminal.show_verbatim(text.render(report, terminal.look(err=True)), err=True)
        return
    seen = set()
    if any(finding.state == "open" for finding in report.findings):
        seen = with_ledger(repo.state_dir, lambda ledger: _seen_notes(ledger, report))
    terminal.show_verbatim(brief.render(report, terminal.look(err=True), seen), err=True)
    mark_shown(repo, report)


def _deliver_failing(repo: Repo, reports: Sequence[Report]) -> HookOutcome:
    if not reports:
        return HookOutcome()
    *others, deciding = sorted(reports, key=_gravity)
    look = terminal.look(err=True)
    ending = ending_lines([*others, deciding], look)
    for report in others:
        terminal.show_verbatim(text.render(report, look, ending=()) + "\n", err=True)
    terminal.show_verbatim(text.render(deciding, look, ending), err=True)
    for report in reports:
        mark_shown(repo, report)
    return HookOutcome(deciding.exit_code, "\n".join(ending))


def _gravity(report: Report) -> tuple[bool, int]:
    return bool(report.exit_code), -VERDICTS.index(report.verdict)


def _seen_notes(ledger: Ledger, report: Report) -> set[str]:
    """The ids of the report's notes that the author has been shown. A background review shows nobody anything."""
    unseen = {finding.id for finding in report.findings if finding.state == "open"}
    seen: set[str] = set()
    for age, run in enumerate(ledger.runs(limit=_RUNS_REMEMBERED)):
        review_was_shown = bool(run.report.links) and all(map(ledger.was_shown, run.report.links))
        scan_was_shown = age > 0 and run.report.origin != "background"  # the newest run is the one in hand
        for finding in run.report.findings:
            was_shown = scan_was_shown if finding.scanned else review_was_shown
            if was_shown:
                seen.add(finding.id)
        if unseen <= seen:
            break
    return seen
