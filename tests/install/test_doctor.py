import sys

import pytest

from crossreview_hooks.regex import Regex
from tests.support.samples import FIXED, fake_token, injection
from tests.support.standin import Fail, Say, look_up, read, reply

LISTED = "repos: [{repo: ../crossreview, rev: v1, hooks: [{id: crossreview-push}]}]"


def doctor(project, *arguments):
    result = project.crossreview("doctor", *arguments)
    failed = Regex(r"(?m)^FAIL +(\S+)").findall(result.stdout)
    assert result.returncode == (3 if failed else 0), result.output
    return failed, result.stdout


def test_a_sound_set_up_passes_without_a_model_request(project, model):
    failed, text = doctor(project)
    assert (failed, "  crossreview install\n" in text) == (["hooks"], True)
    project.crossreview("install")
    failed, text = doctor(project)
    assert (failed, model.requests) == ([], [])
    assert Regex(r"reviewer +codex \(.+, high\), confined").search(text)


def test_every_fault_is_named_with_its_next_command(project):
    project.crossreview("install", "--hook", "pre-commit", "--agent", "claude")
    project.git("config", "core.hooksPath", project.home / "elsewhere")
    project.write({".claude/settings.local.json": "{}", ".pre-commit-config.yaml": LISTED})
    (project.home / ".codex/config.toml").unlink()
    failed, text = doctor(project)
    assert failed == ["reviewer", "pre-commit", "pre-push", "claude"]
    for remedy in ("login", "install --hook pre-commit", "pre-commit install -t pre-push", "install --agent claude"):
        assert remedy in text


def test_hooks_that_start_another_release_fail_and_a_trunk_that_never_waits_is_noted(project, quick_codex):
    project.write({".crossreview.yaml": "wait_on: [master]\n"})
    project.crossreview("install", "--hook", "pre-push", "--agent", "claude")
    old_python = project.home / "old-python"
    old_python.write_text("#!/bin/sh\necho 1\n")  # the ledger's format, as release 0.1.0 gives it
    old_python.chmod(0o755)
    for script in (project.root / ".git/hooks/pre-push", project.root / ".git/crossreview-hooks/agent"):
        script.write_text(script.read_text().replace(sys.executable, str(old_python)))
    failed, text = doctor(project)
    assert (failed, text.count("another release")) == (["pre-push", "claude"], 2)
    assert "does not list main" in text


def test_broken_settings_do_not_hide_the_rest(project):
    project.write({".crossreview.yaml": f"mode: {fake_token()}\n"})
    failed, text = doctor(project)
    assert (failed, "mode" in text, fake_token().lower() in text.lower()) == (["settings", "hooks"], True, False)


def live_steps(project, model, *steps):
    model.script(*steps)
    _, text = doctor(project, "--live")
    return {name: status for status, name in Regex(r"(?m)^(\w+) +live (\w+)").findall(text)}, text


def test_live_tells_each_step_and_sends_and_records_nothing_of_the_repository(project, model):
    project.write({".crossreview.yaml": "exclude: [shop/]\n"})
    steps, text = live_steps(project, model, look_up("search", pattern="."), reply(injection("shop/holds.py")))
    assert steps == dict.fromkeys(("login", "tools", "reply", "defect", "cost"), "ok")
    assert "1 call, 200 tokens in and 20 out" in text
    assert "request.args" in model.requests[-1].tool_outputs[0]
    assert "# Shop" not in model.requests[-1].text
    assert "doctor" not in project.crossreview("log").stdout


@pytest.mark.parametrize(
    ("script", "faults"),
    [
        ([Fail(401)], {"login": "FAIL"}),
        ([Say("Fine.")], {"tools": "note", "reply": "FAIL"}),
        (
            [reply(injection("shop/holds.py", gate="logic", title="Name the constant"))],
            {"tools": "note", "defect": "FAIL"},
        ),
    ],
)
def test_live_names_the_step_that_failed(project, quick_codex, model, script, faults):
    steps, _ = live_steps(project, model, *script)
    assert {name: status for name, status in steps.items() if status != "ok"} == faults


def test_live_notes_failed_lookups_and_fails_an_approval(project, model):
    steps, _ = live_steps(project, model, read("absent.py"), reply())
    assert {name: status for name, status in steps.items() if status != "ok"} == {"tools": "note", "defect": "FAIL"}


def test_lookups_that_all_failed_show_in_the_report_its_replay_and_here(project, model):
    project.stage({"refunds.py": FIXED})
    model.script(read("absent.py"), reply())
    first = project.review("--staged")
    assert (first["usage"]["lookups"], first["usage"]["failed_lookups"]) == (1, 1)
    assert "Every look-up" in first["notices"][0]
    assert project.review("--staged")["notices"] == first["notices"]
    assert Regex("note +last review +Every look-up").search(doctor(project)[1])


def test_a_trunk_that_cannot_be_found_is_a_fault_that_names_the_setting(project, quick_codex):
    project.crossreview("install")
    project.git("branch", "-m", "develop")
    for setting, failures in (("", ["trunk"]), ("base: devlop\n", ["trunk"]), ("base: develop\n", [])):
        project.write({".crossreview.yaml": setting})
        failed, text = doctor(project)
        assert (failed, "`base`" in text, "Ready." in text) == (failures, bool(failures), not failures)
        assert ("`base`" in project.crossreview("review", "--branch").stderr) == bool(failures)
