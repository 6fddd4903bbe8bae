"""The plan that is checked is the one that was approved, and a new task starts afresh."""

import json

import pytest

from tests.support.pushes import commit_as_someone_else
from tests.support.samples import FIXED
from tests.support.standin import finding, reply

pytestmark = pytest.mark.usefixtures("inline_commands", "no_related_code")
STEP = "2. Send the customer a receipt.\n"
PLAN = f"# Plan: Refunds\n\n## Approach\n1. Add the refund endpoint.\n{STEP}"
NEXT = "# Plan: Coupons\n\n## Approach\n1. Store each coupon with its expiry.\n"
LOG = "PLAN-REVIEW-LOG.md"


@pytest.fixture
def approved(project, model, once):
    """An approved, untracked plan, and a commit on its branch."""

    def build():
        project.git("switch", "-qc", "work")
        project.write({"PLAN.md": PLAN})
        assert project.json("plan")["verdict"] == "APPROVED"
        project.commit({"refunds.py": FIXED})

    once(build)


def checks(model):
    return [request.prompt for request in model.requests if request.gates == ["plan-steps"]]


@pytest.mark.parametrize(
    ("command", "edited", "said"),
    [
        ("review", PLAN.removesuffix(STEP), "differs from its approved text (1 line removed, 0 added)"),
        ("ship", PLAN.removesuffix(STEP).replace("Refunds", "Something else"), "differs from its approved text"),
        ("review", NEXT, "differs from its approved text"),
        ("review", None, "is gone"),
        ("ship", None, "is gone"),
        ("ship", "", "is gone"),
    ],
    ids=["step deleted", "retitled too", "all rewritten", "file deleted", "file deleted before ship", "file emptied"],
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
    report = project.json("review")
    assert "as it was shipped with work" in " ".join(report["notices"]) and report["verdict"] == "APPROVED"
    assert len(checks(model)) == 1


def test_a_deleted_plan_can_still_be_named(project, model, approved):
    project.write({"PLAN.md": None})
    report = project.json("review", "--branch", "--plan", "PLAN.md")
    assert STEP in checks(model)[0] and report["command"].endswith("--plan PLAN.md")
    assert project.json("ship", "--plan", "PLAN.md")["plan"]["approval"] == "approved"


def test_a_bare_review_says_that_the_plan_of_the_ctx_is_missing(project, approved):
    project.write({".claude/ctx/projects/shop/refunds.md": "**Branch**: work\n**Plan**: lost.md\n"})
    assert "lost.md, as the ctx names it but it does not exist" in " ".join(project.json("review")["notices"])


@pytest.mark.parametrize(
    ("path", "quote", "severity", "verdict"),
    [("PLAN.md", STEP, "medium", "REVISE"), ("refunds.py", "def release", "high", "APPROVED")],
    ids=["missing step", "departure"],
)
def test_a_missing_step_blocks_whatever_the_threshold(project, model, approved, path, quote, severity, verdict):
    project.write({".crossreview.yaml": "block_on: critical\n"})
    raised = reply(finding(path, quote, gate="plan-steps", severity=severity))
    model.script(lambda request: raised if request.gates == ["plan-steps"] else reply())
    assert project.json("ship")["verdict"] == verdict


def test_a_skip_names_a_missing_step(project, model, approved):
    missing = reply(finding("PLAN.md", STEP, gate="plan-steps", title="No receipt"))
    model.script(lambda request: missing if request.gates == ["plan-steps"] else reply())
    assert project.json("ship")["verdict"] == "REVISE"
    shipped = project.crossreview("ship", env={"CROSSREVIEW_SKIP": "provider is down"})
    assert "Blocking findings left open" in shipped.stdout and "No receipt" in shipped.stdout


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


@pytest.mark.parametrize("edited", [NEXT, None], ids=["rewritten", "deleted"])
def test_a_plan_that_was_approved_before_its_branch_was_made_holds_too(project, model, edited):
    project.write({"PLAN.md": PLAN})
    project.json("plan")
    project.git("switch", "-qc", "work")
    project.crossreview("ctx", "create", "shop/refunds", "--branch", "work", "--plan", "PLAN.md")
    project.commit({"refunds.py": FIXED})
    project.write({"PLAN.md": edited})
    project.json("ship")
    assert STEP in checks(model)[0]


def test_a_merged_plan_does_not_bind_the_next_branch(project, model):
    project.commit({"PLAN.md": PLAN})
    project.json("plan")
    project.git("switch", "-qc", "next")
    project.commit({"PLAN.md": NEXT, "coupons.py": "coupons = []\n"})
    assert project.json("ship")["plan"]["approval"] == "none" and STEP not in checks(model)[0]


def test_a_like_plan_on_another_branch_leaves_this_ones_approval_alone(project, model, approved):
    project.commit({"PLAN.md": PLAN, LOG: ""})
    project.git("switch", "-qc", "other", "main")
    project.commit({"PLAN.md": PLAN.replace("Refunds", "Vouchers").replace("receipt", "voucher")})
    project.json("plan", "--log", "other.md")
    project.git("switch", "-q", "work")
    assert project.json("ship")["plan"]["approval"] == "approved" and STEP in checks(model)[0]


def test_an_approved_edit_that_is_not_committed_is_called_that(project, approved):
    project.commit({"PLAN.md": PLAN})
    project.write({"PLAN.md": PLAN + "3. Count the refunds.\n"})
    project.json("plan")
    assert "so commit it" in " ".join(project.json("ship")["notices"])


def test_a_scratch_file_is_not_held_against_the_plan_alone(project, model, approved):
    project.write({"scratch.py": "print(1)\n"})
    project.review()
    assert FIXED.splitlines()[0] in checks(model)[0]


def test_after_init_even_the_old_title_starts_afresh(project, model):
    project.commit({"PLAN.md": PLAN})
    model.script(reply(finding("PLAN.md", STEP, gate="plan")), reply())
    assert project.json("plan", "--rounds", "1")["verdict"] == "DEADLOCK"
    assert "crossreview plan --rounds 1" in project.crossreview("plan", "--init", "--rounds", "1").stdout
    project.write({"PLAN.md": NEXT.replace("Coupons", "Refunds")})
    assert project.json("plan", "--rounds", "1")["verdict"] == "APPROVED"


def test_a_bare_objection_keeps_the_plans_reviewer_rounds_and_log(project, model):
    project.write({"PLAN.md": PLAN})
    model.script(reply(finding("PLAN.md", STEP, gate="plan")), reply())
    first = project.json("plan", "--reviewer", "codex/big", "--rounds", "3", "--log", "mine.md")
    second = json.loads(
        project.run("crossreview", "review", "--respond", "The mailer sends it.", "--format=json").stdout
    )
    assert (second["command"], second["reviewer"]["model"], second["round"]) == (first["command"], "big", 2)
    assert "The mailer sends it." in (project.root / "mine.md").read_text()


def test_a_ctx_says_when_its_plan_is_not_checked_and_its_records_can_all_be_committed(project, approved):
    project.commit({"PLAN.md": PLAN})
    project.crossreview("ctx", "create", "shop/refunds", "--branch", "work", "--plan", "PLAN.md")
    assert "add: --plan PLAN.md" in " ".join(project.review("shop/refunds")["notices"])
    project.json("ship")
    project.git("add", "-A")
    project.git("commit", "-qm", "Keep the records")
    assert project.json("ship")["ship"]["uncommitted"] == []


def test_the_round_that_is_announced_is_the_one_that_is_reported(project, model, approved):
    model.script(reply(finding("refunds.py", FIXED.splitlines()[0])), reply())
    project.review("--branch")
    project.review("--branch", "--respond", "It cannot happen.")
    said = project.run("crossreview", "ship").output  # only a worker announces
    # The code was approved in its second round. The check against the plan has a count of its own.
    assert "round 1 of 5 · 1 call" in said and "round 1 of 5\n" in said
    assert "round 2" not in said


@pytest.mark.parametrize("is_overtaken", [False, True])
def test_with_no_ctx_a_deleted_plan_holds_until_other_work_of_ours_is_on_the_base(project, model, is_overtaken):
    project.write({"PLAN.md": PLAN})
    project.json("plan")
    project.write({"PLAN.md": None, LOG: None})
    commit_as_someone_else(project, "theirs.py")
    if is_overtaken:
        project.commit({"coupons.py": "coupons = []\n"})
    project.git("switch", "-qc", "work")
    project.commit({"refunds.py": FIXED})
    project.json("ship")
    assert [STEP in prompt for prompt in checks(model)] == ([] if is_overtaken else [True])
