import threading

import pytest

from tests.support.samples import FIXED, FLAWED, injection
from tests.support.standin import Fail, finding, reply

pytestmark = pytest.mark.usefixtures("no_related_code")


def is_devil(request):
    return "<conclusion>" in request.prompt


def test_members_sit_together_then_two_devils_and_a_dispute_is_shown_not_obeyed(project, quick_codex, model):
    members, devils = threading.Barrier(3, timeout=60), threading.Barrier(2, timeout=60)

    def speak(request):
        (devils if is_devil(request) else members).wait()
        if is_devil(request):
            return reply(earlier="resolved" if "its premises" in request.prompt else "open")
        if "next maintainer" in request.prompt:
            return reply()
        return reply(
            injection(title="Wipes the table" if "security reviewer's" in request.prompt else "Unbound parameter")
        )

    project.stage({"refunds.py": FLAWED})
    model.script(speak)
    report = project.review("--council")
    (found,) = report["findings"]
    assert (report["verdict"], len(model.requests)) == ("REVISE", 5)
    assert found["raised_by"] == ["codex as attacker", "codex as operator"]
    assert "Unbound parameter" in found["also"][0]["text"]
    assert found["objections"] == [{"by": "devil on premises", "text": "Judged resolved."}]
    assert "Disputed devil on premises" in project.crossreview("review", "--council").stdout
    assert len(model.requests) == 5


def test_a_member_that_fails_is_reported_not_outvoted(project, inline, model):
    project.stage({"refunds.py": FIXED})
    model.script(lambda request: Fail(500) if "operator's" in request.prompt else reply())
    report = inline.review(council=True)
    assert report["verdict"] == "UNREVIEWED"
    assert [problem["message"] for problem in report["problems"]] == ["codex as operator: Status 500."]


def test_configured_models_must_all_agree_that_a_finding_is_fixed(project, inline, model):
    settings = {"council": ["codex/one", "claude/two"]}
    project.stage({"refunds.py": FLAWED})
    model.script(lambda request: reply(earlier="open") if is_devil(request) else reply(injection()))
    assert inline.review(council=True, settings=settings)["findings"][0]["raised_by"] == settings["council"]
    project.stage({"refunds.py": FIXED})
    model.script(reply(), reply(earlier="open"))
    assert inline.review(council=True, settings=settings)["verdict"] == "REVISE"


def test_a_plain_review_does_not_stand_in_for_the_council(project, inline, model):
    project.stage({"refunds.py": FIXED})
    inline.review()
    assert inline.review(council=True)["usage"]["calls"] == 5


def test_one_defect_under_three_gates_is_one_blocker_and_another_stays_apart(project, inline, model):
    project.stage({"refunds.py": FLAWED + "limit = 0\n"})
    first_line = FLAWED.splitlines()[0]

    def speak(request):
        if is_devil(request):
            return reply(earlier="open")
        if "next maintainer" in request.prompt:
            other = finding("refunds.py", "limit = 0", title="Nothing can be refunded")
            return reply(injection(gate="logic", quote=first_line, title="The id is formatted into the query"), other)
        if "operator's" in request.prompt:
            return reply(injection(gate="input", title="Unchecked input"))
        return reply(injection(title="The id is formatted into SQL"))

    model.script(speak)
    findings = inline.review(council=True)["findings"]
    assert sorted(len(found["raised_by"]) for found in findings) == [1, 3]
