"""Read the results of a briefing's passes into its outcome: which gates and files got a valid review."""

from collections.abc import Sequence

from msgspec.structs import replace

from crossreview_hooks.gates.select import Choice
from crossreview_hooks.records import GateResult, Problem, ReviewerInfo, Usage
from crossreview_hooks.reuse.link import Thread
from crossreview_hooks.review.briefing import Briefing
from crossreview_hooks.review.executor import Result
from crossreview_hooks.review.findings import Tally, gate_id
from crossreview_hooks.review.outcome import Outcome


class _Reading:
    """One result, with the gates that it examined and, if it falls short, why."""

    def __init__(self, briefing: Briefing, result: Result) -> None:
        self.of, self.part = result.of, briefing.parts[result.of.part]
        gates = briefing.inquiry.subject.gates
        self.notes = {gate_id(gate.id, gates): gate.note for gate in (result.reply.gates if result.reply else ())}
        if briefing.kind != "code" and self.notes:
            # With a single question to answer, the headings that the reviewer files it under do not matter.
            self.notes = {gates[0].id: self.notes.get(gates[0].id) or " ".join(dict.fromkeys(self.notes.values()))}
        problem = result.problem
        if not problem and (missing := [gate for gate in result.of.gates if gate not in self.notes]):
            problem = Problem("incomplete", f"The reviewer left out: {', '.join(missing)}.", "Run the review again.")
        self.problem = problem and replace(problem, message=_in_voice(result, problem.message))


def outcome_of(briefing: Briefing, tally: Tally, results: Sequence[Result], reviewer: ReviewerInfo | None) -> Outcome:
    readings = [_Reading(briefing, result) for result in results]
    failed = {path: one.problem.reason for one in readings if one.problem for path in one.part.paths}
    pieces = {piece for one in readings if not failed.keys().isdisjoint(one.part.paths) for piece in one.part.pieces}
    pieces -= {piece for one in readings if one.problem for piece in one.part.pieces}
    summaries = [_in_voice(result, result.reply.summary) for result in results if result.reply]
    return Outcome(
        findings=tuple(tally.findings.values()),
        judged=frozenset(tally.judged),
        gates=tuple(_gate(choice, readings) for choice in briefing.choices),
        failed=failed if briefing.inquiry.remainder.to_review else {},
        pieces_done=tuple(sorted(pieces | briefing.pieces_done)) if failed else (),
        skipped={} if results else {file.path: "its gates are switched off" for file in briefing.files},
        problems=tuple(dict.fromkeys(one.problem for one in readings if one.problem)),
        answered=bool(summaries),
        reviewer=reviewer,
        thread=_thread(briefing, results),
        summary="\n".join(dict.fromkeys(summaries)),
        usage=sum((result.usage for result in results), Usage()),
    )


def _gate(choice: Choice, readings: Sequence[_Reading]) -> GateResult:
    gate = choice.gate
    asked = [one for one in readings if gate.id in one.of.gates]
    if missed := next((one.problem for one in asked if gate.id not in one.notes), None):
        return GateResult(gate.id, gate.label, "unreviewed", missed.reason)
    note = " ".join(dict.fromkeys(one.notes[gate.id] for one in asked))
    return GateResult(gate.id, gate.label, "clean" if asked else "skipped", choice.reason, note)


def _thread(briefing: Briefing, results: Sequence[Result]) -> Thread | None:
    """Only a thread that holds the whole review is worth resuming."""
    if len({result.of.lane for result in results}) != 1 or any(result.problem for result in results):
        return None
    before = briefing.thread.gates if briefing.thread and results[0].resumed else ()
    gates = tuple(dict.fromkeys([*before, *(gate.id for gate in briefing.gates)]))
    return Thread(briefing.job.reviewer, results[-1].thread, gates) if results[-1].thread else None


def _in_voice(result: Result, text: str) -> str:
    return f"{result.of.voice}: {text}" if result.of.voice else text
