"""Scratch users, clocks and tables for the benchmarks."""

import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from benchmarks.big_repo import make_big_repo
from tests.support.project import Project, scratch_env
from tests.support.standin import Request, StandIn


@contextmanager
def scratch(files: int = 40, commits: int = 0) -> Iterator[tuple[Project, StandIn]]:
    """A repository on `feature`, with `main` pushed, whose user has real Codex pointed at a stand-in."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, StandIn() as model:
        project = Project(Path(folder) / "repo", scratch_env(Path(folder) / "home"))
        project.use_codex(model)
        make_big_repo(project.root, files, commits)
        project.add_remote()
        yield project, model


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def median(action: Callable[[], object], runs: int = 9, before: Callable[[], object] = lambda: None) -> float:
    """After one run that warms the caches. `before` is not timed."""
    return statistics.median([(before(), seconds(action))[1] for _ in range(runs + 1)][1:])


def succeed(project: Project, *command: object, **options: object) -> str:
    result = project.run(*command, **options)
    assert result.returncode == 0, result.output
    return result.output


def new_bytes(requests: Sequence[Request], first: int) -> int:
    """Of the requests from `first` on: their bytes, less what the same thread had sent before."""
    sent: dict[str, int] = {}
    total = 0
    for position, request in enumerate(requests):
        total += (request.size - sent.get(request.thread, 0)) * (position >= first)
        sent[request.thread] = request.size
    return total


def table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    print(f"\n{title}\n", flush=True)
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |", flush=True)
