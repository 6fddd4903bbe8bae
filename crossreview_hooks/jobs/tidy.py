"""Keep the state directory from growing without bound. The ledger itself is never pruned."""

import shutil
import time
from contextlib import suppress

from crossreview_hooks.change.git import Repo
from crossreview_hooks.files import cache_dir
from crossreview_hooks.locks import is_locked

_DAY = 86_400
_OBJECT_DAYS = 30  # after that, an uncommitted attempt is reviewed again from its base


def remove_snapshots() -> None:
    """Release 0.1 kept a copy of each reviewed tree in the user's cache. One that it is using now is left."""
    with suppress(OSError):
        shutil.rmtree(cache_dir() / "trash", ignore_errors=True)
        snapshots = cache_dir() / "snapshots"
        for snapshot in list(snapshots.iterdir()):
            if snapshot.is_dir() and not is_locked(snapshot / "lock"):
                shutil.rmtree(snapshot, ignore_errors=True)
        snapshots.rmdir()


def tidy(repo: Repo) -> None:
    """At most once a day."""
    stamp, now = repo.state_dir / "tidied", time.time()
    with suppress(OSError):
        if stamp.exists() and now - stamp.stat().st_mtime < _DAY:
            return
        stamp.touch()
        for scratch in repo.state_dir.glob("tmp-*"):  # left by a killed process
            if now - scratch.stat().st_mtime > _DAY:
                shutil.rmtree(scratch, ignore_errors=True)
        for stored in repo.own_objects.glob("??/*"):
            if now - stored.stat().st_mtime > _OBJECT_DAYS * _DAY:
                stored.unlink()
