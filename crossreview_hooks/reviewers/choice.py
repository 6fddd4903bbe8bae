"""Choose, before any request, a reviewer whose vendor did not write the change."""

import os
import re
from collections.abc import Sequence

from msgspec import Struct

from crossreview_hooks.errors import UsageError
from crossreview_hooks.reviewers.environment import AGENT_MARKERS, INSIDE_REVIEWER
from crossreview_hooks.reviewers.registry import Spec, check_spec, is_set_up, parse_spec
from crossreview_hooks.settings.model import Settings

# By address, since a person can be called Claude.
_TRAILER_VENDORS = {
    "noreply@anthropic.com": "anthropic",
    "noreply@openai.com": "openai",
    "codex@openai.com": "openai",
}
# Words in the name of an agent or a model.
_NAME_VENDORS = {
    "claude": "anthropic",
    "anthropic": "anthropic",
    "codex": "openai",
    "gpt": "openai",
    "openai": "openai",
    "gemini": "google",
    "gemma": "google",
    "google": "google",
}


class Choice(Struct, frozen=True):
    spec: str
    accepted: tuple[str, ...]  # the listed reviewers whose earlier reviews may be reused
    notice: str = ""


def choose_reviewer(settings: Settings, trailers: Sequence[str] = (), agent: str | None = None) -> Choice:
    """`trailers` are the change's Co-authored-by values. `agent` names the agent whose hook called us."""
    if any(text.strip().lower() == "none" for text in settings.reviewer):
        if len(settings.reviewer) > 1:
            raise UsageError("`none` cannot be one of a list of reviewers")
        return Choice("none", ("none",))
    listed = [parse_spec(text, settings) for text in settings.reviewer]
    authors = _authors(trailers, agent)
    others = [spec for spec in listed if _vendor(spec) not in authors]
    preferred = others + [spec for spec in listed if spec not in others]
    # With nothing set up, the first is asked all the same: its failure says what is missing.
    chosen = next(filter(is_set_up, preferred), preferred[0]) if len(listed) > 1 else listed[0]
    check_spec(str(chosen), settings)
    accepted = tuple(dict.fromkeys(map(str, [chosen, *(others if chosen in others else listed)])))
    if chosen in others:
        return Choice(str(chosen), accepted)
    remedy = f"Set up {others[0]}" if others else "Add another vendor's model to `reviewer`"
    notice = f"Author and reviewer are the same vendor ({_vendor(chosen)}). {remedy} for an independent review."
    return Choice(str(chosen), accepted, notice)


def under_agent() -> bool:
    """Whether a coding agent is running us.

    CLAUDECODE counts here, where a mistake only shortens a wait. It does not name an author, since editors set it too.
    """
    return any(map(os.environ.get, (*AGENT_MARKERS, "CLAUDECODE"))) or os.environ.get("AGENT") == "amp"


def inside_reviewer() -> bool:
    """Whether one of our own reviewers is running us."""
    return bool(os.environ.get(INSIDE_REVIEWER))


def _authors(trailers: Sequence[str], agent: str | None) -> set[str]:
    """Every vendor seen: markers are inherited, so one agent started by another shows both."""
    vendors = {vendor for name, vendor in AGENT_MARKERS.items() if os.environ.get(name)}
    vendors |= {_named_vendor(agent or ""), _named_vendor(os.environ.get("AI_AGENT", ""))}
    vendors |= {_TRAILER_VENDORS.get(trailer.rpartition("<")[2].strip("> \t\r\n").lower()) for trailer in trailers}
    return {vendor for vendor in vendors if vendor}


def _vendor(spec: Spec) -> str | None:
    if declared := spec.provider.vendor:
        return _NAME_VENDORS.get(declared.lower(), declared.lower())
    # An endpoint of the user's own can serve anyone's model, whatever protocol it speaks.
    return _named_vendor(spec.model or "") or (None if spec.provider.base_url else spec.backend.vendor)


def _named_vendor(name: str) -> str | None:
    return next((_NAME_VENDORS[word] for word in re.findall("[a-z]+", name.lower()) if word in _NAME_VENDORS), None)
