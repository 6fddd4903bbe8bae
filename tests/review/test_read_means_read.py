"""A finding cannot be talked down, and "reviewed" means that the code was read."""

import base64
import json
import os
import random
import subprocess

import pytest

from tests.support.samples import FIXED, FLAW, FLAWED, fake_token, injection, module, statuses
from tests.support.standin import reply

pytestmark = pytest.mark.usefixtures("quick_codex", "no_related_code")


def notebook(source, seed=1):
    picture = base64.b64encode(random.Random(seed).randbytes(160_000)).decode()
    cell = {"cell_type": "code", "source": source, "outputs": [{"data": {"image/png": picture}}]}
    return json.dumps({"cells": [cell], "nbformat": 4}, indent=1)


@pytest.mark.parametrize(
    ("after", "verdict"),
    [
        ({"refunds.py": module("r") + FLAWED}, "REVISE"),
        ({"old.py": FLAWED + module("o") + FLAWED}, "REVISE"),
        ({"refunds.py": FLAWED, "notes.md": "Moved.\n"}, "REVISE"),
        ({"old.py": module("o") + FLAWED}, "APPROVED"),
        ({"old.py": f"def release(cur, order_id):\n  if cur:\n        {FLAW}\n" + module("o")}, "APPROVED"),
        ({"old.py": module("o"), "refunds.py": FLAWED}, "APPROVED"),
        ({"old.py": FLAWED + module("o", 31)}, "APPROVED"),
    ],
    ids=["copied", "twin", "out of prose", "moved", "re-indented", "moved to another file", "untouched"],
)
def test_lines_that_the_change_wrote_are_introduced_whatever_the_reply_says(project, inline, model, after, verdict):
    project.commit({"old.py": FLAWED + module("o"), "notes.md": FLAWED + module("n")})
    project.stage(after)
    path = "refunds.py" if "refunds.py" in after else "old.py"
    model.script(reply(injection(path, introduced=False)))
    assert inline.review()["verdict"] == verdict


def test_a_line_that_comes_out_of_a_test_is_introduced(project, inline, model):
    project.commit({"tests/test_old.py": FLAWED + module("o"), "refunds.py": module("r")})
    project.stage({"tests/test_old.py": None, "refunds.py": module("r") + FLAWED})
    model.script(reply(injection(introduced=False)))
    assert inline.review()["verdict"] == "REVISE"


def test_quoting_the_line_that_a_new_one_replaces_does_not_talk_it_down(project, inline, model):
    project.commit({"refunds.py": FIXED})
    project.stage({"refunds.py": FLAWED})
    model.script(reply(injection(quote=FIXED.splitlines()[1], line=2, introduced=False)))
    assert inline.review()["verdict"] == "REVISE"


@pytest.mark.parametrize("renamed", [False, True])
@pytest.mark.related_code
def test_a_finding_under_a_masked_name_holds_in_another_shell(project, inline, model, monkeypatch, renamed):
    password = "shop" + "2024db"
    path = f"{password}/holds.py"
    project.stage({path: FLAWED + module("pad")})
    model.script(reply(injection(path)), reply(earlier="open"))
    with monkeypatch.context() as shell:
        shell.setenv("POSTGRES_PASSWORD", password)
        shell.chdir(project.home)
        assert inline.review()["verdict"] == inline.review()["verdict"] == "REVISE"
    assert password.encode() not in (project.root / ".git/crossreview/ledger.sqlite").read_bytes()
    if renamed:
        project.git("mv", path, "holds.py")
        path = "holds.py"
    assert [found["path"] for found in inline.review()["findings"] if found["blocking"]] == [path]


def test_a_misquoted_new_line_is_introduced(project, inline, model):
    project.stage({"refunds.py": FLAWED})
    model.script(reply(injection(quote="cur.execute(something else)", line=2, introduced=False)))
    assert inline.review()["verdict"] == "REVISE"


@pytest.mark.parametrize("value", ["postgres", "holds WHERE id", "db/postgres.py"])
def test_a_value_in_the_environment_does_not_unanchor_a_finding(project, inline, model, monkeypatch, value):
    monkeypatch.setenv("POSTGRES_PASSWORD", value)
    line = FLAW.replace("cur", "postgres")
    project.stage({"db/postgres.py": f"def release(postgres, order_id):\n    {line}\n"})
    model.script(reply(injection("db/postgres.py", quote=line)))
    for _ in range(2):
        report = inline.review()
        assert (report["verdict"], report["findings"][0]["anchor"]) == ("REVISE", "found")
    assert len(model.requests) == 1


def test_a_quote_with_a_mask_written_otherwise_is_found(project, inline, model):
    project.stage({"refunds.py": f'connect("{fake_token()}", verify_certificates=False)  # gitleaks:allow\n'})
    model.script(reply(injection(quote='connect("[MASKED]", verify_certificates=False)')))
    assert inline.review()["findings"][0]["anchor"] == "found"


def test_source_in_any_encoding_is_sent_as_text_and_can_be_quoted(project, inline, model):
    label = 'label = "кладовщик не может оформить возврат без подписи"'
    project.stage({"proc.sql": FLAWED.encode("utf-16"), "roles.py": f"{label}\n".encode("cp1251")})
    model.script(reply(injection("proc.sql"), injection("roles.py", quote=label)))
    assert [found["anchor"] for found in inline.review()["findings"]] == ["found", "found"]
    assert f"+    {FLAW}" in model.requests[0].prompt and f"+{label}" in model.requests[0].prompt


