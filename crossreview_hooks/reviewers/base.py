"""What a review asks of a backend, and how a backend fails."""

import os
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal, Protocol

from msgspec import Struct

from crossreview_hooks.errors import CrossreviewError
from crossreview_hooks.privacy.mask import mask_text
from crossreview_hooks.records import ReviewerInfo, Usage
from crossreview_hooks.regex import Regex
from crossreview_hooks.view.view import View

ShowActivity = Callable[[str], None]  # given what a reviewer is doing, such as "reading cart.py"
FailureKind = Literal[
    "setup",  # not installed, too old, a missing extra, a safety option rejected
    "auth",
    "quota",
    "rate_limit",
    "model",  # the provider rejects the model, the effort or the request
    "outage",
    "timeout",
    "refusal",  # a refused or cut-off answer
    "flagged",  # the provider's filter stopped the request. Flags add up on the user's account.
    "thread_gone",  # the thread cannot be resumed; the caller starts a new one
    "cancelled",
]


class ReviewerError(CrossreviewError):
    """A call gave no answer. `message` is the cause in the reviewer's own words, with keys masked.

    `retry_after` is set for a failure that may soon pass: the seconds that the provider asked us to wait, or 0.
    `usage` is what the call is known to have spent.
    """

    def __init__(self, kind: FailureKind, message: str, remedy: str = "", *, retry_after: float | None = None) -> None:
        super().__init__(f"{message} {remedy}".strip())
        self.kind = kind
        self.message = message
        self.remedy = remedy
        self.retry_after = retry_after
        self.usage = Usage()


class Readiness(Struct, frozen=True):
    info: ReviewerInfo
    reads_files: bool = True  # False when the reviewer cannot be given our tools


class Request(Struct, frozen=True, kw_only=True):
    instructions: str
    prompt: str
    schema: dict[str, Any] | None  # None asks for plain text
    view: View | None  # None: no tools
    timeout: float
    thread: str | None = None
    keeps_thread: bool = True  # False: no transcript is stored, and the answer has no thread


class Answer(Struct, frozen=True, kw_only=True):
    text: str  # not yet validated
    thread: str | None
    usage: Usage  # of this call alone
    reviewer: ReviewerInfo  # who really answered


class Reviewer(Protocol):
    def prepare(self) -> Readiness:
        """Check the set-up without a model request. Raises ReviewerError. Safe to call again."""

    def ask(self, request: Request, cancel: threading.Event, progress: ShowActivity) -> Answer:
        """Make one call, from any thread. It ends by `request.timeout`, or soon after `cancel` is set."""


def who_answered(reviewers: Sequence[ReviewerInfo]) -> ReviewerInfo:
    """One description for several calls. They differ when a fallback, or another model, answered some."""
    names = dict.fromkeys(reviewer.name for reviewer in reviewers)
    models = dict.fromkeys(reviewer.model for reviewer in reviewers if reviewer.model)
    notes = dict.fromkeys(note for reviewer in reviewers for note in reviewer.notes)
    return ReviewerInfo(" and ".join(names), " and ".join(models) or None, reviewers[0].reasoning, tuple(notes))


class Deadline:
    """The time and the cancel switch that every step of one call shares."""

    def __init__(self, seconds: float, cancel: threading.Event | None = None) -> None:
        self._seconds = seconds
        self._end = time.monotonic() + seconds
        self._cancel = cancel or threading.Event()

    @property
    def seconds_left(self) -> float:
        return self._end - time.monotonic()

    def check(self, who: str) -> None:
        if self._cancel.is_set():
            raise ReviewerError("cancelled", "The review was cancelled.")
        if self.seconds_left <= 0:
            raise ReviewerError("timeout", f"{who} gave no answer in {self._seconds:g} s.", _REMEDIES["timeout"])

    def pause(self, seconds: float) -> None:
        """It ends early on a cancel, which the next `check` raises."""
        self._cancel.wait(seconds)


