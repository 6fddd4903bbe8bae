"""The plan that is checked is the one that was approved, and a new task starts afresh."""

import json

import pytest

from tests.support.samples import FIXED
from tests.support.standin import finding, reply

pytestmark = pytest.mark.usefixtures("quick_codex")
STEP = "2. Send the customer a receipt.\n"
PLAN = f"# Plan: Refunds\n\n## Approach\n1. Add the refund endpoint.\n{STEP}"
NEXT = "# Plan: Coupons\n\n## Approach\n1. Store each coupon with its expiry.\n"
LOG = "PLAN-REVIEW-LOG.md"


@pytest.fixture
def approved(project, model):
    """An approved, untracked plan, and a commit on its branch."""
    project.git("switch", "-qc", "work")
    project.write({"PLAN.md": PLAN})
    assert project.json("plan")["verdict"] == "APPROVED"
    project.commit({"refunds.py": FIXED})


def checks(model):
    return [request.prompt for request in model.requests if request.gates == ["plan-steps"]]


@pytest.mark.parametrize("command", ["review", "ship"])
@pytest.mark.parametrize(
    ("edited", "said"),
    [
        (PLAN.removesuffix(STEP), "differs from its approved text (1 line removed, 0 added)"),
        (PLAN.removesuffix(STEP).replace("Refunds", "Something else"), "differs from its approved text"),
        (None, "is gone"),
    ],
    ids=["step deleted", "retitled too", "file deleted"],
)
def test_code_is_held_against_the_approved_text(project, model, approved, command, edited, said):
    project.write({"PLAN.md": edited})
    report = project.json(command)
    (prompt,) = checks(model)
    assert STEP in prompt and said in " ".join(report["notices"])


def test_an_edit_that_is_approved_in_its_turn_counts(project, model, approved):
    project.commit({"PLAN.md": PLAN.removesuffix(STEP)})
    project.json("plan")
    report = project.json("ship")
    assert STEP not in checks(model)[0] and report["plan"]["approval"] == "approved"


def test_ship_checks_an_untracked_plan_once_and_always_says_whether_it_did(project, model, approved):
    assert "Checked against the plan PLAN.md." in project.crossreview("ship").stdout
    project.git("switch", "-qc", "next", "main")
    project.commit({"coupons.py": "coupons = []\n"})
    said = " ".join(project.crossreview("ship").stdout.split())
    assert "as it was shipped with work" in said and "Not checked against a plan." in said
    assert len(checks(model)) == 1


def test_a_check_that_fails_opens_the_summary(project, model, approved):
    missing = reply(finding("PLAN.md", STEP, gate="plan-steps"), summary="The receipt is missing.")
    model.script(lambda request: missing if request.gates == ["plan-steps"] else reply(summary="No defects found."))
    assert project.json("ship")["summary"] == "The receipt is missing."


def test_a_new_task_starts_afresh_but_a_new_title_does_not(project, model):
    project.write({"PLAN.md": PLAN})
    model.script(reply(finding("PLAN.md", STEP, gate="plan")), reply())
    assert project.json("plan", "--rounds", "1")["verdict"] == "DEADLOCK"
    project.write({"PLAN.md": PLAN.replace("Refunds", "Money back")})
    assert project.json("plan", "--rounds", "1")["verdict"] == "DEADLOCK"

    project.write({"PLAN.md": NEXT})
    report = project.json("plan", "--rounds", "1")
    assert (report["verdict"], report["round"], report["findings"]) == ("APPROVED", 1, [])
    assert "receipt" not in model.requests[-1].text and model.requests[-1].thread != model.requests[0].thread
    headings = [line for line in (project.root / LOG).read_text().splitlines() if line.startswith("# ")]
    assert headings == ["# Plan Review Log: Refunds", "# Plan Review Log: Coupons"]


def test_init_replaces_a_merged_plan_and_no_other(project):
    project.git("switch", "-qc", "work")
    project.commit({"PLAN.md": PLAN})
    assert project.crossreview("plan", "--init").returncode == 2
    project.git("branch", "-f", "main")
    project.write({"PLAN.md": PLAN + "3. An edit that git lacks.\n"})
    assert project.crossreview("plan", "--init").returncode == 2
    project.git("checkout", "PLAN.md")
    assert project.crossreview("plan", "--init").returncode == 0
    assert "<task>" in (project.root / "PLAN.md").read_text()


def test_the_printed_command_keeps_the_plan_the_reviewer_and_the_rounds(project, model, approved):
    options = ["--reviewer", "codex/big", "--rounds", "3"]
    command = json.loads(project.crossreview("ship", *options, "--format", "json").stdout)["command"]
    assert "--plan PLAN.md --reviewer codex/big --rounds 3" in command
    assert project.json("plan", "--log", "mine.md", *options)["command"].endswith("--rounds 3 --log mine.md")
