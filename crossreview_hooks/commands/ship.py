"""`crossreview ship`"""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
from msgspec import Struct, to_builtins
from msgspec.structs import replace

from crossreview_hooks.change.repo import Repo, enter_repo
from crossreview_hooks.commands import options as shared
from crossreview_hooks.commands import terminal
from crossreview_hooks.commands.running import deliver, run_job, settings_unless_skipped, skip_reason
from crossreview_hooks.config.load import weakening
from crossreview_hooks.ctx.edits import editing
from crossreview_hooks.ctx.lookup import Ctx
from crossreview_hooks.ctx.timeline import TimelineEntry, add_entries, record, review_entry
from crossreview_hooks.ctx.update import update
from crossreview_hooks.errors import CrossreviewError, TooLargeError
from crossreview_hooks.plan import existing_log
from crossreview_hooks.records import PASSING, Report
from crossreview_hooks.report.markup import code
from crossreview_hooks.review.job import Job, checked
from crossreview_hooks.ship.config import SHIP_FILE
from crossreview_hooks.ship.left_open import with_findings_left_open
from crossreview_hooks.ship.pull_request import (
    Proposal,
    check_can_create,
    open_pull_request,
    plan_statement,
    propose,
    push_branch,
)
from crossreview_hooks.ship.shipment import Shipment, find_uncommitted, prepare, require_unmoved, some
from crossreview_hooks.ship.testing import SuiteRun, run_tests
from crossreview_hooks.text import one_line, visible

Say = Callable[[str], None]


class ShipResult(Struct, kw_only=True):
    """The `ship` object of the JSON report."""

    ready: bool = False  # approved and tested, so there is a pull request to propose
    stopped: str | None = None
    ctx: str | None = None
    branch: str
    commit: str
    base: str | None
    plan: str | None = None
    test: SuiteRun | None = None
    pull_request: Proposal | None = None
    pushed: bool = False
    url: str | None = None
    uncommitted: tuple[str, ...] = ()
    left_open: tuple[str, ...] = ()  # the ids of the blocking findings that a skip passed over


@click.command()
@click.argument("ctx", required=False)
@shared.base_option
@shared.plan_option
@shared.rounds_option
@click.option("--create", is_flag=True, help="Push the branch, and open the pull request with gh.")
@click.option(
    "--test-timeout",
    type=click.FloatRange(0, 86_400, min_open=True),
    default=3600,
    metavar="S",
    help="Seconds for the test command. Default: an hour.",
)
@shared.setting_options
@shared.format_option()
def command(ctx: str | None, plan: Path | None, create: bool, test_timeout: float, output: str, **flags: Any) -> int:
    """Review and test a whole branch, then propose its pull request.

    With no CTX: the current branch.
    """
    repo = enter_repo()
    settings = settings_unless_skipped(repo, **flags)
    shipment = prepare(repo, settings, ctx, flags["base"], plan, skipping=bool(skip_reason()))
    if create:
        check_can_create(shipment)
    for_program = output != "text"

    def say(text: str) -> None:
        terminal.show(text, err=for_program)

    job = _job(repo, shipment, flags)
    if job.is_skipped:
        shipment = with_findings_left_open(repo, shipment, job, plan)
    report = _review(repo, shipment, job, err=for_program)
    say(f"\n{plan_statement(report, one_line)}")
    result = _first_result(shipment)
    try:
        exit_code = _ship(repo, shipment, report, result, test_timeout, create, say)
    except (CrossreviewError, OSError) as error:
        result.stopped = str(error)
        exit_code = getattr(error, "exit_code", CrossreviewError.exit_code)
    if result.stopped:
        say("\n" + "\n".join(terminal.look(err=for_program).hang("SHIP STOPPED: ", result.stopped, 2)))
    report = replace(report, exit_code=exit_code)
    if output == "json":
        terminal.show_json(to_builtins(report) | {"ship": result})
    elif for_program:
        terminal.show_report(report, output)
    return exit_code


def _job(repo: Repo, shipment: Shipment, flags: dict[str, Any]) -> Job:
    job = Job(
        change=shipment.change,
        settings=shipment.settings,
        origin="ship",
        plan=shipment.plan,
        goal=shipment.goal,
        skip_reason=skip_reason(),
        weakened_by=weakening(repo, shipment.settings, flags | {"base": None}),
        options=shared.to_be_repeated(flags),
    )
    return checked(repo, job)


def _review(repo: Repo, shipment: Shipment, job: Job, *, err: bool) -> Report:
    """A program gets its document at the very end, so until then the report is shown on stderr."""
    job = replace(job, notices=(*shipment.notices, *job.notices))
    log = None
    if shipment.plan:
        log = existing_log(repo.root / shipment.plan.path, repo.root)
    report = run_job(repo, job)
    deliver(repo, report, err=err, plan_log=log)
    return report


