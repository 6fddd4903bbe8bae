"""The MCP review tools: the same reviews as the commands', with the report as text."""

import threading
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from crossreview_hooks.advisor.ask import refuse_recursion
from crossreview_hooks.advisor.workspace import Workspace
from crossreview_hooks.change.git import Repo
from crossreview_hooks.config import load_settings
from crossreview_hooks.errors import UsageError
from crossreview_hooks.jobs.client import Patience, get_report, mark_shown
from crossreview_hooks.plan.files import default_plan, log_beside
from crossreview_hooks.plan.log import check_log
from crossreview_hooks.report.text import render
from crossreview_hooks.review.job import Job, checked
from crossreview_hooks.review.scope import ScopeName, change_of, default_change, plan_job

_CALLS_TO_WAIT = 3  # within the tool timeout that the registration sets


def review_change(
    scope: ScopeName | Literal["auto"], base: str, focus: str, response: str, agent: str | None, cancel: threading.Event
) -> str:
    refuse_recursion()
    if base and scope not in ("auto", "branch"):
        raise UsageError("`base` goes with the scope `branch`")
    repo = Repo()
    settings = load_settings(repo, base=base or None)
    if base:
        change = change_of(repo, settings, "branch")
    elif scope == "auto":
        # Not the staged part first, as on the command line: an agent that asks means all of its work.
        change = default_change(repo, settings, staged_first=False)
    else:
        change = change_of(repo, settings, scope)
    job = Job(change=change, settings=settings, origin="mcp", agent=agent, focus=focus, response=response)
    return _run(repo, job, cancel)


def review_plan(name: str, text: str, response: str, agent: str | None, cancel: threading.Event) -> str:
    refuse_recursion()
    repo, workspace = Repo(), Workspace()
    path = repo.root / name if name else default_plan(repo.root)
    log: Path | None = None
    if not text:
        # The server runs outside the agent's sandbox, and must not read for it what it could not read itself.
        if not path.resolve().is_relative_to(repo.root) or path.resolve().is_relative_to(repo.common_dir):
            raise UsageError(f"{name} is outside the repository's files. Pass the plan as `text`.")
        workspace.check_shareable(path)
        log = log_beside(path, repo.root)
        check_log(log, path)
    job = plan_job(repo, workspace.settings, path, text or None)
    return _run(repo, replace(job, origin="mcp", agent=agent, response=response), cancel, log)


def _run(repo: Repo, job: Job, cancel: threading.Event, plan_log: Path | None = None) -> str:
    report = get_report(repo, checked(repo, job), Patience.of(_CALLS_TO_WAIT * job.settings.timeout))
    # An agent that gave up on the call has not seen the report, so it must not cost a round.
    if not cancel.is_set():
        mark_shown(repo, report, plan_log)
    return render(report)
