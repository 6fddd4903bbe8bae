import os
import shutil
import subprocess
import sys
import time

import pytest

from crossreview_hooks.change.repo import open_repo
from crossreview_hooks.errors import UsageError
from crossreview_hooks.install.git_hooks import hook_state, install_hook, uninstall_hook
from tests.support.clients import node_directory, npm_client
from tests.support.standin import finding, reply


def listing(directory):
    return {path.name: (path.lstat().st_mode, path.read_bytes()) for path in directory.iterdir() if path.is_file()}


def test_the_default_hooks_review_in_the_background_and_replay_at_the_push(project, model):
    project.add_remote()
    result = project.crossreview("install")
    assert (result.returncode, "in the background" in result.stdout) == (0, True)
    assert not (project.root / ".git/hooks/pre-commit").exists()
    model.script(reply(finding("cart.py", "total = price / count")))
    project.commit({"cart.py": "total = price / count\n"})
    assert (project.root / ".git/crossreview-queued").stat().st_mode & 0o077 == 0
    project.crossreview("status", "--wait")
    push = project.run("git", "push")
    assert (push.returncode, "replayed" in push.stderr, len(model.requests)) == (1, True, 1), push.output
    project.crossreview("status", "--wait")


def test_an_existing_hook_keeps_its_name_neighbours_arguments_and_stdin(project, repo, scan_only, script, leak):
    hooks = repo.git_dir / "hooks"
    script(hooks / "helper", 'echo "${0##*/} $1 $(wc -l)" >> ../calls; exit "${THEIRS:-0}"')
    script(project.root / "tools/hook", '. "$(dirname "$0")/helper"')
    (hooks / "pre-push").symlink_to("../../tools/hook")
    before = listing(hooks)
    for _ in range(2):
        install_hook(repo, "pre-push")
    project.git("branch", "clean")
    project.git("branch", "leaky", project.commit(leak))
    stopped = project.run("git", "push", "origin", "clean", env={"THEIRS": "7"})
    assert (stopped.returncode, "VERDICT" in stopped.output) == (1, False)
    assert "VERDICT: REVISE" in project.run("git", "push", "origin", "clean", "leaky").stderr
    assert (project.root.parent / "calls").read_text().split() == ["pre-push", "origin", "1", "pre-push", "origin", "2"]
    uninstall_hook(repo, "pre-push")
    assert (listing(hooks), list(repo.git_dir.glob("hooks.*"))) == (before, [])


def test_hooks_that_are_links_to_one_another_go_on_working(project, repo, scan_only, script):
    hooks = script(repo.git_dir / "hooks/pre-commit", "echo theirs ran").parent
    for name in ("pre-push", "post-checkout"):
        (hooks / name).symlink_to("pre-commit")
    for name in ("pre-push", "pre-commit"):
        install_hook(repo, name)
    assert project.run("git", "switch", "-qc", "other").output == "theirs ran\n"
    uninstall_hook(repo, "pre-commit")
    assert "theirs ran" in project.run("git", "push", "origin", "other").output


def test_no_hook_of_the_users_is_ever_lost(repo, script):
    hook = script(repo.git_dir / "hooks/pre-push", "first")
    install_hook(repo, "pre-push")
    script(hook, "second")
    assert not hook_state(repo, "pre-push").active
    assert "no longer ran" in " ".join(install_hook(repo, "pre-push").lines)
    installed = hook.read_text()
    hook.write_text(f"{installed}third\n")
    for action in (install_hook, uninstall_hook):
        with pytest.raises(UsageError, match="has been edited"):
            action(repo, "pre-push")
    hook.write_text(installed)
    uninstall_hook(repo, "pre-push")
    assert "second" in hook.read_text()
    assert "first" in (repo.git_dir / "hooks.before-crossreview/pre-push.1").read_text()


