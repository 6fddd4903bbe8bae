"""Small text helpers shared by prompts and reports."""

import hashlib
import re

HEADLINE = "crossreview · "  # begins a report, and each line of progress that is worth keeping on screen

# C0 and C1 controls other than tab and newline, bidirectional overrides, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def visible(text: str) -> str:
    """Spell out the characters that would act on a terminal or hide what follows them."""
    return _UNSAFE.sub(lambda match: match.group().encode("unicode_escape").decode(), text)


def one_line(text: str) -> str:
    """As `visible`, for a name or title that must not start a line of its own."""
    return visible(text).replace("\n", "\\n")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode("utf-8", "backslashreplace")).hexdigest()


def short_range(revisions: str) -> str:
    # The empty tree, which stands for "no base", is recognised only by its whole id.
    return "..".join(name if name.startswith(("4b825dc6", "6ef19b41")) else name[:12] for name in revisions.split(".."))
