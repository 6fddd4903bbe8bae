"""Count the commits that the secret scan would have stopped, over the whole history of each clone.

Each stop is listed, so that it can be judged. Allow-lists in the repositories are not read.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

from crossreview_hooks.change.repo import Repo, open_repo
from crossreview_hooks.config.model import Settings
from crossreview_hooks.privacy.findings import read_secrets
from crossreview_hooks.privacy.leaks import LeakSearch
from crossreview_hooks.privacy.mask import warm_up


def readable_commits(repo: Repo) -> list[str]:
    """HEAD's history, oldest first, less the commits that change a large file which the clone lacks."""
    missing = {row[1:] for row in repo.text("rev-list", "--objects", "--missing=print", "--quiet", "HEAD").split()}
    log = repo.text("log", "--reverse", "--format=%x00%H", "--raw", "-m", "--no-renames", "--no-abbrev", "HEAD")
    entries = [entry.split() for entry in log.split("\0")[1:]]
    unreadable = {words[0] for words in entries if not missing.isdisjoint(words)}
    return [commit for commit in dict.fromkeys(words[0] for words in entries) if commit not in unreadable]


def measure(clone: Path, *, show_notes: bool) -> None:
    with tempfile.TemporaryDirectory() as scratch:  # so that the scan's cache starts empty, and not in the clone
        subprocess.run(["git", "clone", "--quiet", "--bare", "--shared", clone, scratch], check=True)
        repo = open_repo(Path(scratch))
        commits = readable_commits(repo)
        started = time.process_time()
        leaks = LeakSearch(repo, Settings().max_file_kb).in_commits(commits)
        seconds = time.process_time() - started
        for secret in read_secrets(repo, [leak for leak in leaks if leak.blocks or show_notes]):
            kind = "stop" if secret.leak.blocks else "note"
            text = secret.before.lstrip()[-50:] + b">>" + secret.value[:44]
            print(f"  {kind} {secret.leak.commit[:8]} {secret.path}:{secret.lines[0]} {secret.hit.rule}: {text!r}")
    stopped = {leak.commit for leak in leaks if leak.blocks}
    noted = {leak.commit for leak in leaks if not leak.blocks and not leak.is_commented}
    rate = 1000 * len(stopped) / len(commits)
    print(
        f"{clone} at {commits[-1][:8]}: {len(commits):,} commits, {len(stopped)} stopped ({rate:.2f} in 1,000), "
        f"{len(noted)} with a note, {seconds:.1f} s CPU",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", type=Path)
    parser.add_argument("--notes", action="store_true", help="also list what is a note and stops nothing")
    arguments = parser.parse_args()
    warm_up()
    for clone in arguments.clones:
        measure(clone, show_notes=arguments.notes)


if __name__ == "__main__":
    main()
