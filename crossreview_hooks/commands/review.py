"""`crossreview review`"""

import os
import shlex
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

import click
from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.change.refs import current_branch
from crossreview_hooks.change.repo import Repo, enter_repo
from crossreview_hooks.commands import options as shared
from crossreview_hooks.commands.plan import command as plan_review
from crossreview_hooks.commands.running import deliver, print_prompts, run_job
from crossreview_hooks.commands.scope_options import ScopeOptions, Target, scope_options, scoped_target
from crossreview_hooks.commands.scope_words import TakesPaths
from crossreview_hooks.config.load import load_settings
from crossreview_hooks.config.model import Settings
from crossreview_hooks.ctx.timeline import record_approval
from crossreview_hooks.errors import CrossreviewError, UsageError
from crossreview_hooks.jobs.client import mark_shown
from crossreview_hooks.jobs.continuing import ending_of, first_with_open, open_findings, report_objected_to
from crossreview_hooks.plan import check_log, existing_log, log_for
from crossreview_hooks.records import Report
from crossreview_hooks.review.branch_plan import named_plan
from crossreview_hooks.review.job import Job, checked
from crossreview_hooks.review.scope import default_job, plan_job
from crossreview_hooks.text import typed_ids

_SETTING_FLAGS = ("mode", "reviewer", "timeout", "policy_from", "max_rounds")


class _Request(Struct, frozen=True, kw_only=True):
    """The options that say which review is meant."""

    scope: ScopeOptions
    plan: Path | None
    gates: tuple[str, ...]
    chain: bool
    council: bool
    flags: dict[str, Any]  # those that override a setting
    is_of_plan: bool = False  # the plan itself is reviewed, as only an objection can ask
    log: str | None = None  # the one that was named for that plan

    @classmethod
    def of(cls, options: dict[str, Any]) -> "_Request":
        return cls(
            scope=ScopeOptions.taken_from(options),
            plan=options["plan"],
            gates=tuple(gate.lower() for gate in options["gates"]),
            chain=options["chain"],
            council=options["council"],
            flags={name: options[name] for name in _SETTING_FLAGS if options[name] is not None},
        )


@click.command(cls=TakesPaths)
@scope_options
@shared.plan_option
@click.option("--gate", "gates", metavar="ID", multiple=True, help="Run only this gate. May be repeated.")
@click.option("--chain", is_flag=True, help="Review Security, Performance, Logic and Flow in turn.")
@click.option("--trial", is_flag=True, help="Ignore earlier reviews, and do not record this one.")
@click.option("--built-by", metavar="AGENT", default="", help="Who wrote the change, such as codex. It is remembered.")
@shared.rounds_option
@shared.round_options
@shared.setting_options
@shared.format_option()
def command(
    trial: bool,
    built_by: str,
    focus: str,
    response: str,
    finding_ids: tuple[str, ...],
    fresh: bool,
    show_prompt: bool,
    output: str,
    **options: Any,
) -> int:
    """Review a change.

    By default it reviews what is staged, or else your uncommitted work, or else the branch. If that passes but a
    finding would stop your next push, it reviews the push too. If you give paths, other files are listed as skipped.
    """
    repo = enter_repo()
    request = _Request.of(options)
    finding_ids = typed_ids(finding_ids)
    if response.strip() and not trial:
        target = _objected_to(repo, request, finding_ids)
    else:
        target = _target(repo, request)

    job = replace(target.job, focus=focus, response=response, finding_ids=finding_ids, fresh=fresh, is_trial=trial)
    job = checked(repo, replace(job, built_by=built_by))
    if show_prompt:
        return print_prompts(repo, job)

    log = _plan_log(repo, job, target.plan)
    report = run_job(repo, job)
    if not request.scope.is_given:
        ending = ending_of(repo, job, report)
        report = ending.report
        if ending.push:
            mark_shown(repo, report, log)
            return deliver(repo, run_job(repo, ending.push), output)

    code = deliver(repo, report, output, plan_log=log)
    is_whole_ctx = job.only is None and not trial
    if target.ctx and is_whole_ctx and report.verdict == "APPROVED":
        record_approval(repo, job.settings, target.ctx, report)
    return code


