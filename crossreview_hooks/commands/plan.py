"""`crossreview plan`"""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from crossreview_hooks.change.repo import Repo, enter_repo
from crossreview_hooks.commands import options as shared
from crossreview_hooks.commands import terminal
from crossreview_hooks.commands.running import deliver, print_prompts, run_job
from crossreview_hooks.config.load import load_settings
from crossreview_hooks.config.model import Settings
from crossreview_hooks.errors import UsageError
from crossreview_hooks.jobs.continuing import first_with_open
from crossreview_hooks.ledger.store import with_ledger
from crossreview_hooks.plan import check_log, default_plan, log_for, write_template
from crossreview_hooks.review.blocking import Threshold
from crossreview_hooks.review.branch_plan import is_merged
from crossreview_hooks.review.job import checked
from crossreview_hooks.review.plans import finish_task, load_plan, plan_command
from crossreview_hooks.review.scope import plan_job
from crossreview_hooks.text import HEADLINE, one_line, typed_ids


@click.command()
@click.argument("file", type=click.Path(path_type=Path), required=False)
@click.option("--init", is_flag=True, help="Write the template to FILE, if it is new or its plan is merged.")
@shared.rounds_option
@click.option(
    "--log", type=click.Path(path_type=Path), metavar="FILE", help="Default: PLAN-REVIEW-LOG.md beside the plan."
)
@shared.round_options
@shared.setting_options
@shared.format_option()
def command(
    file: Path | None,
    init: bool,
    log: Path | None,
    council: bool,
    focus: str,
    response: str,
    finding_ids: tuple[str, ...],
    fresh: bool,
    show_prompt: bool,
    output: str,
    **flags: Any,
) -> int:
    """Run one round of review on a plan.

    FILE is PLAN.md by default. Edit it and run again for the next round.
    """
    repo = enter_repo()
    file = file or default_plan(repo.root)
    settings = load_settings(repo, **flags)
    options = shared.to_be_repeated(flags)
    if log:
        options += ("--log", str(log))
    if init:
        _start_plan(repo, settings, file, options)
        return 0

    job = replace(plan_job(repo, settings, file), options=options)
    job = replace(job, origin="plan", council=council, focus=focus, response=response, fresh=fresh)
    finding_ids = typed_ids(finding_ids)
    if finding_ids and not first_with_open(repo, [job], finding_ids):
        raise UsageError(f"the review of this plan does not have {' and '.join(finding_ids)} open")
    job = checked(repo, replace(job, finding_ids=finding_ids))
    if show_prompt:
        return print_prompts(repo, job)
    if log:
        check_log(log, file)
    else:
        log = log_for(file, repo.root)
    lowest = Threshold(settings.block_on, {}, is_for_plan=True).revise_from
    shown = f"{file.name} · log {log.name} · blocks on {lowest} · {settings.timeout:g} s a call"
    terminal.show(f"{HEADLINE}plan {one_line(shown)}", err=True)
    return deliver(repo, run_job(repo, job), output, plan_log=log)


def _start_plan(repo: Repo, settings: Settings, file: Path, options: tuple[str, ...]) -> None:
    merged = None
    if file.is_file() and is_merged(repo, settings, file):
        with suppress(UsageError):  # no review could have read it
            merged = load_plan(repo, file)
    write_template(file, replacing=merged is not None)

    name = os.path.relpath(file)
    wrote = f"Wrote {name}"
    if merged:
        with_ledger(repo.state_dir, lambda ledger: finish_task(repo, ledger, merged))
        wrote += ", in place of the merged plan, which git still has"
    terminal.show(one_line(f"{wrote}. Fill it in, then run: {plan_command(name, options)}"))
