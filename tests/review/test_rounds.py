import pytest

from tests.support.samples import FIXED, FLAWED, injection, module, open_findings, statuses
from tests.support.standin import Fail, finding, reply

pytestmark = pytest.mark.usefixtures("no_related_code")


@pytest.fixture
def flagged(project, inline, model):
    project.stage({"refunds.py": FLAWED, "a.py": module("a")})
    model.script(reply(injection()), reply(earlier="open"))
    return inline.review()["findings"][0]["id"]


def attempt(project, number):
    project.stage({"refunds.py": f"attempt = {number}\n{FLAWED}"})


def test_rounds_end_in_deadlock_and_a_person_decides(project, inline_commands, model):
    project.write({".crossreview.yaml": "max_rounds: 2\n"})
    project.stage({"refunds.py": FLAWED})
    model.script(reply(injection()), reply(earlier="open"))
    (found,) = project.review()["findings"]
    second = project.review("--respond", "The id is an integer.")
    assert (second["verdict"], second["round"], second["exit_code"]) == ("DEADLOCK", 2, 1)
    assert second["findings"][0]["objections"] == [{"by": "author", "text": "The id is an integer."}]
    assert "The id is an integer." in model.requests[1].prompt and model.requests[1].thread == model.requests[0].thread

    attempt(project, 1)
    stuck = project.crossreview("review")
    assert "VERDICT: DEADLOCK" in stuck.stdout and found["id"] in stuck.stdout and len(model.requests) == 2
    again = project.review("--fresh")
    assert (again["verdict"], again["round"], again["fresh"]) == ("REVISE", 1, True)

    assert project.crossreview("dismiss", found["id"], "--reason", "Validated upstream.").returncode == 0
    closed = project.review()
    assert (closed["verdict"], closed["findings"][0]["note"], len(model.requests)) == (
        "APPROVED",
        "Validated upstream.",
        3,
    )
    assert project.crossreview("dismiss", "abcdef", "--reason", "x").returncode == 2


def test_fresh_on_unchanged_code_keeps_coverage_and_findings(project, inline, model, flagged):
    capped = {"max_rounds": 2}
    attempt(project, 1)
    assert inline.review(settings=capped)["verdict"] == "DEADLOCK"
    reset = inline.review(settings=capped, fresh=True)
    assert (reset["verdict"], reset["replayed"]) == ("REVISE", True)
    attempt(project, 2)
    assert inline.review(settings=capped)["round"] == 1


def test_replays_failures_and_unseen_reviews_are_not_rounds(project, inline, model, flagged):
    assert inline.review()["round"] == 1
    attempt(project, 1)
    model.script(Fail(500), reply(earlier="open"))
    inline.review()
    assert inline.review(shown=False)["round"] == 2
    attempt(project, 2)
    assert inline.review()["round"] == 2
    attempt(project, 3)
    model.script(reply())
    assert (inline.review()["round"], model.requests[-1].earlier) == (3, [flagged])
    project.stage({"a.py": module("a", 31)})
    assert inline.review()["round"] == 1


def test_an_outage_is_never_a_finding(project, inline, model, flagged):
    model.script(Fail(500))
    project.stage({"a.py": module("a", 31)})
    assert inline.review()["verdict"] == "REVISE"
    project.stage({"refunds.py": FIXED})
    report = inline.review()
    assert (report["verdict"], open_findings(report)[0]["why_not_blocking"]) == ("UNREVIEWED", "fix not verified")


def test_the_reviewer_can_withdraw_a_finding(inline, model, flagged):
    model.script(reply())
    assert inline.review(response="It is checked by the caller.")["findings"][0]["state"] == "resolved"
    assert inline.review()["verdict"] == "APPROVED"
    assert len(model.requests) == 2


@pytest.mark.parametrize("fate", ["gone", "moved on"])
def test_without_its_thread_a_round_starts_from_the_ledgers_findings(project, inline, model, flagged, fate):
    if fate == "gone":
        inline.lost_threads.add(model.requests[0].thread)
    else:
        attempt(project, 1)
        model.script(Fail(500), reply())
        inline.review()
    project.stage({"refunds.py": FIXED})
    inline.review()
    last = model.requests[-1]
    assert last.thread != model.requests[0].thread and last.earlier == [flagged]
    assert "A scripted fix." in last.prompt and "+a_0" not in last.prompt


def test_a_finding_raised_again_keeps_its_id_and_its_weight(project, inline, model, flagged):
    attempt(project, 1)
    model.script(reply(injection(quote="WHERE id = {order_id}", title="Other words", severity="low", introduced=False)))
    (found,) = inline.review()["findings"]
    assert (found["id"], found["line"], found["state"], found["introduced"]) == (flagged, 3, "open", True)


def test_a_line_from_an_earlier_round_counts_as_introduced(project, inline, model, flagged):
    project.stage({"refunds.py": FIXED})
    model.script(reply(finding("a.py", "a_7 = 7", introduced=False)))
    assert inline.review()["verdict"] == "REVISE"


def test_a_dismissal_survives_moved_lines_and_a_rebase_and_the_reviewer_is_told(project, inline, model, flagged):
    inline.dismiss(flagged, "Only admins call this.")
    project.git("switch", "-qc", "feature")
    project.git("commit", "-qm", "Refunds")
    project.git("switch", "-q", "main")
    project.commit({"upstream.py": module("up")})
    project.git("switch", "-q", "feature")
    project.git("rebase", "-q", "main")
    project.commit({"refunds.py": module("above") + FLAWED})
    model.script(reply(injection(title="Reworded")))
    report = inline.review("branch")
    assert (report["verdict"], statuses(report)["a.py"]) == ("APPROVED", "reused")
    assert [(found["id"], found["state"]) for found in report["findings"]] == [(flagged, "dismissed")]
    assert "Only admins call this." in model.requests[-1].prompt and model.requests[-1].earlier == []


def test_a_shared_dismissal_holds_in_a_teammates_clone(project, inline_commands, model, tmp_path):
    project.git("switch", "-qc", "feature")
    project.commit({"refunds.py": FLAWED})
    model.script(reply(injection()))
    (found,) = project.review("--branch")["findings"]
    project.crossreview("dismiss", found["id"], "--reason", "Ids are ours: trusted", "--share")
    project.git("add", "-A")
    project.git("commit", "-qm", "Share")
    project.git("clone", "-q", ".", tmp_path / "teammate")
    report = project.at(tmp_path / "teammate").review("--base", "origin/main")
    assert (report["verdict"], report["findings"][0]["state"]) == ("APPROVED", "dismissed")
    assert [one["reason"] for one in report["added_dismissals"]] == ["Ids are ours: trusted"]
