"""Start a ctx, fork one and link one to a branch. A parent's table follows its children."""

import os
import time
from collections.abc import Mapping
from pathlib import Path

from crossreview_hooks.change.branches import is_branch_name, tip_of
from crossreview_hooks.ctx import restate, values
from crossreview_hooks.ctx.document import TIMELINE, Document
from crossreview_hooks.ctx.edits import Edits
from crossreview_hooks.ctx.folder import Folder
from crossreview_hooks.ctx.lookup import Ctx, bad_plan, linked_to, load, plan_file
from crossreview_hooks.ctx.table import SUB_CONTEXTS, with_child
from crossreview_hooks.ctx.timeline import Entry, add_entries
from crossreview_hooks.errors import UsageError
from crossreview_hooks.patterns import pattern_fault
from crossreview_hooks.text import visible


def create(edits: Edits, name: str, *, paths: tuple[str, ...] = (), goal: str = "", plan: Path | None = None) -> str:
    """Returns the name as it is kept. A child's parent is made too, if it is missing."""
    folder = edits.folder
    name, file = free_place(folder, name)
    keys = {"Paths": _spelt_paths(paths), "Goal": " ".join(visible(goal).split())}
    if plan:
        if not (inside := plan_file(folder, str(plan.absolute()), file)):
            raise UsageError(bad_plan(str(plan)))
        keys["Plan"] = f"`{folder.shown(inside)}`"
    _start(edits, name, file, keys, "## Next Actions\n\n## Notes\n\n", "Created")
    return name


def fork(edits: Edits, source: str, name: str) -> str:
    """A new ctx with the source's paths, goal, plan and notes, but not its branch, place in a chain or history."""
    folder = edits.folder
    ctx = load(folder, folder.resolve(source))
    original = edits[ctx.file]
    name, file = free_place(folder, name if "/" in name else f"{ctx.project}/{name}")
    plan = f"`{folder.shown(ctx.plan)}`" if ctx.plan else original.value("Plan")
    keys = {"Paths": values.spell_patterns(ctx.paths), "Goal": original.value("Goal"), "Plan": plan}
    notes = original.without("Branch", "Phase", "depends_on", "blocks").sections_other_than(*TIMELINE, *SUB_CONTEXTS)
    _start(edits, name, file, keys, notes, f"Forked from {ctx.name}")
    add_entries(edits, ctx.file, [Entry(f"Forked {name}")])
    return name


def link(edits: Edits, name: str, branch: str) -> list[str]:
    """Returns warnings."""
    folder, branch = edits.folder, branch.removeprefix("refs/heads/")
    if visible(branch) != branch or "`" in branch or not is_branch_name(folder.repo, branch):
        raise UsageError(f"`{branch}` cannot name a ctx's branch")
    file = Path(folder.files[name])
    if values.branch_of(edits[file].value("Branch")) != branch:
        set_key(edits, name, "Branch", restate.name(values.spell_branch(branch)))
    others = [ctx.name for ctx in linked_to(folder, branch) if ctx.name != name and ctx.state != "done"]
    warnings = [f"{branch} is linked to {', '.join(others)} too. Hooks use only one ctx's goal."] if others else []
    return warnings + [f"There is no branch {branch} yet."] * (not tip_of(folder.repo, branch))


def set_state(edits: Edits, ctx: Ctx, state: values.State) -> None:
    if ctx.state != state or not ctx.status:
        set_key(edits, ctx.name, "Status", restate.state(state, like=ctx.status))


def set_key(edits: Edits, name: str, key: str, edit: restate.Edit) -> None:
    """In the ctx, and in its parent's table."""
    file = Path(edits.folder.files[name])
    edits[file] = edits[file].with_value(key, edit(edits[file].written(key)))
    tell_parent(edits, name, {key.lower().replace("_", " "): edit})


def tell_parent(edits: Edits, name: str, cells: Mapping[str, restate.Edit]) -> None:
    if "/" in name and (parent := parent_file(edits.folder, name)):
        edits[parent] = with_child(edits[parent], name, cells)


def parent_file(folder: Folder, name: str) -> Path | None:
    parent = folder.named(name.partition("/")[0])
    return Path(folder.files[parent]) if parent else None


def ensure_parent(edits: Edits, name: str) -> Path:
    project = name.partition("/")[0]
    return parent_file(edits.folder, name) or Path(edits.folder.files[create(edits, project)])


def free_place(folder: Folder, name: str, *, leaving: str | None = None) -> tuple[str, Path]:
    """Check that a name is free, but for the ctx that is `leaving` it. A project keeps the spelling that it has."""
    folder.place(name)
    if (taken := folder.named(name)) not in (None, leaving):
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
    header = {"Parent ctx": ensure_parent(edits, name).name} if "/" in name else {}
    header |= {"Status": status, "Last updated": time.strftime("%Y-%m-%d"), "Branch": "", **keys}
    lines = "".join(f"**{key}**: {value}".rstrip() + "\n" for key, value in header.items() if value or key != "Plan")
    children = "" if "/" in name else "## Sub Contexts\n| Theme | File |\n|---|---|\n\n"
    edits[file] = Document(f"# {name}\n{lines}\n{children}{sections}## Timeline\n")
    edits.folder.add(name, file)
    add_entries(edits, file, [Entry(event)])
    tell_parent(edits, name, {"status": restate.state("active", like=status)})


def _spelt_paths(paths: tuple[str, ...]) -> str:
    if odd := [path for path in paths if not path.strip() or not path.isprintable() or "`" in path or "<!--" in path]:
        raise UsageError(f"--paths: {odd[0]!r} cannot be kept in a ctx file")
    # `--paths a,b` means two, as it does in the file.
    patterns = values.patterns_of([path if "," in path else f"`{path}`" for path in paths])
    if fault := pattern_fault(patterns):
        raise UsageError(f"--paths: {fault}")
    return values.spell_patterns(patterns)
