"""List what a tree holds, without downloading any file in a partial clone."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from crossreview_hooks.change.objects import about_trees, could_be_in_a_tree
from crossreview_hooks.change.repo import Repo

_LIST = ("--literal-pathspecs", "ls-tree", "-r", "-z")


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
        return list(_parsed(about_trees(repo, _LIST, tree)))
    if not could_be_in_a_tree(path):
        return []
    if "\\" in path or not path.isprintable():  # git would not know the name by its printable spelling
        return [file for file in files_at(repo, tree) if f"{file.path}/".startswith(f"{path}/")]
    return list(_parsed(repo.git(*_LIST, tree, "--", path)))


def files_holding(repo: Repo, tree: str, blobs: Collection[str]) -> list[TreeFile]:
    """The tree's files that are one of these blobs."""
    if not blobs:
        return []
    return list(_parsed(about_trees(repo, _LIST, tree), blobs))


def _parsed(listing: bytes, only_blobs: Collection[str] = ()) -> Iterator[TreeFile]:
    for row in listing.decode(errors="backslashreplace").split("\0")[:-1]:
        entry, _, path = row.partition("\t")
        mode, _, blob = entry.split(" ")
        if not only_blobs or blob in only_blobs:  # making the records is most of the time
            yield TreeFile(path, mode, blob)


def out_of_reach(repo: Repo, tree: str, max_bytes: int) -> OutOfReach:
    # Unlike `cat-file`, this command fetches nothing, in every version of git.
    report = ("--missing=print", f"--filter=blob:limit={max_bytes + 1}", "--filter-print-omitted")
    rows = repo.text("rev-list", "--objects", "--quiet", *report, tree, "--").split()
    return OutOfReach(
        absent=frozenset(row[1:] for row in rows if row.startswith("?")),
        large=frozenset(row[1:] for row in rows if row.startswith("~")),
    )
