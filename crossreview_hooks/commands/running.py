"""Run jobs and hand over their reports, the same way from every command."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from crossreview_hooks.change.repo import Repo
from crossreview_hooks.commands import terminal
from crossreview_hooks.config.load import load_settings
from crossreview_hooks.config.model import Settings
from crossreview_hooks.errors import CrossreviewError, UsageError
from crossreview_hooks.gates.catalogue import load_gates
from crossreview_hooks.install import framework
from crossreview_hooks.jobs.client import Patience, get_reports, mark_shown
from crossreview_hooks.jobs.edits import edited_since
from crossreview_hooks.ledger.store import Ledger
from crossreview_hooks.records import Progress, Report
from crossreview_hooks.review import pipeline
from crossreview_hooks.review.calls import Call
from crossreview_hooks.review.job import Job
from crossreview_hooks.review.run import start_run, with_ledger_for
from crossreview_hooks.review.submodules import submodule_jobs
from crossreview_hooks.reviewers.registry import check_spec, open_reviewers
from crossreview_hooks.text import one_line

_STASHED = (
    "The framework has stashed your unstaged edits, and could lose whatever you typed during a wait.\n"
    "So the review has only been started. Try again when it has ended."
)


def run_job(repo: Repo, job: Job) -> Report:
    report = next(run_jobs(repo, [job], Patience()))
    if job.settings.receipts and not report.usage.calls and not job.is_trial:
        _make_up_for_pushes(repo)
    return report


def _make_up_for_pushes(repo: Repo) -> None:
    """After a dismissal even a replay gives a pushed change a new verdict, and it has no worker to publish that."""
    from crossreview_hooks.jobs.outbox import Outbox  # which a repository without receipts is spared

    with suppress(OSError):  # the next push or review tries again
        Outbox(repo).serve()


def run_jobs(repo: Repo, jobs: Sequence[Job], patience: Patience) -> Iterator[Report]:
    """Show progress while each is waited for."""
    is_stashed = framework.endangers_edits()
    if is_stashed:
        patience = Patience.of(0)

    def tell(news: Progress) -> None:
        show_progress(news)

    reports = get_reports(repo, jobs, replace(patience, tell=tell))
    for _ in jobs:
        with terminal.progress() as show_progress:  # its line is cleared before each report is printed
            report = next(reports)
        if is_stashed and any(problem.kind == "running" for problem in report.problems):
            terminal.show(_STASHED, err=True)
        yield replace(report, uncommitted=edited_since(repo, report))


def deliver(
    repo: Repo, report: Report, output: str = "text", *, err: bool = False, plan_log: Path | None = None
) -> int:
    """Print the report, note that the author has it, and return the exit code."""
    terminal.show_report(report, output, err=err)
    mark_shown(repo, report, plan_log)
    return report.exit_code


def print_prompts(repo: Repo, job: Job) -> int:
    if job.is_skipped or not _print_calls(repo, job):
        terminal.show("Nothing would be sent: no part of this change needs a reviewer now.", err=True)
    return 0


def _print_calls(repo: Repo, job: Job, place: str = "") -> int:
    """Those of its submodules too, which are reviewed first. Returns how many there are."""

    def write_calls(ledger: Ledger) -> list[Call]:
        selections, calls = pipeline.preview(start_run(repo, ledger, job), open_reviewers)
        for selection in selections:
            if selection.obstacle and selection.obstacle.kind in ("too_large", "setup"):
                raise CrossreviewError(selection.obstacle.with_remedy)
        return calls

    calls = with_ledger_for(repo, job, write_calls)
    count = len(calls)
    for path, submodule, its_job in submodule_jobs(repo, job):
        count += _print_calls(submodule, its_job, f"{place}{one_line(path)}: ")
    begun = set()
    for call in calls:
        if call.thread or call.conversation in begun:
            terminal.show(f"==== {place}{call.title}, continuing its thread ====", err=True)
            terminal.show_verbatim(call.follow_up)
        else:
            terminal.show(f"==== {place}{call.title} ====", err=True)
            terminal.show_verbatim(f"{call.instructions}\n\n{call.opening}")
        begun.add(call.conversation)
    return count


def skip_reason() -> str | None:
    reason = os.environ.get("CROSSREVIEW_SKIP", "").strip()
    return reason.encode(errors="replace").decode() or None  # bytes that are not UTF-8 could not be stored


def settings_unless_skipped(repo: Repo, **flags: Any) -> Settings:
    """For hooks and `ship`, where a skip must work even with a broken configuration."""
    if not skip_reason():
        return load_settings(repo, **flags)
    try:
        settings = load_settings(repo, **flags)
        load_gates(settings)
        for reviewer in set(settings.reviewer) - {"none"}:
            check_spec(reviewer, settings)
    except UsageError:
        return Settings()
    return settings
