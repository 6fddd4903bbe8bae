"""Related code: how often a prompt holds the lines that a later fix touched, at what size, and how long it takes.

    python -m benchmarks.related_code recall CLONES    with the clones that benchmarks.clones makes
    python -m benchmarks.related_code speed

No model is asked. To hold a line is not to see the fault in it.
"""

import argparse
import csv
import os
import resource
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

from unidiff import PatchSet

from benchmarks.big_repo import file_path, file_text, make_big_repo
from benchmarks.harness import table
from crossreview_hooks.change import scopes
from crossreview_hooks.change.repo import open_repo
from crossreview_hooks.config.load import load_settings
from crossreview_hooks.gates.kinds import kinds_of
from crossreview_hooks.gates.skip_rules import reason_in_name
from crossreview_hooks.ledger.store import with_ledger
from crossreview_hooks.privacy.mask import warm_up
from crossreview_hooks.review import pipeline
from crossreview_hooks.review.gather import gather_related
from crossreview_hooks.review.job import Job
from crossreview_hooks.review.run import start_run
from crossreview_hooks.review.split import split
from tests.support.project import Project, scratch_env

CASES = Path(__file__).with_name("regressions.tsv")
ROWS = {"all": slice(None), "odd": slice(0, None, 2), "even": slice(1, None, 2)}
# Git's function context gets its own rules for each language, though few repositories switch them on.
_ATTRIBUTES = "*.py diff=python\n*.go diff=golang\n*.rb diff=ruby\n*.[ch] diff=cpp\n*.html diff=html\n"

Place = tuple[str, int]  # a path, and a line number in the commit under review


class Shown(NamedTuple):
    places: set[Place]
    size: int


class Gathered(NamedTuple):
    diff: Shown
    with_related: Shown
    seconds: float
    cpu_seconds: float


@contextmanager
def scratch_project() -> Iterator[Project]:
    """This process becomes the scratch user."""
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder) / "repo", scratch_env(Path(folder) / "home"))
        project.root.mkdir()
        outer = dict(os.environ)
        os.environ.clear()
        os.environ.update(project.env)
        try:
            yield project
        finally:
            os.environ.clear()
            os.environ.update(outer)


def cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def gather(project: Project, revisions: str) -> Gathered:
    """Take a first review as far as its related code, with nothing cached for the repository."""
    shutil.rmtree(project.root / ".git/crossreview", ignore_errors=True)
    repo = open_repo(project.root)
    job = Job(change=scopes.commit_range(repo, revisions), settings=load_settings(repo))

    def measure(ledger) -> Gathered:
        run = start_run(repo, ledger, job)
        selection = split(run, pipeline.select_all(run)[0], reads_files=True)
        started, cpu_started = time.perf_counter(), cpu_seconds()
        related = gather_related(run, selection)
        seconds, cpu = time.perf_counter() - started, cpu_seconds() - cpu_started

        in_diff = {(patch.file.path, line.number) for patch in selection.patches for line in patch.lines("+ ")}
        diff = Shown(in_diff, sum(len(part.diff.encode()) for part in selection.parts))
        places = set(in_diff)
        for seen in (seen for one in related for seen in one.seen):
            places |= {(seen.path, number) for first, last in seen.spans for number in range(first, last + 1)}
        size = diff.size + sum(len(one.text.encode()) for one in related)
        return Gathered(diff, Shown(places, size), seconds, cpu)

    return with_ledger(repo.state_dir, measure)


def git(project: Project, *args: str) -> str:
    """Empty if git fails, as for a file that a commit lacks."""
    return subprocess.run(["git", *args], cwd=project.root, capture_output=True).stdout.decode(errors="replace")


def function_context(project: Project, commit: str, paths: set[str]) -> Shown:
    diff = git(project, "diff", "--function-context", f"{commit}^", commit, "--", *paths)
    places = {(file.path, line.target_line_no) for file in PatchSet(diff) for hunk in file for line in hunk}
    return Shown(places, len(diff.encode()))


def fixed_places(project: Project, commit: str, fix: str) -> set[Place]:
    """The lines that the fix changed or removed, or added beside, as far as the commit had them. Tests are left out."""
    places = set()
    for file in PatchSet(git(project, "diff", "-U0", "--no-renames", f"{fix}^", fix)):
        if file.is_added_file or reason_in_name(file.path) or "test" in kinds_of(file.path):
            continue
        touched = set()
        for hunk in file:
            start = hunk.source_start
            touched.update(range(start, start + hunk.source_length) or (start, start + 1))
        then = git(project, "show", f"{commit}:{file.path}").split("\n")
        later = git(project, "show", f"{fix}^:{file.path}").split("\n")
        for first, first_later, length in SequenceMatcher(None, then, later).get_matching_blocks():
            for offset in range(length):
                if first_later + offset + 1 in touched and any(map(str.isalnum, then[first + offset])):
                    places.add((file.path, first + offset + 1))
    return places


