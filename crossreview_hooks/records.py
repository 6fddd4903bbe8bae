"""Findings and reports: the records that every layer shares. The JSON report is `Report` as it stands."""

from collections.abc import Callable, Iterable
from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

ID_LENGTH = 6

Severity = Literal["critical", "high", "medium", "low"]
BlockOn = Literal["critical", "high", "medium", "low", "never"]
Verdict = Literal["DEADLOCK", "REVISE", "UNREVIEWED", "APPROVED", "SKIPPED"]
Origin = Literal["review", "pre-commit", "pre-push", "background", "agent", "plan", "ship", "mcp"]
GateStatus = Literal["clean", "findings", "skipped", "unreviewed"]
ProblemKind = Literal[
    "setup",
    "auth",
    "quota",
    "rate_limit",
    "model",
    "outage",
    "timeout",
    "refusal",
    "flagged",
    "cancelled",
    "invalid",
    "incomplete",
    "too_large",
    "withheld",
    "running",
    "deferred",
    "not_awaited",
    "deadlock",
    "crash",
    "thread_gone",
]

PASSING: tuple[Verdict, ...] = ("APPROVED", "SKIPPED")
PLAN_STEPS = "plan-steps"  # the gate that holds code against its plan
SEVERITIES: tuple[Severity, ...] = get_args(Severity)  # worst first
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)  # worst first

_REASONS: dict[ProblemKind, str] = {
    "setup": "the reviewer is not set up",
    "auth": "the reviewer is not logged in",
    "quota": "the reviewer's quota is used up",
    "rate_limit": "the reviewer is rate limited",
    "model": "the provider rejected the request",
    "outage": "the reviewer failed",
    "timeout": "the reviewer timed out",
    "refusal": "the reviewer refused or was cut off",
    "flagged": "the provider flagged the change",
    "cancelled": "the review was cancelled",
    "invalid": "the reply was invalid",
    "incomplete": "the reply left out a gate",
    "too_large": "the change is too large",
    "withheld": "a program or configuration that was renamed from a withheld file",
    "running": "the review is still running",
    "deferred": "not reviewed yet",
    "not_awaited": "left to the background",
    "deadlock": "no rounds are left",
    "crash": "the review stopped unexpectedly",
    "thread_gone": "the reviewer lost its thread",
}


def is_at_least(severity: Severity, bar: Severity) -> bool:
    return SEVERITIES.index(severity) <= SEVERITIES.index(bar)


class Progress(Struct, frozen=True):
    """News of a review that is under way."""

    text: str
    is_headline: bool = False  # worth keeping on the screen, and in a log


Tell = Callable[[Progress], None]


def tell_nobody(progress: Progress) -> None:
    pass


class Remark(Struct, frozen=True):
    by: str
    text: str


class Excerpt(Struct, frozen=True, kw_only=True):
    """The masked lines that a finding is on, and a few around them. A line keeps its carriage return."""

    blob: str  # the version of the file that they are from
    before: tuple[str, ...]
    flagged: tuple[str, ...]  # the first is the finding's `line`
    after: tuple[str, ...]
    # If the file has the flagged lines more than once: a digest of its text. Only there does the number tell which.
    only_in: str = ""


