"""A withheld file stays withheld after a commit has moved or copied it."""

import pytest

from crossreview_hooks.change import scopes
from crossreview_hooks.config.load import load_settings
from crossreview_hooks.privacy import moved
from crossreview_hooks.view.tools import Toolbox
from crossreview_hooks.view.view import view_of
from tests.support.pushes import clone_of
from tests.support.samples import fake_token

BODY = "".join(f"confidential_{number} = {number}\n" for number in range(9))
POLICY = {".crossreview.yaml": "withhold: customers/\n"}


def move(project, old, new):
    project.git("mv", old, new)
    project.git("commit", "-qm", "Move")


@pytest.fixture
def is_shown(project, repo):
    """Whether any read tool gives the file or its name away."""

    def is_shown(path):
        change = scopes.staged(repo)
        view = view_of(repo, change, moved.with_all_withheld(repo, change, load_settings(repo)))
        tools = Toolbox(view, lambda _: None)
        answers = [tools.use("read", {"path": path}).text, tools.use("search", {"pattern": "confidential"}).text]
        return any("confidential_" in answer for answer in answers) or path in view.paths()

    return is_shown


def test_a_published_move_is_followed_in_a_new_clone(project, tmp_path):
    project.commit(
        POLICY | {"customers/a.json": BODY, "customers/rates.py": "def rate_for(x):\n    return 'confidential'\n"}
    )
    move(project, "customers", "clients")
    project.git("clone", "-q", project.add_remote(), tmp_path / "clone")
    clone = project.at(tmp_path / "clone")
    clone.stage({"clients/a.json": BODY + "more\n", "pay.py": "from clients.rates import rate_for\nrate_for(1)\n"})
    prompt = clone.crossreview("review", "--staged", "--show-prompt").stdout
    assert "+rate_for(1)" in prompt
    assert "confidential" not in prompt and "a.json" not in prompt


@pytest.mark.parametrize("left_out", ["blob:none", "tree:0", "tree:1"])
@pytest.mark.parametrize(("policy", "name"), [(POLICY, "customers/a.json"), ({}, "deploy/.env")], ids=["listed", "env"])
def test_a_partial_clone_downloads_the_history_of_a_move_in_batches(project, tmp_path, left_out, policy, name):
    project.commit(policy | {name: BODY})
    move(project, name, "a.csv")
    for number in range(8):
        project.commit({"shop/cart.py": f"total = {number}\n"})
    clone = clone_of(project, project.add_remote(), f"--filter={left_out}")
    clone.stage({"a.csv": BODY + "more\n", "pay.py": "paid = 1\n"})
    trace = tmp_path / "trace"
    prompt = clone.crossreview("review", "--staged", "--show-prompt", env={"GIT_TRACE": str(trace)}).stdout
    assert "+paid = 1" in prompt and "confidential" not in prompt
    assert trace.read_text().count("built-in: git fetch") <= 3


def test_nothing_is_sent_or_remembered_while_the_history_cannot_be_downloaded(project, model, tmp_path):
    project.commit({".env": BODY})
    move(project, ".env", "a.csv")
    clone = clone_of(project, project.add_remote(), "--filter=tree:0")
    clone.stage({"a.csv": BODY + "more\n", "pay.py": "paid = 1\n"})
    (tmp_path / "origin.git").rename(tmp_path / "away.git")
    result = clone.crossreview("hook", "pre-commit")
    assert (result.returncode, model.requests) == (3, []), result.output
    assert "origin.git" in result.output and "CROSSREVIEW_SKIP" in result.output
    assert clone.crossreview("hook", "pre-commit", env={"CROSSREVIEW_SKIP": "offline"}).returncode == 0
    assert clone.crossreview("status").returncode == 0
    preview = clone.crossreview("review", "--staged", "--show-prompt")
    assert (preview.returncode, preview.stdout, "could not be read" in preview.stderr) == (3, "", True)

    (tmp_path / "away.git").rename(tmp_path / "origin.git")
    prompt = clone.crossreview("review", "--staged", "--show-prompt").stdout
    assert "+paid = 1" in prompt and "confidential" not in prompt


