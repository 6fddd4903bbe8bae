"""A recorded report, as it reads now that some of its findings have been dismissed."""

from msgspec.structs import replace

from crossreview_hooks.records import Dismissal, Report
from crossreview_hooks.review.blocking import with_dismissal
from crossreview_hooks.review.verdict import derive_verdict


def after_dismissals(report: Report, dismissals: dict[str, Dismissal]) -> Report:
    findings = tuple(with_dismissal(finding, dismissals) for finding in report.findings)
    report = replace(report, findings=findings)
    if report.verdict not in ("REVISE", "DEADLOCK") or report.blocking:
        return report
    return replace(report, verdict=derive_verdict(report, is_deadlocked=False))
