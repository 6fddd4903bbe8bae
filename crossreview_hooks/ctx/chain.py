"""Themes that wait for one another. Each child's `depends_on` line is the only record of the order."""

import re
from collections.abc import Sequence

from crossreview_hooks.ctx import values
from crossreview_hooks.ctx.edits import Edits
from crossreview_hooks.ctx.family import parent_file, set_state, tell_parent
from crossreview_hooks.ctx.folder import Folder, fold
from crossreview_hooks.ctx.lookup import Ctx, load
from crossreview_hooks.ctx.timeline import Entry, add_entries
from crossreview_hooks.errors import UsageError

_PHASE = re.compile(r"(?:(?:phases?|フェーズ)\s{0,3}|^)(\d+[a-z]?)(?![a-z\d])")


def chain(edits: Edits, project: str, themes: Sequence[str]) -> list[str]:
    """Order the themes: the first that is not done becomes active, and later ones blocked. Returns their names."""
    folder = edits.folder
    stages = [load(folder, folder.resolve(theme if "/" in theme else f"{project}/{theme}")) for theme in themes]
    names = [stage.name for stage in stages]
    if len(set(names)) < max(len(names), 2) or any(fold(stage.project) != fold(project) for stage in stages):
        raise UsageError(f"a chain takes two or more themes of {project}, each once")
    for index, stage in enumerate(stages):
        depends_on = stages[index - 1].theme if index else "none"
        document = edits[stage.file].with_value("Phase", str(index + 1)).with_value("depends_on", depends_on)
        if document.has("blocks"):
            document = document.with_value("blocks", stages[index + 1].theme if stage is not stages[-1] else "none")
        edits[stage.file] = document
        tell_parent(edits, stage.name, {"phase": str(index + 1), "depends on": depends_on})
        if stage.state != "done":
            set_state(edits, stage, "blocked" if any(one.state != "done" for one in stages[:index]) else "active")
    return names


def finish(edits: Edits, ctx: Ctx) -> list[str]:
    """Mark a ctx done. Returns the names of those that this activates."""
    folder = edits.folder
    if ctx.state != "done":
        set_state(edits, ctx, "done")
        add_entries(edits, ctx.file, [Entry("Done")])
        if ctx.theme and (parent := parent_file(folder, ctx.name)):
            add_entries(edits, parent, [Entry(f"Finished {ctx.name}")])
    order = Order(folder, ctx.name)
    activated = []
    for other in order.contexts.values():
        if other.state in ("blocked", "ready") and other.name != ctx.name and order.is_freed(other):
            set_state(edits, other, "active")
            add_entries(edits, other.file, [Entry(f"Active, as {ctx.name} is done")])
            activated.append(other.name)
    return activated


class Order:
    """Who waits for whom, once `finished` is done."""

    def __init__(self, folder: Folder, finished: str) -> None:
        self.contexts = {fold(name): load(folder, name) for name in sorted(folder.files)}
        self._finished = finished
        self._phases: dict[tuple[str, str], list[Ctx]] = {}
        for ctx in self.contexts.values():
            if phase := _PHASE.search(fold(ctx.phase)):
                self._phases.setdefault((fold(ctx.project), phase[1]), []).append(ctx)

    def is_freed(self, ctx: Ctx) -> bool:
        """A need that names no ctx, such as "legal sign-off", keeps it waiting until someone ticks it."""
        needs = {need: self._meant(ctx, need) for need in _needs(ctx.depends_on)}
        before = self._through_done([one for found in needs.values() for one in found])
        met = all(found or "✅" in need for need, found in needs.items()) and all(map(self._is_done, before))
        return met and any(one.name == self._finished for one in before)

    def _through_done(self, contexts: list[Ctx]) -> list[Ctx]:
        """These, and what the finished ones among them waited for: one finished out of turn frees nothing early."""
        reached, seen = list(contexts), set()
        for ctx in reached:
            if self._is_done(ctx) and ctx.name not in seen:
                seen.add(ctx.name)
                reached += [one for need in _needs(ctx.depends_on) for one in self._meant(ctx, need)]
        return reached

    def _is_done(self, ctx: Ctx) -> bool:
        return ctx.state == "done" or ctx.name == self._finished

    def _meant(self, ctx: Ctx, need: str) -> list[Ctx]:
        project = fold(ctx.project)
        for word in re.findall(r"\w[\w./・-]*", need):
            name = word.removeprefix("projects/").removesuffix(".md")
            if found := self.contexts.get(f"{project}/{name}") or self.contexts.get(name):
                return [found]
        phase = _PHASE.search(need)
        return self._phases.get((project, phase[1]), []) if phase else []


def _needs(depends_on: str) -> list[str]:
    needs = re.split(
        r"[,;、，&+]| and ", re.sub(r"\([^()]*\)", lambda remark: remark[0].replace(",", ""), fold(depends_on))
    )
    return [need.strip() for need in needs if not values.is_nothing(need.strip())]
