"""Read a blob that is too large to hold."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from crossreview_hooks.change.process import failure, start_git
from crossreview_hooks.change.repo import Repo


@contextmanager
def open_blob(repo: Repo, blob: str) -> Iterator[IO[bytes]]:
    """If the stream was read to its end, and that was not the blob's, leaving the block raises GitError."""
    with start_git("cat-file", "blob", blob, cwd=repo.root, env=repo.env) as process:
        assert process.stdout and process.stderr
        yield process.stdout
        if not process.stdout.read(1) and process.wait():
            raise failure(process.stderr.read(), process.returncode)