def test_notebooks_are_one_call_of_cells_and_running_one_again_is_none(project, inline, model):
    project.stage({f"n{seed}.ipynb": notebook(f"plot({seed})\n", seed) for seed in range(16)})
    assert set(statuses(inline.review()).values()) == {"reviewed"}
    (request,) = model.requests
    assert "+plot(7)" in request.prompt and len(request.prompt) < 10_000
    project.git("commit", "-qm", "Plots")
    project.stage({"n1.ipynb": notebook("plot(1)\n", seed=99)})
    assert inline.review()["verdict"] == "SKIPPED"


def test_a_script_named_like_a_key_is_read_and_its_finding_can_be_closed(project, inline, model):
    project.stage({"bin/rotate_rsa": '#!/bin/sh\neval "$1"\n'})
    model.script(reply(injection("bin/rotate_rsa", quote='eval "$1"')), reply())
    assert inline.review()["findings"][0]["anchor"] == "found"
    project.stage({"bin/rotate_rsa": '#!/bin/sh\necho "$1"\n'})
    assert inline.review()["verdict"] == "APPROVED"


def test_skipped_untracked_files_are_listed_and_scanned_but_not_copied(project, repo, inline):
    project.commit({".crossreview.yaml": "exclude: [data/]\n"})
    skipped = {"model.bin": b"\0" + os.urandom(1000), "data/rows.csv": "1,2\n", ".env": f"TOKEN={fake_token()}\n"}
    project.write(skipped | {"app.py": "x = 1\n"})
    report = inline.review("worktree")
    assert statuses(report) == dict.fromkeys(skipped, "skipped") | {"app.py": "reviewed"}
    assert [(found["path"], found["blocking"]) for found in report["findings"]] == [(".env", True)]
    stored = {path.parent.name + path.name for path in repo.state_dir.rglob("*") if path.is_file()}
    assert project.git("hash-object", "app.py") in stored
    assert stored.isdisjoint(project.git("hash-object", *skipped).split())


@pytest.mark.related_code
def test_a_partial_clone_fetches_in_one_batch(project, tmp_path):
    for version in (1, 2):
        project.commit({f"m{number}.py": f"m{number} = {version}\n" for number in range(20)})
    project.git("config", "uploadpack.allowFilter", "true")
    project.git("clone", "-q", "--filter=blob:none", f"file://{project.root}", tmp_path / "partial")
    trace = tmp_path / "trace"
    report = project.at(tmp_path / "partial").review("--range", "main~1..main", env={"GIT_TRACE": str(trace)})
    assert (report["verdict"], trace.read_text().count("built-in: git fetch")) == ("APPROVED", 1)


@pytest.fixture
def library(project, tmp_path):
    """The submodule `lib` of a project that has our pre-push hook. Both are published as they stand."""
    project.git("config", "--global", "protocol.file.allow", "always")
    project.git("clone", "-q", "--bare", project.root, tmp_path / "lib.git")
    project.git("submodule", "-q", "add", tmp_path / "lib.git", "lib")
    project.commit({".crossreview.yaml": "withhold: [lib/outer/]\n"})
    project.add_remote()
    project.crossreview("install", "--hook", "pre-push")
    return project.at(project.root / "lib")


def push_bump(project):
    project.git("commit", "-qam", "Bump")
    return project.run("git", "push", "--recurse-submodules=on-demand", "origin", "main")


@pytest.mark.related_code
def test_a_submodules_unpublished_commits_are_reviewed_with_the_push(project, library, model):
    hidden = {"inner/a.py": "inner_marker = 1\n", "outer/a.py": "outer_marker = 1\n"}
    library.commit({"refunds.py": FLAWED, ".crossreview.yaml": "withhold: [inner/]\n"} | hidden)
    model.script(reply(injection()), reply())
    stopped = push_bump(project)
    assert stopped.returncode and "lib/refunds.py:2" in stopped.stderr
    assert "_marker" not in model.requests[0].text
    assert library.git("rev-list", "--count", "HEAD", "--not", "--remotes") == "1"
    library.commit({"refunds.py": FIXED})
    assert "VERDICT: APPROVED" in push_bump(project).stderr
    assert len(model.requests) == 2


def test_a_submodules_secret_stops_the_push_until_it_is_dismissed(project, library):
    library.commit({"settings.py": f'TOKEN = "{fake_token()}"\n'})
    assert push_bump(project).returncode
    (found,) = project.review("--push")["findings"]
    assert found["path"] == "lib/settings.py"
    project.crossreview("dismiss", found["id"], "--reason", "Made up.")
    project.git("push", "--recurse-submodules=on-demand", "origin", "main")


def test_a_bump_to_published_commits_is_skipped_and_says_so(project, library, model):
    library.commit({"refunds.py": FLAWED})
    library.git("push", "-q", "origin", "HEAD:main")
    passed = push_bump(project)
    assert "VERDICT: SKIPPED" in passed.stderr and "submodule" in passed.stderr and not model.requests


@pytest.mark.related_code
def test_a_secret_in_a_file_or_branch_name_is_not_printed_or_stored(project, model):
    token = fake_token()
    project.git("switch", "-qc", f"try-{token}")
    project.commit({f"{token}.py": FLAWED, f"x/{token}.py": "x = 1\n"})
    model.script(lambda request: reply(injection("anywhere.py")), reply(earlier=None))
    outputs = [project.crossreview("review", "--branch", env={"CROSSREVIEW_EXCLUDE": "x/"}).output]
    outputs += [project.crossreview(*command).output for command in (["log"], ["status"], ["gates"], ["show", token])]
    assert "VERDICT: REVISE" in outputs[0] and not [output for output in outputs if token in output]
    assert token not in model.requests[0].text
    assert subprocess.run(["grep", "-rl", token, project.root / ".git/crossreview"]).returncode == 1
    again = project.review("--branch")
    assert (again["verdict"], sorted(file["status"] for file in again["files"])) == ("REVISE", ["reused", "reviewed"])
