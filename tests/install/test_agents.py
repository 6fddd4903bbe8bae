import json
import shutil

import pytest

from crossreview_hooks.change.repo import open_repo
from crossreview_hooks.errors import UsageError
from crossreview_hooks.install.agents import install_agent, uninstall_agent

FILE = ".claude/settings.local.json"
THEIRS = {"model": "größer", "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]}}


@pytest.mark.parametrize(
    "saved",
    [
        json.dumps(THEIRS),
        "\ufeff" + json.dumps(THEIRS, indent="\t").replace("\n", "\r\n"),
        "",
        '{"hooks": {"Stop": []}}',
    ],
    ids=["one line", "BOM and CRLF", "empty", "no hooks"],
)
def test_settings_are_merged_and_restored_exactly(project, repo, saved):
    project.write({FILE: saved})
    path, before = project.root / FILE, json.loads(saved.removeprefix("\ufeff") or "{}")
    install_agent(repo, "claude", on_stop=True)
    merged = path.read_bytes()
    after = json.loads(merged)
    assert after.get("model") == before.get("model")
    assert after["hooks"]["Stop"][:-1] == before.get("hooks", {}).get("Stop", [])
    assert after["hooks"]["PreToolUse"][0]["matcher"] == "ExitPlanMode"
    install_agent(repo, "claude", on_stop=False)
    assert path.read_bytes() == merged
    uninstall_agent(repo, "claude")
    assert path.read_bytes() == saved.encode()


def test_later_edits_outlive_the_uninstall(project, repo):
    install_agent(repo, "claude", on_stop=True)
    document = json.loads((project.root / FILE).read_text())
    document["hooks"]["Stop"][0]["hooks"] += THEIRS["hooks"]["Stop"][0]["hooks"]
    project.write({FILE: json.dumps(document | {"model": THEIRS["model"]})})
    uninstall_agent(repo, "claude")
    assert json.loads((project.root / FILE).read_text()) == THEIRS


@pytest.mark.parametrize(
    "broken", [b'{"a": 1,}', b"[]", b'{"hooks": []}', b'{"hooks": {"Stop": {}}}', b"\xff\xfe{\0}\0"]
)
def test_a_broken_file_is_named_and_left_alone(project, repo, broken):
    project.write({FILE: broken})
    with pytest.raises(UsageError, match=r"settings\.local\.json"):
        install_agent(repo, "claude", on_stop=False)
    assert (project.root / FILE).read_bytes() == broken
    assert not (repo.git_dir / "crossreview-hooks").exists()


def test_a_link_out_of_the_repository_is_not_followed(project, repo):
    (project.root / ".codex").symlink_to(project.home / ".codex")
    with pytest.raises(UsageError, match="leads out"):
        install_agent(repo, "codex", on_stop=False)


def test_only_what_is_named_is_installed_and_no_trace_is_left(project, repo):
    exclude = (repo.git_dir / "info/exclude").read_bytes()
    assert project.crossreview("install", "--agent", "claude", "--agent", "codex").returncode == 0
    assert (project.git("status", "--short"), (repo.git_dir / "hooks/pre-push").exists()) == ("", False)
    assert project.crossreview("uninstall").returncode == 0
    assert sorted(path.name for path in project.root.iterdir()) == [".git", "README.md"]
    assert (repo.git_dir / "info/exclude").read_bytes() == exclude
    assert not (repo.git_dir / "crossreview-hooks").exists()


def test_a_copy_of_the_repository_leaves_the_first_ones_settings_alone(project, repo):
    install_agent(repo, "claude", on_stop=False)
    copy = shutil.copytree(project.root, project.root.parent / "copy")
    uninstall_agent(open_repo(copy), "claude")
    assert ((copy / FILE).exists(), (project.root / FILE).exists()) == (False, True)
