"""The pull request: its title and body, and the commands that would open it."""

import shlex
import shutil
import subprocess
from collections.abc import Iterator

from msgspec import Struct

from crossreview_hooks.change.branches import push, push_arguments
from crossreview_hooks.change.git import Repo
from crossreview_hooks.change.revisions import messages
from crossreview_hooks.config import POLICY_FILE
from crossreview_hooks.errors import CrossreviewError, UsageError
from crossreview_hooks.files import private_dir, write_atomic
from crossreview_hooks.privacy.mask import mask_text
from crossreview_hooks.records import Finding, Report
from crossreview_hooks.report import wording
from crossreview_hooks.report.markdown import gate_table
from crossreview_hooks.report.markup import code, escaped, quoted
from crossreview_hooks.ship.shipment import Shipment, require_unmoved
from crossreview_hooks.ship.testing import Trial
from crossreview_hooks.text import digest, one_line

# GitHub takes 256 characters of title and 65,536 of body.
_TITLE_CHARS = 120
_GOAL_CHARS = 4000
_LIST_CHARS = 10_000
_GH_SECONDS = 120


class Proposal(Struct, frozen=True):
    title: str
    body: str
    body_file: str
    push_command: str | None  # None with no remote
    command: str


def propose(repo: Repo, shipment: Shipment, report: Report, trial: Trial | None) -> Proposal:
    """Text that no review has masked is masked here, as a ctx and a test command may never have been committed."""
    rows = (row.split("\n", 1) for row in messages(repo, shipment.change.commits, "%P%n%s"))
    subjects = mask_text("\n".join(subject for parents, subject in rows if " " not in parents)).split("\n")
    goal = mask_text(shipment.ctx.goal)[:_GOAL_CHARS] if shipment.ctx else ""
    aim = goal.partition("\n\n")[0].replace("\n", " ").lstrip("-* ").rstrip(".")
    title = aim if len(subjects) > 1 and 0 < len(aim) <= _TITLE_CHARS else subjects[0] or shipment.branch
    title = one_line(title)[:_TITLE_CHARS]
    body = "\n\n".join(filter(None, _body(shipment, report, trial, goal, subjects))) + "\n"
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
    """Run the very command that was shown. Returns the address that gh prints."""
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


def _body(shipment: Shipment, report: Report, trial: Trial | None, goal: str, subjects: list[str]) -> Iterator[str]:
    if goal:
        yield from ("## Goal", quoted(goal))
    yield from _listed("## Commits", [escaped(subject) for subject in subjects if subject])
    yield f"## Review: {report.verdict}"
    yield escaped(wording.headline(report))
    if report.skip_reason:
        yield f"**The model review was skipped:** {escaped(report.skip_reason[:_GOAL_CHARS])}"
    if shipment.plan:
        yield f"Checked against the plan {code(shipment.plan.path)}."
    if any(file.path == POLICY_FILE for file in report.files):
        yield f"This branch edits {code(POLICY_FILE)}, the review policy."
    yield gate_table(report)
    skipped = [file for file in report.files if file.status == "skipped" and not report.skip_reason]
    yield from _listed("### Skipped files", [f"{code(file.path)}: {escaped(file.reason)}" for file in skipped])
    dismissed = [one for one in report.findings if one.state == "dismissed"]
    yield from _listed("### Dismissed", [f"{_finding(one)}. Reason: {escaped(one.note)}" for one in dismissed])
    yield from _listed("### Notes left", [_finding(one) for one in report.findings if one.state == "open"])
    yield "## Tests"
    yield _tests(trial)
    yield escaped(mask_text(shipment.check_changed)[:_GOAL_CHARS])


def _finding(finding: Finding) -> str:
    where = f" {code(wording.place(finding))}" if finding.path else ""
    return f"{finding.id} ({finding.severity}){where}: {escaped(finding.title.rstrip('.'))}"


def _tests(trial: Trial | None) -> str:
    if not trial:
        return "None were run: no test command is set."
    result = "passed" if trial.status == "passed" else f"**{trial.status}** ({escaped(trial.reason)}), not required"
    return f"{code(mask_text(trial.command)[:_GOAL_CHARS])}: {result}."


def _listed(heading: str, items: list[str]) -> Iterator[str]:
    lines: list[str] = []
    room = _LIST_CHARS
    for item in items:
        if (room := room - len(item) - 3) < 0:
            lines.append(f"- and {len(items) - len(lines):,} more")
            break
        lines.append(f"- {item}")
    yield from (heading, "\n".join(lines)) if items else ()
