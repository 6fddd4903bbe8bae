"""Which of a submodule's commits a push answers for."""

import pytest

from crossreview_hooks.change.diff import changed_files
from crossreview_hooks.change.submodules import changes_in_submodules
from tests.support.pushes import commit_as_someone_else, pushed
from tests.support.samples import FLAWED, fake_token, injection
from tests.support.standin import reply

pytestmark = pytest.mark.usefixtures("no_related_code")
ON_DEMAND = ("git", "push", "--recurse-submodules=on-demand", "origin")


@pytest.fixture
def library(project, tmp_path):
    """The submodule `lib`. It and the project are published as they stand."""
    project.git("config", "--global", "protocol.file.allow", "always")
    project.git("clone", "-q", "--bare", project.root, tmp_path / "lib.git")
    project.git("submodule", "-q", "add", f"file://{tmp_path}/lib.git", "lib")
    project.git("commit", "-qm", "Add lib")
    project.add_remote()
    return project.at(project.root / "lib")


def bump(project):
    project.git("commit", "-qam", "Bump")


def going_out(project, repo, *refs):
    """The files of each change that the push has in the submodule."""
    found = []
    for change in pushed(project, repo, "origin", *refs):
        for _, submodule, inner in changes_in_submodules(repo, change, lambda submodule: ()):
            found.append([file.path for file in changed_files(submodule, inner.base, inner.head)])
    return found


def test_the_branch_goes_out_though_it_is_ahead_of_the_bump(project, library, repo):
    library.commit({"pinned.py": "x = 1\n"})
    bump(project)
    library.commit({"ahead.py": "x = 2\n"})
    library.git("switch", "-q", "--detach", "HEAD~")
    assert going_out(project, repo, "main") == [["pinned.py"], ["ahead.py"]]


def test_so_does_the_namesake_of_a_ref_that_bumps_nothing(project, library, repo):
    for place in (project, library):
        place.git("switch", "-qc", "other")
    library.commit({"other.py": "x = 2\n"})
    project.commit({"b.py": "b = 1\n"})
    for place in (project, library):
        place.git("switch", "-q", "main")
    library.commit({"pinned.py": "x = 1\n"})
    bump(project)
    assert going_out(project, repo, "main", "other") == [["pinned.py"], ["other.py"]]


def test_work_in_progress_stays_out_of_a_bump_to_published_commits(project, library, repo):
    library.commit({"published.py": "x = 1\n"})
    library.git("push", "-q", "origin", "main")
    bump(project)
    library.commit({"unfinished.py": "x = 2\n"})
    assert going_out(project, repo, "main") == []


def test_a_bump_that_is_reverted_still_publishes_the_secret(project, library, tmp_path):
    project.commit({".crossreview.yaml": "reviewer: none\n"})
    project.crossreview("install", "--hook", "pre-push")
    library.commit({"settings.py": f'TOKEN = "{fake_token()}"\n'})
    bump(project)
    project.git("revert", "--no-edit", "HEAD")
    assert "lib/settings.py:1" in project.run(*ON_DEMAND, "main").output
    assert "settings.py" not in project.git("-C", tmp_path / "lib.git", "ls-tree", "main")


@pytest.mark.parametrize("checkout", [("--detach",), ("-c", "release")])
def test_another_projects_tag_off_its_branches_is_published(project, library, repo, checkout):
    library.git("switch", "-q", *checkout)
    commit_as_someone_else(library, "release.py")
    library.git("tag", "v1")
    bump(project)
    assert going_out(project, repo, "main") == []


def test_a_colleagues_commit_that_only_our_branch_has_is_not(project, library, repo):
    commit_as_someone_else(library, "pulled.py")
    bump(project)
    assert going_out(project, repo, "main") == [["pulled.py"]]


def test_a_shallow_submodule_at_an_old_tag_is_published(project, library, repo, tmp_path):
    library.commit({"old.py": "x = 1\n"})
    library.git("tag", "v1")
    library.commit({"new.py": "x = 2\n"})
    library.git("push", "-q", "origin", "main", "v1")
    project.git("submodule", "-q", "add", "--depth=1", f"file://{tmp_path}/lib.git", "shallow")
    project.git("-C", "shallow", "fetch", "-q", "--depth=1", "origin", "tag", "v1")
    project.git("-C", "shallow", "switch", "-q", "--detach", "v1")
    bump(project)
    assert going_out(project, repo, "main") == []


@pytest.mark.parametrize("way_out", ["skip", "by hand"])
def test_an_open_finding_outlasts_the_submodules_own_push(project, library, model, quick_codex, way_out):
    project.crossreview("install", "--hook", "pre-push")
    for place in (project, library):
        place.git("switch", "-qc", "work")
    library.commit({"refunds.py": FLAWED})
    bump(project)
    model.script(reply(injection()))
    assert project.run(*ON_DEMAND, "work").returncode
    assert project.json("status")["next_push"]["verdict"] == "REVISE"

    if way_out == "skip":
        assert project.run(*ON_DEMAND, "work", env={"CROSSREVIEW_SKIP": "backup"}).returncode == 0
        assert project.json("status")["pushed_unreviewed"][0]["reason"] == "skipped: backup"
    else:
        library.git("push", "-q", "origin", "work")
    stopped = project.run("git", "push", "origin", "work:main")
    assert stopped.returncode and "lib/refunds.py:2" in stopped.output
    assert len(model.requests) == 1


def test_show_prompt_prints_what_a_submodule_would_send(project, library, quick_codex):
    library.commit({"pinned.py": "pinned = 1\n"})
    bump(project)
    result = project.crossreview("review", "--push", "--show-prompt")
    assert "+pinned = 1" in result.stdout
    assert "==== lib: " in result.stderr and "Nothing would be sent" not in result.stderr
