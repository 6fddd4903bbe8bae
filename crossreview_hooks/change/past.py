"""Read what history says of itself: every message, and which commit wrote a line."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from crossreview_hooks.change.objects import is_object_id, one_a_line
from crossreview_hooks.change.process import NO_FETCH
from crossreview_hooks.change.repo import Repo

_LONGEST_SUBJECT = 500


class Logged(NamedTuple):
    id: str
    parents: list[str]
    message: str

    @property
    def subject(self) -> str:
        return self.message[:_LONGEST_SUBJECT].strip().partition("\n")[0]


def read_log(repo: Repo, tip: str) -> list[Logged]:
    """The tip and all its ancestors, newest first. No commit comes after its parent."""
    output = repo.git("log", "--date-order", "--no-notes", "-z", "--format=%H %P%n%B", tip, "--", env=NO_FETCH)
    commits = []
    for entry in output.decode(errors="replace").split("\0")[:-1]:
        ids, _, message = entry.partition("\n")
        commit, *parents = ids.split()
        commits.append(Logged(commit, parents, message))
    return commits


def commits_since(repo: Repo, commit: str) -> list[str]:
    """Those on any branch that this commit lacks, newest first."""
    tips = ("--ignore-missing", "HEAD", "--branches", "--remotes")  # HEAD may have no commit yet
    return repo.text("rev-list", "--date-order", *tips, f"^{commit}", "--").split()


def commits_brought_by(repo: Repo, commit: Logged) -> list[str]:
    """The commit itself and, for a merge, those of the merged branch."""
    if len(commit.parents) < 2:
        return [commit.id]
    return repo.text("rev-list", f"{commit.parents[0]}..{commit.id}", "--").split()


def paths_changed(repo: Repo, commits: Sequence[Logged]) -> dict[str, list[str]]:
    """By each commit, against its first parent. It takes one git process, and reads no file."""
    request = one_a_line(" ".join([commit.id, *commit.parents[:1]]) for commit in commits)
    output = repo.git("diff-tree", "--stdin", "--root", "-r", "-z", "--raw", "--no-renames", stdin=request)
    fields = iter(output.decode(errors="backslashreplace").split("\0")[:-1])
    paths: dict[str, list[str]] = {commit.id: [] for commit in commits}
    current: list[str] = []
    for field in fields:
        if field.startswith(":"):
            current.append(next(fields))
        else:
            current = paths[field]
    return paths


def blame(repo: Repo, commit: str, raw_path: bytes, lines: Sequence[int]) -> list[str]:
    """For each of these lines of a file, the commit that last changed more than its spacing."""
    ranges = [f"-L{line},{line}" for line in lines]
    options = ("--porcelain", "-w", "--no-textconv", "--no-ignore-revs-file")
    output = repo.git("blame", *options, *ranges, commit, "--", os.fsdecode(raw_path))
    # A line's own text begins with a tab, and every other row that is not a header begins with a word.
    first_words = [row.partition(b" ")[0].decode(errors="replace") for row in output.split(b"\n")]
    return [word for word in first_words if is_object_id(word)]
