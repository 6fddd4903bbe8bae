"""The gates in force: the built-in ones with the team's changes, then the team's own."""

from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, get_args

import msgspec
from msgspec import Struct

from crossreview_hooks.config.gates import GateSettings, Step, Trigger
from crossreview_hooks.config.model import Settings
from crossreview_hooks.errors import UsageError
from crossreview_hooks.files import cache_dir, write_atomic
from crossreview_hooks.gates.matching import regex_fault, word_fault
from crossreview_hooks.patterns import pattern_fault
from crossreview_hooks.records import PLAN_STEPS
from crossreview_hooks.regex import Regex
from crossreview_hooks.text import digest, one_line

STEPS: tuple[str, ...] = get_args(Step)
_RESERVED = ("plan", PLAN_STEPS, "always", "never")
_OWN_ID = Regex("[a-z][a-z0-9_-]{0,39}")
_OWN_DEFAULTS = {"step": "Flow", "checklist": "", "skip_reason": "nothing in the change matches its triggers"}


class Gate(Struct, frozen=True, kw_only=True):
    id: str
    label: str
    step: str  # one of STEPS
    checklist: str  # with the team's guidance appended
    skip_reason: str


@cache
def read_data(name: str) -> dict[str, Any]:
    """One of this package's YAML files. A copy is kept as JSON, which spares every later command 10 ms of PyYAML."""
    source = Path(__file__).with_name(f"{name}.yaml").read_text(encoding="utf-8")
    copy_name = f"{name}-{digest(source)[:16]}.json"
    with suppress(OSError, ValueError):
        return msgspec.json.decode((cache_dir("gates") / copy_name).read_bytes(), type=dict[str, Any])

    import yaml

    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # to which every scalar is a string
    document: dict[str, Any] = yaml.load(source, loader)
    with suppress(OSError):
        write_atomic(cache_dir("gates") / copy_name, msgspec.json.encode(document))
    return document


def is_built_in(gate_id: str) -> bool:
    return gate_id in read_data("catalogue")


def load_gates(settings: Settings) -> tuple[Gate, ...]:
    """Raises UsageError, naming the culprit, if the team's `gates:` cannot work."""
    for gate_id, team in settings.gates.items():
        _check_gate(gate_id, team)
    ids = dict.fromkeys([*read_data("catalogue"), *settings.gates])
    return tuple(_gate(gate_id, settings.gates.get(gate_id, GateSettings())) for gate_id in ids)


def _gate(gate_id: str, team: GateSettings) -> Gate:
    base = read_data("catalogue").get(gate_id, _OWN_DEFAULTS)
    return Gate(
        id=gate_id,
        label=one_line(team.label.strip()) or base.get("label", gate_id.capitalize()),
        step=team.step or base["step"],
        checklist=f"{team.checklist.strip() or base['checklist']}\n{team.guidance.strip()}".strip(),
        skip_reason=base["skip_reason"],
    )


def _check_gate(gate_id: str, team: GateSettings) -> None:
    place = f"gates.{one_line(gate_id)}"
    if gate_id in _RESERVED:
        raise UsageError(f"{place}: this id is reserved. Choose another.")
    if not is_built_in(gate_id):
        if not team.checklist.strip():
            raise UsageError(
                f"{place}: a gate of your own needs a `checklist`. "
                f"The built-in gates are {', '.join(read_data('catalogue'))}."
            )
        if not _OWN_ID.fullmatch(gate_id):
            raise UsageError(f"{place}: an id is a letter, then up to 39 letters, digits, `-` or `_`")
    if team.always is True and team.never is True:
        raise UsageError(f"{place}: `always` and `never` are both true. Remove one, or give it a list of paths.")
    trigger_paths = [trigger.paths for trigger in team.triggers]
    for patterns in (team.always, team.never, *trigger_paths):
        if isinstance(patterns, tuple):
            _refuse(pattern_fault(patterns), place)
    for number, trigger in enumerate(team.triggers):
        _check_trigger(trigger, f"{place}.triggers[{number}]")


def _check_trigger(trigger: Trigger, place: str) -> None:
    if trigger == Trigger(says=trigger.says, lines=trigger.lines):
        raise UsageError(f"{place}: a trigger needs a condition, such as `paths`, `words` or `regex`")
    for pattern in trigger.regex:
        _refuse(regex_fault(pattern), place)
    for entry in trigger.words + trigger.names + trigger.beside:
        _refuse(word_fault(entry), place)


def _refuse(fault: str | None, place: str) -> None:
    if fault:
        raise UsageError(f"{place}: {one_line(fault)}")
