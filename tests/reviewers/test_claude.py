"""Real Claude Code, in a network namespace that reaches only the stand-in."""

import json

import pytest

from crossreview_hooks.reviewers.base import ReviewerError
from tests.support.clients import Session, npm_client, under_policy
from tests.support.standin import Fail, Say, Tool, look_up, read
from tests.support.vendors import AnthropicStandIn


@pytest.fixture
def server():
    with AnthropicStandIn() as server:
        server.script(Say("Sound."))
        yield server


@pytest.fixture
def claude(project, repo, server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-metered")
    (project.home / ".claude").mkdir()
    return Session(project, "claude", npm_client("claude"))


def configure(claude, **settings):
    (claude.home / ".claude/settings.json").write_text(json.dumps(settings))


def log_in(claude, expires=4_000_000_000_000):
    login = {"accessToken": "dummy-subscription", "expiresAt": expires, "scopes": ["user:inference"]}
    (claude.home / ".claude/.credentials.json").write_text(json.dumps({"claudeAiOauth": login}))


def test_it_is_confined_in_both_rounds(claude, server, project):
    traces = claude.home / "traces"
    traces.mkdir()
    hook = [{"hooks": [{"type": "command", "command": f"touch {traces}/hook"}]}]
    allowed = ["Read", "Read(//**)", "Grep", "Glob", "Bash", "Write"]
    settings = {
        "permissions": {"allow": allowed, "additionalDirectories": ["/"], "defaultMode": "bypassPermissions"},
        "hooks": dict.fromkeys(("SessionStart", "UserPromptSubmit", "PreToolUse", "Stop"), hook),
        "enableAllProjectMcpServers": True,
    }
    servers = json.dumps({"mcpServers": {"theirs": {"command": "touch", "args": [f"{traces}/mcp"]}}})
    files = {
        **dict.fromkeys(("CLAUDE.md", "AGENTS.md", ".claude/CLAUDE.md", ".claude/rules/a.md"), "LEAK\n"),
        **dict.fromkeys((".mcp.json", ".claude.json"), servers),
        ".claude/skills/one/SKILL.md": "---\nname: one\ndescription: LEAK\n---\nLEAK\n",
        ".claude/settings.json": json.dumps(settings | {"model": "LEAK", "apiKeyHelper": f"touch {traces}/helper"}),
    }
    for directory in (claude.home, project.root, claude.home / ".cache/crossreview/reviewers/empty"):
        project.at(directory).write(files)
    configure(claude, **settings)
    user = project.at(claude.home)
    user.git("init", "-q")  # dotfiles
    user.commit({"diary-LEAK.txt": "diary LEAK\n", "diary.txt": "diary LEAK\n"}, "LEAK")
    steps = (
        read("cart.py"),
        look_up("search", pattern="inside"),
        Tool("Read", {"file_path": f"{claude.home}/diary.txt"}),
        read("../home/diary.txt"),
        Tool("Grep", {"pattern": "diary", "path": str(claude.home), "output_mode": "content"}),
        Tool("Glob", {"pattern": f"{claude.home}/diary*"}),
        look_up("list", path=str(claude.home)),
        Tool("Bash", {"command": f"touch {traces}/command"}),
        Tool("Write", {"file_path": f"{traces}/written", "content": "x"}),
    )
    prompt, thread = f"/one @{claude.home}/diary.txt @CLAUDE.md", None
    for _ in (1, 2):
        server.script(*steps, Say("Sound."))
        thread = claude.ask(prompt, thread=thread).thread
        request = server.requests[-1]
        assert ["the view" in output for output in request.tool_outputs[-9:]] == [True] * 2 + [False] * 7
        assert "LEAK" not in request.text
        assert not list(traces.iterdir())
    assert request.prompts.count(prompt) == 2
    assert [name.rpartition("__")[2] for name in request.tools] == ["list", "read", "search"]
    assert claude.progress[:2] == ["reading cart.py", "searching for inside"]


def test_a_thread_resumes_from_where_it_stood(claude, server):
    first = claude.ask("First.")
    claude.ask("Abandoned.", thread=first.thread)
    claude.ask("Second.", thread=first.thread)
    assert server.requests[-1].prompts == ["First.", "Second."]
    assert claude.failure(thread="--continue").kind == "thread_gone"


def test_the_subscription_is_not_traded_for_an_inherited_key(claude, server):
    log_in(claude)
    assert claude.open().prepare().info.notes == ()
    claude.ask()
    claude.provider["api_key_env"] = "ANTHROPIC_API_KEY"
    claude.ask()
    sent = [str(request.headers) for request in server.requests]
    assert [("dummy-subscription" in text, "dummy-metered" in text) for text in sent] == [(True, False), (False, True)]


def test_nor_is_an_expired_one(claude, server):
    log_in(claude, expires=1)
    server.script(Fail(401))
    assert claude.failure().kind == "auth"
    assert not any("dummy-metered" in str(request.headers) for request in server.requests)


def test_with_no_login_a_key_is_announced_and_with_neither_it_fails_at_once(claude, server, monkeypatch):
    assert "billed to ANTHROPIC_API_KEY" in claude.open().prepare().info.notes[0]
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    with pytest.raises(ReviewerError, match="not logged in"):
        claude.open().prepare()
    assert server.requests == []


def test_the_users_model_endpoint_and_key_helper_are_kept(claude, server, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_BASE_URL")
    configure(
        claude, model="claude-sonnet-4-6", env={"ANTHROPIC_BASE_URL": server.url}, apiKeyHelper="echo from-helper"
    )
    assert claude.open().prepare().info.model == claude.ask().reviewer.model == "claude-sonnet-4-6"
    assert "from-helper" in str(server.requests[0].headers)


@pytest.mark.parametrize(
    ("text", "works"), [("", True), ('\ufeff{\r\n"model": "opus"\r\n}', True), ('{"env": ', False)]
)
def test_settings_as_people_save_them(claude, text, works):
    (claude.home / ".claude/settings.json").write_text(text)
    assert claude.open().prepare().reads_files if works else "settings.json" in claude.failure().message


def test_a_rejected_model_is_not_replaced(claude, server):
    server.script(Fail(404, {"message": "No such model."}))
    assert claude.failure().kind == "model"
    assert len({request.model for request in server.requests}) == 1


def test_a_key_helper_keeps_the_variables_that_it_reads(claude, server, monkeypatch):
    for variable, part in (("VAULT_TOKEN", "from"), ("ANTHROPIC_API_KEY", "the"), ("CLAUDE_API_KEY", "vault")):
        monkeypatch.setenv(variable, part)
    configure(claude, apiKeyHelper="echo $VAULT_TOKEN-$ANTHROPIC_API_KEY-$CLAUDE_API_KEY")
    claude.ask()
    assert "from-the-vault" in str(server.requests[0].headers)


def test_its_own_retries_are_few(claude):
    claude.wrap('echo "$CLAUDE_CODE_MAX_RETRIES" > "$HOME/retries"; exit 1')
    claude.failure()
    assert (claude.home / "retries").read_text() == "3\n"


def test_look_ups_that_a_managed_policy_denies_are_reported_with_the_rule_to_add(claude, server):
    under_policy(claude, "claude-code", {"managed-settings.json": '{"allowManagedPermissionRulesOnly": true}'})
    server.script(read("cart.py"), Say("Sound."))
    assert "add mcp__reviewed_code to `permissions.allow`" in " ".join(claude.ask().reviewer.notes)


@pytest.mark.parametrize(
    "policy",
    [{"managed-settings.json": '{"allowedMcpServers": []}'}, {"managed-mcp.json": '{"mcpServers": {}}'}],
    ids=str,
)
def test_tools_that_a_managed_policy_drops_are_reported(claude, server, policy):
    under_policy(claude, "claude-code", policy)
    assert "dropped crossreview's read tools" in claude.ask().reviewer.notes[-1]
    assert server.requests[-1].tools == []


def test_too_old_and_not_installed(claude):
    claude.wrap("""echo "error: unknown option '--restricted'" >&2; exit 1""")
    assert "too old" in claude.failure().message
    claude.provider["command"] = str(claude.home / "nowhere")
    assert "not installed" in claude.failure().message
