"""What one attempt to review a subject came to: which gates and files got a valid review, and what was found."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.context.rules import governing, room_for
from crossreview_hooks.gates.select import GateChoice
from crossreview_hooks.gates.skip_rules import Skip
from crossreview_hooks.ledger.links import ReviewThread
from crossreview_hooks.records import SEVERITIES, GateResult, Problem, ReviewerInfo, TrackedFinding, Usage
from crossreview_hooks.review.calls import CallResult
from crossreview_hooks.review.findings import findings_after, gate_id
from crossreview_hooks.review.panel import who_reviewed
from crossreview_hooks.review.reply import Reply
from crossreview_hooks.review.run import Run
from crossreview_hooks.review.select import Selection


class Attempt(Struct, frozen=True, kw_only=True):
    findings: tuple[TrackedFinding, ...]  # the earlier ones as they now stand, and the new
    judged: frozenset[str] = frozenset()  # ids that a reviewer has just ruled on or raised
    gates: tuple[GateResult, ...] = ()
    failed: dict[str, Problem] = {}  # files that got no valid review, and why
    pieces_done: tuple[str, ...] = ()  # the pieces of those files that did
    skipped: dict[str, Skip] = {}  # files that turned out to need none
    problems: tuple[Problem, ...] = ()
    answered: bool = False  # whether any call got a valid reply
    reviewer: ReviewerInfo | None = None
    thread: ReviewThread | None = None
    summary: str = ""
    usage: Usage = Usage()


class _Examined(Struct, frozen=True):
    """One result, with its note on each gate that it examined and, if it falls short, why."""

    result: CallResult
    notes: dict[str, str]
    problem: Problem | None


def attempt_of(run: Run, selection: Selection, replies: Sequence[CallResult]) -> Attempt:
    if selection.obstacle:
        return _not_made(selection, selection.obstacle)
    results = [result for result in replies if result.call.subject == selection.subject.name]
    examined = [_examined(selection, result) for result in results]
    gates = tuple(_gate_result(choice, examined) for choice in selection.choices)
    if not results:
        skipped = {file.path: Skip.GATES_OFF for file in selection.files}
        return Attempt(findings=selection.earlier, gates=gates, skipped=skipped)

    merged = findings_after(run, selection, results)
    failed = _failed_files(selection, examined)
    summaries = _summaries(results)
    return Attempt(
        findings=merged.findings,
        judged=merged.judged,
        gates=gates,
        failed=failed,
        pieces_done=_pieces_done(selection, examined, failed),
        problems=tuple(dict.fromkeys(one.problem for one in examined if one.problem)),
        answered=bool(summaries),
        reviewer=who_reviewed(run, results),
        thread=_thread(run, selection, results),
        summary="\n".join(dict.fromkeys(summaries)),
        usage=sum((result.usage for result in results), Usage()),
    )


def earlier_reviewers(selection: Selection, named: ReviewerInfo) -> list[str]:
    """Notices about the reviews that this one builds on, where the reviewer that the report names does not tell all."""
    notices = []
    for link in selection.coverage.remainder.known.route:
        earlier = link.reviewer
        if not earlier:
            continue
        notes = [note for note in earlier.notes if note not in named.notes]
        if notes or earlier.name != named.name:
            notices.append(" ".join([f"Part of this change was reviewed earlier by {earlier.label}.", *notes]))
    return notices


def _not_made(selection: Selection, problem: Problem) -> Attempt:
    gates = []
    for choice in selection.choices or [GateChoice(gate, True, "") for gate in selection.subject.gates]:
        if choice.selected:
            gates.append(GateResult(choice.gate.id, choice.gate.label, "unreviewed", problem.reason))
        else:
            gates.append(GateResult(choice.gate.id, choice.gate.label, "skipped", choice.reason))
    failed = {file.path: problem for file in selection.coverage.remainder.to_review}
    return Attempt(findings=selection.earlier, gates=tuple(gates), failed=failed, problems=(problem,))


def _examined(selection: Selection, result: CallResult) -> _Examined:
    gates = selection.subject.gates
    notes = {}
    if result.reply:
        notes = {gate_id(gate.id, gates): gate.note for gate in result.reply.gates}
    if len(gates) == 1 and notes:
        # With a single question to answer, the headings that the reviewer files it under do not matter.
        notes = {gates[0].id: notes.get(gates[0].id) or " ".join(dict.fromkeys(notes.values()))}

    problem = result.problem
    left_out = [gate for gate in result.call.gates if gate not in notes]
    if left_out and not problem:
        problem = Problem("incomplete", f"The reviewer left out: {', '.join(left_out)}.", "Run the review again.")
    if problem:
        problem = replace(problem, message=_said_by(result, problem.message))
    return _Examined(result, notes, problem)


def _gate_result(choice: GateChoice, examined: Sequence[_Examined]) -> GateResult:
    gate = choice.gate
    asked = [one for one in examined if gate.id in one.result.call.gates]
    if not asked:
        return GateResult(gate.id, gate.label, "skipped", choice.reason)
    for one in asked:
        if one.problem and gate.id not in one.notes:
            return GateResult(gate.id, gate.label, "unreviewed", one.problem.reason)
    note = " ".join(dict.fromkeys(one.notes[gate.id] for one in asked))
    return GateResult(gate.id, gate.label, "clean", choice.reason, note)


def _failed_files(selection: Selection, examined: Sequence[_Examined]) -> dict[str, Problem]:
    """Files that were sent only for a ruling on a finding have had their review, so they cannot fail it."""
    to_review = {file.path for file in selection.coverage.remainder.to_review}
    failed: dict[str, Problem] = {}
    for one in examined:
        if one.problem:
            paths = selection.parts[one.result.call.part].paths
            failed |= {path: one.problem for path in paths if path in to_review}
    return failed


def _pieces_done(selection: Selection, examined: Sequence[_Examined], failed: dict[str, Problem]) -> tuple[str, ...]:
    if not failed:
        return ()
    sent = set(selection.pieces_done)
    lost: set[str] = set()
    for one in examined:
        part = selection.parts[one.result.call.part]
        if one.problem:
            lost.update(part.pieces)
        elif not failed.keys().isdisjoint(part.paths):
            sent.update(part.pieces)
    return tuple(sorted(sent - lost))


def _thread(run: Run, selection: Selection, results: Sequence[CallResult]) -> ReviewThread | None:
    """Only a thread that holds the whole review is worth resuming."""
    is_one_conversation = len({result.call.conversation for result in results}) == 1
    if not is_one_conversation or any(result.problem for result in results) or not results[-1].thread:
        return None
    gates = [gate.id for gate in selection.gates]
    if selection.thread and results[0].resumed:
        gates = [*selection.thread.gates, *gates]
    related = results[0].call.related
    seen = related.seen_if_resumed if all(result.resumed for result in results) else related.seen
    return ReviewThread(
        reviewer=run.job.reviewer,
        id=results[-1].thread,
        gates=tuple(dict.fromkeys(gates)),
        seen=seen,
        team_rules=_rules_quoted(selection, results),
        withhold=run.job.settings.withhold,
    )


def _rules_quoted(selection: Selection, results: Sequence[CallResult]) -> tuple[int, ...]:
    """The ids of the team's rules that a single conversation has had, in this round or before."""
    room = room_for(governing(selection.subject.team_rules, selection.parts[0].paths))
    quoted = {rule.id for rule in room if room[rule] or not rule.blob}
    if not (selection.thread and all(result.resumed for result in results)):
        return tuple(sorted(quoted))
    if not selection.coverage.remainder.to_review:  # a thread that is asked only for a ruling is sent no rules
        return selection.thread.team_rules
    return tuple(sorted(quoted.union(selection.thread.team_rules)))


def _summaries(results: Sequence[CallResult]) -> list[str]:
    """The gravest first. "No defects" says nothing from one part of a change, but is news from a named reviewer."""
    ranked = []
    for result in results:
        if result.reply:
            ranked.append((_gravity(result.reply), result.call.label, _said_by(result, result.reply.summary)))
    ranked.sort(key=lambda row: row[0], reverse=True)
    any_found = any(gravity for gravity, _, _ in ranked)
    return [summary for gravity, label, summary in ranked if gravity or label or not any_found]


def _gravity(reply: Reply) -> int:
    """0 for a reply that raises nothing and keeps nothing open."""
    if any(word.state == "open" for word in reply.earlier):
        return len(SEVERITIES)
    return max((len(SEVERITIES) - SEVERITIES.index(claim.severity) for claim in reply.findings), default=0)


def _said_by(result: CallResult, text: str) -> str:
    if result.call.label:
        return f"{result.call.label}: {text}"
    return text
