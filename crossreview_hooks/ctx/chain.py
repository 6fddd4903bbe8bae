"""Put themes in a chain, and move it on when one is done."""

import re
from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from crossreview_hooks.ctx import restate
from crossreview_hooks.ctx.edits import Edits
from crossreview_hooks.ctx.family import parent_file, set_key, set_state
from crossreview_hooks.ctx.lookup import Ctx, load, load_all
from crossreview_hooks.ctx.order import Order, split_needs
from crossreview_hooks.ctx.timeline import Entry, add_entries
from crossreview_hooks.ctx.values import fold, is_nothing
from crossreview_hooks.errors import UsageError

_BARE = re.compile(r"\s*`?(?:phase ?|フェーズ ?)?[\w./・-]+`?[\s✅]*", re.IGNORECASE)


def chain(edits: Edits, project: str, themes: Sequence[str]) -> list[str]:
    """Order the themes: those that wait for nothing become active, and the others blocked. Returns their names."""
    folder = edits.folder
    stages = [load(folder, folder.resolve(theme if "/" in theme else f"{project}/{theme}")) for theme in themes]
    names = [stage.name for stage in stages]
    if len(set(names)) < max(len(names), 2) or any(fold(stage.project) != fold(project) for stage in stages):
        raise UsageError(f"a chain takes two or more themes of {project}, each once")
    old, chained = Order(load_all(folder)), []
    for index, stage in enumerate(stages):
        linked = partial(_linked, old, stage, names)
        set_key(edits, stage.name, "Phase", restate.phase(index + 1))
        set_key(edits, stage.name, "depends_on", partial(linked, stages[index - 1] if index else None))
        if edits[stage.file].has("blocks"):
            set_key(edits, stage.name, "blocks", partial(linked, next(iter(stages[index + 1 :]), None)))
        chained.append(replace(stage, phase=str(index + 1), depends_on=edits[stage.file].value("depends_on")))
    new = Order([*(ctx for ctx in old.contexts.values() if ctx.name not in names), *chained])
    for index, stage in enumerate(chained):
        if any(one.name in names[index:] for one in [*old.needed(stage), *new.needed(stage)]):
            written = f"{folder.shown(stage.file)} depends on `{stages[index].depends_on}`"
            raise UsageError(f"{written}, which goes against this order. Edit that line first.")
        if stage.state != "done":
            set_state(edits, stage, "blocked" if new.waits(stage) else "active")
    return names


def finish(edits: Edits, ctx: Ctx) -> list[str]:
    """Mark a ctx done. Returns the names of those that this activates."""
    folder = edits.folder
    if ctx.state != "done":
        set_state(edits, ctx, "done")
        add_entries(edits, ctx.file, [Entry("Done")])
        if ctx.theme and (parent := parent_file(folder, ctx.name)):
            add_entries(edits, parent, [Entry(f"Finished {ctx.name}")])
    finished = replace(ctx, status="done")
    order = Order(finished if one.name == ctx.name else one for one in load_all(folder))
    activated = []
    for other in order.contexts.values():
        if other.state in ("blocked", "ready") and finished in order.before(other) and not order.waits(other):
            set_state(edits, other, "active")
            add_entries(edits, other.file, [Entry(f"Active, as {ctx.name} is done")])
            activated.append(other.name)
    return activated


def _linked(order: Order, stage: Ctx, names: list[str], neighbour: Ctx | None, written: str) -> str:
    """The neighbour takes the place of every bare mention of the chain's themes. All else was written by hand."""

    def is_link(need: str) -> bool:
        meant = order.meant(stage, need)
        return bool(meant and _BARE.fullmatch(need)) and all(one.name in names for one in meant)

    kept = [(need, end) for need, end in split_needs(written) if not (is_nothing(need.strip()) or is_link(need))]
    text = ("".join(need + end for need, end in kept[:-1]) + kept[-1][0]).strip() if kept else ""
    if not neighbour or any(neighbour.theme in re.findall(r"[\w.・-]+", need)[:1] for need, _ in kept):
        return text or "none"
    return ", ".join(filter(None, (neighbour.theme, text)))
