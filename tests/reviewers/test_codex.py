"""Real Codex: set-up, cost, rounds and failures."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from crossreview_hooks.records import Usage
from crossreview_hooks.reviewers import lookups, retry
from crossreview_hooks.reviewers.base import ReviewerError, failure, kind_of
from crossreview_hooks.reviewers.codex import confinement
from crossreview_hooks.reviewers.codex.events import login_remedy
from tests.support.clients import CODEX_BUILDS, CODEX_TOOLS, cart_view, codex_session, without_launcher
from tests.support.standin import Abort, Fail, Hold, Say, look_up, read

both_builds = pytest.mark.parametrize("codex", CODEX_BUILDS, indirect=True)
newest = pytest.mark.parametrize("codex", ["npm"], indirect=True)


@pytest.fixture
def codex(request, project, repo, model, monkeypatch, warm_codex):
    monkeypatch.setattr(retry, "PAUSES", (0, 0))
    model.script(Say("Sound."))
    build = getattr(request, "param", "pypi")
    session = without_launcher(codex_session(project, monkeypatch, build))
    if build == "npm" and not request.node.get_closest_marker("cold"):
        warm_codex.give(project, session.provider["command"])
    return session


def configure(codex, text):
    (codex.home / ".codex/config.toml").write_text(text)


def unready(reviewer):
    with pytest.raises(ReviewerError) as caught:
        reviewer.prepare()
    return caught.value


@both_builds
@pytest.mark.cold
def test_a_call_is_one_lean_request_with_the_prompt_as_given(codex, model):
    prompt = "  Review $HOME, naïve\r\n\\u0024 text.\n"
    readiness = codex.open().prepare()
    answer = codex.ask(prompt, schema={"type": "object"})
    (request,) = model.requests
    assert (answer.text, request.prompts) == ("Sound.", [prompt])
    assert request.size < 5000
    assert sorted(request.tools) == CODEX_TOOLS
    assert request.body["text"]["format"]["schema"] == {"type": "object"}
    assert readiness.info.model == answer.reviewer.model == request.body["model"]
    assert str(codex.home) not in request.text


def test_the_model_and_effort_are_the_users_unless_chosen(codex, model):
    configure(codex, 'model = "their-own"\nmodel_reasoning_effort = "medium"\n' + model.codex_config())
    for reviewer, expected in (
        (codex.open(reasoning="default"), ("their-own", "medium")),
        (codex.open("Org/Chosen", "low"), ("Org/Chosen", "low")),
    ):
        info = reviewer.prepare().info
        answer = codex.ask(reviewer=reviewer)
        body = model.requests[-1].body
        assert (info.model, info.reasoning) == (answer.reviewer.model, body["reasoning"]["effort"]) == expected
        assert body["model"] == expected[0]


def test_an_effort_that_the_model_lacks_is_refused(codex):
    error = unready(codex.open(reasoning="minimal"))
    assert (error.kind, "high" in error.remedy) == ("model", True)


@pytest.mark.cold
def test_a_warm_prepare_starts_no_process_until_the_configuration_changes(codex, model, monkeypatch):
    first = codex.open().prepare()
    with monkeypatch.context() as patch:
        patch.delattr(subprocess, "Popen")
        assert codex.open().prepare() == first
    configure(codex, 'model = "another"\n' + model.codex_config())
    assert codex.open().prepare().info.model == "another"


@both_builds
def test_the_other_tests_start_with_a_codex_that_is_known(codex, monkeypatch):
    monkeypatch.delattr(subprocess, "Popen")
    assert codex.open().prepare().reads_files


@pytest.mark.cold
def test_a_damaged_cache_is_rebuilt(codex):
    codex.open().prepare()
    for pattern in ("*.models.json", "*.json"):
        for path in (codex.home / ".cache/crossreview/reviewers/scratch").glob(pattern):
            path.write_text("{")
        assert codex.ask().text == "Sound."


@both_builds
def test_a_later_round_resumes_with_the_same_options_and_its_own_usage(codex, model):
    reviewer = codex.open("chosen", "low")
    first = codex.ask("First.", reviewer=reviewer, schema={"type": "object"})
    second = codex.ask("Second.", reviewer=reviewer, schema={"type": "object"}, thread=first.thread)
    before, after = model.requests
    assert (after.prompts, after.thread) == (["First.", "Second."], before.thread)
    assert [after.body[key] for key in ("model", "reasoning", "text")] == [
        before.body[key] for key in ("model", "reasoning", "text")
    ]
    assert second.usage == Usage(calls=1, input_tokens=100, output_tokens=10)
    assert codex.failure(thread=first.thread).kind == "thread_gone"  # it has moved on
    shutil.rmtree(codex.home / ".codex/sessions")
    assert codex.failure(thread=second.thread).kind == "thread_gone"
    assert len(model.requests) == 2


def test_a_busy_thread_is_gone(codex, model):
    thread = json.dumps([*json.loads(codex.ask().thread)[:2], None])  # no size, so that Codex itself must refuse
    model.script(hold := Hold(Say("Late.")))
    with ThreadPoolExecutor() as pool:
        running = pool.submit(codex.ask, thread=thread)
        assert hold.reached.wait(60)
        error = codex.failure(thread=thread)
        hold.release.set()
    assert (error.kind, running.result().text) == ("thread_gone", "Late.")


def test_a_changed_thread_id_is_gone(codex):
    thread = codex.ask().thread
    codex.wrap("""[ "$1" = exec ] && echo '{"type":"thread.started","thread_id":"another"}'""")
    assert codex.failure(thread=thread).kind == "thread_gone"


@both_builds
def test_a_plain_question_has_no_tools_and_no_transcript(codex, model):
    assert codex.ask(view=None, keeps_thread=False).thread is None
    assert model.requests[0].tools == []
    assert not list((codex.home / ".codex").glob("sessions/**/*.jsonl"))


def test_lookups_show_as_progress(codex, model):
    model.script(read("cart.py"), look_up("search", pattern="inside"), look_up("list"), Say("Sound."))
    codex.ask()
    assert codex.progress == ["reading cart.py", "searching for inside", "listing ."]


def test_a_model_that_never_stops_looking_is_stopped(codex, model, monkeypatch):
    monkeypatch.setattr(lookups, "_MAX_ATTEMPTS", 3)
    model.script(read("cart.py"))
    assert codex.failure().kind == "refusal"


def test_what_passes_is_tried_again_a_few_times(codex, model):
    first = codex.ask("First.")
    passing = (Fail(429), Abort("server_is_overloaded"))
    model.script(*passing, read("cart.py"), Say("Sound again."), *passing)
    assert codex.ask("Second.", thread=first.thread).text == "Sound again."
    assert "the view" in model.requests[-1].tool_outputs[0]
    assert ["trying again" in news for news in codex.progress] == [True, True, False]
    model.requests.clear()
    assert (codex.failure().kind, len(model.requests)) == ("outage", 3)


def test_no_retry_would_outlast_the_deadline(codex, model, monkeypatch):
    monkeypatch.setattr(retry, "PAUSES", (30,))
    model.script(Fail(429), Say("Sound."))
    assert codex.failure(timeout=29).kind == "rate_limit"


def test_a_thread_that_the_server_cannot_decrypt_is_gone(codex, model):
    thread = codex.ask().thread
    model.script(Fail(400, {"code": "invalid_encrypted_content", "message": "It could not be verified."}))
    assert codex.failure(thread=thread).kind == "thread_gone"


@pytest.mark.parametrize("words", ["You've reached your Opus 5.6 limit", "status 429 You're out of usage credits"])
def test_claudes_words_for_a_spent_plan(words):
    assert kind_of(words) == "quota"


@pytest.mark.parametrize(
    ("words", "kind", "wait"),
    [
        ("Exceeded token rate limit. Please retry after 2 seconds. See https://aka.ms/quotaincrease", "rate_limit", 2),
        ("Rate limit exceeded. See https://aka.ms/oai/quotaincrease", "rate_limit", None),
        ("You exceeded your current quota. Please retry in 2.5s.", "rate_limit", 2.5),
        ("Rate limit reached. Please try again in 120ms.", "rate_limit", 0.12),
        ("Rate limit reached. Please try again in 1m30s.", "rate_limit", 90),
        ("Rate limit reached. Try again in 1 day, 2 hours.", "quota", 93600),
    ],
)
def test_the_wait_that_a_provider_asks_for_tells_a_rate_limit_from_a_quota(words, kind, wait):
    error = failure("Codex", kind_of(words), words)
    assert (error.kind, error.retry_after) == (kind, wait)


def test_a_model_that_codex_does_not_list_gets_a_long_result_whole(codex, model, project):
    project.stage({"long.py": "".join(f"value_{number} = '{'word ' * 10}'\n" for number in range(390))})
    codex.view = cart_view(project)
    model.script(read("long.py"), Say("Sound."))
    codex.ask(reviewer=codex.open("their-own"))
    assert model.requests[-1].tool_outputs[0].count("value_") == 390


@pytest.mark.parametrize(("tier", "waited_for", "background"), [("fast", "priority", None), ("flex", "flex", "flex")])
def test_a_background_review_inherits_no_premium_tier(codex, model, tier, waited_for, background):
    configure(codex, f'service_tier = "{tier}"\n' + model.codex_config())
    codex.ask()
    codex.ask(reviewer=codex.open(background=True))
    assert [request.body.get("service_tier") for request in model.requests] == [waited_for, background]


@pytest.mark.parametrize("variable", ["GIT_TOKEN", "ANTHROPIC_API_KEY", "CLAUDE_GATEWAY_TOKEN"])
def test_a_token_command_keeps_its_variable_and_the_token_is_not_printed(codex, model, monkeypatch, variable):
    monkeypatch.setenv(variable, "from-command-7")
    configure(codex, model.codex_config() + f'auth = {{ command = "printenv", args = ["{variable}"] }}\n')
    model.script(Fail(400, {"message": "Not from-command-7."}))
    assert "from-command-7" not in str(codex.failure())
    assert "Bearer from-command-7" in str(model.requests[0].headers)


def test_a_server_that_drops_the_start_of_the_conversation_gives_no_answer(codex, model):
    model.input_tokens = lambda request: 2500 if request.tool_outputs else 3900
    model.script(read("cart.py"), Say("Sound."))
    error = codex.failure()
    assert (error.kind, "context length" in error.remedy) == ("model", True)


def test_a_failure_has_a_kind_codexs_words_and_a_next_step(codex, model):
    reviewer = codex.open()
    for step, kind, words in (
        (Fail(429, {"type": "usage_limit_reached"}), "quota", "usage limit"),
        (Fail(429, {"type": "insufficient_quota", "code": "insufficient_quota"}), "quota", "Quota exceeded"),
        (Fail(429, {"type": "usage_not_included"}), "quota", "upgrade"),
        (Abort("cyber_policy", "This content was flagged."), "flagged", "was flagged"),
        (Fail(400, {"code": "cyber_policy", "message": "Other words."}), "flagged", "Other words."),
        (Abort("invalid_prompt", "Other words."), "flagged", "Other words."),
        (Abort("misalignment_policy_violation", ""), "flagged", "policy violation"),
        (Fail(400, {"message": "A tool result was flagged."}), "flagged", "was flagged"),
        (Abort("rate_limit_exceeded", "Rate limit reached. Please try again in 7h12m3s."), "quota", "7h12m3s"),
        (Fail(400, {"message": "The model is unknown."}), "model", "The model is unknown."),
        (Fail(503, {"message": "Authentication service down."}), "outage", "503"),
        (Say("Half", cut=True), "outage", "stream"),
    ):
        model.requests.clear()
        model.script(step)
        error = codex.failure(reviewer=reviewer)
        assert (error.kind, words in error.message, bool(error.remedy)) == (kind, True, True), (step, error)
        assert len(model.requests) == 1, step


@newest
def test_a_progress_message_is_no_answer(codex, model):
    model.script(Say('{"verdict": "APPROVED"}', phase="commentary"), Say(""))
    assert codex.failure().kind == "refusal"


@pytest.mark.parametrize(
    ("codex", "status", "kind"), [("npm", 401, "auth"), ("pypi", 404, "model")], indirect=["codex"]
)
def test_hopeless_errors_are_not_retried(codex, model, status, kind):
    configure(codex, model.codex_config().replace("_retries = 0", "_retries = 5"))
    model.script(Fail(status, {"message": "No use."}))
    error = codex.failure()
    assert (error.kind, "No use." in error.message) == (kind, True)
    assert len(model.requests) <= 2  # it announces a retry 0.2 s before making it


def test_a_prompt_past_codexs_limit(codex, model):
    assert (codex.failure("x" * 1_100_000).kind, model.requests) == ("model", [])


def test_no_login_is_known_without_a_request(codex, model, monkeypatch):
    configure(codex, model.codex_config().replace('model_provider = "standin"', ""))
    monkeypatch.setenv("OPENAI_API_KEY", "not-for-codex")
    error = unready(codex.open())
    assert (error.kind, error.remedy.endswith("codex login"), model.requests) == ("auth", True, [])
    monkeypatch.setenv("CODEX_API_KEY", "dummy")
    assert codex.open().prepare().reads_files


def test_the_advice_to_log_in_has_no_path_that_would_be_masked():
    assert login_remedy(Path("/opt/tools/codex")) == "Run: /opt/tools/codex login"
    assert login_remedy(Path("/tmp/Xq7Lm2Zr9Vt4Kd8Wp3Hs5Tn1/codex")) == "Run: codex login"


def test_a_providers_own_key_variable(codex, model, monkeypatch):
    configure(codex, model.codex_config() + 'env_key = "OPENAI_API_KEY"\n')
    error = codex.failure()
    assert (error.kind, "OPENAI_API_KEY" in error.message) == ("auth", True)
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    codex.ask()
    assert {name.lower(): value for name, value in model.requests[0].headers.items()}["authorization"] == "Bearer dummy"


def test_a_key_replaces_the_subscription_only_when_configured(codex, monkeypatch):
    monkeypatch.setenv("CODEX_API_KEY", "metered")
    codex.wrap(
        '[ "$1" = login ] && { echo "Logged in using ChatGPT" >&2; exit; }\n'
        '[ "$1" = exec ] && echo "[$CODEX_API_KEY]" >> "$HOME/keys"'
    )
    codex.ask()
    codex.provider["api_key_env"] = "CODEX_API_KEY"
    codex.ask()
    assert (codex.home / "keys").read_text().split() == ["[]", "[metered]"]


def test_not_installed(codex, monkeypatch):
    monkeypatch.setitem(sys.modules, "codex_cli_bin", None)
    monkeypatch.setenv("PATH", str(codex.home / "bin"))
    error = unready(codex.open())
    assert (error.kind, "npm install" in error.remedy) == ("setup", True)


def test_too_old(codex):
    codex.wrap("echo codex-cli 0.144.6; exit")
    assert "0.144.6 is too old" in unready(codex.open()).message


def test_a_broken_configuration_is_reported_in_codexs_words(codex):
    configure(codex, "model = \n")
    error = unready(codex.open())
    assert (error.kind, "config.toml" in error.message) == ("setup", True)


def test_an_unwritable_cache_is_a_setup_failure(codex, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(codex.home / ".gitconfig"))
    assert unready(codex.open()).kind == codex.failure().kind == "setup"


@newest
def test_a_rejected_economy_option_is_dropped_and_remembered(codex, model, monkeypatch):
    monkeypatch.setitem(confinement.ECONOMY, "tools.retired.enabled", False)
    codex.wrap('[ "$1" = exec ] && echo run >> "$HOME/runs"')
    assert codex.ask().text == codex.ask().text == "Sound."
    assert (codex.home / "runs").read_text().count("run") == 3
    assert model.requests[-1].size < 5000


@both_builds
@pytest.mark.cold
def test_a_rejected_or_ignored_safety_option_stops_the_review(codex, monkeypatch):
    monkeypatch.setitem(confinement.SAFETY, "retired_guard", False)
    error = codex.failure()
    assert (error.kind, "retired_guard" in error.message) == ("setup", True)


def test_a_server_that_rejects_our_tools_gets_codexs_own_and_then_none(codex, model):
    rejected = Fail(400, {"message": "Tools of type 'namespace' are not supported with this model."})
    model.script(rejected, Say("Sound."), rejected, rejected, Say("Sound."))
    assert codex.ask().reviewer.notes == ()
    assert ["read" in request.tools for request in model.requests] == [True, False]
    assert "does not take them" in codex.ask().reviewer.notes[0]
    assert (codex.ask().reviewer.notes, "read" in model.requests[-1].tools) == ((), True)  # it has recovered


def test_a_codex_that_cannot_start_our_server_reviews_the_diff_and_says_so(codex, model, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/bin/false")
    assert "could not start their MCP server" in codex.ask().reviewer.notes[0]
    assert model.requests[0].tools == []


def test_a_long_temporary_directory_is_no_obstacle(codex, model, monkeypatch):
    (deep := codex.home / ("deep" * 30)).mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(deep))
    model.script(read("cart.py"), Say("Sound."))
    assert codex.ask().usage.lookups == 1
