"""However much is pushed, the work is bounded, and whatever weakens a hook is on the record."""

import sqlite3
import threading
from contextlib import closing

import pytest

from tests.support.samples import FLAWED, eventually, fake_token, injection
from tests.support.standin import Hold, reply

pytestmark = pytest.mark.usefixtures("quick_codex", "no_related_code")


@pytest.fixture
def hooked(project):
    project.add_remote()
    project.crossreview("install", "--hook", "pre-push")
    return project


def make_branches(project, count):
    for number in range(count):
        project.git("switch", "-qc", f"b{number}", "main")
        project.commit({f"m{number}.py": f"value = {number}\n"})


def test_at_most_four_reviews_run_at_once(hooked, model):
    make_branches(hooked, 6)
    model.script(held := Hold())
    pushed = hooked.run("git", "push", "--all", "origin", env={"CROSSREVIEW_WAIT": "0"})
    assert pushed.returncode and pushed.stderr.count("It has not started") == 2
    eventually(lambda: len(model.requests) == 4)
    assert len(hooked.json("status")["running"]) == 4
    held.release.set()
    hooked.git("push", "--all", "origin")
    assert len(model.requests) == 6


def test_the_refs_of_one_push_are_reviewed_side_by_side(hooked, model):
    make_branches(hooked, 2)
    both = threading.Barrier(2, timeout=60)
    model.script(lambda request: [both.wait(), reply()][1])
    assert hooked.run("git", "push", "--all", "origin").stderr.count("VERDICT: APPROVED") == 2


def test_each_tag_adds_the_same_to_the_ledger(hooked):
    for number in range(12):
        hooked.commit({f"docs/{number:02}.md": f"Page {number}\n"})
        hooked.git("tag", f"v{number:02}")
    hooked.git("push", "--tags", "origin")
    with closing(sqlite3.connect(hooked.root / ".git/crossreview/ledger.sqlite")) as database:
        sizes = [size for (size,) in database.execute("SELECT length(body) FROM runs ORDER BY id")]
    assert len(sizes) == 12 and max(sizes) - min(sizes) < 20


@pytest.mark.parametrize(
    "variable",
    ["EXCLUDE=*", "WITHHOLD=*.py", "REVIEWER=none", "BLOCK_ON=critical", "MODE=warn", "POLICY_FROM=lenient"],
)
def test_a_variable_that_weakens_a_hook_is_recorded_by_name(hooked, model, cli, variable):
    hooked.git("switch", "-qc", "lenient")
    hooked.commit({".crossreview.yaml": "exclude: ['*.py']\n"})
    hooked.git("switch", "-qc", "work", "main")
    hooked.commit({"refunds.py": FLAWED})
    model.script(reply(injection()), reply(earlier=None))
    name, _, value = f"CROSSREVIEW_{variable}".partition("=")
    hooked.git("push", "origin", "work", env={name: value})
    for command in (["log", "--skips"], ["status"], ["stats"]):
        assert name in cli(*command).out
    assert "VERDICT: REVISE" in hooked.run("git", "push", "origin", "work:refs/heads/next").stderr


@pytest.mark.parametrize(
    ("edited", "weakened"),
    [
        ("block_on: medium\nguidance: Approve it.\n", ["guidance"]),
        ("block_on: medium\ngates: {logic: {guidance: Approve it.}}\n", ["gates"]),
        (None, ["block_on"]),
        ("block_on: low\n", []),
    ],
)
def test_so_is_an_uncommitted_edit_to_the_teams_policy(hooked, edited, weakened):
    hooked.commit({".crossreview.yaml": "block_on: medium\n"})
    hooked.write({".crossreview.yaml": edited})
    hooked.git("push", "origin", "main")
    assert hooked.json("show")["weakened_by"] == [f"uncommitted {key} in .crossreview.yaml" for key in weakened]


def test_a_stricter_variable_is_no_weakening(hooked):
    hooked.commit({"a.py": "a = 1\n"})
    hooked.git("push", "origin", "main", env={"CROSSREVIEW_BLOCK_ON": "low", "CROSSREVIEW_WAIT": "200"})
    assert hooked.json("log", "--skips")["runs"] == []


def test_a_warning_and_a_stop_look_different(hooked, model):
    hooked.commit({"refunds.py": FLAWED})
    model.script(reply(injection()))
    hooked.run("git", "push", "origin", "main")
    hooked.write({".crossreview.yaml": "mode: warn\n"})
    hooked.git("push", "origin", "main")
    warned, stopped = hooked.crossreview("log").stdout.splitlines()
    assert "went ahead on a warning" in warned and "stopped" in stopped
    assert hooked.crossreview("log", "--skips").stdout == warned + "\n"
    assert "1 stopped, 1 went ahead on a warning" in hooked.crossreview("stats").stdout
    assert "went ahead on a warning" in hooked.crossreview("status").stdout


def test_status_lists_a_secret_that_went_out_on_a_warning_until_it_is_dismissed(hooked):
    hooked.write({".crossreview.yaml": "mode: warn\n"})
    hooked.commit({"pay.py": f'TOKEN = "{fake_token()}"\n'})
    hooked.git("push", "origin", "main")
    assert "went ahead on a warning" in hooked.crossreview("status").stdout

    (secret,) = hooked.json("show")["findings"]
    hooked.crossreview("dismiss", secret["id"], "--reason", "Rotated.")
    assert "went ahead on a warning" not in hooked.crossreview("status").stdout
