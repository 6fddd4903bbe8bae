"""The whole journey, through the installed command and real Codex. The model is scripted."""

from tests.ctx.driving import child, read
from tests.support.samples import FIXED, FLAWED, injection
from tests.support.standin import finding, reply

PLAN = "# Plan: refunds\n\n## Approach\n1. Release the hold.\n2. Log each refund.\n"


def test_from_a_rejected_plan_to_a_pull_request(project, model, gh):
    project.commit({".claude/ship.yml": "test:\n  command: grep -c order_id shop/refunds.py\n"})
    project.add_remote()
    project.git("switch", "-qc", "feature/refunds")
    project.write({"PLAN.md": PLAN})
    model.script(reply(finding("PLAN.md", "1. Release the hold.", gate="plan", title="No rollback")), reply())
    assert project.json("plan")["verdict"] == "REVISE"
    project.write({"PLAN.md": PLAN + "\nRoll back by reverting.\n"})
    assert project.json("plan", "--respond", "Added the rollback.")["verdict"] == "APPROVED"

    options = ("--paths", "shop/**", "--branch", "feature/refunds", "--plan", "PLAN.md", "--goal", "Refund orders")
    assert project.crossreview("ctx", "create", "shop/refunds", *options).returncode == 0
    project.git("add", "-A")
    project.commit({"shop/refunds.py": FLAWED}, "Release holds")
    model.script(reply(injection("shop/refunds.py")), reply())
    assert project.review("--ctx", "refunds")["verdict"] == "REVISE"
    project.commit({"shop/refunds.py": FIXED}, "Bind the id")
    assert project.review("--ctx", "refunds")["verdict"] == "APPROVED"

    # The code is covered, so only the plan's check is sent. It finds a step missing.
    asked = len(model.requests)
    model.script(reply(finding("PLAN.md", "2. Log each refund.", gate="plan-steps", title="Not logged")), reply())
    stopped = project.crossreview("ship")
    assert stopped.returncode == 1 and "Not logged" in stopped.stdout and "grep -c" not in stopped.output
    assert [request.gates for request in model.requests[asked:]] == [["plan-steps"]]

    project.commit({"shop/refunds.py": FIXED + "    log(order_id)\n"}, "Log each refund")
    proposed = project.crossreview("ship", "shop/refunds")
    assert proposed.returncode == 0, proposed.output
    assert "| Plan steps | ✅ no concerns |" in proposed.stdout and "Tests passed." in proposed.stdout
    assert "Checked against the plan `PLAN.md`" in proposed.stdout
    assert "gh pr create --base main --head feature/refunds --title 'Refund orders'" in proposed.stdout
    assert not gh() and "refunds" not in project.git("ls-remote", "origin")

    asked = len(model.requests)
    created = project.json("ship", "--create")
    assert created["replayed"] and len(model.requests) == asked
    assert [body for _, body in gh()] == [created["ship"]["pull_request"]["body"]]
    assert project.git("rev-parse", "origin/feature/refunds") == project.git("rev-parse", "HEAD")
    timeline = read(project, child("shop/refunds")).partition("## Timeline\n")[2].splitlines()
    kinds = [line.split()[3] for line in timeline]
    assert (kinds[:2], kinds[-3:], "APPROVED" in kinds) == (["Created", "Commit"], ["Diff", "Ready", "Pull"], True)
    assert read(project, "PLAN-REVIEW-LOG.md").count("VERDICT: ") == 4
