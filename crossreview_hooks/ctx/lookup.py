"""Read contexts: one by its name, or the one that is linked to a branch."""

import os
import shlex
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from crossreview_hooks.change.refs import tip_of
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.config.model import Settings
from crossreview_hooks.ctx import values
from crossreview_hooks.ctx.document import Document
from crossreview_hooks.ctx.folder import Folder, open_folder, raw_bytes, within
from crossreview_hooks.errors import UsageError
from crossreview_hooks.files import read_text
from crossreview_hooks.patterns import matches, pattern_fault
from crossreview_hooks.privacy.mask import mask_text
from crossreview_hooks.privacy.withheld import Withheld
from crossreview_hooks.regex import Regex, escape

_GOAL_SECTIONS = (("goal", "目的", "目標"), ("overview", "概要"), ("scope",))
_PLAN_SUFFIXES = (".md", ".markdown", ".txt", ".rst", ".adoc")


class Ctx(Struct, frozen=True, kw_only=True):
    name: str
    file: Path
    branch: str | None = None
    base: str | None = None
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
        if self.state != "blocked":
            return ()
        if values.is_nothing(self.depends_on):
            return (f"{self.name} is blocked.",)
        return (f"{self.name} is blocked: it waits for {self.depends_on}.",)

    def require_branch(self) -> str:
        if not self.branch:
            remedy = f"Link one with: crossreview ctx branch {self.name} BRANCH"
            raise UsageError(self.fault or f"{self.name} has no branch. {remedy}")
        return self.branch

    def require_existing_branch(self, repo: Repo) -> str:
        branch = self.require_branch()
        if not tip_of(repo, branch):
            raise UsageError(f"there is no branch {branch}, to which {self.name} is linked. {how_to_create(branch)}")
        return branch


def how_to_create(branch: str) -> str:
    return f"Create it with: git switch -c {shlex.quote(branch)}"


def find_ctx(repo: Repo, settings: Settings, name: str) -> Ctx:
    folder = open_folder(repo, settings)
    ctx = load(folder, folder.resolve(name))
    if ctx.fault:
        raise UsageError(ctx.fault)
    fault = pattern_fault(ctx.paths)
    if fault:
        raise UsageError(f"{folder.shown(ctx.file)}: Paths: {fault}")
    return ctx


def ctx_for_branch(repo: Repo, settings: Settings, branch: str | None) -> Ctx | None:
    if not branch:
        return None
    with suppress(UsageError, OSError):
        return min(linked_to(open_folder(repo, settings), branch), key=_preference, default=None)
    return None


def branch_goal(repo: Repo, settings: Settings, branch: str | None) -> str:
    ctx = ctx_for_branch(repo, settings, branch)
    if not ctx:
        return ""
    return ctx.goal


def linked_to(folder: Folder, branch: str) -> list[Ctx]:
    wanted = branch.encode(errors="replace")
    # Only likely files are parsed. Every Timeline mentions `main`, so the name alone is not enough.
    beside_key = Regex(rb"(?i:branch).*" + escape(wanted) + rb"(?:[^\w/-]|$)")
    linked = []
    for name, file in folder.files.items():
        raw = raw_bytes(file)
        if wanted in raw and beside_key.search(raw):
            ctx = load(folder, name)
            if ctx.branch == branch:
                linked.append(ctx)
    return linked


def read_document(folder: Folder, file: Path) -> Document:
    if file.is_symlink():
        raise UsageError(f"{folder.shown(file)} is a link, and ctx files are never reached through one")
    text = read_text(file, verbatim=True)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise UsageError(f"{file}:{line}: not UTF-8 text, as it holds a NUL character. Save the file as UTF-8.")
    return Document(text)


def load(folder: Folder, name: str) -> Ctx:
    """A broken file gives a ctx with a fault and, if that much can be made out, its branch."""
    file = Path(folder.files[name])
    try:
        document = read_document(folder, file)
    except UsageError as error:
        branch = values.branch_of(Document(raw_bytes(file).decode(errors="replace")).value("Branch"))
        return Ctx(name=name, file=file, branch=branch, fault=str(error))
    plan = None
    fault = ""
    named_plan = values.file_of(document.value("Plan"))
    if named_plan:
        plan = plan_file(folder, named_plan, file)
        if not plan:
            fault = f"{folder.shown(file)}: {bad_plan(named_plan)}"
    withheld = matches(folder.settings.withhold, folder.shown(file))
    return Ctx(
        name=name,
        file=file,
        branch=values.branch_of(document.value("Branch")),
        base=values.branch_of(document.value("Base")),
        paths=values.patterns_of(document.values("Paths")),
        goal="" if withheld else _goal(document),
        plan=plan,
        status=document.value("Status"),
        depends_on=document.value("depends_on"),
        phase=document.value("Phase"),
        fault=fault,
    )


def branch_of_ctx(folder: Folder, name: str | None) -> str | None:
    """A `Base` key may name a ctx in place of its branch."""
    found = folder.named(name or "")
    if not found:
        return None
    return load(folder, found).branch


def load_all(folder: Folder) -> list[Ctx]:
    return [load(folder, name) for name in sorted(folder.files)]


def plan_file(folder: Folder, named: str, ctx_file: Path) -> Path | None:
    """A plan is sent to the reviewer, and a repository can name it, so only a document of that repository will do."""
    plan = within(folder.repo, named)
    beside = within(folder.repo, ctx_file.parent / named)
    if beside and os.path.exists(beside) and not (plan and os.path.exists(plan)):
        plan = beside  # as a Markdown link means it
    if not plan or plan.suffix.lower() not in _PLAN_SUFFIXES:
        return None
    if folder.shown(plan) in Withheld(folder.settings.withhold):
        return None
    return plan


def bad_plan(named: str) -> str:
    return f"the plan `{mask_text(named)}` must be a Markdown or text file inside the repository, and not withheld"


def _goal(document: Document) -> str:
    goal = document.value("Goal") or document.text_below("Goal")
    for titles in _GOAL_SECTIONS:
        if not goal:
            goal = document.body(*titles)
    return goal


def _preference(ctx: Ctx) -> tuple[bool, bool, bool, str]:
    """Of several, an unfinished one comes first, and a child before a parent."""
    return ctx.state == "done", ctx.state != "active", not ctx.theme, ctx.name
