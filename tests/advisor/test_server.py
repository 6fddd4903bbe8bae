"""The MCP server over stdio, called by the real agents and by the SDK's client."""

import json
import sys
import threading
import time
from contextlib import suppress

import anyio
import pytest
from codex_cli_bin import bundled_codex_path
from mcp import Client, StdioServerParameters

from crossreview_hooks.advisor.server import Session, build_server
from crossreview_hooks.errors import CrossreviewError
from crossreview_hooks.install.advisor import install_advisor
from tests.advisor.samples import fake_key
from tests.support.clients import npm_client
from tests.support.standin import Fail, Hold, Say, Shell, Tool, finding, reply
from tests.support.vendors import AnthropicStandIn

pytestmark = pytest.mark.on_disk
SERVER = {"command": sys.executable, "args": ["-P", "-m", "crossreview_hooks", "mcp"]}


def call_tools(server, *calls):
    """Make the calls in one session, and return whether each failed, and its text."""

    async def session():
        async with Client(server) as client:
            return [await client.call_tool(name, arguments) for name, arguments in calls]

    return [(result.is_error, result.content[0].text) for result in anyio.run(session)]


@pytest.mark.slow
def test_real_codex_consults_a_codex_advisor_with_its_conversation(project, repo, model):
    install_advisor(repo.root)
    config = project.home / ".codex/config.toml"
    # A scripted model does not wait for the server to start, as a real one does by thinking.
    shared_rules = json.dumps(project.env.get("KF_RULE_CACHE_DIR", ""))
    config.write_text(f"{config.read_text()}required = true\nenv.KF_RULE_CACHE_DIR = {shared_rules}\n")
    project.write({"notes.txt": f"the queue is full\n{fake_key()}\n"})
    consult = Tool(
        "consult_advisor", {"question": "Why is it slow?", "context_hint": "See the notes."}, "mcp__crossreview"
    )
    model.script(Shell("cat notes.txt"), consult, Say("Drain the queue."), Say("Done."))

    offline = ("-c", "features.plugins=false", "-c", "features.apps=false")
    result = project.run(bundled_codex_path(), "exec", *offline, "Speed up the shop.")

    assert result.returncode == 0, result.output
    first, _, advisor, last = model.requests
    assert "before you say that the work is done" in first.text
    for expected in ("Speed up the shop.", "cat notes.txt", "the queue is full", "See the notes.", "Why is it slow?"):
        assert expected in advisor.prompt
    assert fake_key() not in advisor.text
    assert "mcp__crossreview" in first.text
    assert "mcp__crossreview" not in advisor.text
    assert "Drain the queue." in last.tool_outputs[-1]
    assert len(list(project.home.glob(".codex/sessions/**/*.jsonl"))) == 1


