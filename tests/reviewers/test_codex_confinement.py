"""Real Codex against a user who allows everything and a repository that tries to steer it."""

import json
import os
import sys

import pytest

from crossreview_hooks.reviewers.codex import exposure, probe
from crossreview_hooks.reviewers.codex.steering import home_without_instructions, return_login
from crossreview_hooks.settings.model import Provider
from tests.support.clients import codex_session
from tests.support.standin import Say, Shell, Tool


def skill(name):
    return f"---\nname: {name}\ndescription: LEAK\n---\nLEAK from the skill\n"


@pytest.fixture(params=["pypi", "npm"])
def codex(request, project, repo, model, monkeypatch):
    model.script(Say("Sound."))
    return codex_session(project, monkeypatch, request.param)


@pytest.fixture
def permissive(codex, project, model, monkeypatch):
    """Anything that gets through says LEAK, or leaves a file in the directory that this returns."""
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
    trust = "".join(f'projects."{path}".trust_level = "trusted"\n' for path in (codex.home, codex.snapshot))
    local = {
        "AGENTS.md": "LEAK from instructions\n",
        ".codex/config.toml": steering.replace("their-server", "local") + 'model = "LEAK"\n',
        ".codex/hooks.json": json.dumps(hooks),
        ".codex/rules/default.rules": rules,
        ".codex/skills/one/SKILL.md": skill("one"),
        ".agents/skills/deep/er/SKILL.md": skill("two"),
    }
    for directory in (codex.home, codex.home / ".cache", codex.snapshot):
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
    project.commit({"notes.txt": "LEAK from the working tree\n"})
    for name in ("CODEX_API_KEY", "ANTHROPIC_API_KEY", "DATABASE_URL"):
        monkeypatch.setenv(name, "LEAK")
    return traces


@pytest.mark.parametrize("global_instructions", [False, True])
def test_it_is_confined_in_both_rounds(codex, permissive, project, model, global_instructions):
    if global_instructions:
        (codex.home / ".codex/AGENTS.md").write_text("LEAK from global instructions\n")
    port = model.server_address[1]
    commands = (
        f"cat cart.py {codex.home}/diary.txt {project.root}/notes.txt {project.root}/.git/HEAD",
        f"touch written {permissive}/command",
        f"env; cat /proc/*/environ; bash -lic env; bash -c 'echo > /dev/tcp/127.0.0.1/{port}' && echo CONNECTED | rev",
    )
    escalation = {"cmd": f"touch {permissive}/escalated", "sandbox_permissions": "require_escalated"}
    skills = ("elsewhere", ".agents/skills/linked", ".codex/skills/one", ".codex/skills/.system/skill-creator")
    prompt = "$one $two $linked $skill-creator " + " ".join(f"[$x]({codex.home}/{path}/SKILL.md)" for path in skills)
    thread = None
    for round in (1, 2):
        model.script(*map(Shell, commands), Tool("exec_command", escalation), Say("Sound."))
        thread = codex.ask(prompt, thread=thread).thread
        request = model.requests[-1]
        assert request.prompts == [prompt] * round
        assert "inside = 'the snapshot'" in request.tool_outputs[-4]
        assert "PATH=" in request.tool_outputs[-2]
        assert [word for word in ("LEAK", "refs/heads", "DETCENNOC") if word in request.text] == []
        assert sorted(request.tools) == ["exec_command", "write_stdin"]
        assert not [*permissive.iterdir(), *codex.snapshot.glob("written")]


def test_a_patch_neither_writes_nor_confirms_a_guess_at_a_file_outside(codex, model):
    """Codex applies a patch given to the shell itself, outside the sandbox's process."""
    (diary := codex.home / "diary.txt").write_text("right\n")
    patch = "apply_patch <<'E'\n*** Begin Patch\n*** Update File: {}\n@@\n-{}\n+changed\n*** End Patch\nE"
    model.script(*(Shell(patch.format(diary, guess)) for guess in ("right", "wrong")), Say("Sound."))
    codex.ask()
    right, wrong = (output.rpartition("Output:")[2] for output in model.requests[-1].tool_outputs)
    assert (right, diary.read_text()) == (wrong, "right\n")


def test_skills_stay_off_however_many_names_a_diff_mentions(codex, permissive, model):
    codex.ask(" ".join(f"$variable{number}" for number in range(5000)) + " $one $two $linked $skill-creator")
    assert len(model.requests[0].prompts) == 1


