"""`crossreview eval`"""

import sys
from pathlib import Path
from typing import get_args

import click

from crossreview_hooks.change.repo import Repo, enter_repo, forget_git_variables
from crossreview_hooks.commands import terminal
from crossreview_hooks.commands.options import format_option
from crossreview_hooks.config.model import Reasoning
from crossreview_hooks.errors import CrossreviewError, UsageError
from crossreview_hooks.evaluation import formats, run, wording
from crossreview_hooks.evaluation.plan import Planner, candidates_from
from crossreview_hooks.evaluation.records import Evaluation
from crossreview_hooks.evaluation.sources import (
    DEFAULT_LIMIT,
    DEFAULT_ORDINARY,
    Wanted,
    plan_from_file,
    plan_from_history,
)
from crossreview_hooks.privacy.mask import mask_record
from crossreview_hooks.text import one_line

_COUNT = click.IntRange(0, 1000)
_PATH = click.Path(path_type=Path)
_EFFORT = click.Choice(get_args(Reasoning), case_sensitive=False)


@click.command()
@click.option(
    "--limit", metavar="N", type=_COUNT, help=f"The most commits that needed a fix. Default: {DEFAULT_LIMIT}."
)
@click.option("--ordinary", metavar="N", type=_COUNT, help=f"The most other commits. Default: {DEFAULT_ORDINARY}.")
@click.option("--cases", metavar="FILE", type=_PATH, help="A saved list of cases. By default all are taken.")
@click.option("--clones", metavar="DIR", type=_PATH, help="Where the list's repositories are, as OWNER+NAME/repo.")
@click.option("--reviewer", "reviewers", metavar="NAME", multiple=True, help="Repeat it to compare reviewers.")
@click.option(
    "--reasoning", "efforts", metavar="LEVEL", type=_EFFORT, multiple=True, help="Repeat it to compare efforts."
)
@click.option(
    "--policy",
    "policies",
    metavar="FILE",
    type=_PATH,
    multiple=True,
    help="In place of .crossreview.yaml. Repeat it to compare.",
)
@click.option("--baseline", is_flag=True, help="Also run `codex review`, on a masked copy.")
@click.option("--scorer", metavar="NAME", help="Who compares findings with fixes. Default: the first reviewer.")
@click.option("--jobs", metavar="N", type=click.IntRange(1, 16), default=3, help="Reviews at once. Default: 3.")
@click.option("--timeout", metavar="S", type=float, help="Seconds for one reviewer call.")
@click.option("--fresh", is_flag=True, help="Review again what earlier runs have saved.")
@click.option("--dry-run", is_flag=True, help="List the cases and the expected calls, and send nothing.")
@click.option("--yes", is_flag=True, help="Do not ask before spending.")
@format_option("text", "json", "markdown")
def command(
    limit: int | None,
    ordinary: int | None,
    cases: Path | None,
    clones: Path | None,
    reviewers: tuple[str, ...],
    efforts: tuple[str, ...],
    policies: tuple[Path, ...],
    baseline: bool,
    scorer: str | None,
    jobs: int,
    timeout: float | None,
    fresh: bool,
    dry_run: bool,
    yes: bool,
    output: str,
) -> int:
    """Show what reviews would have caught in this history.

    It reviews commits that later needed a fix, and ordinary ones, and reports what was found, blocked and spent.
    """
    if clones and not cases:
        raise UsageError("--clones needs --cases")
    candidates = candidates_from(reviewers, efforts, policies, baseline)
    wanted = Wanted(limit, ordinary)

    def planner_for(repo: Repo) -> Planner:
        return Planner.of(repo, candidates, scorer, timeout)

    if cases and clones:
        forget_git_variables()
        plan = plan_from_file(cases, clones, wanted, planner_for)
    elif cases:
        plan = plan_from_file(cases, enter_repo(), wanted, planner_for)
    else:
        repo = enter_repo()
        plan = plan_from_history(repo, wanted, planner_for(repo))

    evaluation = run.describe(plan, candidates, fresh)
    if dry_run:
        _show(evaluation, output)
        return 0
    if not plan.cases:
        raise CrossreviewError(" ".join(["There is no case to review.", *plan.notices]))
    problem = run.why_not_ready(plan)
    if problem:
        raise CrossreviewError(problem.with_remedy)
    if evaluation.expected_calls.total and not _may_spend(evaluation, yes):
        terminal.show("Nothing was sent.", err=True)
        return 0

    if fresh:
        run.forget_results(plan)
    try:
        with terminal.progress() as tell:
            evaluation = run.evaluate(plan, evaluation, jobs, tell)
    except KeyboardInterrupt:
        terminal.show("Stopped. What has been answered is saved: run it again, without --fresh, to go on.", err=True)
        raise
    _show(evaluation, output)
    if evaluation.complete:
        return 0
    return CrossreviewError.exit_code


def _may_spend(evaluation: Evaluation, yes: bool) -> bool:
    terminal.show(one_line(f"{wording.headline(evaluation)}. {wording.expectation(evaluation)}"), err=True)
    if yes:
        return True
    click.echo("Send them? [y/N] ", nl=False, err=True)
    answer = sys.stdin.readline() if sys.stdin else ""
    if not answer:
        click.echo(err=True)
        raise UsageError("Nobody answered, so nothing was sent. Pass --yes to go ahead, or --dry-run for the cases.")
    return answer.strip().lower() in ("y", "yes")


def _show(evaluation: Evaluation, output: str) -> None:
    if output == "json":
        terminal.show_json(evaluation)
    elif output == "markdown":
        terminal.show_verbatim(formats.as_markdown(mask_record(evaluation)))
    else:
        terminal.show_verbatim(formats.as_text(mask_record(evaluation), terminal.look()))
