"""Reuse never lets code through unread, loses a finding, or blocks code that lacks it."""

import shutil

import pytest

from tests.support.samples import FIXED, FLAW, FLAWED, injection, module, open_findings, statuses
from tests.support.standin import Fail, finding, reply

pytestmark = pytest.mark.usefixtures("no_related_code")


@pytest.fixture
def rejected(project, inline, model, once):
    """A branch whose one commit got REVISE. From here on the reviewer raises nothing, and closes nothing."""

    def build():
        project.add_remote()
        project.git("switch", "-qc", "feature")
        project.commit({"refunds.py": FLAWED + module("pad"), "other.py": module("other")})
        model.script(reply(injection()))
        (found,) = inline.review("branch")["findings"]
        return found["id"]

    blocker = once(build)
    model.script(reply(earlier=None))
    return blocker


def blocking(report):
    return [(found["id"], found["path"]) for found in report["findings"] if found["blocking"]]


@pytest.mark.related_code
def test_stage_a_edit_to_b_pass_stage_b(project, inline, model):
    project.stage({"a.py": "version = 'A'\n"})
    project.write({"a.py": "version = 'B'\n"})
    inline.review()
    project.git("add", "a.py")
    inline.review()
    assert ["+version = 'B'" in request.prompt for request in model.requests] == [False, True]


def test_approve_two_files_then_commit_only_one(project, inline, model):
    project.stage({"guard.py": module("guard"), "user.py": module("user")})
    inline.review()
    project.git("reset", "-q", "guard.py")
    assert statuses(inline.review()) == {"user.py": "reviewed"}
    assert len(model.requests) == 2


def test_a_failed_review_of_a_dropped_part_is_not_coverage(project, inline, model):
    project.stage({name: module(name[0]) for name in ("a.py", "b.py", "guard.py")})
    inline.review()
    project.git("reset", "-q", "guard.py")
    model.script(reply(gates=[]), reply())
    assert inline.review()["verdict"] == "UNREVIEWED"
    assert inline.review()["usage"]["calls"] == 1
    assert "-g_0 = 0" in model.requests[-1].prompt


@pytest.mark.parametrize(
    ("edit", "sent"),
    [
        (lambda project: project.stage({"a.py": module("a") + "if x:\n    y()\n    z()\n"}), "+    z()"),
        (lambda project: project.stage({"a.py": None, "b.py": module("a") + "if x:\n    y()\nw()\n"}), "+w()"),
        (lambda project: project.git("update-index", "--chmod=+x", "a.py"), "new mode 100755"),
    ],
    ids=["indentation", "rename with an edit", "mode"],
)
def test_small_differences_are_reviewed(project, inline, model, edit, sent):
    project.stage({"a.py": module("a") + "if x:\n    y()\nz()\n"})
    inline.review()
    edit(project)
    inline.review()
    assert len(model.requests) == 2 and sent in model.requests[1].prompt


@pytest.mark.parametrize("files", [{"unrelated.py": "x = 1\n"}, {"README.md": "# Other\n"}], ids=["code", "prose"])
@pytest.mark.parametrize("branch", ["feature", "renamed"])
def test_an_unrelated_edit_or_another_branch_name_keeps_the_finding(project, inline, rejected, files, branch):
    project.git("branch", "-M", branch)
    assert blocking(inline.review("branch")) == [(rejected, "refunds.py")]
    project.commit(files)
    assert blocking(inline.review("branch")) == [(rejected, "refunds.py")]


def test_a_new_branch_that_edits_every_file_blocks_once_the_old_one_is_gone(project, inline, rejected):
    project.git("switch", "-qc", "second-try")
    project.git("branch", "-qD", "feature")
    project.commit({"refunds.py": "import os\n" + FLAWED, "other.py": "other = 2\n"})
    assert blocking(inline.review("branch")) == [(rejected, "refunds.py")]


