"""What is particular to the API backends. What every backend shares is in test_contract.py."""

import json
import os
import sys
import threading

import pytest

from crossreview_hooks.config.model import Provider, Settings
from crossreview_hooks.errors import missing_extra
from crossreview_hooks.files import cache_dir
from crossreview_hooks.reviewers import retry
from crossreview_hooks.reviewers.api import conversation, reviewer, vendors
from crossreview_hooks.reviewers.api.network import http_options
from crossreview_hooks.reviewers.base import Request, ReviewerError
from crossreview_hooks.reviewers.registry import open_reviewer, parse_spec
from crossreview_hooks.view import tools
from tests.support.clients import cart_view
from tests.support.standin import Fail, Say, Tool
from tests.support.vendors import AnthropicStandIn, ChatStandIn, GeminiStandIn

SERVERS = {"openai": ChatStandIn, "anthropic": AnthropicStandIn, "gemini": GeminiStandIn}
SCHEMA = {"type": "object", "properties": {"ok": {"type": "boolean"}}, "required": ["ok"]}
ANSWER = Say('{"ok": true}')
READ = Tool("read", {"path": "README.md"})
each_kind = pytest.mark.parametrize("kind", SERVERS)


@pytest.fixture
def kind():
    return "openai"


@pytest.fixture
def server(kind, repo, monkeypatch):
    monkeypatch.setattr(retry, "PAUSES", (0, 0))
    for name in SERVERS:
        monkeypatch.setenv(f"{name.upper()}_API_KEY", f"private-{name}")
    with SERVERS[kind]() as server:
        server.script(ANSWER)
        yield server


@pytest.fixture
def ask(server, kind, project):
    def ask(name=kind, *, reasoning="high", prompt="Review.", thread=None, model="m", **provider):
        providers = {name: Provider(kind=kind, base_url=server.base_url, **provider)}
        asked = open_reviewer(f"{name}/{model}" if model else name, Settings(reasoning=reasoning, providers=providers))
        call = Request(instructions="Doubt.", prompt=prompt, schema=SCHEMA, view=ask.view, timeout=60, thread=thread)
        return asked.ask(call, threading.Event(), lambda _: None)

    ask.view = cart_view(project)
    return ask


def failure(function, *args, **options):
    with pytest.raises(ReviewerError) as caught:
        function(*args, **options)
    return caught.value


@each_kind
def test_an_own_endpoint_gets_only_its_own_key(ask, server, monkeypatch):
    for name in ("GOOGLE_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "private-other")
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "Authorization: Bearer private-gateway\nX-Token: private-token")
    monkeypatch.setenv("MY_KEY", "the-own-key\n")
    ask("mine")
    ask("mine", api_key_env="MY_KEY")
    assert ["private" in str(request.headers) for request in server.requests] == [False, False]
    assert "the-own-key" in str(server.requests[1].headers)


@each_kind
def test_a_built_in_name_uses_the_vendors_variable(ask, server, kind):
    ask()
    assert [name for name in SERVERS if f"private-{name}" in str(server.requests[0].headers)] == [kind]


@each_kind
def test_a_missing_key_is_known_before_any_request(ask, server, kind, monkeypatch):
    assert open_reviewer(f"{kind}/m", Settings()).is_set_up()
    monkeypatch.delenv(f"{kind.upper()}_API_KEY")
    assert not open_reviewer(f"{kind}/m", Settings()).is_set_up()
    error = failure(ask)
    assert (error.kind, error.remedy, server.requests) == ("auth", f"Set {kind.upper()}_API_KEY.", [])


def test_the_key_is_masked_whatever_its_variable_is_called(ask, server, monkeypatch):
    monkeypatch.setenv("ROUTER", "open-sesame")
    server.script(Fail(401, {"message": "Wrong: open-sesame"}))
    assert failure(ask, "mine", api_key_env="ROUTER").message == "mine: HTTP 401: Wrong: [key]."


@each_kind
def test_an_empty_answer_is_none(ask, server):
    server.script(Say(" "))
    assert failure(ask).kind == "refusal"


def test_a_key_in_place_of_its_variable_is_not_printed(ask):
    assert "sk-Ab1" not in str(failure(ask, "mine", api_key_env="sk-Ab1"))


@pytest.mark.parametrize("base_url", [None, "localhost:11434/v1", "http://", "http://host:port"])
def test_an_own_provider_never_defaults_to_the_vendors_address(base_url):
    mine = open_reviewer("mine/m", Settings(providers={"mine": Provider(kind="openai", base_url=base_url)}))
    assert "needs a `base_url`" in str(failure(mine.prepare))


def test_a_model_must_be_named(ask):
    assert "`openai/MODEL`" in str(failure(ask, model=None))


def test_a_missing_extra_gives_the_install_command(ask, monkeypatch):
    monkeypatch.setattr(reviewer, "find_spec", lambda _: None)
    assert missing_extra("api") in str(failure(ask))


