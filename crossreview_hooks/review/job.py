"""A job: a review as data, with everything that a worker needs resolved beforehand."""

import shlex
from functools import partial
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.change.history import MAX_LISTED
from crossreview_hooks.change.records import Change
from crossreview_hooks.change.refs import SHALLOW_REMEDY, messages
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.change.trunk import Remotes, read_remotes
from crossreview_hooks.config.model import POLICY_FILE, Settings
from crossreview_hooks.config.trusted import trusted_commit, with_trusted_words
from crossreview_hooks.errors import GitError, UsageError
from crossreview_hooks.gates.catalogue import load_gates
from crossreview_hooks.ledger.store import Ledger, with_ledger
from crossreview_hooks.plan import PLAN_NAME
from crossreview_hooks.privacy.mask import mask_text
from crossreview_hooks.privacy.moved import with_all_withheld
from crossreview_hooks.privacy.withheld import Withheld
from crossreview_hooks.records import Builder, Dismissal, Origin, Problem, Report
from crossreview_hooks.review.builders import remembered_builders
from crossreview_hooks.review.plans import Plan, as_approved, with_task
from crossreview_hooks.reviewers.registry import check_spec, choose_reviewer, with_reviewer_listed
from crossreview_hooks.reviewers.vendors import agents_at_work, require_vendor, vendors_of_trailers
from crossreview_hooks.text import one_line

MAX_NOTE_CHARS = 50_000
TOO_MANY_COMMITS = Problem(
    "too_large",
    f"The change has more than {MAX_LISTED:,} commits.",
    "If the remote has some already, `git fetch` it. Or push it in pieces.",
)
_CUT_SHORT = Problem("setup", "This clone is shallow, and ends before the change's base.", SHALLOW_REMEDY)
_AUTHOR_COMMITS = 500  # the newest, whose trailers say who wrote the change


class SubmoduleReport(NamedTuple):
    path: str
    report: Report


class Job(Struct, frozen=True, kw_only=True):
    """Pass a new one through `checked`, which fills in the reviewer."""

    change: Change  # with the scope "plan", its head is the repository that the plan is held against
    settings: Settings
    origin: Origin = "review"
    agent: str | None = None  # the coding agent that asks
    reviewer: str = ""
    accepted: tuple[str, ...] = ()  # reviewers whose earlier reviews count
    rules_from: str | None = None  # the commit whose rule files hold
    authors: tuple[str, ...] = ()  # the vendors whose agents wrote the change
    builders: tuple[Builder, ...] = ()  # those that the ledger is to remember
    notices: tuple[str, ...] = ()

    # What the user asked for.
    plan: Plan | None = None
    gates: tuple[str, ...] = ()  # run only these
    paths: tuple[str, ...] = ()  # gitignore patterns; files outside them are skipped
    pathspecs: tuple[str, ...] = ()  # the paths on the command line
    only: frozenset[str] | None = None  # the changed names that those match; other files are skipped
    chain: bool = False
    council: bool = False
    focus: str = ""
    goal: str = ""  # the author's claim. Default: that of the branch's ctx
    response: str = ""
    finding_ids: tuple[str, ...] = ()  # that the response answers. Default: all that are open
    fresh: bool = False
    options: tuple[str, ...] = ()  # the words of the command line that the next round must repeat
    built_by: str = ""  # the agent or vendor that the user says wrote the change
    skip_reason: str | None = None
    weakened_by: tuple[str, ...] = ()  # the variables and flags that make a hook's review less strict

    # How it is to be run.
    max_calls: int | None = None  # a review that needs more is deferred
    obstacle: Problem | None = None  # why no reviewer is to be asked now
    asked_at: float | None = None  # when somebody began to wait for it, in seconds since 1970
    waits_until: float | None = None
    leaves_record: bool = True
    is_trial: bool = False  # it gets an empty ledger, which is then thrown away
    submodules: tuple[SubmoduleReport, ...] = ()  # reviewed already, and part of this job's report
    dismissals: dict[str, Dismissal] = {}  # in a submodule: those of the superproject

    @property
    def is_skipped(self) -> bool:
        return bool(self.skip_reason) or self.reviewer == "none"

    @property
    def subject(self) -> Literal["code", "plan", "code-against-plan"]:
        if self.change.scope == "plan":
            return "plan"
        if self.plan:
            return "code-against-plan"
        return "code"

    def objects_to(self, finding_id: str) -> bool:
        if self.finding_ids:
            return finding_id in self.finding_ids
        return bool(self.response)

    @property
    def command(self) -> str:
        """The command that reviews the same thing in the same way. There is none for a plan that has no file."""
        plan_file = self.plan.file if self.plan else None
        if self.subject == "plan":
            if not plan_file:
                return ""
            words = ["plan"]
            if plan_file != PLAN_NAME:
                words.append(plan_file)
        else:
            words = ["review", *self.change.flags, *self.pathspecs]
            if plan_file:
                words += ["--plan", plan_file]
            if self.chain:
                words.append("--chain")
            for gate in self.gates:
                words += ["--gate", gate]
        words += self.options
        if self.council:
            words.append("--council")
        if self.is_trial:
            words.append("--trial")
        return shlex.join(["crossreview", *words])


