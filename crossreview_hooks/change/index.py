"""The trees that the index and the working tree would commit, made without touching either."""

import os
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from crossreview_hooks.change.objects import scratch_dir, write_blobs
from crossreview_hooks.change.records import FileChange, LooseFile
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.errors import GitError, UsageError

_ANY_LINE_ENDINGS = ("-c", "core.safecrlf=false")


def staged_tree(repo: Repo) -> str:
    with _index_copy(repo) as index:
        try:
            return repo.text("write-tree", env=index)
        except GitError:
            if repo.git("ls-files", "--unmerged", env=index):
                raise UsageError("some files have unresolved conflicts. Resolve and stage them first.") from None
            raise


def worktree_tree(repo: Repo, untracked: Sequence[bytes] = ()) -> str:
    """The tracked files as they are on disk, and these untracked ones.

    The user's clean filters apply, or git-crypt's files would be read unencrypted.
    """
    with _index_copy(repo) as index:
        repo.git(*_ANY_LINE_ENDINGS, "add", "--update", "--sparse", env=index)
        if untracked:
            names = b"".join(name + b"\0" for name in untracked)
            # With --remove, a file that has gone since it was listed is no error.
            options = ("--add", "--remove", "--replace", "-z", "--stdin")
            repo.git(*_ANY_LINE_ENDINGS, "update-index", *options, stdin=names, env=index)
        return repo.text("write-tree", env=index)


def edited_tree(repo: Repo, new_files: Collection[Path] = ()) -> str:
    """The index with the unstaged edits of tracked files, and with those of `new_files` that git does not ignore."""
    wanted = {path.parent.resolve() / path.name for path in new_files}
    if not wanted:
        return worktree_tree(repo)
    return worktree_tree(repo, [name for name in untracked_paths(repo) if repo.root / os.fsdecode(name) in wanted])


def untracked_paths(repo: Repo) -> list[bytes]:
    """Those that git does not ignore. A repository inside this one is listed as its folder, with a slash."""
    _require_work_tree(repo)
    listing = repo.git("ls-files", "--others", "--exclude-standard", "-z", env={"GIT_INDEX_FILE": str(repo.index)})
    return listing.split(b"\0")[:-1]


def paths_on_disk(repo: Repo) -> list[str]:
    """Tracked, untracked and ignored. An ignored folder, which may be huge, is listed by its name and a slash."""
    index = {"GIT_INDEX_FILE": str(repo.index)}
    listing = repo.git("ls-files", "--cached", "--others", "--exclude-standard", "-z", env=index)
    listing += repo.git("ls-files", "--others", "--ignored", "--exclude-standard", "--directory", "-z", env=index)
    return os.fsdecode(listing).split("\0")[:-1]


@contextmanager
def with_loose_files(
    repo: Repo, loose: Sequence[LooseFile], most_bytes: int
) -> Iterator[tuple[Repo, list[FileChange]]]:
    """A repository that also holds these files, for the length of the block. Bulk data is left out."""
    contents = {}
    for file in loose:
        path = repo.root / os.fsdecode(file.raw_path)
        with suppress(OSError):  # it has gone since
            if not file.is_bulk and path.stat().st_size <= most_bytes:
                contents[file] = path.read_bytes()
                most_bytes -= len(contents[file])
    if not contents:
        yield repo, []
        return
    with scratch_dir(repo) as store:
        (store / "info").mkdir()
        (store / "info/alternates").write_text("../objects\n")
        holder = replace(repo, scratch_objects=store)
        blobs = write_blobs(holder, contents.values())
        yield holder, [FileChange.added(file.raw_path, blob) for file, blob in zip(contents, blobs, strict=True)]


@contextmanager
def _index_copy(repo: Repo) -> Iterator[dict[str, str]]:
    _require_work_tree(repo)
    with scratch_dir(repo) as scratch:
        with suppress(FileNotFoundError):
            # With its time: git compares that with each entry's to notice an edit in the same instant.
            shutil.copy2(repo.index, scratch / "index")
        yield {"GIT_INDEX_FILE": str(scratch / "index")}


def _require_work_tree(repo: Repo) -> None:
    if not repo.has_work_tree:
        raise UsageError("there is no working tree here. Run this inside one, or name commits with --range A..B.")


def uncommitted(repo: Repo) -> dict[str, bool]:
    """Each path that differs from HEAD, a submodule's contents included, and whether git tracks it."""
    options = ("--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=none")
    rows = repo.git("status", *options, env={"GIT_INDEX_FILE": str(repo.index)}).decode(errors="backslashreplace")
    tracked: dict[str, bool] = {}
    for row in reversed(rows.split("\0")[:-1]):  # a file that `git rm --cached` has left is listed twice
        tracked[row[3:]] = not row.startswith("??")
    return tracked


def edited_among(repo: Repo, paths: Collection[str], *, unstaged_only: bool) -> list[str]:
    """Those of these tracked files that differ from HEAD, or else from the index."""
    options = ("--porcelain", "-z", "--no-renames", "--untracked-files=no", "--", *paths)
    listing = repo.git("--literal-pathspecs", "status", *options, env={"GIT_INDEX_FILE": str(repo.index)})
    edited = []
    for row in listing.decode(errors="backslashreplace").split("\0")[:-1]:
        is_unstaged = row[1] != " "
        if row[3:] in paths and (is_unstaged or not unstaged_only):
            edited.append(row[3:])
    return edited
