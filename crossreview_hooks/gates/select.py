"""Choose the gates for a change, each with a reason that a person can check."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct

from crossreview_hooks.change.records import Patch
from crossreview_hooks.config.gates import GateSettings
from crossreview_hooks.config.model import Settings
from crossreview_hooks.gates.catalogue import Gate, is_built_in, load_gates
from crossreview_hooks.gates.kinds import kinds_of
from crossreview_hooks.gates.triggers import Rule, Scanner, built_in_rules, file_kinds, rules_of
from crossreview_hooks.patterns import matches
from crossreview_hooks.text import one_line

CONTEXT_LINES = 10
MANY_FILES = 20


def context_lines(file_count: int) -> int:
    """The context worth reading. With many files every gate runs anyway, and context can be most of the diff."""
    if file_count < MANY_FILES:
        return CONTEXT_LINES
    return 0


class GateChoice(Struct, frozen=True):
    gate: Gate
    selected: bool
    reason: str


class _Hit(NamedTuple):
    rule: int
    patch: Patch


def select_gates(
    patches: Sequence[Patch], settings: Settings, *, other_paths: Sequence[str] = ()
) -> tuple[GateChoice, ...]:
    """A choice for every gate. `patches` need review; `other_paths` are the names changed in the wider change."""
    gates = load_gates(settings)
    if not patches:
        return tuple(GateChoice(gate, False, "no file needs review") for gate in gates)
    scanner = _scanner(rules_of(settings.gates))
    kinds = [file_kinds(patch.file) for patch in patches]
    kinds_in_change = frozenset().union(*kinds)
    # Tests elsewhere in the change cover this part; code elsewhere does not make these tests any less its subject.
    if any("test" in kinds_of(path) for path in other_paths):
        kinds_in_change |= {"test"}
    hits: dict[str, list[_Hit]] = defaultdict(list)
    for patch, its_kinds in zip(patches, kinds, strict=True):
        for gate_id, rule in scanner.scan(patch, its_kinds, kinds_in_change).items():
            hits[gate_id].append(_Hit(rule, patch))
    choices = []
    for gate in gates:
        team = settings.gates.get(gate.id, GateSettings())
        choices.append(_choose(gate, team, patches, hits[gate.id], scanner))
    return tuple(choices)


@lru_cache(maxsize=4)
def _scanner(team_rules: tuple[Rule, ...]) -> Scanner:
    return Scanner(team_rules + built_in_rules())


def _choose(gate: Gate, team: GateSettings, patches: Sequence[Patch], hits: list[_Hit], scanner: Scanner) -> GateChoice:
    """The team's paths come first, then its switches, the triggers, and the size of the change."""
    forced = [patch.file.path for patch in patches if _forced(team, patch)]
    allowed = {patch.file.path for patch in patches if not _switched_off(team, patch)}
    triggered = [hit for hit in hits if hit.patch.file.path in allowed]
    if forced:
        return GateChoice(gate, True, f"{one_line(forced[0])} is under gates.{gate.id}.always")
    if not allowed:
        return GateChoice(gate, False, f"switched off by gates.{gate.id}.never")
    if team.always is True:
        return GateChoice(gate, True, f"gates.{gate.id}.always is set")
    if not (is_built_in(gate.id) or team.triggers or team.always):
        return GateChoice(gate, True, "has no triggers, so it runs on every change")
    if len(patches) >= MANY_FILES and not triggered:
        return GateChoice(gate, True, f"{len(patches):,} files need review, so every gate runs")
    if triggered:
        best = min(triggered, key=lambda hit: hit.rule)
        return GateChoice(gate, True, scanner.explain(best.patch, best.rule))
    if hits:
        return GateChoice(gate, False, f"switched off for {one_line(hits[0].patch.file.path)} by gates.{gate.id}.never")
    return GateChoice(gate, False, gate.skip_reason)


def _forced(team: GateSettings, patch: Patch) -> bool:
    return _listed(team.always, patch.file.path) or _listed(team.always, patch.file.old_path)


def _switched_off(team: GateSettings, patch: Patch) -> bool:
    return team.never is True or (_listed(team.never, patch.file.path) and _listed(team.never, patch.file.old_path))


def _listed(setting: bool | tuple[str, ...], path: str) -> bool:
    return isinstance(setting, tuple) and matches(setting, path)
