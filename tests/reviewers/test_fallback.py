"""`fallback`, from Codex to an endpoint of the user's own."""

import pytest

from crossreview_hooks.config.model import Settings
from crossreview_hooks.errors import UsageError
from crossreview_hooks.reviewers.registry import for_fallback, open_reviewers
from tests.support.inline import Inline
from tests.support.samples import FIXED, FLAWED, injection, module
from tests.support.standin import Abort, Fail, reply
from tests.support.vendors import ChatStandIn

pytestmark = pytest.mark.usefixtures("no_related_code")
QUOTA = Fail(429, {"type": "usage_limit_reached"})


@pytest.fixture
def spare(project):
    with ChatStandIn() as server:
        settings = f"fallback: [gemini/has-no-key, spare/tiny]\nproviders:\n  spare:\n    base_url: {server.base_url}\n"
        project.at(project.home).write({".config/crossreview/config.yaml": settings})
        yield server


@pytest.fixture
def review(project, repo, spare, quick_codex):
    """In this process, which has the API's SDK loaded already."""
    project.stage({"refunds.py": FLAWED})
    return Inline(repo, None, open_reviewers).review


def test_the_fallback_reviews_the_report_says_why_and_a_push_sends_nothing_again(project, model, spare):
    project.add_remote()
    project.crossreview("install", "--hook", "pre-push")
    project.commit({"refunds.py": FIXED})
    model.script(QUOTA)
    report = project.review("--push")
    assert (report["verdict"], report["reviewer"]["name"], report["reviewer"]["model"]) == ("APPROVED", "spare", "tiny")
    (why,) = report["notices"]
    assert "spare/tiny answered in place of codex, because the reviewer's quota is used up" in why
    push = project.run("git", "push")
    assert push.returncode == 0
    assert "in place of codex" in " ".join(push.output.split())
    assert (len(model.requests), len(spare.requests)) == (1, 1)


def test_a_later_report_still_names_the_fallback_and_that_it_is_the_authors_vendor(project, review, model, monkeypatch):
    project.git("switch", "-qc", "work")
    project.commit({"refunds.py": FIXED}, "Refund\n\nCo-authored-by: Claude <noreply@anthropic.com>")
    model.script(QUOTA, reply())
    monkeypatch.setenv("CROSSREVIEW_FALLBACK", "spare/claude-tiny")
    assert "the same vendor (anthropic)" in review("branch")["notices"][1]
    project.commit({"other.py": module("other")})
    report = review("branch")
    (notice,) = report["notices"]
    assert (report["reviewer"]["name"], "reviewed earlier by spare" in notice) == ("codex", True)
    assert "in place of codex" in notice


def test_a_fallback_that_lacks_the_reasoning_level_gets_its_nearest(review):
    assert review(settings={"reasoning": "xhigh"})["verdict"] == "APPROVED"
    assert for_fallback("gemini/g", Settings(reasoning="xhigh")).reasoning == "high"


def test_either_reviewer_takes_up_the_others_round_with_the_whole_task(project, review, model, spare):
    model.script(reply(injection()), QUOTA, reply())
    spare.script(reply(earlier="open"))
    reports = [review()]
    for attempt in (f"{FLAWED}# Checked.\n", FIXED):
        project.stage({"refunds.py": attempt})
        reports.append(review())
    rounds = [(report["round"], report["reviewer"]["name"], report["verdict"]) for report in reports]
    assert rounds == [(1, "codex", "REVISE"), (2, "spare", "REVISE"), (3, "codex", "APPROVED")]
    for request in (spare.requests[0], model.requests[-1]):
        assert len(request.prompts) == 1
        assert "problem: It breaks." in request.prompt


@pytest.mark.parametrize(
    ("step", "kind"), [(Fail(401), "auth"), (Fail(400), "model"), (Abort("cyber_policy", "Flagged."), "flagged")]
)
def test_other_failures_send_nothing_elsewhere(review, model, spare, step, kind):
    model.script(step)
    assert [problem["kind"] for problem in review()["problems"]] == [kind]
    assert spare.requests == []


def test_when_all_fail_each_cause_is_given(review, model, spare):
    model.script(Fail(503, {"message": "Down."}))
    spare.script(Fail(402, {"message": "No credit."}))
    report = review()
    (problem,) = report["problems"]
    assert (report["verdict"], problem["kind"]) == ("UNREVIEWED", "outage")
    for words in ("Down.", "no key for `gemini`", "No credit."):
        assert words in problem["message"]


def test_only_the_user_names_a_fallback_and_it_must_exist(project, review):
    with pytest.raises(UsageError, match="`fallback`: unknown reviewer"):
        review(settings={"fallback": ["nobody"]})
    project.write({".crossreview.yaml": "fallback: [claude]\n"})
    with pytest.raises(UsageError, match="cannot come from a repository"):
        review()
