"""Branches that are built on branches: their bases, their pull requests, and what restacking costs."""

import json

import pytest

from crossreview_hooks.config.load import load_settings
from crossreview_hooks.ctx.bases import branch_change
from tests.ctx.driving import child
from tests.support.samples import FLAWED, injection, module
from tests.support.standin import reply

pytestmark = pytest.mark.usefixtures("no_related_code")


@pytest.fixture
def stack(project):
    """main, then `lower`, then `upper`, which is checked out."""
    project.add_remote()
    for name in ("lower", "upper"):
        project.git("switch", "-qc", name)
        project.commit({f"{name}.py": module(name)}, f"Add {name}")
    project.commit({"more.py": module("more")}, "Add more")
    return project


@pytest.fixture
def label(repo):
    return lambda name=None, **flags: branch_change(repo, load_settings(repo, **flags), name).label


@pytest.fixture
def ship(cli):
    def run(*args):
        report = json.loads(cli("ship", *args, "--reviewer", "none", "--format", "json").out)
        return report["ship"]["pull_request"] | {"base": report["ship"]["base"], "notices": " ".join(report["notices"])}

    return run


def amend_lower(project):
    project.git("switch", "-q", "lower")
    project.stage({"lower.py": module("lower") + "amended = 1\n"})
    project.git("commit", "-q", "--amend", "--no-edit")
    project.git("switch", "-q", "upper")


def land_lower(project, *how):
    project.git("switch", "-q", "main")
    project.commit({"other.py": "other = 1\n"})
    project.git("merge", "--no-commit", *how, "lower")
    project.git("commit", "-qm", "Land lower")
    project.commit({"lower.py": module("lower") + "later = 1\n"})
    project.git("push", "-q", "--no-verify", "origin", "main")
    project.git("switch", "-q", "upper")


def test_every_command_has_the_same_base_and_says_so(stack, cli, ship):
    stack.git("push", "-q", "origin", "lower")
    stack.write({".crossreview.yaml": "reviewer: none\n", child("shop/upper"): "**Branch**: upper\n"})
    stack.write({".git/info/exclude": ".crossreview.yaml\n.claude\n"})
    for arguments in (["review"], ["review", "--branch"], ["gates"], ["ctx", "update"]):
        assert "lower..upper" in cli(*arguments).out
    for said in (cli("review").out, cli("status").out, cli("gates").err):
        assert "The base is lower, on which it sits" in said
    assert json.loads(cli("status", "--format", "json").out)["base"] == "lower"
    proposal = ship()
    assert "--base lower --head upper --title 'Add upper'" in proposal["command"]
    assert "Add lower" not in proposal["body"] + (stack.root / child("shop/upper")).read_text()


def test_a_backup_or_a_twin_is_no_base(stack, label):
    stack.git("branch", "twin")
    stack.git("branch", "backup", "HEAD~1")
    stack.git("branch", "-c", "upper", "copy")
    stack.git("push", "-q", "origin", "HEAD~1:refs/heads/saved")
    stack.commit({"last.py": "last = 1\n"})
    assert (label(), label("lower"), label("twin")) == ("lower..upper", "origin/main..lower", "lower..twin")
    stack.git("switch", "-q", "main")
    stack.commit({"other.py": "other = 1\n"})
    stack.git("push", "-q", "origin", "main")
    stack.git("rebase", "-q", "--update-refs", "main", "upper")
    assert label() == "lower..upper"


def test_a_branch_that_was_merged_in_is_no_base(stack, label):
    stack.git("switch", "-q", "lower")
    stack.git("merge", "-q", "upper")
    stack.commit({"last.py": "last = 1\n"})
    stack.git("switch", "-q", "main")
    stack.git("merge", "-q", "lower")
    stack.commit({"final.py": "final = 1\n"})
    assert (label(), label("lower")) == ("origin/main..main", "origin/main..lower")


def test_a_ctx_names_the_base_or_has_it_from_its_chain(stack, cli, label):
    stack.git("branch", "part", "HEAD~1")
    stack.write({child("shop/part"): "**Branch**: part\n", child("shop/upper"): "**Branch**: upper\n"})
    cli("ctx", "chain", "shop", "part", "upper")
    assert (label(), label(policy_from="main")) == ("part..upper", "lower..upper")
    for base, expected in (("main", "origin/main"), ("`part`", "part"), ("shop/part", "part")):
        stack.write({child("shop/upper"): f"**Branch**: upper\n**Base**: {base}\n"})
        assert label() == f"{expected}..upper"
    stack.write({".claude/ctx/shop_resume.md": "# shop\n"})
    cli("ctx", "rename", "shop/part", "shop/first")
    cli("ctx", "rename", "shop", "store")
    assert json.loads(cli("ctx", "show", "--format", "json").out)["context"]["base"] == "store/first"
    assert label() == "part..upper"


