"""The object-store work that scanning and masking a whole tree needs."""

import os
from collections.abc import Iterable

from crossreview_hooks.change.git import Repo, start_git
from crossreview_hooks.change.objects import scratch_dir


def first_bytes(repo: Repo, blob: str, count: int) -> bytes:
    """The start of a blob. Git is stopped there, however large the rest."""
    with start_git("cat-file", "blob", blob, cwd=repo.root, env=repo.env) as process:
        assert process.stdout
        return process.stdout.read(count)


def write_blobs(repo: Repo, contents: Iterable[bytes]) -> list[str]:
    """Write many blobs with one git process."""
    with scratch_dir(repo) as scratch:
        names = []
        for number, data in enumerate(contents):
            (scratch / str(number)).write_bytes(data)
            # Quoted, since the repository's own path may hold a line break.
            names.append(b'"%s"\n' % b"".join(b"\\%03o" % byte for byte in os.fsencode(scratch / str(number))))
        return repo.text("hash-object", "-w", "--no-filters", "--stdin-paths", stdin=b"".join(names)).split()


def keep_own_object(repo: Repo, name: str) -> bool:
    """Whether our store still has an object. If so it counts as new again, so that pruning spares it."""
    path = repo.own_objects / name[:2] / name[2:]
    try:
        if path.stat().st_size:
            os.utime(path)
            return True
        path.unlink()  # left empty by a power cut, and git would not write over it
    except OSError:
        pass
    return False
