"""What a push is reviewed and scanned for, and what a branch is built on, across remotes, forks and other authors."""

import pytest

from crossreview_hooks.change import scopes
from crossreview_hooks.change.diff import changed_files
from crossreview_hooks.config.model import Settings
from crossreview_hooks.ledger.store import owed_trees
from crossreview_hooks.patterns import matches
from crossreview_hooks.privacy.moved import with_all_withheld
from tests.support.pushes import SOMEONE_ELSE, commit_as_someone_else, pushed
from tests.support.samples import FLAWED, injection
from tests.support.standin import reply

pytestmark = pytest.mark.usefixtures("inline_commands", "no_related_code")


def paths(repo, *changes):
    return sorted(file.path for change in changes for file in changed_files(repo, change.base, change.head))


@pytest.fixture
def work(project):
    """On the branch `work`, with one commit of ours that reached origin/work without the hook."""
    project.add_remote()
    project.git("switch", "-qc", "work")
    project.commit({"ours.py": "ours = 1\n"})
    project.git("push", "-q", "origin", "work")
    return project


@pytest.fixture
def fork(project):
    """origin is a stale fork. `topic` has one commit of ours on top of one of upstream's."""
    project.add_remote()
    project.add_remote("upstream")
    commit_as_someone_else(project, "theirs.py")
    project.git("push", "-q", "upstream", "main")
    project.git("switch", "-qc", "topic", "--track", "upstream/main")
    project.commit({"ours.py": "ours = 1\n"})
    return project


@pytest.mark.parametrize("trunk", ["main", "develop"])
def test_the_trunk_is_reviewed_for_our_work_wherever_else_it_has_been(work, repo, trunk):
    work.git("push", "-q", "origin", f"main:refs/heads/{trunk}")
    work.git("remote", "set-head", "origin", trunk)
    (change,) = pushed(work, repo, "origin", f"work:{trunk}")
    assert (paths(repo, change), change.commits) == (["ours.py"], ())


def test_one_commit_sent_to_a_side_branch_and_the_trunk_at_once_is_held_to_the_trunks_rule(work, repo):
    assert paths(repo, *pushed(work, repo, "origin", "work:refs/heads/a", "work:main")) == ["ours.py"]


def test_a_side_branch_is_reviewed_only_for_what_is_new(work, repo):
    work.commit({"new.py": "new = 1\n"})
    assert paths(repo, *pushed(work, repo, "origin", "work")) == ["new.py"]


def test_with_no_trunk_known_any_branch_may_be_it(work, repo):
    work.git("push", "-q", "origin", "main:refs/heads/stable")
    work.git("update-ref", "-d", "refs/remotes/origin/main")
    assert paths(repo, *pushed(work, repo, "origin", "work:stable")) == ["ours.py"]


def test_the_trunk_leaves_out_only_what_others_published(project, repo):
    project.add_remote()
    commit_as_someone_else(project, "published.py")
    project.git("push", "-q", "origin", "main:refs/heads/theirs")
    commit_as_someone_else(project, "mailed.py")
    assert paths(repo, *pushed(project, repo, "origin", "main")) == ["mailed.py"]
    project.git("config", "--global", "--unset", "user.email")
    assert paths(repo, *pushed(project, repo, "origin", "main")) == ["mailed.py", "published.py"]


def test_our_work_is_not_hidden_under_what_others_built_on_it(work, repo):
    commit_as_someone_else(work, "theirs.py")
    work.git("push", "-q", "origin", "work")
    assert paths(repo, *pushed(work, repo, "origin", "work:main")) == ["ours.py", "theirs.py"]


def test_our_name_under_another_address_is_still_us(project, repo):
    project.add_remote()
    project.stage({"laptop.py": "x = 1\n"})
    project.git("-c", "user.email=laptop@example.invalid", "commit", "-qm", "From another clone")
    project.git("push", "-q", "origin", "main:refs/heads/side")
    assert paths(repo, *pushed(project, repo, "origin", "main")) == ["laptop.py"]


