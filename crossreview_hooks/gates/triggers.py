"""Test triggers against a patch, and say where one matched."""

from collections.abc import Collection, Sequence
from functools import cache
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from crossreview_hooks.change.records import SUBMODULE, SYMLINK, FileChange, Line, Patch
from crossreview_hooks.gates.catalogue import read_data
from crossreview_hooks.gates.kinds import kinds_of
from crossreview_hooks.gates.matching import Regexes, Words, encode
from crossreview_hooks.patterns import matches
from crossreview_hooks.settings.document import convert
from crossreview_hooks.settings.gates import GateSettings, Trigger
from crossreview_hooks.text import one_line

_ADJACENT_LINES = 3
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
    gates = convert(read_data("triggers"), dict[str, GateSettings], "triggers.yaml")
    return tuple(Rule(gate_id, trigger) for gate_id, gate in gates.items() for trigger in gate.triggers)


def file_kinds(file: FileChange) -> frozenset[str]:
    if file.mode in (SYMLINK, SUBMODULE):
        return frozenset({"unknown"})  # its name says nothing of what it points at
    return kinds_of(file.path) if file.old_path == file.path else kinds_of(file.path) | kinds_of(file.old_path)


class Scanner:
    """A list of rules, compiled together. Rules are known by their position in it."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self.rules = rules
        self._triggers = triggers = [rule.trigger for rule in rules]
        self._names = Words(trigger.names for trigger in triggers)
        # `beside` lists follow the `words` lists, so that one pass over the text finds both.
        self._words = Words([*(trigger.words for trigger in triggers), *(trigger.beside for trigger in triggers)])
        self._regexes = Regexes(trigger.regex for trigger in triggers)

    def scan(self, patch: Patch, kinds: frozenset[str], kinds_in_change: Collection[str]) -> dict[str, int]:
        """For each gate that the patch triggers, the first rule that does."""
        file = patch.file
        names = self._names.find(encode(f"{file.path} {file.old_path}"))
        status = _status(patch)
        found = self._find_by_place(patch)
        hits: dict[str, int] = {}
        for number, (gate, trigger) in enumerate(self.rules):
            if not (
                gate in hits
                or ((trigger.words or trigger.regex) and number not in found[trigger.lines])
                or (trigger.kinds and kinds.isdisjoint(trigger.kinds))
                or (trigger.names and number not in names)
                or (trigger.beside and number + len(self.rules) not in found["nearby"])
                or (trigger.status and status.isdisjoint(trigger.status))
                or any(kind in kinds_in_change for kind in trigger.without)
                or (trigger.paths and not (matches(trigger.paths, file.path) or matches(trigger.paths, file.old_path)))
            ):
                hits[gate] = number
        return hits

    def explain(self, patch: Patch, number: int) -> str:
        """Where and why a rule matched. Never the line itself, which may hold a secret."""
        trigger = self._triggers[number]
        place, says = patch.file.path, trigger.says or "matches a trigger in the settings"
        if trigger.words or trigger.regex:
            zones = _zones(patch)
            for zone in _LOOKS_AT[trigger.lines]:
                if line := self._first_match(zones[zone], number):
                    return one_line(f"{place}:{line.number} {says}{_NOTES.get(line.kind, '')}")
        return one_line(f"{place} {says}")

    def _find_by_place(self, patch: Patch) -> dict[str, set[int]]:
        found = {zone: self._find(lines) for zone, lines in _zones(patch).items()}
        return {place: set().union(*(found[zone] for zone in zones)) for place, zones in _LOOKS_AT.items()}

    def _find(self, lines: Sequence[Line]) -> set[int]:
        joined = "\n".join([line.text for line in lines])
        for mark in _BYTE_ORDER_MARKS:
            joined = joined.removeprefix(mark)
        text = encode(joined).replace(b"\r\n", b"\n").removesuffix(b"\r")
        return self._words.find(text) | self._regexes.find(text)

    def _first_match(self, lines: Sequence[Line], number: int) -> Line | None:
        """Try blocks before lines: one call on a long text costs far less than many on short ones."""
        for start in range(0, len(lines), 64):
            block = lines[start : start + 64]
            if number in self._find(block):
                return next((line for line in block if number in self._find([line])), None)
        return None


def _zones(patch: Patch) -> dict[str, list[Line]]:
    """The patch's lines, by how close they are to the change."""
    zones: dict[str, list[Line]] = {"added": [], "removed": [], "adjacent": [], "further": []}
    for hunk in patch.hunks:
        runs = [(kind, list(lines)) for kind, lines in groupby(hunk.lines, itemgetter(0))]
        for index, (kind, lines) in enumerate(runs):
            if kind == " ":
                start = _ADJACENT_LINES if index else 0
                end = max(start, len(lines) - (_ADJACENT_LINES if index < len(runs) - 1 else 0))
                zones["adjacent"] += _code(lines[:start] + lines[end:])
                zones["further"] += _code(lines[start:end])
            elif kind in "+-":
                zones["added" if kind == "+" else "removed"] += lines
        zones["adjacent"] += _code([Line("@", hunk.new_start, hunk.heading)])
    return zones


def _code(lines: list[Line]) -> list[Line]:
    return [line for line in lines if not line.text.lstrip().startswith(_NOT_CODE)]


def _status(patch: Patch) -> set[str]:
    file = patch.file
    status = {_STATUS.get(file.status, "modified")}
    if file.blob and file.old_blob:
        status.update(["mode"] * (file.mode != file.old_mode), ["modified"] * bool(patch.hunks))
    return status
