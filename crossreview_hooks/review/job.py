"""A review as data: everything that a worker needs, resolved beforehand."""

import os
import shlex
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.change.git import Repo
from crossreview_hooks.change.objects import write_blob
from crossreview_hooks.change.records import Change
from crossreview_hooks.change.revisions import messages
from crossreview_hooks.config import with_all_withheld
from crossreview_hooks.errors import UsageError
from crossreview_hooks.files import read_text
from crossreview_hooks.gates.catalogue import load_gates
from crossreview_hooks.gates.skips import is_withheld
from crossreview_hooks.plan.files import PLAN_NAME
from crossreview_hooks.reviewers.registry import check_spec, choose_reviewer
from crossreview_hooks.settings.model import Settings

MAX_PLAN_BYTES = 400_000
MAX_NOTE_CHARS = 50_000
_AUTHOR_COMMITS = 500  # the newest, whose trailers say who wrote the change


class Plan(Struct, frozen=True):
    path: str  # inside the repository, or the bare name of a plan kept elsewhere
    blob: str
    target: str = ""  # where it leads, if it is a link
    file: str | None = None  # as an argument from this directory, if it is saved


class Job(Struct, frozen=True, kw_only=True):
    change: Change  # with the scope "plan", its head is the repository that the plan is held against
    settings: Settings
    reviewer: str
    accepted: tuple[str, ...]  # reviewers whose earlier reviews count
    origin: str = "review"
    notices: tuple[str, ...] = ()
    plan: Plan | None = None
    gates: tuple[str, ...] = ()  # run only these
    paths: tuple[str, ...] = ()  # gitignore patterns; files outside them are skipped
    chain: bool = False
    council: bool = False
    focus: str = ""
    goal: str = ""  # the author's claim. Default: that of the branch's ctx
    response: str = ""
    fresh: bool = False
    skip_reason: str | None = None
    max_calls: int | None = None  # a review that needs more is deferred
    deferral: str = ""  # why the reviewer is not to be called now

    @property
    def command(self) -> str:
        """The command that reviews the same thing in the same way."""
        file = self.plan and self.plan.file
        if self.change.scope == "plan":
            words = ["plan", *([] if file == PLAN_NAME else [file])] if file else []
        else:
            words = ["review", *self.change.flags, *(("--plan", file) if file else ()), *["--chain"] * self.chain]
            words += [word for gate in self.gates for word in ("--gate", gate)]
        return shlex.join(["crossreview", *words, *["--council"] * self.council]) if words else ""


def make_job(repo: Repo, change: Change, settings: Settings, *, agent: str | None = None, **options: Any) -> Job:
    """Check the options (the fields of Job) and pick the reviewer. `agent` is the coding agent that asks."""
    if not options.get("skip_reason"):
        settings = with_all_withheld(repo, change, settings)
    trailers = messages(
        repo, [commit.id for commit in change.work[-_AUTHOR_COMMITS:]], "%(trailers:key=Co-authored-by,valueonly)"
    )
    choice = choose_reviewer(settings, [line for text in trailers for line in text.splitlines()], agent)
    notices = (*options.pop("notices", ()), *filter(None, [choice.notice]))
    job = Job(
        change=change, settings=settings, reviewer=choice.spec, accepted=choice.accepted, notices=notices, **options
    )
    for spec in {job.reviewer} - {"none"} | set(settings.council if job.council else ()):
        check_spec(spec, settings)
    known = [gate.id for gate in load_gates(settings)]
    if unknown := [gate for gate in job.gates if gate not in known]:
        raise UsageError(f"unknown gate `{unknown[0]}`. The gates are: {', '.join(known)}.")
    if job.plan and (is_withheld(job.plan.path, settings) or is_withheld(job.plan.target, settings)):
        raise UsageError(
            f"{job.plan.path} is withheld from reviewers, or is a link to such a file, so it cannot be the plan"
        )
    if job.chain and job.council:
        raise UsageError("--chain and --council cannot be combined")
    if max(len(job.focus), len(job.response)) > MAX_NOTE_CHARS:
        raise UsageError(f"--focus and --respond take at most {MAX_NOTE_CHARS:,} characters")
    # What people type goes into prompts, reports and the ledger, so it is masked once, here.
    if typed := {name: text for name in ("focus", "response", "skip_reason") if (text := getattr(job, name))}:
        from crossreview_hooks.privacy.mask import mask_text

        return replace(job, **{name: mask_text(text) for name, text in typed.items()})
    return job


def load_plan(repo: Repo, path: Path, text: str | None = None) -> Plan:
    """Fix a plan's content for a job. `text` stands in for a file that may not be saved yet."""
    located = path.parent.resolve() / path.name
    inside = located.is_relative_to(repo.root)
    target = located.resolve()
    if (
        inside
        and target != located
        and (not target.is_relative_to(repo.root) or target.is_relative_to(repo.common_dir))
    ):
        raise UsageError(f"{path} is a link that leads out of the repository's files")
    if text is None and not path.exists():
        raise UsageError(f"{path} does not exist. Start it with: crossreview plan --init")
    content = (read_text(path) if text is None else text).encode(errors="backslashreplace")
    if not content.strip():
        raise UsageError(f"{path} is empty. Start it with: crossreview plan --init")
    if len(content) > MAX_PLAN_BYTES:
        raise UsageError(f"{path} is larger than the limit of {MAX_PLAN_BYTES // 1000} kB for a plan")
    name = located.relative_to(repo.root).as_posix() if inside else path.name
    if name.startswith(".git/"):
        name = path.name  # git refuses that directory in a tree
    leads_to = target.relative_to(repo.root).as_posix() if inside else target.name
    return Plan(name, write_blob(repo, content), leads_to, os.path.relpath(path) if path.is_file() else None)
