"""What all of a user's calls share, whichever review, repository or process makes them: places, and pauses.

Both are files in the user's cache. If that cannot be written, calls go ahead as though they were alone.
"""

import random
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from crossreview_hooks.files import cache_dir, write_atomic
from crossreview_hooks.reviewers.base import Deadline, ReviewerError, ShowActivity
from crossreview_hooks.system.locks import is_locked, try_lock
from crossreview_hooks.text import digest

CALLS_AT_ONCE = 8
LONGEST_PAUSE = 60  # seconds. A limit that lasts longer is not a short one.
_POLL_SECONDS = 0.05
_REMINDER_SECONDS = 10  # a worker that is silent for long is taken to be stuck
_TIMEOUTS_TO_WAIT = 10  # several waves of calls may be ahead


@contextmanager
def place_for_a_call(timeout: float, cancel: threading.Event, progress: ShowActivity) -> Iterator[None]:
    """Hold one of the places. Waiting for it does not count against the call's `timeout`."""
    place = None
    with suppress(OSError):
        place = _wait_for_a_place(timeout * _TIMEOUTS_TO_WAIT, cancel, progress)
    try:
        yield
    finally:
        if place:
            place.close()


def hold_back(provider: str, seconds: float) -> None:
    """Have every call to a provider that has just limited us wait for so long."""
    if seconds > _pause_left(provider):
        with suppress(OSError):
            write_atomic(_pause_file(provider), str(time.time() + seconds).encode())


def wait_if_held_back(provider: str, deadline: Deadline, progress: ShowActivity) -> None:
    seconds = _pause_left(provider)
    if 0 < seconds < deadline.seconds_left:
        progress(f"another call was rate limited; waiting {seconds:.0f} s")
        deadline.pause(seconds + random.random())  # calls that waited together must not all return together


def _wait_for_a_place(seconds: float, cancel: threading.Event, progress: ShowActivity) -> BinaryIO:
    folder = cache_dir("calls")
    queue = folder / "waiting"
    if is_locked(queue):
        cancel.wait(2 * _POLL_SECONDS)  # or a long review would take each place again the moment that it left it
    started = next_reminder = time.monotonic()
    while True:
        if cancel.is_set():
            raise ReviewerError("cancelled", "The review was cancelled.")
        for number in range(CALLS_AT_ONCE):
            place = try_lock(folder / f"place-{number}")
            if place:
                return place
        now = time.monotonic()
        if now - started > seconds:
            message = f"{CALLS_AT_ONCE} other calls were running for all of {seconds:g} s."
            raise ReviewerError("timeout", message, "Try again when the other reviews have ended.")
        if now >= next_reminder:
            progress(f"waiting for one of {CALLS_AT_ONCE} other calls to end")
            next_reminder = now + _REMINDER_SECONDS
        _wait_in(queue, cancel)


def _wait_in(queue: Path, cancel: threading.Event) -> None:
    """One waiter at a time holds the queue's lock, which is enough to tell newcomers that somebody is ahead."""
    held = try_lock(queue)
    cancel.wait(_POLL_SECONDS)
    if held:
        held.close()


def _pause_left(provider: str) -> float:
    try:
        seconds = float(_pause_file(provider).read_bytes()) - time.time()
    except (OSError, ValueError):
        return 0
    if seconds > LONGEST_PAUSE:  # the clock has been set back
        return 0
    return max(seconds, 0)


def _pause_file(provider: str) -> Path:
    return cache_dir("calls") / f"pause-{digest(provider)[:16]}"
