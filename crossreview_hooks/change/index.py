"""The trees that the index and the working tree would commit, made without touching either."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from crossreview_hooks.change.git import Repo
from crossreview_hooks.change.objects import scratch_dir
from crossreview_hooks.errors import GitError, UsageError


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
    add = ("-c", "core.safecrlf=false", "add", "-A", "--sparse")
    with _index_copy(repo) as index:
        try:
            repo.git(*add, env=index)
        except GitError:
            # Git gives up at an untracked repository that has no commit. None of its files would be ours anyway.
            untracked = repo.git("ls-files", "--others", "--exclude-standard", "-z", env=index).split(b"\0")
            nested = b"".join(b":(top,exclude,literal)%s\0" % path for path in untracked if path.endswith(b"/"))
            repo.git(*add, "--pathspec-from-file=-", "--pathspec-file-nul", stdin=b":/\0" + nested, env=index)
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
