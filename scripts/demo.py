"""Push a secret and a flawed commit from a scratch repository, through the real hook and real Codex."""

import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from tests.support.project import BIN, Project, scratch_env
from tests.support.samples import FIXED, FLAWED, fake_token, injection
from tests.support.standin import StandIn, reply

SCRIPTED_FINDING = injection(
    "shop/refunds.py",
    problem="A crafted id deletes every hold.",
    cause="order_id is put into the statement unchecked.",
    impact="Anyone who can ask for a refund can wipe the table.",
    fix="Pass order_id as a bound parameter.",
    replacement=FIXED.splitlines()[1].strip(),
)


def say(text: str) -> None:
    print(f"\n### {text}", flush=True)


def push(project: Project, branch: str) -> bool:
    print(f"$ git push origin {branch}", flush=True)
    return subprocess.run(["git", "push", "-q", "origin", branch], cwd=project.root, env=project.env).returncode == 0


def play(project: Project) -> None:
    project.git("init", "-q", "-b", "main")
    project.git("config", "user.name", "Demo")
    project.git("config", "user.email", "demo@example.invalid")
    project.commit({"README.md": "# Shop\n"}, "Start")
    project.add_remote()
    installed = project.crossreview("install", "--hook", "pre-push")
    if installed.returncode:
        sys.exit(installed.output)

    say("A made-up token in a document. The local scan stops it, with no model.")
    project.git("switch", "-qc", "docs")
    project.commit({"docs/deploy.md": f"export GITHUB_TOKEN={fake_token()}\n"}, "Explain the deploy")
    push(project, "docs")

    say("A commit that formats an id into SQL.")
    project.git("switch", "-qc", "refunds", "main")
    project.commit({"shop/refunds.py": FLAWED}, "Release holds")
    if push(project, "refunds"):
        return say("The reviewer let that through.")
    report = project.json("show")
    if report["verdict"] != "REVISE":
        return say("No reviewer answered, so the push was stopped. To see the whole loop: make demo SCRIPTED=1")

    say("The fix. Only it is sent, to the same thread.")
    command = ["crossreview", "fix", report["findings"][0]["id"], "--yes"]
    print("$", *command, flush=True)
    if subprocess.run(command, cwd=project.root, env=project.env).returncode:
        project.write({"shop/refunds.py": FIXED})  # a real reviewer may give no replacement
    project.git("commit", "-qam", "Bind the order id")
    return say("Pushed." if push(project, "refunds") else "Still stopped.")


def main(scripted: bool) -> None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="crossreview-demo-")))
        (folder / "shop").mkdir()
        if scripted:
            say("The replies are scripted. Codex is real, and talks to a stand-in model on this machine.")
            model = stack.enter_context(StandIn())
            model.script(
                reply(SCRIPTED_FINDING, summary="The new query can be injected."),
                reply(summary="The id is now bound."),
            )
            shown = {name: os.environ[name] for name in ("TERM", "NO_COLOR") if name in os.environ}
            project = Project(folder / "shop", scratch_env(folder / "home") | shown)
            project.use_codex(model)
        else:
            inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
            ours = {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", "GIT_CONFIG_GLOBAL": os.devnull}
            project = Project(folder / "shop", inherited | ours)
        play(project)


if __name__ == "__main__":
    main("--scripted" in sys.argv)
