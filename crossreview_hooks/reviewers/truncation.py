"""Notice a server that silently drops what does not fit its context, as Ollama does. The model would approve the rest.

The only sign is the number of tokens that the server says it read. Each request holds the one before it and some new
text, so its count must be higher by at least the fewest tokens that this text can take.
"""

from itertools import islice

from crossreview_hooks.regex import Regex
from crossreview_hooks.reviewers.base import ReviewerError, failure

# No context is smaller than this, so a lower count comes from a server that does not really count.
_FEWEST_CREDIBLE_TOKENS = 1000
# A request that was cut to fit counts exactly as many tokens as the context has.
_USUAL_CONTEXTS = frozenset(2**power for power in range(11, 19))
# Tokenisers first split a text much like this, and no token spans two pieces.
_PIECE = Regex(r"[^\r\n\pL\pN]?[\pL\pM_]+|\pN{1,3}| ?[^\s\pL\pN]+[\r\n]*|\s+")
_CHARS_PER_TOKEN = 4.2  # a little over the 4 by which some servers estimate their counts
_TOOLS_TOKENS = 1000  # more than our tools' definitions take in any model's template


class Tally:
    """Follows one call to a server, in order: what is sent, and what the server counts."""

    def __init__(self, who: str, *, resumed: bool, lasting: int = 0) -> None:
        """`lasting` is that of the thread's previous call."""
        self._who = who
        self._resumed = resumed
        self._counts: list[int] = []
        self._is_counted = lasting > 0
        self._least = 0  # that the next request can count
        self._lasting = lasting  # the same without the model's reasoning, which a server may drop at a new prompt

    @property
    def lasting(self) -> int:
        """The fewest tokens that the thread brings to its next call. It is 0 if the server does not count."""
        if self._is_counted:
            return max(self._lasting, 0)
        return 0

    def add_prompt(self, text: str) -> None:
        self._lasting += _fewest_tokens(text)
        self._least = self._lasting

    def add_result(self, text: str) -> None:
        tokens = _fewest_tokens(text)
        self._lasting += tokens
        self._least += tokens

    def remove_tools(self) -> None:
        self._least -= _TOOLS_TOKENS
        self._lasting -= _TOOLS_TOKENS

    def check(self, tokens_read: int) -> None:
        """Raises if the request that has just been answered was not read whole."""
        if not tokens_read:
            return
        self._counts.append(tokens_read)
        self._is_counted = self._is_counted or tokens_read > _FEWEST_CREDIBLE_TOKENS
        is_made_up = len(self._counts) > 1 and len(set(self._counts)) == 1
        is_too_few = self._is_counted and not is_made_up and tokens_read < self._least
        if is_too_few or tokens_read in _USUAL_CONTEXTS:
            raise self._was_cut(tokens_read)
        self._least = tokens_read
        if len(self._counts) == 1 and not self._resumed:  # the one request that holds no reasoning
            self._lasting = tokens_read

    def _was_cut(self, tokens_read: int) -> ReviewerError:
        words = f"the server dropped part of the conversation, and the model read only {tokens_read:,} tokens of it."
        if self._resumed:
            return failure(self._who, "thread_gone", words)  # a new one is shorter
        settings = "in Ollama OLLAMA_CONTEXT_LENGTH or num_ctx, in llama.cpp --ctx-size"
        return failure(self._who, "model", words, f"Raise the server's context length: {settings}.")


def all_tokens(input_tokens: int, cached_tokens: int) -> int:
    """Some gateways count as input only what was not in their cache."""
    if cached_tokens > input_tokens:
        return input_tokens + cached_tokens
    return input_tokens


def text_of(result: object) -> str:
    """A tool's result as a client records it: text, or a list of parts."""
    if isinstance(result, list):
        return "".join(str(part.get("text", "")) for part in result if isinstance(part, dict))
    return str(result or "")


def _fewest_tokens(text: str) -> int:
    most = int(len(text) / _CHARS_PER_TOKEN)
    return sum(1 for _ in islice(_PIECE.finditer(text), most))
