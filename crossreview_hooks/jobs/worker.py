"""The detached process that runs one review. It reads the job from stdin, and works in the job's folder."""

import gc
import os
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path

from msgspec.json import decode, encode

from crossreview_hooks.change.git import Repo
from crossreview_hooks.errors import CrossreviewError
from crossreview_hooks.files import write_atomic
from crossreview_hooks.jobs.board import NEWS, REPORT
from crossreview_hooks.jobs.tidy import remove_snapshots, tidy
from crossreview_hooks.ledger.store import with_ledger
from crossreview_hooks.privacy.mask import warm_up
from crossreview_hooks.review.engine import Review
from crossreview_hooks.review.job import Job
from crossreview_hooks.text import one_line


def work(root: Path, held_lock: int) -> None:
    cancel = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: cancel.set())
    gc.set_threshold(100_000)  # collecting garbage while an SDK is imported would add a quarter to its time
    threading.Thread(target=warm_up, daemon=True).start()
    threading.Thread(target=remove_snapshots).start()
    job, repo = decode(sys.stdin.buffer.read(), type=Job), Repo(root)
    report = with_ledger(repo.state_dir, lambda ledger: Review(repo, ledger, job).run(cancel, _tell))
    write_atomic(Path(REPORT), encode(report))
    os.close(held_lock)  # watchers go on from here, and need not wait for the housekeeping
    tidy(repo)
    gc.freeze()


def _tell(news: str) -> None:
    with suppress(OSError), open(NEWS, "a", encoding="utf-8") as stream:
        stream.write(one_line(news) + "\n")


if __name__ == "__main__":
    try:
        work(Path(sys.argv[1]), int(sys.argv[2]))
    except (CrossreviewError, OSError) as error:
        sys.exit(one_line(str(error)))
