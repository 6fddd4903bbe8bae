"""The commit after a background review tells of a blocker."""

import pytest

from crossreview_hooks.jobs.background import Queue
from tests.install.configs import config, local
from tests.support.samples import FIXED, FLAWED, eventually, fake_token, injection
from tests.support.screen import in_terminal
from tests.support.standin import reply

pytestmark = pytest.mark.usefixtures("quick_codex", "no_related_code")


@pytest.fixture
def hooked(project, model):
    project.add_remote()
    project.git("switch", "-qc", "work")
    project.env["CROSSREVIEW_BACKGROUND_QUIET"] = "600"
    project.crossreview("install")
    model.script(reply(injection()), reply(earlier="open"))
    return project


@pytest.fixture
def reviewed_unseen(project, repo):
    def review():
        queue = Queue(repo)
        eventually(lambda: queue.hurry() or not queue.is_busy)

    return review


def commit(project, files):
    """What it says."""
    project.stage(files)
    result = project.run("git", "commit", "-qm", "Change")
    assert result.returncode == 0
    return result.output


def test_it_is_told_in_one_line_and_once(hooked, reviewed_unseen):
    assert commit(hooked, {"refunds.py": FLAWED}) == ""
    reviewed_unseen()
    (line,) = commit(hooked, {"a.py": "a = 1\n"}).splitlines()
    reviewed_unseen()
    assert not (hooked.root / ".git/crossreview-news").exists()  # so the next commit starts no Python for it
    assert commit(hooked, {"b.py": "b = 1\n"}) == ""
    (found,) = hooked.json("show")["findings"]
    assert "refunds.py:2" in line and line.endswith(f"crossreview show {found['id']}")


@pytest.mark.parametrize("meanwhile", ["dismissed", "fixed", "reviewed", "pushed"])
def test_stale_news_is_not_told(hooked, reviewed_unseen, meanwhile):
    commit(hooked, {"refunds.py": FLAWED})
    reviewed_unseen()
    files = {"a.py": "a = 1\n"}
    if meanwhile == "dismissed":
        hooked.crossreview("dismiss", hooked.json("show")["findings"][0]["id"], "--reason", "It is a number.")
    elif meanwhile == "fixed":
        files = {"refunds.py": FIXED}
    elif meanwhile == "reviewed":
        assert hooked.review("--push")["verdict"] == "REVISE"
    else:
        assert hooked.run("git", "push", "origin", "work").returncode
    assert commit(hooked, files) == ""


def test_a_secret_is_news_and_is_not_shown(hooked, model, reviewed_unseen):
    model.script(reply())
    commit(hooked, {"keys.py": f'token = "{fake_token()}"\n'})
    reviewed_unseen()
    said = commit(hooked, {"a.py": "a = 1\n"})
    assert "keys.py:1" in said and fake_token() not in said


@pytest.mark.parametrize("has_screen", [True, False])
def test_it_gets_past_a_framework_that_hides_a_passing_hooks_output(project, model, reviewed_unseen, has_screen):
    project.commit(config(local("post-commit", verbose=False)))
    project.add_remote()
    project.run("prek", "install", "--hook-type=post-commit")
    project.env["CROSSREVIEW_BACKGROUND_QUIET"] = "600"
    model.script(reply(injection()))
    assert "background review" not in commit(project, {"refunds.py": FLAWED})
    reviewed_unseen()
    if has_screen:
        said = in_terminal(project, "git", "commit", "--allow-empty", "-m", "Next").raw
    else:
        said = commit(project, {"a.py": "a = 1\n"})
    assert "refunds.py:2" in said
