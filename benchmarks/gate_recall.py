"""How often the selector picks the gate of a real defect, and how many gates an ordinary commit gets.

    python benchmarks/gate_recall.py cases.tsv CLONES

The manifest has the tab-separated columns id, kind (defect or ordinary), gate, repo (owner/name), commit and paths
(joined by "|", or "*" for all). A defect is a fix played backwards.
Clones lie at CLONES/<owner>+<name>/repo, and are only read.
"""

import argparse
import csv
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from crossreview_hooks.change.diff import changed_files, read_patches
from crossreview_hooks.change.process import run_git
from crossreview_hooks.change.records import Patch
from crossreview_hooks.change.repo import Repo, open_repo
from crossreview_hooks.config.model import Settings
from crossreview_hooks.gates.select import CONTEXT_LINES, select_gates
from crossreview_hooks.gates.skips import skipped_files


class Case(NamedTuple):
    id: str
    gate: str  # empty for an ordinary commit
    patches: list[Patch]


def borrow(clone: Path, scratch: Path) -> Repo:
    """An empty repository that reads the clone's objects, so that nothing is written to the clone."""
    objects = run_git("rev-parse", "--path-format=absolute", "--git-path", "objects", cwd=clone, env={})
    scratch.mkdir()
    run_git("init", "-q", cwd=scratch, env={})
    (scratch / ".git/objects/info/alternates").write_bytes(objects)
    return open_repo(scratch)


def read_cases(manifest: Path, clones: Path) -> Iterator[Case]:
    repos: dict[str, Repo] = {}
    with manifest.open(encoding="utf-8-sig") as rows, tempfile.TemporaryDirectory() as scratch:
        for row in csv.DictReader(rows, delimiter="\t", quoting=csv.QUOTE_NONE):
            if (name := row["repo"].replace("/", "+")) not in repos:
                repos[name] = borrow(clones / name / "repo", Path(scratch, name))
            repo, paths = repos[name], set(row["paths"].split("|"))
            base, head = f"{row['commit']}^", row["commit"]
            if row["kind"] == "defect":
                base, head = head, base
            files = [file for file in changed_files(repo, base, head) if paths & {"*", file.path, file.old_path}]
            skipped = skipped_files(repo, base, head, files, Settings())
            files = [file for file in files if file.path not in skipped]
            yield Case(row["id"], row["gate"], read_patches(repo, files, context=CONTEXT_LINES))


def without_removed_lines(patch: Patch) -> Patch:
    """A reversed fix shows its guard being deleted. Code that is written wrong from the start does not."""
    hunks = (replace(hunk, lines=tuple(line for line in hunk.lines if line.kind != "-")) for hunk in patch.hunks)
    return Patch(patch.file, tuple(hunks))


def selected(patches: list[Patch]) -> list[str]:
    return [choice.gate.id for choice in select_gates(patches, Settings()) if choice.selected]


def report(cases: list[Case]) -> None:
    if defects := [case for case in cases if case.gate]:
        for title, view in (("recall", lambda patch: patch), ("recall, removed lines hidden", without_removed_lines)):
            missed = [case.id for case in defects if case.gate not in selected(list(map(view, case.patches)))]
            found = len(defects) - len(missed)
            print(f"{title}: {found}/{len(defects)} = {found / len(defects):.1%}; missed: {' '.join(missed) or 'none'}")
    if ordinary := [selected(case.patches) for case in cases if not case.gate]:
        counts = Counter(gate for gates in ordinary for gate in gates)
        reviewed = sum(map(bool, ordinary))
        print(f"gates per ordinary commit: {counts.total() / len(ordinary):.2f} over {len(ordinary)} commits")
        print(f"  over the {reviewed} that need a reviewer: {counts.total() / max(reviewed, 1):.2f}")
        print("  " + ", ".join(f"{gate} {count / len(ordinary):.0%}" for gate, count in counts.most_common()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("clones", type=Path)
    arguments = parser.parse_args()
    report(list(read_cases(arguments.manifest, arguments.clones.resolve())))
