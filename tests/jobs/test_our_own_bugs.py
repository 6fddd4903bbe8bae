"""A bug of ours, as a user meets it: without the CROSSREVIEW_DEBUG that every other test sets."""

import io
import json

import pytest

from crossreview_hooks.errors import OutOfTimeError

EARLY = "crossreview_hooks.commands.hook.enter_repo"  # before there are any settings
LATE = "crossreview_hooks.review.pipeline.replay"
both_hooks = pytest.mark.parametrize("hook", ["pre-commit", "pre-push"])


@pytest.fixture
def bug_in(project, repo, monkeypatch):
    project.commit({"cart.py": "total = 1\n"})
    project.stage({"cart.py": "total = 2\n"})
    monkeypatch.delenv("CROSSREVIEW_DEBUG")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO()))

    def plant(function, error=None):
        def fail(*_):
            raise error or KeyError("planted")

        monkeypatch.setattr(function, fail)

    return plant


@both_hooks
@pytest.mark.parametrize("function", [EARLY, LATE])
def test_it_stops_the_hook_and_the_skip_that_it_offers_works(cli, bug_in, monkeypatch, hook, function):
    bug_in(function)
    stopped = cli("hook", hook, code=3).err
    assert "internal error: KeyError('planted')" in stopped and "Traceback" not in stopped
    assert stopped.endswith(f'CROSSREVIEW_SKIP="reason" git {hook.removeprefix("pre-")}\nVERDICT: UNREVIEWED\n')

    monkeypatch.setenv("CROSSREVIEW_SKIP", "It is broken.")
    skipped = cli("hook", hook, code=0).err
    assert "The skip was not recorded, and the secret scan did not finish.\nVERDICT: UNREVIEWED" in skipped


@both_hooks
def test_on_error_lets_it_through_but_never_as_an_approval(project, cli, bug_in, hook):
    project.write({".crossreview.yaml": "on_error: warn\n"})
    bug_in(LATE)
    assert cli("hook", hook, code=0).err.endswith("VERDICT: UNREVIEWED\n")


def test_a_skip_does_not_pass_a_secret_scan_that_ran_out_of_time(cli, bug_in, monkeypatch):
    monkeypatch.setenv("CROSSREVIEW_SKIP", "It is slow.")
    bug_in(LATE, OutOfTimeError("gave up"))
    assert "Going ahead" not in cli("hook", "pre-commit", code=3).err


def test_a_command_says_one_line_and_the_variable_brings_the_traceback(cli, bug_in, monkeypatch):
    bug_in(LATE)
    said = cli("review", code=3).err
    assert said == "crossreview: internal error: KeyError('planted'). Set CROSSREVIEW_DEBUG=1 for the traceback.\n"
    monkeypatch.setenv("CROSSREVIEW_DEBUG", "1")
    with pytest.raises(KeyError):
        cli("review")


def test_an_agent_goes_on_and_the_person_is_told(project, cli, bug_in, monkeypatch):
    bug_in("crossreview_hooks.commands.hook_agent.read_opt_in")
    event = json.dumps({"hook_event_name": "Stop", "cwd": str(project.root)})
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(event.encode())))
    message = "crossreview: UNREVIEWED, and the agent goes on: internal error: KeyError('planted')"
    assert json.loads(cli("hook", "agent").out) == {"systemMessage": message}
