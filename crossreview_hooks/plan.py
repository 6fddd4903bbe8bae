"""A plan's files: where the plan is kept, its template, and its review log, which is only ever appended to."""

from pathlib import Path

from crossreview_hooks.config.model import PLAN_LOG
from crossreview_hooks.errors import UsageError
from crossreview_hooks.files import read_text
from crossreview_hooks.records import Report
from crossreview_hooks.regex import Regex
from crossreview_hooks.report.markdown import critique
from crossreview_hooks.report.markup import escaped, quoted
from crossreview_hooks.text import digest, one_line

PLAN_NAME = "PLAN.md"
LOG_HEADING = "# Plan Review Log:"
_TITLE = Regex(r"(?i)# +(?:(?:implementation )?plan *(?:[:：—–-]|$))?(.*)")
_LONGEST_TITLE = 200
_TASK_MARK = Regex(rb"(?m)^<!-- task (\w*) -->\r?$")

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


def title_of(text: str) -> str:
    """The task that the first heading names. Empty if it names none."""
    for line in text.splitlines():
        if line.startswith("#"):
            heading = _TITLE.fullmatch(line)
            if not heading or heading[1].strip() == "<task>":
                return ""
            return heading[1].strip()[:_LONGEST_TITLE]
    return ""


def own_lines(text: str) -> list[str]:
    """Without the headings and the template's lines, which all plans share."""
    template = _TEMPLATE.splitlines()
    return [line for line in text.splitlines() if not line.startswith("#") and line not in template]


def is_unfilled(content: bytes | None) -> bool:
    """Whether it is still the template that `plan --init` wrote."""
    return content is not None and content.split() == _TEMPLATE.encode().split()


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


def write_template(path: Path, *, replacing: bool = False) -> None:
    """`replacing`: what the file holds is kept elsewhere."""
    try:
        is_spare = path.is_file() and not path.is_symlink() and (replacing or not read_text(path).strip())
        with open(path, "w" if is_spare else "x", encoding="utf-8") as plan:
            plan.write(_TEMPLATE)
    except FileExistsError:
        remedy = "Its text is not merged into the base branch. Move it away, or name another file."
        raise UsageError(f"{path} exists already, and was left as it is. {remedy}") from None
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
        entry = _heading_if_new(report, before) + _round(report, mark)
        if before:
            entry = "\n" + entry
        if b"\r\n" in before:
            entry = entry.replace("\n", "\r\n")
        log.write(entry.encode())


def _log_beside(plan: Path, root: Path) -> Path:
    """The log of a plan in the repository is beside it; any other plan's is at the root."""
    folder = plan.parent.resolve()
    if folder.is_relative_to(root):
        return folder / PLAN_LOG
    return root / PLAN_LOG


def _heading_if_new(report: Report, log: bytes) -> str:
    """Rounds stand under the heading of their task. A log that marks no task is that of the file's first."""
    assert report.plan
    tasks = [b"", *_TASK_MARK.findall(log)]
    if log and tasks[-1] == report.plan.task.encode():
        return ""
    title = escaped(report.plan.title or report.plan.path)
    return f"{LOG_HEADING} {title}\n\n<!-- task {report.plan.task} -->\n\n"


def _round(report: Report, mark: str) -> str:
    blocks = []
    if report.response:
        blocks += ["### Author's response", quoted(report.response)]
    title = "Round" if report.subject == "plan" else "Code against plan, round"
    blocks.append(f"## {title} {report.round} — {one_line(report.reviewer.label)}")
    if report.plan and report.plan.approval == "changed":
        blocks.append("The plan's file differs from its approved text. The code was held against the approved one.")
    blocks += [mark, critique(report).strip(), f"VERDICT: {report.verdict}"]
    return "\n\n".join(block for block in blocks if block) + "\n"
