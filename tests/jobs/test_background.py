import pytest

from crossreview_hooks.system.locks import lock
from tests.support.samples import FIXED, FLAWED, eventually, fake_token, injection, module
from tests.support.standin import Abort, Fail, Hold, reply

pytestmark = pytest.mark.usefixtures("quick_codex", "no_related_code")


@pytest.fixture
def hooked(project):
    """Default hooks. The quiet period is long, so a review starts only when something cuts it short."""
    project.add_remote()
    project.env["CROSSREVIEW_BACKGROUND_QUIET"] = "600"
    project.crossreview("install")
    return project


def waited(project, **options):
    return project.crossreview("status", "--wait", **options).stdout


@pytest.mark.related_code
def test_a_burst_of_commits_is_one_review_and_the_push_replays_it(hooked, model):
    for name in "abc":
        hooked.commit({f"{name}.py": module(name)})
    assert "Queued" in hooked.crossreview("status").stdout and model.requests == []
    hooked.write({"a.py": "still editing\n"})
    assert "APPROVED, 3 files" in waited(hooked)
    assert "replayed" in hooked.run("git", "push").output
    assert len(model.requests) == 1 and "still editing" not in model.requests[0].text
    assert "Pushed unreviewed" not in hooked.crossreview("status").stdout


def test_a_push_joins_the_running_review_then_sends_only_its_own_remainder(hooked, model):
    model.script(held := Hold(), reply())
    hooked.env["CROSSREVIEW_BACKGROUND_QUIET"] = "0"
    hooked.commit({"a.py": module("a")})
    assert held.reached.wait(60)
    assert "Running: next push of main" in hooked.crossreview("status").stdout
    hooked.commit({"b.py": module("b")})
    with hooked.start("git", "push") as push:
        assert "joining" in push.stderr.readline()
        held.release.set()
        assert "VERDICT: APPROVED" in push.communicate()[1]
    waited(hooked)
    assert len(model.requests) == 2 and "+a_0" not in model.requests[1].prompt


def test_a_hook_stops_waiting_and_the_review_goes_on(hooked, model):
    model.script(held := Hold(reply(injection())))
    hooked.commit({"refunds.py": FLAWED})
    late = hooked.run("git", "push", env={"CROSSREVIEW_WAIT": "0.2"})
    assert late.returncode != 0 and "status --wait" in late.output and "VERDICT: UNREVIEWED" in late.output
    held.release.set()
    assert "Order id is formatted into SQL" in waited(hooked)
    assert "VERDICT: REVISE" in hooked.run("git", "push").output
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    ("message", "files", "env", "words"),
    [
        ("WIP: half", {"a.py": "a = 1\n"}, {}, "unfinished"),
        ("fixup! Start", {"a.py": f"key = '{fake_token()}'\n"}, {}, "REVISE"),
        ("Large", {"a.py": module("a", 9000)}, {}, "left for the push"),
        ("Capped", {"a.py": "a = 1\n"}, {"CROSSREVIEW_BACKGROUND_PER_DAY": "0"}, "background_per_day"),
        ("Off", {"a.py": "a = 1\n"}, {"CROSSREVIEW_BACKGROUND": "off"}, "crossreview review --push"),
    ],
    ids=["wip", "fixup with a secret", "many passes", "daily cap", "switched off"],
)
def test_what_the_background_leaves_for_later(hooked, model, message, files, env, words):
    hooked.env |= env
    hooked.commit(files, message)
    assert words in waited(hooked)
    assert model.requests == []


def test_a_failure_is_told_pauses_the_background_and_is_not_coverage(hooked, model):
    model.script(Fail(401, {"message": "Bad key"}), reply())
    hooked.commit({"refunds.py": FIXED})
    assert "Bad key" in waited(hooked)
    hooked.commit({"a.py": "a = 1\n"})
    assert "paused" in waited(hooked) and len(model.requests) == 1
    assert "VERDICT: APPROVED" in hooked.run("git", "push").output
    assert "+def release" in model.requests[1].prompt


def test_a_failure_before_any_report_is_told_at_the_next_push(hooked, model):
    hooked.commit({"a.py": "a = 1\n", ".crossreview.yaml": "mode: loud\n"})
    eventually((hooked.root / ".git/crossreview-background/error").exists)
    hooked.write({".crossreview.yaml": ""})
    assert "The last background review failed: .crossreview.yaml" in hooked.run("git", "push").output


