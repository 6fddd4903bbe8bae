"""The whole of a review, from top to bottom. Each step takes frozen records and returns a new one.

A job has one subject, code or a plan, or two when code is also held against its plan. So most steps run once for each.
"""

from crossreview_hooks.errors import CrossreviewError
from crossreview_hooks.records import Report
from crossreview_hooks.review.calls import Call
from crossreview_hooks.review.coverage import look_up
from crossreview_hooks.review.gather import gather_context
from crossreview_hooks.review.panel import Panel, Reviewers, ask, open_panel
from crossreview_hooks.review.prompts import write_devils_prompts, write_prompts
from crossreview_hooks.review.record import record
from crossreview_hooks.review.run import Run, with_latest_dismissals
from crossreview_hooks.review.secrets import scan_secrets, warn_of_secrets
from crossreview_hooks.review.select import Selection, select
from crossreview_hooks.review.split import split
from crossreview_hooks.review.verdict import conclude, conclude_skipped


def review(run: Run, reviewers: Reviewers) -> Report:
    """Review whatever earlier reviews do not cover."""
    if run.job.is_skipped:
        return skip(run)
    coverages = [look_up(run, subject) for subject in run.subjects]  # what the ledger knows
    selections = [select(run, coverage) for coverage in coverages]  # the files and gates that remain
    secrets = scan_secrets(run, selections)  # always, even for a replay
    warn_of_secrets(run, selections, secrets)

    panel = open_panel(run, selections, reviewers)
    selections, calls = prepare_calls(run, selections, panel)
    replies = ask(run, panel, selections, calls)
    if run.job.council:  # two devils attack what the members concluded
        replies += ask(run, panel, selections, write_devils_prompts(run, selections, replies), replies)

    run = with_latest_dismissals(run)  # minutes may have passed
    conclusion = conclude(run, selections, replies, secrets)  # the verdict is decided here
    return record(run, conclusion)  # the only write to the ledger


def prepare_calls(run: Run, selections: list[Selection], panel: Panel) -> tuple[list[Selection], list[Call]]:
    selections = [split(run, selection, panel.reads_files) for selection in selections]  # the masked diff, in parts
    calls = []
    for selection in selections:
        if selection.parts:
            context = gather_context(run, selection)  # what goes beside the diff
            calls += write_prompts(run, selection, context, panel.roles)
    return selections, calls


# The rest of this file runs the same steps, and stops early or leaves some out.


def replay(run: Run) -> Report | None:
    """The same steps, with no reviewer at hand. None if one is needed, and the job gives no reason to do without."""
    if run.job.is_skipped:
        return skip(run)
    coverages = [look_up(run, subject) for subject in run.subjects]
    if any(coverage.needs_reviewer for coverage in coverages) and not run.job.obstacle:
        return None
    selections = [select(run, coverage) for coverage in coverages]
    secrets = scan_secrets(run, selections)
    return record(run, conclude(run, selections, [], secrets))


def select_all(run: Run) -> list[Selection]:
    """For `gates`."""
    return [select(run, look_up(run, subject)) for subject in run.subjects]


def preview(run: Run, reviewers: Reviewers) -> tuple[list[Selection], list[Call]]:
    """For `--show-prompt`."""
    selections = select_all(run)
    return prepare_calls(run, selections, open_panel(run, selections, reviewers))


def count_calls(run: Run, reads_files: bool) -> int:
    """For `eval --dry-run`, which need not gather what goes beside each diff. Raises if none can be sent."""
    selections = [split(run, selection, reads_files) for selection in select_all(run)]
    for selection in selections:
        if selection.obstacle:
            raise CrossreviewError(selection.obstacle.message)
    return sum(len(selection.parts) * len(selection.steps) for selection in selections)


def needs_reviewer(run: Run) -> bool:
    return any(look_up(run, subject).needs_reviewer for subject in run.subjects)


def skip(run: Run) -> Report:
    """No model is to be asked. The secret scan still runs, and the skip is recorded."""
    return record(run, conclude_skipped(run, scan_secrets(run, [])))
