import json

import pytest

from tests.ctx.driving import child, read
from tests.support.samples import FLAWED, fake_token, injection, statuses
from tests.support.standin import finding, reply

SHIP = ".claude/ship.yml"
FILE = child("shop/refunds")


def config(command, required=True):
    return {SHIP: json.dumps({"test": {"command": command, "required": required}, "deploy": {"command": "touch bad"}})}


@pytest.fixture
def branch(project, repo, monkeypatch):
    """One commit on `work`. No model is asked unless a test names a reviewer."""
    monkeypatch.setenv("CROSSREVIEW_REVIEWER", "none")
    project.git("switch", "-qc", "work")
    project.commit({"refunds.py": FLAWED}, "Add refunds")


@pytest.fixture
def ship(cli, branch):
    def run(*args, code=0):
        result = cli("ship", *args, "--format", "json", code=code)
        report = json.loads(result.out)
        assert report["exit_code"] == code
        return report["ship"] | {"report": report, "err": result.err}

    return run


def test_with_no_ctx_it_proposes_and_pushes_nothing(project, cli, branch, gh):
    project.add_remote()
    project.write({"scratch.py": "x = 1\n"})
    out = cli("ship").out
    assert "Pull request: Add refunds" in out and "gh pr create --base main --head work --title 'Add refunds'" in out
    assert "neither reviewed nor shipped: scratch.py" in out and "No tests were run" in out
    assert not gh() and "work" not in project.git("ls-remote", "origin")


def test_a_rejected_branch_runs_no_command_whatever_the_mode_or_the_paths(project, model, inline, ship, monkeypatch):
    project.commit(config("touch ran") | {FILE: "**Branch**: work\n**Paths**: elsewhere/\n"})
    monkeypatch.delenv("CROSSREVIEW_REVIEWER")
    model.script(reply(injection()))
    inline.review("branch")
    for arguments, code in ((["refunds"], 1), (["--mode", "warn"], 0)):
        result = ship(*arguments, code=code)
        assert (result["ready"], result["pull_request"], result["test"]["status"]) == (False, None, "not run")
    assert not project.git("status", "--porcelain") and len(model.requests) == 1


def test_the_body_has_every_gate_the_dismissals_and_the_notes(project, model, inline, ship, monkeypatch):
    monkeypatch.delenv("CROSSREVIEW_REVIEWER")
    project.commit({"notes.md": "x\n"}, "Thank @someone <b>")
    project.write({FILE: f"**Branch**: work\n**Goal**: Refund with {fake_token()}\n"})
    model.script(reply(injection(), finding("refunds.py", "def release", severity="low", title="Odd | name")))
    inline.dismiss(inline.review("branch")["findings"][0]["id"], "Ids are\n## integers")
    result = ship()
    body = result["pull_request"]["body"]
    assert all(f"| {gate['label']} |" in body for gate in result["report"]["gates"]) and "skipped: no " in body
    assert "formatted into SQL. Reason: Ids are" in body and "Odd \\| name" in body and "`notes.md`: " in body
    assert "\n## integers" not in body and "`@someone` \\<b>" in body
    assert result["pull_request"]["title"].startswith("Refund with") and fake_token() not in json.dumps(result)


def test_a_failed_test_stops_it_unless_it_is_not_required(project, ship, cli):
    project.commit(config("echo out; echo err >&2; exit 7"))
    project.write({FILE: "**Branch**: work\n"})
    result = ship("--mode", "warn", code=1)
    assert (result["ready"], result["test"]["reason"]) == (False, "exit code 7")
    assert "which this branch changes:\n  $ echo out; echo err >&2; exit 7\nout\nerr\n" in result["err"]
    assert read(project, FILE) == "**Branch**: work\n"
    assert json.loads(cli("ship", "--format", "sarif", code=1).out)["runs"]
    project.commit(config("exit 7", required=False))
    assert "**failed** (exit code 7), not required" in ship()["pull_request"]["body"]
    assert "tests failed" in read(project, FILE) and not (project.root / "bad").exists()