@pytest.mark.slow
def test_real_claude_code_consults_with_its_conversation(project, advisor_toml):
    project.write({"notes.txt": "the queue is full\n"})
    consult = Tool("mcp__crossreview__consult_advisor", {"question": "Why is it slow?"})

    def author_or_advisor(request):
        if request.model == "advisor":
            return Say("Drain the queue.")
        _, *attempts = request.tool_outputs
        if attempts and ("No such tool" not in attempts[-1] or len(attempts) > 100):
            return Say("Done.")
        time.sleep(0.3)  # Claude Code starts its servers while the model works
        return consult

    # One server plays both, since Claude Code and its children can reach no other.
    with AnthropicStandIn() as server:
        server.script(Tool("Read", {"file_path": str(project.root / "notes.txt")}), author_or_advisor)
        advisor_toml.write_text('model = "anthropic/advisor"\n')
        env = {"ANTHROPIC_BASE_URL": server.url, "ANTHROPIC_API_KEY": "dummy"}
        env |= {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1"}
        options = ("--allowedTools", consult.name, "--mcp-config", json.dumps({"mcpServers": {"crossreview": SERVER}}))
        result = project.run(npm_client("claude"), "-p", *options, input="Speed up the shop.", env=env)
    assert result.returncode == 0, result.output
    assert "Drain the queue." in server.requests[-1].tool_outputs[-1]
    (advisor,) = (request for request in server.requests if request.model == "advisor")
    for expected in ("Speed up the shop.", "the queue is full", "Why is it slow?"):
        assert expected in advisor.prompt


def test_reviews_and_failures_come_back_as_text(project, model, quick_codex):
    project.write({"cart.py": "total = price / count\n", ".env": "A=1\n", "../outside.md": "# Plan\n"})
    project.write({"PLAN.md": "# Plan\n\nDrop the table.\n"})
    flaw = finding("PLAN.md", "Drop the table.", gate="plan", title="No backup")
    model.script(reply(finding("cart.py", "total = price / count")), reply(flaw), reply(), Fail(401))
    change, again, plan, unsaved, failed, credential, outside, settings = call_tools(
        StdioServerParameters(**SERVER, env=project.env, cwd=project.root),
        ("review_change", {}),
        ("review_change", {"scope": "worktree"}),
        ("review_plan", {}),
        ("review_plan", {"path": "unsaved.md", "text": "# Plan\n\nKeep the table.\n"}),
        ("consult_advisor", {"question": "Well?"}),
        ("review_plan", {"path": ".env"}),
        ("review_plan", {"path": "../outside.md"}),
        ("advisor_config", {}),
    )
    for (is_error, text), title in ((change, "Scripted defect"), (again, "Scripted defect"), (plan, "No backup")):
        assert (is_error, title in text, "REVISE" in text) == (False, True, True), text
    for (is_error, text), cause in ((failed, "401"), (credential, "credential file"), (outside, "outside")):
        assert (is_error, cause in text) == (True, True), text
    assert "consultations: 1 of 20" in settings[1]
    assert "VERDICT: APPROVED" in unsaved[1]
    assert (project.root / "PLAN-REVIEW-LOG.md").read_text().count("VERDICT") == 1
    assert len(model.requests) == 4


def test_a_consultation_that_the_agent_gives_up_on_is_cancelled(project, repo, model, monkeypatch):
    model.script(hold := Hold())
    ended = threading.Event()
    consult = Session.consult

    def watched(*args):
        with suppress(CrossreviewError):
            consult(*args)
        ended.set()

    async def give_up():
        async with Client(build_server()) as client, anyio.create_task_group() as group:
            group.start_soon(client.call_tool, "consult_advisor", {"question": "Well?"})
            await anyio.to_thread.run_sync(hold.reached.wait, 60)
            group.cancel_scope.cancel()

    monkeypatch.setattr(Session, "consult", watched)
    anyio.run(give_up)
    assert ended.wait(30)
    hold.release.set()


def test_a_review_that_failed_is_an_error(project, repo, model, quick_codex):
    project.write({"cart.py": "total = price / count\n", "PLAN.md": "# Plan\n\nDrop the table.\n"})
    model.script(Fail(401))
    for is_error, text in call_tools(build_server(), ("review_plan", {}), ("review_change", {})):
        assert is_error and "UNREVIEWED" in text


def test_a_review_or_an_objection_continues_the_push_that_is_stopped(project, repo, model, quick_codex):
    project.add_remote()
    project.commit({"cart.py": "total = price / count\n"})
    model.script(reply(finding("cart.py", "total = price / count")), reply())
    assert project.review("--push")["verdict"] == "REVISE"
    project.write({"scratch.py": "x = 1\n"})
    bare, objection = call_tools(
        build_server(), ("review_change", {}), ("review_change", {"response": "It is never 0."})
    )
    assert ("VERDICT: REVISE" in bare[1], "VERDICT: APPROVED" in objection[1]) == (True, True)
    assert project.review("--push")["verdict"] == "APPROVED"


def test_a_base_that_is_given_is_used_even_on_a_stack(project, repo, model, quick_codex):
    project.git("switch", "-qc", "lower")
    project.commit({"cart.py": "total = price / count\n"})
    project.git("switch", "-qc", "upper", "--track", "lower")
    project.commit({"tax.py": "rate = 1\n"})
    model.script(reply(finding("cart.py", "total = price / count")))
    whole, mistyped = call_tools(
        build_server(), ("review_change", {"base": "main"}), ("review_change", {"base": "mian"})
    )
    assert "VERDICT: REVISE" in whole[1]
    assert mistyped[0] and "mian" in mistyped[1]
