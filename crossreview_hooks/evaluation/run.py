"""Carry out a planned evaluation: review each case, score the findings, and put the report together."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from typing import TypeVar

from msgspec.structs import replace

from crossreview_hooks.change.refs import messages
from crossreview_hooks.config.model import Settings
from crossreview_hooks.errors import CrossreviewError
from crossreview_hooks.evaluation import figures, scoring
from crossreview_hooks.evaluation.baseline import review_with_codex
from crossreview_hooks.evaluation.plan import Candidate, Plan, PlannedCase, Task
from crossreview_hooks.evaluation.records import (
    BriefFinding,
    Calls,
    CaseReport,
    Cost,
    Evaluation,
    Result,
    Review,
    Score,
    Status,
)
from crossreview_hooks.evaluation.saved import Remembering, Slot
from crossreview_hooks.gates.skips import skip_reason_by_name
from crossreview_hooks.ledger.store import Ledger
from crossreview_hooks.records import Problem, Progress, Report, Tell
from crossreview_hooks.report.wording import has_gaps
from crossreview_hooks.review import pipeline
from crossreview_hooks.review.calls import Watcher, problem_from
from crossreview_hooks.review.run import start_run, with_ledger_for
from crossreview_hooks.reviewers.base import Reviewer, ReviewerError
from crossreview_hooks.reviewers.environment import Host
from crossreview_hooks.reviewers.registry import open_reviewer, open_reviewers
from crossreview_hooks.reviewers.traffic import CALLS_AT_ONCE

Paid = TypeVar("Paid", Review, Score)

_STOPS_EVERYTHING = ("quota", "rate_limit", "auth", "setup")  # the next case would fail in the same way
_NOT_TRIED_AGAIN = ("flagged",)  # flags add up on the user's account
_BAD_ANSWERS = ("invalid", "incomplete")
_STOPS_IF_REPEATED = ("outage", "model")  # one alone may be the fault of its case
_MOST_IN_A_ROW = 3


def describe(plan: Plan, candidates: Sequence[Candidate], fresh: bool) -> Evaluation:
    """The cases and the calls that they need. Nothing is sent."""
    calls, obstacles = _expected_calls(plan, fresh)
    notices = [*plan.notices, *obstacles]
    problem = why_not_ready(plan)
    if problem:
        notices.append(problem.with_remedy)
    return Evaluation(
        dry_run=True,
        scorer=plan.scorer,
        expected_calls=calls,
        candidates=tuple(candidate.name for candidate in candidates),
        notices=tuple(notices),
        cases=tuple(_case_report(planned) for planned in plan.cases),
    )


def why_not_ready(plan: Plan) -> Problem | None:
    """Why a reviewer or the scorer cannot be asked."""
    for planned in plan.cases:
        models = [task.model for task in planned.tasks]
        if planned.case.fix:
            models.append(planned.scorer)
        for model in models:
            if model.problem:
                return model.problem
    return None


def forget_results(plan: Plan) -> None:
    for planned in plan.cases:
        for task in planned.tasks:
            task.slot.forget()


def evaluate(plan: Plan, described: Evaluation, at_once: int, tell: Tell) -> Evaluation:
    """Go on from what `describe` gave. Ctrl-C ends the calls that are under way, and keeps every answer so far."""
    runner = _Runner()
    # Any more would only queue, and the wait would count as their reviews' time.
    with ThreadPoolExecutor(min(at_once, CALLS_AT_ONCE)) as pool:
        try:
            futures = [[pool.submit(runner.result, planned, task) for task in planned.tasks] for planned in plan.cases]
            _follow(plan, futures, tell)
        except BaseException:
            runner.cancel.set()
            pool.shutdown(cancel_futures=True)
            raise

    cases = []
    for planned, case, row in zip(plan.cases, described.cases, futures, strict=True):
        results = [future.result() for future in row]
        if planned.problem:
            results = [
                Result(candidate=name, status="failed", problem=planned.problem) for name in described.candidates
            ]
        cases.append(replace(case, results=tuple(results)))
    return _with_figures(replace(described, dry_run=False, stopped_by=runner.stopped_by, cases=tuple(cases)))


def _follow(plan: Plan, futures: Sequence[Sequence[Future[Result]]], tell: Tell) -> None:
    """Tell of each result as it comes. There is a row of futures for each case."""
    commits: dict[Future[Result], str] = {}
    for planned, row in zip(plan.cases, futures, strict=True):
        commits |= dict.fromkeys(row, planned.case.commit)
    tell(Progress("reviewing"))
    for count, future in enumerate(as_completed(commits), 1):
        result = future.result()
        if result.status != "pending":
            news = f"{count} of {len(commits)} · {commits[future][:12]} · {result.candidate}: {result.status}"
            tell(Progress(news, is_headline=True))


def _with_figures(evaluation: Evaluation) -> Evaluation:
    cases = evaluation.cases
    summaries = []
    comparisons = []
    for position, name in enumerate(evaluation.candidates):
        summaries.append(figures.summarise(cases, position, name))
        if position:
            comparisons += figures.compare(cases, position)
    return replace(
        evaluation,
        complete=not any(summary.not_counted for summary in summaries),
        summaries=tuple(summaries),
        comparisons=tuple(comparisons),
        scoring_cost=sum((result.scoring_cost for case in cases for result in case.results), Cost()),
    )


class _Runner:
    """Runs tasks, from several threads, until a failure shows that the rest would fail too."""

    def __init__(self) -> None:
        self.cancel = threading.Event()
        self.stopped_by: Problem | None = None
        self._failures_in_a_row: Counter[str] = Counter()  # by reviewer

    def result(self, planned: PlannedCase, task: Task) -> Result:
        result = Result(candidate=task.candidate.name, status="pending")
        review = self._once(task.slot, Review, lambda: _review(planned, task, self.cancel))
        if not review:
            return result
        self._stop_if_down(task.model.spec, review.problem)
        if review.problem:
            return replace(result, status="failed", problem=review.problem)

        result = replace(result, reviewer=review.reviewer, findings=review.findings, cost=review.cost)
        if review.skipped:
            result = replace(result, reason="No file of this commit needs a reviewer under these settings.")
        if not planned.case.fix:
            is_blocked = any(finding.blocking for finding in review.findings)
            return replace(result, status="blocked" if is_blocked else "passed")
        if not review.findings:
            return replace(result, status="missed")

        score = self._once(_score_slot(planned, review), Score, lambda: _score(planned, task, review, self.cancel))
        if not score:
            return replace(result, status="unscored")
        if score.problem:
            return replace(result, status="unscored", problem=score.problem, scoring_cost=score.cost)
        findings = [
            replace(finding, matches_fix=position in score.matches) for position, finding in enumerate(review.findings)
        ]
        status = _status_of_regression(findings)
        return replace(result, status=status, findings=tuple(findings), reason=score.reason, scoring_cost=score.cost)

    def _stop_if_down(self, reviewer: str, problem: Problem | None) -> None:
        if not problem or problem.kind not in _STOPS_IF_REPEATED:
            self._failures_in_a_row[reviewer] = 0
            return
        self._failures_in_a_row[reviewer] += 1
        if self._failures_in_a_row[reviewer] >= _MOST_IN_A_ROW:
            self.stopped_by = self.stopped_by or problem

    def _once(self, slot: Slot, kind: type[Paid], work: Callable[[], Paid]) -> Paid | None:
        """The saved result, or else the work's. None if the evaluation has stopped first."""
        try:
            with slot.held(self.cancel):
                saved = slot.result(kind)
                if saved or self.stopped_by or self.cancel.is_set():
                    return saved
                result = _outcome_of(work, kind)
                self._settle(slot, result)
                return result
        except ReviewerError:  # cancelled while it waited
            return None

    def _settle(self, slot: Slot, result: Review | Score) -> None:
        problem = result.problem
        if not problem or problem.kind in _NOT_TRIED_AGAIN:
            slot.keep(result)
        elif problem.kind in _BAD_ANSWERS:
            slot.forget_answers()
        elif problem.kind in _STOPS_EVERYTHING:
            self.stopped_by = self.stopped_by or problem


