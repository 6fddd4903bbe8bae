"""Hook managers get a line to add. Following the printed steps must make the hook run."""

import os
import shutil

import pytest

from crossreview_hooks.install.git_hooks import hook_state, install_hook, uninstall_hook
from crossreview_hooks.install.managers import hook_line
from tests.install.configs import config, local
from tests.support.clients import NPM_BIN, node_directory

pytestmark = pytest.mark.usefixtures("quick_codex")
LINE = hook_line("pre-push")
TOOLS = os.pathsep.join([str(NPM_BIN), *os.get_exec_path()])


def npm_tool(project, name):
    if not (program := shutil.which(name, path=TOOLS)):
        pytest.skip(f"npm's {name} is neither in .tools nor on PATH")
    project.env["PATH"] += f":{node_directory()}"
    return program


def push_another_branch(project, leak):
    project.git("switch", "-qc", "leaky")
    project.commit(leak)
    project.git("switch", "-q", "main")
    return project.run("git", "push", "origin", "leaky")


def test_hooks_kept_in_the_project_are_not_edited(project, repo, scan_only, script, leak):
    theirs = 'set -eu\nwhile read -r ref rest; do echo "theirs saw $ref $1"; done'
    hook = script(project.root / ".githooks/pre-push", theirs)
    project.git("config", "core.hooksPath", ".githooks")
    result = project.crossreview("install", "--hook", "pre-push")
    assert (result.returncode, f"\n  {LINE}\n" in result.stdout, LINE in hook.read_text()) == (3, True, False)
    script(hook, f"{theirs}\n{LINE}")
    assert not hook_state(repo, "pre-push").active, "the refs are used up before the line"
    script(hook, f"set -eu\n{LINE}\n{theirs}")
    assert install_hook(repo, "pre-push").active
    project.commit({"NOTES.md": "Notes\n"})
    passed = project.run("git", "push")
    assert ("VERDICT: SKIPPED" in passed.stderr, "theirs saw refs/heads/main origin" in passed.output) == (True, True)
    assert push_another_branch(project, leak).returncode == 1
    uninstall_hook(repo, "pre-push")
    project.git("push", "origin", "leaky")


def test_husky(project, repo, scan_only, leak):
    project.run(npm_tool(project, "husky"))
    assert f"Create {project.root}/.husky/pre-push with:" in install_hook(repo, "pre-push").lines
    project.write({".husky/pre-push": f"{LINE}\n"})
    assert hook_state(repo, "pre-push").active
    result = push_another_branch(project, leak)
    assert (result.returncode, "VERDICT: REVISE" in result.output) == (1, True), result.output


@pytest.mark.parametrize(
    ("setting", "folder"), [("", ".lefthook"), ("source_dir: 'tools/git hooks' # ours\n", "tools/git hooks")]
)
def test_lefthook(project, repo, scan_only, script, leak, setting, folder):
    text = setting + "pre-push:\n  commands:\n    theirs: {run: cat, use_stdin: true}\n"
    project.write({"lefthook.yml": text})
    project.run(lefthook := npm_tool(project, "lefthook"), "install")
    assert install_hook(repo, "post-commit").active
    _, create, *_, scripts, entry = install_hook(repo, "pre-push").lines
    file = script(project.root / folder / "pre-push/crossreview", LINE)
    assert create == f"Create {file} with:"
    project.write({"lefthook.yml": f"{text}{scripts}\n{entry}\n"})
    project.run(lefthook, "install")
    assert [hook_state(repo, hook).active for hook in ("pre-push", "post-commit")] == [True, True]
    uninstall_hook(repo, "post-commit")
    result = push_another_branch(project, leak)
    assert (result.returncode, "VERDICT: REVISE" in result.output) == (1, True), result.output


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("lefthook-local.yml", "# source_dir_local: other\r\nsource_dir_local: mine/\r\n"),
        ("lefthook-local.toml", 'source_dir_local = "mine"\n'),
        ("lefthook-local.json", '{"colors": false, "source_dir_local": "mine"}'),
    ],
)
def test_lefthooks_local_folder_is_found(project, repo, script, name, text):
    entry = "pre-push:\n  scripts:\n    crossreview: {runner: sh, use_stdin: true}\n"
    project.write({"lefthook.yml": f"source_dir_local: overridden\n{entry}", name: text})
    script(repo.git_dir / "hooks/pre-push", "call_lefthook run pre-push")
    assert not install_hook(repo, "pre-push").active
    script(project.root / "mine/pre-push/crossreview", LINE)
    assert install_hook(repo, "pre-push").active


@pytest.mark.parametrize("extends", ["extends:\n  - ci/other.yml\n  - ci/hooks.yml\n", 'extends: ["ci/*.yml"]\n'])
def test_the_files_that_lefthook_extends_count_as_its_own(project, repo, script, extends):
    entry = "source_dir: mine\npre-push:\n  scripts:\n    crossreview: {runner: sh, use_stdin: true}\n"
    project.write({"lefthook.yml": extends, "ci/hooks.yml": entry + extends})
    assert not install_hook(repo, "pre-push").active  # lefthook would set a script of ours aside
    script(repo.git_dir / "hooks/pre-push", "call_lefthook run pre-push")
    script(project.root / "mine/pre-push/crossreview", LINE)
    assert install_hook(repo, "pre-push").active


@pytest.mark.parametrize(("runner", "ours_first"), [("pre-commit", False), ("prek", False), ("prek", True)])
def test_beside_the_framework_every_ref_is_seen(project, repo, scan_only, script, leak, runner, ours_first):
    project.commit(config(local("pre-push", id="lint", entry="true")))
    script(repo.git_dir / "hooks/pre-push", "echo theirs ran")
    if ours_first:
        install_hook(repo, "pre-push")
    project.run(runner, "install", "-t", "pre-push")
    if not ours_first:
        install_hook(repo, "pre-push")
    assert hook_state(repo, "pre-push").script == repo.git_dir / "hooks/pre-push.legacy"
    project.git("switch", "-qc", "second")
    project.commit(leak)
    result = project.run("git", "push", "origin", "main", "second")
    assert (result.returncode, "theirs ran" in result.output, "REVISE" in result.output) == (1, True, True)
    uninstall_hook(repo, "pre-push")
    assert (repo.git_dir / "hooks/pre-push.legacy").read_text() == "#!/bin/sh\necho theirs ran\n"
