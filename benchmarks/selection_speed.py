"""Time and memory of gate selection, from two trees to the choices. Each figure comes from a fresh process.

python benchmarks/selection_speed.py
"""

import os
import random
import resource
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from crossreview_hooks.change.diff import changed_files, read_patches
from crossreview_hooks.change.process import run_git
from crossreview_hooks.change.repo import open_repo
from crossreview_hooks.config.model import Settings

RUNS = 5
Versions = Iterator[tuple[str, str]]  # each file's text before and after


def real_code(files: int, edited: Sequence[int] = (*range(20, 32), *range(80, 93))) -> Versions:
    """Stretches of Python's own library, each with 25 lines replaced."""
    modules = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    lines = [line for module in modules for line in module.read_text(encoding="utf-8").splitlines(keepends=True)]
    choose = random.Random(0)
    for _ in range(files):
        start = choose.randrange(len(lines) - 600)
        old = lines[start : start + edited[-1] + 20]
        new = old.copy()
        for place in edited:
            new[place] = f"{old[place].rstrip()} \n"
        yield "".join(old), "".join(new)


def long_lines(megabytes: int) -> Versions:
    """Single lines made of what the triggers begin with, which is what makes a backtracking matcher stall."""
    pieces = ['"select ', "for a, ", "raise ", "replace(", " ", "aB", "://a:", "(/^", '.query("', "A", "secret="]
    size = megabytes * 1_000_000 // (len(pieces) + 1)
    for piece in pieces:
        yield "", piece * (size // len(piece))
    yield "", "".join(random.Random(0).choices(pieces, k=size // 5))


def build(root: Path, versions: Callable[[], Versions]) -> None:
    stream = []
    for side in zip(*versions(), strict=True):
        stream.append(b"commit refs/heads/main\ncommitter A <a@example.invalid> 0 +0000\ndata 0\n")
        for number, text in enumerate(map(str.encode, side)):
            stream.append(b"M 100644 inline src/p%d/m%d.py\ndata %d\n%s\n" % (number // 20, number, len(text), text))
    run_git("init", "-q", cwd=root, env={})
    run_git("fast-import", "--quiet", cwd=root, env={}, stdin=b"".join(stream))


def measure(root: Path) -> None:
    repo, settings = open_repo(root), Settings()
    started = time.perf_counter()
    from crossreview_hooks.gates.select import context_lines, select_gates
    from crossreview_hooks.gates.skips import skipped_files

    imported = time.perf_counter()
    files = changed_files(repo, "main^", "main")
    skipped = skipped_files(repo, "main^", "main", files, settings)
    patches = read_patches(repo, [file for file in files if file.path not in skipped], context=context_lines(files))
    read = time.perf_counter()
    select_gates(patches, settings)
    ended = time.perf_counter()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    changed = sum(len(patch.lines("+-")) for patch in patches)
    print(len(patches), changed, ended - started, ended - read + imported - started, peak)


def main() -> None:
    print(
        f"Medians of {RUNS} runs, on {os.cpu_count()} cores. Total adds classifying the files and reading the patches."
    )
    print(f"{'':20}{'files':>7}{'lines':>9}{'total s':>9}{'select s':>10}{'peak MB':>9}")
    jobs = {
        "small": partial(real_code, 3),
        "a tenth": partial(real_code, 200),
        "full size": partial(real_code, 2000),
        "scattered edits": partial(real_code, 2000, range(0, 550, 22)),
        "long lines, 1 MB": partial(long_lines, 1),
        "long lines, 10 MB": partial(long_lines, 10),
    }
    for title, versions in jobs.items():
        with tempfile.TemporaryDirectory() as root:
            with ProcessPoolExecutor(1) as builder:  # a child inherits the peak memory of this process
                builder.submit(build, Path(root), versions).result()
            runs = [subprocess.check_output([sys.executable, __file__, root]).split() for _ in range(RUNS)]
        files, lines, total, select, peak = (statistics.median(map(float, row)) for row in zip(*runs, strict=True))
        print(f"{title:20}{files:7,.0f}{lines:9,.0f}{total:9.3f}{select:10.3f}{peak:9.0f}")


if __name__ == "__main__":
    measure(Path(sys.argv[1])) if sys.argv[1:] else main()
