"""Tell a vendor from the name of its agent or model, from a commit's trailers, or from an agent's variables."""

import os
from collections.abc import Iterable

from crossreview_hooks.errors import UsageError
from crossreview_hooks.regex import Regex
from crossreview_hooks.reviewers.environment import AGENT_MARKERS

# By address, since a person can be called Claude.
_TRAILER_VENDORS = {
    "noreply@anthropic.com": "anthropic",
    "noreply@openai.com": "openai",
    "codex@openai.com": "openai",
}
# Words in the name of an agent or a model.
NAME_VENDORS = {
    "claude": "anthropic",
    "anthropic": "anthropic",
    "codex": "openai",
    "gpt": "openai",
    "openai": "openai",
    "gemini": "google",
    "gemma": "google",
    "google": "google",
}
_WORD = Regex("[a-z]+")


def vendor_in(name: str) -> str | None:
    for word in _WORD.findall(name.lower()):
        if word in NAME_VENDORS:
            return NAME_VENDORS[word]
    return None


def require_vendor(name: str) -> str:
    vendor = vendor_in(name)
    if not vendor:
        raise UsageError(f"`{name}` names no known agent or vendor. Use one of {', '.join(NAME_VENDORS)}.")
    return vendor


def agents_at_work(agent: str | None = None) -> set[str]:
    """`agent` is one that has named itself. Markers are inherited, so one agent started by another shows both."""
    vendors = [vendor_in(agent or ""), vendor_in(os.environ.get("AI_AGENT", ""))]
    for marker, vendor in AGENT_MARKERS.items():
        if os.environ.get(marker):
            vendors.append(vendor)
    return {vendor for vendor in vendors if vendor}


def vendors_of_trailers(trailers: Iterable[str]) -> set[str]:
    """They are the values of Co-authored-by."""
    addresses = {trailer.rpartition("<")[2].strip("> \t\r\n").lower() for trailer in trailers}
    return {vendor for address, vendor in _TRAILER_VENDORS.items() if address in addresses}