def checked(repo: Repo, job: Job) -> Job:
    """The job, ready to run: with all that is withheld, its plan as approved, and its reviewer. Raises UsageError."""
    if not job.skip_reason:
        job = _with_what_may_be_sent(repo, job)
    _check_options(job)

    job = replace(job, notices=(*job.notices, *job.change.notices))
    remembered: list[Builder] = []
    if not (job.skip_reason or job.is_trial):
        job, remembered = with_ledger(repo.state_dir, partial(_with_history, repo, job))
    job = _with_reviewer(repo, job, remembered)
    if job.change.is_cut_short:
        job = replace(job, obstacle=_CUT_SHORT)
    if has_too_many_commits(job.change):
        job = replace(job, obstacle=TOO_MANY_COMMITS)
    # A job is handed to its worker in a file.
    return replace(job, focus=mask_text(job.focus), response=mask_text(job.response))


def _with_what_may_be_sent(repo: Repo, job: Job) -> Job:
    """If git cannot tell, nothing is sent. The job still runs, since its secret scan must."""
    remotes = read_remotes(repo)
    try:
        job = _with_trusted_rules(repo, remotes, job)
        return replace(job, settings=with_all_withheld(repo, job.change, job.settings, remotes))
    except GitError as error:
        said = one_line(mask_text(error.complaint.partition("\n")[0]))
        message = f"The history, which tells what is withheld, could not be read: {said}."
        remedy = "Try again when the remote can be reached." if repo.is_partial else "Run `git fsck`."
        return replace(job, obstacle=Problem("setup", message, remedy))


def _with_history(repo: Repo, job: Job, ledger: Ledger) -> tuple[Job, list[Builder]]:
    """The job with its plan's task and approved text, and those who are known to have built the change."""
    builders = []
    if job.plan and job.subject == "plan":
        job = replace(job, plan=with_task(repo, ledger, job.plan, is_answer=bool(job.response)))
    elif job.plan:
        held = as_approved(repo, ledger, job.plan, job.settings, job.change.branch)
        job = replace(job, plan=held.plan, notices=(*job.notices, *held.notices))
    if job.subject != "plan":
        builders = remembered_builders(repo, ledger, job.change)
    damage = ledger.notice_to_tell()
    if damage:
        job = replace(job, notices=(*job.notices, damage))
    return job, builders


def _with_reviewer(repo: Repo, job: Job, remembered: list[Builder]) -> Job:
    """The user's word on who built the change beats every sign, since one agent may run the command for another."""
    settings = job.settings
    named = [builder for builder in remembered if builder.reviewer]
    seen = set()
    if job.built_by:
        authors = {require_vendor(job.built_by)}
    elif named:
        authors = {builder.vendor for builder in named}
        if "--reviewer" not in job.options:
            settings = with_reviewer_listed(settings, named[0].reviewer)
    else:
        seen = agents_at_work(job.agent)
        commits = [commit.id for commit in job.change.work[-_AUTHOR_COMMITS:]]
        trailers = "\n".join(messages(repo, commits, "%(trailers:key=Co-authored-by,valueonly)")).splitlines()
        authors = seen | vendors_of_trailers(trailers) | {builder.vendor for builder in remembered}

    choice = choose_reviewer(settings, authors)
    builders = [Builder(vendor) for vendor in sorted(seen)]
    if job.built_by:
        builders = [Builder(vendor, choice.spec) for vendor in authors]
    if choice.notice:
        job = replace(job, notices=(*job.notices, choice.notice))
    job = replace(job, authors=tuple(sorted(authors)))
    return replace(job, reviewer=choice.spec, accepted=choice.accepted, builders=tuple(builders))


def _with_trusted_rules(repo: Repo, remotes: Remotes, job: Job) -> Job:
    commit = trusted_commit(repo, remotes, job.change, job.settings)
    settings = with_trusted_words(repo, job.change, job.settings, commit)
    notices = job.notices
    if settings != job.settings:
        notices += (f"`guidance` and `rules` are as the trunk's {POLICY_FILE} has them. A change cannot set its own.",)
    return replace(job, settings=settings, rules_from=commit, notices=notices)


def has_too_many_commits(change: Change) -> bool:
    """Past this, commits are not even listed."""
    return max(len(change.commits), len(change.work)) > MAX_LISTED


def _check_options(job: Job) -> None:
    settings = job.settings
    known = [gate.id for gate in load_gates(settings)]
    for gate in job.gates:
        if gate not in known:
            raise UsageError(f"unknown gate `{gate}`. The gates are: {', '.join(known)}.")
    if job.council:
        for member in settings.council:
            check_spec(member, settings)
    if job.chain and job.council:
        raise UsageError("--chain and --council cannot be combined")
    if job.is_trial and job.response:
        raise UsageError("a trial knows of no earlier finding, so --trial and --respond cannot be combined")
    if job.finding_ids and not job.response.strip():
        raise UsageError('--finding goes with --respond "…"')
    if max(len(job.focus), len(job.response)) > MAX_NOTE_CHARS:
        raise UsageError(f"--focus and --respond take at most {MAX_NOTE_CHARS:,} characters")
    withheld = Withheld(settings.withhold)
    if job.plan and (job.plan.path in withheld or job.plan.target in withheld):
        reason = "is withheld from reviewers, or is a link to such a file"
        raise UsageError(f"{job.plan.path} {reason}, so it cannot be the plan")
