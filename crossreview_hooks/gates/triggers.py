"""Test triggers against a patch, and say where one matched."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from crossreview_hooks.change.records import SUBMODULE, SYMLINK, FileChange, Line, Patch
from crossreview_hooks.config.document import convert
from crossreview_hooks.config.gates import GateSettings, Trigger
from crossreview_hooks.gates.catalogue import read_data
from crossreview_hooks.gates.kinds import kinds_of
from crossreview_hooks.gates.matching import Regexes, Words, encode
from crossreview_hooks.patterns import matches
from crossreview_hooks.text import one_line

_ADJACENT_LINES = 3
_BLOCK_LINES = 64
_LOOKS_AT = {
    "added": ("added",),
    "removed": ("removed",),
    "changed": ("added", "removed"),
    "adjacent": ("added", "removed", "adjacent"),
    "nearby": ("added", "removed", "adjacent", "further"),
}
_NOTES = {"-": " (removed line)", " ": " (near the change)", "@": " (in the enclosing definition)"}
# Unchanged comments and imports say little about the change: a licence header speaks of "permissions".
_NOT_CODE = ("# ", "//", "/*", "* ", "-- ", "import ", "from ", "use ", "using ", "#include")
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

    def scan(self, patch: Patch, kinds: frozenset[str], kinds_in_change: frozenset[str]) -> dict[str, int]:
        """For each gate that the patch triggers, the first rule that does."""
        file = patch.file
        names = self._names.find(encode(f"{file.path} {file.old_path}"))
        status = _status(patch)
        found = self._find_by_place(patch)
        hits: dict[str, int] = {}
        for number, (gate, trigger) in enumerate(self.rules):
            if gate in hits:
                continue
            if (trigger.words or trigger.regex) and number not in found[trigger.lines]:
                continue
            if trigger.kinds and kinds.isdisjoint(trigger.kinds):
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

    def explain(self, patch: Patch, number: int) -> str:
        """Where and why a rule matched. Never the line itself, which may hold a secret."""
        trigger = self.rules[number].trigger
        place = patch.file.path
        says = trigger.says or "matches a trigger in the settings"
        if trigger.words or trigger.regex:
            zones = _zones(patch)
            for zone in _LOOKS_AT[trigger.lines]:
                line = self._first_match(zones[zone], number)
                if line:
                    return one_line(f"{place}:{line.number} {says}{_NOTES.get(line.kind, '')}")
        return one_line(f"{place} {says}")

    def _find_by_place(self, patch: Patch) -> dict[str, set[int]]:
        """What is found, for each value that a trigger's `lines` can have."""
        in_zone = {zone: self._find(lines) for zone, lines in _zones(patch).items()}
        found: dict[str, set[int]] = defaultdict(set)
        for place, zones in _LOOKS_AT.items():
            for zone in zones:
                found[place] |= in_zone[zone]
        return found

    def _find(self, lines: Sequence[Line]) -> set[int]:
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


def _zones(patch: Patch) -> dict[str, list[Line]]:
    """The patch's lines, by how close they are to the change."""
    zones: dict[str, list[Line]] = {"added": [], "removed": [], "adjacent": [], "further": []}
    for hunk in patch.hunks:
        runs = [(kind, list(lines)) for kind, lines in groupby(hunk.lines, itemgetter(0))]
        for index, (kind, lines) in enumerate(runs):
            if kind == "+":
                zones["added"] += lines
            elif kind == "-":
                zones["removed"] += lines
            elif kind == " ":
                start, end = 0, len(lines)
                if index > 0:  # these lines follow a change
                    start = _ADJACENT_LINES
                if index < len(runs) - 1:  # a change follows them
                    end -= _ADJACENT_LINES
                end = max(start, end)
                zones["adjacent"] += _code(lines[:start] + lines[end:])
                zones["further"] += _code(lines[start:end])
        zones["adjacent"] += _code([Line("@", hunk.new_start, hunk.heading)])
    return zones


def _code(lines: list[Line]) -> list[Line]:
    return [line for line in lines if not line.text.lstrip().startswith(_NOT_CODE)]


def _status(patch: Patch) -> set[str]:
    file = patch.file
    status = {_STATUS.get(file.status, "modified")}
    if file.blob and file.old_blob:
        if file.mode != file.old_mode:
            status.add("mode")
        if patch.hunks:
            status.add("modified")
    return status
