"""What a destination has not seen: behind new addresses, on forks, and in shallow and treeless clones."""

import pytest

from crossreview_hooks.change.diff import changed_files
from crossreview_hooks.change.repo import open_repo
from crossreview_hooks.config.model import Settings
from crossreview_hooks.patterns import matches
from crossreview_hooks.privacy.moved import with_all_withheld
from tests.support.pushes import clone_of, commit_as_someone_else, pushed
from tests.support.samples import fake_token


def scanned(project, repo, *arguments, **options):
    return [commit for change in pushed(project, repo, *arguments, **options) for commit in change.commits]


def history(project):
    return project.git("rev-list", "--reverse", "HEAD").split()


def add_empty_remote(project, name):
    project.git("init", "-q", "--bare", project.root.parent / f"{name}.git")
    project.git("remote", "add", name, project.root.parent / f"{name}.git")


def colleague_pushes(project, remote):
    """A commit on main that this clone has not fetched."""
    commit = project.git("-C", remote, "commit-tree", "-p", "main", "-m", "Theirs", "main^{tree}")
    project.git("-C", remote, "update-ref", "refs/heads/main", commit)


@pytest.mark.parametrize("has_moved_on", [False, True])
def test_a_new_address_with_an_older_main_has_not_seen_the_rest(project, repo, tmp_path, has_moved_on):
    project.add_remote()
    project.git("clone", "-q", "--bare", tmp_path / "origin.git", tmp_path / "public.git")
    private = project.commit({"private.py": "x = 1\n"})
    project.git("push", "-q", "origin", "main")
    if has_moved_on:
        colleague_pushes(project, tmp_path / "public.git")
    project.git("remote", "set-url", "origin", tmp_path / "public.git")
    new = project.commit({"new.py": "x = 2\n"})
    for _ in range(2):
        assert scanned(project, repo, "origin", "main:refs/heads/topic") == [private, new]


def test_a_new_address_with_the_same_main_has_not_seen_the_other_branches(project, repo, tmp_path):
    project.add_remote()
    project.git("clone", "-q", "--bare", tmp_path / "origin.git", tmp_path / "public.git")
    private = project.commit({"private.py": "x = 1\n"})
    project.git("push", "-q", "origin", "main:refs/heads/private")
    project.git("remote", "set-url", "origin", tmp_path / "public.git")
    assert scanned(project, repo, "origin", "main") == [private]


def test_a_remote_that_is_ahead_of_our_last_fetch_has_seen_its_own_history(project, repo):
    remote = project.add_remote()
    new = project.commit({"new.py": "x = 2\n"})
    pushed(project, repo, "origin", "main")
    colleague_pushes(project, remote)
    project.git("remote", "set-url", "origin", f"file://{remote}")
    project.git("remote", "add", "other", remote)
    for name in ("origin", "other"):
        assert scanned(project, repo, name, "main:refs/heads/topic") == [new]


@pytest.fixture
def ahead(project):
    """`mine` is a stale copy of `origin`, whose main has gained someone else's commit."""
    project.add_remote("mine")
    project.add_remote()
    commit_as_someone_else(project, "theirs.py")
    project.git("push", "-q", "origin", "main")
    return project


def test_a_branch_that_goes_to_another_remote_is_reviewed_for_our_work_and_scanned_for_all(ahead, repo):
    ahead.git("switch", "-qc", "topic", "origin/main")
    ours = ahead.commit({"ours.py": "x = 1\n"})
    (change,) = pushed(ahead, repo, "mine", "topic")
    assert change.commits == (history(ahead)[-2], ours)  # `mine` may be the public mirror of a private `origin`
    assert [file.path for file in changed_files(repo, change.base, change.head)] == ["ours.py"]


def test_on_a_likely_fork_our_own_commits_and_all_after_them_may_be_private(ahead, repo):
    private = [ahead.commit({"ours.py": "x = 1\n"}), commit_as_someone_else(ahead, "later.py")]
    ahead.git("push", "-q", "origin", "main")
    ahead.git("switch", "-qc", "topic", "origin/main")
    ahead.git("remote", "rename", "origin", "acme")
    ahead.git("remote", "rename", "mine", "origin")
    assert scanned(ahead, repo, "origin", "topic", named_base="acme/main") == private


@pytest.mark.parametrize("base", [None, "origin/main"])
def test_publishing_the_trunk_or_a_whole_history_is_no_fork(ahead, repo, base):
    assert scanned(ahead, repo, "mine", "main", named_base=base) == history(ahead)[-1:]
    add_empty_remote(ahead, "public")
    ahead.git("switch", "-qc", "topic", "origin/main")
    assert scanned(ahead, repo, "public", "topic", named_base=base) == history(ahead)


def test_the_base_setting_can_name_the_project_that_origin_is_a_fork_of(ahead, repo):
    ahead.git("remote", "rename", "origin", "acme")
    assert scanned(ahead, repo, "mine", "main", named_base="acme/main") == history(ahead)[-1:]
    ahead.git("remote", "rename", "mine", "origin")
    (change,) = pushed(ahead, repo, "origin", "main", named_base="acme/main")
    assert (change.work, change.commits, len(change.notices)) == ((), (), 1)


