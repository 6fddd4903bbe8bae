"""`review --trial` reads and writes no ledger."""

import json

from tests.support.samples import FLAWED, injection
from tests.support.standin import Hold, reply


def test_a_trials_finding_reaches_no_later_review(project, quick_codex, model):
    project.stage({"refunds.py": FLAWED})
    model.script(reply(injection()))
    trial = project.crossreview("review", "--trial")
    assert trial.returncode == 1
    assert "This was a trial" in trial.stdout
    assert "crossreview dismiss" not in trial.stdout
    assert not (project.root / ".git/crossreview/ledger.sqlite").exists()

    model.script(reply())
    real = project.review()
    assert (real["verdict"], real["trial"], real["round"]) == ("APPROVED", False, 1)
    assert "Order id is formatted" not in model.requests[-1].text


def test_a_trial_knows_of_no_earlier_review_and_closes_nothing(project, quick_codex, model):
    project.stage({"refunds.py": FLAWED})
    model.script(reply(injection()))
    project.review()
    ledger = project.root / ".git/crossreview/ledger.sqlite"
    before = ledger.read_bytes()

    model.script(reply())
    trial = project.review("--trial")
    assert (trial["verdict"], trial["trial"], trial["links"], len(model.requests)) == ("APPROVED", True, [], 2)
    assert "Order id is formatted" not in model.requests[-1].text
    assert "DELETE FROM holds" in project.crossreview("review", "--trial", "--show-prompt").stdout
    assert ledger.read_bytes() == before
    assert project.review()["verdict"] == "REVISE"


def test_a_real_review_does_not_wait_for_a_trial(project, quick_codex, model):
    project.stage({"refunds.py": FLAWED})
    held = Hold(reply(injection()))
    model.script(held, reply())
    with project.start("crossreview", "review", "--trial", "--format", "json") as trial:
        assert held.reached.wait(60)
        assert project.review()["verdict"] == "APPROVED"
        held.release.set()
        assert json.loads(trial.communicate(timeout=60)[0])["verdict"] == "REVISE"


def test_a_trial_of_a_plan_starts_no_log(project, quick_codex):
    project.write({"PLAN.md": "# Plan\n\nRelease each hold.\n"})
    assert project.review("--trial")["verdict"] == "APPROVED"
    assert not (project.root / "PLAN-REVIEW-LOG.md").exists()


def test_a_trial_has_no_finding_to_answer(project, cli):
    project.stage({"refunds.py": FLAWED})
    assert "cannot be combined" in cli("review", "--trial", "--respond", "No.", code=2).err
