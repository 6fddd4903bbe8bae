"""Under real pre-commit and prek, with the ids alone: no edit is lost, and no ref is hidden."""

import json
import os
import sys
from pathlib import Path

import pytest
import yaml

from crossreview_hooks.install.framework_config import find_entries
from crossreview_hooks.install.script import read_script
from tests.install.configs import CONFIG, config, local
from tests.support.project import CHECKOUT
from tests.support.samples import FIXED, FLAW, FLAWED, injection
from tests.support.standin import Hold, reply

pytestmark = pytest.mark.usefixtures("quick_codex", "no_related_code")
both_runners = pytest.mark.parametrize("runner", ["pre-commit", "prek"], indirect=True)


@pytest.fixture
def runner(request):
    """prek starts ten times as fast, so it serves wherever the two do not differ."""
    return getattr(request, "param", "prek")


@pytest.fixture
def adopt(project, runner):
    def adopt(*hooks):
        project.commit(config(*hooks) | {"app.py": "x = 1\n"})
        project.add_remote()
        stages = {stage for hook in hooks for stage in hook["stages"]}
        assert project.run(runner, "install", *(f"--hook-type={stage}" for stage in stages)).returncode == 0
        project.git("switch", "-qc", "work")

    return adopt


@pytest.fixture
def no_model(project):
    project.env["CROSSREVIEW_REVIEWER"] = "none"


def push(project, *arguments, **env):
    return project.run("git", "push", "origin", *arguments, env=env)


def outcome(result):
    """Whether it went ahead, and every verdict that was printed."""
    lines = [line.strip() for line in result.output.splitlines()]
    return result.returncode == 0, [line.split()[1] for line in lines if line.startswith("VERDICT:")]


def branch_with(project, name, files):
    project.git("switch", "-qc", name, "main")
    project.commit(files)


@both_runners
@pytest.mark.parametrize("hook", ["pre-commit", "pre-push"])
def test_what_is_typed_during_a_review_survives(project, model, adopt, hook):
    adopt(local(hook))
    command = ("git", "commit", "-m", "Refunds") if hook == "pre-commit" else ("git", "push", "origin", "work")
    add = project.stage if hook == "pre-commit" else project.commit
    add({"refunds.py": FIXED})
    project.write({"app.py": "x = 2\n"})
    model.script(held := Hold(reply()))

    first = project.run(*command, env={"CROSSREVIEW_ON_ERROR": "warn"})
    assert (outcome(first), "Try again" in first.output) == ((False, ["UNREVIEWED"]), True), first.output
    assert held.reached.wait(60)
    with project.start(*command) as second:
        assert "joining" in second.stderr.readline()
        assert (project.root / "app.py").read_text() == "x = 2\n"
        project.write({"app.py": "x = 2\ntyped = 1\n", "README.md": "Typed too\n"})
        held.release.set()
        output = "".join(second.communicate(timeout=60))
    assert (second.returncode, output.count("VERDICT"), len(model.requests)) == (0, 1, 1), output
    assert [(project.root / name).read_text() for name in ("app.py", "README.md")] == [
        "x = 2\ntyped = 1\n",
        "Typed too\n",
    ]


@both_runners
def test_a_run_by_hand_waits_unless_edits_are_stashed(project, model, adopt, runner):
    adopt(local("pre-commit"))
    project.stage({"refunds.py": FIXED})
    project.write({"app.py": "x = 2\n"})
    model.script(held := Hold(reply()), reply())
    agent = {"CI": "true", "CLAUDECODE": "1"}
    for env in ({}, agent):
        assert outcome(project.run(runner, "run", "crossreview", env=env)) == (False, ["UNREVIEWED"])
    held.release.set()
    project.crossreview("status", "--wait")
    assert outcome(project.run(runner, "run", "crossreview")) == (True, ["APPROVED"])
    project.stage({"app.py": "x = 2\n"})
    assert outcome(project.run(runner, "run", "crossreview")) == (True, ["APPROVED"]), "an old patch is not a stash"
    assert len(model.requests) == 2


def test_ci_waits_even_under_a_stash(project, model, adopt, runner):
    adopt(local("pre-commit"))
    project.commit({"refunds.py": FLAWED})
    project.write({"app.py": "built = 1\n"})
    model.script(reply(injection()))
    result = project.run(runner, "run", "--from-ref", "main", "--to-ref", "HEAD", env={"CI": "true"})
    assert outcome(result) == (False, ["REVISE"])
    assert outcome(project.run(runner, "run", "--all-files", env={"CI": "true"})) == (True, ["SKIPPED"])


