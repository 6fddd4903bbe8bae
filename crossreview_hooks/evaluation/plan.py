"""Work out what an evaluation would do: a task for each case and candidate, and how many calls they need."""

from collections.abc import Sequence
from functools import cache
from importlib import resources
from itertools import product
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.change.records import Change
from crossreview_hooks.change.refs import commit_named
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.config.load import load_settings
from crossreview_hooks.config.model import Settings
from crossreview_hooks.errors import CrossreviewError, UsageError
from crossreview_hooks.evaluation.cases import Case, change_made_by
from crossreview_hooks.evaluation.moves import Moves
from crossreview_hooks.evaluation.records import Review
from crossreview_hooks.evaluation.saved import Slot
from crossreview_hooks.evaluation.scoring import files_to_show
from crossreview_hooks.gates.catalogue import load_gates
from crossreview_hooks.patterns import any_of
from crossreview_hooks.records import Problem, ReviewerInfo
from crossreview_hooks.review.calls import problem_from
from crossreview_hooks.review.job import Job, checked
from crossreview_hooks.reviewers.base import Readiness, ReviewerError
from crossreview_hooks.reviewers.environment import Host
from crossreview_hooks.reviewers.registry import check_spec, choose_reviewer, open_reviewer, parse_spec

BASELINE = "codex review"
# These decide when a review runs or what follows from it, and never what it finds.
_NO_BEARING = (
    *("mode", "on_error", "timeout", "wait", "wait_on", "max_rounds", "reviewer", "council", "providers"),
    *("background", "background_quiet", "background_per_day"),
)


class Candidate(Struct, frozen=True, kw_only=True):
    """One way to review. What it leaves unset is as today's settings have it."""

    name: str
    reviewer: str | None = None
    reasoning: str | None = None
    policy: Path | None = None
    is_baseline: bool = False


class Model(Struct, frozen=True, kw_only=True):
    """A reviewer as the settings name it, and what that name leads to today."""

    spec: str
    settings: Settings
    readiness: Readiness
    problem: Problem | None = None  # why it cannot be asked

    @property
    def identity(self) -> object:
        """The client's own configuration may choose the model, so the name alone would not do."""
        spec = parse_spec(self.spec, self.settings)
        return spec.provider, replace(self.readiness.info, notes=()), self.readiness.reads_files


class Task(Struct, frozen=True, kw_only=True):
    """One candidate's review of one case."""

    candidate: Candidate
    job: Job
    model: Model
    slot: Slot

    @property
    def saved(self) -> Review | None:
        return self.slot.result(Review)


class PlannedCase(Struct, frozen=True, kw_only=True):
    case: Case
    repo: Repo
    tasks: tuple[Task, ...] = ()  # one for each candidate
    fix_change: Change | None = None
    scorer: Model  # its settings withhold whatever any candidate's do
    problem: Problem | None = None  # why there are no tasks


class Plan(Struct, frozen=True):
    cases: list[PlannedCase]
    scorer: str  # for people
    notices: list[str]


def candidates_from(
    reviewers: Sequence[str], efforts: Sequence[str], policies: Sequence[Path], baseline: bool
) -> list[Candidate]:
    """Every combination of what was asked for."""
    candidates = []
    as_today = [None]
    for reviewer, effort, policy in product([*reviewers] or as_today, [*efforts] or as_today, [*policies] or as_today):
        name = ", ".join(str(choice) for choice in (reviewer, effort, policy) if choice)
        candidates.append(Candidate(name=name or "crossreview", reviewer=reviewer, reasoning=effort, policy=policy))
    if baseline:
        candidates.append(replace(candidates[0], name=BASELINE, is_baseline=True))
    return list(dict.fromkeys(candidates))


