"""Time `ctx list` over 500 contexts beside a replayed review, as whole commands. The model is scripted.

python -m benchmarks.contexts
"""

import statistics
import tempfile
import time
from pathlib import Path

from msgspec import convert
from msgspec.structs import replace

from crossreview_hooks.ledger.store import Ledger, with_ledger
from crossreview_hooks.records import Report
from tests.support.project import Project, scratch_env
from tests.support.samples import module
from tests.support.standin import StandIn

COUNT = 500
RUNS = 21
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


def seconds(project: Project, *args: str) -> float:
    started = time.perf_counter()
    result = project.crossreview(*args)
    assert result.returncode == 0, result.output
    return time.perf_counter() - started


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, StandIn() as model:
        project = Project(Path(scratch, "repo"), scratch_env(Path(scratch, "home")))
        project.root.mkdir()
        project.use_codex(model)
        project.git("init", "-q")
        project.commit({"README.md": "# Shop\n"})
        project.stage({f"{name}.py": module(name) for name in "abc"})
        report = convert(project.review("--staged"), Report)
        give_verdicts(project.root, write_contexts(project.root, COUNT), report)
        assert project.crossreview("ctx", "list").stdout.count("APPROVED") == COUNT
        pairs = [(seconds(project, "ctx", "list"), seconds(project, "review", "--staged")) for _ in range(RUNS)]
        assert len(model.requests) == 1
    listing, replay = map(statistics.median, zip(*pairs, strict=True))
    print(f"ctx list, {COUNT} contexts: {listing * 1000:.0f} ms (median of {RUNS}, in turn with the review)")
    print(f"replayed review, 3 files: {replay * 1000:.0f} ms")
    print(f"ratio: {listing / replay:.2f}")


if __name__ == "__main__":
    main()