def _target(repo: Repo, request: _Request) -> Target:
    settings = load_settings(repo, base=request.scope.base, **request.flags)
    plan = request.plan
    if plan and request.is_of_plan:
        target = Target(plan_job(repo, settings, plan), plan=plan)
    elif request.scope.is_given or plan or request.gates or request.chain:  # about code, so a plan alone will not do
        target = replace(scoped_target(repo, settings, request.scope), plan=plan)
    else:
        target = _default_target(repo, settings)

    job = replace(target.job, gates=request.gates, chain=request.chain, council=request.council)
    if target.plan and not job.plan:
        found = named_plan(repo, settings, job.change, target.plan)
        job = replace(job, plan=found.plan, notices=(*job.notices, *found.notices))
    if target.ctx and target.ctx.plan and not job.plan:
        name = os.path.relpath(target.ctx.plan)
        notice = f"The code was not checked against the ctx's plan. To check it, add: --plan {shlex.quote(name)}"
        job = replace(job, notices=(*job.notices, notice))

    options = shared.to_be_repeated(request.flags)
    if request.log:
        options += ("--log", request.log)
    return replace(target, job=replace(job, options=options))


def _default_target(repo: Repo, settings: Settings) -> Target:
    job = default_job(repo, settings)
    if not job.plan:
        return Target(job)
    return Target(job, plan=repo.root / job.plan.path)


def _objected_to(repo: Repo, request: _Request, finding_ids: tuple[str, ...]) -> Target:
    """The review in which the findings are open, whatever the scope. The one that was asked for comes first."""
    asked_for = None
    if request.scope.is_given:
        asked_for = _target(repo, request)
        if not finding_ids and open_findings(repo, asked_for.job):
            return asked_for

    report = report_objected_to(repo, finding_ids, current_branch(repo))
    targets: list[Target] = []

    def jobs() -> Iterator[Job]:
        for candidate in _requests_to_try(repo, request, report):
            with suppress(CrossreviewError):  # such as a branch that is gone, or has no base
                targets.append(_target(repo, candidate))
                yield targets[-1].job

    chosen = first_with_open(repo, jobs(), finding_ids)
    if not chosen and finding_ids:
        remedy = "`crossreview status` lists the open findings."
        raise UsageError(f"no review has {' and '.join(finding_ids)} open. {remedy}")
    if not chosen:
        return asked_for or _target(repo, request)

    target = next(target for target in targets if target.job is chosen)
    if asked_for and asked_for.job.command != chosen.command:
        notice = f"The response went to the review in which the finding is open: {chosen.change.label}."
        return replace(target, job=replace(chosen, notices=(*chosen.notices, notice)))
    return target


def _requests_to_try(repo: Repo, request: _Request, report: Report | None) -> Iterator[_Request]:
    """The likeliest first. The work may have been staged, committed or left behind since the report was made."""
    if request.scope.is_given:
        yield request
    recorded = _request_behind(repo, report, request)
    if recorded:
        yield recorded

    in_the_same_way = request
    if recorded and not recorded.is_of_plan:
        in_the_same_way = recorded
    for scope in (ScopeOptions(), ScopeOptions(push=True), ScopeOptions(branch=True), ScopeOptions(worktree=True)):
        yield replace(in_the_same_way, scope=scope)
    if report and report.change.revisions:
        yield replace(in_the_same_way, scope=ScopeOptions(revisions=report.change.revisions))


def _request_behind(repo: Repo, report: Report | None, now: _Request) -> _Request | None:
    """What asks for a report's review again, with its plan and reviewer. Options that are given now win."""
    if not (report and report.command):
        return None
    try:
        _, name, *words = shlex.split(report.command)
        if report.subject == "plan":
            return _plan_request(repo.root / report.change.label, words, now)
        recorded = _Request.of(command.make_context(name, words).params)
    except (ValueError, click.ClickException):  # a secret in it was masked, or it is from another release
        return None
    if now.chain or now.council:
        recorded = replace(recorded, chain=now.chain, council=now.council)
    return replace(
        recorded, plan=now.plan or recorded.plan, gates=now.gates or recorded.gates, flags=recorded.flags | now.flags
    )


def _plan_request(plan: Path, words: list[str], now: _Request) -> _Request:
    """`words` are the arguments with which `crossreview plan` last reviewed it."""
    recorded = plan_review.make_context("plan", words).params
    flags = {name: recorded[name] for name in _SETTING_FLAGS if recorded[name] is not None}
    request = replace(now, flags=flags | now.flags, plan=plan, gates=(), chain=False, is_of_plan=True)
    if recorded["log"]:
        return replace(request, log=str(recorded["log"]))
    return request


def _plan_log(repo: Repo, job: Job, plan: Path | None) -> Path | None:
    if not plan:
        return None
    named = dict(pairwise(job.options)).get("--log")
    if named:
        check_log(Path(named), plan)
        return Path(named)
    if job.subject == "plan":
        return log_for(plan, repo.root)
    return existing_log(plan, repo.root)
