"""After any fault the repository is as it was, nothing reads as approved or is left running, and a rerun works."""

import os
import shutil
import signal
import sqlite3
import stat
import subprocess
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest

from crossreview_hooks.ledger.schema import FORMAT_VERSION
from tests.support.samples import FLAWED, eventually, injection, module
from tests.support.standin import Hold, read, reply

pytestmark = pytest.mark.usefixtures("no_related_code")
SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGKILL]
# As sitecustomize.py, it reaches both the command and its worker.
WITH_A_TENTH_OF_EACH_TIME_LIMIT = """
import signal
set_timer = signal.setitimer
signal.setitimer = lambda which, seconds: set_timer(which, seconds / 10)
"""


def users_files(project):
    files = (
        path
        for path in project.root.rglob("*")
        if path.is_file() and "crossreview" not in str(path.relative_to(project.root))
    )
    return {path: path.read_bytes() for path in files}


def processes(project):
    """Every process that has the scratch user's environment."""
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if f"HOME={project.home}\0".encode() in (entry / "environ").read_bytes():
                found.append(int(entry.name))
    return found


def worker(project):
    return int(next((project.root / ".git/crossreview/jobs").glob("job-*/pid")).read_text())


@pytest.fixture
def flawed(project, model):
    project.stage({"refunds.py": FLAWED})
    project.write({"refunds.py": FLAWED + "unstaged = 1\n"})
    model.script(reply(injection()))
    before = users_files(project)
    yield project
    eventually(lambda: not processes(project))
    assert users_files(project) == before


@pytest.mark.parametrize("number", SIGNALS)
@pytest.mark.cold
def test_a_killed_command_loses_nothing_and_ctrl_c_cancels(flawed, quick_codex, model, warm, number):
    model.script(held := Hold(reply(injection())))
    with flawed.start("crossreview", "review") as command:
        assert held.reached.wait(60)
        os.killpg(command.pid, number)
        assert command.wait() == (130 if number == signal.SIGINT else -number)
    if number == signal.SIGINT:
        eventually(lambda: not processes(flawed))
    held.release.set()
    assert flawed.review(env=warm)["verdict"] == "REVISE"
    assert len(model.requests) == (2 if number == signal.SIGINT else 1)


@pytest.mark.cold
def test_ctrl_c_leaves_a_review_that_another_command_started(flawed, quick_codex, model):
    model.script(held := Hold(reply(injection())))
    with flawed.start("crossreview", "review") as owner:
        assert held.reached.wait(60)
        with flawed.start("crossreview", "review") as guest:
            assert "joining" in guest.stderr.readline()
            os.killpg(guest.pid, signal.SIGINT)
            assert guest.wait() == 130
        held.release.set()
        assert (owner.wait(), len(model.requests)) == (1, 1)


@pytest.mark.parametrize("number", SIGNALS)
@pytest.mark.cold
def test_a_killed_worker_is_unreviewed_and_takes_its_reviewer_with_it(flawed, model, warm, number):
    model.script(held := Hold(), reply(injection()))
    with flawed.start("crossreview", "review") as command:
        assert held.reached.wait(60)
        os.kill(worker(flawed), number)
        assert command.wait() == 3
    eventually(lambda: not processes(flawed))
    held.release.set()
    flawed.use_quick_codex()
    assert flawed.review(env=warm)["verdict"] == "REVISE"


@pytest.mark.cold
def test_the_scan_of_a_stopped_worker_is_not_done_again(project, model):
    project.stage({"slow.txt": ("auth=(" * 100 + "\n") * 6000})
    (project.home / "sitecustomize.py").write_text(WITH_A_TENTH_OF_EACH_TIME_LIMIT)
    with project.start("crossreview", "review", "--staged", env={"PYTHONPATH": str(project.home)}) as command:
        eventually(lambda: any(map(Path.read_text, project.root.glob(".git/crossreview/jobs/job-*/pid"))))
        eventually(lambda: psutil.Process(worker(project)).cpu_times().user > 1)  # past its start-up, and scanning
        os.kill(worker(project), signal.SIGTERM)
        assert command.wait() == 3
        assert "told to stop. Run it again. The secret scan did not finish" in command.stderr.read()


@pytest.mark.parametrize("number", SIGNALS)
@pytest.mark.related_code
def test_a_signal_at_each_git_step(flawed, quick_codex, model, number):
    """A wrapper around git signals its caller at the first use of each subcommand, over successive runs."""
    wrapper, seen = flawed.home / "bin/git", flawed.home / "steps"
    real = wrapper.resolve()
    wrapper.unlink()
    wrapper.write_text(
        "#!/bin/sh\nfor word; do case $word in write-tree|diff-tree|mktree|read-tree|clean|ls-tree)\n"
        f'  if mkdir {seen}/$word 2>/dev/null; then kill -{int(number)} $PPID; fi;; esac; done\nexec {real} "$@"\n'
    )
    wrapper.chmod(0o755)
    seen.mkdir()
    codes = []
    while 1 not in codes:
        assert len(codes) < 8
        codes.append(flawed.crossreview("review").returncode)
    assert len(codes) > 3 and set(codes) <= {1, 3, 130, -number}


