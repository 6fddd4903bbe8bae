"""`crossreview hook`: what git, pre-commit and coding agents call."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import click
from msgspec.structs import replace

from crossreview_hooks.change import scopes
from crossreview_hooks.change.index import staged_tree
from crossreview_hooks.change.push import parse_updates, pushed_changes
from crossreview_hooks.change.records import Change
from crossreview_hooks.change.refs import current_branch
from crossreview_hooks.change.repo import Repo, enter_repo, open_repo
from crossreview_hooks.commands import options as shared
from crossreview_hooks.commands import terminal
from crossreview_hooks.commands.hook_reports import HookOutcome, deliver_all
from crossreview_hooks.commands.main import describe
from crossreview_hooks.commands.running import run_jobs, settings_unless_skipped, skip_reason
from crossreview_hooks.config.load import load_settings, weakening
from crossreview_hooks.config.model import Settings
from crossreview_hooks.ctx.bases import branch_change
from crossreview_hooks.errors import OutOfTimeError, UsageError
from crossreview_hooks.install import framework
from crossreview_hooks.install.framework import HookCall
from crossreview_hooks.jobs.ahead import NOT_AWAITED, review_behind
from crossreview_hooks.jobs.background import Queue
from crossreview_hooks.jobs.client import Patience, get_reports
from crossreview_hooks.jobs.news import take_news
from crossreview_hooks.ledger.store import Ledger, with_ledger
from crossreview_hooks.records import Report
from crossreview_hooks.report.brief import news_line
from crossreview_hooks.report.next_steps import skip_command
from crossreview_hooks.review.job import Job, checked
from crossreview_hooks.review.scope import change_of
from crossreview_hooks.review.verdict import exit_code
from crossreview_hooks.reviewers.environment import in_ci, in_unattended_ci, under_agent
from crossreview_hooks.text import visible

AGENT_WAIT = 100  # agents kill git after two minutes
_NO_REFS = "CI gave no refs, so there is nothing to compare. Pass them: pre-commit run --from-ref BASE --to-ref HEAD"
_for_id_option = click.option("--for-id", hidden=True)  # given by the script that a pre-commit id has written


@click.group()
def command() -> None:
    """What the hooks call."""


@command.command("pre-commit")
@shared.setting_options
@_for_id_option
def pre_commit(for_id: str | None, **flags: Any) -> int:
    """Review what is being committed."""
    return _serve(HookCall("pre-commit", flags), for_id)


@command.command("pre-push")
@click.argument("remote", default="")
@click.argument("url", default="")
@shared.setting_options
@_for_id_option
def pre_push(remote: str, url: str, for_id: str | None, **flags: Any) -> int:
    """Review every ref that is being pushed."""
    refs = ""
    if not sys.stdin.isatty():
        refs = sys.stdin.buffer.read().decode(errors="backslashreplace")
    return _serve(HookCall("pre-push", flags, remote, url, refs), for_id)


@command.command("post-commit")
@click.option("--detached", is_flag=True, hidden=True)  # nobody would hear any news
def post_commit(detached: bool) -> int:
    """Queue a background review of what the next push would send."""
    if skip_reason():
        return 0
    repo = enter_repo()
    Queue(repo).add(current_branch(repo))
    if framework.runs_id():
        from crossreview_hooks.commands.hook_framework import prepare_for_push  # as in `_serve`

        prepare_for_push(repo)
    if detached:
        return 0
    return _tell_news(repo)


@command.command("agent", context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def agent(arguments: tuple[str, ...]) -> None:
    """Serve a Claude Code or Codex hook event, given as JSON on stdin."""
    from crossreview_hooks.commands.hook_agent import serve  # 1 ms, which a git hook is spared

    serve(arguments)


def _tell_news(repo: Repo) -> int:
    blockers = take_news(repo)
    if not blockers:
        return 0
    line = news_line(blockers)
    if not framework.runs_id():
        terminal.show(line, err=True)
    elif not terminal.show_on_screen(line):
        terminal.show(line, err=True)
        return 1  # the framework prints only what a failing hook says. The commit is made already.
    return 0


def _serve(call: HookCall, for_id: str | None) -> int:
    try:
        if not (for_id or framework.runs_id() or framework.runs_legacy_script()):
            return _review(enter_repo(), call).exit_code

        from crossreview_hooks.commands import hook_framework  # 10 ms, which a native hook's replay is spared

        if framework.runs_id() and not for_id:
            return hook_framework.run_as_id(call, lambda repo, call: _review(repo, call).exit_code)
        return hook_framework.run_as_legacy_script(call, _review, for_id)
    except Exception as error:
        return _failed(error, call)


def _review(repo: Repo, call: HookCall) -> HookOutcome:
    if call.skipped_by:
        _record_skip(repo, call)
        return HookOutcome()
    try:
        settings = settings_unless_skipped(repo, **call.flags)
        patience = _patience(settings)
        notices = Queue(repo).take_error()
        weakened_by = weakening(repo, settings, call.flags)

        def job_for(change: Change) -> Job:
            job = Job(change=change, settings=settings, origin=call.hook, notices=tuple(notices))
            job = replace(job, options=shared.to_be_repeated(call.flags))
            if not change.is_awaited:
                job = replace(job, obstacle=NOT_AWAITED)
            return checked(repo, replace(job, skip_reason=skip_reason(), weakened_by=weakened_by))

        if call.hook == "pre-push":
            jobs = [job_for(change) for change in _pushed(repo, call, settings, notices)]
            if notices and not jobs:
                terminal.show("\n".join(notices), err=True)
            reviewed: list[tuple[Job, Report]] = []
            outcome = deliver_all(repo, _reports_on_push(repo, jobs, patience, reviewed))
            if not outcome.exit_code and not _protect_receipts(repo, call, settings) and not skip_reason():
                outcome = outcome._replace(exit_code=exit_code("UNREVIEWED", settings))
            _leave_receipts(repo, call, settings, [] if outcome.exit_code else reviewed)
            return outcome
        outcome = HookOutcome()
        for change in _committed(repo, call, settings, notices):
            outcome = deliver_all(repo, run_jobs(repo, [job_for(change)], patience))
            if outcome.exit_code:
                break
        return outcome
    except Exception as error:
        return HookOutcome(_failed(error, call))


def _patience(settings: Settings) -> Patience:
    if under_agent():
        return Patience.of(min(settings.wait, AGENT_WAIT))
    if in_ci() and framework.given_range():  # a review would not outlive the job, and nobody could come back for it
        return Patience()
    return Patience.of(settings.wait)


def _protect_receipts(repo: Repo, call: HookCall, settings: Settings) -> bool:
    if not settings.receipts:
        return True
    from crossreview_hooks.commands.hook_receipts import protect_receipts  # as in `_leave_receipts`

    return protect_receipts(repo, call)


def _leave_receipts(repo: Repo, call: HookCall, settings: Settings, reviewed: list[tuple[Job, Report]]) -> None:
    if not settings.receipts:
        return
    from crossreview_hooks.commands.hook_receipts import leave_receipts  # 10 ms, which other pushes are spared

    try:
        leave_receipts(repo, call, settings, reviewed)
    except Exception as error:  # nothing about a receipt may stop a push
        terminal.show(visible(f"No receipt is published for this push: {error}"), err=True)


def _reports_on_push(
    repo: Repo, jobs: list[Job], patience: Patience, reviewed: list[tuple[Job, Report]]
) -> Iterator[Report]:
    """Those that are worth telling of. All of them are added to `reviewed`."""
    jobs = sorted(jobs, key=lambda job: job.change.is_awaited)  # a review that nobody waits for starts first
    for job, report in zip(jobs, run_jobs(repo, jobs, patience), strict=True):
        reviewed.append((job, report))
        if NOT_AWAITED in report.problems:
            review_behind(repo, job)
        if _is_worth_telling(job, report):
            yield report


def _is_worth_telling(job: Job, report: Report) -> bool:
    """A ref that is only scanned, such as a tag's message or a note, is not worth a report unless there is news."""
    has_news = bool(report.findings or report.problems or report.notices or report.exit_code)
    return has_news or not job.change.is_only_scanned


