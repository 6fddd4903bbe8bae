"""Put the briefings before their reviewers."""

import threading
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from crossreview_hooks.records import Problem, ReviewerInfo
from crossreview_hooks.review.anchor import Anchors
from crossreview_hooks.review.briefing import Briefing
from crossreview_hooks.review.council import Seat, members
from crossreview_hooks.review.drafting import Draft
from crossreview_hooks.review.executor import Executor, Result, problem_from
from crossreview_hooks.review.findings import Tally
from crossreview_hooks.review.outcome import Outcome
from crossreview_hooks.review.passes import Pass
from crossreview_hooks.review.reply import Claim
from crossreview_hooks.review.results import outcome_of
from crossreview_hooks.reviewers.base import Readiness, ReviewerError, who_answered
from crossreview_hooks.reviewers.environment import Host
from crossreview_hooks.reviewers.registry import open_reviewers
from crossreview_hooks.text import HEADLINE, plural
from crossreview_hooks.view.view import view_of


class Hearing:
    """Creating one checks the reviewers' set-up and drafts the passes. Nothing is sent until `hold`."""

    def __init__(self, briefings: Sequence[Briefing]) -> None:
        self._briefings = briefings
        self._job = job = briefings[0].job
        seats = members(job.settings, job.reviewer) if job.council else [Seat(job.reviewer)]
        host = Host(project=briefings[0].inquiry.repo.root, background=job.origin == "background")
        self._reviewers = open_reviewers([seat.reviewer for seat in seats], job.settings, host)
        self._ready: dict[str, Readiness] = {}
        self._unready: dict[str, Problem] = {}
        for spec, reviewer in self._reviewers.items():
            try:
                self._ready[spec] = reviewer.prepare()
            except ReviewerError as error:
                self._unready[spec] = problem_from(error)
        self._drafts: dict[str, Draft] = {}
        self._anchors: dict[str, Anchors] = {}
        for briefing in briefings:
            if not all(ready.reads_files for ready in self._ready.values()):
                briefing.without_tools()
            plan = job.plan.path if job.plan and briefing.kind != "code" else None
            self._drafts[briefing.kind] = Draft(briefing)
            self._anchors[briefing.kind] = Anchors(briefing.inquiry.sources, briefing.patches, plan)
        self.passes = [one for draft in self._drafts.values() for one in draft.passes(seats)]

    def hold(self, cancel: threading.Event, progress: Callable[[str], None]) -> list[Outcome]:
        job, repo = self._job, self._briefings[0].inquiry.repo
        executor = Executor(
            self._reviewers, job.settings.timeout, None, cancel, progress, self._misquoted, self._unready
        )
        if not (self._ready and self.passes):
            return self._hear(executor, self.passes)
        progress(self._announcement())
        withheld = [path for briefing in self._briefings for path in briefing.withheld]
        executor.view = view_of(repo, job.change, job.settings, withheld)
        return self._hear(executor, self._with_threads_claimed())

    def _hear(self, executor: Executor, passes: Sequence[Pass]) -> list[Outcome]:
        results = executor.run(passes)
        tallies, devils = {}, []
        for briefing in self._briefings:
            kind = briefing.kind
            tallies[kind] = Tally(briefing.inquiry, self._anchors[kind])
            tallies[kind].add_reviews(_about(kind, results))
            if self._job.council:
                devils += self._drafts[kind].devil_passes(_about(kind, results), list(tallies[kind].findings.values()))
        attacks = executor.run(devils)
        for subject, tally in tallies.items():
            tally.add_devils(_about(subject, attacks))
        reviewer = self._reviewer_info(results + attacks)
        return [
            outcome_of(one, tallies[one.kind], _about(one.kind, results + attacks), reviewer) for one in self._briefings
        ]

    def _announcement(self) -> str:
        parts = max(len(briefing.parts) for briefing in self._briefings)
        devils = 2 * sum(len(briefing.parts) for briefing in self._briefings) if self._job.council else 0
        who = ", ".join(ready.info.label for ready in self._ready.values())
        round_now = max(briefing.inquiry.round for briefing in self._briefings)
        size = plural(len(self.passes) + devils, "call") + (f" over {parts} parts" if parts > 1 else "")
        return f"{HEADLINE}asking {who} · round {round_now} of {self._job.settings.max_rounds} · {size}"

    def _with_threads_claimed(self) -> list[Pass]:
        taken = {
            briefing.kind
            for briefing in self._briefings
            if briefing.thread and briefing.inquiry.latest
            if not briefing.inquiry.ledger.claim_thread(briefing.inquiry.latest)
        }
        return [replace(one, thread=None) if one.subject in taken else one for one in self.passes]

    def _misquoted(self, one: Pass, claim: Claim) -> bool:
        finding = self._anchors[one.subject].finding(claim)
        serious = finding.at_least("high") or finding.at_least(self._job.settings.block_on)
        return serious and finding.anchor == "missing"

    def _reviewer_info(self, results: Sequence[Result]) -> ReviewerInfo | None:
        answered = [result.reviewer for result in results if result.reviewer]
        known = answered or [ready.info for ready in self._ready.values()]
        reviewer = who_answered(known) if known else None
        if len(self._reviewers) > 1:
            notes = reviewer.notes if reviewer else ()
            return ReviewerInfo("council", ", ".join(self._reviewers), self._job.settings.reasoning, notes)
        return reviewer


def _about(subject: str, results: Sequence[Result]) -> list[Result]:
    return [result for result in results if result.of.subject == subject]