class Finding(Struct, frozen=True, kw_only=True):
    """A finding as people see it."""

    id: str
    state: Literal["open", "resolved", "dismissed"] = "open"
    gate: str
    severity: Severity
    introduced: bool
    path: str
    line: int
    quote: str
    title: str
    problem: str
    cause: str
    impact: str
    fix: str
    replacement: str = ""  # the reviewer's new text for the quote
    excerpt: Excerpt | None = None
    ambiguous: bool = False  # the quote is in several places, and the reviewer's line number named none of them
    blocking: bool = False
    # Where the quote is: in the new code, only among removed lines, or nowhere.
    anchor: Literal["found", "removed", "missing"] = "found"
    # The reviewer's latest word on an earlier finding, or the reason given for a dismissal.
    note: str = ""
    # Why an open finding does not block, such as "below high" or "fix not verified".
    why_not_blocking: str = ""
    dismissal: str = ""  # the id of the dismissal that it repeats, once that has been confirmed
    raised_by: tuple[str, ...] = ()
    also: tuple[Remark, ...] = ()  # the same defect in other reviewers' words
    objections: tuple[Remark, ...] = ()  # by the author, or by a council's devils
    scanned: bool = False  # from the local secret scan, not from a reviewer
    commit: str | None = None  # for a secret: the commit that adds it
    by_others: bool = False  # that commit is someone else's, so whoever pushes it cannot be asked to rewrite it
    history: str | None = None  # for the secrets of a long history: the commit up to which this finding stands for all
    places: tuple[str, ...] = ()  # where each of those is


class TrackedFinding(Finding, frozen=True, kw_only=True):
    """A finding, with what it takes to follow it from one version of the code to the next."""

    source: str = ""  # the whole lines that the quote is on, without spacing
    context: str = ""  # a digest of the lines above them, which tells them from identical lines
    in_diff: bool = False  # whether the reviewer was sent them as added or removed
    edits: tuple[str, ...] = ()  # if not: digests of the changed lines nearest to them
    files: tuple[str, ...] = ()  # the changed files that the finding belongs to
    blob: str | None = None  # its file's content when the finding was last judged
    surroundings: str = ""  # see reuse/surroundings.py
    under_revise: bool = False  # the reply that last raised or upheld it said REVISE


class Dismissal(Struct, frozen=True, kw_only=True):
    id: str
    reason: str
    gate: str = ""
    path: str = ""
    title: str = ""
    severity: Severity = "critical"  # that of the finding when it was dismissed
    history: str | None = None  # the secret scan leaves out this commit and its ancestors
    line: int = 0
    surroundings: str = ""

    @classmethod
    def of(cls, finding: TrackedFinding, reason: str) -> "Dismissal":
        dismissal = cls(
            id=finding.id,
            reason=reason,
            gate=finding.gate,
            path=finding.path,
            title=finding.title,
            severity=finding.severity,
            history=finding.history,
        )
        if finding.surroundings:
            return replace(dismissal, line=finding.line, surroundings=finding.surroundings)
        return dismissal


class Usage(Struct, frozen=True):
    calls: int = 0
    input_tokens: int = 0
    cached_input_tokens: int = 0
    output_tokens: int = 0
    lookups: int = 0  # the reviewer's calls of its read tools
    failed_lookups: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*(getattr(self, name) + getattr(other, name) for name in self.__struct_fields__))


class Timing(Struct, frozen=True):
    asked_at: float  # in seconds since 1970
    waited_seconds: float  # by the command or hook that asked, which may have given up before the end
    review_seconds: float


class ReviewerInfo(Struct, frozen=True):
    name: str
    model: str | None = None
    reasoning: str | None = None
    notes: tuple[str, ...] = ()  # how its review fell short of the usual, or why it was asked. A replay repeats them.

    @property
    def label(self) -> str:
        details = ", ".join(filter(None, (self.model, self.reasoning)))
        if details:
            return f"{self.name} ({details})"
        return self.name


class GateResult(Struct, frozen=True):
    id: str
    label: str
    status: GateStatus
    reason: str
    note: str = ""  # what the reviewer said that it examined
    reused: bool = False  # the result is an earlier review's
    status_without_findings: GateStatus | None = None  # an open finding marks its gate, whether or not that ran


class FileResult(Struct, frozen=True):
    path: str
    status: Literal["reviewed", "reused", "skipped", "unreviewed"]
    reason: str


