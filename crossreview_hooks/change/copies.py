"""Make a new repository that holds nothing but two given trees."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from crossreview_hooks.change.process import NO_HOOKS, run_git

BEFORE = "before"  # the branch of the first commit
# The user's own filters, templates and hooks have no business there.
NO_GIT_SETTINGS = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


class PlainFile(NamedTuple):
    path: str
    is_executable: bool
    text: str


def make_repository(folder: Path, before: Iterable[PlainFile], after: Iterable[PlainFile]) -> None:
    """Two commits with neutral messages and no date, the second checked out. `folder` must be empty."""

    def git(*args: str, stdin: bytes = b"") -> None:
        run_git(*NO_HOOKS, *args, cwd=folder, env=NO_GIT_SETTINGS, stdin=stdin)

    git("init", "--quiet", "--template=", "--initial-branch=after")
    commits = [*_commit(BEFORE, None, before), *_commit("after", BEFORE, after)]
    git("fast-import", "--quiet", stdin=b"".join(commits))
    git("read-tree", "--reset", "-u", "HEAD")


def _commit(branch: str, parent: str | None, files: Iterable[PlainFile]) -> Iterator[bytes]:
    yield f"commit refs/heads/{branch}\ncommitter Case <case@example.invalid> 0 +0000\n".encode()
    yield _data(branch)
    if parent:
        yield f"from refs/heads/{parent}\ndeleteall\n".encode()
    for file in files:
        mode = "100755" if file.is_executable else "100644"
        in_octal = "".join(f"\\{byte:03o}" for byte in file.path.encode())
        yield f'M {mode} inline "{in_octal}"\n'.encode()
        yield _data(file.text)


def _data(text: str) -> bytes:
    content = text.encode()
    return b"data %d\n%s\n" % (len(content), content)
