from crossreview_hooks.regex import Regex
from tests.support.samples import fake_token

LISTED = "repos: [{repo: ../crossreview, rev: v1, hooks: [{id: crossreview-push}]}]"


def doctor(project, **options):
    result = project.crossreview("doctor", **options)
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


def test_broken_settings_do_not_hide_the_rest(project):
    project.write({".crossreview.yaml": f"mode: {fake_token()}\n"})
    failed, text = doctor(project)
    assert (failed, "mode" in text, fake_token().lower() in text.lower()) == (["settings", "hooks"], True, False)
