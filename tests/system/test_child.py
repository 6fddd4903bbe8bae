import fcntl
import os
import select
import signal
import subprocess
import sys
import threading

import pytest

from crossreview_hooks.reviewers.base import Deadline, ReviewerError
from crossreview_hooks.reviewers.programs import run_client
from crossreview_hooks.system import child
from crossreview_hooks.system.locks import is_locked, lock

# A client and a child that both ignore SIGTERM, and hold the named pipe open for as long as they live.
STUBBORN = "trap '' TERM; exec 3>alive; sleep 100 & echo >&3; echo started; "


@pytest.fixture
def run(tmp_path):
    def run(script, seconds=30, cancel=None, **options):
        deadline = Deadline(seconds, cancel)
        return run_client(
            ["/bin/sh", "-c", script], cwd=tmp_path, env={"PATH": os.defpath}, deadline=deadline, **options
        )

    return run


@pytest.fixture
def read_pipe(tmp_path):
    """Gives b"\\n" once STUBBORN has started, and then b"" once all of it has ended."""
    os.mkfifo(tmp_path / "alive")
    descriptor = os.open(tmp_path / "alive", os.O_RDONLY | os.O_NONBLOCK)
    yield lambda: os.read(descriptor, 1) if select.select([descriptor], [], [], 20)[0] else None
    os.close(descriptor)


def test_large_input_and_output_flow_together(run):
    lines = []
    exit = run("cat; echo trouble >&2; exit 4", stdin="é line\n" * 100_000 + "last \udcff", on_line=lines.append)
    assert (exit.code, exit.errors) == (4, "trouble\n")
    assert lines == ["é line".encode()] * 100_000 + [b"last \\udcff"]


def test_a_client_that_reads_nothing(run):
    assert run("echo done", stdin="x" * 1_000_000).output == "done\n"


def test_what_a_finished_client_leaves_is_ended(run, read_pipe):
    assert run(STUBBORN).output == "started\n"
    assert (read_pipe(), read_pipe()) == (b"\n", b"")


def test_a_cancel_ends_the_whole_group(run, read_pipe):
    cancel = threading.Event()
    with pytest.raises(ReviewerError) as caught:
        run(STUBBORN + "wait", cancel=cancel, on_line=lambda _: cancel.set())
    assert (caught.value.kind, read_pipe(), read_pipe()) == ("cancelled", b"\n", b"")


@pytest.mark.parametrize("script", ["sleep 100", "exec >&- 2>&-; sleep 100", "yes >&2"])
def test_the_deadline_holds(run, script):
    with pytest.raises(ReviewerError) as caught:
        run(script, seconds=0.1, stdin="x" * 1_000_000)
    assert caught.value.kind == "timeout"


def test_endless_output_is_refused(run, monkeypatch):
    monkeypatch.setattr(child, "MAX_OUTPUT_BYTES", 1 << 20)
    with pytest.raises(ReviewerError, match="more than 1 MB"):
        run("yes")


def test_the_group_ends_when_we_are_killed(tmp_path, read_pipe):
    code = (
        "import sys; from crossreview_hooks.reviewers.programs import *\n"
        "run_client(['/bin/sh', '-c', sys.argv[1]], cwd=Path(), env={'PATH': os.defpath}, deadline=Deadline(100))"
    )
    with subprocess.Popen([sys.executable, "-c", code, STUBBORN + "wait"], cwd=tmp_path, process_group=0) as parent:
        assert read_pipe() == b"\n"
        os.killpg(parent.pid, signal.SIGKILL)
    assert read_pipe() == b""


def test_a_lock_does_not_pass_to_the_client(run, tmp_path):
    held = lock(tmp_path / "lock")
    fcntl.fcntl(held, fcntl.F_SETFD, 0)  # inheritable, as a worker's own lock is
    seen = []
    run("echo; sleep 0.2", on_line=lambda _: seen.append(held.close() or is_locked(tmp_path / "lock")))
    assert seen == [False]


def test_a_program_that_cannot_start(tmp_path):
    with pytest.raises(ReviewerError) as caught:
        run_client([str(tmp_path)], cwd=tmp_path, env={}, deadline=Deadline(30))
    assert caught.value.kind == "setup"