def test_a_new_branch_that_edits_every_file_is_still_shown_the_finding(project, inline, rejected):
    project.git("switch", "-qc", "second-try")
    project.commit({"refunds.py": "import os\n" + FLAWED, "other.py": "other = 2\n"})
    # It is stacked on `feature`. The finding is that branch's, but stops any push that holds it.
    (found,) = inline.review("branch")["findings"]
    assert (found["id"], found["state"], found["why_not_blocking"]) == (rejected, "open", "already open at the base")
    assert blocking(inline.review("push")) == [(rejected, "refunds.py")]
    project.git("branch", "-qD", "feature")
    assert blocking(inline.review("branch")) == [(rejected, "refunds.py")]


@pytest.mark.parametrize(
    "settings",
    [{"reviewer": "claude"}, {"reasoning": "low"}, {"gates": {"money": {"checklist": "Cents.", "always": True}}}],
)
def test_other_rules_read_everything_again_and_keep_the_findings(inline, model, rejected, settings):
    report = inline.review("branch", settings=settings)
    assert set(statuses(report).values()) == {"reviewed"}
    assert "+other_0" in model.requests[-1].prompt and blocking(report) == [(rejected, "refunds.py")]


def test_a_skipped_excluded_or_failed_run_is_not_coverage(project, inline, model):
    project.stage({"a.py": module("a"), "b.py": module("b")})
    assert inline.review(skip_reason="in a hurry")["verdict"] == "SKIPPED"
    assert inline.review(settings={"reviewer": "none"})["verdict"] == "SKIPPED"
    model.script(Fail(500), reply())
    assert inline.review()["verdict"] == "UNREVIEWED"
    assert statuses(inline.review(settings={"exclude": "b.py"})) == {"a.py": "reviewed", "b.py": "skipped"}
    assert statuses(inline.review()) == {"a.py": "reused", "b.py": "reviewed"}
    assert "+b_0 = 0" in model.requests[-1].prompt


@pytest.mark.parametrize("pushed", [False, True])
def test_fix_then_revert(project, inline, model, rejected, pushed):
    project.commit({"refunds.py": FIXED + module("pad")})
    model.script(reply(), reply(earlier=None))
    assert inline.review("push")["verdict"] == "APPROVED"
    if pushed:
        project.git("push", "-q", "origin", "feature")
    project.git("revert", "--no-edit", "HEAD")
    assert blocking(inline.review("push")) == [(rejected, "refunds.py")]
    project.commit({"other.py": "other = 2\n"})
    assert blocking(inline.review("push")) == [(rejected, "refunds.py")]


def test_two_branches_editing_one_file(project, inline, model, rejected):
    project.git("switch", "-qc", "sibling", "main")
    project.commit({"refunds.py": FIXED})
    report = inline.review("branch")
    assert (report["verdict"], report["findings"], model.requests[-1].earlier) == ("APPROVED", [], [])
    project.git("switch", "-q", "feature")
    assert blocking(inline.review("branch")) == [(rejected, "refunds.py")]


@pytest.mark.parametrize("branch", ["feature", "renamed"])
def test_renaming_a_flagged_file(project, inline, rejected, branch):
    project.git("branch", "-M", branch)
    project.git("mv", "refunds.py", "holds.py")
    project.commit({"other.py": "other = 2\n"})
    assert blocking(inline.review("branch")) == [(rejected, "holds.py")]


def test_moving_flagged_code_to_another_file(project, inline, rejected):
    project.commit({"refunds.py": None, "other.py": module("other") + FLAWED})
    assert blocking(inline.review("branch")) == [(rejected, "other.py")]


@pytest.mark.parametrize("published", [False, True])
def test_renaming_a_skipped_file_into_code(project, inline, model, published):
    project.stage({"notes.md": FLAWED, "a.py": module("a")})
    inline.review()
    if published:
        project.git("commit", "-qm", "Notes")
    project.git("mv", "notes.md", "notes.py")
    assert statuses(inline.review())["notes.py"] == "reviewed"
    assert f"+    {FLAW}" in model.requests[-1].prompt


