"""Choose the gates for a change, each with a reason that a person can check."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import islice
from typing import NamedTuple

from msgspec import Struct

from crossreview_hooks.change.records import FileChange, Line, Patch
from crossreview_hooks.config.gates import GateSettings
from crossreview_hooks.config.model import Settings
from crossreview_hooks.gates.catalogue import Gate, is_built_in, load_gates
from crossreview_hooks.gates.kinds import kinds_of
from crossreview_hooks.gates.quiet import faint_lines, holds_logic, quiet_lines
from crossreview_hooks.gates.triggers import Rule, Scanner, built_in_rules, file_kinds, rules_of
from crossreview_hooks.gates.zones import Zones, zones_of
from crossreview_hooks.patterns import matches
from crossreview_hooks.text import one_line

CONTEXT_LINES = 10
MANY_FILES = 20
_INLINE_TEST_MARKS = ("#[test]", "#[tokio::test", "assert_eq!")


def context_lines(files: Sequence[FileChange]) -> int:
    """The context worth reading. With many files every gate runs anyway, and context can be most of the diff."""
    if _are_many(files):
        return 0
    return CONTEXT_LINES


def _are_many(files: Iterable[FileChange]) -> bool:
    """One message in thirty languages is no large change."""
    counted = (file for file in files if "translation" not in file_kinds(file))
    return len(list(islice(counted, MANY_FILES))) == MANY_FILES


class GateChoice(Struct, frozen=True):
    gate: Gate
    selected: bool
    reason: str


class _Hit(NamedTuple):
    rank: tuple[int, int]  # the lowest gives the gate's reason
    patch: Patch
    explain: Callable[[], str]  # finding the line takes time, so that waits until the hit is chosen


class _Scanners(NamedTuple):
    of_every_line: Scanner  # the team's triggers, and ours that hold for any kind of file
    of_code: Scanner  # the rest, which ask what the code does


def select_gates(
    patches: Sequence[Patch], settings: Settings, *, other_paths: Sequence[str] = ()
) -> tuple[GateChoice, ...]:
    """A choice for every gate. `patches` need review; `other_paths` are the names changed in the wider change."""
    gates = load_gates(settings)
    if not patches:
        return tuple(GateChoice(gate, False, "no file needs review") for gate in gates)
    scanners = _scanners(rules_of(settings.gates))
    kinds = [file_kinds(patch.file) for patch in patches]
    kinds_in_change = frozenset().union(*kinds)
    # Tests elsewhere in the change cover this part; code elsewhere does not make these tests any less its subject.
    if any("test" in kinds_of(path) for path in other_paths) or any(map(_changes_inline_tests, patches)):
        kinds_in_change |= {"test"}
    quiet = list(map(quiet_lines, patches, kinds))
    hits: dict[str, list[_Hit]] = defaultdict(list)
    for patch, its_kinds, its_quiet in zip(patches, kinds, quiet, strict=True):
        for gate_id, hit in _hits(scanners, patch, its_quiet, its_kinds, kinds_in_change):
            hits[gate_id].append(hit)
    is_all_quiet = all(map(_is_all_quiet, patches, quiet))  # such as a new year in every file's notice
    is_large = _are_many(patch.file for patch in patches) and not is_all_quiet
    choices = []
    for gate in gates:
        team = settings.gates.get(gate.id, GateSettings())
        choices.append(_choose(gate, team, patches, hits[gate.id], is_large))
    return tuple(choices)


@lru_cache(maxsize=4)
def _scanners(team_rules: tuple[Rule, ...]) -> _Scanners:
    for_any_file = [rule for rule in built_in_rules() if not rule.trigger.kinds]
    for_some_kinds = [rule for rule in built_in_rules() if rule.trigger.kinds]
    return _Scanners(Scanner([*team_rules, *for_any_file]), Scanner(for_some_kinds))


def _hits(
    scanners: _Scanners, patch: Patch, quiet: set[Line], kinds: frozenset[str], kinds_in_change: frozenset[str]
) -> Iterator[tuple[str, _Hit]]:
    """The gates that one file asks for."""

    def scan(rank: int, scanner: Scanner, zones: Zones) -> Iterator[tuple[str, _Hit]]:
        for gate_id, rule in scanner.scan(patch, zones, kinds, kinds_in_change).items():
            yield gate_id, _Hit((rank, rule), patch, partial(scanner.explain, patch, zones, rule))

    zones = zones_of(patch)
    yield from scan(0, scanners.of_every_line, zones)

    faint = faint_lines(patch, kinds)
    if quiet or faint:
        zones = zones_of(patch, quiet, faint)
    if not _is_all_quiet(patch, quiet):
        yield from scan(1, scanners.of_code, zones)
        return

    # Whatever the file is for, this does not change what it does. It is still read, for what it may break.
    reason = f"{one_line(patch.file.path)} changes only imports, comments or versions"
    hit = _Hit((2, 0), patch, lambda: reason)
    yield "flow", hit
    if "code" in kinds and holds_logic(patch):
        yield "logic", hit


def _is_all_quiet(patch: Patch, quiet: set[Line]) -> bool:
    is_edited_in_place = patch.file.status == "M" and not patch.file.changes_mode
    return bool(quiet) and is_edited_in_place and quiet.issuperset(patch.lines("+-"))


def _changes_inline_tests(patch: Patch) -> bool:
    """Rust keeps a module's tests in the module's own file."""
    if not patch.file.path.endswith(".rs"):
        return False
    return any(line.text.lstrip().startswith(_INLINE_TEST_MARKS) for line in patch.lines("+"))


def _choose(gate: Gate, team: GateSettings, patches: Sequence[Patch], hits: list[_Hit], is_large: bool) -> GateChoice:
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
    if not triggered and is_large:
        return GateChoice(gate, True, f"{len(patches):,} files need review, so every gate runs")
    if triggered:
        best = min(triggered, key=lambda hit: hit.rank)
        return GateChoice(gate, True, best.explain())
    if hits:
        return GateChoice(gate, False, f"switched off for {one_line(hits[0].patch.file.path)} by gates.{gate.id}.never")
    return GateChoice(gate, False, gate.skip_reason)


def _forced(team: GateSettings, patch: Patch) -> bool:
    return _listed(team.always, patch.file.path) or _listed(team.always, patch.file.old_path)


def _switched_off(team: GateSettings, patch: Patch) -> bool:
    return team.never is True or (_listed(team.never, patch.file.path) and _listed(team.never, patch.file.old_path))


def _listed(setting: bool | tuple[str, ...], path: str) -> bool:
    return isinstance(setting, tuple) and matches(setting, path)
