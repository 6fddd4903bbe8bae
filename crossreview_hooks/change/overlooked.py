"""What `git status` has been told to overlook: ignored files, and edits to files that the index marks as unchanged."""

import os

from crossreview_hooks.change.objects import scratch_dir
from crossreview_hooks.change.repo import Repo


def is_ignored(repo: Repo, path: str) -> bool:
    """A tracked file is not, whatever pattern matches it."""
    env = {"GIT_INDEX_FILE": str(repo.index)}
    # 128: check-ignore refuses a path in a submodule.
    return bool(repo.git("check-ignore", "--", f"./{path}", env=env, ok=(0, 1, 128)))


def hidden_edits(repo: Repo) -> list[str]:
    """The files that differ from the index behind `--skip-worktree` or `--assume-unchanged`."""
    entries = _marked_entries(repo)
    if not entries:
        return []
    with scratch_dir(repo) as scratch:
        unmarked = {"GIT_INDEX_FILE": str(scratch / "index")}
        options = ("-c", "core.ignoreStat=false", "-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false")
        repo.git(*options, "update-index", "-z", "--index-info", stdin=b"".join(entries), env=unmarked)
        repo.git(*options, "update-index", "-q", "--refresh", env=unmarked, ok=(0, 1))
        names = repo.git(*options, "diff-files", "--name-only", "-z", env=unmarked)
    return names.decode(errors="backslashreplace").split("\0")[:-1]


def _marked_entries(repo: Repo) -> list[bytes]:
    """As `update-index --index-info` takes them. A file that a sparse checkout leaves out has not been deleted."""
    listing = repo.git("ls-files", "-v", "--stage", "-z", env={"GIT_INDEX_FILE": str(repo.index)})
    rows = [row for row in listing.split(b"\0") if row.startswith((b"S", b"s", b"h"))]
    if not rows:
        return []
    is_sparse = repo.text("config", "--type=bool", "--default=false", "core.sparseCheckout") == "true"
    entries = []
    for row in rows:
        mark, _, entry = row.partition(b" ")
        file = repo.root / os.fsdecode(entry.partition(b"\t")[2])
        is_left_out = is_sparse and mark != b"h" and not os.path.lexists(file)
        if not is_left_out:
            entries.append(entry + b"\0")
    return entries
