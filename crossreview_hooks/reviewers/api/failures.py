"""Turn what an SDK raises, and what a 200 can hide, into a ReviewerError."""

import re

from pydantic_ai import exceptions
from pydantic_ai.messages import ModelResponse

from crossreview_hooks.reviewers.api.endpoint import Endpoint
from crossreview_hooks.reviewers.protocol import FailureKind, ReviewerError

_MAX_MESSAGE_CHARS = 600
_CLASSES: tuple[tuple[type[Exception], FailureKind], ...] = (
    (exceptions.ModelQuotaExceededError, "quota"),
    (exceptions.ModelAuthenticationError, "auth"),
    (exceptions.ModelRateLimitError, "rate_limit"),
    (exceptions.ContentFilterError, "refusal"),
    (exceptions.ModelRequestRejectedError, "model"),
    (exceptions.UserError, "model"),
)
_STATUSES: dict[int, FailureKind] = {401: "auth", 402: "quota", 403: "auth", 408: "outage", 429: "rate_limit"}
_REMEDIES: dict[FailureKind, str] = {
    "auth": "Check the key.",
    "quota": "Check the account's credit.",
    "rate_limit": "Try again later.",
    "model": "Check the model's name, and `reasoning`: `default` suits a model with no effort levels.",
    "outage": "Check that the endpoint is up, and try again.",
}


def explain(error: Exception, endpoint: Endpoint, *, resumed: bool) -> ReviewerError:
    words = _masked(_words(error), endpoint)
    # The second is llama.cpp's name for it.
    if isinstance(error, exceptions.ModelContextWindowExceededError) or "exceed_context_size_error" in str(error):
        if resumed:
            return ReviewerError("thread_gone", words)
        return ReviewerError("model", words, "Use a model with a larger context, or send less.")
    kind = _kind(error)
    return ReviewerError(kind, words, _REMEDIES.get(kind, ""))


def check_finished(response: ModelResponse, endpoint: Endpoint) -> None:
    if response.finish_reason in ("stop", "tool_call"):
        return
    details = response.provider_details or {}
    reason = details.get("refusal") or details.get("finish_reason") or details.get("block_reason")
    if response.finish_reason == "length":
        raise ReviewerError("refusal", f"{endpoint.name}: the answer was cut off at the model's token limit.")
    if reason or response.finish_reason:
        words = f"the model refused or gave up ({reason or response.finish_reason})."
        raise ReviewerError("refusal", _masked(words, endpoint))
    raise ReviewerError("outage", f"{endpoint.name}: the connection ended before the answer did.", _REMEDIES["outage"])


def check_read_whole(response: ModelResponse, prompt: str, endpoint: Endpoint) -> None:
    """Some local servers drop what does not fit their context without a word, and the model approves the rest."""
    # No tokeniser fits two words into a token, and no context is smaller than this floor.
    if not endpoint.built_in and 1000 < response.usage.input_tokens < len(re.findall(r"\w+", prompt)) * 0.8:
        message = f"{endpoint.name}: the model read only {response.usage.input_tokens:,} tokens of a longer prompt."
        raise ReviewerError("model", message, "Raise the server's context length.")


def _kind(error: Exception) -> FailureKind:
    for kind_of_error, kind in _CLASSES:
        if isinstance(error, kind_of_error):
            return kind
    status = getattr(error, "status_code", 500)
    return _STATUSES.get(status, "model" if 400 <= status < 500 else "outage")


def _words(error: Exception) -> str:
    if not isinstance(error, exceptions.ModelHTTPError):
        return str(error) or type(error).__name__
    body = error.body
    while isinstance(body, dict) and (inner := body.get("error") or body.get("message")):
        body = inner
    return f"HTTP {error.status_code}: {body}"


def _masked(words: str, endpoint: Endpoint) -> str:
    from crossreview_hooks.privacy.mask import mask_text

    if endpoint.key:
        words = words.replace(endpoint.key, "[key]")
    return f"{endpoint.name}: {' '.join(mask_text(words).split())[:_MAX_MESSAGE_CHARS].rstrip('.')}."
