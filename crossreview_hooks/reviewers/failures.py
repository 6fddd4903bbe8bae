"""Tell the kind of a failure from a client's words, which are all that it gives us."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

from crossreview_hooks.reviewers.protocol import FailureKind, ReviewerError

_MAX_MESSAGE = 1500
_STATUS = r"(?:status:?|API Error:) "
# The first that matches wins: a spent quota also arrives as a 429, and an outage's page can say anything.
_SIGNS: tuple[tuple[FailureKind, str], ...] = (
    ("thread_gone", r"no rollout found|already has an active writer|thread/resume|no conversation found"),
    ("outage", rf"{_STATUS}5\d\d"),
    (
        "quota",
        rf"{_STATUS}402|usage.limit|hit your [\w ]*limit|quota|credit balance|out of (credits|extra usage)|spend.cap",
    ),
    ("rate_limit", rf"{_STATUS}429|rate.limit"),
    (
        "auth",
        rf"{_STATUS}40[13]|not logged in|(log|sign).?in again|/login|invalid.(x-)?api.key|refresh.token"
        r"|missing environment variable|authentication",
    ),
    ("refusal", r"content.filter|max_output_tokens|output token maximum|usage polic|flagged|cyber|refusal"),
    (
        "model",
        rf"{_STATUS}4(00|04|13|22)|invalid.request|invalid_json_schema|model_not_found|not supported|unsupported"
        r"|does not exist|selected model|context window|too long|input_too_large|exceeds the maximum length",
    ),
)
_REMEDIES: Mapping[FailureKind, str] = {
    "setup": "Run: crossreview doctor",
    "quota": "Wait for the limit to reset, or choose another reviewer with --reviewer.",
    "rate_limit": "Wait a minute and try again.",
    "model": "Check the model and the `reasoning` setting, or review a smaller change.",
    "outage": "Check the network and the provider's status, then try again.",
    "refusal": "Try again, or choose another reviewer with --reviewer.",
}


def kind_of(words: str, default: FailureKind = "outage") -> FailureKind:
    return next((kind for kind, sign in _SIGNS if re.search(sign, words, re.IGNORECASE)), default)


def failure(client: str, kind: FailureKind, words: str, *, login: str = "") -> ReviewerError:
    """`login` is the remedy if this is an auth failure."""
    words = " ".join(words.split())
    if len(words) > _MAX_MESSAGE:
        words = (
            words[:_MAX_MESSAGE].rpartition(" ")[0] + " …"
        )  # between words, so that no half of a key escapes masking
    elif words[-1:].isalnum() and " " in words[-30:]:  # after a long address or key, a full stop would mislead
        words += "."
    remedy = login if kind == "auth" else _REMEDIES.get(kind, "")
    if kind == "outage" and os.environ.get("CODEX_SANDBOX_NETWORK_DISABLED"):
        remedy = "This command ran in an agent's sandbox, which has no network. Run it outside the sandbox."
    return ReviewerError(kind, f"{client}: {words}", remedy)


@contextmanager
def masking(keys: Collection[str]) -> Iterator[None]:
    """A server can quote the key that it was sent."""
    try:
        yield
    except ReviewerError as error:
        message = error.message
        for key in keys:
            message = message.replace(key, "[key]")
        raise ReviewerError(error.kind, message, error.remedy) from None


@contextmanager
def disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        remedy = "Check that the cache directory is writable and that its disk has room."
        raise ReviewerError("setup", f"Cannot prepare the reviewer: {error}.", remedy) from error