def test_a_fix_in_another_file_closes_the_finding_only_while_it_is_there(project, inline, model, rejected):
    project.commit({"validate.py": "order_id = int(order_id)\n"})
    model.script(reply())
    assert inline.review("branch")["verdict"] == "APPROVED"
    assert model.requests[-1].earlier == [rejected]
    project.git("reset", "-q", "--hard", "HEAD~1")
    assert blocking(inline.review("branch")) == [(rejected, "refunds.py")]


def test_one_series_sent_in_two_pushes(project, inline, model):
    project.add_remote()
    first = project.commit({"a.py": module("a"), "b.py": module("b")})
    project.commit({"refunds.py": FLAWED})
    model.script(reply(injection()), reply(earlier=None))
    (found,) = inline.review("push")["findings"]
    assert inline.review(f"origin/main..{first}")["verdict"] == "APPROVED"
    assert len(model.requests) == 2
    project.git("push", "-q", "origin", f"{first}:main")
    assert blocking(inline.review("push")) == [(found["id"], "refunds.py")]


def test_a_finding_open_at_the_base_is_a_note_but_still_blocks_the_push(project, inline, rejected):
    project.stage({"refunds.py": FLAWED + module("pad", 31)})
    report = inline.review()
    assert report["verdict"] == "APPROVED"
    assert open_findings(report)[0]["why_not_blocking"] == "already open at the base"
    project.git("commit", "-qm", "More")
    pushed = inline.review("push")
    assert pushed["replayed"] and blocking(pushed) == [(rejected, "refunds.py")]


def test_a_route_cannot_pass_a_finding_through_a_review_that_never_saw_it(project, inline, model):
    project.add_remote()
    flawed = project.commit({"refunds.py": FLAWED, "a.py": module("a")})
    project.stage({"refunds.py": FIXED})
    inline.review()
    project.git("commit", "-qm", "Fix")
    model.script(reply(injection()), reply())
    (found,) = inline.review(f"origin/main..{flawed}")["findings"]
    assert inline.review("push")["verdict"] == "APPROVED"
    assert model.requests[-1].earlier == [found["id"]]


def test_a_later_review_of_the_same_tree_is_not_hidden_by_a_shorter_route(project, inline, model):
    project.add_remote()
    project.commit({"a.py": module("a")})
    project.commit({"refunds.py": FLAWED})
    assert inline.review("push")["verdict"] == "APPROVED"
    model.script(reply(injection()))
    inline.review("HEAD~1..HEAD", focus="SQL")
    assert inline.review("push")["verdict"] == "REVISE"


def test_a_finding_outside_the_change_leaves_with_the_files_of_its_review(project, inline, model):
    project.commit({"caller.py": "total(1, 2)\n"})
    project.stage({"total.py": "def total(one): ...\n"})
    model.script(reply(finding("caller.py", "total(1, 2)")), reply(earlier=None))
    assert inline.review()["verdict"] == "REVISE"
    project.stage({"a.py": module("a")})
    assert inline.review()["verdict"] == "REVISE"
    project.git("reset", "-q", "total.py")
    assert inline.review()["verdict"] == "APPROVED"


def test_with_the_earlier_attempt_pruned_it_is_reviewed_again_and_the_finding_is_kept(project, repo, inline, model):
    project.stage({"refunds.py": FLAWED, "a.py": module("a")})
    model.script(reply(injection()), reply(earlier=None))
    inline.review()
    project.stage({"refunds.py": FLAWED + "more = 1\n"})
    project.git("gc", "-q", "--prune=now")
    report = inline.review()
    assert (report["verdict"], statuses(report)["a.py"]) == ("REVISE", "reviewed")
    for folder in repo.own_objects.glob("??"):
        shutil.rmtree(folder)
    project.stage({"refunds.py": FLAWED + "more = 2\n"})
    assert inline.review()["verdict"] == "REVISE"
