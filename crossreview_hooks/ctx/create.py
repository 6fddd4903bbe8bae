"""Start a ctx, fork one and link one to a branch."""

import os
import time
from collections.abc import Mapping
from pathlib import Path

from crossreview_hooks.change.refs import is_branch_name, tip_of
from crossreview_hooks.ctx import values
from crossreview_hooks.ctx.document import TIMELINE, Document
from crossreview_hooks.ctx.edits import Edits, parent_file, set_key, tell_parent
from crossreview_hooks.ctx.folder import Folder
from crossreview_hooks.ctx.lookup import bad_plan, how_to_create, linked_to, load, plan_file
from crossreview_hooks.ctx.table import SUB_CONTEXTS
from crossreview_hooks.ctx.timeline import TimelineEntry, add_entries
from crossreview_hooks.errors import UsageError
from crossreview_hooks.patterns import pattern_fault
from crossreview_hooks.text import visible


def create(edits: Edits, name: str, *, paths: tuple[str, ...] = (), goal: str = "", plan: Path | None = None) -> str:
    """Returns the name as it is kept. A child's parent is made too, if it is missing."""
    folder = edits.folder
    name, file = free_place(folder, name)
    keys = {"Paths": _spelt_paths(paths), "Goal": " ".join(visible(goal).split())}
    if plan:
        inside = plan_file(folder, str(plan.absolute()), file)
        if not inside:
            raise UsageError(bad_plan(str(plan)))
        keys["Plan"] = f"`{folder.shown(inside)}`"
    _start(edits, name, file, keys, "## Next Actions\n\n## Notes\n\n", "Created")
    return name


def fork(edits: Edits, source: str, name: str) -> str:
    """A new ctx with the source's paths, goal, plan and notes, but not its branch, place in a chain or history."""
    folder = edits.folder
    ctx = load(folder, folder.resolve(source))
    original = edits[ctx.file]
    if "/" not in name:
        name = f"{ctx.project}/{name}"
    name, file = free_place(folder, name)
    keys = {"Paths": values.spell_patterns(ctx.paths), "Goal": original.value("Goal")}
    if ctx.plan:
        keys["Plan"] = f"`{folder.shown(ctx.plan)}`"
    elif original.value("Plan"):
        keys["Plan"] = original.value("Plan")
    notes = original.without("Branch", "Base", "Phase", "depends_on", "blocks").sections_other_than(
        *TIMELINE, *SUB_CONTEXTS
    )
    _start(edits, name, file, keys, notes, f"Forked from {ctx.name}")
    add_entries(edits, ctx.file, [TimelineEntry(f"Forked {name}")])
    return name


def link(edits: Edits, name: str, branch: str) -> list[str]:
    """Returns warnings."""
    folder = edits.folder
    branch = branch.removeprefix("refs/heads/")
    if visible(branch) != branch or "`" in branch or not is_branch_name(folder.repo, branch):
        raise UsageError(f"`{branch}` cannot name a ctx's branch")
    file = Path(folder.files[name])
    if values.branch_of(edits[file].value("Branch")) != branch:
        set_key(edits, name, "Branch", values.to_name(values.spell_branch(branch)))
    others = [ctx.name for ctx in linked_to(folder, branch) if ctx.name != name and ctx.state != "done"]
    warnings = []
    if others:
        warnings.append(f"{branch} is linked to {', '.join(others)} too. Hooks use only one ctx's goal.")
    if not tip_of(folder.repo, branch):
        warnings.append(f"There is no branch {branch} yet. {how_to_create(branch)}")
    return warnings


def ensure_parent(edits: Edits, name: str) -> Path:
    project = name.partition("/")[0]
    return parent_file(edits.folder, name) or Path(edits.folder.files[create(edits, project)])


def free_place(folder: Folder, name: str, *, leaving: str | None = None) -> tuple[str, Path]:
    """Check that a name is free, but for the ctx that is `leaving` it. A project keeps the spelling that it has."""
    folder.place(name)
    taken = folder.named(name)
    if taken not in (None, leaving):
        raise UsageError(f"there is a ctx {taken} already")
    project, slash, theme = name.partition("/")
    if slash:
        relatives = [*folder.children(project), folder.named(project) or project]
        name = f"{relatives[0].partition('/')[0]}/{theme}"
    file = folder.place(name)
    if not taken and os.path.lexists(file):
        raise UsageError(f"{folder.shown(file)} is in the way")
    return name, file


def _start(edits: Edits, name: str, file: Path, keys: Mapping[str, str], sections: str, event: str) -> None:
    status = values.spell_state("active")
    header = {}
    if "/" in name:
        header["Parent ctx"] = ensure_parent(edits, name).name
    else:
        sections = "## Sub Contexts\n| Theme | File |\n|---|---|\n\n" + sections
    header |= {"Status": status, "Last updated": time.strftime("%Y-%m-%d"), "Branch": "", **keys}
    lines = "\n".join(f"**{key}**: {value}".rstrip() for key, value in header.items())
    edits[file] = Document(f"# {name}\n{lines}\n\n{sections}## Timeline\n")
    edits.folder.add(name, file)
    add_entries(edits, file, [TimelineEntry(event)])
    tell_parent(edits, name, {"status": values.to_state("active", like=status)})


def _spelt_paths(paths: tuple[str, ...]) -> str:
    written = []
    for path in paths:
        if not path.strip() or not path.isprintable() or "`" in path or "<!--" in path:
            raise UsageError(f"--paths: {path!r} cannot be kept in a ctx file")
        if "," in path:  # `--paths a,b` means two, as it does in the file
            written.append(path)
        else:
            written.append(f"`{path}`")
    patterns = values.patterns_of(written)
    fault = pattern_fault(patterns)
    if fault:
        raise UsageError(f"--paths: {fault}")
    return values.spell_patterns(patterns)
