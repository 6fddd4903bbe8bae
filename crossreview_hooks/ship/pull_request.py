"""The pull request: its title, its Markdown body, and the commands that would open it."""

import shlex
import shutil
import subprocess
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from crossreview_hooks.change.refs import messages, push, push_arguments
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.change.tracking import remember_tracking
from crossreview_hooks.change.trunk import read_remotes
from crossreview_hooks.config.model import POLICY_FILE
from crossreview_hooks.errors import CrossreviewError, UsageError
from crossreview_hooks.files import private_dir, write_atomic
from crossreview_hooks.privacy.mask import mask_text
from crossreview_hooks.records import PLAN_STEPS, Finding, Report
from crossreview_hooks.regex import Regex
from crossreview_hooks.report import wording
from crossreview_hooks.report.markdown import gate_table
from crossreview_hooks.report.markup import code, escaped, quoted
from crossreview_hooks.ship.shipment import Shipment, require_unmoved
from crossreview_hooks.ship.testing import SuiteRun
from crossreview_hooks.text import digest, one_line, plural

_TITLE_CHARS = 120  # GitHub takes 256
# GitHub takes a body of 65,536 characters in all.
_TEXT_CHARS = 4000
_LIST_CHARS = 10_000
_GH_SECONDS = 120
# The host, owner and name in a remote's address, as a URL or in scp's form.
_HOSTED = Regex(r"(?:\w+://)?(?:[^/]+@)?(\w[\w.-]*)(?::\d+/|[:/])([\w-][\w.-]*)/([\w.-]+?)(?:\.git)?/?")


class Proposal(Struct, frozen=True):
    title: str
    body: str
    body_file: str
    push_command: str | None  # None with no remote
    command: str


def propose(repo: Repo, shipment: Shipment, report: Report, run: SuiteRun | None) -> Proposal:
    """Text that no review has masked is masked here, before an escape or a cut can hide a secret."""
    subjects = mask_text("\n".join(_subjects(repo, shipment))).split("\n")
    goal = ""
    if not shipment.is_goal_private:
        goal = mask_text(shipment.goal)
    title = one_line(_title(shipment, goal, subjects))[:_TITLE_CHARS]
    blocks = [block for block in _body(shipment, report, run, goal, subjects) if block]
    body = mask_text("\n\n".join(blocks)) + "\n"
    file = private_dir(repo.state_dir / "pull-requests") / f"{digest(shipment.branch)[:12]}.md"
    write_atomic(file, body.encode())
    push_command = None
    if shipment.remote:
        push_command = shlex.join(["git", *push_arguments(shipment.remote, shipment.branch)])
    return Proposal(title, body, str(file), push_command, _gh_command(repo, shipment, title, file))


def check_can_create(shipment: Shipment) -> None:
    if not shipment.remote:
        raise UsageError("--create needs a remote to push to. Add one with: git remote add origin URL")
    if not shipment.target.branch:
        raise UsageError(f"--create needs a branch as the base, and {shipment.target.revision} is none")
    parent = shipment.stacking.unpushed_parent
    if parent:
        raise UsageError(f"the base {parent} is not pushed yet. Ship it first, or name another base with --base.")
    if not shutil.which("gh"):
        raise UsageError("--create needs GitHub's `gh` on PATH. Without --create, ship prints the pull request.")


def push_branch(repo: Repo, shipment: Shipment) -> None:
    assert shipment.remote
    require_unmoved(repo, shipment)
    remember_tracking(repo, read_remotes(repo), shipment.branch)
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


def _subjects(repo: Repo, shipment: Shipment) -> Iterator[str]:
    for row in messages(repo, shipment.stacking.own_commits, "%P%n%s"):
        parents, _, subject = row.partition("\n")
        is_merge = " " in parents
        if not is_merge:
            yield subject


def _title(shipment: Shipment, goal: str, subjects: list[str]) -> str:
    first_paragraph = goal.partition("\n\n")[0]
    aim = first_paragraph.replace("\n", " ").lstrip("-* ").rstrip(".")
    if len(subjects) > 1 and 0 < len(aim) <= _TITLE_CHARS:
        return aim
    return subjects[0] or mask_text(shipment.branch)


def _gh_command(repo: Repo, shipment: Shipment, title: str, body_file: Path) -> str:
    command = ["gh", "pr", "create"]
    if shipment.target.branch:
        command += ["--base", shipment.target.branch]
    command += _repository_and_head(repo, shipment)
    return shlex.join([*command, "--title", title, "--body-file", str(body_file)])


