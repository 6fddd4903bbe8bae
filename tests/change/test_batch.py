"""The git processes that stay open must answer as a fresh one would, whatever happened since the last question."""

import gc
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from crossreview_hooks.change.diff import changed_files
from crossreview_hooks.change.history import shallow_ends
from crossreview_hooks.change.listing import files_at
from crossreview_hooks.change.objects import blob_at, read_blobs, read_file, read_object, sizes, write_blob, write_blobs
from crossreview_hooks.change.refs import resolve
from crossreview_hooks.change.repo import open_repo
from crossreview_hooks.errors import GitError, UsageError

needs_proc = pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="it lists processes through /proc")


def stored(repo, *contents):
    return dict(zip(write_blobs(repo, contents), contents, strict=True))


def readers_in(folder):
    """The ids of the `cat-file` processes that run there."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "cwd").readlink() == folder and b"cat-file" in (process / "cmdline").read_bytes():
                found.append(int(process.name))
        except OSError:  # it has ended, or is someone else's
            continue
    return found


def test_what_was_listed_for_a_name_is_not_kept_when_the_name_moves(project, repo):
    start = project.git("rev-parse", "HEAD")
    assert [file.path for file in files_at(repo, "HEAD")] == ["README.md"]
    assert changed_files(repo, start, "HEAD") == ()

    project.commit({"cart.py": "total = 0\n"})
    assert [file.path for file in files_at(repo, "HEAD")] == ["README.md", "cart.py"]
    assert [file.path for file in changed_files(repo, start, "HEAD")] == ["cart.py"]


def test_a_folder_that_is_gone_is_an_error_and_not_the_current_repository(project, repo):
    """The publisher relies on this when a worktree is removed just as git is started in it."""
    with pytest.raises(UsageError, match="removed"):
        open_repo(project.root.parent / "removed")


def test_a_current_folder_that_is_gone_is_named_as_the_cause(project):
    result = project.run("sh", "-c", "mkdir gone && cd gone && rmdir ../gone && exec crossreview status")
    assert (result.returncode, "current folder has been deleted" in result.stderr) == (2, True), result.output


def test_a_git_that_cannot_start_fails_as_any_git_does(project, repo):
    with pytest.raises(GitError, match=r"git could not start: .*No such file"):
        repo.git("version", env={"PATH": str(project.home)})


def test_what_is_committed_moved_or_repacked_later_is_seen(project, repo):
    assert resolve(repo, "topic") == [None]
    assert read_file(repo, "HEAD", "README.md") == b"# Shop\n"

    project.git("switch", "-c", "topic")
    first = project.commit({"README.md": "# Store\n"})
    assert resolve(repo, "HEAD", "topic") == [first, first]

    second = project.commit({"README.md": "# Market\n"})
    project.git("gc", "--quiet", "--prune=now")
    assert resolve(repo, "HEAD", "topic") == [second, second]
    assert read_file(repo, "HEAD", "README.md") == b"# Market\n"

    project.git("switch", "main")
    project.git("branch", "-D", "topic")
    assert resolve(repo, "topic") == [None]


def test_an_object_that_was_missing_is_found_once_it_is_written(project, repo):
    blob = project.git("hash-object", "--stdin", input="late")
    assert sizes(repo, [blob]) == {}
    with pytest.raises(GitError, match="is missing"):
        read_object(repo, blob)

    write_blob(repo, b"late")
    assert sizes(repo, [blob]) == {blob: 4}
    assert read_object(repo, blob) == b"late"


def test_a_question_may_be_asked_in_the_middle_of_another(repo):
    blobs = stored(repo, b"one", b"two\n", b"")
    for blob, content in read_blobs(repo, blobs):
        assert content == blobs[blob]
        assert dict(read_blobs(repo, blobs)) == blobs


def test_each_thread_gets_its_own_answers(repo):
    blobs = stored(repo, *(b"%d" % number * 20_000 for number in range(8)))
    wanted = list(blobs) * 10
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda blob: read_object(repo, blob), wanted))
    assert answers == [blobs[blob] for blob in wanted]


def test_answers_left_unread_do_not_reach_the_next_question(repo):
    first, second, third = stored(repo, b"a" * 200_000, b"b" * 200_000, b"c")
    abandoned = read_blobs(repo, [first, second])
    next(abandoned)
    abandoned.close()
    assert dict(read_blobs(repo, [first, second], limit=2)) == {first: b"aa", second: b"bb"}
    assert read_object(repo, third) == b"c"


def test_more_questions_and_warnings_than_a_pipe_holds(project, repo):
    project.git("tag", "main")  # git warns each time that the name is ambiguous
    head = project.git("rev-parse", "HEAD")
    assert resolve(repo, *["main"] * 20_000) == [head] * 20_000


def test_a_question_that_ends_git_does_not_spoil_the_next(project, repo):
    with pytest.raises(GitError, match="no upstream"):
        resolve(repo, "HEAD", "@{upstream}")
    assert resolve(repo, "HEAD") == [project.git("rev-parse", "HEAD")]


@needs_proc
def test_a_process_that_was_killed_is_replaced(repo):
    assert read_file(repo, "HEAD", "README.md") == b"# Shop\n"
    (reader,) = readers_in(repo.root)
    os.kill(reader, signal.SIGKILL)
    os.waitid(os.P_PID, reader, os.WEXITED | os.WNOWAIT)
    assert read_file(repo, "HEAD", "README.md") == b"# Shop\n"


@needs_proc
def test_one_process_serves_many_questions_and_ends_with_the_repository(project, repo):
    opened = open_repo()
    for _ in range(5):
        resolve(opened, "HEAD")
    assert len(readers_in(repo.root)) == 1

    del opened
    gc.collect()
    assert readers_in(repo.root) == []


@needs_proc
def test_many_open_repositories_keep_few_processes(project, repo):
    opened = [open_repo() for _ in range(12)]
    answers = {read_file(one, "HEAD", "README.md") for one in opened * 2}
    assert answers == {b"# Shop\n"}
    assert len(readers_in(repo.root)) <= 4


def test_a_partial_clone_that_borrows_its_objects_downloads_no_commit_that_it_is_asked_about(project, repo, tmp_path):
    remote = project.add_remote()
    project.git("-C", remote, "config", "uploadpack.allowFilter", "true")
    project.git("clone", "-q", "--bare", f"file://{remote}", tmp_path / "cache.git")
    options = ("--filter=blob:none", "--reference", tmp_path / "cache.git")
    project.git("clone", "-q", *options, f"file://{remote}", tmp_path / "clone")
    theirs = project.commit({"theirs.py": "x = 1\n"})
    project.git("push", "-q")
    assert resolve(open_repo(tmp_path / "clone"), f"{theirs}^{{commit}}") == [None]


def test_a_clone_stops_being_shallow_while_it_is_open(project, repo, tmp_path):
    project.commit({"a.py": "x = 1\n"})
    project.git("clone", "-q", "--depth=1", f"file://{project.root}", tmp_path / "clone")
    clone = open_repo(tmp_path / "clone")
    assert len(shallow_ends(clone)) == 1
    project.at(clone.root).git("fetch", "-q", "--unshallow")
    assert shallow_ends(clone) == set()


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_a_path_is_found_whatever_its_name(project, repo, tmp_path, object_format):
    project.git("init", "-q", f"--object-format={object_format}", tmp_path / "other")
    other = project.at(tmp_path / "other")
    names = ["a b/c d.py", "line\nbreak", "-dash", ":colon", "é/ü.py", "a b.py"]
    other.commit({name: name for name in names})

    opened = open_repo(other.root)
    assert [read_file(opened, "HEAD", name) for name in names] == [name.encode() for name in names]
    for not_a_file in ("a b", "a b.py/x", "a b/../-dash", "absent", ""):
        assert blob_at(opened, "HEAD", not_a_file) is None
