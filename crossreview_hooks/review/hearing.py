"""Put the briefings before their reviewers, and read the results into outcomes."""

import threading
from collections.abc import Callable, Sequence
from functools import cache

from msgspec.structs import replace

from crossreview_hooks.privacy.snapshot import masked_snapshot
from crossreview_hooks.records import Finding, GateResult, Problem, Remark, ReviewerInfo, Usage
from crossreview_hooks.reuse.link import Thread
from crossreview_hooks.review import council
from crossreview_hooks.review.anchor import Anchors
from crossreview_hooks.review.briefing import Briefing
from crossreview_hooks.review.executor import Executor, Result, problem_from
from crossreview_hooks.review.findings import Tally, gate_id
from crossreview_hooks.review.outcome import Outcome
from crossreview_hooks.review.passes import Pass
from crossreview_hooks.review.reply import Claim
from crossreview_hooks.reviewers.protocol import Readiness, ReviewerError
from crossreview_hooks.reviewers.registry import open_reviewer
from crossreview_hooks.text import HEADLINE, plural

_LANES = 1_000_000  # lane numbers set apart for each briefing


class Hearing:
    """Creating one checks the reviewers' set-up and drafts the passes. Nothing is sent until `hold`."""

    def __init__(self, briefings: Sequence[Briefing]) -> None:
        self._briefings = briefings
        self._job = job = briefings[0].inquiry.job
        specs = (
            [seat.reviewer for seat in council.members(job.settings, job.reviewer)] if job.council else [job.reviewer]
        )
        self._reviewers = {spec: open_reviewer(spec, job.settings) for spec in specs}
        self._ready: dict[str, Readiness] = {}
        self.unready: dict[str, Problem] = {}
        for spec, reviewer in self._reviewers.items():
            try:
                self._ready[spec] = reviewer.prepare()
            except ReviewerError as error:
                self.unready[spec] = problem_from(error)
        self.notices = [ready.notice for ready in self._ready.values() if ready.notice]
        if not all(ready.reads_files for ready in self._ready.values()):
            for briefing in briefings:
                briefing.without_tools()
        self.passes = [one for number, briefing in enumerate(briefings) for one in briefing.passes(number * _LANES)]
        self._anchors = cache(self._anchors_of)

    def hold(self, cancel: threading.Event, progress: Callable[[str], None]) -> list[Outcome]:
        job = self._job
        executor = Executor(
            self._reviewers, job.settings.timeout, None, cancel, progress, self._misquoted, self.unready
        )
        if not (self._ready and self.passes):
            return self._outcomes(executor, executor.run(self.passes))
        progress(self._announcement())
        needed = [file.path for briefing in self._briefings for file in briefing.files]
        with masked_snapshot(self._briefings[0].inquiry.repo, job.change.head, job.settings, needed=needed) as snapshot:
            executor.snapshot = snapshot.path
            self.notices += filter(None, [snapshot.notice])
            return self._outcomes(executor, executor.run(self._with_threads_claimed()))

    def _announcement(self) -> str:
        parts = sum(len(briefing.parts) for briefing in self._briefings)
        calls = len(self.passes) + (2 * parts if self._job.council else 0)
        who = ", ".join(ready.info.label for ready in self._ready.values())
        round_now = max(briefing.inquiry.round for briefing in self._briefings)
        size = plural(calls, "call") + (f" over {parts} parts" if parts > 1 else "")
        return f"{HEADLINE}{who} · round {round_now} of {self._job.settings.max_rounds} · {size}"

    def _with_threads_claimed(self) -> list[Pass]:
        taken = {
            briefing.thread.id
            for briefing in self._briefings
            if briefing.thread and briefing.inquiry.latest
            if not briefing.inquiry.ledger.claim_thread(briefing.inquiry.latest)
        }
        return [replace(one, thread=None) if one.thread in taken else one for one in self.passes]

    def _anchors_of(self, number: int) -> Anchors:
        briefing = self._briefings[number]
        plan = self._job.plan.path if self._job.plan and briefing.inquiry.subject.kind != "code" else None
        return Anchors(briefing.inquiry.sources, briefing.patches, plan)

    def _misquoted(self, one: Pass, claim: Claim) -> bool:
        finding = self._anchors(one.lane // _LANES).finding(claim)
        serious = finding.at_least("high") or finding.at_least(self._job.settings.block_on)
        return serious and finding.anchor == "missing"

    def _outcomes(self, executor: Executor, results: list[Result]) -> list[Outcome]:
        tallies, devils = [], []
        for number, briefing in enumerate(self._briefings):
            inquiry = briefing.inquiry
            tally = Tally(inquiry.history.findings, self._anchors(number), inquiry.sources, inquiry.subject.gates)
            tally.add_reviews(_of_briefing(results, number))
            tallies.append(tally)
            if self._job.council:
                devils += _devils(briefing, tally, _of_briefing(results, number))
        attacks = executor.run(devils)
        outcomes = []
        for number, (briefing, tally) in enumerate(zip(self._briefings, tallies, strict=True)):
            tally.add_devils(_of_briefing(attacks, number))
            outcomes.append(self._outcome(briefing, tally, _of_briefing(results + attacks, number)))
        return outcomes

    def _outcome(self, briefing: Briefing, tally: Tally, results: Sequence[Result]) -> Outcome:
        notes = [_gate_notes(briefing, result) for result in results]
        problems = [_problem(result, examined) for result, examined in zip(results, notes, strict=True)]
        gates = []
        for choice in briefing.choices:
            asked = [at for at, result in enumerate(results) if choice.gate.id in result.of.gates]
            missed = next((problems[at] for at in asked if choice.gate.id not in notes[at]), None)
            gate = GateResult(choice.gate.id, choice.gate.label, "skipped", choice.reason)
            if missed:
                gate = replace(gate, status="unreviewed", reason=missed.reason)
            elif asked:
                gate = replace(gate, status="clean", note=" ".join(dict.fromkeys(notes[at][gate.id] for at in asked)))
            gates.append(gate)
        replies = [(result, result.reply) for result in results if result.reply]
        return Outcome(
            findings=tuple(self._with_response(finding, results) for finding in tally.findings.values()),
            judged=frozenset(tally.judged),
            gates=tuple(gates),
            failed={
                path: problem.reason
                for result, problem in zip(results, problems, strict=True)
                if problem and briefing.inquiry.remainder.to_review
                for path in result.of.paths
            },
            skipped={} if results else {file.path: "its gates are switched off" for file in briefing.files},
            problems=tuple(dict.fromkeys(filter(None, problems))),
            answered=bool(replies),
            reviewer=self._reviewer_info(results),
            thread=self._thread(briefing, results),
            summary="\n".join(
                dict.fromkeys(
                    f"{one.of.voice}: {reply.summary}" if one.of.voice else reply.summary for one, reply in replies
                )
            ),
            usage=sum((result.usage for result in results), Usage()),
        )

    def _with_response(self, finding: Finding, results: Sequence[Result]) -> Finding:
        answered = any(
            finding.id in result.of.earlier and result.of.expects == "findings" for result in results if result.reply
        )
        if not (self._job.response and answered):
            return finding
        return replace(finding, objections=(*finding.objections, Remark("author", self._job.response)))

    def _reviewer_info(self, results: Sequence[Result]) -> ReviewerInfo | None:
        if len(self._reviewers) > 1:
            return ReviewerInfo("council", ", ".join(self._reviewers), self._job.settings.reasoning)
        info = next((ready.info for ready in self._ready.values()), None)
        return info and replace(info, model=next((result.model for result in results if result.model), info.model))

    def _thread(self, briefing: Briefing, results: Sequence[Result]) -> Thread | None:
        """Only a thread that holds the whole review is worth resuming."""
        if len({result.of.lane for result in results}) != 1 or any(result.problem for result in results):
            return None
        given = [
            *(briefing.thread.gates if briefing.thread and results[0].resumed else ()),
            *(gate.id for gate in briefing.gates),
        ]
        return (
            Thread(self._job.reviewer, results[-1].thread, tuple(dict.fromkeys(given))) if results[-1].thread else None
        )


def _of_briefing(results: Sequence[Result], number: int) -> list[Result]:
    return [result for result in results if result.of.lane // _LANES == number]


def _devils(briefing: Briefing, tally: Tally, results: Sequence[Result]) -> list[Pass]:
    passes: list[Pass] = []
    seats = len(results) // len(briefing.parts)
    elsewhere = {path for part in briefing.parts for path in part.paths}
    for number, part in enumerate(briefing.parts):
        heard = [result for result in results[number * seats : (number + 1) * seats] if result.reply]
        if not heard:
            continue
        said = "\n".join(f"{one.of.voice}: {one.reply.verdict}. {one.reply.summary}" for one in heard if one.reply)
        joint = [
            finding
            for finding in tally.findings.values()
            if finding.state == "open"
            and (finding.path in part.paths or (number == 0 and finding.path not in elsewhere))
        ]
        passes += briefing.devil_passes(part, council.devils([one.of.reviewer for one in heard]), said, joint)
    return [replace(one, lane=lane) for lane, one in enumerate(passes, results[-1].of.lane + 1 if results else 0)]


def _gate_notes(briefing: Briefing, result: Result) -> dict[str, str]:
    subject = briefing.inquiry.subject
    notes = {gate_id(gate.id, subject.gates): gate.note for gate in (result.reply.gates if result.reply else ())}
    if subject.kind != "code" and notes:
        # With a single question to answer, the headings that the reviewer files it under do not matter.
        (only,) = subject.gates
        return {only.id: notes.get(only.id) or " ".join(dict.fromkeys(notes.values()))}
    return notes


def _problem(result: Result, examined: dict[str, str]) -> Problem | None:
    problem = result.problem
    if not problem and (missing := [gate for gate in result.of.gates if gate not in examined]):
        problem = Problem("incomplete", f"The reviewer left out: {', '.join(missing)}.", "Run the review again.")
    if problem and result.of.voice:
        return replace(problem, message=f"{result.of.voice}: {problem.message}")
    return problem