def test_renaming_a_ctx_leaves_a_base_that_is_a_branch(stack, cli):
    stack.write({child("shop/lower"): "**Branch**: lower\n", child("shop/upper"): "**Base**: lower\n"})
    cli("ctx", "rename", "shop/lower", "shop/first")
    assert "**Base**: lower\n" in (stack.root / child("shop/upper")).read_text()


@pytest.mark.parametrize("base", ["upper", "origin/upper", "HEAD", "HEAD~1", "twin", "v1", "gone", "--all", "@{u}"])
def test_a_ctx_cannot_hide_its_own_branch(stack, repo, base):
    stack.git("push", "-q", "origin", "HEAD~1:refs/heads/upper")
    stack.git("branch", "twin")
    stack.git("tag", "v1", "HEAD~1")
    stack.write({child("shop/upper"): f"**Branch**: upper\n**Base**: `{base}`\n"})
    change = branch_change(repo, load_settings(repo))
    assert change.label == "lower..upper" and "so it is not used" in change.notices[-1]


def test_a_cycle_leaves_no_commit_to_nobody(stack, label):
    stack.git("switch", "-q", "lower")
    stack.commit({"late.py": "late = 1\n"})
    for name, other in (("lower", "upper"), ("upper", "lower")):
        stack.write({child(f"shop/{name}"): f"**Branch**: {name}\n**Base**: {other}\n"})
        stack.git("branch", "-q", "-u", other, name)
    assert (label("lower"), label("upper")) == ("origin/main..lower", "lower..upper")


def test_a_base_hides_nothing_from_a_push(stack, quick_codex, model):
    stack.git("switch", "-qc", "top")
    stack.commit({"refunds.py": FLAWED})
    stack.git("switch", "-qc", "above")
    stack.commit({"above.py": "above = 1\n", child("shop/above"): "**Branch**: above\n**Base**: top\n"})
    model.script(lambda request: reply(injection()) if "+def release" in request.prompt else reply(earlier="open"))
    stack.crossreview("install", "--hook", "pre-push")
    assert stack.review("--branch")["verdict"] == "APPROVED"
    for ref in ("above", "above:main"):
        assert "VERDICT: REVISE" in stack.run("git", "push", "origin", ref).output


def test_tracking_outlasts_the_first_push(project, label):
    project.at(project.add_remote()).git("branch", "release/1", "main")
    project.git("fetch", "-q")
    project.git("switch", "-qc", "fix")
    project.git("branch", "-q", "-u", "origin/release/1")
    project.commit({"fix.py": "fix = 1\n"})
    project.crossreview("install", "--hook", "pre-push")
    project.git("push", "-qu", "origin", "fix", env={"CROSSREVIEW_REVIEWER": "none"})
    assert label() == "origin/release/1..fix"


@pytest.fixture
def on_stable(project):
    """`stable` is published and checked out, and the trunk has all its commits."""
    project.add_remote()
    project.git("push", "-q", "origin", "main:stable")
    project.git("switch", "-q", "stable")
    return project


@pytest.mark.parametrize("how", [["switch", "-qc", "fix"], ["switch", "-qc", "fix", "stable"], ["branch", "fix"]])
def test_work_that_was_begun_on_a_release_branch_is_meant_for_it(on_stable, label, how):
    on_stable.git(*how)
    on_stable.git("switch", "-q", "main")
    on_stable.git("switch", "-qc", "feature")
    on_stable.git("switch", "-q", "stable")
    on_stable.git("switch", "-q", "feature")
    assert (label("fix"), label("feature")) == ("origin/stable..fix", "origin/main..feature")

    on_stable.commit({"feature.py": "feature = 1\n"})
    on_stable.git("push", "-q", "origin", "feature:main")
    on_stable.git("rebase", "-q", "origin/main", "fix")
    assert label() == "origin/main..fix"


def test_a_merge_of_the_trunk_into_work_for_a_release_branch_is_reviewed(on_stable, quick_codex, cli):
    on_stable.git("switch", "-q", "main")
    on_stable.commit({"other.py": "other = 1\n"})
    on_stable.git("push", "-q", "origin", "main")
    on_stable.git("switch", "-qc", "fix", "--track", "origin/stable")
    on_stable.commit({"fix.py": "fix = 1\n"})
    on_stable.git("merge", "-q", "main")
    assert "+other = 1" in cli("review", "--branch", "--show-prompt").out


