"""What one attempt to review a subject's remainder came to."""

from msgspec import Struct

from crossreview_hooks.records import Finding, GateResult, Problem, ReviewerInfo, Usage
from crossreview_hooks.reuse.link import Thread


class Outcome(Struct, frozen=True, kw_only=True):
    findings: tuple[Finding, ...]  # the earlier ones as they now stand, and the new
    judged: frozenset[str] = frozenset()  # ids that a reviewer has just ruled on or raised
    gates: tuple[GateResult, ...] = ()
    failed: dict[str, str] = {}  # files that got no valid review, and why
    pieces_done: tuple[str, ...] = ()  # the pieces of those files that did
    skipped: dict[str, str] = {}  # files that turned out to need none
    problems: tuple[Problem, ...] = ()
    answered: bool = False  # whether any pass got a valid reply
    reviewer: ReviewerInfo | None = None
    thread: Thread | None = None
    summary: str = ""
    usage: Usage = Usage()
