"""Make calls to reviewers: conversations side by side, and in each conversation one call after another."""

import itertools
import threading
from collections.abc import Callable, Hashable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from crossreview_hooks.context.related.records import RelatedCode
from crossreview_hooks.privacy.mask import mask_text
from crossreview_hooks.records import Problem, Progress, ReviewerInfo, Tell, Usage, tell_nobody
from crossreview_hooks.review.reply import Claim, InvalidReplyError, Reply, parse_reply, reply_schema
from crossreview_hooks.review.sections import prompt_text
from crossreview_hooks.reviewers.base import Request, Reviewer, ReviewerError, who_answered
from crossreview_hooks.reviewers.traffic import CALLS_AT_ONCE, place_for_a_call
from crossreview_hooks.text import plural
from crossreview_hooks.view.view import View

# After one of these, every further call to that reviewer would fail the same way.
_LASTING_FAILURES = ("setup", "auth", "quota", "model", "flagged", "cancelled")


class Call(Struct, frozen=True, kw_only=True):
    """One question to one reviewer."""

    title: str  # for progress, such as "part 2 of 3, Security"
    reviewer: str
    instructions: str
    opening: str  # the prompt for a new thread
    follow_up: str = ""  # the prompt for a thread that has seen the change
    material: str = ""  # what the opening holds besides its task, for putting the same before others
    thread: str | None = None  # an earlier round's thread, which the conversation continues
    # "findings" and "dispute" get a Reply; only a dispute may say REVISE without a finding. "text" gets prose.
    expects: Literal["findings", "dispute", "text"] = "findings"
    label: str = ""  # who speaks, in a council
    subject: str = ""
    part: int = 0
    gates: tuple[str, ...] = ()
    earlier: tuple[str, ...] = ()  # ids of the findings that it is asked to judge
    related: RelatedCode = RelatedCode()  # which its prompts quote

    @property
    def conversation(self) -> Hashable:
        """Calls that share this are made in order, on one thread."""
        return self.subject, self.part, self.label


class CallResult(Struct, frozen=True, kw_only=True):
    call: Call
    reply: Reply | None = None
    text: str = ""  # the masked answer to a call that expects text
    problem: Problem | None = None
    usage: Usage = Usage()
    thread: str | None = None
    resumed: bool = False  # whether it went on from the thread that it was given
    reviewer: ReviewerInfo | None = None  # who answered


class Watcher(Struct, frozen=True):
    """Whoever waits for the calls hears how they go, and may end them."""

    tell: Tell = tell_nobody
    cancel: threading.Event = field(default_factory=threading.Event)


class Caller(Struct, frozen=True, kw_only=True):
    """What every call is made with."""

    reviewers: Mapping[str, Reviewer]
    timeout: float
    view: View | None
    watcher: Watcher
    is_misquoted: Callable[[Call, Claim], bool] | None = None  # whether a claim is serious, and its quote is nowhere


