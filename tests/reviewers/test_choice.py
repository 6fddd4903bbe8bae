import subprocess
import sys

import pytest

from crossreview_hooks.config.model import Provider, Settings
from crossreview_hooks.errors import UsageError
from crossreview_hooks.reviewers.environment import inside_reviewer, under_agent
from crossreview_hooks.reviewers.registry import ReviewerChoice, check_spec, choose_reviewer, open_reviewer
from crossreview_hooks.reviewers.vendors import agents_at_work, vendors_of_trailers

LOCAL = "http://127.0.0.1:1/v1"
BY_CLAUDE, BY_CODEX = "Claude Opus <NoReply@Anthropic.com>", "Codex <noreply@openai.com>"


@pytest.fixture
def choose(project, repo, monkeypatch):
    """Codex, Claude and Gemini are set up. The OpenAI and Anthropic APIs are not."""
    project.at(project.home).write({".claude/.credentials.json": '{"claudeAiOauth": {"accessToken": "dummy"}}'})
    monkeypatch.setenv("GEMINI_API_KEY", "dummy")
    monkeypatch.setattr(subprocess.Popen, "__init__", None)  # choosing starts no process
    providers = {
        "claude": Provider(command=sys.executable),
        "Router": Provider(base_url=LOCAL),
        "proxy": Provider(base_url=LOCAL, vendor="OpenAI"),
    }

    def choose(*listed, trailers=(), agent=None):
        authors = agents_at_work(agent) | vendors_of_trailers(trailers)
        return choose_reviewer(Settings(reviewer=listed, providers=providers), authors)

    return choose


def test_with_no_known_author_the_first_that_is_set_up_reviews(choose):
    assert choose("openai/a", "Codex", "claude") == ReviewerChoice("codex", ("codex", "openai/a", "claude"), "")


@pytest.mark.parametrize("known", [{"agent": "codex"}, {"trailers": ["Ann <ann@example.invalid>", BY_CODEX]}])
def test_the_authors_vendor_is_passed_over_and_its_reviews_are_not_reused(choose, known):
    assert choose("codex", "claude", "gemini/a", **known) == ReviewerChoice("claude", ("claude", "gemini/a"), "")


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"CLAUDE_CODE_CHILD_SESSION": "1"}, "codex"),
        ({"AI_AGENT": "claude-code_2-1_agent"}, "codex"),
        ({"CLAUDE_CODE_CHILD_SESSION": "1", "CODEX_THREAD_ID": "a"}, "gemini/a"),
        ({"CLAUDECODE": "1"}, "claude"),
        ({"CURSOR_AGENT": "1"}, "claude"),
    ],
)
def test_the_environment_names_the_author(choose, monkeypatch, variables, expected):
    assert not under_agent()
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert (choose("claude", "codex", "gemini/a").spec, under_agent()) == (expected, True)


def test_a_person_called_claude_is_not_a_model(choose):
    assert choose("claude", "codex", trailers=["Claude Martin <claude@example.invalid>"]).spec == "claude"


def test_with_no_other_vendor_it_reviews_anyway_and_says_so(choose):
    choice = choose("anthropic/a", "codex", trailers=[BY_CODEX])
    assert (choice.spec, choice.accepted) == ("codex", ("codex", "anthropic/a"))
    assert "same vendor (openai). Set up anthropic/a" in choice.notice
    assert "same vendor" in choose("claude", trailers=[BY_CLAUDE]).notice


def test_an_endpoints_vendor_comes_from_its_model_or_its_setting(choose):
    assert choose("router/openai/gpt-6", "proxy/a", "router/Qwen3", agent="codex").spec == "router/Qwen3"


def test_with_nothing_set_up_the_first_is_asked(choose):
    assert choose("openai/a", "anthropic/a").spec == "openai/a"


def test_none_passes_through_but_only_alone(choose):
    assert choose("None").spec == "none"
    with pytest.raises(UsageError, match="none"):
        choose("codex", "none")


@pytest.mark.parametrize(
    ("spec", "reasoning", "words"),
    [
        ("codx", "high", "unknown reviewer 'codx'"),
        ("", "high", "unknown reviewer"),
        ("codex/", "high", "model's name"),
        ("codex/--oss", "high", "model's name"),
        ("claude", "minimal", "no reasoning level"),
        ("GEMINI/a", "max", "no reasoning level"),
    ],
)
@pytest.mark.parametrize("check", [check_spec, open_reviewer])
def test_a_bad_reviewer_is_a_usage_error(check, spec, reasoning, words):
    with pytest.raises(UsageError, match=words):
        check(spec, Settings(reasoning=reasoning))


def test_our_own_marker(repo, monkeypatch):
    assert not inside_reviewer()
    monkeypatch.setenv("CROSSREVIEW_INSIDE_REVIEWER", "1")
    assert inside_reviewer()


def test_a_single_reviewer_imports_no_backend(project):
    code = "from crossreview_hooks.reviewers.registry import *; choose_reviewer(Settings(), ())\n"
    code += "import sys; print(*sys.modules)"
    modules = project.run(sys.executable, "-c", code).stdout.split()
    assert "crossreview_hooks.reviewers.registry" in modules
    assert not [name for name in modules if name.endswith((".codex", ".claude", "reviewers.api", "mcp"))]