class Planner:
    """Plans the cases of one repository. It makes no model request."""

    def __init__(self, repo: Repo, settings: dict[Candidate, Settings], scorer: str) -> None:
        self._repo = repo
        self._settings = settings
        self._scorer = scorer
        self._moves = Moves(repo)
        self._readiness: dict[object, tuple[Readiness, Problem | None]] = {}

    @classmethod
    def of(cls, repo: Repo, candidates: Sequence[Candidate], scorer: str | None, timeout: float | None) -> "Planner":
        """Raises UsageError for settings that no case could be reviewed under."""
        settings = {candidate: _settings_for(repo, candidate, timeout) for candidate in candidates}
        for candidate in candidates:
            if candidate.is_baseline:
                settings[candidate] = replace(settings[candidates[0]], reviewer=(_codex_among(settings),))
        first = settings[candidates[0]]
        return cls(repo, settings, str(check_spec(scorer or choose_reviewer(first, authors=()).spec, first)))

    @property
    def strictest(self) -> Settings:
        """The first candidate's settings, withholding whatever any candidate's do."""
        everyones = list(self._settings.values())
        return replace(everyones[0], withhold=any_of(*(settings.withhold for settings in everyones)))

    @property
    def scorer_label(self) -> str:
        return self._model(self._scorer, self.strictest).readiness.info.label

    def plan(self, case: Case) -> PlannedCase:
        try:
            return self._plan(case)
        except CrossreviewError as error:
            scorer = self._model(self._scorer, self.strictest)
            return PlannedCase(case=case, repo=self._repo, scorer=scorer, problem=Problem("setup", str(error)))

    def _plan(self, case: Case) -> PlannedCase:
        repo = self._repo
        change = change_made_by(repo, case.commit)
        strictest = self._moves.withholding(case.commit, change, self.strictest)
        for_scorer = strictest
        fix_change = None
        if case.fix:
            fix_change = change_made_by(repo, case.fix)
            for_scorer = self._moves.withholding(case.fix, fix_change, strictest)
            if not files_to_show(repo, fix_change, for_scorer):
                raise CrossreviewError("Every file of its fix is withheld or needs no review, so it cannot be scored.")

        tasks = []
        for candidate, settings in self._settings.items():
            if candidate.is_baseline or settings.withhold == self.strictest.withhold:
                settings = replace(settings, withhold=strictest.withhold)
            else:
                settings = self._moves.withholding(case.commit, change, settings)
            job = _job_for(repo, case, change, settings)
            model = self._model(job.reviewer, job.settings)
            slot = Slot.named_by(repo, case.commit, candidate.is_baseline, model.identity, _bearing(job.settings))
            tasks.append(Task(candidate=candidate, job=job, model=model, slot=slot))
        scorer = self._model(self._scorer, for_scorer)
        return PlannedCase(case=case, repo=repo, tasks=tuple(tasks), fix_change=fix_change, scorer=scorer)

    def _model(self, spec: str, settings: Settings) -> Model:
        known_as = (spec, settings.reasoning)
        if known_as not in self._readiness:
            try:
                reviewer = open_reviewer(spec, settings, Host(project=self._repo.root))
                self._readiness[known_as] = reviewer.prepare(), None
            except ReviewerError as error:
                self._readiness[known_as] = Readiness(ReviewerInfo(spec)), problem_from(error)
        readiness, problem = self._readiness[known_as]
        return Model(spec=spec, settings=settings, readiness=readiness, problem=problem)


def _settings_for(repo: Repo, candidate: Candidate, timeout: float | None) -> Settings:
    today = load_settings(repo)
    choices = {"reviewer": candidate.reviewer, "reasoning": candidate.reasoning, "timeout": timeout}
    settings = load_settings(repo, policy_file=candidate.policy, **choices)
    settings = replace(
        settings,
        withhold=any_of(today.withhold, settings.withhold),
        fallback=(),  # its work would be credited to the candidate
        policy_from=None,  # the policy has been read, and nothing else may come from so late a revision
    )
    load_gates(settings)
    if choose_reviewer(settings, authors=()).spec == "none":
        raise UsageError("`reviewer` is none, so there is nothing to evaluate. Name one with --reviewer.")
    return settings


def _job_for(repo: Repo, case: Case, change: Change, settings: Settings) -> Job:
    job = checked(repo, Job(change=change, settings=settings, is_trial=True))
    # A review takes these from the trunk. But today's rule files may tell of the defect, and a candidate may differ
    # from the trunk on purpose.
    own_words = replace(job.settings, guidance=settings.guidance, rules=settings.rules)
    return replace(job, settings=own_words, rules_from=commit_named(repo, f"{case.commit}^"))


def _codex_among(candidates: dict[Candidate, Settings]) -> str:
    """The baseline uses the model of the first candidate that is Codex, so that like is compared with like."""
    for settings in candidates.values():
        for reviewer in settings.reviewer:
            if parse_spec(reviewer, settings).kind == "codex":
                return reviewer
    return "codex"


def _bearing(settings: Settings) -> object:
    """All in the settings and in our own texts that bears on what a review finds."""
    values = {name: getattr(settings, name) for name in settings.__struct_fields__ if name not in _NO_BEARING}
    return values, _prompt_texts(), [gate.checklist for gate in load_gates(settings)]


@cache
def _prompt_texts() -> dict[str, bytes]:
    folder = resources.files("crossreview_hooks.review") / "texts"
    return {file.name: file.read_bytes() for file in folder.iterdir()}