def test_no_sdk_is_imported_before_a_call(project):
    script = """
import sys
from crossreview_hooks.reviewers.registry import open_reviewer
from crossreview_hooks.config.model import Provider, Settings
for kind in ("openai", "anthropic", "gemini"):
    open_reviewer("mine/m", Settings(providers={"mine": Provider(kind=kind, base_url="http://127.0.0.1")})).prepare()
print(sorted({"pydantic", "pydantic_ai", "openai", "anthropic", "google.genai", "mcp"} & sys.modules.keys()))
"""
    assert project.run(sys.executable, "-c", script).output == "[]\n"


@pytest.mark.parametrize(("kind", "effort"), [("openai", "xhigh"), ("anthropic", "max"), ("gemini", "minimal")])
def test_the_effort_is_sent_as_given_or_not_at_all(ask, server, effort):
    ask(reasoning=effort)
    ask(reasoning="default")
    assert [request.effort for request in server.requests] == [effort, None]


def test_openais_own_address_is_spoken_to_through_responses(repo):
    connection = vendors.connect_openai(
        reviewer.Endpoint(parse_spec("openai", Settings()), "a-future-model", "high", "key")
    )
    assert type(connection.model).__name__ == "OpenAIResponsesModel"
    assert connection.settings["openai_store"] is False


@each_kind
def test_an_outage_is_tried_three_times_in_all(ask, server):
    server.script(Fail(500), Fail(429), ANSWER, Fail(503))
    assert ask().text == ANSWER.text
    assert (failure(ask).kind, len(server.requests)) == ("outage", 6)


def test_an_empty_account_is_not_retried(ask, server):
    server.script(Fail(429, {"message": "No credit.", "type": "insufficient_quota", "code": "insufficient_quota"}))
    assert (failure(ask).kind, len(server.requests)) == ("quota", 1)


