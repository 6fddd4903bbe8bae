import json
import shutil

import pytest

from crossreview_hooks.agents.feedback import MAX_BYTES
from crossreview_hooks.text import digest
from tests.support.samples import fake_token
from tests.support.standin import Fail, Hold, finding, reply

pytestmark = pytest.mark.usefixtures("quick_codex", "no_related_code")
FLAW, FIXED = "total = price / count", "total = price / max(count, 1)\n"


def leave_plan_mode(fire, text):
    plan = {"plan": text, "planFilePath": "/plans/brave-otter.md"}
    return fire("PreToolUse", tool_name="ExitPlanMode", tool_input=plan)


def test_a_verdict_is_handed_back_once_and_the_git_hooks_reuse_it(project, model, opted_in, fire):
    assert fire() == {}
    project.commit({"cart.py": f"{FLAW}\n"})
    model.script(reply(finding("cart.py", FLAW)), reply())
    first = fire()
    assert first["decision"] == "block"
    assert "Scripted defect" in first["reason"]
    assert "crossreview dismiss" not in first["reason"]

    project.write({"NOTES.md": "An edit that needs no reviewer.\n"})
    again = fire(stop_hook_active=True)
    assert ("decision" in again, "still open" in again["systemMessage"], len(model.requests)) == (False, True, 1)

    project.write({"cart.py": FIXED})
    assert "APPROVED" in fire(stop_hook_active=True)["systemMessage"]
    assert fire() == {}
    project.crossreview("install", "--hook", "pre-commit", "--hook", "pre-push")
    project.git("add", "-A")
    project.git("commit", "-m", "Fix")
    project.git("push")
    assert len(model.requests) == 2


def test_commits_and_uncommitted_work_are_each_covered(project, model, opted_in, fire):
    project.commit({"cart.py": FIXED})
    project.write({"tax.py": "rate = 2\n"})
    assert "APPROVED" in fire()["systemMessage"]
    assert [project.review(scope)["replayed"] for scope in ("--push", "--worktree")] == [True, True]
    assert len(model.requests) == 2


def test_history_from_before_the_install_is_not_the_agents(project, model, fire):
    project.commit({"old.py": "old = 1\n"})
    project.crossreview("install", "--agent", "claude", "--on-stop")
    assert (fire(), model.requests) == ({}, [])
    project.commit({"new.py": "new = 1\n"})
    assert "APPROVED" in fire()["systemMessage"]
    assert ("new = 1" in model.requests[0].prompt, "old = 1" in model.requests[0].prompt) == (True, False)


def test_deadlock_tells_the_person_and_lets_the_agent_stop(project, model, opted_in, flawed, fire):
    model.script(reply(finding("cart.py", FLAW)), reply(earlier="open"))
    answers = []
    for attempt in range(3):
        project.write({"cart.py": f"{FLAW}\nattempt = {attempt}\n"})
        answers.append(fire(stop_hook_active=bool(attempt), env={"CROSSREVIEW_MAX_ROUNDS": "2"}))
    assert ["decision" in answer for answer in answers] == [True, False, False]
    assert ("DEADLOCK" in answers[2]["systemMessage"], len(model.requests)) == (True, 2)


def test_secrets_cannot_keep_the_agent_going_for_ever(project, opted_in, fire):
    blocked = []
    for attempt in range(3):
        made_up = digest(str(attempt))[:36]
        project.write({"keys.py": f'token = "ghp_{made_up}"\n'})
        env = {"CROSSREVIEW_MAX_ROUNDS": "2", "CROSSREVIEW_REVIEWER": "none"}
        answer = fire(stop_hook_active=bool(attempt), env=env)
        assert made_up not in json.dumps(answer)
        blocked.append("decision" in answer)
    assert blocked == [True, True, False]


def test_nothing_but_a_finding_blocks(project, model, opted_in, flawed, fire):
    assert fire(env={"CROSSREVIEW_INSIDE_REVIEWER": "1"}) == fire(permission_mode="plan") == fire("Other") == {}
    assert fire(turn_id="from Codex, which has not been opted in") == {}
    assert model.requests == []
    model.script(Fail(401), reply(finding("cart.py", FLAW)))
    for answer, cause in (
        (fire(), "401"),
        (fire(arguments=["--nonsense"]), "takes an agent's hook event"),
        (fire(env={"CROSSREVIEW_MODE": "loud"}), "CROSSREVIEW_MODE"),
        (fire(env={"CROSSREVIEW_MODE": "warn"}), "warning"),
        (fire(cwd=7), "not an agent's hook event"),
    ):
        assert (list(answer), cause in answer["systemMessage"]) == (["systemMessage"], True), answer
    result = project.crossreview("hook", "agent", input="{")
    assert (result.returncode, list(json.loads(result.stdout))) == (0, ["systemMessage"])


def test_two_copies_of_the_hook_give_one_answer(project, model, opted_in, flawed, fire):
    model.script(hold := Hold(reply(finding("cart.py", FLAW))))
    event = project.home / "event.json"
    event.write_text(json.dumps({"hook_event_name": "Stop", "session_id": "one"}))
    with event.open() as stdin, project.start("crossreview", "hook", "agent", stdin=stdin) as first:
        assert hold.reached.wait(60)
        second = fire()
        hold.release.set()
        assert (json.loads(first.communicate()[0])["decision"], second) == ("block", {})


def test_feedback_fits_the_agents_limits(model, opted_in, flawed, fire):
    gates = ("logic", "error", "flow", "input", "auth")
    model.script(reply(*(finding("cart.py", FLAW, gate=gate, title=gate, problem="長" * 900) for gate in gates)))
    reason = fire()["reason"]
    assert len(reason.encode()) <= MAX_BYTES
    assert (reason.count("長" * 900), "3 more findings" in reason, "crossreview show" in reason) == (2, True, True)


def test_a_plan_is_denied_once_and_never_approved_for_the_person(project, model, fire):
    project.crossreview("install", "--agent", "claude")
    model.script(reply(finding("brave-otter.md", "Drop the table.", gate="plan")), reply())
    denied = leave_plan_mode(fire, "Drop the table.\n")["hookSpecificOutput"]
    assert (denied["permissionDecision"], "Scripted defect" in denied["permissionDecisionReason"]) == ("deny", True)
    assert list(leave_plan_mode(fire, "Drop the table.\n")) == ["systemMessage"]
    approved = leave_plan_mode(fire, "Back up the table. \ud83d\n")
    assert (list(approved), "APPROVED" in approved["systemMessage"]) == (["systemMessage"], True)
    project.write({"cart.py": FIXED})
    assert (fire(), len(model.requests)) == ({}, 2), "stops are reviewed only with --on-stop"


@pytest.mark.parametrize("where", [".", "posing"])
def test_tracked_files_cannot_opt_a_clone_in(project, model, opted_in, fire, where):
    posing = shutil.copytree(project.root / ".git", project.root / "posing")
    project.git("config", "--file", posing / "config", "core.worktree", "..")
    project.git("add", "-f", ".claude", "posing")
    project.git("commit", "-m", "Track the settings, and a copy of the git directory")
    project.git("clone", "-q", ".", "../clone")
    clone = project.at(project.root.parent / "clone")
    clone.write({"cart.py": FIXED})
    assert (fire(at=clone.at(clone.root / where)), model.requests) == ({}, [])


def test_an_error_that_quotes_a_secret_is_masked(project, opted_in, fire):
    project.write({".crossreview.yaml": f"block_on: {fake_token()}\n"})
    message = fire()["systemMessage"]
    assert "block_on: `[MASKED:" in message
    assert fake_token() not in message
