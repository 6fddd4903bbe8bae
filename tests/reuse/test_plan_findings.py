"""A plan's findings are for the plan's own rounds, even once its file is committed beside the code."""

import pytest

from tests.support.standin import finding, reply

pytestmark = pytest.mark.usefixtures("no_related_code")
PLAN = "# Plan: refunds\n\n1. Drop the column.\n"


@pytest.mark.parametrize("path", ["PLAN.md", "AGENTS.md"], ids=["skipped as prose", "reviewed"])
def test_a_plans_finding_never_stops_a_push(project, model, quick_codex, inline, path):
    project.add_remote()
    project.git("switch", "-qc", "feature")
    project.commit({path: PLAN})
    model.script(reply(finding(path, "1. Drop the column.", gate="plan")), reply(earlier="open"))
    assert project.json("plan", path)["verdict"] == "REVISE"

    for limit in range(2):
        project.commit({"refunds.py": f"limit = {limit}\n"})
        report = inline.review("push")
        assert (report["verdict"], report["findings"]) == ("APPROVED", [])
    assert project.json("plan", path)["verdict"] == "REVISE"