def test_it_waits_for_a_rebase_to_end(hooked, model):
    hooked.commit({"a.py": module("a")})
    hooked.commit({"b.py": module("b")})
    hooked.git("rebase", "-i", "origin/main", env={"GIT_SEQUENCE_EDITOR": "sed -i.bak 1s/pick/edit/"})
    assert "Queued" in waited(hooked) and model.requests == []
    hooked.git("rebase", "--continue")
    assert "APPROVED, 2 files" in waited(hooked) and len(model.requests) == 1


def test_status_names_a_push_that_went_around_the_hook_until_it_is_reviewed(project, model):
    project.add_remote()
    project.commit({"a.py": module("a")})
    project.git("push", "--no-verify")
    command = project.crossreview("status").stdout.splitlines()[-1].split()
    assert project.run(*command).returncode == 0 and "+a_0" in model.requests[0].prompt
    assert project.json("status")["pushed_unreviewed"] == []


def test_a_push_from_a_new_branch_joins_the_review_of_its_commits(hooked, model):
    model.script(held := Hold(reply(injection())), reply(earlier=None))
    hooked.env["CROSSREVIEW_BACKGROUND_QUIET"] = "0"
    hooked.commit({"refunds.py": FLAWED})
    assert held.reached.wait(60)
    hooked.git("switch", "-qc", "later")
    hooked.commit({"README.md": "# Later\n"})
    with hooked.start("git", "push", "origin", "later") as push:
        assert "joining" in push.stderr.readline()
        held.release.set()
        assert "VERDICT: REVISE" in push.communicate()[1]
    assert len(model.requests) == 1


def test_a_flagged_branch_waits_for_its_author_and_others_go_on(hooked, model):
    def commit(name):
        hooked.commit({f"{name}.py": module(name)})
        return waited(hooked)

    model.script(Abort("cyber_policy", "This content was flagged."), reply())
    hooked.git("switch", "-qc", "exploit")
    assert "flagged" in commit("a")
    hooked.git("switch", "-qc", "other", "main")
    assert "APPROVED" in commit("b")
    hooked.git("switch", "-q", "exploit")
    assert "wait until one of yours succeeds" in " ".join(commit("c").split())
    assert len(model.requests) == 2
    assert hooked.review("--push")["verdict"] == "APPROVED"
    assert "APPROVED" in commit("d")


def test_flagged_code_stays_unsent_after_other_reviews_and_under_other_names(hooked, model):
    model.script(Abort("cyber_policy", "This content was flagged."), reply())
    hooked.git("switch", "-qc", "exploit")
    hooked.commit({"a.py": module("flagged")})
    waited(hooked)
    hooked.stage({"b.py": module("b")})
    assert hooked.review("--staged")["verdict"] == "APPROVED"
    hooked.git("branch", "-m", "renamed")
    hooked.commit({"a.py": None, "moved.py": module("flagged", 33)})
    assert "The provider flagged this code" in " ".join(waited(hooked).split())
    assert len(model.requests) == 2
    hooked.commit({"moved.py": None})
    assert "APPROVED" in waited(hooked)


def test_only_a_review_that_is_waited_for_uses_the_users_fast_tier(hooked, model, quick_codex):
    quick_codex.unlink()
    (hooked.home / ".codex/config.toml").write_text('service_tier = "fast"\n' + model.codex_config())
    hooked.commit({"a.py": module("a")})
    waited(hooked)
    hooked.stage({"b.py": module("b")})
    hooked.review("--staged")
    assert [request.body.get("service_tier") for request in model.requests] == [None, "priority"]


def test_the_snapshots_of_an_earlier_release_are_removed_unless_it_is_using_them(project):
    cache = project.home / ".cache/crossreview"
    project.at(cache).write(dict.fromkeys(("snapshots/a-0/tree/a.py", "snapshots/b-0/tree/b.py", "trash/c/c.py"), ""))
    project.stage({"a.py": module("a")})
    with lock(cache / "snapshots/b-0/lock"):
        project.review("--staged")
        eventually(lambda: [path.name for path in cache.glob("[st]*/**/*.py")] == ["b.py"])
