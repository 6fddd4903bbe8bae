"""A scratch user with a scratch repository, driven through real git and the real commands."""

import copy
import json
import shutil
import subprocess
import sys
from pathlib import Path

from crossreview_hooks.files import private_dir

BIN = Path(sys.executable).parent
CHECKOUT = Path(__file__).parents[2]

# Without the last two, each commit and push starts a further git to see whether it should tidy up.
_GIT_CONFIG = f"""[user]
name = Test
email = test@example.invalid
[init]
defaultBranch = main
templateDir = "{CHECKOUT}/tests/support/git_template"
[gc]
auto = 0
[maintenance]
auto = false
[receive]
autogc = false
"""

_QUICK_CODEX = f"""#!/bin/sh
case $1 in
    --version) echo codex-cli 0.173.0 ;;
    mcp) echo [] ;;
    exec) exec '{sys.executable}' -I -S '{CHECKOUT}/tests/support/quick_codex.py' "$@" ;;
esac
"""


def scanner_rules():
    """They are kept between runs, since compiling them takes seconds."""
    return str(private_dir(CHECKOUT / ".tools/scanner-rules"))


def scratch_env(home):
    """An environment with nothing of this machine's user in it. The `codex` extra supplies Codex."""
    tools = home / "bin"
    tools.mkdir(parents=True, exist_ok=True)
    if not (tools / "git").exists():
        (tools / "git").symlink_to(shutil.which("git"))
    (home / ".gitconfig").write_text(_GIT_CONFIG)
    return {
        "HOME": str(home),
        "PATH": f"{BIN}:{tools}:/usr/bin:/bin",
        "LANG": "C.UTF-8",
        "GIT_CONFIG_NOSYSTEM": "1",
        "CROSSREVIEW_DEBUG": "1",
        "KF_RULE_CACHE_DIR": scanner_rules(),
    }


class Project:
    def __init__(self, root, env):
        self.root, self.env, self.home = Path(root), dict(env), Path(env["HOME"])

    def at(self, root):
        """The same user in another directory."""
        other = copy.copy(self)
        other.root = Path(root)
        return other

    def use_codex(self, model):
        (self.home / ".codex").mkdir(exist_ok=True)
        (self.home / ".codex/config.toml").write_text(model.codex_config())

    def use_quick_codex(self):
        """In place of the real one. Returns the script, which a test can delete to get the real one back."""
        script = self.home / "bin/codex"
        script.write_text(_QUICK_CODEX)
        script.chmod(0o755)
        return script

    def start(self, *command, env=None, **options):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        options = streams | {"text": True, "errors": "replace", "start_new_session": True} | options
        return subprocess.Popen(list(map(str, command)), cwd=self.root, env=self.env | (env or {}), **options)

    def run(self, *command, env=None, input="", timeout=180):
        """Run a command. `.output` is stdout and stderr together."""
        with self.start(*command, env=env, stdin=subprocess.PIPE) as process:
            try:
                stdout, stderr = process.communicate(input, timeout)
            finally:
                process.kill()
        result = subprocess.CompletedProcess(command, process.returncode, stdout, stderr)
        result.output = stdout + stderr
        return result

    def git(self, *args, **options):
        result = self.run("git", *args, **options)
        assert result.returncode == 0, result.output
        return result.stdout.strip()

    def crossreview(self, *args, **options):
        return self.run("crossreview", *args, **options)

    def json(self, *args, **options):
        result = self.crossreview(*args, "--format", "json", **options)
        assert result.stdout, result.output
        return json.loads(result.stdout)

    def review(self, *args, **options):
        return self.json("review", *args, **options)

    def write(self, files):
        """Write text or bytes at each path; None deletes."""
        for name, content in files.items():
            path = self.root / name
            if content is None:
                path.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def stage(self, files):
        self.write(files)
        self.git("--literal-pathspecs", "add", "-f", "--", *files)

    def commit(self, files, message="Change"):
        """Commit without the pre-commit hook, and return the commit's id."""
        self.stage(files)
        said = self.git("-c", "core.abbrev=no", "commit", "--no-verify", "-m", message)
        return said.partition("]")[0].split()[-1]

    def add_remote(self, name="origin"):
        """A bare remote that holds main as it stands."""
        remote = self.root.parent / f"{name}.git"
        self.git("init", "-q", "--bare", remote)
        self.git("remote", "add", name, remote)
        self.git("push", "-q", "--no-verify", "-u", name, "main")
        return remote