def make_calls(caller: Caller, calls: Sequence[Call], failed: Mapping[str, Problem] | None = None) -> list[CallResult]:
    """One result for each call. A failure is a result, not an exception. `failed` reviewers are not asked."""
    results = _side_by_side(caller, calls, failed or {}, CALLS_AT_ONCE, settled={})
    outcomes = {result.call: result for result in results}
    while True:
        limited = _crowded_out(results)
        if not limited:
            return list(outcomes.values())
        # The provider has just shown how many conversations it takes at once.
        answered = {result.call.conversation for result in results if not result.problem}
        width = min(len(answered), CALLS_AT_ONCE // 2)
        news = f"rate limited, so asking again for {plural(len(limited), 'call')}, {width} at a time"
        caller.watcher.tell(Progress(news, is_headline=True))
        settled = {call: result for call, result in outcomes.items() if call not in limited}
        results = _side_by_side(caller, calls, lasting_failures(results), width, settled)
        for result in results:
            outcomes[result.call] = replace(result, usage=outcomes[result.call].usage + result.usage)


def _crowded_out(results: Sequence[CallResult]) -> set[Call]:
    """The calls that were rate limited by a reviewer who answered others."""
    answering = {result.call.reviewer for result in results if not result.problem}
    return {result.call for result in results if _is_limited(result) and result.call.reviewer in answering}


def _is_limited(result: CallResult) -> bool:
    return result.problem is not None and result.problem.kind == "rate_limit"


def _side_by_side(
    caller: Caller, calls: Sequence[Call], failed: Mapping[str, Problem], width: int, settled: Mapping[Call, CallResult]
) -> list[CallResult]:
    """The results of the calls that are not `settled` yet."""
    given_up = dict(failed)
    finished = itertools.count(len(settled) + 1)
    conversations: dict[Hashable, list[Call]] = {}
    for call in calls:
        conversations.setdefault(call.conversation, []).append(call)

    def make(call: Call, before: Sequence[CallResult]) -> CallResult:
        if call.reviewer in given_up:
            return CallResult(call=call, problem=given_up[call.reviewer])
        if before and _is_limited(before[-1]):  # it waits for that turn, so that the turns keep their order
            return CallResult(call=call, problem=before[-1].problem)
        result = _Exchange(caller, call, _thread_for(call, before)).result(any(map(_leaves_findings, before)))
        given_up.update(lasting_failures([result]))
        if len(calls) > 1:
            ending = "failed" if result.problem else "done"
            news = f"{call.title}: {ending} ({next(finished)} of {len(calls)})"
            caller.watcher.tell(Progress(news, is_headline=True))
        return result

    def hold(conversation: list[Call]) -> list[CallResult]:
        results: list[CallResult] = []
        for call in conversation:
            results.append(settled.get(call) or make(call, results))
        return [result for result in results if result.call not in settled]

    with ThreadPoolExecutor(width) as pool:
        try:
            return [result for results in pool.map(hold, conversations.values()) for result in results]
        except BaseException:
            caller.watcher.cancel.set()
            raise


def _thread_for(call: Call, before: Sequence[CallResult]) -> str | None:
    """A later turn carries no diff, so it may continue only a thread that has answered on this one."""
    if not before:
        return call.thread
    return next((result.thread for result in reversed(before) if not result.problem), None)


def _leaves_findings(result: CallResult) -> bool:
    return result.reply is not None and _has_grounds(result.reply, result.call)


def _has_grounds(reply: Reply, call: Call) -> bool:
    """Whether it raises a finding, or leaves an earlier one open."""
    resolved = {word.id for word in reply.earlier if word.state == "resolved"}
    return bool(reply.findings or set(call.earlier) - resolved)


def lasting_failures(results: Sequence[CallResult]) -> dict[str, Problem]:
    """The reviewers that are not worth asking again."""
    failures = {}
    for result in results:
        if result.problem and result.problem.kind in _LASTING_FAILURES:
            failures[result.call.reviewer] = result.problem
    return failures


def problem_from(error: ReviewerError) -> Problem:
    return Problem(error.kind, error.message, error.remedy)


class _Exchange:
    """The requests of one call: the question, and at most one each for an invalid reply and for misplaced quotes."""

    def __init__(self, caller: Caller, call: Call, thread: str | None) -> None:
        self._caller = caller
        self._call = call
        self._thread = thread
        self._resumed = False
        self._usage = Usage()
        self._answered_by: list[ReviewerInfo] = []

    def result(self, thread_has_findings: bool) -> CallResult:
        result = CallResult(call=self._call)
        try:
            text = self._begin()
            if self._call.expects == "text":
                result = replace(result, text=mask_text(text))
            else:
                result = self._read(text, thread_has_findings)
        except ReviewerError as error:
            result = replace(result, problem=problem_from(error))
        if self._answered_by:
            result = replace(result, reviewer=who_answered(self._answered_by))
        return replace(result, usage=self._usage, thread=self._thread, resumed=self._resumed)

    def _begin(self) -> str:
        text = self._continue(self._call.follow_up)
        if text is None:
            return self._request(self._call.opening)
        self._resumed = True
        return text

    def _read(self, text: str, thread_has_findings: bool) -> CallResult:
        try:
            reply = _validated(text, self._call, thread_has_findings)
        except InvalidReplyError as first_error:
            text = self._complain(f"{prompt_text('invalid')} {first_error}")
            try:
                reply = _validated(text, self._call, thread_has_findings)
            except InvalidReplyError as error:
                said = mask_text(text).strip()[:300] or "nothing"
                message = f"The reviewer's reply was invalid twice ({error}). It said: {said}"
                problem = Problem("invalid", message, "Run the review again, or choose another reviewer.")
                return CallResult(call=self._call, problem=problem)
        return CallResult(call=self._call, reply=self._with_quotes_corrected(reply))

    def _with_quotes_corrected(self, reply: Reply) -> Reply:
        """Ask once for quotes that are nowhere. Only their place can change, so no finding is lost on the way."""
        is_misquoted = self._caller.is_misquoted
        if not is_misquoted:
            return reply
        lost = [claim for claim in reply.findings if is_misquoted(self._call, claim)]
        if not lost:
            return reply
        titles = "".join(f"\n- {' '.join(claim.title.split())}" for claim in lost)
        try:
            second = parse_reply(self._complain(prompt_text("correction") + mask_text(titles))).findings
        except (InvalidReplyError, ReviewerError):
            return reply

        by_title = {claim.title: claim for claim in second}
        claims = []
        for position, claim in enumerate(reply.findings):
            again = by_title.get(claim.title)
            if not again and len(second) == len(reply.findings):
                again = second[position]
            if claim in lost and again and not is_misquoted(self._call, replace(again, severity=claim.severity)):
                claim = replace(claim, path=again.path, line=again.line, quote=again.quote)
            claims.append(claim)
        return replace(reply, findings=tuple(claims))

    def _complain(self, complaint: str) -> str:
        # The gates are repeated so that the request stands alone, whatever the thread has compacted away.
        reminder = "".join(f'\n<gate id="{gate}"/>' for gate in self._call.gates)
        reminder += "".join(f'\n<finding id="{finding}"/>' for finding in self._call.earlier)
        text = self._continue(complaint + reminder)
        if text is None:
            self._resumed = False
            return self._request(f"{self._call.opening}\n\n{complaint}")
        return text

    def _continue(self, prompt: str) -> str | None:
        """None if there is no thread to continue."""
        if not self._thread:
            return None
        try:
            return self._request(prompt)
        except ReviewerError as error:
            if error.kind != "thread_gone":
                raise
        self._thread = None
        return None

    def _request(self, prompt: str) -> str:
        call, caller, watcher = self._call, self._caller, self._caller.watcher
        if watcher.cancel.is_set():
            raise ReviewerError("cancelled", "The review was cancelled.")

        def tell(news: str) -> None:
            watcher.tell(Progress(f"{call.title}: {news}"))

        schema = None if call.expects == "text" else reply_schema()
        request = Request(
            instructions=call.instructions,
            prompt=prompt,
            schema=schema,
            view=caller.view,
            timeout=caller.timeout,
            thread=self._thread,
            keeps_thread=call.expects != "text",
        )
        with place_for_a_call(caller.timeout, watcher.cancel, tell):
            tell("reviewing")
            self._usage += Usage(calls=1)
            try:
                answer = caller.reviewers[call.reviewer].ask(request, watcher.cancel, tell)
            except ReviewerError as error:
                self._usage += replace(error.usage, calls=0)
                raise
        self._usage += replace(answer.usage, calls=0)
        self._thread = answer.thread
        self._answered_by.append(answer.reviewer)
        return answer.text


def _validated(text: str, call: Call, thread_has_findings: bool) -> Reply:
    reply = parse_reply(text)
    has_grounds = thread_has_findings or _has_grounds(reply, call)
    if reply.verdict == "REVISE" and not has_grounds and call.expects == "findings":
        raise InvalidReplyError("the verdict is REVISE, but no finding is new or open")
    return reply
