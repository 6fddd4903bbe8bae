"""The exact change of each scope, in real repositories."""

import os

import pytest

from crossreview_hooks.change import scopes
from crossreview_hooks.change.diff import changed_files, read_patches
from crossreview_hooks.change.push import next_push, parse_updates, pushed_changes
from crossreview_hooks.change.repo import open_repo
from crossreview_hooks.config.model import Settings
from crossreview_hooks.errors import CrossreviewError, UsageError
from crossreview_hooks.review.scope import default_change, working_tree
from tests.support.pushes import pushed
from tests.support.samples import module

pytestmark = pytest.mark.usefixtures("quick_codex", "no_related_code")
ZERO = "0" * 40


def lines(repo, change):
    patches = read_patches(repo, changed_files(repo, change.base, change.head))
    return {patch.file.path: [line.kind + line.text for line in patch.lines("+-")] for patch in patches}


@pytest.fixture
def diverged(project):
    """On `feature`, pushed, while main has moved on and edited the same line."""
    project.commit({"shared.py": "value = 0\n" + module("pad")})
    project.add_remote()
    project.git("switch", "-qc", "feature")
    project.commit({"shared.py": "value = 'ours'\n" + module("pad"), "ours.py": "ours = 1\n"})
    project.git("push", "-q", "origin", "feature")
    project.git("switch", "-q", "main")
    project.commit({"shared.py": "value = 'theirs'\n" + module("pad", 31), "theirs.py": "theirs = 1\n"})
    project.git("push", "-q")
    project.git("switch", "-q", "feature")
    return project


def test_the_default_scope_is_the_first_that_is_not_empty(project, repo):
    project.git("switch", "-qc", "feature")
    project.commit({"committed.py": "a = 1\n", ".gitignore": "ignored.py\n"})
    assert default_change(repo, Settings()).label == "main..feature"
    project.write({"untracked.py": "b = 1\n", "ignored.py": "c = 1\n"})
    project.git("add", "-N", "untracked.py")
    assert lines(repo, default_change(repo, Settings())) == {"untracked.py": ["+b = 1"]}
    project.stage({"staged.py": "d = 1\n"})
    assert lines(repo, default_change(repo, Settings())) == {"staged.py": ["+d = 1"]}


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_a_first_commit_and_a_first_push(project, model, tmp_path, object_format):
    fresh = project.at(tmp_path / "fresh")
    project.git("init", "-q", f"--object-format={object_format}", fresh.root)
    fresh.git("init", "-q", "--bare", f"--object-format={object_format}", tmp_path / "remote.git")
    fresh.git("remote", "add", "origin", tmp_path / "remote.git")
    assert fresh.review()["verdict"] == "SKIPPED"
    fresh.crossreview("install", "--hook", "pre-commit", "--hook", "pre-push")
    fresh.stage({"a.py": "first = 1\n"})
    fresh.git("commit", "-m", "First")
    assert "replayed" in fresh.run("git", "push", "origin", "main").output
    assert ["+first = 1" in request.prompt for request in model.requests] == [True]


def test_a_conflicted_merge_is_only_its_resolution_and_what_was_slipped_in(diverged, repo):
    diverged.git("config", "merge.spy.driver", f"touch {diverged.home}/ran; false")
    diverged.run("git", "merge", "main")
    diverged.write({".git/info/attributes": "* merge=spy\n"})
    with pytest.raises(UsageError, match="unresolved conflicts"):
        scopes.staged(repo)
    diverged.stage({"shared.py": "value = 'both'\n" + module("pad", 31), "slipped.py": "slipped = 1\n"})
    staged = lines(repo, scopes.staged(repo))
    diverged.git("commit", "-qm", "Merge")
    (push,) = pushed(diverged, repo, "origin", "feature")
    for seen in (staged, lines(repo, push)):
        assert set(seen) == {"shared.py", "slipped.py"}
        assert [line for line in seen["shared.py"] if line[0] == "+"] == ["+value = 'both'"]
    assert set(lines(repo, scopes.branch(repo, None))) == {"ours.py", "shared.py", "slipped.py"}
    assert not (diverged.home / "ran").exists()


def test_a_force_push_after_a_rebase_holds_no_upstream_work(diverged, repo):
    diverged.git("rebase", "-q", "-X", "theirs", "main")
    (change,) = pushed(diverged, repo, "--force", "origin", "feature")
    assert lines(repo, change) == {"ours.py": ["+ours = 1"], "shared.py": ["-value = 'theirs'", "+value = 'ours'"]}
    assert next_push(repo, None).base == change.base


def test_every_ref_of_a_push_and_only_those_with_code(diverged, repo):
    diverged.git("switch", "-qc", "second", "main")
    diverged.commit({"second.py": "second = 1\n"})
    diverged.git("switch", "-q", "--detach", "main")
    diverged.commit({"tagged.py": "tagged = 1\n"})
    diverged.git("tag", "-am", "One", "v1")
    diverged.git("tag", "blob", "HEAD:tagged.py")
    diverged.git("notes", "add", "-m", "Note")
    diverged.git("switch", "-q", "main")
    refs = ["second", "v1", "blob", "refs/notes/commits", ":feature", "main:refs/heads/alias", "second:refs/heads/twin"]
    changes = pushed(diverged, repo, "origin", *refs)
    assert sorted(path for change in changes for path in lines(repo, change)) == ["second.py", "tagged.py"]
    assert all(change.flags[0] == "--range" for change in changes if change.work)
    assert sum(len(change.tags) for change in changes) == 1
    assert [len(change.commits) for change in changes if "notes" in change.label] == [1]


