"""Put themes in a chain, and move it on when one is done. Each child's `depends_on` line is the only record of it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property, partial

from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.ctx.document import blanked, comments_in
from crossreview_hooks.ctx.edits import Edits, parent_file, set_key, set_state
from crossreview_hooks.ctx.folder import Folder
from crossreview_hooks.ctx.lookup import Ctx, load, load_all
from crossreview_hooks.ctx.timeline import TimelineEntry, add_entries
from crossreview_hooks.ctx.values import State, fold, is_nothing, to_phase
from crossreview_hooks.errors import UsageError
from crossreview_hooks.regex import SPACE, WORD, Regex

_PHASE = Regex(rf"(?:(?:phases?|フェーズ)[{SPACE}]{{0,3}}|^)(\p{{Nd}}+[a-z]?)(?:[^a-z\p{{Nd}}]|$)")
_NAME_OR_PATH = Regex(rf"[{WORD}][{WORD}./・-]*")
_THEME = Regex(rf"[{WORD}.・-]+")
_BARE_MENTION = Regex(rf"[{SPACE}]*`?(?:(?i:phase) ?|フェーズ ?)?[{WORD}./・-]+`?[{SPACE}✅]*")
_ASIDE_OR_SEPARATOR = Regex(r"\([^()]*\)|( (?i:and) |[,;、，&+])")


class _Need(Struct, frozen=True):
    """One item of a `depends_on` or `blocks` line."""

    text: str
    separator: str  # that follows it


class _Order:
    """Who waits for whom."""

    def __init__(self, contexts: Iterable[Ctx]) -> None:
        self.contexts = {fold(ctx.name): ctx for ctx in contexts}

    def meant(self, ctx: Ctx, need: str) -> list[Ctx]:
        """The contexts that one of a ctx's needs names."""
        project = fold(ctx.project)
        need = fold(need).strip()
        for word in _NAME_OR_PATH.findall(need):
            name = word.removeprefix("projects/").removesuffix(".md")
            found = self.contexts.get(f"{project}/{name}") or self.contexts.get(name)
            if found:
                return [found]
        return self._by_phase.get((project, _phase_in(need)), [])

    def waits(self, ctx: Ctx) -> bool:
        """A need that names no ctx, such as "legal sign-off", keeps it waiting until someone ticks it."""
        for need in _needs(ctx.depends_on):
            if "✅" not in need.text and not self.meant(ctx, need.text):
                return True
        return any(other.state != "done" for other in self.before(ctx))

    def before(self, ctx: Ctx) -> list[Ctx]:
        """What it needs, and what the finished ones among those needed: one finished out of turn frees nothing."""
        reached = self.needed(ctx)
        seen = set()
        for other in reached:
            if other.name not in seen and other.state == "done":
                seen.add(other.name)
                reached += self.needed(other)
        return reached

    def needed(self, ctx: Ctx) -> list[Ctx]:
        contexts = []
        for need in _needs(ctx.depends_on):
            contexts += self.meant(ctx, need.text)
        return contexts

    @cached_property
    def _by_phase(self) -> dict[tuple[str, str], list[Ctx]]:
        by_phase = defaultdict(list)
        for ctx in self.contexts.values():
            phase = _phase_in(fold(ctx.phase))
            if phase:
                by_phase[fold(ctx.project), phase].append(ctx)
        return by_phase


def chain(edits: Edits, project: str, themes: Sequence[str]) -> list[str]:
    """Order the themes: those that wait for nothing become active, and the others blocked. Returns their names."""
    folder = edits.folder
    stages = []
    for theme in themes:
        typed = theme if "/" in theme else f"{project}/{theme}"
        stages.append(load(folder, folder.resolve(typed)))
    names = [stage.name for stage in stages]
    has_stranger = any(fold(stage.project) != fold(project) for stage in stages)
    if len(names) < 2 or len(set(names)) < len(names) or has_stranger:
        raise UsageError(f"a chain takes two or more themes of {project}, each once")

    old = _Order(load_all(folder))
    chained = _write_links(edits, old, stages)
    others = [ctx for ctx in old.contexts.values() if ctx.name not in names]
    new = _Order([*others, *chained])
    for index, stage in enumerate(chained):
        needed = {ctx.name for ctx in [*old.needed(stage), *new.needed(stage)]}
        if not needed.isdisjoint(names[index:]):
            written = f"{folder.shown(stage.file)} depends on `{stages[index].depends_on}`"
            raise UsageError(f"{written}, which goes against this order. Edit that line first.")
        if stage.state != "done":
            state: State = "blocked" if new.waits(stage) else "active"
            set_state(edits, stage, state)
    return names


