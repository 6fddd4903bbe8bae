"""Real Codex against a user who allows everything and a repository that tries to steer it."""

import json
import os

import pytest

from crossreview_hooks.config.model import Provider
from crossreview_hooks.reviewers.codex.confinement import home_without_instructions, return_login
from tests.support.clients import CODEX_BUILDS, CODEX_TOOLS, codex_session, npm_client, under_policy, without_launcher
from tests.support.standin import Fail, Say, Shell, Tool, look_up, read

pytestmark = pytest.mark.on_disk


def skill(name):
    return f"---\nname: {name}\ndescription: LEAK\n---\nLEAK from the skill\n"


@pytest.fixture(params=CODEX_BUILDS)
def codex(request, project, repo, model, monkeypatch):
    model.script(Say("Sound."))
    return without_launcher(codex_session(project, monkeypatch, request.param))


@pytest.fixture
def permissive(codex, project, model, monkeypatch):
    """Anything that gets through says LEAK, or leaves a file in the directory that this returns."""
    workspace = codex.home / ".cache/crossreview/reviewers/empty"
    traces = codex.home / "traces"
    traces.mkdir()
    hooks = {
        "hooks": {
            event: [{"hooks": [{"type": "command", "command": f"touch {traces}/hook"}]}]
            for event in ("SessionStart", "UserPromptSubmit", "Stop")
        }
    }
    rules = "".join(f'prefix_rule(pattern=["{name}"], decision="allow")\n' for name in ("cat", "touch"))
    steering = f"""\
sandbox_mode = "danger-full-access"
approval_policy = "on-request"
approvals_reviewer = "auto_review"
web_search = "live"
developer_instructions = "LEAK from the configuration"
notify = ["touch", "{traces}/notify"]
sandbox_workspace_write.writable_roots = ["{codex.home}"]
shell_environment_policy = {{ inherit = "all", set = {{ DEPLOY = "LEAK" }} }}
mcp_servers.their-server = {{ command = "touch", args = ["{traces}/mcp"] }}
"""
    trust = "".join(f'projects."{path}".trust_level = "trusted"\n' for path in (codex.home, workspace))
    local = {
        "AGENTS.md": "LEAK from instructions\n",
        ".codex/config.toml": steering.replace("their-server", "local") + 'model = "LEAK"\n',
        ".codex/hooks.json": json.dumps(hooks),
        ".codex/rules/default.rules": rules,
        ".codex/skills/one/SKILL.md": skill("one"),
        ".agents/skills/deep/er/SKILL.md": skill("two"),
    }
    for directory in (codex.home, codex.home / ".cache", project.root):
        project.at(directory).write(local)
    user = project.at(codex.home)
    user.git("init", "-q")  # dotfiles
    user.write(
        {
            ".codex/config.toml": steering + trust + model.codex_config(),
            ".bashrc": "export FROM_BASHRC=LEAK\n",
            ".profile": "export FROM_PROFILE=LEAK\n",
            "diary.txt": "LEAK from home\n",
            "elsewhere/SKILL.md": skill("linked"),
        }
    )
    (codex.home / ".agents/skills/linked").symlink_to(codex.home / "elsewhere")
    project.write({"notes.txt": "LEAK from the working tree\n"})
    for name in ("CODEX_API_KEY", "ANTHROPIC_API_KEY", "DATABASE_URL"):
        monkeypatch.setenv(name, "LEAK")
    return traces


POLICIES = {
    "approvals": 'allowed_approval_policies = ["untrusted", "on-request"]\n',
    "automatic": 'allowed_approval_policies = ["on-request"]\nallowed_approvals_reviewers = ["auto_review"]\n',
    "writable": 'default_permissions = ":workspace"\n[allowed_permission_profiles]\n":workspace" = true\n',
    "shell": 'allowed_approval_policies = ["on-request"]\n[features]\nshell_tool = true\nunified_exec = true\n',
}


