"""Run passes: lanes side by side, and in each lane one pass after another on one thread."""

import itertools
import threading
from collections.abc import Callable, Hashable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from crossreview_hooks.privacy.mask import mask_text
from crossreview_hooks.records import Problem, ReviewerInfo, Usage
from crossreview_hooks.review.passes import Pass
from crossreview_hooks.review.reply import Claim, InvalidReplyError, Reply, parse_reply, reply_schema
from crossreview_hooks.review.texts import prompt_text
from crossreview_hooks.reviewers.base import Call, Reviewer, ReviewerError, who_answered
from crossreview_hooks.text import HEADLINE
from crossreview_hooks.view.view import View

PARALLEL_PARTS = 4
# After one of these, every further call to that reviewer would fail the same way, or add to the flags on the account.
_LASTING = ("setup", "auth", "quota", "model", "flagged", "cancelled")


@dataclass
class Result:
    of: Pass
    reply: Reply | None = None
    text: str = ""  # the masked answer to a pass that expects text
    problem: Problem | None = None
    usage: Usage = field(default_factory=Usage)
    thread: str | None = None
    resumed: bool = False
    reviewer: ReviewerInfo | None = None  # who answered


def problem_from(error: ReviewerError) -> Problem:
    return Problem(error.kind, error.message, error.remedy)


@dataclass
class Executor:
    reviewers: Mapping[str, Reviewer]
    timeout: float
    view: View | None = None
    cancel: threading.Event = field(default_factory=threading.Event)
    progress: Callable[[str], None] = lambda _: None
    # Whether a claim is serious and its quote is nowhere.
    misquoted: Callable[[Pass, Claim], bool] = lambda _, __: False
    failed: dict[str, Problem] = field(default_factory=dict)  # reviewers that are not worth calling again

    def run(self, passes: Sequence[Pass]) -> list[Result]:
        """One result for each pass. A failure is a result, not an exception."""
        lanes: dict[Hashable, list[Pass]] = {}
        for one in passes:
            lanes.setdefault(one.lane, []).append(one)
        finished = itertools.count(1)

        def tell(result: Result) -> None:
            if len(passes) > 1:
                word = "failed" if result.problem else "done"
                self.progress(f"{HEADLINE}{result.of.title}: {word} ({next(finished)} of {len(passes)})")

        # A council sits all at once, however large.
        with ThreadPoolExecutor(max(PARALLEL_PARTS, len({one.voice for one in passes}))) as pool:
            try:
                return [result for lane in pool.map(partial(self._run_lane, tell), lanes.values()) for result in lane]
            except BaseException:
                self.cancel.set()
                raise

    def _run_lane(self, tell: Callable[[Result], None], lane: list[Pass]) -> list[Result]:
        results: list[Result] = []
        thread = lane[0].thread
        for one in lane:
            result = Result(one, problem=self.failed.get(one.reviewer), thread=thread)
            if not result.problem:
                self.progress(f"{one.title}: reviewing")
                self._run_pass(result, any(earlier.reply and earlier.reply.findings for earlier in results))
                tell(result)
            thread = thread if result.problem else result.thread
            results.append(result)
        return results

    def _run_pass(self, result: Result, thread_has_findings: bool) -> None:
        one = result.of
        try:
            text = self._begin(result)
            if one.expects == "text":
                result.text = mask_text(text)
                return
            try:
                reply = _validated(text, one, thread_has_findings)
            except InvalidReplyError as error:
                text = self._ask_again(result, f"{prompt_text('invalid')} {error}")
                reply = _validated(text, one, thread_has_findings)
            result.reply = self._corrected(result, reply)
        except InvalidReplyError as error:
            said = mask_text(text).strip()[:300] or "nothing"
            message = f"The reviewer's reply was invalid twice ({error}). It said: {said}"
            result.problem = Problem("invalid", message, "Run the review again, or choose another reviewer.")
        except ReviewerError as error:
            result.problem = problem_from(error)
            if error.kind in _LASTING:
                self.failed[one.reviewer] = result.problem

    def _begin(self, result: Result) -> str:
        text = self._continue(result, result.of.follow_up)
        result.resumed = text is not None
        return self._ask(result, result.of.opening) if text is None else text

    def _continue(self, result: Result, prompt: str) -> str | None:
        """None if there is no thread to continue."""
        if not result.thread:
            return None
        try:
            return self._ask(result, prompt)
        except ReviewerError as error:
            if error.kind != "thread_gone":
                raise
        result.thread = None
        return None

    def _ask_again(self, result: Result, complaint: str) -> str:
        # The gates are repeated so that the request stands alone, whatever the thread has compacted away.
        reminder = "".join(f'\n<gate id="{gate}"/>' for gate in result.of.gates)
        reminder += "".join(f'\n<finding id="{finding}"/>' for finding in result.of.earlier)
        text = self._continue(result, f"{complaint}{reminder}")
        if text is None:
            result.resumed = False
            return self._ask(result, f"{result.of.opening}\n\n{complaint}")
        return text

    def _ask(self, result: Result, prompt: str) -> str:
        one = result.of
        if self.cancel.is_set():
            raise ReviewerError("cancelled", "The review was cancelled.")
        call = Call(
            instructions=one.instructions,
            prompt=prompt,
            schema=None if one.expects == "text" else reply_schema(),
            view=self.view,
            timeout=self.timeout,
            thread=result.thread,
            keeps_thread=one.expects != "text",
        )
        result.usage += Usage(calls=1)
        answer = self.reviewers[one.reviewer].ask(call, self.cancel, lambda news: self.progress(f"{one.title}: {news}"))
        result.usage += replace(answer.usage, calls=0)
        result.thread = answer.thread
        result.reviewer = who_answered([result.reviewer, answer.reviewer]) if result.reviewer else answer.reviewer
        return answer.text

    def _corrected(self, result: Result, reply: Reply) -> Reply:
        """Ask once for quotes that are nowhere. Only their place can change, so no finding is lost on the way."""
        lost = [claim for claim in reply.findings if self.misquoted(result.of, claim)]
        if not lost:
            return reply
        titles = "".join(f"\n- {' '.join(claim.title.split())}" for claim in lost)
        try:
            second = parse_reply(self._ask_again(result, prompt_text("correction") + titles)).findings
        except (InvalidReplyError, ReviewerError):
            return reply
        by_title = {claim.title: claim for claim in second}
        claims = []
        for position, claim in enumerate(reply.findings):
            again = by_title.get(claim.title) or (second[position] if len(second) == len(reply.findings) else None)
            if claim in lost and again and not self.misquoted(result.of, replace(again, severity=claim.severity)):
                claim = replace(claim, path=again.path, line=again.line, quote=again.quote)
            claims.append(claim)
        return replace(reply, findings=tuple(claims))


def _validated(text: str, one: Pass, thread_has_findings: bool) -> Reply:
    reply = parse_reply(text)
    resolved = {word.id for word in reply.earlier if word.state == "resolved"}
    grounds = reply.findings or thread_has_findings or set(one.earlier) - resolved
    if reply.verdict == "REVISE" and not grounds and one.expects == "findings":
        raise InvalidReplyError("the verdict is REVISE, but no finding is new or open")
    return reply