def test_on_a_fork_upstreams_commits_are_neither_reviewed_nor_scanned(fork, repo):
    branch = scopes.branch(repo, None)
    assert (branch.label, paths(repo, branch)) == ("upstream/main..topic", ["ours.py"])
    (change,) = pushed(fork, repo, "origin", "topic")
    assert (paths(repo, change), len(change.commits)) == (["ours.py"], 1)
    assert pushed(fork, repo, "origin", "main") == []


def test_on_a_fork_tracking_the_forks_stale_main_changes_nothing(fork, repo):
    fork.git("branch", "-q", "--set-upstream-to", "origin/main")
    assert paths(repo, scopes.branch(repo, None)) == ["ours.py"]


def test_a_branch_is_built_on_the_one_that_it_tracks_but_never_on_its_own_copy(work, repo):
    work.git("switch", "-qc", "next")
    work.git("branch", "-q", "--set-upstream-to", "origin/work")
    work.commit({"next.py": "next = 1\n"})
    assert scopes.branch(repo, None).label == "origin/work..next"
    work.git("push", "-qu", "origin", "next:renamed")
    assert scopes.branch(repo, None).label == "work..next"


@pytest.mark.parametrize("setting", [None, "develop"])
def test_a_hotfix_stays_on_main_when_the_trunk_is_develop_and_after_its_first_push(work, repo, setting):
    work.git("push", "-q", "origin", "work:refs/heads/develop")
    work.git("remote", "set-head", "origin", "main" if setting else "develop")
    work.git("switch", "-qc", "hotfix", "origin/main")
    work.commit({"fix.py": "fix = 1\n"})
    assert scopes.branch(repo, setting).label == "origin/main..hotfix"
    work.git("push", "-qu", "origin", "hotfix")
    assert scopes.branch(repo, setting).label == "origin/main..hotfix"
    work.git("rebase", "-q", "origin/develop")
    assert scopes.branch(repo, setting).label == "origin/develop..hotfix"


def test_the_base_flag_beats_tracking_and_the_setting_does_not(work):
    work.git("switch", "-qc", "fix", "origin/work")
    work.commit({".crossreview.yaml": "base: main\nreviewer: none\n"})
    assert work.review("--branch")["change"]["label"] == "origin/work..fix"
    assert work.review("--base", "main")["change"]["label"] == "main..fix"
    assert work.json("ship")["ship"]["base"] == "work"
    assert work.json("ship", "--base", "main")["ship"]["base"] == "main"


def test_a_base_that_was_never_checked_out_is_the_remotes(work, repo):
    work.git("push", "-q", "origin", "main:refs/heads/develop")
    assert scopes.branch(repo, "develop").label == "origin/develop..work"


def test_a_local_base_does_not_vouch_for_its_own_unpushed_commits(project, repo):
    project.add_remote()
    project.commit({"ours.py": "ours = 1\n"})
    assert paths(repo, *pushed(project, repo, "origin", "main", named_base="main")) == ["ours.py"]


def test_withhold_adds_up_over_every_remotes_default_branch(project, repo):
    for remote in ("github", "corp/mirror"):
        project.git("switch", "-q", "--detach", "main")
        policy = project.commit({".crossreview.yaml": f"withhold: [{remote}/]\n"})
        project.git("remote", "add", remote, "unused")
        project.git("update-ref", f"refs/remotes/{remote}/main", policy)
    project.git("switch", "-q", "main")
    withhold = with_all_withheld(repo, scopes.staged(repo), Settings()).withhold
    assert matches(withhold, "github/a.py") and matches(withhold, "corp/mirror/a.py")


def test_each_tag_answers_for_what_it_adds(project, repo):
    project.add_remote()
    project.git("tag", "published")
    for number in (3, 1, 2):
        project.commit({f"m{number}.py": "x = 1\n"})
        project.git("tag", f"v{number}")
    changes = pushed(project, repo, "origin", "--tags")
    assert [paths(repo, change) for change in changes] == [["m3.py"], ["m1.py"], ["m2.py"]]