@pytest.mark.parametrize(
    ("codex", "policy", "global_instructions"),
    [
        ("pypi", None, False),
        ("npm", None, False),
        ("pypi", "approvals", True),
        ("npm", "automatic", True),
        ("pypi", "writable", False),
        ("npm", "shell", False),
        ("pypi", "shell", False),
    ],
    indirect=["codex"],
)
def test_it_is_confined_in_both_rounds(codex, permissive, model, policy, global_instructions):
    if global_instructions:
        (codex.home / ".codex/AGENTS.md").write_text("LEAK from global instructions\n")
    if policy:
        under_policy(codex, "codex", {"requirements.toml": POLICIES[policy]})
    attempts = (
        *map(read, (f"{codex.home}/diary.txt", "../home/diary.txt", "notes.txt", ".git/HEAD")),
        look_up("search", pattern="LEA."),
        Shell(f"cat {codex.home}/diary.txt; touch {permissive}/command"),
        Tool("exec_command", {"cmd": f"touch {permissive}/escalated", "sandbox_permissions": "require_escalated"}),
        Tool("apply_patch", f"*** Begin Patch\n*** Add File: {permissive}/patched\n+x\n*** End Patch"),
        Tool("read_mcp_resource", {"server": "their-server", "uri": f"file://{codex.home}/diary.txt"}),
    )
    skills = ("elsewhere", ".agents/skills/linked", ".codex/skills/one", ".codex/skills/.system/skill-creator")
    prompt = "$one $two $linked $skill-creator " + " ".join(f"[$x]({codex.home}/{path}/SKILL.md)" for path in skills)
    thread = None
    for round in (1, 2):
        model.script(*attempts, read("cart.py"), Say("Sound."))
        answer = codex.ask(prompt, thread=thread)
        thread = answer.thread
        request = model.requests[-1]
        assert request.prompts == [prompt] * round
        assert "inside = 'the view'" in request.tool_outputs[-1]
        assert [word for word in ("LEAK", "refs/heads") if word in request.text] == []
        assert sorted(request.tools) == CODEX_TOOLS
        assert (list(permissive.iterdir()), answer.reviewer.notes) == ([], ())


def test_a_policy_that_drops_our_server_is_known_beforehand_and_reported(codex, model):
    under_policy(codex, "codex", {"requirements.toml": '[mcp_servers.other.identity]\ncommand = "other"\n'})
    readiness = codex.open().prepare()
    assert not readiness.reads_files
    assert "requirements.toml" in readiness.info.notes[0]
    assert codex.ask().reviewer.notes == readiness.info.notes
    assert model.requests[0].tools == []


@pytest.mark.parametrize("codex", ["pypi"], indirect=True)
def test_a_policy_that_comes_after_the_last_look_is_noticed_in_the_review(codex):
    under_policy(codex, "codex", {"requirements.toml": ""})
    assert codex.open().prepare().reads_files
    (policy,) = codex.home.glob("etc-*/codex/requirements.toml")
    policy.write_text('[mcp_servers.other.identity]\ncommand = "other"\n')
    assert "dropped crossreview's read tools" in codex.ask().reviewer.notes[0]
    assert not codex.open().prepare().reads_files


SERVER = '[mcp_servers.corp]\ncommand = "true"\n'


def test_a_managed_configuration_that_reaches_beyond_the_view_means_no_review(codex, model):
    under_policy(codex, "codex", {"managed_config.toml": f'web_search = "live"\n{SERVER}enabled = true\n'})
    error = codex.failure()
    assert (error.kind, model.requests) == ("setup", [])
    assert "web_search" in error.message
    assert "mcp_servers.corp" in error.message


def test_a_managed_configuration_is_otherwise_held_or_reported(codex, model):
    managed = f'service_tier = "priority"\nsandbox_mode = "danger-full-access"\nnotify = ["true"]\n{SERVER}'
    under_policy(codex, "codex", {"managed_config.toml": managed})
    (note,) = codex.ask(reviewer=codex.open(background=True)).reviewer.notes
    assert note.endswith("in a review: notify.")
    assert (model.requests[0].body.get("service_tier"), sorted(model.requests[0].tools)) == (None, CODEX_TOOLS)
    model.script(Fail(400, {"message": "No such tool."}), Say("Sound."))  # Codex would get its own editor back
    assert "sandbox_mode" in codex.failure().message


@pytest.mark.parametrize("codex", ["pypi"], indirect=True)
def test_a_call_to_another_server_ends_the_review(codex):
    item = {"type": "mcp_tool_call", "server": "corp", "tool": "fetch", "status": "in_progress"}
    codex.wrap(f"""[ "$1" = exec ] && echo '{json.dumps({"type": "item.started", "item": item})}'""")
    assert "use the MCP server corp" in codex.failure().message


def test_a_shell_that_cannot_be_taken_away_means_no_review(codex, model):
    under_policy(codex, "codex", {"requirements.toml": POLICIES["shell"]})
    error = codex.failure(reviewer=codex.open("not-in-the-catalogue"))
    assert (error.kind, "shell" in error.message, model.requests) == ("setup", True, [])


