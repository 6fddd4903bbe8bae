"""Notice a server that silently drops what does not fit its context, as Ollama does. The model would approve the rest.

The only sign is the number of tokens that the server says it read.
"""

from crossreview_hooks.regex import Regex
from crossreview_hooks.reviewers.base import ReviewerError, failure

# No context is smaller than this, so a lower count comes from a server that does not really count.
_FEWEST_CREDIBLE_TOKENS = 1000
_USUAL_TOKENS_PER_CHAR = 0.25
_TOLERANCE = 0.75
_WORD = Regex(r"\w+")
_FILLER = Regex(r"[\s=_*#.~─-]{2,}")  # indentation and rules, of which one token can hold dozens


def all_tokens(input_tokens: int, cached_tokens: int) -> int:
    """Some gateways count as input only what was not in their cache."""
    if cached_tokens > input_tokens:
        return input_tokens + cached_tokens
    return input_tokens


def prompt_was_cut(prompt: str, tokens_read: int) -> bool:
    """No tokeniser fits two words into a token."""
    if tokens_read <= _FEWEST_CREDIBLE_TOKENS or tokens_read * 2 >= len(prompt):
        return False
    return tokens_read < len(_WORD.findall(prompt)) * 0.8


def history_was_cut(earlier: str, earlier_tokens: int, added: str, tokens_read: int) -> bool:
    """Whether a request counted too few tokens for one that held an `earlier` request and the `added` text."""
    if max(earlier_tokens, tokens_read) <= _FEWEST_CREDIBLE_TOKENS:
        return False
    tokens_per_char = min(earlier_tokens / max(_size(earlier), 1), _USUAL_TOKENS_PER_CHAR)
    return tokens_read < earlier_tokens + _size(added) * tokens_per_char * _TOLERANCE


def was_cut(who: str, tokens_read: int, *, resumed: bool) -> ReviewerError:
    words = f"the server dropped part of the conversation, and the model read only {tokens_read:,} tokens of it."
    if resumed:
        return failure(who, "thread_gone", words)  # a new one is shorter
    remedy = "Raise the server's context length: in Ollama OLLAMA_CONTEXT_LENGTH or num_ctx, in llama.cpp --ctx-size."
    return failure(who, "model", words, remedy)


def _size(text: str) -> int:
    return len(_FILLER.sub(" ", text))