@pytest.mark.parametrize("lenient", [{"CROSSREVIEW_ON_ERROR": "warn"}, {"CROSSREVIEW_WAIT_ON": "main"}])
def test_a_history_that_cannot_be_downloaded_lets_no_secret_and_no_review_out(project, model, tmp_path, lenient):
    project.commit({".env": BODY})
    move(project, ".env", "a.csv")
    clone = clone_of(project, project.add_remote(), "--filter=tree:0")
    clone.git("clone", "-q", "--bare", project.root, tmp_path / "fork.git")
    clone.git("remote", "add", "fork", tmp_path / "fork.git")
    clone.crossreview("install", "--hook", "pre-push")
    clone.commit({"a.csv": BODY + "more\n", "pay.py": "paid = 1\n"})
    (tmp_path / "origin.git").rename(tmp_path / "away.git")
    push = ("git", "push", "fork", "HEAD:refs/heads/topic")
    assert "could not be read" in clone.run(*push, env=lenient).output
    clone.crossreview("status", "--wait")
    assert model.requests == []

    clone.commit({"settings.py": f'TOKEN = "{fake_token()}"\n'})
    stopped = clone.run(*push, env=lenient)
    assert (stopped.returncode, "settings.py:1" in stopped.output) == (1, True), stopped.output


def test_a_forks_clone_downloads_in_a_batch_from_the_remote_that_has_the_history(project, tmp_path):
    clone = clone_of(project, project.add_remote(), "--filter=tree:0")
    for number in range(8):
        project.commit({"shop/cart.py": f"total = {number}\n"})
    project.git("config", "uploadpack.allowFilter", "true")
    clone.git("remote", "add", "upstream", project.root.as_uri())
    clone.git("fetch", "-q", "--filter=tree:0", "upstream")
    clone.git("switch", "-qc", "work", "upstream/main")
    clone.stage({"pay.py": "paid = 1\n"})
    trace = tmp_path / "trace"
    assert clone.crossreview("gates", "--staged", env={"GIT_TRACE": str(trace)}).returncode == 0
    assert trace.read_text().count("built-in: git fetch") <= 3


def test_a_graft_hides_no_move(project, is_shown):
    project.commit(POLICY | {"customers/a.json": BODY})
    move(project, "customers", "clients")
    project.write({".git/info/grafts": project.commit({"cart.py": "total = 0\n"}) + "\n"})
    assert not is_shown("clients/a.json")


def test_each_further_move_is_followed_and_no_commit_is_read_twice(project, is_shown, monkeypatch):
    project.commit(POLICY | {"customers/a.json": BODY})
    move(project, "customers", "clients")
    assert not is_shown("clients/a.json")

    read = []
    real = moved.edits_by_commit
    monkeypatch.setattr(moved, "edits_by_commit", lambda repo, commits: read.extend(commits) or real(repo, commits))
    move(project, "clients", "people")
    move(project, "people/a.json", "b.json")
    assert not is_shown("b.json") and not is_shown("b.json")
    assert len(read) == 2


def test_a_move_from_before_the_pattern_was_written_is_not_followed(project, is_shown):
    project.commit({"customers/a.json": BODY})
    move(project, "customers", "clients")
    project.commit(POLICY)
    assert is_shown("clients/a.json")


def test_a_move_on_a_branch_that_lacked_the_pattern_is_followed_through_the_merge(project, is_shown):
    project.commit({"customers/a.json": BODY})
    project.git("switch", "-qc", "tidy")
    move(project, "customers", "clients")
    project.git("switch", "-q", "main")
    project.commit(POLICY)
    project.git("merge", "-q", "--no-commit", "tidy")
    assert not is_shown("clients/a.json")
    project.git("commit", "-qm", "Merge")
    assert not is_shown("clients/a.json")


@pytest.mark.parametrize(("name", "shown"), [("settings.txt", False), (".env.example", True), ("settings.py", True)])
def test_a_credential_file_is_followed_unless_it_becomes_a_template_or_a_program(project, is_shown, name, shown):
    project.commit({".env": BODY})
    move(project, ".env", name)
    assert is_shown(name) == shown


def test_a_moved_program_is_unreviewed_until_the_policy_says_what_it_is(project):
    project.commit(POLICY | {"customers/rates.py": BODY})
    move(project, "customers/rates.py", "rates.py")
    project.stage({"rates.py": BODY + "more = 1\n"})
    assert project.review("--staged")["verdict"] == "UNREVIEWED"

    project.write({".crossreview.yaml": "withhold: [customers/, rates.py]\n"})
    assert project.crossreview("review", "--staged").returncode == 0
    project.write({".crossreview.yaml": "withhold: [customers/, '!rates.py']\n"})
    assert "+more = 1" in project.crossreview("review", "--staged", "--show-prompt").stdout


