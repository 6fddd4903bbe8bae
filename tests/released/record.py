"""Have a release work in a scratch repository, and keep all that it stored, for test_upgrade.py.

    python -m tests.released.record RELEASE/bin/crossreview

It is run once for each release. The folder that it writes is never regenerated or edited.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from tests.support.project import Project, scratch_env
from tests.support.standin import StandIn, finding, reply

PYTHON = "/PYTHON"  # in the scripts, in place of this machine's paths
USER_PATH = "/USER_PATH"
SQL = 'cur.execute(f"DELETE FROM holds WHERE id = {order_id}")'
FEE = "fee = amount * 0.035"
TAX = "tax = round(amount / 11)"
FINDINGS = (
    finding("refunds.py", SQL, gate="injection", line=2, title="Order id is formatted into SQL"),
    finding("fees.py", FEE, title="The fee is a float"),
    finding("tax.py", TAX, title="The tax is rounded to even"),
)
PLAN = "# Plan: refunds\n\n1. Drop the holds table.\n2. Add refunds.\n"
OWN_HOOK = "#!/bin/sh\necho 'Our own hook ran.' >&2\n"
_KEPT = ("crossreview/ledger.sqlite", "crossreview/objects/??/*", "crossreview-hooks/*", "hooks*/*", "info/exclude")


def work(project, model):
    def run(*arguments, code=0):
        result = project.crossreview(*arguments)
        assert result.returncode == code, result.output

    project.git("init", "-q", "--template=")
    project.commit({"README.md": "# Shop\n"}, "Start")
    project.add_remote()
    project.git("switch", "-qc", "work")

    run("ctx", "create", "shop/refunds", "--branch", "work", "--goal", "Refund a hold", "--paths", "*.py")
    run("ctx", "create", "shop/receipts")
    run("ctx", "chain", "shop", "refunds", "receipts")

    project.write({"PLAN.md": PLAN})
    model.script(reply(finding("PLAN.md", "Drop the holds table.", gate="plan", line=3, title="There is no backup")))
    run("plan", code=1)

    files = {"refunds.py": f"def release(cur, order_id):\n    {SQL}\n", "fees.py": f"{FEE}\n", "tax.py": f"{TAX}\n"}
    project.commit(files, "Add refunds")
    model.script(reply(*FINDINGS))
    ids = {found["path"]: found["id"] for found in project.review("--branch")["findings"]}
    run("dismiss", ids["fees.py"], "--reason", "Fees are shown, never charged.")
    run("dismiss", ids["tax.py"], "--reason", "The law says so.", "--share")
    run("ctx", "update")
    project.git("add", "-A")
    project.git("commit", "-qm", "Keep the records")

    project.write({".git/hooks/pre-push": OWN_HOOK})
    (project.root / ".git/hooks/pre-push").chmod(0o755)
    project.git("switch", "-qc", "hotfix", "main")
    project.commit({"hotfix.py": "retries = 0\n"}, "Stop retrying")
    run("install", "--hook", "pre-commit", "--hook", "pre-push", "--hook", "post-commit")
    run("install", "--agent", "claude", "--on-stop")
    project.git("push", "origin", "hotfix", env={"CROSSREVIEW_SKIP": "The shop is down."})
    project.git("switch", "-q", "work")


def keep(project, folder):
    """The history as a stream for `git fast-import`, and the rest as files."""
    git_dir = project.root / ".git"
    for pattern in _KEPT:
        for file in git_dir.glob(pattern):
            if file.is_file():
                copy = folder / "git-dir" / file.relative_to(git_dir)
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(_without_paths(file.read_bytes()))
    shutil.copyfile(project.root / ".claude/settings.local.json", folder / "claude-settings.json")
    (folder / "history").write_text(project.run("git", "fast-export", "--branches").stdout, "utf-8")


def _without_paths(content):
    """A script's checksum is left as it is, and restore.py makes it again."""
    if not content.startswith(b"#!"):
        return content
    lines = []
    for line in content.decode().splitlines(keepends=True):
        for name, placeholder in (("python", PYTHON), ("user_path", USER_PATH)):
            if line.startswith(f"    {name}=/"):
                line = line.replace(line.split()[0], f"{name}={placeholder}")
        lines.append(line)
    return "".join(lines).encode()


def main(program):
    with tempfile.TemporaryDirectory() as scratch, StandIn() as model:
        project = Project(Path(scratch, "repo"), scratch_env(Path(scratch, "home")))
        project.root.mkdir()
        project.env["PATH"] = f"{Path(program).absolute().parent}:{project.env['PATH']}"
        project.use_codex(model)
        folder = Path(__file__).with_name(project.crossreview("--version").stdout.split()[-1])
        folder.mkdir()
        work(project, model)
        keep(project, folder)


if __name__ == "__main__":
    main(sys.argv[1])
