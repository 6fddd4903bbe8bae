"""Mask the secrets in text that is not a file of the repository: plans, replies, transcripts and errors."""

import os
import re

from crossreview_hooks.errors import CrossreviewError
from crossreview_hooks.privacy.fingerprints import fingerprint, user_key
from crossreview_hooks.privacy.hits import apply_masks

_KEY_VARIABLE = re.compile(
    r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL|(?:^|_)(?:PASS|PASSPHRASE|PAT|AUTH)(?:$|_)", re.IGNORECASE
)
_ENDS_AS_KEY = re.compile(r"(?:KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASS|PASSPHRASE)$", re.IGNORECASE)


def warm_up() -> None:
    """Load the scanner ahead of need. The first time on a machine, this compiles its rules."""
    from crossreview_hooks.privacy import kingfisher, scan  # noqa: F401

    kingfisher.load()


def mask_text(text: str) -> str:
    if not text:
        return text
    from crossreview_hooks.privacy.scan import OWN_DETECTORS, scan

    key = user_key()
    for value in _environment_secrets():
        text = text.replace(value, f"[MASKED:{fingerprint(os.fsencode(value), key)[:4]}]")
    data = text.encode(errors="surrogatepass")
    try:
        hits = scan(data, key)
    except CrossreviewError:  # the message that says so must still be printable
        hits = scan(data, key, OWN_DETECTORS)
    masked = apply_masks(data, hits)
    try:
        return masked.decode(errors="surrogatepass")
    except UnicodeDecodeError:  # a mask cut a character in two
        return masked.decode(errors="replace")


def _environment_secrets() -> list[str]:
    """Longest first, since one may contain another."""
    from crossreview_hooks.privacy.values import is_random

    values = {
        line
        for name, value in os.environ.copy().items()
        if _KEY_VARIABLE.search(name) and not os.path.exists(value)
        for line in map(str.strip, value.splitlines())
        if len(line) >= 8 and (_ENDS_AS_KEY.search(name) or is_random(os.fsencode(line)))
    }
    return sorted(values, key=len, reverse=True)
