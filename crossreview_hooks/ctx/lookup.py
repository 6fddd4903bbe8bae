"""Read contexts: one by its name, or the one that is linked to a branch."""

import os
import re
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from crossreview_hooks.change.git import Repo
from crossreview_hooks.ctx import values
from crossreview_hooks.ctx.document import Document
from crossreview_hooks.ctx.folder import Folder, raw_bytes, within
from crossreview_hooks.errors import UsageError
from crossreview_hooks.files import read_text
from crossreview_hooks.gates.skips import is_withheld
from crossreview_hooks.patterns import matches, pattern_fault
from crossreview_hooks.settings.model import Settings

_GOAL_SECTIONS = (("goal", "目的", "目標"), ("overview", "概要"), ("scope",))
_PLAN_SUFFIXES = (".md", ".markdown", ".txt", ".rst", ".adoc")


class Ctx(Struct, frozen=True, kw_only=True):
    name: str
    file: Path
    branch: str | None = None
    paths: tuple[str, ...] = ()  # gitignore patterns
    goal: str = ""
    plan: Path | None = None  # absolute, and inside the repository
    status: str = ""  # as it is written
    depends_on: str = ""
    phase: str = ""
    fault: str = ""  # why the file, or its plan, cannot be used

    @property
    def state(self) -> values.State | None:
        return values.state_of(self.status)

    @property
    def project(self) -> str:
        return self.name.partition("/")[0]

    @property
    def theme(self) -> str:
        """Empty for a parent."""
        return self.name.partition("/")[2]

    @property
    def notices(self) -> tuple[str, ...]:
        """For whoever works on it. Being blocked stops nothing."""
        waits = "" if values.is_nothing(self.depends_on) else f": it waits for {self.depends_on}"
        return (f"{self.name} is blocked{waits}.",) * (self.state == "blocked")

    def require_branch(self) -> str:
        if not self.branch:
            remedy = f"Link one with: crossreview ctx branch {self.name} BRANCH"
            raise UsageError(self.fault or f"{self.name} has no branch. {remedy}")
        return self.branch


def find_ctx(repo: Repo, settings: Settings, name: str) -> Ctx:
    folder = Folder(repo, settings)
    ctx = load(folder, folder.resolve(name))
    if ctx.fault:
        raise UsageError(ctx.fault)
    if fault := pattern_fault(ctx.paths):
        raise UsageError(f"{folder.shown(ctx.file)}: Paths: {fault}")
    return ctx


def ctx_for_branch(repo: Repo, settings: Settings, branch: str | None) -> Ctx | None:
    """Of several, an unfinished one comes first, and a child before a parent."""
    with suppress(UsageError, OSError):
        if branch and (linked := linked_to(Folder(repo, settings), branch)):
            return min(linked, key=lambda ctx: (ctx.state == "done", ctx.state != "active", not ctx.theme, ctx.name))
    return None


def branch_goal(repo: Repo, settings: Settings, branch: str | None) -> str:
    ctx = ctx_for_branch(repo, settings, branch)
    return ctx.goal if ctx else ""


def linked_to(folder: Folder, branch: str) -> list[Ctx]:
    wanted = branch.encode(errors="replace")
    # Only likely files are parsed. Every Timeline mentions `main`, so the name alone is not enough.
    beside_key = re.compile(rb"(?i:branch).{0,400}" + re.escape(wanted) + rb"(?![\w/-])")
    likely = (
        name for name, file in folder.files.items() if wanted in (raw := raw_bytes(file)) and beside_key.search(raw)
    )
    return [ctx for name in likely if (ctx := load(folder, name)).branch == branch]


def read_document(folder: Folder, file: Path) -> Document:
    if file.is_symlink():
        raise UsageError(f"{folder.shown(file)} is a link, and ctx files are never reached through one")
    text = read_text(file, verbatim=True)
    if "\0" in text:
        raise UsageError(f"{file}: not UTF-8 text. Save the file as UTF-8.")
    return Document(text)


def load(folder: Folder, name: str) -> Ctx:
    """A broken file gives a ctx with a fault and, if that much can be made out, its branch."""
    file = Path(folder.files[name])
    try:
        document = read_document(folder, file)
    except UsageError as error:
        branch = values.branch_of(Document(raw_bytes(file).decode(errors="replace")).value("Branch"))
        return Ctx(name=name, file=file, branch=branch, fault=str(error))
    goal = document.value("Goal") or next(filter(None, (document.body(*titles) for titles in _GOAL_SECTIONS)), "")
    named_plan = values.file_of(document.value("Plan"))
    plan = plan_file(folder, named_plan, file) if named_plan else None
    return Ctx(
        name=name,
        file=file,
        branch=values.branch_of(document.value("Branch")),
        paths=values.patterns_of(document.values("Paths")),
        goal="" if matches(folder.settings.withhold, folder.shown(file)) else goal,
        plan=plan,
        status=document.value("Status"),
        depends_on=document.value("depends_on"),
        phase=document.value("Phase"),
        fault=f"{folder.shown(file)}: {bad_plan(named_plan)}" if named_plan and not plan else "",
    )


def load_all(folder: Folder) -> list[Ctx]:
    return [load(folder, name) for name in sorted(folder.files)]


def plan_file(folder: Folder, named: str, ctx_file: Path) -> Path | None:
    """A plan is sent to the reviewer, and a repository can name it, so only a document of that repository will do."""
    plan, beside = within(folder.repo, named), within(folder.repo, ctx_file.parent / named)
    if beside and os.path.exists(beside) and not (plan and os.path.exists(plan)):
        plan = beside  # as a Markdown link means it
    if not plan:
        return None
    private = is_withheld(folder.shown(plan), folder.settings)
    return plan if plan.suffix.lower() in _PLAN_SUFFIXES and not private else None


def bad_plan(named: str) -> str:
    from crossreview_hooks.privacy.mask import mask_text

    return f"the plan `{mask_text(named)}` must be a Markdown or text file inside the repository, and not withheld"
