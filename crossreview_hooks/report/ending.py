"""The end of a report, which is all that is left on the screen: a line for each blocker, and what to do next."""

from collections.abc import Iterator, Sequence

from crossreview_hooks.records import SEVERITIES, Finding, Report
from crossreview_hooks.report import wording
from crossreview_hooks.report.look import Look, clipped, clipped_at_start, columns
from crossreview_hooks.report.next_steps import blockers_of, next_steps
from crossreview_hooks.text import one_line

_ROWS_AFTER_US = 4  # the verdict, git's own complaint, which may wrap, and the prompt
_LEAST_TITLE = 20  # columns that a long path leaves for the title
_WIDEST_ALIGNED_PLACE = 30


def ending_lines(reports: Sequence[Report], look: Look) -> list[str]:
    """A push has a report for each ref, and the last is the one that decides."""
    steps = list(step_lines(reports, look))
    if len(reports) > 1:
        steps = [*_refs(reports, look), *steps]

    blockers = sorted(blockers_of(reports), key=lambda finding: SEVERITIES.index(finding.severity))
    if look.height and len(blockers) + len(steps) + _ROWS_AFTER_US > look.height:
        blockers.reverse()  # the first will scroll away, so let those be the least serious
    return [*finding_rows(blockers, look), *steps]


def step_lines(reports: Sequence[Report], look: Look) -> Iterator[str]:
    for step in next_steps(*reports):
        if step.startswith(" "):  # a command, which is left on one line so that it can be copied
            yield look.paint(step, bold=True)
        else:
            yield from look.hang("", step)


def finding_rows(findings: Sequence[Finding], look: Look) -> Iterator[str]:
    """One row of the screen for each."""
    if not findings:
        return
    severity_width = max(len(finding.severity) for finding in findings)
    place_width = max(columns(wording.place(finding)) for finding in findings)
    if place_width > _WIDEST_ALIGNED_PLACE:
        place_width = 0

    for finding in findings:
        severity = finding.severity.ljust(severity_width)
        place = wording.place(finding)
        place += " " * (place_width - columns(place))
        title = wording.title(finding)
        if look.width:
            room = look.width - len(f"{finding.id}  {severity}    ")
            place = clipped_at_start(place, max(room - min(columns(title), _LEAST_TITLE), room // 2, 1))
            title = clipped(title, room - columns(place))
        yield f"{look.paint(finding.id, bold=True)}  {look.paint(severity, finding.severity)}  {place}  {title}"


def _refs(reports: Sequence[Report], look: Look) -> Iterator[str]:
    """Which ref each blocker is on, and which went unreviewed."""
    for report in reports:
        causes = [finding.id for finding in report.blocking]
        causes += dict.fromkeys(problem.reason for problem in report.problems)
        yield from look.hang("In ", f"{one_line(report.change.label)}: {', '.join(causes)}", indent=2)
