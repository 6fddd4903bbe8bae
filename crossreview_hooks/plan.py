"""A plan's files: where the plan is kept, its template, and its review log, which is only ever appended to."""

from pathlib import Path

from crossreview_hooks.config.model import PLAN_LOG
from crossreview_hooks.errors import UsageError
from crossreview_hooks.files import read_text
from crossreview_hooks.records import Report
from crossreview_hooks.report.markdown import critique
from crossreview_hooks.report.markup import quoted
from crossreview_hooks.text import digest, one_line

PLAN_NAME = "PLAN.md"
LOG_HEADING = "# Plan Review Log:"

_TEMPLATE = """\
# Plan: <task>
_Who wrote this, and from what._

## Goal
What will be true afterwards, and for whom.

## Approach
1. One step that can be checked.

## Key decisions & tradeoffs
- What was chosen, over what, and why.

## Risks / open questions
- What could go wrong, how it would be noticed, and how to roll back.

## Out of scope
- What this leaves alone.
"""


def default_plan(root: Path) -> Path:
    """PLAN.md, in whichever letter case it was saved."""
    return min(root.glob("[Pp][Ll][Aa][Nn].[Mm][Dd]"), default=root / PLAN_NAME)


def log_for(plan: Path, root: Path) -> Path:
    """Where a review of the plan itself is logged."""
    log = _log_beside(plan, root)
    check_log(log, plan)
    return log


def existing_log(plan: Path, root: Path) -> Path | None:
    """Code is logged only for a plan that has been through its own rounds."""
    if not _log_beside(plan, root).exists():
        return None
    return log_for(plan, root)


def write_template(path: Path) -> None:
    try:
        is_blank = path.is_file() and not path.is_symlink() and not read_text(path).strip()
        with open(path, "w" if is_blank else "x", encoding="utf-8") as plan:
            plan.write(_TEMPLATE)
    except FileExistsError:
        raise UsageError(f"{path} exists already, and was left as it is") from None
    except FileNotFoundError:
        raise UsageError(f"the folder {path.parent} does not exist") from None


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


def _log_beside(plan: Path, root: Path) -> Path:
    """The log of a plan in the repository is beside it; any other plan's is at the root."""
    folder = plan.parent.resolve()
    if folder.is_relative_to(root):
        return folder / PLAN_LOG
    return root / PLAN_LOG


def _round(report: Report, mark: str) -> str:
    blocks = []
    if report.response:
        blocks += ["### Author's response", quoted(report.response)]
    title = "Round" if report.subject == "plan" else "Code against plan, round"
    blocks.append(f"## {title} {report.round} — {one_line(report.reviewer.label)}")
    blocks += [mark, critique(report).strip(), f"VERDICT: {report.verdict}"]
    return "\n\n".join(block for block in blocks if block) + "\n"
