"""The sixth step: put the calls to the panel, which is the job's reviewer or its council."""

from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.config.model import Settings
from crossreview_hooks.records import Problem, Progress, ReviewerInfo, is_at_least
from crossreview_hooks.review.anchor import Anchors
from crossreview_hooks.review.calls import Call, Caller, CallResult, lasting_failures, make_calls, problem_from
from crossreview_hooks.review.council import Role, members
from crossreview_hooks.review.coverage import round_of
from crossreview_hooks.review.reply import Claim
from crossreview_hooks.review.run import Run
from crossreview_hooks.review.select import Selection
from crossreview_hooks.reviewers.base import Readiness, Reviewer, ReviewerError, who_answered
from crossreview_hooks.reviewers.environment import Host
from crossreview_hooks.text import plural

# Opens reviewers by name. The real ones come from `reviewers.registry.open_reviewers`.
Reviewers = Callable[[Sequence[str], Settings, Host], Mapping[str, Reviewer]]


class Panel(Struct, frozen=True):
    roles: tuple[Role, ...] = ()
    reviewers: Mapping[str, Reviewer] = {}
    ready: dict[str, Readiness] = {}
    unready: dict[str, Problem] = {}

    @property
    def reads_files(self) -> bool:
        return all(readiness.reads_files for readiness in self.ready.values())


def open_panel(run: Run, selections: Sequence[Selection], open_reviewers: Reviewers) -> Panel:
    """Check the set-up of those who will be asked. That makes no model request."""
    job = run.job
    if not any(selection.is_to_be_sent for selection in selections):
        return Panel()
    roles = [Role(job.reviewer)]
    if job.council:
        roles = members(job.settings, job.reviewer)
    host = Host(project=run.repo.root, background=job.origin == "background", authors=job.authors)
    reviewers = open_reviewers([role.reviewer for role in roles], job.settings, host)
    ready, unready = {}, {}
    for name, reviewer in reviewers.items():
        try:
            ready[name] = reviewer.prepare()
        except ReviewerError as error:
            unready[name] = problem_from(error)
    return Panel(tuple(roles), reviewers, ready, unready)


def ask(
    run: Run, panel: Panel, selections: Sequence[Selection], calls: Sequence[Call], so_far: Sequence[CallResult] = ()
) -> list[CallResult]:
    """`so_far` are the results of this review's earlier calls."""
    if calls and panel.ready and not so_far:
        run.watcher.tell(Progress(_announcement(run, panel, selections, len(calls)), is_headline=True))
    anchors = {selection.subject.name: Anchors.of(selection) for selection in selections}

    def is_misquoted(call: Call, claim: Claim) -> bool:
        finding = replace(anchors[call.subject].finding(claim), under_revise=True)  # at its gravest
        matters = is_at_least(finding.severity, "high") or run.threshold.is_serious(finding)
        return matters and finding.anchor == "missing"

    caller = Caller(
        reviewers=panel.reviewers,
        timeout=run.job.settings.timeout,
        view=run.view,
        watcher=run.watcher,
        is_misquoted=is_misquoted,
    )
    results = make_calls(caller, calls, failed=panel.unready | lasting_failures(so_far))
    return [_with_who_was_asked(result, panel) for result in results]


def who_reviewed(run: Run, results: Sequence[CallResult]) -> ReviewerInfo | None:
    named = [result.reviewer for result in results if result.reviewer]
    answered = [result.reviewer for result in results if result.reviewer and not result.problem]
    reviewer = None
    if named:
        reviewer = who_answered(answered or named)
    names = dict.fromkeys(result.call.reviewer for result in results)
    if len(names) > 1:
        notes = reviewer.notes if reviewer else ()
        return ReviewerInfo("council", ", ".join(names), run.job.settings.reasoning, notes)
    return reviewer


def _with_who_was_asked(result: CallResult, panel: Panel) -> CallResult:
    readiness = panel.ready.get(result.call.reviewer)
    if result.reviewer or not readiness:
        return result
    return replace(result, reviewer=readiness.info)


def _announcement(run: Run, panel: Panel, selections: Sequence[Selection], call_count: int) -> str:
    if run.job.council:
        call_count += 2 * sum(len(selection.parts) for selection in selections)  # the devils'
    size = plural(call_count, "call")
    part_count = max(len(selection.parts) for selection in selections)
    if part_count > 1:
        size += f" over {part_count} parts"
    who = ", ".join(readiness.info.label for readiness in panel.ready.values())
    this_round = round_of([selection.coverage for selection in selections])
    return f"asking {who} · round {this_round} of {run.job.settings.max_rounds} · {size}"