def _first_result(shipment: Shipment) -> ShipResult:
    result = ShipResult(branch=shipment.branch, commit=shipment.commit, base=shipment.target.branch)
    result.left_open = tuple(finding.id for finding in shipment.left_open if finding.blocking)
    if shipment.ctx:
        result.ctx = shipment.ctx.name
    if shipment.plan:
        result.plan = shipment.plan.path
    if shipment.suite.command:
        result.test = SuiteRun(shipment.suite.command, shipment.suite.required, "not run", "the branch is not approved")
    return result


def _ship(
    repo: Repo, shipment: Shipment, report: Report, result: ShipResult, test_timeout: float, create: bool, say: Say
) -> int:
    """Everything after the review. Fills in the result as it goes, and returns the exit code."""
    if report.verdict not in PASSING:
        result.stopped = f"the verdict is {report.verdict}, and the whole branch must be approved."
        return report.exit_code
    run = _test(repo, shipment, test_timeout, say)
    result.test = run
    if run and run.required and run.status == "failed":
        result.stopped = f"the tests failed: {run.reason}."
        return 1
    if run and run.required and run.status == "not run":
        result.stopped = f"the tests were not run: {run.reason}."
        return 3
    require_unmoved(repo, shipment)
    if shipment.ctx:
        _record_readiness(repo, shipment, shipment.ctx, report, run)
    result.ready = True
    proposal = propose(repo, shipment, report, run)
    result.pull_request = proposal
    _show_proposal(proposal, create, say)
    if create:
        push_branch(repo, shipment)
        result.pushed = True
        result.url = open_pull_request(repo, proposal)
        say(f"Opened {one_line(result.url)}")
        if shipment.ctx:
            record(repo, shipment.settings, shipment.ctx, TimelineEntry(f"Pull request {code(result.url)}", result.url))
    result.uncommitted = _left_uncommitted(repo, shipment)
    if result.uncommitted:
        say(f"\nLeft uncommitted, and so not in the pull request: {one_line(some(result.uncommitted))}")
    return 0


def _record_readiness(repo: Repo, shipment: Shipment, ctx: Ctx, report: Report, run: SuiteRun | None) -> None:
    """With the commits and the hooks' results that led up to it."""
    approval = review_entry(repo, report)
    tests = f"tests {run.status}" if run else "no tests"
    entry = TimelineEntry(f"Ready to ship: {approval.text} · {tests}", f"ship {approval.key} {tests}")
    with editing(repo, shipment.settings) as edits:
        with suppress(TooLargeError):
            update(edits, ctx, shipment.built_on.revision)
        add_entries(edits, ctx.file, [entry])


def _left_uncommitted(repo: Repo, shipment: Shipment) -> tuple[str, ...]:
    """The ctx is edited even where another branch is checked out."""
    on_disk = find_uncommitted(repo, replace(shipment, checked_out=True))
    if shipment.checked_out:
        return (*on_disk.records, *on_disk.work)
    return on_disk.records


def _show_proposal(proposal: Proposal, create: bool, say: Say) -> None:
    body = "\n".join(f"    {row}".rstrip() for row in proposal.body.split("\n"))
    say(f"\nPull request: {proposal.title}\n\n{body}")
    if create:
        say("Running:")
    else:
        say("Nothing was pushed. To open it, ship with --create, or run:")
    if proposal.push_command:
        say(f"  {one_line(proposal.push_command)}")
    say(f"  {one_line(proposal.command)}")


def _test(repo: Repo, shipment: Shipment, seconds: float, say: Say) -> SuiteRun | None:
    if not shipment.suite.command:
        say(f"\nNo tests were run: {SHIP_FILE} sets no test.command.")
        return None
    if shipment.suite_changed:
        say(f"\nRunning test.command from {SHIP_FILE}, which this branch changes:")
    else:
        say(f"\nRunning test.command from {SHIP_FILE}:")
    say("\n".join(f"  $ {line}" for line in visible(shipment.suite.command).split("\n")))
    run = run_tests(repo, shipment, seconds, _show_test_output)
    if run.status == "passed":
        say("Tests passed.")
    elif not run.required:
        say(f"Warning: tests {run.status} ({one_line(run.reason)}). They are not required, so this goes on.")
    if run.left_behind:
        say(f"Warning: they left {one_line(some(run.left_behind))} behind. Add that to .gitignore.")
    return run


def _show_test_output(line: bytes) -> None:
    text = click.unstyle(line.decode(errors="replace"))
    last_drawn = text.rstrip("\r").rpartition("\r")[2]  # a progress bar draws over itself
    terminal.show(visible(last_drawn), err=True)