@pytest.mark.parametrize("how", ["--no-ff", "--squash"])
def test_a_stack_stays_on_its_release_branch_when_the_parent_lands_there(on_stable, ship, how):
    for name in ("lower", "upper"):
        on_stable.git("switch", "-qc", name)
        on_stable.commit({f"{name}.py": module(name)}, f"Add {name}")
    assert ship()["base"] == "lower"
    on_stable.git("switch", "-q", "stable")
    on_stable.git("merge", "--no-commit", how, "lower")
    on_stable.git("commit", "-qm", "Land lower")
    on_stable.git("push", "-q", "origin", "stable")
    on_stable.git("switch", "-q", "upper")
    proposal = ship()
    assert (proposal["base"], proposal["title"]) == ("stable", "Add upper")


@pytest.mark.parametrize(("how", "is_deleted"), [("--no-ff", False), ("--squash", False), ("--squash", True)])
def test_once_the_parent_has_landed_the_base_is_the_trunk(stack, ship, how, is_deleted):
    stack.git("push", "-q", "origin", "lower")
    stack.git("branch", "-q", "-u", "lower")
    land_lower(stack, how)
    if is_deleted:
        stack.git("branch", "-qD", "lower")
    proposal = ship()
    assert (proposal["base"], proposal["title"]) == ("main", "Add upper")
    if how == "--squash":
        stack.git(*proposal["notices"].partition("To drop them: git ")[2].split()[:5])
        assert stack.git("rev-list", "--count", "main..upper") == "2"


def test_an_amended_parent_is_still_the_base_and_its_old_commit_is_not_hidden(stack, repo, ship):
    amend_lower(stack)
    stack.git("push", "-q", "origin", "lower")
    assert len(branch_change(repo, load_settings(repo)).commits) == 3
    proposal = ship()
    assert (proposal["base"], proposal["title"]) == ("lower", "Add upper")
    assert "git rebase --onto lower" in proposal["notices"]


def test_a_restacked_branch_is_told_how_to_replace_its_published_copy(stack, ship):
    stack.git("push", "-q", "origin", "lower", "upper")
    amend_lower(stack)
    stack.git("rebase", "-q", "--onto", "lower", "upper~2")
    stack.git(*ship()["notices"].partition("First run: git ")[2].split()[:5])
    assert stack.git("rev-parse", "origin/upper") == stack.git("rev-parse", "upper")
    stack.commit({"last.py": "last = 1\n"})
    assert "rewritten" not in ship()["notices"]


def test_a_parent_that_is_not_pushed_must_go_first(stack, cli, ship, gh):
    assert "lower is not pushed yet" in ship()["notices"]
    assert "Ship it first" in cli("ship", "--create", code=2).err and not gh()


def test_from_a_fork_the_pull_request_goes_to_what_upstream_has(stack, ship):
    stack.add_remote("upstream")
    stack.git("push", "-q", "origin", "lower")
    stack.git("remote", "set-url", "origin", "git@github.com:me/shop.git")
    stack.git("remote", "set-url", "upstream", "https://github.com/acme/shop")
    proposal = ship()
    assert "--base main --repo acme/shop --head me:upper --title 'Add upper'" in proposal["command"]
    assert "also holds 1 commit" in proposal["body"] and "upstream has no branch lower" in proposal["notices"]
    assert "--base lower --repo me/shop --head upper" in ship("--base", "lower")["command"]
    stack.git("update-ref", "refs/remotes/upstream/lower", "lower")
    assert "--base lower --repo acme/shop" in ship()["command"]


@pytest.mark.parametrize("has_own_remote", [True, False])
def test_a_fork_may_have_been_added_to_a_clone_of_the_project(stack, ship, has_own_remote):
    stack.git("remote", "set-url", "origin", "https://github.com/acme/shop")
    if has_own_remote:
        stack.git("remote", "add", "mine", "git@github.com:me/shop.git")
        stack.git("update-ref", "refs/remotes/mine/main", "main")
        stack.git("config", "remote.pushDefault", "mine")
    else:
        stack.git("remote", "set-url", "--push", "origin", "git@github.com:me/shop.git")
    stack.git("switch", "-q", "lower")
    assert "--base main --repo acme/shop --head me:lower" in ship()["command"]


ONE_BY_ONE = [["lower"], ["upper"]]
TOGETHER = [["lower", "upper"]]


