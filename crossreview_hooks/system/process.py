"""Detached processes, signals, time limits, and the processes that started us."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from msgspec import Struct

from crossreview_hooks.errors import OutOfTimeError

_MOMENT = 0.01  # seconds


class Ancestor(Struct, frozen=True):
    pid: int
    started: float
    command: list[str]


def start_detached(
    command: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    held: IO[bytes],
    stdin: IO[bytes] | None,
    stderr: IO[bytes] | None,
) -> "subprocess.Popen[bytes]":
    """In a session of its own, sharing no stream that a hook runner waits on. It inherits the `held` lock."""
    return subprocess.Popen(
        command,
        cwd=cwd,
        env=env,
        stdin=stdin or subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=stderr or subprocess.DEVNULL,
        pass_fds=[held.fileno()],
        start_new_session=True,
        umask=0o077,
    )


def current_umask() -> int:
    mask = os.umask(0o077)  # it cannot be read without being set
    os.umask(mask)
    return mask


def on_termination(stop: Callable[[], None]) -> None:
    """Call `stop` when this process is asked to end, in place of ending it."""
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: stop())


def end_after(seconds: float) -> None:
    """Have the kernel end this process, whatever it is doing by then. A later call replaces the time."""
    signal.setitimer(signal.ITIMER_REAL, seconds)


def ran_out_of_time(process: "subprocess.Popen[bytes]") -> bool:
    """Whether a process that has let go of its lock was ended by `end_after`."""
    return process.wait() == -signal.SIGALRM


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Raise OutOfTimeError in the block when its time is up. Only the main thread can be interrupted."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def interrupt(*_: object) -> None:
        raise OutOfTimeError(f"gave up after {seconds:.0f} s. Try again: the secret scan keeps its progress.")

    def interrupt_again(ignored: "sys.UnraisableHookArgs") -> None:
        """Python ignores an error that is raised while it finalizes an object."""
        if ignored.exc_type is OutOfTimeError:
            signal.setitimer(signal.ITIMER_REAL, _MOMENT)
        else:
            report_ignored(ignored)

    report_ignored = sys.unraisablehook
    sys.unraisablehook = interrupt_again
    handler = signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)
        sys.unraisablehook = report_ignored


def ancestors() -> Iterator[Ancestor]:
    """The processes that started this one, nearest first, for as far as this user may look."""
    import psutil  # 6 ms, which a replay outside the frameworks need not pay

    with suppress(psutil.Error):
        process = psutil.Process().parent()
        while process:
            yield Ancestor(process.pid, process.create_time(), process.cmdline() or [""])
            process = process.parent()


def is_running(ancestor: Ancestor) -> bool:
    import psutil  # as above

    try:
        process = psutil.Process(ancestor.pid)
        is_the_same = abs(process.create_time() - ancestor.started) < 2  # its number may have been given out again
        return bool(is_the_same and process.status() != psutil.STATUS_ZOMBIE)
    except psutil.Error:
        return False