def _outcome_of(work: Callable[[], Paid], kind: type[Paid]) -> Paid:
    """One case's failure is a result, so that the others go on."""
    try:
        return work()
    except ReviewerError as error:
        return kind(problem=problem_from(error))
    except (CrossreviewError, OSError) as error:
        return kind(problem=Problem("crash", str(error)))


def _review(planned: PlannedCase, task: Task, cancel: threading.Event) -> Review:
    repo, job = planned.repo, task.job
    if task.candidate.is_baseline:
        return review_with_codex(repo, task, cancel)
    spared: list[float] = []

    def open_remembering(names: Sequence[str], settings: Settings, host: Host) -> Mapping[str, Reviewer]:
        reviewers = open_reviewers(names, settings, host)
        return {name: Remembering(reviewer, task.slot, spared) for name, reviewer in reviewers.items()}

    def review(ledger: Ledger) -> Report:
        return pipeline.review(start_run(repo, ledger, job, Watcher(cancel=cancel)), open_remembering)

    started = time.monotonic()
    report = with_ledger_for(repo, job, review)
    if has_gaps(report):
        return Review(problem=_gravest(report.problems))
    return Review(
        reviewer=report.reviewer if report.usage.calls else None,
        findings=_brief_findings(report),
        skipped=not report.usage.calls,
        cost=Cost.of(report.usage, time.monotonic() - started + sum(spared)),
    )


