"""Keep the state directory from growing without bound. The ledger itself is never pruned."""

import shutil
import time
from contextlib import suppress

from crossreview_hooks.change.git import Repo

_DAY = 86_400
_OBJECT_DAYS = 30  # after that, an uncommitted attempt is reviewed again from its base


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