@pytest.mark.parametrize("has_pushed_before", [False, True])
@pytest.mark.parametrize("ref", ["main", "work:refs/heads/new"])
def test_a_remote_whose_address_has_changed_has_seen_nothing(work, repo, tmp_path, ref, has_pushed_before):
    if has_pushed_before:
        work.commit({"more.py": "more = 1\n"})
        pushed(work, repo, "origin", "work")
    work.git("init", "-q", "--bare", tmp_path / "public.git")
    work.git("remote", "set-url", "origin", tmp_path / "public.git")
    for _ in range(2):
        (change,) = pushed(work, repo, "origin", ref)
        assert list(change.commits) == work.git("rev-list", "--reverse", ref.partition(":")[0]).split()


def test_another_address_of_the_same_history_has_seen_it(work, repo, tmp_path):
    tip = work.commit({"more.py": "more = 1\n"})
    pushed(work, repo, "origin", "work")
    (tmp_path / "origin.git").rename(tmp_path / "moved.git")
    work.git("remote", "set-url", "origin", tmp_path / "moved.git")
    work.git("remote", "add", "just-added", tmp_path / "moved.git")
    for remote in ("origin", "just-added", "origin"):
        assert [change.commits for change in pushed(work, repo, remote, "work:refs/heads/new")] == [(tip,)]


@pytest.mark.parametrize("past_the_hook", [("--no-verify",), ()], ids=["no-verify", "skip"])
def test_a_rejected_commit_that_got_to_a_side_branch_stops_every_later_push(work, model, tmp_path, past_the_hook):
    work.crossreview("install", "--hook", "pre-push")
    work.commit({"refunds.py": FLAWED})
    model.script(reply(injection()), reply(earlier=None))
    assert work.run("git", "push", "origin", "work").returncode
    work.git("push", *past_the_hook, "origin", "work", env={"CROSSREVIEW_SKIP": "backup"})
    work.git("tag", "v1")
    work.commit({"later.py": "later = 1\n"})
    for ref in ("work", "v1", "work:main"):
        assert "VERDICT: REVISE" in work.run("git", "push", "origin", ref).output
    assert work.review("--push")["verdict"] == "REVISE"


@pytest.mark.related_code
def test_a_skip_is_owed_until_it_has_been_reviewed(work, model, repo):
    work.crossreview("install", "--hook", "pre-push")
    work.commit({"skipped.py": "skipped = 1\n"})
    work.commit({"amended.py": "amended = 1\n"})
    work.git("push", "origin", "work", env={"CROSSREVIEW_SKIP": "in a hurry"})
    work.stage({"amended.py": "amended = 2\n"})
    work.git("commit", "-q", "--amend", "--no-edit")
    work.git("push", "--force", "origin", "work")
    assert "+skipped = 1" in model.requests[0].prompt and "ours = 1" not in model.requests[0].prompt
    assert work.review("--push")["files"] == []


@pytest.mark.parametrize("base", ["origin/work", "work"])
def test_base_does_not_excuse_our_work_from_the_default_branchs_review(work, repo, base):
    commit_as_someone_else(work, "theirs.py")
    work.git("push", "-q", "origin", "work")
    assert paths(repo, *pushed(work, repo, "origin", "work:main", named_base=base)) == ["ours.py"]


def test_a_release_from_the_default_branch_is_reviewed_only_for_what_is_owed(work, repo):
    owed = {work.git("rev-parse", "HEAD^{tree}")}
    work.commit({"read.py": "read = 1\n"})
    work.git("push", "-q", "origin", "work")
    work.git("remote", "set-head", "origin", "work")
    assert pushed(work, repo, "origin", "work:main") == []
    assert paths(repo, *pushed(work, repo, "origin", "work:main", owed=owed)) == ["ours.py"]


