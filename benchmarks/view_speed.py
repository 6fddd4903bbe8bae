"""On a large repository with nothing cached for it: a first review beside Codex alone, and each of the read tools."""

import argparse
import shutil
import statistics
import time
from collections.abc import Callable
from itertools import pairwise

from codex_cli_bin import bundled_codex_path

from benchmarks.big_repo import file_path, file_text
from benchmarks.harness import scratch, seconds, succeed, table
from tests.support.project import Project
from tests.support.standin import Request, StandIn, look_up, read, reply

_CODEX = ("exec", "-c", "features.plugins=false", "-c", "features.apps=false", "Review this.")


def forget(project: Project) -> None:
    """Everything that is kept for this repository. What is kept for the user, such as the scanner's rules, stays."""
    time.sleep(0.5)  # the last worker is still tidying
    shutil.rmtree(project.root / ".git/crossreview", ignore_errors=True)


def kept_bytes(project: Project) -> int:
    folders = (project.root / ".git/crossreview", project.home / ".cache/crossreview")
    return sum(path.stat().st_size for folder in folders for path in folder.rglob("*") if path.is_file())


def first_reviews(project: Project, model: StandIn, runs: int) -> list[list[str]]:
    model.script(reply())
    ours, codex = [], []
    for _ in range(runs + 1):
        forget(project)
        ours.append(seconds(lambda: succeed(project, "crossreview", "review", "--staged")))
        forget(project)
        codex.append(seconds(lambda: succeed(project, bundled_codex_path(), *_CODEX)))
    review, alone = statistics.median(ours[1:]), statistics.median(codex[1:])
    return [
        ["Codex alone", f"{alone:.2f} s", ""],
        ["Added by a first review of ten files", f"{review - alone:.2f} s", "2 s"],
    ]


def lookups(project: Project, model: StandIn, files: int, runs: int) -> list[list[str]]:
    """As the model sees them: from one request to the next, so with Codex's own share."""
    cases = [
        ("The first `read`", read(file_path(files // 3)), "50 ms"),
        ("A `read` of the version before", read(file_path(0), version="before"), "50 ms"),
        ("The first `search`, with one match", look_up("search", pattern=rf"VERSION = \({files - 1},"), "3 s"),
        ("A `search` that matches every file", look_up("search", pattern=r"def total_\w+"), "3 s"),
        ("A `list` of `src`", look_up("list", path="src"), ""),
    ]
    arrivals: list[float] = []

    def timed(step: Callable[[Request], object]) -> Callable[[Request], object]:
        def note_time(request: Request) -> object:
            arrivals.append(time.perf_counter())
            return step(request)

        return note_time

    times = []
    for _ in range(runs):
        forget(project)
        arrivals.clear()
        model.script(*(timed(step) for _, step, _ in cases), timed(reply()))
        usage = project.review("--staged")["usage"]
        assert (usage["lookups"], usage["failed_lookups"]) == (len(cases), 0), usage
        times.append([after - before for before, after in pairwise(arrivals)])
    medians = [statistics.median(column) for column in zip(*times, strict=True)]
    return [[name, f"{taken * 1000:,.0f} ms", target] for (name, _, target), taken in zip(cases, medians, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=50_000)
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    files = arguments.files
    with scratch(files) as (project, model):
        project.stage({file_path(number): file_text(number, 1) for number in range(0, files, files // 10)})
        rows = first_reviews(project, model, arguments.runs) + lookups(project, model, files, arguments.runs)
        rows.append(["On disk after all of these", f"{kept_bytes(project) / 1000:,.0f} kB", "the same at any size"])
    table(f"{files:,} files, median of {arguments.runs}", ["Case", "Measured", "Target"], rows)


if __name__ == "__main__":
    main()
