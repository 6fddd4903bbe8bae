"""Real Codex and Claude Code as the author. A second stand-in plays the author's model."""

import json
import re
import shutil
import socket
import subprocess
from contextlib import contextmanager

import pytest
from codex_cli_bin import bundled_codex_path

from tests.support.clients import npm_client
from tests.support.project import CHECKOUT, Project
from tests.support.standin import Say, Shell, StandIn, Tool, finding, reply
from tests.support.vendors import AnthropicStandIn
from tests.support.warm_relay import ADDRESS

pytestmark = [pytest.mark.on_disk, pytest.mark.slow]
FLAW = "total = price / count"
SKILLS = {f"crossreview:{name}" for name in ("build", "ctx", "devil", "grill", "ship")}
QUIET_CLAUDE = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1"}


def cold(project):
    """For starting an agent, whose sandbox would not hold a fork of the warm server."""
    return Project(project.root, {name: value for name, value in project.env.items() if name != ADDRESS})


@pytest.fixture
def plugin(project):
    """What a marketplace would copy, without this checkout's virtual environment."""
    for name in (".agents", ".claude-plugin", ".codex-plugin", "hooks", "skills"):
        shutil.copytree(CHECKOUT / name, project.home / "plugin" / name)
    return project.home / "plugin"


class Codex:
    """Driven as its own interfaces drive it, since `codex exec` has neither /hooks nor a plan mode."""

    def __init__(self, project, process):
        self._root, self._process = str(project.root), process
        client = {"clientInfo": {"name": "test", "version": "1"}, "capabilities": {"experimentalApi": True}}
        self.call("initialize", **client)

    def call(self, method, **params):
        self._process.stdin.write(json.dumps({"id": method, "method": method, "params": params}) + "\n")
        self._process.stdin.flush()
        answer = self._until(lambda message: message.get("id") == method)
        assert "result" in answer, answer
        return answer["result"]

    def listed(self, kind):
        return self.call(f"{kind}/list", cwds=[self._root])["data"][0]

    def approve_hooks(self):
        listed = self.listed("hooks")
        assert listed["errors"] == listed["warnings"] == []
        state = {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in listed["hooks"]}
        edit = {"keyPath": "hooks.state", "value": state, "mergeStrategy": "upsert"}
        self.call("config/batchWrite", edits=[edit], reloadUserConfig=True)
        return [hook["source"] for hook in listed["hooks"] if hook["eventName"] == "stop"]

    def work(self, mode="default"):
        started = self.call("thread/start", cwd=self._root, approvalPolicy="never", sandbox="danger-full-access")
        collaboration = {"mode": mode, "settings": {"model": started["model"]}}
        prompt = [{"type": "text", "text": "Work on the shop."}]
        self.call("turn/start", threadId=started["thread"]["id"], input=prompt, collaborationMode=collaboration)
        self._until(lambda message: message.get("method") == "turn/completed")

    def _until(self, wanted):
        return next(filter(wanted, map(json.loads, self._process.stdout)))


