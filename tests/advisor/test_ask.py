import threading

import pytest

from crossreview_hooks.commands.ask import command
from crossreview_hooks.errors import OutOfTimeError, UsageError
from tests.advisor.samples import fake_key
from tests.support.standin import Fail, Say, look_up, read


def ask(*args):
    return command.main(args, standalone_mode=False)


def test_codex_answers_outside_a_repository_about_a_masked_file(project, model, tmp_path):
    (tmp_path / "plain").mkdir()
    plain = project.at(tmp_path / "plain")
    plain.write({"deploy.py": f"bucket = 'shop'\nkey = '{fake_key()}'\n"})
    model.script(Say("Looks \x1b[2Jfine."))
    result = plain.crossreview("ask", "Is it safe?", "--file", "deploy.py")
    assert (result.returncode, result.output) == (0, "Looks \\x1b[2Jfine.\n")
    (request,) = model.requests
    assert "bucket = 'shop'" in request.prompt
    assert fake_key() not in request.text


def test_masking_a_file_has_a_deadline(project, repo, advisor, monkeypatch):
    monkeypatch.setattr("crossreview_hooks.commands.ask.GRACE_SECONDS", 0)
    project.write({"slow.txt": "auth=(" * 130_000})
    with pytest.raises(OutOfTimeError):
        ask("Well?", "--file", "slow.txt", "--timeout", "1")


def test_a_failure_is_exit_3_with_its_cause(project, model, quick_codex):
    model.script(Fail(400, {"message": "No such model."}))
    result = project.crossreview("ask", "Well?")
    assert (result.returncode, result.stdout, "No such model." in result.stderr) == (3, "", True)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        (".env", "credential file"),
        ("to-env.txt", "credential file"),
        ("legal/deal.txt", "withheld"),
        ("src/../legal/deal.txt", "withheld"),
        ("to-legal/deal.txt", "withheld"),
        ("../other/plans.txt", "withheld"),
        ("logo.png", "not UTF-8"),
        ("absent.txt", "does not exist"),
        ("big.txt", "limit"),
    ],
)
def test_a_file_that_may_not_be_sent_stops_the_question(project, repo, advisor, name, cause):
    project.write({".crossreview.yaml": "withhold: legal/", "legal/deal.txt": "x", ".env": "A=1", "src/a": ""})
    project.write({"logo.png": b"PNG\0", "big.txt": "x " * 450_000})
    project.write({"../other/.crossreview.yaml": "withhold: plans.txt", "../other/plans.txt": "x"})
    project.git("init", "-q", "../other")
    (repo.root / "to-env.txt").symlink_to(".env")
    (repo.root / "to-legal").symlink_to("legal")
    with pytest.raises(UsageError, match=cause):
        ask("Well?", "--file", name)
    assert advisor.requests == []


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ([" "], "empty"),
        (["Well?", "--timeout", "nan"], "timeout"),
        (["Well?", "--reviewer", "none"], "`none`"),
        (["Well?", "--reviewer", "x"], "unknown"),
    ],
)
def test_bad_usage(repo, advisor, args, cause):
    with pytest.raises(UsageError, match=cause):
        ask(*args)


def test_the_council_takes_two_calls_time_and_shows_everyone(repo, advisor, capsys):
    members, devils = threading.Barrier(3), threading.Barrier(2)

    def speak(request):
        is_devil = "<untrusted_answer_" in request.prompt
        position = (devils if is_devil else members).wait(30)
        return Say(f"{'Objection' if is_devil else 'Opinion'} {position}.")

    advisor.script(speak)
    assert ask("Which queue?", "--council") == 0
    output = capsys.readouterr().out
    assert [line for line in output.splitlines() if line.startswith("## ")] == [
        *(f"## local/tiny as {viewpoint}" for viewpoint in ("attacker", "operator", "maintainer")),
        *("## devil on technique", "## devil on premises"),
    ]
    assert (output.count("Opinion"), output.count("Objection")) == (3, 2)
    assert len({request.prompt for request in advisor.requests}) == 5
    assert [request.prompt.count("Opinion") for request in advisor.requests] == [0, 0, 0, 3, 3]


def test_a_member_that_fails_is_reported(repo, advisor, capsys, monkeypatch):
    monkeypatch.setenv("CROSSREVIEW_COUNCIL", "local/good,local/bad")
    advisor.script(lambda request: Fail(404, {"message": "Gone."}) if request.model == "bad" else Say("Fine."))
    assert ask("Which queue?", "--council") == 3
    output = capsys.readouterr().out
    assert "## local/bad\n\nNo answer: local: HTTP 404: Gone." in output
    assert output.count("Fine.") == 3


def test_the_advisor_reads_tracked_files_as_they_stand_and_keeps_no_transcript(project, repo, model):
    project.commit({".crossreview.yaml": "withhold: legal/", "legal/deal.txt": "private", "cart.py": "old\n"})
    project.write({"cart.py": f"edited = '{fake_key()}'\n", "untracked.txt": "private"})
    model.script(read("cart.py"), read("cart.py", version="before"), look_up("search", pattern="priv.te"), Say("Fine."))
    assert ask("Well?") == 0
    now, before, private = model.requests[-1].tool_outputs
    assert "edited = '[MASKED" in now
    assert "old" in before
    assert "No line matches" in private
    assert not list(project.home.glob(".codex/sessions/**/*.jsonl"))


def test_a_piped_diff_is_sent_masked_and_without_private_files(project, advisor):
    project.commit({".crossreview.yaml": "withhold: legal/\n"})
    project.stage({"legal/deal.txt": "the price\n", ".env": "MODE=quiet\n", "pay.py": f"key = '{fake_key()}'\n"})
    result = project.crossreview("ask", "Is it safe?", input=project.git("diff", "--cached", "--color"))
    (request,) = advisor.requests
    assert "+key = '[MASKED" in request.prompt and "2 parts on credential or withheld" in result.stderr
    assert not any(text in request.text for text in (fake_key(), "the price", "MODE=quiet"))


def test_too_much_input_is_refused(project, advisor):
    result = project.crossreview("ask", "Well?", input="x " * 450_000)
    assert (result.returncode, "limit" in result.stderr, advisor.requests) == (2, True, [])
