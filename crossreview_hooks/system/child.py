"""Run a program so that neither it nor its children outlive the call, or this process."""

import os
import selectors
import signal
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct

from crossreview_hooks.errors import CrossreviewError

MAX_OUTPUT_BYTES = 64 << 20
_ERROR_TAIL_BYTES = 16 << 10
_POLL_SECONDS = 0.05
_GRACE_SECONDS = 1
# Leads the child's process group. Its input is a pipe from us, which the kernel closes however we die.
_WATCHDOG = f"trap '' HUP INT TERM; read _; kill -s TERM 0; sleep {_GRACE_SECONDS}; kill -s KILL 0"


class CannotStartError(CrossreviewError):
    pass


class TooMuchOutputError(CrossreviewError):
    pass


class Finished(Exception):
    """Raised by `on_line` when the child has said and saved all that we need. It is then ended without a wait."""


class Exit(Struct, frozen=True):
    code: int
    output: str  # empty when it was streamed
    errors: str  # the end of stderr


def run_child(
    command: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    check: Callable[[], None],
    stdin: str = "",
    on_line: Callable[[bytes], None] | None = None,
    on_errors: Callable[[bytes], None] | None = None,
    ends_stdin: bool = True,
) -> Exit:
    """Run to the end, or until one of the functions raises.

    `check` is called often, `on_line` with each line of output, and `on_errors` with each piece of stderr.
    """
    check()
    output = bytearray()
    errors = bytearray()
    with _started(command, cwd, env) as child:
        for is_output, chunk in _exchange(child, stdin.encode(errors="backslashreplace"), ends_stdin):
            check()
            if not is_output:
                errors = (errors + chunk)[-_ERROR_TAIL_BYTES:]
                if on_errors:
                    on_errors(chunk)
                continue
            output += chunk
            if on_line and b"\n" in chunk:
                *lines, output = output.split(b"\n")
                for line in lines:
                    on_line(bytes(line))
            if len(output) > MAX_OUTPUT_BYTES:
                raise TooMuchOutputError(f"{Path(command[0]).name} printed more than {MAX_OUTPUT_BYTES >> 20} MB.")
    if on_line and output:
        on_line(bytes(output))
        output.clear()
    return Exit(child.returncode, output.decode(errors="replace"), errors.decode(errors="replace"))


@contextmanager
def _started(command: Sequence[str], cwd: Path, env: Mapping[str, str]) -> Iterator["subprocess.Popen[bytes]"]:
    pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
    # The watchdog comes first, so that the child is never unwatched, and is reaped last, so that the
    # group's id cannot pass to a stranger before we signal it.
    with subprocess.Popen(
        ["/bin/sh", "-c", _WATCHDOG], stdin=pipe, stdout=nowhere, stderr=nowhere, cwd="/", env={}, process_group=0
    ) as watchdog:
        try:
            child = subprocess.Popen(
                command, bufsize=0, stdin=pipe, stdout=pipe, stderr=pipe, cwd=cwd, env=env, process_group=watchdog.pid
            )
        except OSError as error:
            watchdog.kill()
            raise CannotStartError(f"Cannot start {command[0]}: {error}.") from error
        with child:
            grace = _GRACE_SECONDS
            try:
                yield child
            except Finished:
                grace = 0
                raise
            finally:
                try:
                    _signal_group(watchdog.pid, signal.SIGTERM)
                    with suppress(subprocess.TimeoutExpired):
                        child.wait(grace)
                finally:
                    _signal_group(watchdog.pid, signal.SIGKILL)
                    child.kill()  # in case it left the group


def _signal_group(group: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):  # macOS refuses to signal a group of zombies
        os.killpg(group, number)


def _exchange(child: "subprocess.Popen[bytes]", data: bytes, ends_stdin: bool) -> Iterator[tuple[bool, bytes]]:
    """Feed the child and yield (is it stdout, chunk) until it exits. An empty chunk marks a quiet moment."""
    assert child.stdin and child.stdout and child.stderr
    unsent = memoryview(data)
    os.set_blocking(child.stdin.fileno(), False)
    with selectors.DefaultSelector() as selector:
        selector.register(child.stdin, selectors.EVENT_WRITE)
        selector.register(child.stdout, selectors.EVENT_READ)
        selector.register(child.stderr, selectors.EVENT_READ)
        while True:
            # Its own children can hold the pipes open, so their end is not what we wait for.
            exited = child.poll() is not None
            if exited:
                ready = selector.select(0)
            elif selector.get_map():
                ready = selector.select(_POLL_SECONDS)
            else:  # it has closed its streams, so it is about to exit
                ready = selector.select(0.002)
            if exited and not ready:
                return
            yield False, b""
            for key, _ in ready:
                if key.fileobj is child.stdin:
                    try:
                        unsent = unsent[os.write(key.fd, unsent[: 1 << 16]) :]
                    except BrokenPipeError:
                        unsent = unsent[:0]
                    if not unsent:
                        selector.unregister(child.stdin)
                        if ends_stdin:
                            child.stdin.close()
                    continue
                chunk = os.read(key.fd, 1 << 16)
                if chunk:
                    yield key.fileobj is child.stdout, chunk
                else:
                    selector.unregister(key.fileobj)