def _record_skip(repo: Repo, call: HookCall) -> None:
    """The framework has been told to leave us out. So we stop nothing and print nothing, but the record says so."""
    with suppress(Exception):
        settings = Settings(mode="warn")
        if call.hook == "pre-push":
            changes = list(_pushed(repo, call, settings, []))
        else:
            changes = [scopes.staged(repo)]
        jobs = []
        for change in changes:
            job = Job(change=change, settings=settings, origin=call.hook, skip_reason=call.skipped_by)
            jobs.append(checked(repo, job))
        reviewed = list(zip(jobs, get_reports(repo, jobs, Patience.of(0)), strict=True))
        policy = load_settings(repo)
        _protect_receipts(repo, call, policy)
        _leave_receipts(repo, call, policy, reviewed)


def _failed(error: Exception, call: HookCall) -> int:
    """With no report there is no verdict to derive. Even a bug of ours must honour a skip, `mode` and `on_error`."""
    settings = Settings()
    with suppress(Exception):  # they may be what failed
        settings = load_settings(open_repo(), **call.flags)
    code = exit_code("UNREVIEWED", settings)
    if isinstance(error, UsageError):
        code = UsageError.exit_code
    lines = [describe(error)]
    if skip_reason() and isinstance(error, OutOfTimeError):
        code = OutOfTimeError.exit_code  # a skip leaves out the model, and never the secret scan
    elif skip_reason():
        code = 0
        lines.append("Going ahead as you asked. The skip was not recorded, and the secret scan did not finish.")
    elif code and not in_unattended_ci():
        lines += ["To go ahead without the review:", f"  {skip_command(call.hook)}"]
    terminal.show("\n".join([*lines, "VERDICT: UNREVIEWED"]), err=True)
    return code


