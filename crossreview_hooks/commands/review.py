"""`crossreview review`"""

from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from crossreview_hooks.change import scopes
from crossreview_hooks.change.refs import current_branch
from crossreview_hooks.change.repo import Repo, enter_repo
from crossreview_hooks.commands import options as shared
from crossreview_hooks.commands.running import deliver, print_prompts, run_job
from crossreview_hooks.commands.scope_options import ScopeOptions, scope_options, scoped_change
from crossreview_hooks.config.load import load_settings
from crossreview_hooks.config.model import Settings
from crossreview_hooks.ctx.lookup import Ctx, find_ctx
from crossreview_hooks.ctx.timeline import record_approval
from crossreview_hooks.errors import UsageError
from crossreview_hooks.plan import existing_log, log_for
from crossreview_hooks.review.job import Job, checked, load_plan
from crossreview_hooks.review.scope import default_scope, plan_job, working_tree


@click.command()
@scope_options
@click.option("--ctx", "ctx_name", metavar="NAME", help="The ctx's branch, narrowed to its paths.")
@click.option("--plan", type=click.Path(path_type=Path), metavar="FILE", help="Also hold the code against this plan.")
@click.option("--gate", "gates", metavar="ID", multiple=True, help="Run only this gate. May be repeated.")
@click.option("--chain", is_flag=True, help="Security, Performance, Logic and Flow, one after another.")
@click.option("--trial", is_flag=True, help="A fresh second opinion, which reads and writes no ledger.")
@shared.round_options
@shared.setting_options
@shared.format_option()
def command(
    ctx_name: str | None,
    plan: Path | None,
    gates: tuple[str, ...],
    chain: bool,
    trial: bool,
    council: bool,
    focus: str,
    response: str,
    fresh: bool,
    show_prompt: bool,
    output: str,
    **flags: Any,
) -> int:
    """Review a change.

    With no scope: the first of staged, worktree and branch that is not empty.
    """
    repo = enter_repo()
    scope = ScopeOptions.taken_from(flags)
    settings = load_settings(repo, **flags)

    ctx = None
    if ctx_name:
        ctx = find_ctx(repo, settings, ctx_name)
        if scope.is_given:
            raise UsageError("--ctx is a scope of its own, so it takes no other")
        job = _ctx_job(repo, settings, ctx, flags["base"])
    elif scope.is_given or flags["base"] or plan or gates or chain:  # these are about code, so a plan alone will not do
        change = scoped_change(repo, settings, scope, flags["base"])
        job = Job(change=change, settings=settings)
    else:
        job, plan = _default_job(repo, settings)
    if plan and not job.plan:
        job = replace(job, plan=load_plan(repo, plan))

    gates = tuple(gate.lower() for gate in gates)
    job = replace(job, gates=gates, chain=chain, council=council, focus=focus, response=response, fresh=fresh)
    job = checked(repo, replace(job, is_trial=trial))
    if show_prompt:
        return print_prompts(repo, job)

    log = _plan_log(repo, job, plan)
    report = run_job(repo, job)
    code = deliver(repo, report, output, plan_log=log)
    if ctx and report.verdict == "APPROVED" and not trial:
        record_approval(repo, settings, ctx, report)
    return code


def _ctx_job(repo: Repo, settings: Settings, ctx: Ctx, base: str | None) -> Job:
    branch = ctx.require_existing_branch(repo)
    change = scopes.branch(repo, settings.base, branch, against=base)
    if branch == current_branch(repo):
        change = scopes.with_uncommitted(change, working_tree(repo, settings))
    change = replace(change, flags=("--ctx", ctx.name))
    return Job(change=change, settings=settings, paths=ctx.paths, goal=ctx.goal, notices=ctx.notices)


def _default_job(repo: Repo, settings: Settings) -> tuple[Job, Path | None]:
    change, plan = default_scope(repo, settings)
    if change:
        return Job(change=change, settings=settings), plan
    assert plan
    return plan_job(repo, settings, plan), plan


def _plan_log(repo: Repo, job: Job, plan: Path | None) -> Path | None:
    if not plan:
        return None
    if job.subject == "plan":
        return log_for(plan, repo.root)
    return existing_log(plan, repo.root)
