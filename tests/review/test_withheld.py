"""What any policy withholds reaches neither the prompt nor the view."""

import pytest

from crossreview_hooks.errors import UsageError
from tests.support.samples import fake_token, module
from tests.support.standin import finding, reply

POLICY = {".crossreview.yaml": "withhold: customers/\n"}
ROWS = module("private_row")


@pytest.fixture
def sent(inline, model):
    """Reviews a scope, and returns all that the reviewer could read."""

    def review(*arguments, **options):
        inline.review(*arguments, **options)
        request = model.requests[-1]
        hits = [*request.view.search("."), *request.view.search(".", side="before")]
        return request.prompt + "".join(hit.line for hit in hits)

    return review


def test_deleting_the_files_with_their_entry(project, sent):
    project.commit(POLICY | {"customers/list.py": ROWS})
    project.stage({".crossreview.yaml": None, "customers/list.py": None, "a.py": "a = 1\n"})
    assert "private_row" not in sent()


@pytest.mark.parametrize("where", ["main", "other"])
def test_an_entry_that_only_the_trunk_or_only_the_reviewed_branch_has(project, sent, where):
    project.git("branch", "other")
    project.git("branch", "third")
    project.git("switch", "-q", where)
    project.commit(POLICY)
    project.git("switch", "-q", "other")
    project.commit({"customers/list.py": ROWS, "a.py": "a = 1\n"})
    project.git("switch", "-q", "third")
    assert "private_row" not in sent("third..other")


def test_an_exception_in_one_policy_does_not_undo_another(project, sent):
    project.commit(POLICY)
    project.stage({".crossreview.yaml": "withhold: ['!customers/', '!*.py']\n", "customers/list.py": ROWS})
    assert "private_row" not in sent()


def test_a_forgotten_trunk_does_not_keep_a_folder_from_review(project, sent):
    project.commit(POLICY)
    project.git("branch", "master")
    project.commit({".crossreview.yaml": None})
    project.stage({"customers/list.py": ROWS})
    assert "private_row" in sent()


def test_under_a_trusted_policy_a_change_cannot_withhold_itself(project, sent):
    project.stage(POLICY | {"customers/list.py": ROWS})
    assert "private_row" in sent(settings={"policy_from": "main"})


def test_under_a_trusted_policy_a_change_can_add_private_data_with_its_entry(project, sent):
    project.stage(POLICY | {"customers/list.csv": ROWS, "customers/load.py": "loaded = 1\n", "open.csv": "public\n"})
    text = sent(settings={"policy_from": "main"})
    assert "private_row" not in text
    assert "loaded = 1" in text
    assert "public" in text


def test_under_a_trusted_policy_code_cannot_be_renamed_to_private_data(project, sent):
    project.commit({"guard.py": ROWS})
    project.stage(POLICY | {"guard.py": None, "customers/guard.csv": ROWS, "a.py": "a = 1\n"})
    assert "private_row" in sent(settings={"policy_from": "main"})


@pytest.mark.parametrize(
    "files",
    [
        {"customers/Dockerfile.db": ROWS},
        {"customers/rotate.log": f"#!/bin/sh\n{ROWS}"},
        {"customers/old.log": None, "customers/old.log/load.py": ROWS},
    ],
    ids=["a build file", "a script", "a folder"],
)
def test_under_a_trusted_policy_a_data_files_name_hides_no_program(project, sent, files):
    project.commit({"customers/old.log": "started\n"})
    project.stage(POLICY | files)
    assert "private_row" in sent(settings={"policy_from": "main"})


def test_under_a_trusted_policy_data_stays_withheld_as_it_leaves_its_folder(project, sent):
    project.commit({"customers/list.csv": ROWS})
    project.stage(POLICY | {"customers/list.csv": None, "list.csv": f"{ROWS}more\n"})
    assert "private_row" not in sent(settings={"policy_from": "main"})


def test_a_variable_adds_to_the_policy(project, sent, monkeypatch):
    monkeypatch.setenv("CROSSREVIEW_WITHHOLD", "*.dump")
    project.write(POLICY)
    project.stage({"customers/list.py": ROWS, "a.dump": ROWS, "a.py": "a = 1\n"})
    assert "private_row" not in sent()


@pytest.mark.parametrize(("old", "new"), [("customers/list.csv", "all [1].csv"), (".env", "env.old")])
def test_a_rename_that_is_not_into_code(project, sent, old, new):
    project.commit(POLICY | {old: ROWS})
    project.stage({old: None, new: ROWS, "a.py": "a = 1\n"})
    assert "private_row" not in sent()


def test_an_earlier_finding_does_not_quote_a_file_that_is_now_withheld(project, inline, model, sent):
    project.stage({"customers/list.py": ROWS, "a.py": "a = 1\n"})
    model.script(reply(finding("customers/list.py", "private_row_3 = 3")), reply())
    inline.review()
    project.stage(POLICY | {"a.py": "a = 2\n"})
    inline.lost_threads.add(model.requests[0].thread)
    assert "private_row" not in sent()


@pytest.mark.parametrize(
    "value", ["a/, b/", "a/ b/", "a.csv b.csv", "|\n  a/\n  b/", "\n  -a/", "'*.{csv,xlsx}'", "a\\b.csv", "'*.a,*.b'"]
)
def test_a_pattern_that_would_match_nothing_is_refused(project, inline, value):
    project.write({".crossreview.yaml": f"withhold: {value}\n"})
    with pytest.raises(UsageError, match="would match nothing"):
        inline.review()


def test_names_with_spaces_and_escapes_are_patterns(project, sent):
    project.write({".crossreview.yaml": "withhold: ['My Docs/', 'Q3 list.csv', '\\#notes', 'Shot *.py', 'A, Inc/']\n"})
    project.stage(
        {
            "My Docs/a.py": ROWS,
            "Q3 list.csv": ROWS,
            "#notes": ROWS,
            "Shot 1.py": ROWS,
            "A, Inc/a.py": ROWS,
            "a.py": "a = 1\n",
        }
    )
    assert "private_row" not in sent()


def test_a_plan_that_links_to_a_credential_file_and_the_git_directory(project, model):
    project.write({".env": ROWS, ".git/info/exclude": ".env\n"})
    (project.root / "PLAN.md").symlink_to(".env")
    assert project.crossreview("review").returncode == 2
    assert project.at(project.root / ".git").crossreview("review", "--worktree").returncode == 2
    assert model.requests == []


def test_a_secret_in_a_gates_guidance_is_masked(project, inline, model):
    project.commit({".crossreview.yaml": f"gates:\n  logic:\n    guidance: Staging takes {fake_token()}.\n"})
    project.stage({"cart.py": "def total(items):\n    if items:\n        return sum(items)\n"})
    inline.review()
    assert "Staging takes [MASKED:" in model.requests[0].prompt


@pytest.mark.parametrize(("old", "new"), [("customers/list.csv", "list.py"), (".envrc", "setup.sh")])
def test_a_rename_into_code_is_neither_sent_nor_passed(project, inline, sent, old, new):
    project.commit(POLICY | {old: ROWS})
    project.stage({old: None, new: ROWS + "run()\n", "a.py": "a = 1\n"})
    assert "private_row" not in sent()
    report = inline.review()
    assert report["verdict"] == "UNREVIEWED" and "`withhold`" in report["problems"][0]["remedy"]
    assert [file["path"] for file in report["files"] if file["status"] == "unreviewed"] == [new]

    project.stage({".crossreview.yaml": f"withhold: [customers/, {new}]\n"})
    assert inline.review()["verdict"] == "APPROVED"