def _committed(repo: Repo, call: HookCall, settings: Settings, notices: list[str]) -> Iterator[Change]:
    revisions = framework.given_range()
    if revisions:
        yield scopes.commit_range(repo, revisions)
        return

    change = scopes.staged(repo)
    if change.empty and not repo.committing and not in_ci():
        notices.append("Nothing is staged, so the branch is compared with its base.")
        yield _branch_with_edits(repo, settings, change, call)
        return
    if call.edited_tree:
        yield _staged_with_edits(change, call.edited_tree)
        return
    if change.empty and not repo.committing:
        notices.append(_NO_REFS)

    yield change
    # A `git add` made during the review would go into the commit unread.
    while staged_tree(repo) != change.head:
        notices.append("More was staged during the review, so this covers it too.")
        change = scopes.staged(repo)
        yield change


def _pushed(repo: Repo, call: HookCall, settings: Settings, notices: list[str]) -> Iterator[Change]:
    revisions = framework.given_range()
    if call.remote or call.refs:
        updates = parse_updates(call.refs)
        owed = _owed(repo, notices)
        yield from pushed_changes(repo, call.remote, updates, settings.base, owed, call.url or None, settings.wait_on)
    elif revisions:
        yield scopes.commit_range(repo, revisions)
    elif in_ci() and not call.edited_tree:
        notices.append(_NO_REFS)
        yield scopes.staged(repo)
    else:
        yield _with_edits(change_of(repo, settings, "push"), call)


def _branch_with_edits(repo: Repo, settings: Settings, staged: Change, call: HookCall) -> Change:
    try:
        return _with_edits(branch_change(repo, settings), call)
    except UsageError:
        if not call.edited_tree:
            raise
        return _staged_with_edits(staged, call.edited_tree)  # the branch has no base, but the edits can be read


def _with_edits(change: Change, call: HookCall) -> Change:
    if not call.edited_tree:
        return change
    return scopes.with_uncommitted(change, replace(change, head=call.edited_tree))


def _staged_with_edits(staged: Change, edited_tree: str) -> Change:
    return replace(staged, scope="worktree", label="uncommitted changes", head=edited_tree, flags=("--worktree",))


def _owed(repo: Repo, notices: list[str]) -> set[str]:
    def read(ledger: Ledger) -> set[str]:
        damage = ledger.notice_to_tell()
        if damage:
            notices.append(damage)
        return ledger.owed()

    if skip_reason():
        return set()
    return with_ledger(repo.state_dir, read)