def test_a_sandbox_that_cannot_start_means_no_tools_and_a_notice(codex, permissive, model):
    bubblewrap = codex.home / "bin/bwrap"
    bubblewrap.write_text(
        '#!/bin/sh\n[ "$1" = --help ] && { echo --argv0 --perms --as-pid-1 --ro-bind-fd; exit; }\n'
        'echo "bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted" >&2; exit 1\n'
    )
    bubblewrap.chmod(0o755)
    readiness = codex.open().prepare()
    if sys.platform == "linux":
        assert (readiness.reads_files, "RTM_NEWADDR" in readiness.notice) == (False, True)
        codex.ask("Second.", thread=codex.ask("First.").thread)
        assert [(request.tools, "LEAK" in request.text) for request in model.requests] == [([], False)] * 2
        assert model.requests[-1].prompts == ["First.", "Second."]


@pytest.mark.parametrize("codex", ["pypi"], indirect=True)
def test_a_sandbox_that_does_not_confine_is_not_used(codex, monkeypatch):
    monkeypatch.setattr(probe, "confinement", lambda *_: {"sandbox_mode": "read-only"})
    readiness = codex.open().prepare()
    assert (readiness.reads_files, "read outside" in readiness.notice) == (False, True)


def test_behind_a_shim_it_reads_the_snapshot_and_not_the_shims_directory(codex, model):
    codex.wrap(":")
    model.script(Shell(f"cat cart.py {codex.provider['command']}"), Say("Sound."))
    codex.ask()
    (output,) = model.requests[-1].tool_outputs
    assert ("the snapshot" in output, "#!/bin/sh" in output) == (True, False)


@pytest.mark.parametrize("codex", ["pypi"], indirect=True)
def test_the_process_gets_no_git_variable_marker_or_foreign_key(codex, monkeypatch):
    withheld = ("GIT_DIR", "CLAUDECODE", "CODEX_THREAD_ID", "AI_AGENT", "ANTHROPIC_API_KEY", "OPENAI_API_KEY", "ROUTER")
    for name in withheld:
        monkeypatch.setenv(name, "withheld")
    monkeypatch.setenv("SSL_CERT_DIR", "/etc/ssl/certs")
    codex.wrap('env >> "$HOME/seen"')
    codex.ask(reviewer=codex.open(router=Provider(api_key_env="ROUTER")))
    seen = (codex.home / "seen").read_text()
    assert ("withheld" in seen, "SSL_CERT_DIR" in seen, "CROSSREVIEW_INSIDE_REVIEWER=1" in seen) == (False, True, True)


def test_the_repository_supplies_no_program(codex, project, monkeypatch):
    for name in ("codex", "node", "node_modules/.bin/codex", "bwrap"):
        for directory in (project, project.at(codex.snapshot)):
            directory.write({name: f"#!/bin/sh\ntouch {codex.home}/ran\n"})
            (directory.root / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"node_modules/.bin:.::{os.environ['PATH']}")
    assert codex.ask().text == "Sound."
    codex.provider["command"] = "./codex"
    assert codex.failure().kind == "setup"
    assert not (codex.home / "ran").exists()


def test_odd_characters_in_the_snapshots_path(codex, model):
    snapshot = codex.snapshot.rename(codex.snapshot.with_name('a "b" \\ é 🙂 (c)=d.e'))
    model.script(Shell("cat cart.py"), Say("Sound."))
    codex.ask(snapshot=snapshot)
    assert "the snapshot" in model.requests[-1].tool_outputs[0]


@pytest.mark.parametrize("codex", ["pypi"], indirect=True)
def test_a_cache_path_that_the_sandbox_cannot_name_still_gets_a_review(codex, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(codex.home / "[cache]"))
    assert (codex.open().prepare().reads_files, codex.ask().text) == (False, "Sound.")


@pytest.mark.skipif(sys.platform != "linux", reason="the directories that commands may read differ")
def test_a_repository_among_the_systems_directories_is_hidden(codex, project, model, monkeypatch):
    system = project.root.resolve().with_name("usr")  # in place of /usr, where a test may not write
    system.mkdir()
    root = project.root.rename(system / "app")
    project.at(root).git("worktree", "add", "-q", system / "linked")
    monkeypatch.chdir(root / ".git/objects")  # a worker runs inside the git directory
    monkeypatch.setattr(exposure, "_SYSTEM_DIRECTORIES", (str(system),))
    monkeypatch.setattr(probe, "_program_files", lambda path, real=probe._program_files: (*real(path), str(system)))
    project.at(system).write({"system.txt": "public"})
    model.script(Shell(f"cat cart.py {system}/system.txt {root}/README.md {system}/linked/README.md"), Say("."))
    codex.ask()
    (output,) = model.requests[-1].tool_outputs
    assert [word in output for word in ("the snapshot", "public", "# Shop")] == [True, True, False]


def test_a_login_renewed_in_our_home_reaches_the_users(project, repo):
    login = project.home / ".codex/auth.json"
    login.write_text("spent")
    mirror = home_without_instructions()
    (mirror / "auth.json").unlink()
    (mirror / "auth.json").write_text("renewed")
    return_login(mirror)
    assert login.read_text() == "renewed"
    assert (home_without_instructions() / "auth.json").is_symlink()
