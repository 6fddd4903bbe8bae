"""The detached process that runs one review. It reads the job from stdin, and works in the job's folder."""

import os
import shutil
import sys
import threading
from contextlib import suppress
from pathlib import Path

from msgspec.json import decode, encode
from msgspec.structs import replace

from crossreview_hooks.change.repo import Repo, enter_repo
from crossreview_hooks.errors import CrossreviewError
from crossreview_hooks.files import cache_dir, remove_old, write_atomic
from crossreview_hooks.jobs.client import GRACE_SECONDS
from crossreview_hooks.jobs.outbox import Outbox
from crossreview_hooks.jobs.running import PROGRESS, REPORT, STOPPED
from crossreview_hooks.privacy.mask import mask_text, warm_up
from crossreview_hooks.records import Progress
from crossreview_hooks.review import pipeline
from crossreview_hooks.review.calls import Watcher
from crossreview_hooks.review.job import Job
from crossreview_hooks.review.run import start_run, with_ledger_for
from crossreview_hooks.reviewers.registry import open_reviewers
from crossreview_hooks.system.locks import is_locked
from crossreview_hooks.system.process import end_after, on_termination
from crossreview_hooks.text import one_line

_SECONDS_TO_WIND_UP = 4  # after a request to stop
_OBJECT_DAYS = 30  # after that, an uncommitted attempt is reviewed again from its base


def work(root: Path, held_lock: int) -> None:
    cancel = threading.Event()

    def stop() -> None:
        cancel.set()
        end_after(_SECONDS_TO_WIND_UP)
        with suppress(OSError):
            Path(STOPPED).touch()

    on_termination(stop)
    threading.Thread(target=warm_up, daemon=True).start()
    threading.Thread(target=remove_snapshots).start()
    job = decode(sys.stdin.buffer.read(), type=Job)

    # Every request begins with news and ends within `timeout`, so a longer silence means that our own work is stuck.
    longest_silence = job.settings.timeout + GRACE_SECONDS

    def tell(progress: Progress) -> None:
        if not cancel.is_set():
            end_after(longest_silence)
        with suppress(OSError), open(PROGRESS, "ab") as lines:
            lines.write(encode(replace(progress, text=one_line(mask_text(progress.text)))) + b"\n")

    end_after(longest_silence)
    repo = enter_repo(root)
    if job.settings.receipts == "trust" and job.origin != "background":
        _fetch_receipts(repo, job)
    watcher = Watcher(tell, cancel)
    report = with_ledger_for(
        repo, job, lambda ledger: pipeline.review(start_run(repo, ledger, job, watcher), open_reviewers)
    )
    write_atomic(Path(REPORT), encode(report))
    os.close(held_lock)  # watchers go on from here, and need not wait for the housekeeping
    if job.settings.receipts:  # this review may make up for a push that went without one
        Outbox(repo).serve()
    tidy(repo)


def _fetch_receipts(repo: Repo, job: Job) -> None:
    """One may have been published since the last fetch. If the remote cannot be reached, the change is reviewed."""
    from crossreview_hooks.receipts.audit import fetch_receipts  # 15 ms, which other reviews are spared
    from crossreview_hooks.receipts.trust import trunk_remotes

    if job.change.work and not job.is_trial:
        fetch_receipts(repo, trunk_remotes(repo, job.settings, job.change.branch))


def tidy(repo: Repo) -> None:
    """Keep the state directory from growing without bound, at most once a day. The ledger is never pruned."""
    stamp = repo.state_dir / "tidied"
    with suppress(OSError):
        remove_old([stamp], days=1)
        if stamp.exists():
            return
        stamp.touch()
        remove_old(repo.state_dir.glob("tmp-*"), days=1)  # left by a killed process
        remove_old(repo.own_objects.glob("??/*"), days=_OBJECT_DAYS)


def remove_snapshots() -> None:
    """Release 0.1 kept a copy of each reviewed tree in the user's cache. One that it is using now is left."""
    with suppress(OSError):
        shutil.rmtree(cache_dir() / "trash", ignore_errors=True)
        snapshots = cache_dir() / "snapshots"
        for snapshot in list(snapshots.iterdir()):
            if snapshot.is_dir() and not is_locked(snapshot / "lock"):
                shutil.rmtree(snapshot, ignore_errors=True)
        snapshots.rmdir()


if __name__ == "__main__":
    try:
        work(Path(sys.argv[1]), int(sys.argv[2]))
    except (CrossreviewError, OSError) as error:
        sys.exit(one_line(mask_text(str(error))))
