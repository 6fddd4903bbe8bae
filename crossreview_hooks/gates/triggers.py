"""Test triggers against a patch, and say where one matched."""

from collections.abc import Collection, Sequence
from functools import cache
from typing import NamedTuple

from crossreview_hooks.change.records import SUBMODULE, SYMLINK, FileChange, Line, Patch
from crossreview_hooks.gates.catalogue import read_data
from crossreview_hooks.gates.kinds import kinds_of
from crossreview_hooks.gates.matching import Regexes, Words, encode
from crossreview_hooks.gates.paths import matches
from crossreview_hooks.settings.document import convert
from crossreview_hooks.settings.gates import GateSettings, Trigger
from crossreview_hooks.text import one_line

_LINE_KINDS = {"added": "+", "removed": "-", "changed": "+-", "nearby": "+- "}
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
        for kind in _LINE_KINDS[trigger.lines] if trigger.words or trigger.regex else "":
            if line := self._first_match(patch.lines(kind), number):
                note = {"+": "", "-": " (removed line)", " ": " (near the change)"}[kind]
                return one_line(f"{place}:{line.number} {says}{note}")
        return one_line(f"{place} {says}")

    def _find_by_place(self, patch: Patch) -> dict[str, set[int]]:
        texts: dict[str, list[str]] = {"+": [], "-": [], " ": [], "\\": []}
        for hunk in patch.hunks:
            texts[" "].append(hunk.heading)
            for kind, _, text in hunk.lines:
                texts[kind].append(text)
        added, removed, context = (self._find(texts[kind]) for kind in "+- ")
        return {"added": added, "removed": removed, "changed": added | removed, "nearby": added | removed | context}

    def _find(self, lines: Sequence[str]) -> set[int]:
        text = encode("\n".join(lines)).replace(b"\r\n", b"\n").removesuffix(b"\r")
        return self._words.find(text) | self._regexes.find(text)

    def _first_match(self, lines: Sequence[Line], number: int) -> Line | None:
        """Try blocks before lines: one call on a long text costs far less than many on short ones."""
        for start in range(0, len(lines), 64):
            block = lines[start : start + 64]
            if number in self._find([line.text for line in block]):
                return next((line for line in block if number in self._find([line.text])), None)
        return None


def _status(patch: Patch) -> set[str]:
    file = patch.file
    status = {_STATUS.get(file.status, "modified")}
    if file.blob and file.old_blob:
        status.update(["mode"] * (file.mode != file.old_mode), ["modified"] * bool(patch.hunks))
    return status
