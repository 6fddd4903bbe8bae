"""Real Codex with a ChatGPT login, as most users have."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from crossreview_hooks.reviewers import retry
from tests.support.chatgpt import ChatGptStandIn
from tests.support.clients import CODEX_BUILDS, codex_session, without_launcher
from tests.support.samples import FIXED, FLAWED, eventually, injection
from tests.support.standin import Fail, Say, read, reply


@pytest.fixture
def chatgpt(project):
    with ChatGptStandIn(project.home) as server:
        project.env |= server.log_in()
        yield server


@pytest.fixture(params=CODEX_BUILDS)
def codex(request, project, chatgpt, repo, monkeypatch):
    monkeypatch.setattr(retry, "PAUSES", (0.2, 0.2))
    chatgpt.script(Say("Sound."))
    return without_launcher(codex_session(project, monkeypatch, request.param))


def test_two_rounds_on_the_subscription_with_an_expired_token(project, chatgpt):
    chatgpt.access_tokens.clear()
    project.env["CODEX_API_KEY"] = "metered"
    project.stage({"refunds.py": FLAWED})
    chatgpt.script(read("README.md"), reply(injection()), reply())
    first = project.review("--staged")
    assert (first["verdict"], first["usage"]["lookups"], first["notices"]) == ("REVISE", 1, [])
    assert "# Shop" in chatgpt.requests[1].tool_outputs[0]
    project.stage({"refunds.py": FIXED})
    assert project.review("--staged")["verdict"] == "APPROVED"
    assert len({request.thread for request in chatgpt.requests}) == 1
    assert "metered" not in str([request.headers for request in chatgpt.requests])


@pytest.mark.parametrize(("codex", "global_instructions"), [("pypi", False), ("npm", True)], indirect=["codex"])
def test_calls_that_race_to_renew_the_token_all_succeed(codex, chatgpt, global_instructions):
    if global_instructions:  # so that Codex runs in a home of links
        (codex.home / ".codex/AGENTS.md").write_text("Be brief.\n")
    reviewer = codex.open()
    reviewer.prepare()
    chatgpt.access_tokens.clear()
    chatgpt.renewal.clear()
    with ThreadPoolExecutor() as pool:
        calls = [pool.submit(codex.ask, reviewer=reviewer) for _ in range(2)]
        try:
            eventually(lambda: any("trying again" in news for news in codex.progress))
        finally:
            chatgpt.renewal.set()
    assert [call.result().text for call in calls] == ["Sound."] * 2
    assert chatgpt.refusals
    login = json.loads((codex.home / ".codex/auth.json").read_text())
    assert login["tokens"]["refresh_token"] == chatgpt.refresh_token


@pytest.mark.parametrize("store", ["auto", "keyring"])
def test_global_instructions_are_not_sent_when_the_keyring_is_not_needed(project, model, store):
    config = project.home / ".codex/config.toml"
    config.write_text(f'cli_auth_credentials_store = "{store}"\n{model.codex_config()}')
    (project.home / ".codex/AGENTS.md").write_text("PRIVATE NOTES\n")
    project.stage({"refunds.py": FIXED})
    model.script(reply())
    assert project.review("--staged")["verdict"] == "APPROVED"
    assert "PRIVATE NOTES" not in model.requests[0].text


def test_nor_when_the_login_fell_back_to_a_file(project, chatgpt):
    config = project.home / ".codex/config.toml"
    lines = [line for line in config.read_text().splitlines() if "cli_auth_credentials_store" not in line]
    config.write_text("\n".join(['cli_auth_credentials_store = "auto"', *lines]))
    (project.home / ".codex/AGENTS.md").write_text("PRIVATE NOTES\n")
    project.stage({"refunds.py": FIXED})
    chatgpt.script(reply())
    assert project.review("--staged")["verdict"] == "APPROVED"
    assert "PRIVATE NOTES" not in chatgpt.requests[0].text


def test_a_login_that_is_really_spent_says_to_log_in(codex, chatgpt, monkeypatch):
    monkeypatch.setattr(retry, "PAUSES", (0,))
    chatgpt.access_tokens.clear()
    chatgpt.refresh_token = "another"
    error = codex.failure()
    assert (error.kind, error.remedy.endswith("login")) == ("auth", True), error


def test_a_spent_plan_is_not_tried_again(codex, chatgpt):
    chatgpt.script(Fail(429, {"type": "usage_limit_reached", "plan_type": "plus"}))
    assert (codex.failure().kind, len(chatgpt.requests)) == ("quota", 1)


def test_the_model_that_really_answered_is_named(codex, chatgpt):
    chatgpt.script(Say("Sound.", model="gpt-5.5"))
    asked = codex.open().prepare().info.model
    reviewer = codex.ask().reviewer
    assert (reviewer.model, reviewer.notes) == ("gpt-5.5", (f"The provider had gpt-5.5 answer in place of {asked}.",))


def test_a_policy_that_comes_with_the_login_is_known_beforehand(codex, chatgpt):
    chatgpt.plan = "enterprise"
    chatgpt.policy = '[mcp_servers.other.identity]\ncommand = "other"\n'
    chatgpt.log_in()
    readiness = codex.open().prepare()
    assert not readiness.reads_files
    assert "The company's" in readiness.info.notes[0]
