"""Try again after a failure that passes, and turn to another reviewer after one that does not."""

import random
import threading
from collections.abc import Callable, Mapping
from typing import TypeVar

from msgspec.structs import replace

from crossreview_hooks.records import Problem
from crossreview_hooks.reviewers.base import Answer, Deadline, Readiness, Request, Reviewer, ReviewerError, ShowActivity
from crossreview_hooks.reviewers.traffic import LONGEST_PAUSE, hold_back, wait_if_held_back

T = TypeVar("T")

PAUSES = (1.0, 3.0, 9.0)
# Only these send the change elsewhere. A rejected login or model is for the user to correct.
_UNAVAILABLE = ("quota", "rate_limit", "outage")
_UNUSABLE = ("setup", "auth", "model")
_OWNER_ENDS = "\n"  # in a fallback's thread, after its name


def with_retries(attempt: Callable[[], T], provider: str, deadline: Deadline, progress: ShowActivity) -> T:
    """The pause after a rate limit is kept by every other call to that provider too."""
    wait_if_held_back(provider, deadline, progress)
    for pause in PAUSES:
        try:
            return attempt()
        except ReviewerError as error:
            if error.retry_after is None:
                raise
            # Calls that failed together must not all return together.
            seconds = max(pause * random.uniform(1, 1.5), error.retry_after)
            if seconds > min(LONGEST_PAUSE, deadline.seconds_left):
                raise
            if error.kind == "rate_limit":
                hold_back(provider, seconds)
            progress(f"{_reason(error)}; trying again in {seconds:.0f} s")
            deadline.pause(seconds)
            wait_if_held_back(provider, deadline, progress)
    return attempt()


class WithFallback:
    """A reviewer, with others to ask while it is unavailable. One that has failed is not asked again."""

    def __init__(self, reviewers: Mapping[str, Reviewer], caveats: Mapping[str, str]) -> None:
        """By name, the user's first choice first. `caveats` are for the report, should that reviewer answer."""
        self._caveats = caveats
        self._reviewers = reviewers
        self._first = next(iter(reviewers))
        self._failures: dict[str, ReviewerError] = {}

    def prepare(self) -> Readiness:
        return self._reviewers[self._first].prepare()

    def ask(self, request: Request, cancel: threading.Event, progress: ShowActivity) -> Answer:
        for name in self._reviewers:
            if name in self._failures:
                continue
            try:
                return self._ask(name, request, cancel, progress)
            except ReviewerError as error:
                is_fallback = name != self._first
                if not (error.kind in _UNAVAILABLE or (is_fallback and error.kind in _UNUSABLE)):
                    raise
                self._failures[name] = error
        first = self._failures[self._first]
        message = first.message
        for name in list(self._reviewers)[1:]:
            message += f" The fallback {name} failed too: {self._failures[name].message}"
        raise ReviewerError(first.kind, message, first.remedy)

    def _ask(self, name: str, request: Request, cancel: threading.Event, progress: ShowActivity) -> Answer:
        owner, _, thread = (request.thread or "").rpartition(_OWNER_ENDS)
        if thread and (owner or self._first) != name:
            raise ReviewerError("thread_gone", "The earlier thread is another reviewer's.")
        if name == self._first:
            return self._reviewers[name].ask(request, cancel, progress)
        cause = self._failures[self._first]
        progress(f"{_reason(cause)}; asking {name}")
        answer = self._reviewers[name].ask(replace(request, thread=thread or None), cancel, progress)
        notes = [f"{name} answered in place of {self._first}, because {_reason(cause)}. {cause.message}"]
        if name in self._caveats:
            notes.append(self._caveats[name])
        return replace(
            answer,
            thread=answer.thread and f"{name}{_OWNER_ENDS}{answer.thread}",
            reviewer=replace(answer.reviewer, notes=(*notes, *answer.reviewer.notes)),
        )


def _reason(error: ReviewerError) -> str:
    return Problem(error.kind, error.message).reason
