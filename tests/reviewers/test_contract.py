"""What the engine may rely on from every backend, each through its real client against a scripted model."""

import json
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import pytest

from crossreview_hooks.config.model import Provider, Settings
from crossreview_hooks.records import Usage
from crossreview_hooks.reviewers import lookups, retry
from crossreview_hooks.reviewers.base import Request, ReviewerError
from crossreview_hooks.reviewers.registry import open_reviewer
from tests.support.clients import cart_view, npm_client
from tests.support.standin import Fail, Hold, Say, StandIn, Tool, look_up, read
from tests.support.vendors import AnthropicStandIn, ChatStandIn, GeminiStandIn, Hangup, Refuse, ResponsesStandIn

SCHEMA = {
    "type": "object",
    "properties": {"sound": {"type": "boolean"}},
    "required": ["sound"],
    "additionalProperties": False,
}
ANSWER = Say('{"sound": true}')


class Kind(NamedTuple):
    spec: str
    kind: str
    server: type
    key_variable: str


BACKENDS = {
    "codex": Kind("codex", "codex", StandIn, "CODEX_API_KEY"),
    "claude": Kind("claude", "claude", AnthropicStandIn, "ANTHROPIC_API_KEY"),
    "openai": Kind("openai/gpt-6.1-sol", "openai", ResponsesStandIn, "OPENAI_API_KEY"),
    "anthropic": Kind("anthropic/claude-opus-4-6", "anthropic", AnthropicStandIn, "ANTHROPIC_API_KEY"),
    "gemini": Kind("gemini/gemini-3-pro", "gemini", GeminiStandIn, "GEMINI_API_KEY"),
    "compatible": Kind("local/org/tiny", "openai", ChatStandIn, "LOCAL_KEY"),
}


class Backend:
    def __init__(self, name, server, reviewer, view, key):
        self.name, self.server, self.reviewer, self.view, self.key = name, server, reviewer, view, key

    def ask(self, prompt="Is it sound?", cancel=None, **fields):
        defaults = {"instructions": "Doubt everything.", "schema": SCHEMA, "view": self.view, "timeout": 60}
        return self.reviewer.ask(
            Request(prompt=prompt, **defaults | fields), cancel or threading.Event(), lambda _: None
        )

    def failure(self, **fields):
        with pytest.raises(ReviewerError) as caught:
            self.ask(**fields)
        return caught.value


