"""Run a client program so that neither it nor its children outlive the call, or this process."""

import os
import selectors
import signal
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct

from crossreview_hooks.reviewers.base import Deadline, ReviewerError

MAX_OUTPUT_BYTES = 64 << 20
_ERROR_TAIL_BYTES = 16 << 10
_POLL_SECONDS = 0.05
_GRACE_SECONDS = 1
# Leads the client's process group. Its input is a pipe from us, which the kernel closes however we die.
_WATCHDOG = f"trap '' HUP INT TERM; read _; kill -s TERM 0; sleep {_GRACE_SECONDS}; kill -s KILL 0"


class Finished(Exception):
    """Raised by `on_line` when the client has said and saved all that we need. It is then ended without a wait."""


class Exit(Struct, frozen=True):
    code: int
    output: str  # empty when it was streamed
    errors: str  # the end of stderr


def run_client(
    command: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    deadline: Deadline,
    stdin: str = "",
    on_line: Callable[[bytes], None] | None = None,
) -> Exit:
    """Run to the end. `on_line` gets each line of output as it comes, and stops the client by raising."""
    program = Path(command[0]).name
    deadline.check(program)
    output, errors = bytearray(), bytearray()
    with _started(command, cwd, env) as client:
        for is_output, chunk in _exchange(client, stdin.encode(errors="backslashreplace")):
            deadline.check(program)
            if not is_output:
                errors = (errors + chunk)[-_ERROR_TAIL_BYTES:]
                continue
            output += chunk
            if on_line and b"\n" in chunk:
                *lines, output = output.split(b"\n")
                for line in lines:
                    on_line(bytes(line))
            if len(output) > MAX_OUTPUT_BYTES:
                raise ReviewerError("outage", f"{program} printed more than {MAX_OUTPUT_BYTES >> 20} MB.", "Try again.")
    if on_line and output:
        on_line(bytes(output))
    return Exit(client.returncode, "" if on_line else output.decode(errors="replace"), errors.decode(errors="replace"))


@contextmanager
def _started(command: Sequence[str], cwd: Path, env: Mapping[str, str]) -> Iterator["subprocess.Popen[bytes]"]:
    pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
    # The watchdog comes first, so that the client is never unwatched, and is reaped last, so that the
    # group's id cannot pass to a stranger before we signal it.
    with subprocess.Popen(
        ["/bin/sh", "-c", _WATCHDOG], stdin=pipe, stdout=nowhere, stderr=nowhere, cwd="/", env={}, process_group=0
    ) as watchdog:
        try:
            client = subprocess.Popen(
                command, bufsize=0, stdin=pipe, stdout=pipe, stderr=pipe, cwd=cwd, env=env, process_group=watchdog.pid
            )
        except OSError as error:
            watchdog.kill()
            raise ReviewerError("setup", f"Cannot start {command[0]}: {error}.", "Run: crossreview doctor") from error
        with client:
            grace = _GRACE_SECONDS
            try:
                yield client
            except Finished:
                grace = 0
                raise
            finally:
                try:
                    _signal_group(watchdog.pid, signal.SIGTERM)
                    with suppress(subprocess.TimeoutExpired):
                        client.wait(grace)
                finally:
                    _signal_group(watchdog.pid, signal.SIGKILL)
                    client.kill()  # in case it left the group


def _signal_group(group: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):  # macOS refuses to signal a group of zombies
        os.killpg(group, number)


def _exchange(client: "subprocess.Popen[bytes]", data: bytes) -> Iterator[tuple[bool, bytes]]:
    """Feed the client and yield (is it stdout, chunk) until it exits. An empty chunk marks a quiet moment."""
    assert client.stdin and client.stdout and client.stderr
    unsent = memoryview(data)
    os.set_blocking(client.stdin.fileno(), False)
    with selectors.DefaultSelector() as selector:
        selector.register(client.stdin, selectors.EVENT_WRITE)
        selector.register(client.stdout, selectors.EVENT_READ)
        selector.register(client.stderr, selectors.EVENT_READ)
        while True:
            # A child of the client can hold the pipes open, so their end is not what we wait for.
            exited = client.poll() is not None
            ready = selector.select(0 if exited else _POLL_SECONDS if selector.get_map() else 0.002)
            if exited and not ready:
                return
            yield False, b""
            for key, _ in ready:
                if key.fileobj is client.stdin:
                    try:
                        unsent = unsent[os.write(key.fd, unsent[: 1 << 16]) :]
                    except BrokenPipeError:
                        unsent = unsent[:0]
                    if not unsent:
                        selector.unregister(client.stdin)
                        client.stdin.close()
                elif chunk := os.read(key.fd, 1 << 16):
                    yield key.fileobj is client.stdout, chunk
                else:
                    selector.unregister(key.fileobj)
