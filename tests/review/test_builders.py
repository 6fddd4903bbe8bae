"""Who built a change is remembered, so that its own model does not review it later."""

import pytest

from tests.support.samples import FIXED, FLAWED, injection
from tests.support.standin import reply

pytestmark = pytest.mark.usefixtures("quick_codex", "no_related_code")
OTHER = "codex/claude-large"  # the same client, and another vendor's model


def is_noted(report):
    return "same vendor" in " ".join(report["notices"])


def test_an_agents_variables_are_remembered_for_that_change_alone(project, model):
    project.git("switch", "-qc", "work")
    project.write({"refunds.py": FIXED})
    assert is_noted(project.review(env={"CODEX_THREAD_ID": "1"}))
    project.commit({"refunds.py": FIXED + "edited = 1\n"})
    assert is_noted(project.json("ship"))

    project.git("switch", "-qc", "mine", "main")
    project.commit({"coupons.py": "coupons = []\n"})
    assert not is_noted(project.json("ship"))


def test_a_named_builder_keeps_its_reviewer_whichever_agent_runs_the_command(project, model):
    claude = {"CLAUDE_CODE_CHILD_SESSION": "1"}
    project.git("switch", "-qc", "work")
    project.write({"refunds.py": FIXED})
    assert not is_noted(project.review("--reviewer", OTHER, "--built-by", "codex", env=claude))
    project.commit({"refunds.py": FIXED + "edited = 1\n"})
    shipped = project.json("ship", env=claude)
    assert (is_noted(shipped), shipped["reviewer"]["model"], shipped["usage"]["calls"]) == (False, "claude-large", 1)
    assert is_noted(project.json("ship", "--reviewer", "codex"))
    assert project.crossreview("review", "--built-by", "nobody").returncode == 2


def test_a_finding_closed_by_another_reviewer_is_noted(project, inline, model):
    project.stage({"refunds.py": FLAWED})
    model.script(reply(injection()), reply())
    (found,) = inline.review()["findings"]
    project.stage({"refunds.py": FIXED})
    assert f"codex closed {found['id']}, which scripted had left open." in project.review()["notices"]


def test_the_named_reviewer_is_kept_even_if_the_usual_one_is_independent_too(project):
    project.git("switch", "-qc", "work")
    project.commit({"refunds.py": FIXED})
    project.review("--reviewer", "codex/big", "--built-by", "claude")
    shipped = project.json("ship")
    assert (shipped["reviewer"]["model"], shipped["usage"]["calls"]) == ("big", 0)
