"""Run a job and print its report, the same way from every command."""

import os
from pathlib import Path
from typing import Any

from crossreview_hooks.change.git import Repo
from crossreview_hooks.commands import terminal
from crossreview_hooks.config import load_settings
from crossreview_hooks.errors import UsageError
from crossreview_hooks.gates.catalogue import load_gates
from crossreview_hooks.install import framework
from crossreview_hooks.jobs.client import mark_shown, review
from crossreview_hooks.ledger.store import with_ledger
from crossreview_hooks.records import Report
from crossreview_hooks.report import formats, text
from crossreview_hooks.review.engine import Review
from crossreview_hooks.review.job import Job
from crossreview_hooks.reviewers.registry import check_spec
from crossreview_hooks.settings.model import Settings

_STASHED = (
    "The framework has stashed your unstaged edits, and could lose whatever you typed during a wait.\n"
    "So the review has only been started. Try again when it has ended."
)


def run_job(repo: Repo, job: Job, *, wait: float | None = None) -> Report:
    stashed = framework.endangers_edits()
    with terminal.progress() as tell:
        report = review(repo, job, wait=0 if stashed else wait, progress=tell)
    if stashed and any(problem.kind == "running" for problem in report.problems):
        terminal.show(_STASHED, err=True)
    return report


def print_report(report: Report, output: str = "text", *, err: bool = False) -> None:
    terminal.show(
        text.render(report, terminal.look(err=err)) if output == "text" else formats.render(report, output), err=err
    )


def deliver(
    repo: Repo, report: Report, output: str = "text", *, err: bool = False, plan_log: Path | None = None
) -> int:
    """Print the report, note that the author has it, and return the exit code."""
    print_report(report, output, err=err)
    mark_shown(repo, report, plan_log)
    return report.exit_code


def print_prompts(repo: Repo, job: Job) -> int:
    passes = with_ledger(repo.state_dir, lambda ledger: Review(repo, ledger, job, record=False).passes())
    if not passes:
        terminal.show("Nothing would be sent: no part of this change needs a reviewer now.", err=True)
    lanes = set()
    for one in passes:
        continues = one.thread or one.lane in lanes
        lanes.add(one.lane)
        terminal.show(f"==== {one.title}{', continuing its thread' if continues else ''} ====", err=True)
        terminal.show(one.follow_up if continues else f"{one.instructions}\n\n{one.opening}")
    return 0


def skip_reason() -> str | None:
    return os.environ.get("CROSSREVIEW_SKIP", "").strip() or None


def settings_unless_skipped(repo: Repo, **flags: Any) -> Settings:
    """For hooks and `ship`, where a skip must work even with a broken configuration."""
    try:
        settings = load_settings(repo, **flags)
        if skip_reason():
            load_gates(settings)
            for spec in set(settings.reviewer) - {"none"}:
                check_spec(spec, settings)
    except UsageError:
        if not skip_reason():
            raise
        return Settings()
    return settings