class Problem(Struct, frozen=True):
    """Why something was not reviewed."""

    kind: ProblemKind
    message: str
    remedy: str = ""

    @property
    def reason(self) -> str:
        """In a few words, for each gate and file that it touches."""
        return _REASONS[self.kind]

    @property
    def with_remedy(self) -> str:
        return f"{self.message} {self.remedy}".strip()


class ChangeInfo(Struct, frozen=True):
    label: str  # for people, such as "main..feature/refunds" or "staged changes"
    base: str  # tree ids
    head: str
    branch: str | None = None
    revisions: str | None = None  # an argument for `review --range` that names the same change


class PlanInfo(Struct, frozen=True, kw_only=True):
    path: str  # inside the repository, or the bare name of a plan kept elsewhere
    title: str = ""
    task: str = ""  # an id. The first task at a path has none
    approval: Literal["none", "approved", "changed"] = "none"  # for code against a plan: how its file stands


class Builder(Struct, frozen=True):
    """A vendor whose agent wrote a change."""

    vendor: str
    reviewer: str = ""  # if the user named the builder: who reviewed its work then


Passage = Literal["passed", "warned", "ahead", "stopped"]  # ahead: of its review, as `wait_on` allows


def is_only_not_awaited(verdict: Verdict, problems: Iterable[ProblemKind]) -> bool:
    """Whether nothing stands in a push's way but a review that it need not wait for."""
    return verdict == "UNREVIEWED" and set(problems) == {"not_awaited"}


def passage_of(origin: Origin, verdict: Verdict, exit_code: int, problems: Iterable[ProblemKind]) -> Passage | None:
    """What became of the commit or push that a git hook was asked about. None for any other run."""
    if origin not in ("pre-commit", "pre-push"):
        return None
    if exit_code:
        return "stopped"
    if verdict in PASSING:
        return "passed"
    if is_only_not_awaited(verdict, problems):
        return "ahead"
    return "warned"


class Report(Struct, frozen=True, kw_only=True):
    version: int = 1
    verdict: Verdict
    exit_code: int = 0  # under the run's `mode` and `on_error`
    round: int = 1
    max_rounds: int = 5
    replayed: bool = False
    scope: str  # staged, worktree, branch, push, range or plan
    subject: Literal["code", "plan", "code-against-plan"] = "code"
    change: ChangeInfo
    plan: PlanInfo | None = None
    command: str = ""  # reviews the same thing again; empty if nothing can, as for a plan that has no file
    origin: Origin = "review"
    reviewer: ReviewerInfo
    usage: Usage = Usage()
    timing: Timing | None = None  # None in a report that release 0.1 recorded
    summary: str = ""
    gates: tuple[GateResult, ...] = ()
    files: tuple[FileResult, ...] = ()
    rules: tuple[str, ...] = ()  # the team's rule files that govern them, and "guidance" for that setting
    findings: tuple[TrackedFinding, ...] = ()
    problems: tuple[Problem, ...] = ()
    notices: tuple[str, ...] = ()
    skip_reason: str | None = None  # from CROSSREVIEW_SKIP
    weakened_by: tuple[str, ...] = ()  # the variables and flags that made a hook's review less strict
    departures: tuple[str, ...] = ()  # the settings by which it asked less than the trunk's policy
    response: str | None = None  # from --respond
    fresh: bool = False
    in_ci: bool = False  # so whoever reads it has neither this ledger nor this checkout
    trial: bool = False  # from --trial: no ledger was read or written
    added_dismissals: tuple[Dismissal, ...] = ()  # shared dismissals that this change itself adds
    uncommitted: tuple[str, ...] = ()  # the blockers' files that have edits which the change does not hold
    links: tuple[int, ...] = ()  # the ledger's latest review of each subject

    @property
    def blocking(self) -> tuple[TrackedFinding, ...]:
        return tuple(finding for finding in self.findings if finding.blocking)

    @property
    def passage(self) -> Passage | None:
        return passage_of(self.origin, self.verdict, self.exit_code, [problem.kind for problem in self.problems])