def borrow_objects(project: Project, clones: Path, name: str) -> None:
    clone = clones / name.replace("/", "+") / "repo"
    objects = project.at(clone).git("rev-parse", "--path-format=absolute", "--git-path", "objects")
    project.git("init", "-q")
    project.write({".git/objects/info/alternates": f"{objects}\n", ".git/info/attributes": _ATTRIBUTES})


def recall(clones: Path, rows: str) -> None:
    with CASES.open(newline="") as stream:
        cases = list(csv.DictReader(stream, delimiter="\t"))[ROWS[rows]]
    names = ("The diff alone", "Git's function context", "The diff and related code")
    shares: dict[str, list[float]] = {name: [] for name in names}
    sizes: dict[str, list[int]] = {name: [] for name in names}
    times = []
    for case in cases:
        with scratch_project() as project:
            commit = case["commit"]
            borrow_objects(project, clones.resolve(), case["repo"])
            gathered = gather(project, f"{commit}^..{commit}")
            whole_functions = function_context(project, commit, {path for path, _ in gathered.diff.places})
            fixed = fixed_places(project, commit, case["fix"]) if case["fix"] else set()
        times.append(gathered.cpu_seconds)
        notes = []
        for name, shown in zip(names, (gathered.diff, whole_functions, gathered.with_related), strict=True):
            sizes[name].append(shown.size)
            if fixed:
                shares[name].append(len(fixed & shown.places) / len(fixed))
            notes.append(f"{len(fixed & shown.places):3} in {shown.size / 1000:4.1f} kB")
        print(f"{case['id']}: of {len(fixed):3} lines, {', '.join(notes)}; {gathered.cpu_seconds:.2f} s", flush=True)

    results = []
    for name in names:
        some, every = sum(share > 0 for share in shares[name]), sum(share == 1 for share in shares[name])
        size = f"{statistics.median(sizes[name]) / 1000:.1f} kB"
        results.append([name, str(some), str(every), f"{statistics.mean(shares[name]):.0%}", size])
    title = f"{len(shares[names[0]])} fixes, and the sizes of {len(cases)} commits ({rows} rows)"
    table(title, ["Prompt", "Holds some fixed line", "Holds all", "Mean share", "Median size"], results)
    print(f"\nCPU time for related code: median {statistics.median(times):.2f} s, most {max(times):.2f} s")


def speed(runs: int) -> None:
    """Ten files change. Each edit uses names that every file has, and a function that thousands define."""
    rows = []
    for files, target in ((5_000, "1 s"), (50_000, "3 s")):
        with scratch_project() as project:
            make_big_repo(project.root, files, commits=0, checkout=False)
            project.git("read-tree", "HEAD")
            edits = {}
            for index, number in enumerate(range(0, files, files // 10)):
                call = f"total_order_{index % 7}(chosen) + sum(item.net_amount"
                edits[file_path(number)] = file_text(number).replace("sum(item.amount", call, 1)
            project.commit(edits)
            results = [gather(project, "HEAD^..HEAD") for _ in range(runs)]
        seconds = statistics.median(result.seconds for result in results)
        cpu = statistics.median(result.cpu_seconds for result in results)
        size = results[0].with_related.size - results[0].diff.size
        rows.append([f"{files:,}", f"{seconds:.2f} s", f"{cpu:.2f} s", target, f"{size / 1000:.1f} kB"])
    table(f"Related code, median of {runs}", ["Files", "Time", "CPU time", "Target", "Found"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=("recall", "speed"), nargs="?", default="speed")
    parser.add_argument("clones", type=Path, nargs="?")
    parser.add_argument("--rows", choices=ROWS, default="all", help="the ranking was tuned on the odd rows only")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    with scratch_project():
        warm_up()  # a review has loaded the scanner before it comes to related code
    if arguments.what == "speed":
        speed(arguments.runs)
    elif arguments.clones:
        recall(arguments.clones, arguments.rows)
    else:
        parser.error("recall needs the folder of clones")


if __name__ == "__main__":
    main()