def test_a_push_to_a_new_remote_reviews_our_work_and_scans_all_that_is_new_there(diverged, repo, tmp_path):
    diverged.commit({"new.py": "new = 1\n"})
    diverged.git("init", "-q", "--bare", tmp_path / "public.git")
    (change,) = pushed(diverged, repo, tmp_path / "public.git", "feature")
    assert (list(lines(repo, change)), len(change.commits)) == (["new.py", "ours.py", "shared.py"], 4)


def test_a_remote_id_that_is_absent_here_is_ignored(diverged, repo):
    tip = diverged.commit({"new.py": "new = 1\n"})
    updates = parse_updates(f"HEAD@{{0 seconds ago}} {tip} refs/heads/feature {'1' * 40}\n")
    assert [list(lines(repo, change)) for change in pushed_changes(repo, "origin", updates, None)] == [["new.py"]]
    with pytest.raises(UsageError):
        parse_updates(f"refs/heads/x --all refs/heads/x {ZERO}\n")


def test_a_shallow_clone_pushes_its_own_work_and_refuses_a_base_that_it_lacks(diverged, repo, tmp_path):
    diverged.git(
        "clone", "-q", "--depth=1", "--no-single-branch", "-b", "feature", f"file://{tmp_path}/origin.git", "../shallow"
    )
    clone = diverged.at(tmp_path / "shallow")
    clone.commit({"new.py": "new = 1\n"})
    shallow = open_repo(clone.root)
    assert [list(lines(shallow, change)) for change in pushed(clone, shallow, "origin", "feature")] == [["new.py"]]
    with pytest.raises(CrossreviewError, match="--unshallow"):
        scopes.branch(shallow, None)


def test_no_setting_attribute_or_odd_name_hides_a_line(project, repo):
    project.commit({"swapped.py": "old = 1\n"})
    names = ["Plan b/c.py", ':(top)"quo\tted".py', "日本語.py", "-rf.py", os.fsdecode(b"caf\xe9.py")]
    contents = {"nul.py": b"# \0\nhidden = 1\n", "cr.py": b"1\r+x\nhidden = 1\n", "latin.py": b"# \xe9\x0c\nhidden = 1"}
    project.stage(contents | dict.fromkeys([*names, "swapped.py"], "hidden = 1\n"))
    decoy = project.git("hash-object", "-w", "--stdin", input="old = 1\n")
    project.git("replace", project.git("rev-parse", ":swapped.py"), decoy)
    project.write({".git/info/attributes": "* -diff filter=spy\n"})
    for key in ("diff.external", "diff.spy.textconv", "core.fsmonitor"):
        project.git("config", key, "true")
    for key, value in {"color.ui": "always", "core.bigFileThreshold": "1", "diff.noprefix": "true"}.items():
        project.git("config", key, value)
    seen = lines(repo, scopes.staged(repo))
    assert len(seen) == 9 and "caf\\xe9.py" in seen
    assert all("+hidden = 1" in changed for changed in seen.values())


def test_links_and_submodules_are_lines_too(project, repo):
    commit = project.commit({"config.py": "a = 1\n", ".gitmodules": '[submodule "lib"]\npath = lib\nignore = all\n'})
    project.write({"config.py": None})
    (project.root / "config.py").symlink_to("/etc/passwd")
    project.git("add", "config.py")
    project.git("update-index", "--add", "--cacheinfo", f"160000,{commit},lib")
    assert lines(repo, scopes.staged(repo)) == {
        "config.py": ["-a = 1", "+/etc/passwd"],
        "lib": [f"+Subproject commit {commit}"],
    }


def test_a_hook_in_a_linked_worktree_harms_nothing(project, model, tmp_path):
    project.crossreview("install", "--hook", "pre-commit")
    project.git("worktree", "add", "-q", "-b", "side", tmp_path / "side")
    side, config = project.at(tmp_path / "side"), (project.root / ".git/config").read_bytes()
    side.stage({"deep/a.py": "side = 1\n"})
    side.at(side.root / "deep").git("commit", "-m", "Side")
    side.stage({"deep/a.py": "side = 2\n"})
    side.git("commit", "--amend", "--no-edit")
    assert side.git("ls-tree", "-r", "--name-only", "HEAD").split() == ["README.md", "deep/a.py"]
    assert (project.root / ".git/config").read_bytes() == config and project.git("status", "--short") == ""
    assert "+side = 1" in model.requests[0].prompt and "+side = 2" in model.requests[1].prompt


@pytest.mark.parametrize("verb", ["merge", "rebase"])
def test_dropping_upstreams_folder_for_our_file_of_that_name_is_reviewed(project, inline, model, verb):
    project.git("switch", "-qc", "feature")
    ours = project.commit({"auth": "#!/bin/sh\n"})
    inline.review("branch")
    project.git("switch", "-q", "main")
    project.commit({"auth/check.py": "check = 1\n"})
    parents = ["-p", "main"] if verb == "rebase" else ["-p", ours, "-p", "main"]
    project.git("switch", "-qC", "feature", project.git("commit-tree", "-m", "Resolved", *parents, f"{ours}^{{tree}}"))
    inline.review("branch")
    assert "-check = 1" in model.requests[-1].prompt


def test_keeping_a_file_that_the_other_side_deleted_is_part_of_the_merge(diverged, repo):
    diverged.git("switch", "-q", "main")
    diverged.commit({"shared.py": None})
    diverged.git("switch", "-q", "feature")
    diverged.run("git", "merge", "main")
    diverged.git("add", "shared.py")
    assert list(lines(repo, scopes.staged(repo))) == ["shared.py"]


def test_an_empty_nested_repository_does_not_stop_a_review_of_the_working_tree(project, repo):
    project.git("init", "-q", "nested")
    project.write({"a.py": "a = 1\n"})
    assert lines(repo, working_tree(repo, Settings())) == {"a.py": ["+a = 1"]}