@pytest.mark.usefixtures("inline_commands")
class TestRestacking:
    @pytest.fixture
    def first_pushes(self):
        return TOGETHER

    @pytest.fixture(autouse=True)
    def pushed(self, stack, quick_codex, no_related_code, model, first_pushes, once):
        """It comes before the fixtures that marks ask for, so it names those that its pushes need."""

        def build(pushes):
            stack.crossreview("install", "--hook", "pre-push")
            for refs in pushes:
                stack.git("push", "origin", *refs)

        once(build, first_pushes)
        assert len(model.requests) == 2

    def test_onto_a_newer_trunk_is_free(self, stack, model):
        stack.git("switch", "-q", "main")
        stack.commit({"other.py": "other = 1\n"})
        stack.git("push", "-q", "--no-verify", "origin", "main")
        stack.git("rebase", "-q", "--update-refs", "main", "upper")
        stack.git("push", "-f", "origin", "lower", "upper")
        assert stack.review("--branch")["replayed"] and len(model.requests) == 2

    @pytest.mark.parametrize(
        ("first_pushes", "pushes"), [(TOGETHER, ONE_BY_ONE), (ONE_BY_ONE, TOGETHER), (ONE_BY_ONE, ONE_BY_ONE[::-1])]
    )
    def test_onto_an_amended_parent_sends_the_amendment_once(self, stack, model, pushes):
        amend_lower(stack)
        stack.git("rebase", "-q", "--onto", "lower", "upper~2")
        for refs in pushes:
            stack.git("push", "-f", "origin", *refs)
        assert stack.review("--branch")["replayed"]
        (request,) = model.requests[2:]
        assert "+amended" in request.prompt and "+lower_0" not in request.prompt and "+upper_0" not in request.prompt

    def test_merging_the_trunk_into_the_upper_branch_is_free(self, stack, model):
        stack.git("switch", "-q", "main")
        stack.commit({"other.py": "other = 1\n"}, "Add other")
        stack.git("push", "-q", "--no-verify", "origin", "main")
        stack.git("switch", "-q", "upper")
        stack.git("merge", "-q", "main")
        for report in (stack.review("--branch"), stack.json("ship")):
            assert [file["path"] for file in report["files"]] == ["more.py", "upper.py"]
        assert report["ship"]["base"] == "lower" and len(model.requests) == 2

    def test_off_a_squashed_parent_is_free(self, stack, model):
        land_lower(stack, "--squash")
        stack.git("rebase", "-q", "--onto", "main", "lower")
        stack.git("push", "-f", "origin", "upper")
        assert stack.json("ship")["ship"]["base"] == "main" and len(model.requests) == 2


@pytest.mark.usefixtures("inline_commands")
class TestOneFileEditedTwice:
    @pytest.fixture(autouse=True)
    def lower(self, project):
        project.add_remote()
        project.crossreview("install", "--hook", "pre-push")
        project.git("switch", "-qc", "lower")
        project.commit({"shop.py": module("shop") + "limit = 1\n"})

    def test_a_review_of_the_whole_stack_sends_only_the_upper_branch(self, project, model):
        project.git("push", "origin", "lower")
        project.git("switch", "-qc", "upper")
        project.commit({"shop.py": module("shop") + "limit = 2\n"})
        assert project.json("ship", "--base", "main")["verdict"] == "APPROVED"
        project.git("push", "origin", "upper")
        (request,) = model.requests[1:]
        assert "+limit = 2" in request.prompt and "+shop_0" not in request.prompt

    def test_a_stack_is_reviewed_from_the_bottom_whatever_its_names(self, project, model):
        """Git lists the refs that the remote has by name, so `above` comes before `lower`."""
        project.git("switch", "-qc", "above")
        project.commit({"shop.py": module("shop") + "limit = 2\n"})
        project.git("push", "origin", "above", "lower")
        assert ["+shop_0" in request.prompt for request in model.requests] == [True, False]

        project.git("switch", "-q", "lower")
        project.stage({"shop.py": "amended = 1\n" + module("shop") + "limit = 1\n"})
        project.git("commit", "-q", "--amend", "--no-edit")
        project.git("rebase", "-q", "--onto", "lower", "above~1", "above")
        project.git("push", "-f", "origin", "lower", "above")
        (request,) = model.requests[2:]
        assert "+amended" in request.prompt and "+limit" not in request.prompt

    def test_an_amendment_is_sent_alone_and_once(self, project, model):
        project.commit({"shop.py": module("shop") + "limit = 2\n"})
        project.git("push", "origin", "lower")
        project.stage({"shop.py": "amended = 1\n" + module("shop") + "limit = 2\n"})
        project.git("commit", "-q", "--amend", "--no-edit")
        project.git("push", "-f", "origin", "lower")
        assert project.json("ship")["replayed"]
        (request,) = model.requests[1:]
        assert "+amended" in request.prompt and "+limit" not in request.prompt