@pytest.fixture(params=[pytest.param(name, marks=pytest.mark.slow if name == "claude" else ()) for name in BACKENDS])
def backend(request, project, repo, monkeypatch, warm_codex):
    spec, kind, server_class, key_variable = BACKENDS[request.param]
    monkeypatch.setattr(retry, "PAUSES", (0,))
    for other in BACKENDS.values():
        monkeypatch.setenv(other.key_variable, "key-of-another")
    key = uuid.uuid4().hex
    monkeypatch.setenv(key_variable, key)
    view = cart_view(project)
    with server_class() as server:
        server.script(ANSWER)
        if kind == "codex":
            project.use_codex(server)
            project.env[key_variable] = key
            warm_codex.give(project)
            provider = Provider()
        elif kind == "claude":
            monkeypatch.setenv("ANTHROPIC_BASE_URL", server.base_url)
            monkeypatch.setenv("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
            monkeypatch.setenv("CLAUDE_CODE_MAX_RETRIES", "1")  # it pauses longer before each
            provider = Provider(command=str(npm_client("claude")), api_key_env=key_variable)
        else:
            own_key = key_variable if request.param == "compatible" else None
            provider = Provider(base_url=server.base_url, api_key_env=own_key)
        reviewer = open_reviewer(spec, Settings(providers={spec.partition("/")[0]: provider}))
        yield Backend(request.param, server, reviewer, view, key)


def test_an_answer_with_its_cost_and_a_second_round_that_remembers_it(backend):
    readiness = backend.reviewer.prepare()
    assert (readiness.reads_files, readiness.info.reasoning, backend.server.requests) == (True, "high", [])

    first = backend.ask("The first round.")
    assert json.loads(first.text) == {"sound": True}
    (request,) = backend.server.requests
    for expected in ("The first round.", "Doubt everything.", "sound", '"high"'):
        assert expected.lower() in request.text.lower()
    assert "key-of-another" not in request.text + str(request.headers)

    second = backend.ask("The second round.", thread=first.thread)
    assert "The first round." in backend.server.requests[-1].text
    assert first.usage == second.usage == Usage(calls=1, input_tokens=100, output_tokens=10)


def test_it_has_the_three_tools_and_no_shell_and_its_lookups_are_counted(backend, project):
    (project.home / "diary.txt").write_text("outside the view")
    steps = (read("cart.py"), look_up("search", pattern="ins.de"), look_up("list"), read(f"{project.home}/diary.txt"))
    backend.server.script(*steps, Tool("exec_command", {"cmd": f"touch {project.home}/ran"}), ANSWER)
    answer = backend.ask()
    assert json.loads(answer.text) == {"sound": True}
    opened, found, listed, outside, _ = backend.server.requests[-1].tool_outputs
    assert "inside = 'the view'" in opened
    assert "cart.py:1: inside" in found
    assert "README.md" in listed
    assert "outside the repository" in outside
    assert not (project.home / "ran").exists()
    assert answer.usage.lookups - answer.usage.failed_lookups == 3
    assert answer.reviewer.notes == ()


def test_when_every_lookup_fails_the_answer_says_so(backend):
    backend.server.script(read("absent.py"), ANSWER)
    answer = backend.ask()
    assert (answer.usage.lookups, answer.usage.failed_lookups) == (1, 1)
    assert "Every look-up" in answer.reviewer.notes[0]


def test_a_plain_question_has_no_tools_and_leaves_no_thread(backend):
    backend.server.script(Say("Plain words."))
    answer = backend.ask(view=None, schema=None, keeps_thread=False)
    assert (answer.text, answer.thread, backend.server.requests[0].tools) == ("Plain words.", None, [])


def test_five_calls_run_at_once(backend):
    together = threading.Barrier(5)

    def echo(request):
        together.wait(60)
        return Say(json.dumps({"sound": "even" in request.prompt.split("Call: ")[-1]}))

    backend.server.script(echo)
    with ThreadPoolExecutor(5) as pool:
        answers = list(pool.map(backend.ask, ["Call: even", "Call: odd", "Call: even", "Call: odd", "Call: even"]))
    assert [json.loads(answer.text)["sound"] for answer in answers] == [True, False, True, False, True]
    assert len({answer.thread for answer in answers}) == 5


def test_a_lost_thread_is_not_silently_replaced(backend):
    assert backend.failure(thread=str(uuid.uuid4())).kind == "thread_gone"
    assert backend.server.requests == []


@pytest.mark.parametrize(("status", "kind"), [(401, "auth"), (400, "model"), (429, "rate_limit"), (500, "outage")])
def test_an_http_error_is_named_in_the_providers_words_without_the_key(backend, status, kind):
    backend.server.script(Fail(status, {"message": f"Scripted trouble with {backend.key} here."}))
    error = backend.failure()
    assert error.kind == kind
    assert backend.key not in str(error)
    if kind in ("auth", "model"):
        # Claude Code is stopped at the notice of its first retry, which gives the error's name but not its text.
        assert ("authentication_failed" if (backend.name, kind) == ("claude", "auth") else "Scripted") in error.message
        assert len({request.body.get("model") for request in backend.server.requests}) == 1
        # It also answers a 400 by itself, with the same request less one optional feature at a time.
        assert len(backend.server.requests) == 1 or (backend.name, kind) == ("claude", "model")


@pytest.mark.parametrize("fault", [Say(ANSWER.text, cut=True), Refuse(), Hangup()], ids=repr)
def test_a_fault_inside_a_200_is_no_answer(backend, fault):
    if backend.name == "codex" and not isinstance(fault, Say):
        pytest.skip("Codex's stand-in has no such reply: to Codex a refusal is text, and a cut is a hang-up")
    backend.server.script(fault)
    filtered = backend.name in ("claude", "anthropic", "gemini")  # their `Refuse` is the provider's, not the model's
    refused = "flagged" if filtered else "refusal"
    assert backend.failure().kind in ((refused,) if isinstance(fault, Refuse) else ("refusal", "outage"))
    if isinstance(fault, Refuse):
        assert len(backend.server.requests) == 1


def test_a_hang_ends_at_the_deadline(backend):
    backend.server.script(hold := Hold(ANSWER))
    assert backend.failure(timeout=0.3).kind == "timeout"
    hold.release.set()


def test_a_call_in_flight_can_be_cancelled(backend):
    backend.server.script(hold := Hold(ANSWER))
    assert backend.failure(cancel=hold.reached).kind == "cancelled"
    hold.release.set()


def like_ollama(context):
    """Counts four characters to a token, and drops the oldest messages until the rest fit."""

    def count(request):
        messages = [len(text) // 4 for text in (*request.prompts, *request.tool_outputs)]
        while len(messages) > 1 and 1100 + sum(messages) > context:
            messages.pop(0)
        return min(1100 + sum(messages), context)

    return count


def test_a_server_that_drops_a_short_diff_to_fit_a_file_gives_no_answer(backend, project):
    project.stage({"other.py": "def total(order):\n    return sum(item.price for item in order)\n" * 120})
    backend.view = cart_view(project)
    prompt = "+    holds.release(order.id, reason)\n" * 110
    backend.server.input_tokens = like_ollama(5000)
    backend.server.script(read("other.py"), ANSWER)
    thread = backend.ask(prompt).thread
    backend.server.input_tokens = like_ollama(4000)
    assert backend.failure(prompt="And now?", thread=thread).kind == "thread_gone"
    backend.server.script(read("other.py"), ANSWER)
    error = backend.failure(prompt=prompt)
    assert (error.kind, "OLLAMA_CONTEXT_LENGTH" in error.remedy, error.usage.lookups) == ("model", True, 1)


def test_a_model_that_keeps_calling_a_tool_that_does_not_exist_is_stopped(backend, monkeypatch):
    monkeypatch.setattr(lookups, "_MAX_ATTEMPTS", 3)
    backend.server.script(read("cart.py"), Tool("nothing", {}))
    error = backend.failure()
    assert (error.kind, error.usage.lookups - error.usage.failed_lookups) == ("refusal", 1)
    assert len(backend.server.requests) < 100
