"""Everything that a push publishes is scanned, through a real hook."""

import json
import shlex
import subprocess

import pytest

from tests.privacy.fakes import token
from tests.support.pushes import SOMEONE_ELSE

pytestmark = pytest.mark.usefixtures("quick_codex")


@pytest.fixture
def hooked(project):
    """With `origin` up to date, a second remote that is empty, and the secret scan as the only reviewer."""
    project.add_remote()
    project.git("init", "-q", "--bare", project.root.parent / "public.git")
    project.git("remote", "add", "public", project.root.parent / "public.git")
    project.commit({".crossreview.yaml": "reviewer: none\n"})
    assert project.crossreview("install", "--hook", "pre-push").returncode == 0
    return project


def push(project, *arguments):
    return project.run("git", "push", *arguments)


def last_findings(project):
    return json.loads(project.crossreview("show", "--format", "json").output)["findings"]


def add_history(project, count, secret_every):
    """Some commits add a secret in a file of their own, and every other one of those is taken out again."""
    stream = ""
    for number in range(count):
        stream += "commit refs/heads/main\ncommitter T <t@example.invalid> 1700000000 +0000\ndata 4\nWork\n"
        stream += "from refs/heads/main^0\n" if number == 0 else ""
        stream += f"M 100644 inline count.txt\ndata <<END\n{number}\nEND\n"
        if number % secret_every == 0:
            stream += f"M 100644 inline conf/{number}.py\ndata <<END\nkey = '{token(number)}'\nEND\n"
        if number % (2 * secret_every) == 1:
            stream += f"D conf/{number - 1}.py\n"
    subprocess.run(["git", "fast-import", "--quiet"], input=stream.encode(), cwd=project.root, check=True)
    project.git("reset", "-q", "--hard")


def test_a_tags_message(hooked):
    hooked.git("tag", "-a", "inner", "-m", f"Deploy with {token()}")
    hooked.git("tag", "-a", "outer", "-m", "Release", "inner")
    hooked.git("tag", "-a", "clean", "-m", "Release")
    for tag in ("inner", "outer"):
        stopped = push(hooked, "origin", tag)
        assert stopped.returncode
        assert "(tag message):1" in stopped.output
        assert token() not in stopped.output
    assert push(hooked, "origin", "clean").returncode == 0


def test_an_authors_name(hooked):
    hooked.git("commit", "-q", "--allow-empty", "-m", "Work", f"--author={token()} <a@example.invalid>")
    stopped = push(hooked, "origin", "main")
    assert stopped.returncode and "(commit message)" in stopped.output
    assert token() not in stopped.output


def test_nobody_is_told_to_rewrite_someone_elses_commit(hooked):
    hooked.stage({"theirs.py": f"key = '{token()}'\n"})
    hooked.git(*SOMEONE_ELSE, "commit", "-qm", "Pulled from an address")
    stopped = push(hooked, "origin", "main")
    assert stopped.returncode and "someone else's" in stopped.output and "Rewrite" not in stopped.output
    hooked.commit({"ours.py": f"key = '{token('ours')}'\n"})
    assert "Rewrite the commit" in push(hooked, "origin", "main").output


def test_a_note(hooked):
    hooked.git("notes", "add", "-m", f"Deployed with {token()}")
    hooked.git("notes", "add", "--force", "-m", "Deployed")
    stopped = push(hooked, "origin", "refs/notes/commits")
    assert stopped.returncode
    assert "The note on commit" in stopped.output


def test_what_a_private_remote_has_is_new_to_a_public_one(hooked):
    filler = "".join(f"step_{number}()\n" for number in range(30))
    commit = hooked.commit({"a.py": f"{filler}key = '{token()}'\n"})
    hooked.commit({"a.py": None, "b.py": f"{filler}key = '{token()}'\n"})
    hooked.git("push", "-q", "--no-verify", "origin", "main")
    hooked.commit({"b.py": f"import os\n{filler}key = '{token()}'\n"})
    assert push(hooked, "public", "main").returncode
    (finding,) = last_findings(hooked)
    assert (finding["path"], finding["line"], finding["commit"], finding["anchor"]) == ("b.py", 32, commit, "found")
    assert push(hooked, "origin", "main").returncode == 0


def test_a_long_history_gives_one_finding_and_one_step_accepts_it(hooked):
    add_history(hooked, 1050, secret_every=35)  # more than one batch of commits
    stopped = push(hooked, "public", "main")
    assert stopped.returncode
    assert len(stopped.output.splitlines()) < 50
    (finding,) = last_findings(hooked)
    assert (finding["title"], len(finding["places"])) == ("30 secrets in the history", 30)
    assert "still hold 15" in finding["problem"]

    (step,) = [line for line in stopped.output.splitlines() if line.strip().startswith("crossreview dismiss")]
    assert hooked.crossreview(*shlex.split(step.replace("…", "All rotated"))[1:]).returncode == 0
    assert "All rotated" in hooked.crossreview("log", "--dismissals").output

    hooked.commit({"new.py": f"key = '{token('new')}'\n"})
    assert push(hooked, "public", "main").returncode
    assert [finding["path"] for finding in last_findings(hooked)] == ["new.py"]
    hooked.git("reset", "-q", "--hard", "HEAD~")
    assert push(hooked, "public", "main").returncode == 0


def test_a_recent_secret_is_not_buried_in_the_old_ones(hooked):
    add_history(hooked, 100, secret_every=20)
    hooked.commit({"new.py": f"key = '{token('new')}'\n"})
    assert push(hooked, "public", "main").returncode
    history, recent = last_findings(hooked)
    assert (history["title"], recent["path"]) == ("5 secrets in the history", "new.py")
    hooked.crossreview("dismiss", history["id"], "--reason", "All rotated")
    assert push(hooked, "public", "main").returncode


def test_a_shared_dismissal_cannot_accept_commits_that_are_yet_to_come(hooked):
    shared = "abc123:\n  reason: All of it\n  history: HEAD\n"
    hooked.commit({".crossreview-dismissed.yaml": shared, "a.py": f"key = '{token()}'\n"})
    assert push(hooked, "origin", "main").returncode