def _repository_and_head(repo: Repo, shipment: Shipment) -> list[str]:
    """Among several remotes gh prefers upstream, whatever we reviewed against. It looks for a bare branch there too."""
    remotes = read_remotes(repo)
    target_remote = shipment.target.remote or shipment.remote
    source = _HOSTED.fullmatch(remotes.push_address(shipment.remote))
    target = _HOSTED.fullmatch(remotes.config.get(f"remote.{target_remote}.url", ""))
    if not (source and target):
        if target_remote != shipment.remote and shipment.checked_out:
            return []  # gh may still work it out
        return ["--head", shipment.branch]

    host, owner, name = target.groups()
    # A name with no dot is an alias from ssh's configuration, which means nothing to gh.
    is_own_host = "." in host and not f".{host}".endswith(".github.com") and not host.startswith("github.com")
    repository = f"{host}/{owner}/{name}" if is_own_host else f"{owner}/{name}"
    is_from_a_fork = (source[2].lower(), source[3].lower()) != (owner.lower(), name.lower())
    if is_from_a_fork:
        return ["--repo", repository, "--head", f"{source[2]}:{shipment.branch}"]
    if len(remotes.branches) > 1:
        return ["--repo", repository, "--head", shipment.branch]
    return ["--head", shipment.branch]


def _body(shipment: Shipment, report: Report, run: SuiteRun | None, goal: str, subjects: list[str]) -> Iterator[str]:
    """`goal` and `subjects` are masked already."""
    if goal:
        yield "## Goal"
        yield quoted(goal[:_TEXT_CHARS])
    yield _listed("## Commits", [escaped(subject) for subject in subjects if subject])
    others = len(shipment.change.commits) - len(shipment.stacking.own_commits)
    if others:
        yield f"It also holds {plural(others, 'commit')} of the work that this branch was built on."
    yield from _review(report, shipment.left_open)
    yield "## Tests"
    yield _tests(run)
    yield escaped(mask_text(shipment.suite_changed)[:_TEXT_CHARS])


def plan_statement(report: Report, spell: Callable[[str], str]) -> str:
    """Whether the code was held against a plan. `spell` writes the plan's path."""
    if not report.plan:
        return "Not checked against a plan."
    name = spell(report.plan.path)
    if not any(gate.id == PLAN_STEPS and gate.status in ("clean", "findings") for gate in report.gates):
        return f"Not checked against the plan {name}."
    if report.plan.approval == "changed":
        return f"Checked against the plan {name} as it was approved. Its file has been changed since."
    if report.plan.approval == "none":
        return f"Checked against the plan {name}, which no review here has approved."
    return f"Checked against the plan {name}."


def _review(report: Report, left_open: Sequence[Finding]) -> Iterator[str]:
    yield f"## Review: {report.verdict}"
    yield escaped(mask_text(wording.headline(report)))
    if report.skip_reason:
        yield f"**The model review was skipped:** {escaped(report.skip_reason[:_TEXT_CHARS])}"
    yield _listed("### Blocking findings left open", [_finding(finding) for finding in left_open if finding.blocking])
    yield plan_statement(report, code)
    if any(file.path == POLICY_FILE for file in report.files):
        yield f"This branch edits {code(POLICY_FILE)}, the review policy."
    yield gate_table(report)
    if not report.skip_reason:
        skipped = [file for file in report.files if file.status == "skipped"]
        yield _listed("### Skipped files", [f"{code(file.path)}: {escaped(file.reason)}" for file in skipped])
    dismissed = [finding for finding in report.findings if finding.state == "dismissed"]
    yield _listed("### Dismissed", [f"{_finding(finding)}. Reason: {escaped(finding.note)}" for finding in dismissed])
    notes = [finding for finding in (*report.findings, *left_open) if finding.state == "open" and not finding.blocking]
    yield _listed("### Notes left", [_finding(finding) for finding in notes])


def _finding(finding: Finding) -> str:
    label = f"{finding.id} ({finding.severity})"
    if finding.path:
        label += f" {code(wording.place(finding))}"
    return f"{label}: {escaped(finding.title.rstrip('.'))}"


def _tests(run: SuiteRun | None) -> str:
    if not run:
        return "None were run: no test command is set."
    command = code(mask_text(run.command)[:_TEXT_CHARS])
    if run.status == "passed":
        return f"{command}: passed."
    return f"{command}: **{run.status}** ({escaped(run.reason)}), not required."


def _listed(heading: str, items: list[str]) -> str:
    if not items:
        return ""
    lines: list[str] = []
    room = _LIST_CHARS
    for item in items:
        room -= len(f"- {item}\n")
        if room < 0:
            lines.append(f"- and {len(items) - len(lines):,} more")
            break
        lines.append(f"- {item}")
    return f"{heading}\n\n" + "\n".join(lines)
