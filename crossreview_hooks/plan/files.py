"""Where a plan and its log are kept, and the plan's template."""

from pathlib import Path

from crossreview_hooks.errors import UsageError
from crossreview_hooks.files import read_text

PLAN_NAME = "PLAN.md"
LOG_NAME = "PLAN-REVIEW-LOG.md"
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


def log_beside(plan: Path, root: Path) -> Path:
    """The log of a plan in the repository is beside it; any other plan's is at the root."""
    folder = plan.parent.resolve()
    if folder.is_relative_to(root):
        return folder / LOG_NAME
    return root / LOG_NAME


def write_template(path: Path) -> None:
    try:
        is_blank = path.is_file() and not path.is_symlink() and not read_text(path).strip()
        with open(path, "w" if is_blank else "x", encoding="utf-8") as plan:
            plan.write(_TEMPLATE)
    except FileExistsError:
        raise UsageError(f"{path} exists already, and was left as it is") from None
    except FileNotFoundError:
        raise UsageError(f"the folder {path.parent} does not exist") from None