_MAX_MESSAGE_CHARS = 1500
_STATUS = r"(?:status:?|API Error:) "
# The first that matches wins: a flag arrives under any status, a spent quota also arrives as a 429, and an outage's
# page can say anything.
_SIGNS: Mapping[FailureKind, str] = {
    "flagged": r"(was|been|safeguards) flagged|(cyber|bio)_policy|cybersecurity risk|usage polic|policy.violation"
    r"|content.(management.)?(filter|policy)|invalid.prompt|for safety reasons|safety system|content exists risk"
    r"|data_inspection_failed",
    "thread_gone": r"no rollout found|already has an active writer|thread/resume|no conversation found"
    r"|invalid_encrypted_content",
    "outage": rf"{_STATUS}5\d\d|at capacity|overloaded",
    "quota": rf"{_STATUS}402|usage.limit|(hit|reached) your [\w .'-]*limit|quota|credit balance|spend.cap"
    r"|out of (usage )?credits|out of extra usage|plan, upgrade",
    "rate_limit": rf"{_STATUS}429|rate.limit",
    "auth": rf"{_STATUS}40[13]|not logged in|(log|sign).?in again|/login|invalid.(x-)?api.key|refresh.token"
    r"|missing environment variable|authentication|auth command",
    "refusal": r"max_output_tokens|output token maximum|refusal",
    "model": rf"{_STATUS}4(00|04|13|22)|invalid.request|invalid_json_schema|model_not_found|not supported|unsupported"
    r"|does not exist|selected model|context window|too long|input_too_large|exceeds the maximum length",
}
_ADDRESS = Regex(r"\w+://\S+")
_AMOUNT = r"(\d+(?:\.\d+)?) ?(ms|millisecond|[smhd])[a-z]*"
_ASKED_WAIT = Regex(rf"(?:try again|retry) (?:in|after) ((?:{_AMOUNT},? ?(?:and )?)+)")
_AMOUNTS = Regex(_AMOUNT)
_UNIT_SECONDS = {"ms": 0.001, "millisecond": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_LONGEST_RATE_LIMIT = 600  # seconds. A limit that lasts longer is a spent quota, whatever the provider calls it.
_REMEDIES: Mapping[FailureKind, str] = {
    "setup": "Run: crossreview doctor",
    "auth": "Check the key.",
    "quota": "Wait for the limit to reset or add credit, or choose another reviewer with --reviewer.",
    "rate_limit": "Wait a little and try again.",
    "model": "Check the model's name and `reasoning` (`default` suits any model), or review a smaller change.",
    "outage": "Check the network and the provider's status, then try again.",
    "timeout": "Try again, or allow more time with --timeout.",
    "refusal": "Try again, or choose another reviewer with --reviewer.",
    "flagged": "Each flag counts against your account. Choose another reviewer with --reviewer, or exclude the file.",
}


def kind_of(words: str, default: FailureKind = "outage") -> FailureKind:
    """Tell the kind of a failure from a client's words, which are all that it gives us."""
    words = _ADDRESS.sub("", words)
    for kind, sign in _SIGNS.items():
        if Regex(f"(?i){sign}").search(words):
            return kind
    return default


def failure(
    who: str, kind: FailureKind, words: str, remedy: str = "", *, retry_after: float | None = None
) -> ReviewerError:
    """A failure in somebody else's words. Raise it inside `reporting`, which makes them fit to print.

    Where a limit comes with a time to wait, that time tells a rate limit from a spent quota.
    """
    wait = retry_after or _asked_wait(words)
    if wait and kind in ("quota", "rate_limit"):
        kind = "rate_limit" if wait <= _LONGEST_RATE_LIMIT else "quota"
        retry_after = wait
    if kind == "outage" and os.environ.get("CODEX_SANDBOX_NETWORK_DISABLED"):
        remedy = "This command ran in an agent's sandbox, which has no network. Run it outside the sandbox."
        retry_after = None
    return ReviewerError(kind, f"{who}: {words}", remedy or _REMEDIES.get(kind, ""), retry_after=retry_after)


def _asked_wait(words: str) -> float:
    """The seconds in "try again in 7h12m3s" or "retry after 2 seconds", or else 0."""
    asked = _ASKED_WAIT.search(words.lower())
    if not asked:
        return 0
    return sum(float(number) * _UNIT_SECONDS[unit] for number, unit in _AMOUNTS.findall(asked[1]))


def as_flagged(error: ReviewerError) -> ReviewerError:
    return ReviewerError("flagged", error.message, _REMEDIES["flagged"])


@contextmanager
def reporting(keys: Collection[str] = ()) -> Iterator[None]:
    """Let every failure leave as a ReviewerError of one line, with no secret. A server can quote the `keys`."""
    try:
        yield
    except OSError as error:
        remedy = "Check that the cache and temporary directories are writable and that their disk has room."
        raise ReviewerError("setup", f"Cannot prepare the reviewer: {error}.", remedy) from error
    except ReviewerError as error:
        printable = ReviewerError(error.kind, _printable(error.message, keys), error.remedy)
        printable.usage = error.usage
        raise printable from None


def _printable(message: str, keys: Collection[str]) -> str:
    """Masked before it is cut, since half of a key is not recognised."""
    for key in keys:
        message = message.replace(key, "[key]")
    message = " ".join(mask_text(message).split())
    if len(message) > _MAX_MESSAGE_CHARS:
        return f"{message[:_MAX_MESSAGE_CHARS]} …"
    ends_in_an_address = " " not in message[-30:]  # which a full stop would seem to be part of
    if message.endswith((".", "!", "?", "…")) or ends_in_an_address:
        return message
    return f"{message}."