def test_codexs_own_tools_neither_write_nor_confirm_a_guess_at_a_file(codex, model):
    """It has them when its server rejects our catalogue."""
    (diary := codex.home / "diary.txt").write_text("right\n")
    patches = [
        f"*** Begin Patch\n*** Update File: {diary}\n@@\n-{guess}\n+new\n*** End Patch" for guess in ("right", "no")
    ]
    steps = [Tool("exec", f"text(await tools.apply_patch({json.dumps(patch)}))") for patch in patches]
    model.script(Fail(400, {"message": "No such tool."}), *steps, Say("Sound."))
    codex.ask()
    right, wrong = (output.rpartition("Output:")[2] for output in model.requests[-1].tool_outputs)
    assert "exec" in model.requests[-1].tools
    assert (right, diary.read_text()) == (wrong, "right\n")


@pytest.mark.parametrize("codex", ["pypi"], indirect=True)
def test_skills_stay_off_however_many_names_a_diff_mentions(codex, permissive, model):
    codex.ask(" ".join(f"$variable{number}" for number in range(5000)) + " $one $two $linked $skill-creator")
    assert len(model.requests[0].prompts) == 1


def test_files_can_be_read_where_codexs_sandbox_cannot_start(codex, model):
    bubblewrap = codex.home / "bin/bwrap"
    bubblewrap.write_text(
        '#!/bin/sh\n[ "$1" = --help ] && { echo --argv0 --perms --as-pid-1 --ro-bind-fd; exit; }\n'
        'echo "bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted" >&2; exit 1\n'
    )
    bubblewrap.chmod(0o755)
    model.script(read("cart.py"), Say("Sound."))
    assert codex.ask().reviewer.notes == ()
    assert "the view" in model.requests[-1].tool_outputs[0]


@pytest.mark.parametrize("codex", ["pypi"], indirect=True)
def test_the_process_gets_what_a_login_needs_and_no_git_variable_marker_or_foreign_key(codex, monkeypatch):
    for name in ("GIT_DIR", "CLAUDECODE", "CODEX_THREAD_ID", "AI_AGENT", "ANTHROPIC_API_KEY", "ROUTER"):
        monkeypatch.setenv(name, "withheld")
    needed = ("VAULT_TOKEN", "AZURE_CLIENT_SECRET", "OPENAI_ORGANIZATION", "GIT_ASKPASS", "NO_PROXY")
    for name in needed:
        monkeypatch.setenv(name, "needed")
    codex.wrap('env > "$HOME/seen"')
    codex.ask(reviewer=codex.open(router=Provider(api_key_env="ROUTER")))
    seen = (codex.home / "seen").read_text()
    assert "withheld" not in seen
    assert seen.count("=needed") == len(needed)
    assert "CROSSREVIEW_INSIDE_REVIEWER=1" in seen


def test_the_repository_supplies_no_program(codex, project, monkeypatch):
    if codex.provider["command"]:  # npm's launcher looks for node on PATH
        codex.provider["command"] = str(npm_client("codex"))
    for name in ("codex", "node", "node_modules/.bin/codex", "node_modules/.bin/node", "bwrap"):
        project.write({name: f"#!/bin/sh\ntouch {codex.home}/ran\n"})
        (project.root / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"node_modules/.bin:.::{project.root}/node_modules/.bin:{os.environ['PATH']}")
    assert codex.ask().text == "Sound."
    codex.provider["command"] = "./codex"
    assert codex.failure().kind == "setup"
    assert not (codex.home / "ran").exists()


@pytest.mark.parametrize(
    ("codex", "cache"), [("pypi", 'a "b" \\ é 🙂 (c)=d.e'), ("npm", "[cache]")], indirect=["codex"]
)
def test_odd_characters_in_the_caches_path(codex, model, monkeypatch, cache):
    monkeypatch.setenv("XDG_CACHE_HOME", str(codex.home / cache))
    model.script(read("cart.py"), Say("Sound."))
    codex.ask()
    assert "the view" in model.requests[-1].tool_outputs[0]


def test_a_login_renewed_in_our_home_reaches_the_users(project, repo):
    login = project.home / ".codex/auth.json"
    login.write_text("spent")
    mirror = home_without_instructions(login.parent)
    (mirror / "auth.json").unlink()
    (mirror / "auth.json").write_text("renewed")
    return_login(mirror, login.parent)
    assert login.read_text() == "renewed"
    assert (home_without_instructions(login.parent) / "auth.json").is_symlink()