@pytest.mark.parametrize(
    ("name", "opening", "mode", "verdict"),
    [
        (".github/workflows/ci.yml", "", 0o644, "UNREVIEWED"),
        ("package.json", "", 0o644, "UNREVIEWED"),
        ("AGENTS.md", "", 0o644, "UNREVIEWED"),
        ("bin/release", "#!/bin/sh\n", 0o644, "UNREVIEWED"),
        ("bin/release", "", 0o755, "UNREVIEWED"),
        ("clients/a.csv", "", 0o644, "SKIPPED"),
        (".env.example", "", 0o644, "SKIPPED"),
    ],
)
def test_whatever_is_run_counts_as_a_program(project, name, opening, mode, verdict):
    project.commit(POLICY | {"customers/a.txt": BODY})
    project.commit({"customers/a.txt": None, name: BODY})
    project.write({name: opening + BODY + "more\n"})
    (project.root / name).chmod(mode)
    project.git("add", name)
    assert project.review("--staged")["verdict"] == verdict


def test_a_detour_through_a_credential_files_name_does_not_pass_an_edit(project):
    project.commit({"auth.yaml": BODY})
    project.git("switch", "-qc", "work")
    move(project, "auth.yaml", "auth.env")
    project.commit({"auth.env": None, "auth.yaml": BODY + "admin: anyone\n"})
    assert project.review("--range", "main..work", "--policy-from", "main")["verdict"] == "UNREVIEWED"


@pytest.mark.parametrize("is_committed", [False, True])
@pytest.mark.parametrize(("old", "new"), [("customers/__init__.py", "shop/__init__.py"), (".env", "app.yaml")])
def test_an_empty_file_hides_no_other_that_git_pairs_with_it(project, is_shown, old, new, is_committed):
    project.commit(POLICY | {old: ""})
    project.stage({old: None, new: ""})
    if is_committed:
        project.git("commit", "-qm", "Tidy")
        project.stage({new: BODY})
    assert is_shown(new)


@pytest.mark.parametrize("is_committed", [False, True])
def test_the_advisor_is_not_given_a_moved_file(project, is_committed):
    project.commit(POLICY | {"customers/a.json": BODY})
    project.git("mv", "customers", "clients")
    if is_committed:
        project.git("commit", "-qm", "Move")
    assert "is withheld" in project.crossreview("ask", "Is this sound?", "--file", "clients/a.json").stderr


def test_a_copy_is_withheld_from_when_it_is_staged_and_through_later_edits(project, is_shown):
    project.commit(POLICY | {"customers/a.csv": BODY})
    project.stage({"clients/a.csv": BODY})
    assert not is_shown("clients/a.csv")
    project.commit({"clients/a.csv": BODY})
    project.commit({"clients/a.csv": BODY + "more\n"})
    project.commit({"b.csv": BODY + "more\n"})
    assert not is_shown("clients/a.csv") and not is_shown("b.csv")


def test_a_move_whose_deletion_was_committed_first_is_followed(project, is_shown):
    project.commit(POLICY | {"customers/a.csv": BODY})
    project.commit({"customers/a.csv": None})
    project.stage({"clients/a.csv": BODY})
    assert not is_shown("clients/a.csv")
    project.commit({"clients/a.csv": BODY})
    assert not is_shown("clients/a.csv")


def test_a_copy_does_not_get_a_program_past_the_review(project, inline):
    project.commit(POLICY | {"customers/a.txt": BODY, ".env": "other\n" + BODY})
    project.stage({"a.py": BODY, "b.py": "other\n" + BODY})
    assert [file["status"] for file in inline.review()["files"]] == ["unreviewed", "unreviewed"]


@pytest.mark.parametrize("together", [False, True])
def test_the_template_that_a_withheld_file_was_copied_from_is_shown(project, is_shown, together):
    project.commit(POLICY)
    project.stage({".env.example": BODY})
    if not together:
        project.git("commit", "-qm", "Template")
    project.stage({".env": BODY, "customers/.env": BODY})
    assert is_shown(".env.example")
    project.git("commit", "-qm", "Copies")
    assert is_shown(".env.example")


def test_content_that_is_no_secret_makes_no_copy(project, is_shown):
    project.commit(POLICY | {"shop/a.json": BODY, "customers/b.json": "{}\n"})
    project.commit({"customers/a.json": BODY})
    project.stage({"c.json": BODY, "d.json": "{}\n", "e.pem": "other\n", "e.py": "other\n"})
    assert all(map(is_shown, ["shop/a.json", "c.json", "d.json", "e.py"]))
