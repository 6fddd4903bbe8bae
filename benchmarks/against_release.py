"""The everyday commands beside another installation's, such as the last release. Give that one's `crossreview`.

Each has a repository of its own, and they take turns, so that a busy machine slows both alike.
"""

import itertools
import resource
import statistics
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.big_repo import file_path, file_text
from benchmarks.contexts import write_contexts
from benchmarks.harness import scratch, seconds, succeed, table
from tests.support.project import Project

RUNS = 15
Command = Callable[[], object]


def cpu_seconds(command: Command) -> float:
    """Of the command and the children that it waits for. A detached worker is not one of them."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def compare(
    projects: list[Project], name: str, *words: str, before: Callable[[Project], None] | None = None
) -> list[str]:
    clock = seconds if before else cpu_seconds  # a first review is the worker's doing
    times: list[list[float]] = [[] for _ in projects]
    for _ in range(RUNS + 1):
        for project, its_times in zip(projects, times, strict=True):
            if before:
                before(project)
            its_times.append(clock(partial(succeed, project, *words)))
    theirs, ours = (statistics.median(its_times[1:]) for its_times in times)
    return [name, f"{theirs * 1000:.0f} ms", f"{ours * 1000:.0f} ms", f"{ours / theirs:.2f}"]


def rows(projects: list[Project]) -> list[list[str]]:
    versions = itertools.count(1)

    def edit(project: Project) -> None:
        version = next(versions)
        project.stage({file_path(number): file_text(number, version) for number in range(3)})

    found = [
        compare(projects, "`import git, yaml, unidiff`", "python", "-c", "import git, yaml, unidiff"),
        compare(projects, "A first `review`, by the clock", "crossreview", "review", before=edit),
        compare(projects, "`gates`, by the clock, on a change that is new", "crossreview", "gates", before=edit),
        compare(projects, "`review`, replayed", "crossreview", "review"),
    ]
    for project in projects:
        project.git("commit", "-m", "Reviewed")
        succeed(project, "crossreview", "install", "--hook", "pre-push")
    found.append(compare(projects, "`git push` of reviewed commits", "git", "push", "--dry-run", "origin", "feature"))
    for command in ("status", "log", "--help"):
        found.append(compare(projects, f"`{command}`", "crossreview", command))
    for project in projects:
        write_contexts(project.root, 20)
    found.append(compare(projects, "`ctx list`, 20 contexts", "crossreview", "ctx", "list"))
    return found


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit("Usage: python -m benchmarks.against_release OTHER/bin/crossreview")
    with scratch() as (theirs, _), scratch() as (ours, _):
        theirs.env["PATH"] = f"{Path(sys.argv[1]).absolute().parent}:{theirs.env['PATH']}"
        table(f"CPU time, medians of {RUNS}.", ["Case", "The other", "This", "Ratio"], rows([theirs, ours]))


if __name__ == "__main__":
    main()
