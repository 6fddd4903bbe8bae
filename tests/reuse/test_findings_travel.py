"""Findings whose cause, fix or future lies somewhere other than on their quoted line."""

import pytest

from tests.support.samples import FIXED, FLAWED, injection, module, statuses
from tests.support.standin import Fail, finding, reply

pytestmark = pytest.mark.usefixtures("quick_codex", "no_related_code")
GUARDED = module("top", 10) + "order_id = int(order_id)\n" + FLAWED + module("pad")
UNGUARDED = GUARDED.replace("order_id = int(order_id)\n", "")


@pytest.fixture
def feature(project):
    project.commit({"refunds.py": GUARDED, "caller.py": "total(1, 2)\n"})
    project.add_remote()
    project.git("switch", "-qc", "feature")
    return project


def rebase_onto(project, upstream, *options):
    project.git("switch", "-q", "main")
    project.commit(upstream)
    project.git("push", "-q")
    project.git("rebase", "-q", *options, "main", "feature")


@pytest.mark.parametrize("move", ["conflict", "new branch"])
def test_a_finding_on_an_unchanged_line_follows_the_edit_that_caused_it(feature, inline, model, move):
    feature.commit({"refunds.py": UNGUARDED})
    model.script(reply(injection()), reply(earlier=None))
    inline.review("branch")
    if move == "conflict":
        rebase_onto(feature, {"refunds.py": GUARDED.replace("top_9 = 9", "top_9 = 0")}, "-X", "theirs")
    else:
        feature.git("branch", "-m", "renamed")
        feature.commit({"refunds.py": UNGUARDED + "more = 1\n"})
    assert inline.review("branch")["verdict"] == "REVISE"
    feature.git("switch", "-qc", "innocent", "main")
    feature.commit({"refunds.py": GUARDED + "other = 1\n"})
    assert inline.review("branch")["verdict"] == "APPROVED"


def test_dropping_the_commit_whose_review_raised_a_finding_keeps_it(feature, inline, model):
    feature.commit({"holds.py": FLAWED})
    inline.review("push")
    feature.commit({"other.py": "other = 1\n"})
    model.script(reply(injection("holds.py")), reply(earlier="open"))
    inline.review("push")
    feature.git("reset", "-q", "--hard", "HEAD~")
    assert [inline.review("push")["verdict"] for _ in range(2)] == ["REVISE", "REVISE"]
    assert len(model.requests) == 3


def test_a_finding_in_a_skipped_file_stays_when_only_that_file_does(feature, inline, model):
    feature.stage({"a.py": "a = 1\n", "package-lock.json": '{"resolved": "odd"}\n'})
    model.script(reply(finding("package-lock.json", '"resolved": "odd"')), reply(earlier=None))
    inline.review()
    feature.git("reset", "-q", "a.py")
    assert inline.review()["verdict"] == "REVISE"


def test_a_fix_in_a_lock_file_is_judged(feature, inline, model):
    feature.stage({"package.json": '{"dependencies": {"left": "1"}}\n'})
    model.script(reply(finding("package.json", '"left": "1"')), reply())
    inline.review()
    feature.stage({"package-lock.json": "{}\n"})
    assert inline.review()["verdict"] == "APPROVED" and "package-lock.json" in model.requests[1].prompt


def test_a_line_that_upstream_has_fixed_is_judged_again_after_the_rebase(feature, inline, model):
    feature.commit({"total.py": "def total(one): ...\n"})
    model.script(reply(finding("caller.py", "total(1, 2)")), reply())
    inline.review("branch")
    rebase_onto(feature, {"caller.py": "total(1)\n"})
    assert inline.review("branch")["verdict"] == "APPROVED"


def test_an_unread_file_stays_unread_through_renames(feature, inline, model):
    feature.commit({"x.py": module("never_read")})
    inline.review("branch", gates=("pattern",))
    feature.git("mv", "x.py", "y.py")
    inline.review()
    feature.stage({"z.py": "z = 1\n"})
    inline.review()
    feature.git("commit", "-qm", "Move")
    assert statuses(inline.review("push"))["y.py"] == "reviewed" and "+never_read_0" in model.requests[-1].prompt


def test_a_deadlock_stays_on_its_branch_and_fresh_outlives_an_outage(feature, inline, model):
    once = {"max_rounds": 1}
    feature.commit({"holds.py": FLAWED, "a.py": module("a")})
    model.script(reply(injection("holds.py")), reply(), Fail(500), reply(earlier="open"))
    assert inline.review("branch", settings=once)["verdict"] == "DEADLOCK"
    feature.git("switch", "-qc", "rewrite", "main")
    feature.commit({"holds.py": FIXED, "a.py": module("a")})
    assert inline.review("branch", settings=once)["verdict"] == "APPROVED"
    feature.git("switch", "-q", "feature")
    feature.commit({"holds.py": FLAWED + "more = 1\n"})
    inline.review("branch", settings=once, fresh=True)
    assert inline.review("branch", settings=once)["usage"]["calls"] == 1


def test_an_objection_to_a_finding_under_a_made_up_gate_is_heard(feature, inline, model):
    feature.stage({"holds.py": FLAWED})
    model.script(reply(injection("holds.py", gate="security")), reply())
    inline.review()
    assert inline.review(response="It is an integer.")["verdict"] == "APPROVED"


def test_a_rejection_that_was_skipped_onto_a_side_branch_still_stops_the_trunk(feature, model):
    feature.crossreview("install", "--hook", "pre-push")
    feature.commit({"holds.py": FLAWED})
    model.script(reply(injection("holds.py")))
    assert feature.run("git", "push", "origin", "feature").returncode
    feature.git("push", "origin", "feature", env={"CROSSREVIEW_SKIP": "backup"})
    assert "Pushed with a blocking finding (skipped: backup)" in feature.crossreview("status").stdout
    assert "VERDICT: REVISE" in feature.run("git", "push", "origin", "feature:main").output


@pytest.mark.related_code
def test_a_skip_that_others_have_built_on_does_not_make_their_work_ours(feature, model):
    feature.crossreview("install", "--hook", "pre-push")
    feature.commit({"skipped.py": "skipped = 1\n"})
    feature.git("push", "origin", "feature", env={"CROSSREVIEW_SKIP": "hotfix"})
    feature.commit({"theirs.py": "theirs = 1\n"})
    feature.git("push", "--no-verify", "origin", "feature")
    feature.commit({"ours.py": "ours = 1\n"})
    feature.git("push", "origin", "HEAD:refs/heads/next")
    (request,) = model.requests
    assert "+ours" in request.prompt and "+skipped" in request.prompt and "theirs" not in request.prompt


def test_a_common_line_does_not_reopen_a_finding_whose_code_is_gone(feature, inline, model):
    feature.stage({"caller.py": "total(1, 2)\nreturn None\n"})
    model.script(reply(finding("caller.py", "total(1, 2)")), reply(earlier=None))
    inline.review()
    feature.commit({"caller.py": "total(1)\n"})
    feature.git("switch", "-qc", "later")
    feature.stage({"caller.py": "total(1)\nother()\nreturn None\n"})
    assert inline.review()["findings"] == []
