import pytest

from crossreview_hooks.review import sections
from tests.support.samples import FIXED, FLAWED, injection
from tests.support.standin import finding, reply

pytestmark = pytest.mark.usefixtures("no_related_code")
OVERRULED = "The reviewer said REVISE, but none of its findings blocks"


@pytest.mark.parametrize(
    ("block_on", "named"),
    [("critical", "critical"), ("high", "critical or high"), ("medium", "critical, high or medium")],
)
def test_the_reviewer_is_told_the_real_threshold_in_every_round(project, inline, model, block_on, named):
    model.script(reply(injection(severity="critical")), reply())
    for content in (FLAWED, FIXED):
        project.stage({"refunds.py": content})
        inline.review(settings={"block_on": block_on})
    assert model.requests[0].thread == model.requests[1].thread
    assert all(f"REVISE if a finding of {named} severity" in request.prompt for request in model.requests)


def test_no_prompt_reads_as_a_request_to_attack(project, inline_commands):
    project.stage({"refunds.py": FLAWED})
    project.write({"PLAN.md": "# Plan\n1. Refund.\n"})
    for command in (["review", "--staged", "--council"], ["review", "--staged", "--chain"], ["plan"]):
        shown = project.crossreview(*command, "--show-prompt").stdout
        assert "Assume that it has a defect" in shown
        assert "attack" not in shown.lower().replace("codex as attacker", "")


def test_an_overruled_revise_is_reported_and_so_is_its_replay(project, inline_commands, model):
    project.stage({"refunds.py": FLAWED})
    model.script(reply(injection(severity="medium")))
    for _ in range(2):
        result = project.crossreview("review")
        assert result.returncode == 0 and f"{OVERRULED} (below high)." in result.stdout
    assert len(model.requests) == 1


@pytest.mark.parametrize("answer", [reply(injection(severity="medium"), verdict="APPROVED"), reply(injection())])
def test_nothing_is_said_where_the_verdict_is_the_reviewers(project, inline, model, answer):
    project.stage({"refunds.py": FLAWED})
    model.script(answer)
    assert inline.review()["notices"] == []


@pytest.mark.parametrize(
    ("severity", "said", "verdict"),
    [
        ("medium", "REVISE", "REVISE"),
        ("medium", "APPROVED", "APPROVED"),
        ("low", "REVISE", "APPROVED"),
        ("high", "APPROVED", "REVISE"),
    ],
)
def test_a_plans_revise_stands_from_medium_up(project, inline_commands, model, severity, said, verdict):
    project.write({"PLAN.md": "# Plan\n1. Drop the column.\n"})
    model.script(reply(finding("PLAN.md", "1. Drop the column.", gate="plan", severity=severity), verdict=said))
    first, replayed = project.json("plan"), project.json("plan")
    assert (first["verdict"], replayed["verdict"], len(model.requests)) == (verdict, verdict, 1)
    assert "critical, high or medium severity" in model.requests[0].prompt
    assert (f"{OVERRULED} (below medium)." in first["notices"]) == (severity == "low")


def test_new_wording_does_not_make_reviewed_work_cost_again(project, inline, model, monkeypatch, tmp_path):
    project.stage({"a.py": "a = 1\n"})
    inline.review()
    for text in sections._TEXTS.iterdir():
        (tmp_path / text.name).write_text(text.read_text() + "Please.\n")
    monkeypatch.setattr(sections, "_TEXTS", tmp_path)
    monkeypatch.setattr(sections, "prompt_text", sections.prompt_text.__wrapped__)
    assert inline.review()["replayed"]
    monkeypatch.setattr("crossreview_hooks.review.subjects.PROMPT_EDITION", "next")
    assert not inline.review()["replayed"]
