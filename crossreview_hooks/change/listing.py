"""List what a tree holds, without downloading any of it in a partial clone."""

from typing import NamedTuple

from crossreview_hooks.change.objects import could_be_in_a_tree
from crossreview_hooks.change.repo import Repo


class TreeFile(NamedTuple):
    path: str  # printable: bytes that are not UTF-8 are spelt as \xNN
    mode: str
    blob: str  # a commit id for a submodule


class OutOfReach(NamedTuple):
    """The ids of the blobs that cost too much to read."""

    absent: frozenset[str]  # a partial clone has not downloaded them
    large: frozenset[str]


def files_at(repo: Repo, tree: str, path: str = "") -> list[TreeFile]:
    """The file at a path, or every file below it, in git's order."""
    if not path:
        return _list(repo, tree)
    if not could_be_in_a_tree(path):
        return []
    if "\\" in path or not path.isprintable():  # git would not know the name by its printable spelling
        return [file for file in _list(repo, tree) if f"{file.path}/".startswith(f"{path}/")]
    return _list(repo, tree, path)


def _list(repo: Repo, tree: str, *paths: str) -> list[TreeFile]:
    output = repo.git("--literal-pathspecs", "ls-tree", "-r", "-z", tree, "--", *paths)
    files = []
    for row in output.decode(errors="backslashreplace").split("\0")[:-1]:
        entry, _, path = row.partition("\t")
        mode, _, blob = entry.split(" ")
        files.append(TreeFile(path, mode, blob))
    return files


def out_of_reach(repo: Repo, tree: str, max_bytes: int) -> OutOfReach:
    # Unlike `cat-file`, this command fetches nothing, in every version of git.
    report = ("--missing=print", f"--filter=blob:limit={max_bytes + 1}", "--filter-print-omitted")
    rows = repo.text("rev-list", "--objects", "--quiet", *report, tree, "--").split()
    return OutOfReach(
        absent=frozenset(row[1:] for row in rows if row.startswith("?")),
        large=frozenset(row[1:] for row in rows if row.startswith("~")),
    )
