"""Test triggers against a patch, and say where one matched."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from crossreview_hooks.change.records import SUBMODULE, SYMLINK, FileChange, Line, Patch
from crossreview_hooks.config.document import convert
from crossreview_hooks.config.gates import GateSettings, Trigger
from crossreview_hooks.gates.catalogue import read_data
from crossreview_hooks.gates.kinds import kinds_of
from crossreview_hooks.gates.matching import Regexes, Words, encode
from crossreview_hooks.gates.zones import LOOKS_AT, Zones
from crossreview_hooks.patterns import matches
from crossreview_hooks.text import one_line

_BLOCK_LINES = 64
_NOTES = {"-": " (removed line)", " ": " (near the change)", "@": " (in the enclosing definition)"}
_BYTE_ORDER_MARKS = ("\ufeff", r"\xff\xfe", r"\xfe\xff")  # as a patch spells them
_STATUS = {"A": "added", "D": "deleted", "R": "renamed", "M": "modified", "T": "modified"}


class Rule(NamedTuple):
    gate: str
    trigger: Trigger


@cache
def built_in_rules() -> tuple[Rule, ...]:
    return rules_of(convert(read_data("triggers"), dict[str, GateSettings], "triggers.yaml"))


def rules_of(gates: dict[str, GateSettings]) -> tuple[Rule, ...]:
    rules = []
    for gate_id, gate in gates.items():
        rules += [Rule(gate_id, trigger) for trigger in gate.triggers]
    return tuple(rules)


def file_kinds(file: FileChange) -> frozenset[str]:
    if file.mode in (SYMLINK, SUBMODULE):
        return frozenset({"unknown"})  # its name says nothing of what it points at
    if file.old_path == file.path:
        return kinds_of(file.path)
    return kinds_of(file.path) | kinds_of(file.old_path)


class Scanner:
    """A list of rules, compiled together. Rules are known by their position in it."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self.rules = rules
        triggers = [rule.trigger for rule in rules]
        self._names = Words(trigger.names for trigger in triggers)
        # `beside` lists follow the `words` lists, so that one pass over the text finds both.
        self._words = Words([*(trigger.words for trigger in triggers), *(trigger.beside for trigger in triggers)])
        self._regexes = Regexes(trigger.regex for trigger in triggers)

    def scan(
        self, patch: Patch, zones: Zones, kinds: frozenset[str], kinds_in_change: frozenset[str]
    ) -> dict[str, int]:
        """For each gate that the patch triggers, the first rule that does."""
        file = patch.file
        names = self._names.find(encode(f"{file.path} {file.old_path}"))
        status = _status(patch)
        found = self._find_by_place(zones)
        hits: dict[str, int] = {}
        for number, (gate, trigger) in enumerate(self.rules):
            if gate in hits:
                continue
            if (trigger.words or trigger.regex) and number not in found[trigger.lines]:
                continue
            if trigger.kinds and kinds.isdisjoint(trigger.kinds):
                continue
            if not kinds.isdisjoint(trigger.except_kinds):
                continue
            if trigger.names and number not in names:
                continue
            if trigger.beside and number + len(self.rules) not in found["nearby"]:
                continue
            if trigger.status and status.isdisjoint(trigger.status):
                continue
            if not kinds_in_change.isdisjoint(trigger.without):
                continue
            if trigger.paths and not (matches(trigger.paths, file.path) or matches(trigger.paths, file.old_path)):
                continue
            hits[gate] = number
        return hits

    def explain(self, patch: Patch, zones: Zones, number: int) -> str:
        """Where and why a rule matched. Never the line itself, which may hold a secret."""
        trigger = self.rules[number].trigger
        place = patch.file.path
        says = trigger.says or "matches a trigger in the settings"
        if trigger.words or trigger.regex:
            for zone in LOOKS_AT[trigger.lines]:
                line = self._first_match(zones[zone], number)
                if line:
                    return one_line(f"{place}:{line.number} {says}{_NOTES.get(line.kind, '')}")
        return one_line(f"{place} {says}")

    def _find_by_place(self, zones: Zones) -> dict[str, set[int]]:
        """What is found, for each value that a trigger's `lines` can have."""
        in_zone = {zone: self._find(lines) for zone, lines in zones.items()}
        found: dict[str, set[int]] = defaultdict(set)
        for place, its_zones in LOOKS_AT.items():
            for zone in its_zones:
                found[place] |= in_zone[zone]
        return found

    def _find(self, lines: Sequence[Line]) -> set[int]:
        if not lines:
            return set()
        joined = "\n".join([line.text for line in lines])
        for mark in _BYTE_ORDER_MARKS:
            joined = joined.removeprefix(mark)
        text = encode(joined).replace(b"\r\n", b"\n").removesuffix(b"\r")
        return self._words.find(text) | self._regexes.find(text)

    def _first_match(self, lines: Sequence[Line], number: int) -> Line | None:
        """Try blocks before lines: one call on a long text costs far less than many on short ones."""
        for start in range(0, len(lines), _BLOCK_LINES):
            block = lines[start : start + _BLOCK_LINES]
            if number in self._find(block):
                return next((line for line in block if number in self._find([line])), None)
        return None


def _status(patch: Patch) -> set[str]:
    file = patch.file
    status = {_STATUS.get(file.status, "modified")}
    if file.blob and file.old_blob:
        if file.mode != file.old_mode:
            status.add("mode")
        if patch.hunks:
            status.add("modified")
    return status
