"""The trees that the index and the working tree would commit, made without touching either."""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from crossreview_hooks.change.git import Repo
from crossreview_hooks.change.objects import scratch_dir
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


def worktree_tree(repo: Repo) -> str:
    """What `git add -A` would stage. The user's clean filters apply, or git-crypt's files would be read unencrypted."""
    add = (*_ANY_LINE_ENDINGS, "add", "-A", "--sparse")
    with _index_copy(repo) as index:
        try:
            repo.git(*add, env=index)
        except GitError:
            # Git gives up at an untracked repository that has no commit. None of its files would be ours anyway.
            untracked = repo.git("ls-files", "--others", "--exclude-standard", "-z", env=index).split(b"\0")
            nested = b"".join(b":(top,exclude,literal)%s\0" % path for path in untracked if path.endswith(b"/"))
            repo.git(*add, "--pathspec-from-file=-", "--pathspec-file-nul", stdin=b":/\0" + nested, env=index)
        return repo.text("write-tree", env=index)


def edited_tree(repo: Repo, new_files: Collection[Path] = ()) -> str:
    """The index with the unstaged edits of tracked files, and with those of `new_files` that git does not ignore."""
    with _index_copy(repo) as index:
        repo.git(*_ANY_LINE_ENDINGS, "add", "--update", "--sparse", env=index)
        if new_files:
            wanted = {path.parent.resolve() / path.name for path in new_files}
            untracked = repo.git("ls-files", "--others", "--exclude-standard", "-z", env=index).split(b"\0")
            names = b"".join(name + b"\0" for name in untracked if name and repo.root / os.fsdecode(name) in wanted)
            repo.git(*_ANY_LINE_ENDINGS, "update-index", "--add", "-z", "--stdin", stdin=names, env=index)
        return repo.text("write-tree", env=index)


@contextmanager
def _index_copy(repo: Repo) -> Iterator[dict[str, str]]:
    if not repo.has_work_tree:
        raise UsageError("there is no working tree here. Run this inside one, or name commits with --range A..B.")
    with scratch_dir(repo) as scratch:
        with suppress(FileNotFoundError):
            # With its time: git compares that with each entry's to notice an edit in the same instant.
            shutil.copy2(repo.index, scratch / "index")
        yield {"GIT_INDEX_FILE": str(scratch / "index")}
