"""What a release really stored, met by today's commands. record.py tells what was done to store it."""

import json
import sqlite3
from contextlib import closing

import pytest

from crossreview_hooks import __version__
from tests.released.record import FINDINGS, OWN_HOOK, PLAN, SQL
from tests.released.restore import HERE, RELEASES, restore
from tests.support.standin import finding, reply

LOG = "PLAN-REVIEW-LOG.md"
CTX = ".claude/ctx/projects/shop/refunds.md"


@pytest.fixture(params=RELEASES)
def upgraded(request, project, quick_codex):
    """The repository as the release left it, on the branch `work`."""
    restore(project, request.param)
    return project


def states(report):
    return {found["path"]: (found["id"], found["state"]) for found in report["findings"]}


def test_nothing_that_is_kept_names_a_machine():
    for release in RELEASES:
        for file in filter(lambda path: path.is_file(), (HERE / release).rglob("*")):
            assert not [place for place in (b"/tmp/", b"/home/", b"/Users/", b".venv") if place in file.read_bytes()]


def test_the_version_is_new_or_pip_would_not_upgrade():
    assert __version__ not in RELEASES


def test_every_run_dismissal_and_skip_is_still_on_record(upgraded):
    log = upgraded.json("log")
    assert [(run["origin"], run["verdict"], run["skip_reason"]) for run in log["runs"]] == [
        ("pre-push", "SKIPPED", "The shop is down."),
        ("review", "REVISE", None),
        ("plan", "REVISE", None),
    ]
    reasons = {dismissal["path"]: dismissal["reason"] for dismissal in log["dismissals"]}
    assert reasons == {"fees.py": "Fees are shown, never charged.", "tax.py": "The law says so."}

    stats = upgraded.json("stats")
    assert (stats["runs"], stats["reviews"], stats["skips"]) == (3, 2, 1)
    assert sum(gate["dismissed"] for gate in stats["gates"]) == 2

    finding_id, _ = states(upgraded.json("show", "2"))["refunds.py"]
    shown = upgraded.crossreview("show", finding_id)
    assert "Order id is formatted into SQL" in shown.stdout and not shown.stderr

    status = upgraded.json("status")
    assert [gap["reason"] for gap in status["pushed_unreviewed"]] == ["skipped: The shop is down."]
    assert [found["id"] for found in status["next_push"]["findings"] if found["blocking"]] == [finding_id]


def test_an_open_finding_blocks_until_it_is_fixed_and_the_dismissed_stay_so(upgraded, model):
    before = states(upgraded.json("show", "2"))
    model.script(reply(*FINDINGS[1:], earlier="open"), reply())
    report = upgraded.review("--branch")
    assert (report["verdict"], report["round"]) == ("REVISE", 2)
    assert states(report) == {
        "refunds.py": (before["refunds.py"][0], "open"),
        "fees.py": (before["fees.py"][0], "dismissed"),
        "tax.py": (before["tax.py"][0], "dismissed"),
    }
    assert model.requests[0].earlier == [before["refunds.py"][0]]

    upgraded.write({"refunds.py": (upgraded.root / "refunds.py").read_text().replace(SQL, "cur.delete(order_id)")})
    report = upgraded.review("--branch", "--uncommitted")
    assert report["verdict"] == "APPROVED"
    assert states(report)["refunds.py"] == (before["refunds.py"][0], "resolved")


def test_the_shared_dismissal_holds_in_a_clone_that_has_no_ledger(upgraded, model):
    (upgraded.root / ".git/crossreview/ledger.sqlite").unlink()
    model.script(reply(*FINDINGS))
    found = {path: state for path, (_, state) in states(upgraded.review("--branch")).items()}
    assert found == {"refunds.py": "open", "fees.py": "open", "tax.py": "dismissed"}


def test_a_plan_goes_on_to_its_next_round_and_its_log_is_appended_to(upgraded, model):
    logged = (upgraded.root / LOG).read_text()
    upgraded.write({"PLAN.md": PLAN.replace("Drop", "Back up, then drop")})
    report = upgraded.json("plan", "--respond", "Added a backup.")
    assert (report["verdict"], report["round"]) == ("APPROVED", 2)
    assert [(found["title"], found["state"]) for found in report["findings"]] == [("There is no backup", "resolved")]
    log = (upgraded.root / LOG).read_text()
    assert log.startswith(logged) and "## Round 2" in log.removeprefix(logged)


