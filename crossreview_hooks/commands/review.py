"""`crossreview review`"""

from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from crossreview_hooks.change import scopes
from crossreview_hooks.change.git import Repo
from crossreview_hooks.commands import options as shared
from crossreview_hooks.commands.running import deliver, print_prompts, run_job
from crossreview_hooks.config import load_settings
from crossreview_hooks.ctx.lookup import find_ctx
from crossreview_hooks.errors import UsageError
from crossreview_hooks.plan.files import log_beside
from crossreview_hooks.review.job import load_plan, make_job
from crossreview_hooks.review.modes import default_change, pick_mode, plan_job


@click.command()
@shared.scope_options
@click.option("--ctx", "ctx_name", metavar="NAME", help="The ctx's branch, narrowed to its paths.")
@click.option("--plan", type=click.Path(path_type=Path), metavar="FILE", help="Also hold the code against this plan.")
@click.option("--gate", "gates", metavar="ID", multiple=True, help="Run only this gate. May be repeated.")
@click.option("--chain", is_flag=True, help="Security, Performance, Logic and Flow, one after another.")
@shared.round_options
@shared.setting_options
@shared.format_option()
def command(ctx_name: str | None, plan: Path | None, output: str, show_prompt: bool, **options: Any) -> int:
    """Review a change.

    With no scope: the first of staged, worktree and branch that is not empty.
    """
    repo = Repo()
    scope, flags = shared.take(options, shared.SCOPES), shared.take(options, shared.SETTINGS)
    settings = load_settings(repo, **flags)
    options["gates"] = tuple(gate.lower() for gate in options["gates"])
    ctx = find_ctx(repo, settings, ctx_name) if ctx_name else None
    if ctx:
        if any(scope.values()):
            raise UsageError("--ctx is a scope of its own, so it takes no other")
        options |= {"paths": ctx.paths, "goal": ctx.goal, "notices": ctx.notices}
    change = (
        scopes.branch(repo, settings, ctx.require_branch(), uncommitted=True)
        if ctx
        else shared.scoped_change(repo, settings, scope, flags["base"])
    )
    if ctx and change:
        change = replace(change, flags=("--ctx", ctx.name))
    if not change:
        about_code = plan or options["gates"] or options["chain"]
        change, plan = (default_change(repo, settings), plan) if about_code else pick_mode(repo, settings)
    if change:
        job = make_job(repo, change, settings, plan=plan and load_plan(repo, plan), **options)
    else:
        assert plan
        job = plan_job(repo, settings, plan, **options)
    if show_prompt:
        return print_prompts(repo, job)
    log = plan and log_beside(plan, repo.root)
    if log and change and not log.exists():
        log = None  # code is logged only for a plan that has been through its own rounds
    if plan and log:
        from crossreview_hooks.plan.log import check_log

        check_log(log, plan)
    report = run_job(repo, job)
    code = deliver(repo, report, output, plan_log=log)
    if ctx and report.verdict == "APPROVED":
        from crossreview_hooks.ctx.timeline import record_approval

        record_approval(repo, settings, ctx, report)
    return code