@pytest.mark.parametrize("kind", ["gemini"])
def test_geminis_bad_key_is_auth_though_it_is_a_400(ask, server):
    reason = {"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "API_KEY_INVALID"}
    server.script(Fail(400, {"message": "API key not valid. Please pass a valid API key.", "details": [reason]}))
    assert failure(ask).kind == "auth"


@pytest.mark.parametrize("kind", ["gemini"])
def test_a_prompt_that_gemini_blocks_is_flagged(ask, server):
    server.events = lambda _: ['data: {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}\n\n']
    assert (failure(ask).kind, len(server.requests)) == ("flagged", 1)


def test_a_server_that_is_down_is_an_outage(ask, server):
    server.shutdown()
    server.server_close()
    assert failure(ask).kind == "outage"


@pytest.mark.parametrize("stray", ["It looks fine.", json.dumps(SCHEMA)])
def test_an_own_endpoint_is_held_to_the_schema_only_after_its_tools(ask, server, stray):
    server.script(READ, Say(stray), ANSWER)
    assert ask("mine").text == ANSWER.text
    first, _, last = server.requests
    assert (first.schema, json.dumps(SCHEMA) in first.system) == (None, True)
    assert (last.tools, last.schema["required"]) == ([], ["ok"])


@each_kind
def test_a_model_that_keeps_reading_is_told_to_answer(ask, server, monkeypatch):
    monkeypatch.setattr(conversation, "MAX_TOOL_TURNS", 2)
    server.script(READ, READ, ANSWER, READ)
    assert ask().usage.input_tokens == 300
    assert "no more tools" in server.requests[-1].prompt
    assert (failure(ask).kind, len(server.requests)) == ("refusal", 6)


def test_reading_stops_at_its_budget(ask, server, monkeypatch):
    monkeypatch.setattr(tools, "MAX_TOTAL_BYTES", 5)
    server.script(READ, ANSWER)
    ask()
    assert server.requests[-1].tools == []


def test_a_prompt_that_the_server_shortened_is_not_reviewed(ask, server):
    server.input_tokens = lambda _: 4100
    assert ask("mine", prompt="word " * 4000).text == ANSWER.text
    assert "read only 4,100 tokens" in str(failure(ask, "mine", prompt="word " * 20_000))
    server.input_tokens = lambda _: 4096
    assert "read only 4,096 tokens" in str(failure(ask, "mine", prompt="word " * 4000))


@pytest.mark.parametrize("count", [0, 100, 1500])
def test_a_server_that_does_not_really_count_is_believed(ask, server, count):
    server.input_tokens = lambda _: count
    server.script(READ, Say("Prose."), ANSWER)
    assert ask("mine").text == ANSWER.text


def test_an_endpoint_from_the_environment_is_watched_too(ask, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.base_url)
    server.base_url = None
    server.input_tokens = lambda _: 4096
    assert "dropped part" in str(failure(ask))


@pytest.mark.parametrize("error", [{"code": "context_length_exceeded"}, {"type": "exceed_context_size_error"}])
def test_a_thread_that_outgrew_the_context_is_started_again(ask, server, error):
    thread = ask().thread
    server.script(Fail(400, {"message": "Too long."} | error))
    assert (failure(ask, thread=thread).kind, failure(ask).kind) == ("thread_gone", "model")


def test_a_thread_is_private_and_belongs_to_one_provider(ask):
    thread = ask().thread
    path = cache_dir("threads") / thread
    assert (path.stat().st_mode & 0o077, b"private-" in path.read_bytes()) == (0, False)
    assert failure(ask, "mine", thread=thread).kind == "thread_gone"
    assert failure(ask, thread=f"../threads/{thread}").kind == "thread_gone"
    path.write_text("[{")
    assert failure(ask, thread=thread).kind == "thread_gone"


def test_old_threads_are_removed(ask):
    old, recent = ask().thread, ask().thread
    os.utime(cache_dir("threads") / old, (0, 0))
    assert {ask().thread, recent} == set(os.listdir(cache_dir("threads")))


@each_kind
def test_a_name_that_is_not_utf8_is_sent_spelled_out(ask, server):
    ask(prompt=os.fsdecode(b"caf\xe9.py"))
    assert server.requests[0].prompt == "caf\\udce9.py"


def like_ollama(context):
    """Counts tokens as a server does that drops the oldest messages until the rest fit, and keeps the system's."""

    def count(request):
        system, *messages = (len(json.dumps(message)) // 4 for message in request.body["messages"])
        fixed = system + len(json.dumps(request.body.get("tools", ""))) // 4
        while len(messages) > 1 and fixed + sum(messages) > context:
            messages.pop(0)
        return min(fixed + sum(messages), context)

    return count


@pytest.mark.parametrize(("diff_lines", "reads"), [(300, 1), (150, 3), (300, 0)])
def test_a_server_that_drops_the_diff_to_fit_a_file_gives_no_answer(server, ask, project, diff_lines, reads):
    project.stage({"other.py": "def total(order):\n    return sum(item.price for item in order)\n" * 70})
    prompt = "+    holds.release(order.id, reason)\n" * diff_lines
    steps = [*[Tool("read", {"path": "other.py"})] * reads, ANSWER]
    ask.view = cart_view(project)
    server.input_tokens = like_ollama(32_768)
    server.script(*steps)
    assert ask("mine", prompt=prompt).text == ANSWER.text
    server.input_tokens = like_ollama(4096)
    server.script(*steps)
    if reads:
        error = failure(ask, "mine", prompt=prompt)
        assert (error.kind, "OLLAMA_CONTEXT_LENGTH" in error.remedy) == ("model", True)
    else:  # it fits, but a second round does not, and so starts afresh
        thread = ask("mine", prompt=prompt).thread
        assert failure(ask, "mine", prompt=prompt, thread=thread).kind == "thread_gone"


def test_an_own_endpoints_fenced_answer_needs_no_second_request(ask, server):
    server.script(Say(f"Here it is:\n```json\n{ANSWER.text}\n```"))
    assert ANSWER.text in ask("mine").text
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "step",
    [
        Fail(400, {"code": "cyber_policy", "message": "Not this."}),
        Fail(403, {"message": 'This model requires moderation. Your input was flagged for "illicit".'}),
        Fail(400, {"code": "invalid_prompt", "message": "We've limited access to this content for safety reasons."}),
    ],
)
def test_a_flagged_request_is_not_sent_again(ask, server, step):
    server.script(step)
    assert (failure(ask).kind, len(server.requests)) == ("flagged", 1)


def test_a_model_that_takes_no_tools_reviews_the_diff_and_says_so(ask, server):
    server.script(Fail(400, {"message": "library/gemma3:latest does not support tools"}), ANSWER)
    assert "does not take tools" in ask("mine").reviewer.notes[0]
    assert server.requests[-1].tools == []


@each_kind
def test_settings_for_other_addresses_are_no_obstacle(ask, server, monkeypatch, project):
    monkeypatch.setenv("all_proxy", f"socks://127.0.0.1:{server.server_address[1]}/")
    monkeypatch.setenv("NO_PROXY", "localhost,[::1],fd00::/8,127.0.0.0/8")
    monkeypatch.setenv("SSL_CERT_FILE", str(project.home / "absent.pem"))
    assert ask().text == ANSWER.text


@each_kind
def test_a_proxy_is_used(ask, server, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", server.url)
    assert ask().text == ANSWER.text
    assert server.requests[0].path.startswith(server.url)  # only a proxy is told the whole address


@pytest.mark.parametrize(
    ("exempt", "is_direct"),
    [("*", True), (".corp.test", True), ("*.corp.test, a", True), ("llm.corp.test:8443", True), ("orp.test", False)],
)
def test_no_proxy(repo, monkeypatch, exempt, is_direct):
    monkeypatch.setenv("ALL_PROXY", "socks://proxy.test:1080/")
    monkeypatch.setenv("NO_PROXY", exempt)
    assert (http_options("https://llm.corp.test:8443/v1")["proxy"] is None) == is_direct


@pytest.mark.parametrize(
    ("name", "value"), [("HTTPS_PROXY", "ftp://me:hidden@proxy.test"), ("SSL_CERT_FILE", "/absent")]
)
def test_a_variable_that_is_needed_and_wrong_is_named(repo, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    error = failure(http_options, "https://llm.corp.test/v1")
    assert (error.kind, name in error.message, "hidden" in str(error)) == ("setup", True, False)
