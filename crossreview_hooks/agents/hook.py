"""Review what an agent's event is about, and decide who hears of it. Nothing is handed twice, and every loop ends."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.agents import feedback
from crossreview_hooks.agents.events import TIMEOUT, Event, HookAnswer, proposed_plan
from crossreview_hooks.agents.optin import Agent, OptIn
from crossreview_hooks.change import scopes
from crossreview_hooks.change.objects import empty_tree
from crossreview_hooks.change.records import Change
from crossreview_hooks.change.refs import commit_named, merge_base, rebasing
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.config.load import weakening
from crossreview_hooks.config.model import Settings
from crossreview_hooks.files import private_dir, write_atomic
from crossreview_hooks.jobs.client import Patience, get_report, mark_shown
from crossreview_hooks.records import Report
from crossreview_hooks.review.job import Job, checked
from crossreview_hooks.review.scope import change_of, plan_job
from crossreview_hooks.system.locks import lock, try_lock
from crossreview_hooks.text import digest

WAIT = TIMEOUT - 40  # the agent would kill the hook without a word

_REMEMBERED = 200


class _Memory(Struct):
    """What has been handed to agents in this worktree."""

    verdicts: list[str] = []
    streaks: dict[str, int] = {}  # for each session, how many stops in a row were blocked


@contextmanager
def sole_handler(repo: Repo, event: Event) -> Iterator[bool]:
    """The plugin and the settings entry are started together for one event. True for the first to get here."""
    path = private_dir(repo.git_dir / "crossreview-agents") / digest(event.session_id, event.hook_event_name)[:16]
    held = try_lock(path)
    if not held:
        yield False
        return
    with held:
        try:
            yield True
        finally:
            path.unlink(missing_ok=True)


def judge(
    repo: Repo, settings: Settings, event: Event, agent: Agent, opt_in: OptIn, skip_reason: str | None
) -> HookAnswer | None:
    patience = Patience.of(WAIT)
    jobs: list[Job] = []
    plan = proposed_plan(event)
    if plan:
        jobs = [plan_job(repo, settings, plan.path, plan.text)]
    elif opt_in.on_stop and event.permission_mode != "plan" and not rebasing(repo):
        jobs = [Job(change=change, settings=settings) for change in _changes(repo, settings, opt_in)]
    if not jobs:
        return None
    weakened_by = weakening(repo, settings, {})
    for job in jobs:
        job = replace(job, origin="agent", agent=agent, skip_reason=skip_reason, weakened_by=weakened_by)
        report = get_report(repo, checked(repo, job), patience)
        if any(problem.kind not in ("deadlock", "too_large", "withheld") for problem in report.problems):
            break  # an outage would only be met again
    return _answer(repo, event, report)


def _changes(repo: Repo, settings: Settings, opt_in: OptIn) -> list[Change]:
    """The unpushed commits, and then those with the uncommitted work on top, which gives the verdict.

    In two steps, so that the ledger has a link for the pre-push hook and one for the pre-commit hook.
    """
    committed = _unpushed(repo, settings, opt_in.since)
    uncommitted = change_of(repo, settings, "worktree")
    if not committed.work and uncommitted.empty:
        return []
    if not committed.work:
        return [uncommitted]
    if uncommitted.empty:
        return [committed]
    if (repo.git_dir / "MERGE_HEAD").exists():  # the working tree holds the other side's work too
        return [uncommitted]
    return [committed, scopes.with_uncommitted(committed, uncommitted)]


def _unpushed(repo: Repo, settings: Settings, since: str | None) -> Change:
    change = change_of(repo, settings, "push")
    never_pushed = change.work and change.base == empty_tree(repo)
    if never_pushed and since and commit_named(repo, since) and merge_base(repo, since, "HEAD"):
        return replace(scopes.commit_range(repo, f"{since}..HEAD"), label="commits since the install")
    return change


def _answer(repo: Repo, event: Event, report: Report) -> HookAnswer | None:
    if report.verdict == "SKIPPED":
        if not report.skip_reason:
            return None
        return HookAnswer(feedback.for_person(report, "You asked to skip it."))
    if report.verdict == "UNREVIEWED":
        return HookAnswer(feedback.for_person(report, "The agent goes on, and this is not an approval."))
    new = _first_time(repo, report)
    mark_shown(repo, report)  # to the agent or to the person: either way, the next review is a round
    if report.verdict == "APPROVED":
        if not new:
            return None
        return HookAnswer(feedback.for_person(report, ""))
    if report.verdict == "DEADLOCK":
        outcome = f"Still open after {report.max_rounds} rounds, so you decide."
    elif not report.exit_code:
        outcome = "This is a warning: your settings let it through."
    elif not new:
        outcome = "The agent has had these findings, and they are still open."
    elif event.stopping and _count_block(repo, event) > report.max_rounds:
        outcome = f"The agent has been sent back {report.max_rounds} times in a row, so you decide."
    else:
        return HookAnswer(feedback.for_person(report, "Handed to the agent."), feedback.for_agent(report))
    return HookAnswer(feedback.for_person(report, outcome))


def _first_time(repo: Repo, report: Report) -> bool:
    """A verdict is its reviews and its findings. An edit that needed no reviewer does not make a new one."""
    verdict = digest(report.verdict, *map(str, report.links), *sorted(found.id for found in report.blocking))[:16]
    with _memory(repo) as memory:
        new = verdict not in memory.verdicts
        if new:
            memory.verdicts = [*memory.verdicts, verdict][-_REMEMBERED:]
    return new


def _count_block(repo: Repo, event: Event) -> int:
    """Rounds bound a reviewer's findings, but not those of the secret scan. This count bounds them all."""
    with _memory(repo) as memory:
        earlier = memory.streaks.pop(event.session_id, 0)
        streak = earlier + 1 if event.stop_hook_active else 1
        memory.streaks[event.session_id] = streak  # it is now the newest
        memory.streaks = dict(list(memory.streaks.items())[-_REMEMBERED:])
    return streak


@contextmanager
def _memory(repo: Repo) -> Iterator[_Memory]:
    file = private_dir(repo.git_dir / "crossreview-agents") / "handed.json"
    with lock(file.with_suffix(".lock")):
        memory = _Memory()
        with suppress(FileNotFoundError, msgspec.DecodeError):
            memory = msgspec.json.decode(file.read_bytes(), type=_Memory)
        yield memory
        write_atomic(file, msgspec.json.encode(memory))