@both_runners
def test_a_run_by_hand_reviews_the_edits_that_it_leaves_in_place(project, model, adopt, runner):
    adopt(local("pre-commit"))
    project.commit({"shop/refunds.py": FIXED})
    project.write({"shop/refunds.py": FLAWED, "shop/new.py": "named_marker = 1\n", "notes.py": "private_marker = 1\n"})
    model.script(reply(injection("shop/refunds.py"), earlier="open"))
    inside = project.at(project.root / "shop")
    result = inside.run("sh", "-c", f"{runner} run crossreview --files refunds.py new.py")
    assert outcome(result) == (False, ["REVISE"]), result.output
    (request,) = model.requests
    assert (FLAW in request.prompt, "named_marker" in request.text, "private_marker" in request.text) == (
        True,
        True,
        False,
    )


def test_all_files_reads_unstaged_edits_beside_staged_ones(project, adopt, runner, no_model, leak):
    adopt(local("pre-commit"))
    project.stage({"keys.py": "token = None\n"})
    project.write(leak)
    assert outcome(project.run(runner, "run", "--all-files")) == (False, ["REVISE"])
    assert outcome(project.run(runner, "run")) == (True, ["SKIPPED"]), "the edit is stashed, and will not be committed"


@both_runners
def test_a_second_refs_secret_is_never_published(project, adopt, no_model, leak):
    adopt(local("pre-push"))
    branch_with(project, "clean", {"cart.py": "total = 1\n"})
    branch_with(project, "leaky", leak)
    for attempt in ("by the id", "by the script"):
        assert outcome(push(project, "clean", "leaky")) == (False, ["SKIPPED", "REVISE"]), attempt
    assert outcome(push(project, "clean")) == (True, ["SKIPPED"])


@pytest.mark.parametrize(
    ("command", "verdict"),
    [
        ("push -uf -o ci.skip origin clean", "SKIPPED"),
        ("push origin clean clean:copy", "SKIPPED"),
        ("push --follow-tags origin clean", "SKIPPED"),
        ("push origin clean leaky~0:refs/heads/other", "REVISE"),
        ("push origin clean tag v1", "REVISE"),
        ("-c alias.everything=push everything --all origin", "REVISE"),
        ("push --tags origin clean", "UNREVIEWED"),
        ("push --mirror origin", "UNREVIEWED"),
        ("push --al origin", "UNREVIEWED"),
        ("push origin refs/heads/*:refs/heads/*", "UNREVIEWED"),
        ("-c remote.origin.push=refs/heads/*:refs/heads/* push origin", "UNREVIEWED"),
    ],
)
def test_the_first_push_is_turned_away_only_if_its_refs_cannot_be_known(
    project, adopt, no_model, leak, command, verdict
):
    adopt(local("pre-push"))
    project.git("-C", "../origin.git", "config", "receive.advertisePushOptions", "true")
    branch_with(project, "clean", {"cart.py": "total = 1\n"})
    branch_with(project, "leaky", leak)
    project.git("tag", "v1")
    went_ahead, verdicts = outcome(project.run("git", *command.split(), env={"CROSSREVIEW_SKIP": "in a hurry"}))
    assert (went_ahead, verdicts[-1]) == (verdict == "SKIPPED", verdict)
    if verdict == "UNREVIEWED":
        assert "REVISE" in outcome(project.run("git", *command.split()))[1]


@both_runners
def test_the_first_push_of_a_root_commit(project, runner, no_model, leak):
    project.commit(config(local("pre-push")) | leak)
    project.git("init", "-q", "--bare", "../origin.git")
    project.git("remote", "add", "origin", "../origin.git")
    project.run(runner, "install", "-t", "pre-push")
    assert outcome(push(project, "main")) == (False, ["REVISE"])


def test_the_commit_id_reviews_every_ref_if_it_is_given_the_push_stage(project, adopt, no_model, leak):
    adopt(local("pre-commit", stages=["pre-push"]))
    branch_with(project, "clean", {"cart.py": "total = 1\n"})
    branch_with(project, "leaky", leak)
    for attempt in ("by the id", "by the script"):
        assert outcome(push(project, "clean", "leaky")) == (False, ["SKIPPED", "REVISE"]), attempt


