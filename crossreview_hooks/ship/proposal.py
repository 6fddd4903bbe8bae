"""The pull request: its title, and the commands that would open it."""

import shlex
import shutil
import subprocess

from msgspec import Struct

from crossreview_hooks.change.branches import push, push_arguments
from crossreview_hooks.change.git import Repo
from crossreview_hooks.change.revisions import messages
from crossreview_hooks.errors import CrossreviewError, UsageError
from crossreview_hooks.files import private_dir, write_atomic
from crossreview_hooks.privacy.mask import mask_text
from crossreview_hooks.records import Report
from crossreview_hooks.ship.body import write_body
from crossreview_hooks.ship.shipment import Shipment, require_unmoved
from crossreview_hooks.ship.testing import Trial
from crossreview_hooks.text import digest, one_line

_TITLE_CHARS = 120  # GitHub takes 256
_GH_SECONDS = 120


class Proposal(Struct, frozen=True):
    title: str
    body: str
    body_file: str
    push_command: str | None  # None with no remote
    command: str


def propose(repo: Repo, shipment: Shipment, report: Report, trial: Trial | None) -> Proposal:
    """Text that no review has masked is masked here, before an escape or a cut can hide a secret."""
    rows = (row.split("\n", 1) for row in messages(repo, shipment.change.commits, "%P%n%s"))
    subjects = mask_text("\n".join(subject for parents, subject in rows if " " not in parents)).split("\n")
    goal = mask_text(shipment.goal)
    aim = goal.partition("\n\n")[0].replace("\n", " ").lstrip("-* ").rstrip(".")
    title = aim if len(subjects) > 1 and 0 < len(aim) <= _TITLE_CHARS else subjects[0] or mask_text(shipment.branch)
    title = one_line(title)[:_TITLE_CHARS]
    body = write_body(shipment, report, trial, goal, subjects)
    file = private_dir(repo.state_dir / "pull-requests") / f"{digest(shipment.branch)[:12]}.md"
    write_atomic(file, body.encode())
    target, remote = shipment.target, shipment.remote
    # For a fork, gh wants OWNER:BRANCH, and works that out itself for the branch that is checked out.
    from_fork = shipment.checked_out and target.remote not in (None, remote)
    gh = ["gh", "pr", "create", *(["--base", target.branch] if target.branch else [])]
    gh += [*([] if from_fork else ["--head", shipment.branch]), "--title", title, "--body-file", str(file)]
    pushing = shlex.join(["git", *push_arguments(remote, shipment.branch)]) if remote else None
    return Proposal(title, body, str(file), pushing, shlex.join(gh))


def check_can_create(shipment: Shipment) -> None:
    if not shipment.remote:
        raise UsageError("--create needs a remote to push to. Add one with: git remote add origin URL")
    if not shipment.target.branch:
        raise UsageError(f"--create needs a branch as the base, and {shipment.target.revision} is none")
    if not shutil.which("gh"):
        raise UsageError("--create needs GitHub's `gh` on PATH. Without --create, ship prints the pull request.")


def push_branch(repo: Repo, shipment: Shipment) -> None:
    assert shipment.remote
    require_unmoved(repo, shipment)
    push(repo, shipment.remote, shipment.branch)


def open_pull_request(repo: Repo, proposal: Proposal) -> str:
    """Run the command that was shown. Returns the address that gh prints."""
    try:
        gh = subprocess.run(
            shlex.split(proposal.command),
            cwd=repo.root,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_GH_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise CrossreviewError(f"the branch is pushed, but gh gave no answer in {_GH_SECONDS} s") from None
    if gh.returncode:
        raise CrossreviewError(f"the branch is pushed, but gh failed: {gh.stderr.strip() or gh.returncode}")
    return gh.stdout.strip().rpartition("\n")[2]