@pytest.mark.cold
def test_a_gui_client_finds_codex_and_node_and_imports_nothing_from_the_repository(project, model, script):
    odd = project.home / 'it\'s a "$dir" `x`'
    script(odd / "codex", f'touch "$HOME/asked"; exec {npm_client("codex")} "$@"')
    (odd / "node").symlink_to(node_directory() / "node")
    (odd / "venv").symlink_to(sys.prefix)
    project = project.at(shutil.move(project.root, odd / "repo"))
    install = (odd / "venv/bin/python", "-m", "crossreview_hooks", "install", "--hook", "pre-commit")
    project.run(*install, env={"PATH": f"{odd}:{project.env['PATH']}"})
    project.write(dict.fromkeys(("click.py", "crossreview_hooks/__init__.py"), "raise SystemExit('imported')\n"))
    project.stage({"cart.py": "total = 1\n"})
    bare = {"PATH": str(project.home / "bin"), "PYTHONPATH": str(project.root)}
    result = project.run("git", "commit", "-m", "Cart", env=bare)
    assert (result.returncode, len(model.requests), (project.home / "asked").exists()) == (0, 1, True), result.output


@pytest.mark.parametrize("what", ["python", "package"])
def test_a_program_that_is_gone_is_named_and_can_be_skipped(project, repo, monkeypatch, what):
    python = project.home / "python"
    if what == "package":
        python.symlink_to(os.path.realpath(sys.executable))  # outside its virtual environment
    with monkeypatch.context() as patch:
        patch.setattr(sys, "executable", str(python))
        install_hook(repo, "pre-commit")
    project.stage({"cart.py": "total = 1\n"})
    result = project.run("git", "commit", "-m", "Cart")
    assert result.returncode == 1
    assert all(text in result.stderr for text in (str(python), 'CROSSREVIEW_SKIP="reason" git commit')), result.stderr
    project.git("commit", "-m", "Cart", env={"CROSSREVIEW_SKIP": "reinstalling"})


def test_post_commit_holds_no_stream_and_starts_one_program_for_a_rebase(project, repo, monkeypatch, script):
    project.git("worktree", "add", "-q", "../linked")
    linked, starts = project.at(project.root.parent / "linked"), project.home / "starts"
    for number in range(5):
        linked.commit({"cart.py": f"total = {number}\n"})
    python = script(project.home / "python", f'echo started >> "{starts}"; read -r _ < "$HOME/release"')
    os.mkfifo(project.home / "release")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "executable", str(python))
        install_hook(repo, "post-commit")
    linked.git("rebase", "--force-rebase", "main", timeout=20)  # it returns while the program is still running
    subprocess.run(["sh", "-c", "echo > release"], cwd=project.home, timeout=20, check=True)
    time.sleep(0.1)
    assert starts.read_text() == "started\n"
    assert (repo.git_dir / "worktrees/linked/crossreview-queued").exists()
    assert not (repo.git_dir / "crossreview-queued").exists()


def test_a_global_hooks_path_reviews_only_where_asked(project, repo, scan_only, script, leak):
    shared = script(project.home / "hooks/pre-push", "cat > /dev/null; echo theirs ran").parent
    project.git("config", "--global", "core.hooksPath", "~/hooks")
    project.commit(leak)
    project.git("clone", "-q", ".", "../other")
    other, before = project.at(project.root.parent / "other"), listing(shared)
    assert install_hook(repo, "pre-push").active
    stopped, free = project.run("git", "push"), other.run("git", "push", "../origin.git", "main:other")
    assert (stopped.returncode, "theirs ran" in stopped.output, "REVISE" in stopped.output) == (1, True, True)
    assert (free.returncode, "theirs ran" in free.output, "VERDICT" in free.output) == (0, True, False)

    install_hook(open_repo(other.root), "pre-push")
    moved = open_repo(other.root.rename(other.root.with_name("moved")))
    uninstall_hook(repo, "pre-push")
    assert (hook_state(repo, "pre-push").active, hook_state(moved, "pre-push").active) == (False, True)
    uninstall_hook(moved, "pre-push")
    assert (listing(shared), [path.name for path in shared.iterdir()]) == (before, ["pre-push"])
