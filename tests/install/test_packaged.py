"""The product as users get it: from a wheel, and as a pre-commit `repo:`. Building them needs the package index."""

import json
import os
import pty
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.project import BIN, CHECKOUT, Project, scratch_env
from tests.support.standin import Hold, finding, reply

pytestmark = pytest.mark.slow
FLAW = "total = price / count"
SHIPPED = ("pyproject.toml", "README.md", ".pre-commit-hooks.yaml", "hooks", "crossreview_hooks")
IDS = ("crossreview", "crossreview-push", "crossreview-background")


def index_access():
    """This machine's way to the package index, and its caches."""
    wanted = ("PIP_", "UV_", "SSL_CERT_", "REQUESTS_CA_", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
    home = {"XDG_CONFIG_HOME": Path.home() / ".config", "UV_CACHE_DIR": CHECKOUT / ".tools/uv-cache"}
    home |= {"PIP_CACHE_DIR": CHECKOUT / ".tools/pip-cache", "UV_PYTHON": sys.executable}
    given = {name: value for name, value in os.environ.items() if name.upper().startswith(wanted)}
    return {name: str(value) for name, value in home.items()} | given


def succeed(project, *command, env=None):
    result = project.run(*command, env=env, timeout=600)
    assert result.returncode == 0, result.output
    return result


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """This checkout as it stands, committed."""
    folder = tmp_path_factory.mktemp("packaged")
    source = Project(folder / "source", scratch_env(folder / "home"))
    source.root.mkdir()
    for name in (*SHIPPED, *(path.name for path in CHECKOUT.glob("LICEN*"))):
        if (CHECKOUT / name).is_dir():
            shutil.copytree(CHECKOUT / name, source.root / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(CHECKOUT / name, source.root)
    for command in (("init", "-q"), ("add", "-A"), ("commit", "-qm", "Release")):
        source.git(*command)
    return source


@pytest.fixture(scope="module", params=["pre-commit", "prek"])
def framework(request, source):
    """The runner's name, its store with the hook environment built, and a configuration that uses it."""
    store = {name: str(source.home / name) for name in ("PRE_COMMIT_HOME", "PREK_HOME")}
    repo = {"repo": str(source.root), "rev": source.git("rev-parse", "HEAD"), "hooks": [{"id": id} for id in IDS]}
    config = json.dumps({"repos": [repo]})
    (source.home / "config.yaml").write_text(config)
    arguments = ("install-hooks", "-c", source.home / "config.yaml")
    succeed(source, request.param, *arguments, env=store | index_access() | {"PIP_COMPILE": "0"})
    assert list(Path(store[f"{request.param.upper().replace('-', '_')}_HOME"]).glob("**/bin/crossreview"))
    return request.param, store, config


@pytest.fixture
def user(project):
    """With Codex on PATH, as the environments built here lack the `codex` extra."""
    from codex_cli_bin import bundled_codex_path

    project.env["PATH"] += f":{bundled_codex_path().parent}"
    return project


@pytest.fixture
def runner(user, framework, quick_codex):
    name, store, config = framework
    user.env |= store
    user.commit({".pre-commit-config.yaml": config})
    return name


def test_the_wheel_does_the_main_job_outside_the_checkout(user, model, source):
    venv, dist = user.home / "venv", user.home / "dist"
    succeed(source, "uv", "build", "--wheel", "--out-dir", dist, env=index_access())
    succeed(user, "uv", "venv", venv, env=index_access())
    succeed(user, "uv", "pip", "install", "--python", venv, *dist.glob("*.whl"), env=index_access())
    user.env["PATH"] = user.env["PATH"].replace(str(BIN), str(venv / "bin"))
    user.add_remote()
    succeed(user, "crossreview", "install", "--hook", "pre-push")
    assert str(venv) in (user.root / ".git/hooks/pre-push").read_text()
    model.script(reply(finding("cart.py", FLAW)), reply())
    user.commit({"cart.py": f"{FLAW}\n"})
    stopped = user.run("git", "push")
    assert (stopped.returncode, "Scripted defect" in stopped.stderr) == (1, True), stopped.output
    user.commit({"cart.py": "total = price\n"})
    assert "VERDICT: APPROVED" in succeed(user, "git", "push").stderr


def test_the_commit_id(user, model, runner):
    succeed(user, runner, "install")
    assert "Nothing to review" in succeed(user, runner, "run", "crossreview").stdout
    user.git("switch", "-qc", "feature")
    user.stage({"cart.py": f"{FLAW}\n"})
    model.script(hold := Hold(reply(finding("cart.py", FLAW))))

    # Progress must reach the terminal while the framework still holds the hook's output.
    ours, theirs = pty.openpty()
    on_terminal = ("sh", "-c", f"exec git commit -m Cart <>{os.ttyname(theirs)} >&0 2>&0")
    with user.start(*on_terminal, stdout=subprocess.DEVNULL) as commit, open(ours, "rb", 0) as terminal:
        assert hold.reached.wait(60)
        os.set_blocking(ours, False)
        live = terminal.read(1 << 16) or b""
        hold.release.set()
        assert commit.wait(60) == 1
    os.close(theirs)
    assert b"0:0" in live, live

    warned = succeed(user, "git", "commit", "-m", "Cart", env={"CROSSREVIEW_MODE": "warn"})
    assert "Scripted defect" in warned.output
    for arguments, env in (((), {}), (("--from-ref", "main", "--to-ref", "HEAD"), {"CI": "true"})):
        result = user.run(runner, "run", "crossreview", *arguments, env=env)
        assert (result.returncode, "VERDICT: REVISE" in result.stdout) == (1, True), result.output
    lint_job = succeed(user, runner, "run", "--all-files", env={"CI": "true"}).stdout
    assert ("VERDICT: SKIPPED" in lint_job, "--from-ref" in lint_job, len(model.requests)) == (True, True, 1)


def test_the_push_and_background_ids_with_a_root_commit(user, model, runner):
    user.git("init", "-q", "--bare", "../empty.git")
    user.git("remote", "add", "origin", "../empty.git")
    succeed(user, runner, "install", "-t", "pre-push", "-t", "post-commit")
    model.script(reply(finding("cart.py", FLAW)))
    user.commit({"cart.py": f"{FLAW}\n"})
    user.crossreview("status", "--wait")
    assert len(model.requests) == 1
    result = user.run("git", "push", "origin", "main")
    assert (result.returncode, "Scripted defect" in result.output, len(model.requests)) == (1, True, 1), result.output
    assert ("It ran before the other hooks" in result.output, result.output.count("VERDICT")) == (True, 1)
