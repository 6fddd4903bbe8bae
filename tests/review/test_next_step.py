"""An objection, or a review with no scope, continues the review that the author is in."""

import json
import shlex

import pytest

from tests.support.samples import FIXED, FLAWED, fake_token, injection, module, open_findings, statuses
from tests.support.standin import finding, reply

pytestmark = pytest.mark.usefixtures("inline_commands", "no_related_code")

OTHER = finding("a.py", "a_3 = 3", title="Three is wrong")


@pytest.fixture
def branch(project):
    project.add_remote()
    project.crossreview("install", "--hook", "pre-push")
    project.git("switch", "-qc", "work")


def push(project):
    return project.run("git", "push", "-u", "origin", "work").returncode


@pytest.fixture
def stopped(project, model, branch, once):
    """The id of the finding that has stopped a push. A scratch file lies around, and the reviewer will give way."""

    def build():
        project.commit({"refunds.py": FLAWED})
        model.script(reply(injection()))
        assert push(project) == 1
        project.write({"scratch.py": module("scratch")})
        return project.json("show")["findings"][0]["id"]

    blocker = once(build)
    model.script(reply())
    return blocker


@pytest.mark.parametrize(
    ("scope", "is_named"),
    [([], False), ([], True), (["--staged"], False), (["--worktree"], True), (["main"], False), (["scratch.py"], True)],
)
def test_an_objection_reaches_its_finding_whatever_the_scope(project, model, stopped, scope, is_named):
    named = ["--finding", stopped.upper()] if is_named else []
    # A process of its own, with the client that holds the hook's thread.
    result = project.run("crossreview", "review", *scope, *named, "--respond", "It is an integer.", "--format=json")
    report = json.loads(result.stdout)
    assert (report["verdict"], report["scope"], report["round"]) == ("APPROVED", "push", 2)
    assert (model.requests[1].earlier, model.requests[1].thread) == ([stopped], model.requests[0].thread)
    assert (push(project), len(model.requests)) == (0, 2)


def test_an_objection_follows_work_that_was_committed_or_left_behind(project, model, branch):
    project.stage({"refunds.py": FLAWED})
    model.script(reply(injection()), reply(earlier="open"))
    (found,) = project.review("--reviewer", "codex/other-model")["findings"]
    project.commit({"refunds.py": FLAWED})
    report = project.review("--respond", "One.")
    assert (report["round"], report["command"]) == (2, "crossreview review --branch --reviewer codex/other-model")

    project.git("switch", "-q", "main")
    report = project.review("--respond", "Two.", "--finding", found["id"])
    assert [remark["text"] for remark in report["findings"][0]["objections"]] == ["One.", "Two."]


def test_an_objection_that_names_its_finding_touches_no_other(project, model):
    project.stage({"refunds.py": FLAWED, "a.py": module("a")})
    model.script(reply(injection(), OTHER), reply(earlier="open"))
    first = project.review()
    other, named = (found["id"] for found in first["findings"])

    def objections(report):
        return {found["id"]: [remark["text"] for remark in found["objections"]] for found in report["findings"]}

    report = project.review("--respond", "One.", "--finding", named)
    assert (objections(report), model.requests[1].earlier) == ({named: ["One."], other: []}, [named])
    assert f"To finding {named} only: One." in model.requests[1].prompt

    project.stage({"a.py": module("a", 31)})
    report = project.review("--respond", "Two.", "--finding", named)
    assert (objections(report), len(model.requests[2].earlier)) == ({named: ["One.", "Two."], other: []}, 2)
    assert objections(project.review("--respond", "All."))[other] == ["All."]

    model.script(reply())
    report = project.review("--respond", "Three.", "--finding", named, "--fresh")
    assert (report["verdict"], [found["id"] for found in open_findings(report)]) == ("REVISE", [other])