def approve_the_plan(upgraded):
    """The release rejected the recorded one."""
    with closing(sqlite3.connect(upgraded.root / ".git/crossreview/ledger.sqlite")) as ledger, ledger:
        approved = "CAST(json_set(CAST(body AS TEXT), '$.verdict', 'APPROVED') AS BLOB)"
        ledger.execute(f"UPDATE runs SET body = {approved} WHERE origin = 'plan'")


def test_code_is_held_against_a_plan_that_the_release_approved(upgraded):
    def approval():
        return upgraded.review("--branch", "--plan", "PLAN.md")["plan"]["approval"]

    approve_the_plan(upgraded)
    assert approval() == "approved"
    upgraded.write({"PLAN.md": PLAN.replace("2. Add refunds.\n", "")})
    assert approval() == "changed"


def test_deleting_a_plan_that_the_release_approved_does_not_escape_it(upgraded, model):
    approve_the_plan(upgraded)
    upgraded.write({"PLAN.md": None})
    report = upgraded.review()
    assert report["plan"]["approval"] == "approved"
    assert any("2. Add refunds." in request.prompt for request in model.requests)


def test_a_plan_that_the_release_rejected_has_no_approval(upgraded):
    assert upgraded.review("--branch", "--plan", "PLAN.md")["plan"]["approval"] == "none"


def test_the_ctx_folder_is_read_and_nothing_is_added_to_it_twice(upgraded):
    def listed():
        return {ctx["name"]: ctx for ctx in upgraded.json("ctx", "list")["contexts"]}

    refunds = listed()["shop/refunds"]
    assert (refunds["branch"], refunds["goal"], refunds["paths"]) == ("work", "Refund a hold", ["*.py"])
    assert refunds["last_review"]["verdict"] == "REVISE"

    assert upgraded.crossreview("ctx", "update").returncode == 0
    timeline = (upgraded.root / CTX).read_text()
    assert (timeline.count("Add refunds"), timeline.count("REVISE"), timeline.count("Keep the records")) == (1, 1, 1)

    assert "shop/receipts is now active" in upgraded.crossreview("ctx", "done").stdout
    assert [ctx["state"] for ctx in listed().values()] == ["active", "done", "active"]


def test_the_git_hooks_review_and_the_skipped_push_is_made_up_for(upgraded, model):
    upgraded.git("switch", "-q", "hotfix")
    upgraded.stage({"alert.py": "page = True\n"})
    committed = upgraded.run("git", "commit", "-m", "Page someone")
    assert committed.returncode == 0 and "VERDICT: APPROVED" in committed.stderr

    model.script(reply(finding("hotfix.py", "retries = 0")))
    assert upgraded.crossreview("status", "--wait").returncode == 0
    assert upgraded.json("log", "--origin", "background")["runs"][0]["verdict"] == "REVISE"

    pushed = upgraded.run("git", "push", "origin", "hotfix")
    assert pushed.returncode and "Our own hook ran." in pushed.stderr and "hotfix.py:1" in pushed.stderr


def test_the_agents_hook_hands_over_the_open_finding(upgraded, model):
    model.script(reply(earlier="open"))
    settings = json.loads((upgraded.root / ".claude/settings.local.json").read_text())
    event = {"hook_event_name": "Stop", "session_id": "one", "cwd": str(upgraded.root)}
    ran = upgraded.run("sh", "-c", settings["hooks"]["Stop"][0]["hooks"][0]["command"], input=json.dumps(event))
    answer = json.loads(ran.stdout)
    assert answer["decision"] == "block" and "Order id is formatted into SQL" in answer["reason"]


def test_doctor_accepts_the_scripts_and_uninstall_removes_them(upgraded):
    doctor = upgraded.crossreview("doctor")
    assert doctor.returncode == 0, doctor.output
    assert upgraded.crossreview("uninstall").returncode == 0
    hooks = {hook.name: hook.read_text() for hook in (upgraded.root / ".git/hooks").iterdir()}
    assert hooks == {"pre-push": OWN_HOOK}
    assert not (upgraded.root / ".git/crossreview-hooks").exists()
    assert not (upgraded.root / ".claude/settings.local.json").exists()