def _gravest(problems: Sequence[Problem]) -> Problem:
    for kinds in (_NOT_TRIED_AGAIN, _STOPS_EVERYTHING, _BAD_ANSWERS):
        for problem in problems:
            if problem.kind in kinds:
                return problem
    return next(iter(problems), Problem("incomplete", "Part of the commit was not reviewed."))


def _brief_findings(report: Report) -> tuple[BriefFinding, ...]:
    return tuple(
        BriefFinding(
            path=finding.path,
            line=finding.line,
            severity=finding.severity,
            title=finding.title,
            problem=" ".join(filter(None, (finding.problem, finding.cause, finding.impact))),
            blocking=finding.blocking,
        )
        for finding in report.findings
        if finding.state == "open"
    )


def _score(planned: PlannedCase, task: Task, review: Review, cancel: threading.Event) -> Score:
    repo, settings = planned.repo, planned.scorer.settings
    assert planned.fix_change
    # The secret scan reads withheld files, and another candidate may withhold what this one read.
    shown = [position for position, finding in enumerate(review.findings) if not _is_withheld(finding, settings)]
    if not shown:
        return Score(reason="Every finding is in a withheld file, so none was compared with the fix.")
    findings = [review.findings[position] for position in shown]
    prompt = scoring.write_prompt(repo, task.job.change, planned.fix_change, settings, findings)
    scorer = open_reviewer(planned.scorer.spec, settings, Host(project=repo.root))
    score = scoring.ask_scorer(scorer, prompt, len(findings), settings.timeout, cancel)
    return replace(score, matches=tuple(shown[position] for position in score.matches))


def _is_withheld(finding: BriefFinding, settings: Settings) -> bool:
    reason = skip_reason_by_name(finding.path, settings)
    return bool(reason and reason.is_withheld)


def _score_slot(planned: PlannedCase, review: Review) -> Slot:
    case, scorer = planned.case, planned.scorer
    findings = [(finding.path, finding.line, finding.title, finding.problem) for finding in review.findings]
    left_out = (scorer.settings.withhold, scorer.settings.exclude)
    instructions = scoring.scorer_instructions()
    return Slot.named_by(planned.repo, case.commit, case.fix, findings, scorer.identity, left_out, instructions)


def _status_of_regression(findings: Sequence[BriefFinding]) -> Status:
    matching = [finding for finding in findings if finding.matches_fix]
    if any(finding.blocking for finding in matching):
        return "caught"
    if matching:
        return "found"
    return "missed"


def _expected_calls(plan: Plan, fresh: bool) -> tuple[Calls, list[str]]:
    """The calls, and why any case will have no result. Tasks that share a slot are paid for once."""
    calls: dict[Slot, int] = {}
    scorings = set()
    saved = set()
    obstacles = {}
    for planned in plan.cases:
        if planned.problem:
            obstacles[planned.case.commit] = planned.problem.message
        for task in planned.tasks:
            review = None if fresh else task.saved
            if review:
                saved.add(task.slot)
                needs_scoring = bool(review.findings) and not _score_slot(planned, review).result(Score)
            else:
                try:
                    calls[task.slot] = _count_calls(planned, task)
                except CrossreviewError as error:
                    obstacles[planned.case.commit] = str(error)
                    continue
                needs_scoring = calls[task.slot] > 0
            if planned.case.fix and needs_scoring:
                scorings.add((task.slot, planned.case.fix))
    expected = Calls(reviews=sum(calls.values()), scoring=len(scorings), saved=len(saved))
    return expected, [f"{commit[:12]} cannot be counted: {reason}" for commit, reason in obstacles.items()]


def _count_calls(planned: PlannedCase, task: Task) -> int:
    """Raises CrossreviewError if the review would fail before its first call."""
    if task.candidate.is_baseline:
        return 1

    def count(ledger: Ledger) -> int:
        return pipeline.count_calls(start_run(planned.repo, ledger, task.job), task.model.readiness.reads_files)

    return with_ledger_for(planned.repo, task.job, count)


def _case_report(planned: PlannedCase) -> CaseReport:
    case = planned.case
    subject, *fix_subjects = messages(planned.repo, list(filter(None, (case.commit, case.fix))), "%s")
    return CaseReport(
        kind=case.kind,
        commit=case.commit,
        fix=case.fix,
        evidence=case.evidence,
        less_sure=case.is_less_sure,
        repo=case.repo,
        subject=subject,
        fix_subject=next(iter(fix_subjects), None),
    )