def test_a_branch_that_drops_the_test_says_so(project, ship):
    project.git("switch", "-q", "main")
    project.commit(config("make test"))
    project.git("rebase", "-q", "main", "work")
    project.commit({SHIP: None})
    assert "In the base it is `make test`" in ship()["pull_request"]["body"]


def test_uncommitted_code_is_refused_but_ctx_files_plans_and_their_logs_are_not(project, ship, cli):
    project.write(config("test -f refunds.py") | {FILE: "", "docs/PLAN-REVIEW-LOG.md": "", "PLAN.md": "x"})
    project.write({"my rounds.txt": "# Plan Review Log: PLAN.md\n", "PLAN-REVIEW-LOG.md": "", "STATUS.md": ""})
    spared = project.git("status", "--porcelain", "-uall")
    project.write({"scratch.py": "", "README.md": "Edited\n", ".claude/ctx/a.py": ""})
    advice = cli("ship", code=2).err.partition("set it aside with: ")[2]
    assert project.at(project.root / "docs").run("sh", "-c", advice).returncode == 0
    assert project.git("status", "--porcelain", "-uall") == spared
    assert ship()["test"]["status"] == "passed"
    project.commit(config("touch ran"))
    for name in ("refunds.py", "new.py", ".claude/ctx/conftest.py", SHIP):
        project.write({name: ""})
        assert name in cli("ship", code=2).err
    assert not (project.root / "ran").exists()


def test_an_edit_that_git_is_told_to_overlook_is_uncommitted_code(project, ship, cli):
    project.commit(config("true") | {"same.py": "", "my file.py": "", "far/away.py": ""})
    project.git("update-index", "--skip-worktree", "refunds.py", "same.py")
    project.git("update-index", "--assume-unchanged", "my file.py")
    project.write({"refunds.py": "fixed = 1\n", "my file.py": None})
    refusal, _, advice = cli("ship", code=2).err.partition("first run: ")
    assert "do not ship: my file.py, refunds.py." in refusal
    assert project.run("sh", "-c", f"{advice.strip()} && git stash").returncode == 0
    project.git("sparse-checkout", "set", ".claude")
    assert not (project.root / "far").exists() and ship()["test"]["status"] == "passed"


def test_a_command_that_is_not_found_has_not_run(project, ship):
    project.write(config("no-such-command"))
    assert ship(code=3)["test"]["status"] == "not run"


def test_an_edit_inside_a_submodule_is_uncommitted_code(project, cli, branch):
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", project.add_remote(), "lib")
    project.commit(config("true"))
    project.write({"lib/README.md": "Edited\n"})
    assert "not what ships: lib." in cli("ship", code=2).err


def test_an_edit_made_during_the_review_stops_the_tests(project, quick_codex, model, ship):
    project.commit(config("touch ran"))

    def edit_and_approve(request):
        project.write({"refunds.py": "changed = 1\n"})
        return reply()

    model.script(edit_and_approve)
    assert "refunds.py changed during the review" in ship("--reviewer", "codex", code=3)["stopped"]
    assert not (project.root / "ran").exists()


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("echo >> refunds.py", "refunds.py changed while they ran"),
        ("git commit -q --allow-empty -m more", "HEAD moved while they ran"),
        ("sleep 60", "more than 0.5 s"),
    ],
)
def test_tests_of_something_else_or_without_end_do_not_pass(project, ship, command, reason):
    project.write(config(command))
    assert reason in ship("--test-timeout", "0.5" if "sleep" in command else "60", code=1)["stopped"]


def test_tests_run_at_the_root_and_may_leave_untracked_files(project, ship, monkeypatch):
    project.write(config("touch coverage.xml"))
    monkeypatch.chdir(project.root / ".claude")
    assert ship()["test"]["left_behind"] == ["coverage.xml"]