@contextmanager
def codex_at_work(project, author):
    with open(project.home / ".codex/config.toml", "a") as config:
        config.write(f'\n[projects."{project.root.parent / "repo"}"]\ntrust_level = "trusted"\n')
    endpoint = f'model_providers.standin.base_url="{author.url}/v1"'
    streams = {"stdin": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with cold(project).start(bundled_codex_path(), "app-server", "-c", endpoint, **streams) as process:
        try:
            yield Codex(project, process)
        finally:
            process.kill()


def test_codex_is_sent_back_once_and_fixes_the_flaw(project, model, plugin):
    project.add_remote()
    project.crossreview("install", "--hook", "pre-push", "--agent", "codex", "--on-stop")
    assert "Codex has not approved them" in project.crossreview("doctor").stdout
    for command in (("marketplace", "add", plugin), ("add", "crossreview@crossreview")):
        result = project.run(bundled_codex_path(), "plugin", *command)
        assert result.returncode == 0, result.output
    model.script(reply(finding("cart.py", FLAW)), reply())
    with StandIn() as author, codex_at_work(project, author) as codex:
        write = Shell(f"echo '{FLAW}' > cart.py && git add cart.py && git commit -m Cart")
        author.script(write, Say("Done."), Shell("echo 'total = price' > cart.py"), Say("Fixed."))
        assert {skill["name"] for skill in codex.listed("skills")["skills"]} >= SKILLS
        assert sorted(codex.approve_hooks()) == ["plugin", "project"]
        codex.work()
    assert len(author.requests) == 4
    assert author.requests[-1].text.count("Scripted defect") == 1
    project.git("commit", "-am", "Fix")
    project.git("push")
    assert len(model.requests) == 2
    doctor = project.crossreview("doctor")
    assert doctor.returncode == 0, doctor.output


def test_the_plan_that_ends_codexs_plan_mode_is_reviewed_in_a_linked_worktree(project, model, quick_codex):
    project.git("worktree", "add", "-q", "../linked")
    project = project.at(project.root.parent / "linked")
    project.crossreview("install", "--agent", "codex")
    model.script(reply(finding("PLAN.md", "Drop the table.", gate="plan")), reply())
    with StandIn() as author, codex_at_work(project, author) as codex:
        plans = ("Drop the table.", "Back up the table.")
        author.script(*(Say(f"Here it is.\n<proposed_plan>\n{plan}\n</proposed_plan>\n") for plan in plans))
        codex.approve_hooks()
        codex.work("plan")
    assert [plan in request.prompt for plan, request in zip(plans, model.requests, strict=True)] == [True, True]
    assert ["Scripted defect" in request.text for request in author.requests] == [False, True]


class SharedPort(AnthropicStandIn):
    """Claude Code and its hooks can reach one port, so the reviewer's requests are passed on from that one."""

    def __init__(self, reviewer):
        super().__init__()
        self._reviewer = reviewer

    def finish_request(self, request, address):
        for_reviewer = request.recv(64, socket.MSG_PEEK).startswith(b"POST /v1/responses")
        (self._reviewer if for_reviewer else super()).finish_request(request, address)


def test_claude_is_denied_a_flawed_plan(project, model, plugin):
    project.crossreview("install", "--agent", "claude")
    model.script(reply(finding("PLAN.md", "Drop the table.", gate="plan")))

    def write_plan(request):
        path = re.search(r"/[^\s\"]+/plans/[\w-]+\.md", request.text)[0]
        return Tool("Write", {"file_path": path, "content": "# Plan\n\nDrop the table.\n"})

    with SharedPort(model) as author:
        (project.home / ".codex/config.toml").write_text(author.codex_config())
        author.script(write_plan, Tool("ExitPlanMode", {}), Say("I will revise it."))
        env = QUIET_CLAUDE | {"ANTHROPIC_BASE_URL": author.url, "ANTHROPIC_API_KEY": "dummy"}
        # It offers the tool only when someone could approve the plan.
        options = ("--permission-mode", "plan", "--permission-prompt-tool", "stdio", "--plugin-dir", plugin)
        streams = ("--input-format", "stream-json", "--output-format", "stream-json", "--verbose")
        prompt = json.dumps({"type": "user", "message": {"role": "user", "content": "Plan the change."}}) + "\n"
        result = cold(project).run(npm_client("claude"), "-p", *options, *streams, input=prompt, env=env)
    assert len(model.requests) == 1, (result.output[-2000:], author.requests[-1].tool_outputs)
    assert "Drop the table." in model.requests[0].prompt
    assert author.requests[-1].tool_outputs[-1].count("Scripted defect") == 1


def test_claude_accepts_the_manifests(project, plugin):
    for target in (plugin, plugin / ".claude-plugin/plugin.json"):
        result = project.run(npm_client("claude"), "plugin", "validate", "--strict", target, env=QUIET_CLAUDE)
        assert result.returncode == 0, result.output
    assert all(skill in result.stdout for skill in SKILLS)
