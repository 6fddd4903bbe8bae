import pytest

from tests.support.pushes import commit_as_someone_else
from tests.support.samples import FIXED, FLAWED, fake_token, injection, module
from tests.support.standin import Fail, Hold, reply

pytestmark = pytest.mark.usefixtures("quick_codex", "no_related_code")
POLICY = "wait_on: [main, release/*]\nbackground: false\nbackground_per_day: 0\n"


@pytest.fixture
def team(project):
    """On `work`, with the pre-push hook alone, and background reviews switched off."""
    project.commit({".crossreview.yaml": POLICY})
    project.add_remote()
    project.crossreview("install", "--hook", "pre-push")
    project.git("switch", "-qc", "work")
    return project


def push(project, *refs):
    return project.run("git", "push", "origin", *refs)


def waited(project):
    return project.crossreview("status", "--wait").stdout


def test_a_push_goes_ahead_and_the_trunk_replays_its_review(team, model):
    model.script(held := Hold())
    team.commit({"a.py": module("a")}, "WIP")
    ahead = push(team, "work")
    assert ahead.returncode == 0 and "VERDICT: UNREVIEWED" in ahead.output and "Gates run" not in ahead.output
    assert held.reached.wait(60)
    status = team.crossreview("status").stdout
    assert "Running: push of work" in status and "went ahead of its review" in status
    held.release.set()
    assert "Pushed unreviewed" not in waited(team)
    assert "replayed" in push(team, "work:main").output and len(model.requests) == 1
    assert [run["passage"] for run in team.json("log")["runs"]] == ["passed", None, "ahead"]
    stats = team.json("stats")
    assert (stats["ahead"], stats["warned"], stats["skips"]) == (1, 0, 0)


def test_a_known_finding_stops_every_push_until_its_lines_change(team, model):
    model.script(reply(injection()), reply(earlier="open"), reply())
    team.commit({"refunds.py": FLAWED})
    assert push(team, "work").returncode == 0
    assert "Order id is formatted into SQL" in waited(team)
    assert "VERDICT: REVISE" in push(team, "work:main").output
    assert team.crossreview("ship").returncode == 1 and len(model.requests) == 1

    team.commit({"refunds.py": FLAWED + "other = 1\n"})
    stopped = push(team, "work")
    assert stopped.returncode and "VERDICT: REVISE" in stopped.output
    waited(team)
    team.commit({"refunds.py": FIXED})
    assert push(team, "work").returncode == 0
    waited(team)
    assert push(team, "work:main").returncode == 0 and len(model.requests) == 3


@pytest.mark.parametrize("amend", [[], ["--amend"]])
def test_status_follows_a_rejected_push_until_its_fix_is_pushed(team, model, amend):
    model.script(reply(injection()), reply())
    team.commit({"refunds.py": FLAWED})
    push(team, "work")
    status = waited(team)
    assert "Pushed with a blocking finding (went ahead of its review). See it with:" in status
    assert "Pushed unreviewed" not in status

    team.stage({"refunds.py": FIXED})
    team.git("commit", "-qm", "Fix", *amend)
    assert team.review("--push")["verdict"] == "APPROVED"
    if not amend:
        status = waited(team)
        assert "will settle that" in status and "--range" not in status
    assert push(team, "--force", "work").returncode == 0
    assert "Pushed " not in waited(team)


def test_a_secret_stops_it(team):
    team.commit({"a.py": f'TOKEN = "{fake_token()}"\n'})
    assert "VERDICT: REVISE" in push(team, "work").output and "work" not in team.git("ls-remote", "origin")


@pytest.mark.parametrize("destination", ["refs/heads/release/1", "refs/tags/v1"])
def test_a_review_that_failed_is_owed_at_a_listed_branch_and_at_a_tag(team, model, destination):
    model.script(Fail(401))
    team.commit({"refunds.py": FLAWED})
    assert push(team, "work").returncode == 0
    assert "Pushed unreviewed" in waited(team)
    model.script(reply(injection()))
    assert "VERDICT: REVISE" in push(team, f"work:{destination}").output


def test_a_teammates_branch_has_not_been_reviewed_just_because_it_is_published(team, model):
    commit_as_someone_else(team, "theirs.py")
    team.git("push", "-q", "--no-verify", "origin", "work")
    assert push(team, "work:main").returncode == 0
    assert "theirs.py" in model.requests[0].prompt


def test_in_a_push_of_several_refs_only_the_listed_ones_wait(team, model):
    model.script(lambda request: reply(injection()) if "refunds.py" in request.prompt else reply())
    team.commit({"refunds.py": FLAWED})
    team.git("switch", "-q", "main")
    team.commit({"a.py": module("a")})
    both = push(team, "main", "work")
    assert both.returncode == 0 and "VERDICT: APPROVED" in both.output and "VERDICT: UNREVIEWED" in both.output
    waited(team)
    assert len(model.requests) == 2


def test_one_commit_for_two_branches_waits_if_either_is_listed(team, model):
    model.script(reply(injection()))
    team.commit({"refunds.py": FLAWED})
    assert "VERDICT: REVISE" in push(team, "work", "work:refs/heads/release/2").output


def test_a_push_during_a_review_is_reviewed_after_it_and_sends_only_its_own(team, model):
    model.script(held := Hold(), reply())
    team.commit({"a.py": module("a")})
    push(team, "work")
    assert held.reached.wait(60)
    team.commit({"b.py": module("b")})
    assert push(team, "work").returncode == 0
    held.release.set()
    assert "Pushed unreviewed" not in waited(team)
    assert len(model.requests) == 2 and "+a_0" not in model.requests[1].prompt


def test_under_pre_commit_with_stashed_edits(team, model):
    team.crossreview("uninstall")
    hook = "{id: review, name: review, entry: crossreview hook pre-push, language: system, always_run: true, "
    hook += "pass_filenames: false, verbose: true, stages: [pre-push]}"
    team.commit({".pre-commit-config.yaml": f"repos: [{{repo: local, hooks: [{hook}]}}]\n"})
    assert team.run("pre-commit", "install", "-t", "pre-push").returncode == 0
    for name in "ab":  # first the id reviews, and then its script
        model.script(held := Hold())
        team.commit({f"{name}.py": module(name)})
        team.write({"README.md": "Still editing\n"})
        ahead = push(team, "work")
        assert ahead.returncode == 0, ahead.output
        assert held.reached.wait(60)
        held.release.set()
        waited(team)
    assert len(model.requests) == 2


@pytest.mark.parametrize("value", ["main, develop", "main release/*", "['']"])
def test_a_list_that_would_match_nothing_is_refused(project, cli, value):
    project.write({".crossreview.yaml": f"wait_on: {value}\n"})
    assert "would match no branch" in cli("gates", code=2).err
