"""`review` and `gates` take a commit, a range, a ctx and paths, as git does."""

import json
import shlex

import pytest

from tests.support.samples import FIXED, FLAWED, injection, module, open_findings, statuses
from tests.support.standin import reply

pytestmark = pytest.mark.usefixtures("quick_codex", "no_related_code")
OUTSIDE = "outside the paths that were given"


@pytest.fixture
def chosen(cli):
    """The files that `gates` would send."""

    def run(*words):
        files = json.loads(cli("gates", "--format", "json", *words).out)["files"]
        return sorted(file["path"] for file in files if file["status"] == "selected")

    return run


@pytest.fixture
def history(project):
    """On `work`: a.py, tagged v1; then src/b.py, src/deep/c.py and src/d.js."""
    project.git("switch", "-qc", "work")
    project.commit({"a.py": module("a")}, "Add the first")
    project.git("tag", "-am", "One", "v1")
    project.commit({"src/b.py": module("b"), "src/deep/c.py": module("c"), "src/d.js": "go()\n"})


SRC = ["src/b.py", "src/d.js", "src/deep/c.py"]


def test_commits_and_ranges_are_spelt_as_for_git(project, history, chosen):
    for word in ("HEAD", "@", "HEAD^!", "HEAD^-", "v1..", "v1..work", project.git("rev-parse", "--short", "HEAD")):
        assert chosen(word) == SRC, word
    for word in ("v1", "v1^!", "HEAD~", "main..v1", "HEAD@{1}"):
        assert chosen(word) == ["a.py"], word
    assert chosen(":/Add the first", "--") == chosen(":/Add the first") == ["a.py"]
    assert chosen(":/src") == SRC
    project.git("switch", "-q", "main")
    project.commit({"later.py": module("later")})
    assert chosen("main...work") == chosen("main..work") == chosen("..work") == ["a.py", *SRC]


def test_a_root_commit_and_a_merge(project, history, chosen):
    project.git("switch", "-q", "--orphan", "new")
    project.commit({"root.py": module("root")})
    assert chosen("HEAD") == chosen("HEAD^!") == ["root.py"]

    project.git("switch", "-q", "main")
    project.commit({"later.py": module("later")})
    project.git("merge", "--no-commit", "work")
    project.commit({"slipped_in.py": module("slipped")})
    assert chosen("HEAD") == sorted(["a.py", "slipped_in.py", *SRC])
    assert chosen("HEAD^!") == ["slipped_in.py"]
    assert chosen("HEAD^-2") == ["later.py", "slipped_in.py"]


def test_a_branchs_name_is_its_last_commit_and_says_so(history, cli, chosen):
    assert chosen("work") == SRC
    assert (
        "only the last commit of work. For all of the branch: crossreview review --branch" in cli("gates", "work").err
    )


def test_paths_are_relative_to_the_directory_and_may_be_globs(project, history, chosen, monkeypatch):
    assert chosen("HEAD", "--", "src/b.py") == chosen("HEAD", "src/b.py") == chosen("src/b.py") == ["src/b.py"]
    assert chosen("--branch", "*.py") == ["a.py", "src/b.py", "src/deep/c.py"]
    assert chosen("--branch", ":!src") == chosen(project.root / "a.py") == ["a.py"]
    monkeypatch.chdir(project.root / "src")
    assert chosen(".") == SRC
    assert chosen("--", "*.py") == ["src/b.py", "src/deep/c.py"]
    assert chosen("../a.py", "deep/") == chosen(":/a.py", "deep") == ["a.py", "src/deep/c.py"]


def test_deleted_renamed_and_oddly_named_files_can_be_named(project, history, chosen):
    project.git("mv", "a.py", "moved.py")
    project.stage({"src/b.py": None, "-x é.py": module("x"), "[id].py": module("id"), "1..2.py": module("dots")})
    assert (chosen("a.py"), chosen("src/b.py")) == (["moved.py"], ["src/b.py"])
    assert chosen("1..2.py", "[id].py") == ["1..2.py", "[id].py"]
    assert chosen("--", "-x é.py") == ["-x é.py"]


def test_paths_alone_find_the_change_that_holds_them(project, history, cli):
    project.stage({"staged.py": module("staged")})
    project.write({"loose.py": module("loose")})

    def scope(*paths):
        return json.loads(cli("gates", "--format", "json", *paths).out)["scope"]

    assert [scope("staged.py"), scope("loose.py"), scope("a.py")] == ["staged", "worktree", "branch"]
    assert scope("staged.py", "loose.py") == "worktree"
    assert "No changed file matches" in cli("gates", "README.md").err


