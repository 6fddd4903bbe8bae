import os
import shutil
import sys
import time

from crossreview_hooks.change.git import Repo
from crossreview_hooks.change.snapshot_pool import free_slot
from crossreview_hooks.locks import is_locked


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_reviews_take_the_lowest_free_slot(repo):
    with free_slot(repo) as first, free_slot(repo) as second:
        assert (first.path.name[-2:], second.path.name[-2:]) == ("-0", "-1")
    with free_slot(repo) as again:
        assert again.path == first.path
    assert not is_locked(first.path / "lock")


def test_the_slots_of_a_repository_that_is_gone_are_removed_once_free(project, repo, tmp_path):
    project.git("init", "-q", tmp_path / "other")
    with free_slot(Repo(tmp_path / "other")) as other:
        shutil.rmtree(tmp_path / "other")
        with free_slot(repo) as ours:
            pass
        assert other.path.exists()
    with free_slot(repo):
        pass
    assert list(ours.path.parent.iterdir()) == [ours.path]
    eventually(lambda: not any((ours.path.parents[1] / "trash").iterdir()))


def test_a_slot_unused_for_a_month_is_removed(repo):
    with free_slot(repo), free_slot(repo) as second:
        pass
    os.utime(second.path / "lock", (0, 0))
    with free_slot(repo) as first:
        pass
    assert (first.path.exists(), second.path.exists()) == (True, False)


def test_git_keeps_the_slot_of_a_killed_review_until_it_has_finished(project, repo, tmp_path):
    slow, started, go = tmp_path / "slow/git", tmp_path / "started", tmp_path / "go"
    slow.parent.mkdir()
    wait = f"touch {started}; for _ in $(seq 400); do [ -e {go} ] || sleep 0.05; done"
    slow.write_text(f'#!/bin/sh\ncase "$*" in *checkout-index*) {wait};; esac\nexec {shutil.which("git")} "$@"\n')
    slow.chmod(0o755)
    script = """if True:
        from crossreview_hooks.change import git, snapshot, snapshot_pool
        repo = git.Repo()
        with snapshot_pool.free_slot(repo) as slot:
            checkout = snapshot.Checkout(repo, slot)
            checkout.prepare()
            checkout.apply(snapshot.tree_edits(repo, None, "HEAD"), replace_all=True)
    """
    with project.start(sys.executable, "-c", script, env={"PATH": f"{slow.parent}:{project.env['PATH']}"}) as review:
        eventually(started.exists)
        review.kill()
    with free_slot(repo) as slot:
        assert slot.path.name.endswith("-1")
    go.touch()
    eventually(lambda: not is_locked(slot.path.with_name(slot.path.name[:-1] + "0") / "lock"))
