"""What an evaluation finds. The JSON report is `Evaluation` as it stands."""

from typing import Literal

from msgspec import Struct

from crossreview_hooks.evaluation.cases import Evidence
from crossreview_hooks.records import Problem, ReviewerInfo, Usage

Status = Literal[
    "caught",  # a regression: a finding matches the fix, and it blocks
    "found",  # one matches, but does not block
    "missed",
    "blocked",  # an ordinary commit
    "passed",
    "failed",  # this and the next two count as none of the above
    "unscored",
    "pending",
]
Measure = Literal["found", "caught", "ordinary_blocked", "requests", "tokens", "seconds"]


class Cost(Struct, frozen=True):
    requests: int = 0
    input_tokens: int = 0
    cached_input_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0

    @classmethod
    def of(cls, usage: Usage, seconds: float) -> "Cost":
        """Not every client tells its requests, so each use of a tool counts as one more."""
        tokens = (usage.input_tokens, usage.cached_input_tokens, usage.output_tokens)
        return cls(usage.calls + usage.lookups, *tokens, round(seconds, 2))

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(*(round(getattr(self, name) + getattr(other, name), 2) for name in self.__struct_fields__))


class BriefFinding(Struct, frozen=True, kw_only=True):
    """What our findings and the baseline's have in common."""

    path: str
    line: int
    severity: str
    title: str
    problem: str
    blocking: bool
    matches_fix: bool = False


class Review(Struct, frozen=True, kw_only=True):
    """What one candidate made of one commit."""

    reviewer: ReviewerInfo | None = None
    findings: tuple[BriefFinding, ...] = ()
    skipped: bool = False  # no file of the commit needed a reviewer
    cost: Cost = Cost()
    problem: Problem | None = None


class Score(Struct, frozen=True, kw_only=True):
    matches: tuple[int, ...] = ()  # positions among the review's findings
    reason: str = ""
    cost: Cost = Cost()
    problem: Problem | None = None


class Result(Struct, frozen=True, kw_only=True):
    candidate: str
    status: Status
    reviewer: ReviewerInfo | None = None
    findings: tuple[BriefFinding, ...] = ()
    reason: str = ""  # the scorer's, or why none was asked
    cost: Cost | None = None  # of the review, if it ended
    scoring_cost: Cost = Cost()
    problem: Problem | None = None


class CaseReport(Struct, frozen=True, kw_only=True):
    kind: Literal["regression", "ordinary"]
    commit: str
    fix: str | None
    evidence: Evidence | None
    less_sure: bool
    repo: str
    subject: str
    fix_subject: str | None
    results: tuple[Result, ...] = ()


class Rate(Struct, frozen=True):
    count: int
    of: int
    interval: tuple[float, float] | None  # 95%; None with no case


class Mean(Struct, frozen=True):
    mean: float | None  # None with no review
    interval: tuple[float, float] | None  # 95%; None with fewer than two


class Summary(Struct, frozen=True, kw_only=True):
    name: str
    reviewers: tuple[str, ...]  # who really answered
    found: Rate
    found_of_sure: Rate  # without the less sure cases
    caught: Rate
    ordinary_blocked: Rate
    requests: Mean
    tokens: Mean
    seconds: Mean
    total: Cost
    not_counted: int  # cases that failed, are unscored or are pending
    notes: tuple[str, ...]  # how its reviews fell short of the usual


class Comparison(Struct, frozen=True, kw_only=True):
    """One measure of a candidate against the first, case by case."""

    candidate: str
    against: str
    measure: Measure
    cases: int  # that both have a result for
    higher: int
    lower: int
    p_value: float
    within_noise: bool


class Calls(Struct, frozen=True, kw_only=True):
    """The work that was left when the command began."""

    reviews: int  # calls to reviewers
    scoring: int  # at most, since a review with no finding needs none
    saved: int  # reviews that an earlier run has paid for

    @property
    def total(self) -> int:
        return self.reviews + self.scoring


class Evaluation(Struct, frozen=True, kw_only=True):
    version: int = 1
    dry_run: bool
    complete: bool = False  # every case counts for every candidate
    scorer: str
    labels: str = "model-labelled"
    expected_calls: Calls
    candidates: tuple[str, ...]
    summaries: tuple[Summary, ...] = ()
    comparisons: tuple[Comparison, ...] = ()
    scoring_cost: Cost = Cost()
    stopped_by: Problem | None = None
    notices: tuple[str, ...] = ()
    cases: tuple[CaseReport, ...]