def test_skip_reasons_stay_true_after_an_objection(project, model):
    project.stage({"refunds.py": FLAWED})
    model.script(reply(injection()), reply())

    def reasons(report):
        return {gate["id"]: gate["reason"] for gate in report["gates"] if gate["status"] == "skipped"}

    before = reasons(project.review())
    assert "auth" in before
    assert reasons(project.review("--respond", "It is an integer.")) == before
    assert reasons(project.review()) == before
    assert reasons(project.json("gates")).items() > before.items()


def test_an_objection_to_a_plans_finding_goes_to_the_plan(project, model):
    project.write({"design.md": "# Plan\n\n1. Drop the table.\n"})
    model.script(reply(finding("design.md", "Drop the table.", gate="plan")), reply(earlier="open"))
    (found,) = project.json("plan", "design.md")["findings"]
    for command in (["review"], ["plan", "design.md"]):
        report = project.json(*command, "--respond", "It is empty.", "--finding", found["id"])
        assert (report["subject"], model.requests[-1].earlier) == ("plan", [found["id"]])
    assert project.crossreview("plan", "design.md", "--respond", "x", "--finding", "abcdef").returncode == 2


def test_ships_objection_command_reaches_the_reviewer(project, model, stopped):
    project.write({"scratch.py": None})
    command = project.json("ship")["command"]
    project.write({"scratch.py": module("scratch")})
    report = project.json(*shlex.split(command)[1:], "--respond", "It is an integer.")
    assert (report["verdict"], model.requests[-1].earlier) == ("APPROVED", [stopped])


def test_an_objection_that_has_nowhere_to_go_is_an_error(project, model, stopped):
    def complaint(*arguments):
        result = project.crossreview("review", *arguments)
        assert result.returncode == 2, result.output
        return result.stderr

    assert "--finding goes with --respond" in complaint("--finding", stopped)
    assert "no finding has the id `abcdef`" in complaint("--respond", "No.", "--finding", "abcdef")
    project.crossreview("dismiss", stopped, "--reason", "Fine.")
    assert "dismiss --undo" in complaint("--respond", "No.", "--finding", stopped)
    project.crossreview("dismiss", "--undo", stopped)
    project.review("--respond", "No.")
    assert f"no review has {stopped} open" in complaint("--respond", "No.", "--finding", stopped)
    assert len(model.requests) == 2


@pytest.mark.parametrize("scratch", ["scratch.py", "notes.md", "PLAN.md"])
def test_a_bare_review_ends_on_the_push_that_is_stopped(project, stopped, scratch):
    project.write({"scratch.py": None} | {scratch: module("scratch")})
    result = project.crossreview("review", "--format", "json")
    report = json.loads(result.stdout)
    assert (result.returncode, report["verdict"]) == (1, "REVISE")
    assert [found["id"] for found in open_findings(report)] == [stopped]


def test_a_scope_that_is_given_is_kept(project, stopped):
    assert project.review("--worktree")["verdict"] == "APPROVED"


def test_a_bare_review_sees_a_fix_through_to_the_push(project, model, stopped):
    project.write({"refunds.py": FIXED})
    report = project.review()
    assert report["verdict"] == "REVISE" and f"uncommitted work resolves {stopped}" in " ".join(report["notices"])

    project.commit({"refunds.py": FIXED})
    report = project.review()
    assert (report["verdict"], statuses(report)) == ("APPROVED", {"refunds.py": "reviewed"})
    model.requests.clear()
    assert (push(project), model.requests) == (0, [])
    assert project.review()["notices"] == []


def test_a_bare_review_tells_of_unreviewed_commits_and_stops_for_their_secret(project, model, branch):
    project.commit({"a.py": module("a")})
    project.write({"scratch.py": module("scratch")})
    report = project.review()
    assert (report["verdict"], len(model.requests)) == ("APPROVED", 1)
    assert "not reviewed yet. Review them with: crossreview review --push" in report["notices"][0]

    project.commit({"keys.py": f'token = "{fake_token()}"\n'})
    report = project.review()
    (secret,) = open_findings(report)
    assert (report["verdict"], secret["path"]) == ("REVISE", "keys.py")
    assert "secret scan" in project.crossreview("review", "--respond", "No.", "--finding", secret["id"]).stderr
