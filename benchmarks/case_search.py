"""How long `eval` takes to find its cases, and how many of a manifest's regressions it finds by itself.

    python -m benchmarks.case_search benchmarks/regressions.tsv CLONES

Clones lie at CLONES/<owner>+<name>/repo, and are only read.
"""

import argparse
import csv
import os
import tempfile
from pathlib import Path

from benchmarks.gate_recall import borrow
from benchmarks.harness import table
from crossreview_hooks.change.past import read_log
from crossreview_hooks.change.process import run_git
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.config.model import Settings
from crossreview_hooks.evaluation.mentions import find_mentions
from crossreview_hooks.evaluation.search import find_cases, own_names


def with_history(clone: Path, scratch: Path) -> Repo:
    repo = borrow(clone, scratch)
    tip = run_git("rev-parse", "HEAD", cwd=clone, env={}).decode().strip()
    run_git("update-ref", "HEAD", tip, cwd=scratch, env={})
    return repo


def cpu_seconds() -> float:
    """Git's included."""
    return sum(os.times()[:4])


def measure(name: str, repo: Repo, pairs: set[tuple[str, str]]) -> list[str]:
    started = cpu_seconds()
    find_cases(repo, Settings(), limit=20, ordinary=10)
    seconds = cpu_seconds() - started

    log = read_log(repo, "HEAD")
    mentions = find_mentions(log, own_names(repo))
    named = {(log[mention.of].id, log[mention.by].id) for mention in mentions if mention.evidence}
    causes = {cause for cause, _ in named}
    return [name, f"{len(log):,}", f"{seconds:.1f}", f"{len(causes):,}", f"{len(pairs & named)} of {len(pairs)}"]


def main(manifest: Path, clones: Path) -> None:
    pairs: dict[str, set[tuple[str, str]]] = {}
    with manifest.open(encoding="utf-8") as lines:
        for row in csv.DictReader(lines, delimiter="\t"):
            if row["kind"] == "regression":
                pairs.setdefault(row["repo"], set()).add((row["commit"], row["fix"]))
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for name in sorted(pairs):
            folder = name.replace("/", "+")
            rows.append(measure(name, with_history(clones / folder / "repo", Path(scratch, folder)), pairs[name]))
    table("The search for cases", ["Repository", "Commits", "CPU, s", "Named as a cause", "Listed pairs found"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("clones", type=Path)
    arguments = parser.parse_args()
    main(arguments.manifest, arguments.clones.resolve())
