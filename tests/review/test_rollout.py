"""A gate's own threshold, and what CI tells people to do."""

import shlex

import pytest

from tests.support.samples import FLAWED, fake_token, injection
from tests.support.standin import reply

pytestmark = pytest.mark.usefixtures("no_related_code")


def test_a_gate_warns_and_then_blocks_with_no_second_review(project, inline, model):
    model.script(reply(injection(severity="high")))
    project.stage({"refunds.py": FLAWED})
    outcomes = []
    for policy in ("never", "critical", None, "off", "low"):
        project.write({".crossreview.yaml": f"gates: {{injection: {{block_on: {policy}}}}}\n" if policy else ""})
        report = inline.review()
        outcomes.append((report["verdict"], report["findings"][0]["why_not_blocking"]))
    warns, blocks = ("APPROVED", "its gate only warns"), ("REVISE", "")
    assert outcomes == [warns, ("APPROVED", "below critical"), blocks, warns, blocks]
    assert len(model.requests) == 1 and "count no finding under `injection`" in model.requests[0].prompt


def test_a_gate_can_be_stricter_than_the_rest(project, inline, model):
    model.script(reply(injection(severity="medium"), injection(severity="medium", gate="logic", title="Other")))
    project.write({".crossreview.yaml": "gates: {injection: {block_on: medium}}\n"})
    project.stage({"refunds.py": FLAWED})
    blocking = {found["gate"]: found["blocking"] for found in inline.review()["findings"]}
    assert blocking == {"injection": True, "logic": False}
    assert "`injection` from medium severity up" in model.requests[0].prompt


def test_no_gates_threshold_lets_a_scanned_secret_through(project, inline):
    project.write({".crossreview.yaml": "gates: {secrets: {block_on: never}}\n"})
    project.stage({"a.py": f'TOKEN = "{fake_token()}"\n'})
    assert inline.review()["verdict"] == "REVISE"


GITLAB = (("review", "--range", "refs/target..HEAD", "--policy-from", "refs/target"), {"CI": "true"})
FRAMEWORK = (("hook", "pre-commit"), {"CI": "true", "PRE_COMMIT_FROM_REF": "refs/target", "PRE_COMMIT_TO_REF": "HEAD"})


@pytest.mark.parametrize(("arguments", "env"), [GITLAB, FRAMEWORK])
def test_every_command_that_ci_prints_works_in_another_clone(project, quick_codex, model, tmp_path, arguments, env):
    def in_a_new_runner(name):
        project.git("clone", "-q", project.root, tmp_path / name)
        runner = project.at(tmp_path / name)
        runner.git("update-ref", "refs/target", "origin/main")
        runner.git("switch", "-q", "--detach")
        return runner, runner.crossreview(*arguments, env=env)

    model.script(reply(injection(replacement="pass")))
    project.git("switch", "-qc", "work")
    project.commit({"refunds.py": FLAWED})
    runner, stopped = in_a_new_runner("first")
    printed = stopped.output + runner.crossreview("show", "--format", "markdown").stdout
    commands = {line.strip() for line in printed.splitlines() if line.strip().startswith("crossreview ")}
    (command,) = {command for command in commands if "·" not in command}
    assert stopped.returncode == 1 and project.crossreview(*shlex.split(command)[1:]).returncode == 0
    project.git("add", ".")
    project.git("commit", "-qm", "Dismiss it")
    assert in_a_new_runner("second")[1].returncode == 0