def test_our_history_is_scanned_for_an_empty_remote_even_if_the_old_one_is_called_upstream(project, repo):
    project.add_remote("upstream")
    add_empty_remote(project, "origin")
    assert scanned(project, repo, "origin", "main") == history(project)


def test_upstreams_tags_are_not_the_forks_to_answer_for(project, repo):
    project.add_remote()
    project.add_remote("upstream")
    project.git("switch", "-q", "--detach")
    commit_as_someone_else(project, "release.py")
    project.git("tag", "-am", "Theirs", "theirs")
    project.git("push", "-q", "upstream", "theirs")
    project.git("tag", "-am", "Ours", "ours", "main")
    (change,) = pushed(project, repo, "origin", "--tags")
    assert (change.tags, change.commits) == ((project.git("rev-parse", "ours"),), ())


@pytest.mark.parametrize("target", [":settings.py", "tree"])
@pytest.mark.parametrize("kind", [(), ("-am", "Snapshot")], ids=["light", "annotated"])
def test_a_tag_of_a_blob_or_a_tree_is_scanned(project, target, kind):
    project.add_remote()
    project.crossreview("install", "--hook", "pre-push")
    project.stage({"settings.py": f'TOKEN = "{fake_token()}"\n'})
    if target == "tree":
        target = project.git("write-tree")
    project.git("tag", *kind, "snapshot", target)
    stopped = project.run("git", "push", "origin", "snapshot")
    assert stopped.returncode and "Hard-coded" in stopped.output


def test_a_shallow_clone_can_push_after_a_second_shallow_fetch(project):
    project.commit({"old.py": "x = 1\n"})
    remote = project.add_remote()
    clone = clone_of(project, remote, "--depth=1")
    clone.git("switch", "-qc", "topic")
    ours = clone.commit({"ours.py": "x = 1\n"})
    colleague_pushes(project, remote)
    colleague_pushes(project, remote)
    clone.git("fetch", "-q", "--depth=1")
    (change,) = pushed(clone, open_repo(clone.root), "origin", "topic")
    assert ([commit.id for commit in change.work], change.commits, change.is_cut_short) == ([ours], (ours,), False)
    assert [file["path"] for file in clone.json("status")["next_push"]["files"]] == ["ours.py"]


def test_a_push_that_a_shallow_clone_cannot_review_is_still_scanned_and_recorded(project):
    remote = project.add_remote()
    project.commit({"settings.py": f'TOKEN = "{fake_token()}"\n'})
    project.git("push", "-q", "origin", "main:refs/heads/side")
    clone = clone_of(project, remote, "--depth=1", "--no-single-branch", "--branch=side")
    clone.crossreview("install", "--hook", "pre-push")
    push = ("git", "push", "--force", "origin", "side:main")
    assert "--unshallow" in clone.run(*push).output
    skipped = clone.run(*push, env={"CROSSREVIEW_SKIP": "shallow"})
    assert skipped.returncode and "settings.py:1" in skipped.output
    assert "skipped: shallow" in clone.crossreview("log").output


def test_a_clone_that_is_both_shallow_and_partial_can_push_and_delete(project):
    project.git("tag", "old")
    project.commit({"new.py": "x = 1\n"})
    remote = project.add_remote()
    project.git("push", "-q", "origin", "old", "old:refs/heads/gone")
    clone = clone_of(project, remote, "--depth=1", "--filter=tree:0")
    ours = clone.commit({"ours.py": "x = 1\n"})
    assert scanned(clone, open_repo(clone.root), "origin", "main", ":gone") == [ours]


def test_a_treeless_clone_fetches_in_batches(project, tmp_path):
    for number in range(12):
        moved = {f"d{number - 1}/a.py": None} if number else {}
        project.commit(moved | {f"d{number}/a.py": f"x = {number}\n"})
    clone = clone_of(project, project.add_remote(), "--filter=tree:0")
    trace = tmp_path / "trace"
    report = clone.review("--range", "HEAD~12..HEAD", "--reviewer", "none", env={"GIT_TRACE": str(trace)})
    assert [file["path"] for file in report["files"]] == ["d11/a.py"]
    assert trace.read_text().count("built-in: git fetch") <= 5


@pytest.mark.parametrize("left_out", ["tree:0", "blob:none"])
def test_a_partial_clone_knows_what_a_trunk_that_it_never_checked_out_withholds(project, left_out):
    clone = clone_of(project, project.add_remote(), f"--filter={left_out}")
    project.commit({".crossreview.yaml": "withhold: [customers/]\n"})
    project.git("push", "-q", "origin", "main")
    clone.git("fetch", "-q")
    clone.commit({"ours.py": "x = 1\n"})
    repo = open_repo(clone.root)
    (change,) = pushed(clone, repo, "origin", "main:refs/heads/topic")
    assert matches(with_all_withheld(repo, change, Settings()).withhold, "customers/list.py")
