"""`stats` tells signal from noise, and counts time and tokens."""

import json

import pytest

from crossreview_hooks.ledger.store import with_ledger
from crossreview_hooks.records import ChangeInfo, Report, ReviewerInfo, Timing, Usage
from tests.support.samples import FIXED, FLAWED, fake_token, injection
from tests.support.standin import Fail, reply

pytestmark = pytest.mark.usefixtures("no_related_code")


def stats(cli):
    return json.loads(cli("stats", "--format", "json").out)


@pytest.mark.parametrize(
    ("edits", "response", "fate"),
    [
        ({"refunds.py": FIXED}, "", "fixed"),
        ({"refunds.py": FIXED}, "Done.", "fixed"),
        ({"caller.py": "release(cur, int(order_id))\n"}, "", "fixed"),
        ({}, "The id is a number.", "withdrawn"),
        ({"other.py": "other = 1\n"}, "The id is a number.", "withdrawn"),
    ],
)
def test_a_closed_finding_was_fixed_or_withdrawn(project, inline, model, cli, edits, response, fate):
    project.stage({"refunds.py": FLAWED})
    model.script(reply(injection()), Fail(500), reply())
    inline.review()
    if edits:
        project.stage(edits)
    for _ in range(3):  # an outage, the ruling, and a replay
        inline.review(response=response)
    counted = stats(cli)
    assert counted["findings"] == {"found": 1, "open": 0, "fixed": 0, "withdrawn": 0, "dismissed": 0} | {fate: 1}
    gate = next(gate for gate in counted["gates"] if gate["id"] == "injection")
    assert (gate[fate], gate["resolved"]) == (1, 1)


def test_a_secret_that_was_taken_out_is_fixed_until_it_comes_back(project, inline, cli):
    leak = f"token = '{fake_token()}'\n"
    for text, fate in ((leak, "open"), ("token = read_token()\n", "fixed"), (leak, "open")):
        project.stage({"client.py": text})
        inline.review()
        counted = stats(cli)["findings"]
        assert (counted["found"], counted[fate]) == (1, 1)


def test_a_finding_is_fixed_by_dropping_its_file_but_not_by_looking_elsewhere(project, quick_codex, model, cli):
    project.git("checkout", "-qb", "holds")
    project.commit({"refunds.py": FLAWED})
    model.script(reply(injection()), reply(earlier="open"))
    cli("review", "--branch", code=1)
    project.commit({"other.py": "other = 1\n"})
    cli("review", "--branch", "--", "other.py")
    assert stats(cli)["findings"]["open"] == 1
    project.commit({"refunds.py": None})
    model.script(reply())
    cli("review", "--branch")
    assert stats(cli)["findings"]["fixed"] == 1


def test_unstaging_fixes_no_defect(project, inline, model, cli):
    project.stage({"refunds.py": FLAWED, "other.py": "other = 1\n"})
    model.script(reply(injection()), reply())
    inline.review()
    project.git("reset", "refunds.py")
    inline.review()
    assert stats(cli)["findings"]["open"] == 1


def test_overlapping_waits_count_once_and_a_replay_saves_its_reviews_time(repo, cli):
    def run(origin, timing, model=None, **fields):
        usage = Usage(calls=1, input_tokens=100) if model else Usage()
        change = ChangeInfo("work", "base", "head")
        fields |= {"origin": origin, "timing": timing, "reviewer": ReviewerInfo("codex", model), "usage": usage}
        report = Report(verdict="APPROVED", scope="push", change=change, **fields)
        with_ledger(repo.state_dir, lambda ledger: ledger.add_run(report))

    run("review", None, "small")
    run("background", Timing(1000, 0, 60), "small", links=(1,))
    run("pre-push", Timing(1050, 10, 0.1), links=(1,), replayed=True)  # it joined the background's review
    run("pre-push", Timing(2000, 30, 0.1))  # it gave up waiting, and its worker went on
    run("pre-push", Timing(2000, 30, 90), "large", links=(2,))

    counted = stats(cli)
    assert counted["time"] == {"waited_seconds": 40, "median_wait_seconds": 20, "saved_seconds": 50, "untimed_runs": 1}
    assert {name: usage["input_tokens"] for name, usage in counted["usage_by_model"].items()} == {
        "codex/small": 200,
        "codex/large": 100,
    }
    assert counted["usage_by_origin"].keys() == {"review", "background", "pre-push"}
    assert "Saved     50.0 s" in cli("stats").out


def test_a_real_review_is_timed(project, quick_codex, model, cli):
    project.stage({"refunds.py": FLAWED})
    model.delay = 0.5
    first, again = (json.loads(cli("review", "--format", "json").out)["timing"] for _ in range(2))
    assert first["waited_seconds"] >= first["review_seconds"] >= 0.5
    waited = first["waited_seconds"] + again["waited_seconds"]
    assert stats(cli)["time"]["waited_seconds"] == pytest.approx(waited, abs=0.02)