def test_an_entry_that_only_the_framework_can_run_still_gets_every_ref(project, adopt, no_model, leak, script):
    script(project.home / "bin/wrapper", "CROSSREVIEW_MODE=warn crossreview hook pre-push")
    adopt(local("pre-push", entry="wrapper"))
    branch_with(project, "clean", {"cart.py": "total = 1\n"})
    push(project, "--dry-run", "clean")
    branch_with(project, "leaky", leak)
    assert outcome(push(project, "--mirror")) == (True, ["SKIPPED", "REVISE"])


def test_a_commit_makes_the_first_push_ready(project, adopt, no_model):
    project.env["CROSSREVIEW_BACKGROUND"] = "false"
    project.env["CROSSREVIEW_BACKGROUND_QUIET"] = "0"
    adopt(local("pre-push"), local("post-commit"))
    project.commit({"cart.py": "total = 1\n"})
    assert outcome(push(project, "--mirror")) == (True, ["SKIPPED"])
    assert not (project.root / ".git/hooks/post-commit.legacy").exists()


@both_runners
def test_the_script_does_what_the_configuration_says(project, adopt, runner, no_model, leak):
    adopt(local("pre-push", alias="gate"))
    project.commit(leak)

    def attempt(**env):
        return outcome(push(project, "--dry-run", "work", **env))

    assert attempt() == attempt(SKIP="flake8") == (False, ["REVISE"])
    assert attempt(SKIP="flake8, crossreview-push") == attempt(SKIP="gate") == (True, [])
    for fields in ({"args": ["--mode", "warn"]}, {"entry": "env CROSSREVIEW_MODE=warn crossreview hook pre-push"}):
        project.commit(config(local("pre-push", **fields)))
        assert attempt() == (True, ["REVISE"])
    for hooks in ([local("pre-push", stages=["manual"])], [local("pre-commit")]):
        project.commit(config(*hooks))
        assert attempt() == (True, [])


@both_runners
def test_the_users_hook_outlives_the_framework_and_the_review_does_not(project, adopt, runner, no_model, leak, script):
    theirs = script(project.root / ".git/hooks/pre-push", 'echo "theirs saw $1 $(wc -l)"')
    before = theirs.read_text()
    adopt(local("pre-push"))
    project.commit(leak)
    for _ in range(2):
        result = push(project, "work")
        assert (outcome(result), result.output.count("theirs saw origin 1")) == ((False, ["REVISE"]), 1)

    project.run(runner, "uninstall", "-t", "pre-push")
    result = push(project, "work")
    assert (outcome(result), "theirs saw origin 1" in result.output) == ((True, []), True)
    assert "pre-push" in [
        line.split()[1] for line in project.crossreview("doctor").stdout.splitlines() if "FAIL" in line
    ]
    project.crossreview("uninstall")
    assert theirs.read_text() == before


def test_the_script_comes_back_after_a_forced_install_or_a_cleared_cache(
    project, adopt, runner, no_model, leak, script
):
    script(project.root / ".git/hooks/pre-push", "echo theirs ran")
    adopt(local("pre-push"))
    project.commit(leak)
    push(project, "work")
    project.run(runner, "install", "-f", "-t", "pre-push")
    for _ in range(2):
        result = push(project, "work")
        assert (outcome(result), "theirs ran" in result.output) == ((False, ["REVISE"]), False)

    legacy = project.root / ".git/hooks/pre-push.legacy"
    (project.home / "venv").symlink_to(sys.prefix)
    (project.home / "first").mkdir()
    script(project.home / "first/crossreview", f'exec {project.home}/venv/bin/python -m crossreview_hooks "$@"')
    push(project, "work", PATH=f"{project.home}/first:{project.env['PATH']}")
    assert read_script(legacy).python == f"{project.home}/venv/bin/python"
    (project.home / "venv").unlink()
    assert outcome(push(project, "work")) == (False, ["REVISE"])
    assert os.path.exists(read_script(legacy).python)


def test_beside_install_there_is_one_review_and_skip_does_not_stop_it(project, adopt, no_model, leak):
    adopt(local("pre-push"))
    project.commit(leak)
    push(project, "work")
    project.crossreview("install", "--hook", "pre-push")
    assert outcome(push(project, "work")) == (False, ["REVISE"])
    assert outcome(push(project, "work", SKIP="crossreview-push")) == (False, ["REVISE"])


