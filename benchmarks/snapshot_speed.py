"""Time the secret scan and the snapshot on a large repository, each run in a new process as a hook's would be."""

import argparse
import json
import os
import secrets
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.big_repo import file_path, file_text, make_big_repo
from crossreview_hooks.change.diff import changed_files
from crossreview_hooks.change.git import Repo
from crossreview_hooks.change.records import Change
from crossreview_hooks.settings.model import Settings


def one_run(step: str, base: str, head: str) -> dict[str, float]:
    """The clock covers importing our privacy package and loading kingfisher, and not starting Python."""
    repo = Repo()
    commits = tuple(repo.text("rev-list", "--reverse", f"{base}..{head}").split()) if step == "push" else ()
    change = Change(scope="range", label="", base=base, head=head, commits=commits)
    files = changed_files(repo, base, head)
    started, cpu = time.perf_counter(), sum(os.times()[:4])
    from crossreview_hooks.privacy.leaks import find_leaks

    find_leaks(repo, change, files, Settings())
    scanned = time.perf_counter()
    if step == "snapshot":
        from crossreview_hooks.privacy.snapshot import masked_snapshot

        with masked_snapshot(repo, head, Settings()):
            pass
    ended = time.perf_counter()
    return {
        "scan": scanned - started,
        "snapshot": ended - scanned,
        "total": ended - started,
        "CPU": sum(os.times()[:4]) - cpu,
    }


def benchmark(scratch: Path, files: int, runs: int) -> None:
    root = scratch / "repo"
    make_big_repo(root, files)
    env = {"PATH": os.environ["PATH"], "HOME": str(scratch), "PYTHONPATH": str(Path(__file__).parents[1])}

    def output(*command: str) -> str:
        return subprocess.check_output(command, cwd=root, env=env, text=True).strip()

    def timed(*arguments: str) -> dict[str, float]:
        return dict(json.loads(output(sys.executable, "-m", "benchmarks.snapshot_speed", "--one", *arguments)))

    def edit(version: int) -> str:
        """Stage ten changed files, one of them with a password to mask."""
        numbers = range(0, files, files // 10)[:10]
        for number in numbers:
            password = f'password = "{secrets.token_hex(10)}"  # gitleaks:allow\n' if number == 0 else ""
            (root / file_path(number)).write_text(file_text(number, 1000 + version) + password)
        output("git", "add", *map(file_path, numbers))
        return output("git", "write-tree")

    def show(name: str, results: list[dict[str, float]]) -> None:
        medians = (f"{part} {statistics.median(result[part] for result in results):.3f}" for part in results[0])
        print(f"{name} (median of {len(results)}, seconds): {', '.join(medians)}", flush=True)

    started = time.perf_counter()
    output(sys.executable, "-c", "from crossreview_hooks.privacy.mask import warm_up; warm_up()")
    print(f"compiling kingfisher's rules, once for a user: {time.perf_counter() - started:.1f} s")
    show(f"cold, {files:,} files", [timed("snapshot", "feature", edit(0))])
    show("warm, ten changed files", [timed("snapshot", "feature", edit(run + 1)) for run in range(runs)])
    show("300 commits, blobs known", [timed("push", "main", "feature")])
    show("300 commits, replayed", [timed("push", "main", "feature") for _ in range(runs)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=50_000)
    parser.add_argument("--runs", type=int, default=9)
    parser.add_argument("--one", nargs=3, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.one:
        print(json.dumps(one_run(*arguments.one)))
        return
    with tempfile.TemporaryDirectory() as scratch:
        benchmark(Path(scratch), arguments.files, arguments.runs)


if __name__ == "__main__":
    main()