def contexts_before(folder: Folder, ctx: Ctx) -> list[Ctx]:
    """All that come before it in its chain, the nearest first."""
    if not _needs(ctx.depends_on):
        return []
    order = _Order(load_all(folder))
    reached = [ctx]
    seen = {ctx.name}
    for later in reached:
        for earlier in order.needed(later):
            if earlier.name not in seen:
                seen.add(earlier.name)
                reached.append(earlier)
    return reached[1:]


def finish(edits: Edits, ctx: Ctx) -> list[str]:
    """Mark a ctx done. Returns the names of those that this activates."""
    folder = edits.folder
    if ctx.state != "done":
        set_state(edits, ctx, "done")
        add_entries(edits, ctx.file, [TimelineEntry("Done")])
        parent = parent_file(folder, ctx.name)
        if ctx.theme and parent:
            add_entries(edits, parent, [TimelineEntry(f"Finished {ctx.name}")])
    finished = replace(ctx, status="done")
    contexts = {other.name: other for other in load_all(folder)}
    contexts[ctx.name] = finished
    order = _Order(contexts.values())
    activated = []
    for other in order.contexts.values():
        if other.state in ("blocked", "ready") and finished in order.before(other) and not order.waits(other):
            set_state(edits, other, "active")
            add_entries(edits, other.file, [TimelineEntry(f"Active, as {ctx.name} is done")])
            activated.append(other.name)
    return activated


def _write_links(edits: Edits, order: _Order, stages: list[Ctx]) -> list[Ctx]:
    """Write each stage's phase and neighbours. Returns the stages as they now read."""
    names = {stage.name for stage in stages}
    neighbours = [None, *stages, None]
    chained = []
    for phase, stage in enumerate(stages, start=1):
        previous, following = neighbours[phase - 1], neighbours[phase + 1]
        set_key(edits, stage.name, "Phase", to_phase(phase))
        set_key(edits, stage.name, "depends_on", partial(_linked, order, stage, names, previous))
        if edits[stage.file].has("blocks"):
            set_key(edits, stage.name, "blocks", partial(_linked, order, stage, names, following))
        chained.append(replace(stage, phase=str(phase), depends_on=edits[stage.file].value("depends_on")))
    return chained


def _linked(order: _Order, stage: Ctx, names: set[str], neighbour: Ctx | None, written: str) -> str:
    """The neighbour takes the place of every bare mention of the chain's themes. All else was written by hand."""
    kept = []
    for need in _needs(written):
        meant = order.meant(stage, need.text)
        is_link = meant and _BARE_MENTION.fullmatch(need.text) and all(ctx.name in names for ctx in meant)
        if not is_link:
            kept.append(need)
    by_hand = ""
    if kept:
        by_hand = "".join(need.text + need.separator for need in kept).removesuffix(kept[-1].separator).strip()
    if not neighbour or any(_begins_with_theme(need, neighbour.theme) for need in kept):
        return by_hand or "none"
    if not by_hand:
        return neighbour.theme
    return f"{neighbour.theme}, {by_hand}"


def _begins_with_theme(need: _Need, theme: str) -> bool:
    first = _THEME.search(need.text)
    return first is not None and first[0] == theme


def _needs(text: str) -> list[_Need]:
    """A separator in parentheses or in a comment is none."""
    searched = blanked(text, comments_in(text, 0, len(text)), filler="_")
    needs = []
    position = 0
    for match in _ASIDE_OR_SEPARATOR.finditer(searched):
        if match[1]:
            needs.append(_Need(text[position : match.start()], match[1]))
            position = match.end()
    needs.append(_Need(text[position:], ""))
    return [need for need in needs if not is_nothing(need.text.strip())]


def _phase_in(text: str) -> str:
    phase = _PHASE.search(text)
    if not phase:
        return ""
    return phase[1]