@pytest.mark.parametrize(("old", "new", "is_read"), [("backup", "origin", True), ("origin", "backup", False)])
def test_a_backup_does_not_vouch_for_a_new_trunk_but_a_trunk_does_for_a_new_backup(project, repo, old, new, is_read):
    project.commit({"ours.py": "ours = 1\n"})
    project.add_remote(old)
    project.git("init", "-q", "--bare", f"../{new}.git")
    project.git("remote", "add", new, f"../{new}.git")
    assert ("ours.py" in paths(repo, *pushed(project, repo, new, "main"))) == is_read


@pytest.mark.parametrize(
    ("tagged", "expected"), [("main~", [["a.py", "b.py"]]), ("next", [["a.py", "b.py"], ["c.py"]])]
)
def test_a_tag_answers_only_for_what_it_adds_to_the_branches_pushed_with_it(project, repo, tagged, expected):
    project.add_remote()
    project.commit({"a.py": "a = 1\n"})
    project.commit({"b.py": "b = 1\n"})
    project.git("switch", "-qc", "next")
    project.commit({"c.py": "c = 1\n"})
    project.git("tag", "v1", tagged)
    assert [paths(repo, change) for change in pushed(project, repo, "origin", "v1", "main")] == expected


def test_any_number_of_teammates_commits_on_owed_work_stay_out_of_our_push(work, repo):
    owed = {work.git("rev-parse", "HEAD^{tree}")}
    for number in range(35):
        commit_as_someone_else(work, f"theirs{number}.py")
    owed.add(work.git("rev-parse", "HEAD^{tree}"))  # as after a review of their range that found something
    work.git("mv", "ours.py", "moved.py")
    work.git(*SOMEONE_ELSE, "commit", "-qm", "Move")
    work.git("push", "-q", "origin", "work")
    work.commit({"new.py": "new = 1\n"})
    (change,) = pushed(work, repo, "origin", "work", owed=owed)
    assert (paths(repo, change), len(change.work)) == (["moved.py", "new.py"], 2)


@pytest.mark.parametrize(
    ("options", "variables", "is_settled"),
    [((), {}, True), (("--gate", "logic"), {}, False), ((), {"CROSSREVIEW_EXCLUDE": "*"}, False)],
    ids=["in full", "one gate", "weakened"],
)
def test_only_a_full_review_by_hand_makes_up_for_a_skip(work, quick_codex, repo, options, variables, is_settled):
    work.crossreview("install", "--hook", "pre-push")
    work.commit({"skipped.py": "skipped = 1\n"})
    work.git("push", "origin", "work", env={"CROSSREVIEW_SKIP": "outage"})
    assert work.crossreview("review", "--range", "main..work", *options, env=variables).returncode == 0
    assert (owed_trees(repo) == set()) == is_settled


def test_a_push_with_a_gate_turned_off_is_owed_until_a_later_one_reads_it(work, quick_codex, model):
    def weakened():
        return [gap for gap in work.json("status")["pushed_unreviewed"] if "CROSSREVIEW_GATES" in gap["reason"]]

    work.crossreview("install", "--hook", "pre-push")
    work.commit({"refunds.py": FLAWED})
    work.git("push", "origin", "work", env={"CROSSREVIEW_GATES": "{injection: never}"})
    assert weakened()
    work.commit({"later.py": "later = 1\n"})
    work.review("--push")
    work.git("push", "origin", "work")
    assert len(model.requests) == 2 and "+def" in model.requests[1].prompt
    assert not weakened()


def test_what_upstream_has_taken_from_us_is_not_reviewed_on_its_way_back_to_the_fork(fork, repo):
    fork.git("push", "-q", "upstream", "topic:refs/heads/develop")
    owed = {fork.git("rev-parse", "HEAD^{tree}")}
    assert pushed(fork, repo, "origin", "topic:refs/heads/develop", named_base="develop", owed=owed) == []