def test_a_ctx_is_named_by_a_word(project, history, cli, chosen):
    for name in ("shop", "work", "v1", "src"):
        cli("ctx", "create", name)
        cli("ctx", "branch", name, "work")
    assert chosen("shop") == chosen("work") == chosen("src", "--") == ["a.py", *SRC]
    assert chosen("shop", "a.py") == chosen("--ctx", "shop", "a.py") == ["a.py"]
    assert "both a ctx and a commit" in cli("review", "v1", code=2).err
    assert "both a ctx and a path" in cli("review", "src", code=2).err


def test_an_ambiguous_or_unknown_word_is_an_error(project, model, history, cli, chosen):
    project.git("branch", "src", "v1")
    project.git("branch", "v1", "HEAD")
    complaints = {
        "src": "both a revision and a path. Write `src --` or `-- src`",
        "v1": "both a tag and a branch",
        "HAED": "`HAED` is not a commit, a range, a ctx or a path",
        "a.py --": "`a.py` is not a commit, a range or a ctx",
        "main..nope": "`nope` is not a commit",
        "HEAD -- src/typo.py": "`src/typo.py` is not",
        "HEAD '*.rs'": "`*.rs` is not",
        "main work": "write A..B",
        "main work --": "write A..B",
        "--staged HEAD": "give one scope",
        "-- ..": "outside repository",
        "-- a.py --chain": "Options go before `--`",
        "@{u}": "no upstream",
        "@{u}..": "no upstream",
        "''": "empty",
    }
    for words, complaint in complaints.items():
        assert complaint in cli("review", *shlex.split(words), code=2).err, words
    assert (chosen("src", "--"), chosen("--", "src"), chosen("--branch", "src")) == (["a.py"], SRC, SRC)
    assert "Nothing would be sent" not in cli("review", "--show-prompt", "--focus", "--", "HEAD").err
    assert not model.requests


@pytest.mark.related_code
def test_files_outside_the_paths_are_skipped_and_reviewed_later(project, model, inline_commands):
    project.add_remote()
    project.crossreview("install", "--hook", "pre-push")
    project.commit({"a.py": module("a"), "refunds.py": FLAWED})
    narrow = project.review("HEAD", "a.py")
    assert (narrow["verdict"], statuses(narrow)) == ("APPROVED", {"a.py": "reviewed", "refunds.py": "skipped"})
    assert narrow["files"][1]["reason"] == OUTSIDE and "DELETE FROM" not in model.requests[0].text
    assert narrow["gates"][0]["reason"].endswith("within the paths")

    model.script(reply(injection()))
    assert project.run("git", "push").returncode == 1
    assert "DELETE FROM" in model.requests[1].prompt and "a_7" not in model.requests[1].prompt

    # The finding is none of a narrowed review's business, so that review cannot close it.
    model.script(reply())
    project.commit({"a.py": module("a", 31)})
    again = project.review("--push", "a.py")
    assert (again["verdict"], model.requests[2].earlier) == ("APPROVED", [])
    assert [found["why_not_blocking"] for found in open_findings(again)] == [OUTSIDE]
    model.script(reply(earlier="open"))
    assert project.run("git", "push").returncode == 1


def test_a_narrowed_review_costs_no_second_reading_of_the_rest(project, inline_commands, model):
    project.stage({"a.py": module("a"), "b.py": module("b")})
    project.review()
    assert statuses(project.review("a.py")) == {"a.py": "reused", "b.py": "skipped"}
    project.stage({"a.py": module("a", 31)})
    project.review("a.py")
    assert (project.review()["replayed"], len(model.requests)) == (True, 2)


def test_what_was_dropped_or_not_held_against_the_plan_is_not_passed_over(project, inline_commands, model):
    project.commit({"PLAN.md": "# Plan\n\n1. Add a and b.\n"})
    project.stage({"a.py": module("a"), "b.py": module("b")})
    project.review("--plan", "PLAN.md", "a.py")
    project.review("--plan", "PLAN.md")
    assert sum("plan-steps" in request.gates for request in model.requests) == 2

    project.stage({"c.py": module("c")})
    project.review("--staged")
    project.stage({"b.py": None})
    model.requests.clear()
    project.review("--staged", "a.py")
    project.review("--staged")
    assert any("-b_7" in request.prompt for request in model.requests)


def test_the_printed_command_continues_the_same_review(project, inline_commands, model):
    project.commit({"refunds.py": FLAWED, "other.py": module("other")})
    model.script(reply(injection()), reply())
    first = project.review("HEAD", "--reviewer", "codex", "refunds.py")
    assert first["command"].endswith("..HEAD ./refunds.py --reviewer codex")
    project.commit({"refunds.py": FIXED})
    second = project.json(*shlex.split(first["command"])[1:], "--respond", "Fixed.")
    assert (second["verdict"], second["round"], statuses(second)["other.py"]) == ("APPROVED", 2, "skipped")