def test_a_hang_ends_at_the_deadline(flawed, model):
    model.script(held := Hold())
    report = flawed.review("--timeout", "1")
    assert (report["verdict"], report["problems"][0]["kind"]) == ("UNREVIEWED", "timeout")
    eventually(lambda: not processes(flawed))
    held.release.set()


@pytest.mark.related_code
def test_two_worktrees_review_at_once_and_each_sees_its_own_tree(project, model, tmp_path):
    project.git("worktree", "add", "-q", "-b", "side", tmp_path / "side")
    side = project.at(tmp_path / "side")
    project.stage({"a.py": "tree = 'main'\n"})
    side.stage({"a.py": "tree = 'side'\n"})
    model.script(held := Hold(read("a.py")), read("a.py"), reply())
    with project.start("crossreview", "review") as first:
        assert held.reached.wait(60)
        assert side.review()["verdict"] == "APPROVED"
        held.release.set()
        assert first.wait() == 0
    assert ["'side'" in request.tool_outputs[0] for request in model.requests[2:]] == [True, False]


@pytest.mark.parametrize(("damage", "requests"), [("garbage", 2), ("cut", 1), ("row", 2)])
def test_a_damaged_ledger_is_kept_and_what_it_lost_is_reviewed_again(flawed, quick_codex, model, damage, requests):
    flawed.review()
    ledger = flawed.root / ".git/crossreview/ledger.sqlite"
    if damage == "row":
        with closing(sqlite3.connect(ledger)) as database, database:
            database.execute("UPDATE links SET body = '{'")
    else:
        ledger.write_bytes(b"garbage" * 1000 if damage == "garbage" else ledger.read_bytes()[:9000])
    kept = [] if damage == "row" else [ledger.read_bytes()]
    report = flawed.review()
    assert (report["verdict"], len(model.requests)) == ("REVISE", requests), report
    assert "damaged" in report["notices"][0], report
    assert [path.read_bytes() for path in ledger.parent.glob("*.damaged-*")] == kept
    assert not flawed.review()["notices"]


def test_a_ledger_from_a_later_release_is_refused_untouched(flawed):
    flawed.crossreview("status")
    ledger = flawed.root / ".git/crossreview/ledger.sqlite"
    with closing(sqlite3.connect(ledger)) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (FORMAT_VERSION,)
        database.execute("PRAGMA user_version = 99")
    before, result = ledger.read_bytes(), flawed.crossreview("review")
    assert result.returncode == 3 and "Upgrade crossreview" in result.stderr and ledger.read_bytes() == before
    skipped = flawed.crossreview("hook", "pre-commit", env={"CROSSREVIEW_SKIP": "old release"})
    assert "could not be recorded" in skipped.output and "VERDICT: SKIPPED" in skipped.output


@pytest.mark.parametrize("folder", [".git/crossreview", "../home/.cache"])
@pytest.mark.parametrize("options", ["size=4k", "ro"])
def test_a_full_or_read_only_disk(flawed, quick_codex, folder, options):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode:
        pytest.skip("mounting a small disk needs user namespaces")
    (flawed.root / folder).mkdir(exist_ok=True)
    script = f"mount -t tmpfs -o {options} none {folder} && exec crossreview hook pre-commit"
    result = flawed.run("unshare", "-rm", "sh", "-c", script)
    assert result.returncode == 3 and "Traceback" not in result.output and "CROSSREVIEW_SKIP" in result.output
    assert flawed.run("unshare", "-rm", "sh", "-c", script, env={"CROSSREVIEW_SKIP": "disk"}).returncode == 0
    assert flawed.review()["verdict"] == "REVISE"


@pytest.mark.cold
@pytest.mark.related_code
def test_state_is_private_and_the_repository_cannot_put_code_in_our_way(project, quick_codex):
    trap = f"open({str(project.home / 'ran')!r}, 'w')\n"
    project.stage(
        {"yaml.py": trap, "git/__init__.py": trap, "crossreview_hooks/__init__.py": trap, "a.py": module("a")}
    )
    assert project.run("sh", "-c", "umask 022; crossreview review").returncode == 0
    assert not (project.home / "ran").exists()
    for path in (
        project.root / ".git/crossreview",
        project.root / ".git/crossreview/ledger.sqlite",
        project.home / ".cache/crossreview",
    ):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0