def test_a_branch_that_is_not_checked_out_ships_with_its_own_plan_unless_it_has_tests(project, ship, cli):
    project.commit({"PLAN.md": "1. Refund.\n"})
    project.git("switch", "-q", "main")
    project.write({FILE: "**Branch**: work\n**Status**: 🔒\n"})
    result = ship("refunds")
    assert (result["ready"], result["plan"]) == (True, "PLAN.md") and "is blocked" in result["err"]
    assert "Not checked against the plan" in result["pull_request"]["body"]  # there is no reviewer
    project.git("switch", "-q", "work")
    project.commit(config("true"))
    project.git("switch", "-q", "main")
    assert "work is not checked out" in cli("ship", "refunds", code=2).err


def test_what_cannot_be_shipped_is_refused(project, cli, branch):
    project.write({child("p/unlinked"): "", child("p/gone"): "**Branch**: gone\n"})
    assert "has no branch" in cli("ship", "unlinked", code=2).err
    assert "no branch gone" in cli("ship", "gone", code=2).err
    assert "needs a remote" in cli("ship", "--create", code=2).err
    assert "not a commit" in cli("ship", "--base", "--nowhere", code=2).err
    project.write({".claude/Ship.yaml": ""})
    assert "named ship.yml" in cli("ship", code=2).err
    project.write({".claude/Ship.yaml": None})
    for text, words in ((b"**Plan**: lost.md\n", "lost.md does not exist"), (b"\xff", "not UTF-8")):
        project.write({FILE: b"**Branch**: work\n" + text})
        assert words in cli("ship", code=2).err
    for place, words in ((["main"], "is the base"), (["-c", "empty"], "nothing to ship"), (["--detach"], "no branch")):
        project.git("switch", "-q", *place)
        assert words in cli("ship", code=2).err


def test_commits_that_only_the_local_base_has_are_reviewed_too(project, ship):
    project.add_remote()
    project.git("branch", "-f", "main", "work")
    project.commit({"more.py": "x = 1\n"})
    result = ship("--base", "main")
    assert result["base"] == "main" and list(statuses(result["report"])) == ["more.py", "refunds.py"]


def test_a_skip_spares_only_the_model_review(project, ship, monkeypatch):
    monkeypatch.setenv("CROSSREVIEW_SKIP", "provider is down")
    project.git("branch", "release")
    project.commit(config("true") | {".crossreview.yaml": "nonsense: [\n"})
    result = ship("--base", "release")
    assert (result["base"], result["test"]["status"]) == ("release", "passed")
    assert "The model review was skipped:** provider is down" in result["pull_request"]["body"]
    assert "edits `.crossreview.yaml`" in result["pull_request"]["body"]
    project.commit({"key.py": f'TOKEN = "{fake_token()}"\n'})
    assert ship(code=1)["report"]["verdict"] == "REVISE"


def test_a_skip_names_the_findings_that_are_still_open(project, model, inline, ship, monkeypatch):
    monkeypatch.delenv("CROSSREVIEW_REVIEWER")
    model.script(reply(injection(), finding("refunds.py", "def release", severity="low", title="Odd name")))
    blocker = inline.review("branch")["findings"][0]["id"]
    project.commit({"more.py": "x = 1\n"})
    without_a_reviewer = ship("--reviewer", "none")
    monkeypatch.setenv("CROSSREVIEW_SKIP", "provider is down")
    for result in (without_a_reviewer, ship()):
        assert result["left_open"] == [blocker] and f"is still open: {blocker}" in result["err"]
        body = result["pull_request"]["body"]
        assert f"### Blocking findings left open\n\n- {blocker}" in body and "Odd name" in body
    inline.dismiss(blocker, "Ids are integers")
    assert ship()["left_open"] == []


def test_the_goal_of_a_ctx_that_git_ignores_is_not_published(project, ship):
    project.commit({".gitignore": ".claude/\n"})
    project.write({FILE: "**Branch**: work\n**Goal**: Private words\n"})
    result = ship()
    assert "Private" not in json.dumps(result["pull_request"]) and "its goal is left out" in result["err"]
    project.git("add", "-f", FILE)
    assert ship()["pull_request"]["title"] == "Private words"


