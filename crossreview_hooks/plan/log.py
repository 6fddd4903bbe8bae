"""The plan's review log. It is only ever appended to."""

from pathlib import Path

from crossreview_hooks.errors import UsageError
from crossreview_hooks.plan.files import LOG_HEADING
from crossreview_hooks.records import Report
from crossreview_hooks.report.markdown import critique
from crossreview_hooks.report.markup import quoted
from crossreview_hooks.text import digest, one_line


def check_log(path: Path, plan: Path) -> None:
    """Called before the review, so that no round is spent that cannot be logged."""
    if path.is_symlink() or path.is_dir() or not path.parent.is_dir():
        raise UsageError(f"cannot keep the log in {path}: it must be a plain file, in a folder that exists")
    if path.resolve() == plan.resolve():
        raise UsageError("the log cannot be the plan itself")


def append_round(path: Path, report: Report) -> None:
    """Append the report's round, unless it is a failure or the log has it already."""
    if not report.links or report.problems:
        return
    mark = f"<!-- review {digest(repr(report.links), report.verdict, report.summary)[:12]} -->"
    with open(path, "a+b") as log:
        log.seek(0)
        before = log.read()
        if mark.encode() in before:
            return
        if before:
            entry = "\n" + _round(report, mark)
        else:
            entry = f"{LOG_HEADING} {one_line(report.change.label)}\n\n" + _round(report, mark)
        if b"\r\n" in before:
            entry = entry.replace("\n", "\r\n")
        log.write(entry.encode())


def _round(report: Report, mark: str) -> str:
    blocks = []
    if report.response:
        blocks += ["### Author's response", quoted(report.response)]
    title = "Round" if report.subject == "plan" else "Code against plan, round"
    blocks.append(f"## {title} {report.round} — {one_line(report.reviewer.label)}")
    blocks += [mark, critique(report).strip(), f"VERDICT: {report.verdict}"]
    return "\n\n".join(block for block in blocks if block) + "\n"
