"""Who waits for whom. Each child's `depends_on` line is the only record of it."""

import re
from collections.abc import Iterable

from crossreview_hooks.ctx.lookup import Ctx
from crossreview_hooks.ctx.values import fold, is_nothing

_PHASE = re.compile(r"(?:(?:phases?|フェーズ)\s{0,3}|^)(\d+[a-z]?)(?![a-z\d])")
_NEED = re.compile(r"((?:<!--.{0,300}?-->|\([^()]*\)|(?! and )[^,;、，&+])*+)( and |.|$)", re.IGNORECASE)


class Order:
    def __init__(self, contexts: Iterable[Ctx]) -> None:
        self.contexts = {fold(ctx.name): ctx for ctx in contexts}
        self._phases: dict[tuple[str, str], list[Ctx]] = {}
        for ctx in self.contexts.values():
            if phase := _PHASE.search(fold(ctx.phase)):
                self._phases.setdefault((fold(ctx.project), phase[1]), []).append(ctx)

    def meant(self, ctx: Ctx, need: str) -> list[Ctx]:
        """The contexts that one of a ctx's needs names."""
        project, need = fold(ctx.project), fold(need).strip()
        for word in re.findall(r"\w[\w./・-]*", need):
            name = word.removeprefix("projects/").removesuffix(".md")
            if found := self.contexts.get(f"{project}/{name}") or self.contexts.get(name):
                return [found]
        phase = _PHASE.search(need)
        return self._phases.get((project, phase[1]), []) if phase else []

    def waits(self, ctx: Ctx) -> bool:
        """A need that names no ctx, such as "legal sign-off", keeps it waiting until someone ticks it."""
        unticked = any("✅" not in need and not self.meant(ctx, need) for need in _needs(ctx))
        return unticked or any(one.state != "done" for one in self.before(ctx))

    def before(self, ctx: Ctx) -> list[Ctx]:
        """What it needs, and what the finished ones among those needed: one finished out of turn frees nothing."""
        reached, seen = self.needed(ctx), set()
        for one in reached:
            if one.state == "done" and one.name not in seen:
                seen.add(one.name)
                reached += self.needed(one)
        return reached

    def needed(self, ctx: Ctx) -> list[Ctx]:
        return [one for need in _needs(ctx) for one in self.meant(ctx, need)]


def split_needs(text: str) -> list[tuple[str, str]]:
    """Each item, with the separator that follows it."""
    return _NEED.findall(text)


def _needs(ctx: Ctx) -> list[str]:
    return [need for need, _ in split_needs(ctx.depends_on) if not is_nothing(need.strip())]