@both_runners
def test_each_way_to_commit_in_a_linked_worktree(project, adopt, no_model, leak):
    adopt(local("pre-commit"))
    project.commit({"keys.py": "token = None\n"})
    project.git("worktree", "add", "-q", "../linked")
    linked = project.at(project.root.parent / "linked")
    linked.write(leak | {"app.py": "x = 2\n"})
    assert outcome(linked.run("git", "commit", "-am", "All")) == (False, ["REVISE"])
    assert (project.root / ".git/hooks/pre-commit.legacy").exists()
    assert outcome(linked.run("git", "commit", "-am", "All")) == (False, ["REVISE"])
    assert outcome(linked.run("git", "commit", "-m", "One", "keys.py")) == (False, ["REVISE"])
    assert outcome(linked.run("git", "commit", "-m", "One", "app.py")) == (True, ["SKIPPED"])
    assert linked.git("status", "--short") == "M keys.py"


def test_what_another_hook_stages_after_the_script_is_read(project, adopt, no_model, leak):
    project.at(project.home).write(leak)
    stager = local(
        "pre-commit", id="stager", entry="sh -c '[ -z \"$LATE\" ] || { cp ~/keys.py . && git add keys.py; }'"
    )
    adopt(stager, local("pre-commit"))
    project.git("commit", "--allow-empty", "-m", "Nothing")
    project.stage({"cart.py": "total = 1\n"})
    went_ahead, verdicts = outcome(project.run("git", "commit", "-m", "Cart", env={"LATE": "1"}))
    assert (went_ahead, sorted(verdicts)) == (False, ["REVISE", "SKIPPED"])


@both_runners
def test_the_documented_configuration_runs_a_teams_other_hooks_once(project, runner, scan_only):
    manual = (CHECKOUT / "docs/hooks.md").read_text()
    settings = yaml.safe_load(manual.partition("```yaml\n")[2].partition("```")[0])
    theirs = {
        "id": "lint",
        "name": "lint",
        "entry": "sh -c 'echo ran >> ../runs'",
        "language": "system",
        "always_run": True,
    }
    project.commit({CONFIG: json.dumps(settings | {"repos": [{"repo": "local", "hooks": [theirs]}]})})
    project.run(runner, "install")
    project.git("commit", "--allow-empty", "-m", "Nothing")
    project.git("push")
    assert (project.root.parent / "runs").read_text() == "ran\n"


def test_the_manifest_is_what_the_configuration_reader_takes_it_for(tmp_path):
    manifest = yaml.safe_load((CHECKOUT / ".pre-commit-hooks.yaml").read_text())
    ids = ", ".join(f'{{id = "{hook["id"]}"}}' for hook in manifest)
    Path(tmp_path, "prek.toml").write_text(f'[[repos]]\nrepo = "../crossreview"\nrev = "v1"\nhooks = [{ids}]\n')
    for hook in manifest:
        (entry,) = find_entries(hook["stages"][0], tmp_path)
        assert (entry.names, entry.command.arguments) == ({hook["id"]}, [])
        assert (hook["entry"], hook["always_run"]) == (f"crossreview hook {hook['stages'][0]}", True)


def test_a_sub_projects_id_gets_its_script_too(project, model, quick_codex):
    settings = {f"service/{name}": text for name, text in config(local("pre-commit")).items()}
    project.commit(settings | {CONFIG: "repos: []\n", "service/app.py": "x = 1\n"})
    assert project.run("prek", "install").returncode == 0
    project.stage({"service/first.py": "first = 1\n"})
    project.git("commit", "-m", "First")
    project.stage({"service/refunds.py": FIXED})
    project.write({"service/app.py": "x = 2\n"})
    assert outcome(project.run("git", "commit", "-m", "Refunds")) == (True, ["APPROVED"])


def test_a_merge_that_git_made_sends_nothing(project, model, adopt):
    adopt(local("pre-commit") | {"stages": ["pre-merge-commit"]})
    project.commit({"mine.py": "mine = 1\n"})
    branch_with(project, "theirs", {"theirs.py": "theirs = 1\n"})
    project.git("switch", "-q", "work")
    project.git("merge", "--no-edit", "theirs")
    assert not model.requests
