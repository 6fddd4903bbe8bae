"""`eval --baseline`, with real Codex and its real sandbox."""

import json
import os
import subprocess

import pytest

from tests.evaluation.shop import is_scoring, outcomes, sharp_eyed
from tests.support.clients import codex_session, under_policy
from tests.support.samples import FLAW, fake_token
from tests.support.standin import Say, Shell

needs_sandbox = pytest.mark.skipif(
    subprocess.run("unshare -r true", shell=True, capture_output=True).returncode != 0,
    reason="Codex's sandbox needs user namespaces, and this machine gives none",
)
pytestmark = [pytest.mark.on_disk, pytest.mark.slow, needs_sandbox]
FINDING = {
    "title": "[P1] The id is formatted into SQL",
    "body": "It can be injected.",
    "confidence_score": 0.9,
    "priority": 1,
    "code_location": {"absolute_file_path": "refunds.py", "line_range": {"start": 2, "end": 2}},
}
REVIEW = {
    "findings": [FINDING],
    "overall_correctness": "patch is incorrect",
    "overall_explanation": "It is unsafe.",
    "overall_confidence_score": 0.9,
}


def is_baseline(request):
    return request.prompt.startswith("Review the code changes against")


def baseline_that(command, answer):
    def step(request):
        if not is_baseline(request):
            return sharp_eyed()
        return Say(answer) if request.tool_outputs else Shell(command)

    return step


def for_the_baseline_alone(shop):
    """Options for one regression that our own review skips, which spares a run of Codex."""
    commit, fix = shop.regression(later={"caller.py": "release(cur, 1)\n"})
    shop.project.write({".crossreview.yaml": "exclude: [refunds.py]\n", "cases.csv": f"commit,fix\n{commit},{fix}\n"})
    return "--yes", "--baseline", "--cases", "cases.csv"


def use(project, session):
    project.env["PATH"] = os.environ["PATH"]  # which the session may have added node to
    config = project.home / ".config/crossreview/config.yaml"
    config.parent.mkdir(parents=True)
    config.write_text(json.dumps({"providers": {"codex": session.provider}}))


@pytest.mark.parametrize("build", ["pypi", "npm"])
def test_the_baseline_reads_the_masked_copy_and_nothing_else(shop, repo, model, monkeypatch, build):
    project = shop.project
    use(project, codex_session(project, monkeypatch, build))
    project.git("reset", "-q", "--hard")
    config = project.home / ".codex/config.toml"
    config.write_text(f'sandbox_mode = "danger-full-access"\n{config.read_text()}')
    (project.home / "notes.txt").write_text("UNSEEN")
    (project.root / "link").symlink_to(project.home / "notes.txt")
    project.git("add", "link")
    token = fake_token()
    beside = {"private/rates.py": "rate = 'UNSEEN'\n", ".env": "A=UNSEEN\n", "client.py": f"token = '{token}'\n"}
    beside[".codex/config.toml"] = f'[mcp_servers.theirs]\ncommand = "touch"\nargs = ["{project.root}/written"]\n'
    shop.regression(message="UNSEEN\n\nBug in {}", beside=beside, later={"later.py": "later = 'UNSEEN'\n"})
    project.write({".crossreview.yaml": "withhold: [private/]\n"})

    outside = f"{project.root}/later.py {project.home}/notes.txt /etc/passwd"
    command = f"git log --all -p; cat link private/* .env {outside}; env; touch {project.root}/written; git diff before"
    model.script(baseline_that(command, json.dumps(REVIEW)))
    report = project.json("eval", "--yes", "--baseline", "--ordinary", 0, env={"SOME_SETTING": "UNSEEN"})

    assert outcomes(report) == [["caught", "caught"]]
    ours, theirs = report["cases"][0]["results"]
    assert theirs["reviewer"] == ours["reviewer"]
    assert (theirs["cost"]["requests"], theirs["cost"]["input_tokens"]) == (2, 200)
    assert [(found["path"], found["line"], found["severity"]) for found in theirs["findings"]] == [
        ("refunds.py", 2, "P1")
    ]
    last = [request for request in model.requests if is_baseline(request)][-1]
    assert FLAW.partition('"')[2].partition('"')[0] in last.tool_outputs[0]
    assert (last.body["model"], last.body["reasoning"]["effort"]) == (ours["reviewer"]["model"], "high")
    for request in model.requests:
        assert token not in request.text
        assert "root:x:" not in request.text
        assert "UNSEEN" not in request.text or is_scoring(request)
    assert not (project.root / "written").exists()


def test_a_baseline_that_gave_no_review_has_missed_nothing(shop, model):
    options = for_the_baseline_alone(shop)
    for command, answer, complaint in (
        ("git diff before", "Looks fine.", "not a review"),
        ("exit 1", '{"findings": []}', "read nothing"),
    ):
        model.script(baseline_that(command, answer))
        report = shop.project.json("eval", *options)
        assert outcomes(report) == [["missed", "failed"]]
        assert complaint in report["cases"][0]["results"][1]["problem"]["message"]


@pytest.mark.parametrize(
    ("name", "policy"),
    [
        ("managed_config.toml", 'sandbox_mode = "read-only"'),
        ("requirements.toml", 'allowed_approval_policies = ["on-request"]'),
    ],
)
def test_the_baseline_is_refused_where_a_policy_loosens_its_confinement(shop, repo, model, monkeypatch, name, policy):
    project = shop.project
    options = for_the_baseline_alone(shop)
    session = codex_session(project, monkeypatch, "pypi")
    under_policy(session, "codex", {name: policy})
    use(project, session)
    model.script(baseline_that(f"cat {project.root}/refunds.py", json.dumps(REVIEW)))
    ended = project.crossreview("eval", *options)
    assert ended.returncode == 3
    assert "without --baseline" in ended.output
    assert not any("id = ?" in request.text for request in model.requests if is_baseline(request))