@pytest.mark.parametrize("policy", ["blockon: x", "reviewer: nobody", ""])
def test_a_withheld_goal_stays_out_under_a_skip(project, ship, monkeypatch, policy):
    """The policy is broken, or it is that of a branch which is not checked out."""
    monkeypatch.setenv("CROSSREVIEW_SKIP", "provider is down")
    monkeypatch.delenv("CROSSREVIEW_REVIEWER")
    project.commit({".crossreview.yaml": f"withhold: [.claude/ctx/]\n{policy}\n"})
    project.git("switch", "-q", "work" if policy else "main")
    project.write({FILE: "**Branch**: work\n**Goal**: Private words\n"})
    assert "Private" not in json.dumps(ship("refunds"))


def test_secrets_in_names_and_commands_are_used_but_not_shown(project, ship, gh):
    project.add_remote()
    token = fake_token()
    project.git("switch", "-qc", f"fix-{token}")
    project.write(config(f"test $(printf {token} | wc -c) = {len(token)}"))
    assert token not in json.dumps(ship("--create")) + gh()[0][1]
    assert f"fix-{token}" in gh()[0][0]


def test_create_pushes_that_branch_and_runs_the_command_that_was_shown(project, ship, gh, monkeypatch):
    project.add_remote()
    name, title = "+fix/$(touch${IFS}x)'", "--title 'it' \"is\" $(touch x) `touch x`"
    project.git("switch", "-qc", name, "--track", "origin/main")
    project.git("config", "push.default", "upstream")
    tip = project.commit({"a.py": "a = 1\n"}, title)
    proposal = ship()["pull_request"]
    assert project.run("sh", "-c", proposal["command"]).returncode == 0
    result = ship("--create")
    by_hand, created = gh()
    assert by_hand == created and created[1] == proposal["body"] and not (project.root / "x").exists()
    assert created[0][:8] == ["pr", "create", "--base", "main", "--head", name, "--title", title]
    assert [row for row in project.git("ls-remote", "origin").split("\n") if tip in row] == [
        f"{tip}\trefs/heads/{name}"
    ]
    assert result["url"] == "https://forge.invalid/pull/7"

    monkeypatch.setenv("GH_FAILS", "not logged in")
    result = ship("--create", code=3)
    assert result["pushed"] and "gh failed: not logged in" in result["stopped"]
    project.write({".git/hooks/pre-push": "#!/bin/sh\necho refused by the hook >&2; exit 1\n"})
    (project.root / ".git/hooks/pre-push").chmod(0o755)
    result = ship("--create", code=3)
    assert not result["pushed"] and "refused by the hook" in result["stopped"] and len(gh()) == 3


@pytest.mark.parametrize(
    ("fork", "upstream", "repository"),
    [
        ("git@github-work:me/shop.git", "https://name:word@github.com/team/shop", "team/shop"),
        (
            "https://git.corp.example/me/shop/",
            "ssh://git@git.corp.example:22/team/a.b.git",
            "git.corp.example/team/a.b",
        ),
    ],
)
def test_from_a_fork_gh_is_told_both_repositories(project, cli, branch, fork, upstream, repository):
    for name, address in (("origin", fork), ("upstream", upstream)):
        project.add_remote(name)
        project.git("remote", "set-url", name, address)
    assert f"gh pr create --base main --repo {repository} --head me:work --title" in cli("ship").out


def test_the_timeline_gets_the_hooks_results_and_what_is_left_is_named(project, model, inline, ship, monkeypatch):
    monkeypatch.delenv("CROSSREVIEW_REVIEWER")
    project.write({FILE: "**Branch**: work\n"})
    model.script(reply(injection()), reply())
    inline.review("branch", origin="pre-push")
    project.commit({"refunds.py": "fixed = 1\n"}, "Bind the id")
    inline.review("branch", origin="pre-push")
    assert ship()["uncommitted"] == [FILE]
    text = read(project, FILE)
    assert text.index("Add refunds") < text.index("REVISE") < text.index("APPROVED") < text.index("Ready to ship")
