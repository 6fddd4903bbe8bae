"""Git LFS uploads once, after the review, whichever of the two came first."""

import os
import shutil

import pytest

from crossreview_hooks.install.git_hooks import install_hook, uninstall_hook
from crossreview_hooks.install.managers import hook_line
from tests.install.configs import config, local
from tests.released.restore import HERE, restore_file
from tests.support.project import CHECKOUT

PROGRAM = shutil.which("git-lfs", path=os.pathsep.join([str(CHECKOUT / ".tools/conda/bin"), *os.get_exec_path()]))
pytestmark = [
    pytest.mark.skipif(not PROGRAM, reason="git-lfs is neither in .tools nor on PATH"),
    pytest.mark.usefixtures("quick_codex"),
]


@pytest.fixture(autouse=True)
def lfs(project, scan_only, script):
    """The real program, with a note of each time that it is asked to upload."""
    note = '[ "$1" != pre-push ] || [ -n "$GIT_LFS_SKIP_PUSH" ] || echo upload >> "$HOME/uploads"'
    script(project.home / "first/git-lfs", f'{note}\nexec {PROGRAM} "$@"')
    project.env["PATH"] = f"{project.home}/first:{project.env['PATH']}"
    (project.home / "uploads").touch()
    project.git("lfs", "install", "--skip-repo")


def add_picture(project, name="cover"):
    project.git("lfs", "track", "*.psd")
    project.git("add", ".gitattributes")
    project.commit({f"{name}.psd": b"\0" + name.encode() * 100})


def uploads(project):
    """How often Git LFS was asked, and how many objects the remote has."""
    objects = [path for path in (project.root.parent / "origin.git/lfs/objects").rglob("*") if path.is_file()]
    return (project.home / "uploads").read_text().count("upload"), len(objects)


def assert_uploads_only_what_passes(project, leak):
    asked, held = uploads(project)
    project.commit(leak)
    assert "VERDICT: REVISE" in project.run("git", "push").output
    assert uploads(project) == (asked, held)
    project.git("reset", "-q", "--hard", "HEAD~")
    project.git("push")
    assert uploads(project) == (asked + 1, held + 1)


@pytest.mark.parametrize("before", ["nothing", "its hook", "a hook that calls it", "the framework"])
def test_either_order(project, repo, leak, script, before):
    if before == "its hook":
        project.git("lfs", "install")
    if before == "a hook that calls it":
        script(repo.git_dir / "hooks/pre-push", 'echo theirs\ngit lfs pre-push "$@"')
    if before == "the framework":
        project.commit(config(local("pre-push", id="lint", entry="true")))
        project.run("prek", "install", "-t", "pre-push")
    install_hook(repo, "pre-push")
    add_picture(project)
    assert_uploads_only_what_passes(project, leak)

    add_picture(project, "back")
    uninstall_hook(repo, "pre-push")
    project.git("push")
    assert uploads(project) == (2, 2)


@pytest.mark.parametrize("lfs_first", [False, True])
def test_with_the_ids_alone(project, leak, lfs_first):
    if lfs_first:
        project.git("lfs", "install")
    project.commit(config(local("pre-push")))
    project.run("prek", "install", "-t", "pre-push")
    add_picture(project)
    project.git("push")
    assert uploads(project) == (1, 1)
    add_picture(project, "back")
    assert_uploads_only_what_passes(project, leak)
    add_picture(project, "spine")
    project.git("push", env={"SKIP": "crossreview-push"})
    assert uploads(project) == (3, 3)


def test_a_script_that_holds_only_our_line(project, repo, leak, script):
    script(project.root / ".githooks/pre-push", hook_line("pre-push"))
    project.git("config", "core.hooksPath", ".githooks")
    install_hook(repo, "pre-push")
    add_picture(project)
    assert_uploads_only_what_passes(project, leak)


def test_a_shared_directory_uploads_for_repositories_that_are_not_reviewed(project, repo, leak):
    project.git("config", "--global", "core.hooksPath", "~/hooks")
    install_hook(repo, "pre-push")
    project.git("push", "origin", "main:plain")
    assert uploads(project) == (0, 0), "Git LFS is not asked where it is not used"
    add_picture(project)
    assert_uploads_only_what_passes(project, leak)
    project.git("clone", "-q", "../origin.git", "../other")
    other = project.at(project.root.parent / "other")
    add_picture(other, "back")
    other.git("push")
    assert uploads(project) == (2, 2)


def test_the_first_releases_script_still_reviews_and_install_upgrades_it(project, repo, leak):
    restore_file(HERE / "0.1.0/git-dir/hooks/pre-push", repo.git_dir / "hooks/pre-push")
    add_picture(project)
    project.commit(leak)
    assert "VERDICT: REVISE" in project.run("git", "push").output
    assert "does not upload for Git LFS" in " ".join(project.crossreview("doctor").stdout.split())
    project.git("reset", "-q", "--hard", "HEAD~")
    install_hook(repo, "pre-push")
    assert_uploads_only_what_passes(project, leak)
