"""Many ctx files, each with a verdict in the ledger."""

from pathlib import Path

from msgspec.structs import replace

from crossreview_hooks.ledger.store import Ledger, with_ledger
from crossreview_hooks.records import Report

_PROJECT_SIZE = 20  # a parent and its children
_STATES = ("✅ done", "🔧 In Progress", "🔒 blocked", "⏳ Waiting")
_NOTES = "## Notes\n" + "- A line of notes, of about the length that people give one. 返金の仕様を確認する。\n" * 10
_TIMELINE = "## Timeline\n" + "".join(
    f"- 2026-05-{day:02} 10:00 Commit 1a2b3c4 Handle one more case <!-- crossreview:{day:010x} -->\n"
    for day in range(1, 21)
)


def write_contexts(root: Path, count: int) -> list[str]:
    """Write `count` ctx files of about 3 kB into the repository at `root`. Returns their branches, one for each."""
    branches = []
    for number in range(count):
        project, place = f"project{number // _PROJECT_SIZE}", number % _PROJECT_SIZE
        file = root / ".claude/ctx" / (f"projects/{project}/theme{place}.md" if place else f"{project}_resume.md")
        branches.append(f"feature/{project}-{place}")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(
            f"# Theme {place}\n**Status**: {_STATES[number % 4]}\n**Branch**: {branches[-1]}\n**Phase**: {place}\n"
            f"**Paths**: `src/part{place}/**`, `tests/**`\n**Goal**: Finish part {place}\n\n{_NOTES}\n{_TIMELINE}",
            encoding="utf-8",
        )
    return branches


def give_verdicts(root: Path, branches: list[str], report: Report) -> None:
    """Copy one run to each branch, so that every ctx has a last verdict to look up."""

    def add(ledger: Ledger) -> None:
        for branch in branches:
            ledger.add_run(replace(report, change=replace(report.change, branch=branch)))

    with_ledger(root / ".git/crossreview", add)
