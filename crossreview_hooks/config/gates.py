"""The shape of a gate, in the catalogue and under `gates:` alike."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from crossreview_hooks.errors import UsageError
from crossreview_hooks.records import BlockOn
from crossreview_hooks.text import one_line

Step = Literal["Security", "Performance", "Logic", "Flow"]
Kind = Literal[
    "code",
    "endpoint",
    "ui",
    "template",
    "translation",
    "shell",
    "sql",
    "native",
    "config",
    "deploy",
    "dependencies",
    "tooling",
    "instructions",
    "test",
    "unknown",
]
_Texts = tuple[str, ...]


class Trigger(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """Selects a gate for a file that meets every condition given. Of `words` and `regex`, one match is enough."""

    says: Annotated[str, Meta(description="The reason shown after the place, such as `builds SQL`.")] = ""
    paths: Annotated[_Texts, Meta(description="Gitignore patterns that the file must match.")] = ()
    names: Annotated[_Texts, Meta(description="Words, one of which must be in the file's path.")] = ()
    kinds: Annotated[tuple[Kind, ...], Meta(description="The file must be of one of these kinds.")] = ()
    except_kinds: Annotated[tuple[Kind, ...], Meta(description="The file must be of none of these kinds.")] = ()
    status: Annotated[
        tuple[Literal["added", "modified", "deleted", "renamed", "mode"], ...],
        Meta(description="What must have happened to the file."),
    ] = ()
    without: Annotated[tuple[Kind, ...], Meta(description="The change must hold no file of these kinds.")] = ()
    words: Annotated[
        _Texts,
        Meta(description="Words to find in the lines, also inside camelCase and snake_case. `pay*` is a prefix."),
    ] = ()
    regex: Annotated[_Texts, Meta(description="RE2 expressions to find in a line.")] = ()
    lines: Annotated[
        Literal["changed", "added", "new", "removed", "adjacent", "enclosing", "nearby"],
        Meta(
            description="Where `words` and `regex` look. `new` is `added` less edits of a line. "
            "`adjacent` adds 3 lines around the change, `nearby` 10, and `enclosing` those of the 10 that open or "
            "close a block around it."
        ),
    ] = "changed"
    beside: Annotated[_Texts, Meta(description="Words, one of which must be in or near the file's changed lines.")] = ()


class GateSettings(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    always: Annotated[
        bool | _Texts, Meta(description="Run on every change, or whenever one of these gitignore patterns changes.")
    ] = False
    never: Annotated[
        bool | _Texts, Meta(description="Switch the gate off, or keep files with these patterns from selecting it.")
    ] = False
    block_on: Annotated[
        BlockOn | None, Meta(description="The lowest severity at which its findings block. Default: `block_on`.")
    ] = None
    guidance: Annotated[str, Meta(description="Added to the gate's checklist.")] = ""
    triggers: Annotated[tuple[Trigger, ...], Meta(description="More reasons to select the gate.")] = ()
    label: Annotated[str, Meta(description="The gate's name in reports. Default: its id.")] = ""
    step: Annotated[Step | None, Meta(description="The gate's step in the chain. Default: Flow.")] = None
    checklist: Annotated[
        str, Meta(description="What the reviewer checks. A gate of your own needs one; it replaces a built-in one.")
    ] = ""


_FORCED = {
    "always": "always",
    "on": "always",
    "yes": "always",
    "true": "always",
    "never": "never",
    "off": "never",
    "no": "never",
    "false": "never",
}


def expand_shorthand(raw: Any) -> Any:
    """Spell out `{always: [logic]}`, `{performance: never}` and a trigger that is only a regex."""
    if not isinstance(raw, dict):
        return raw
    gates: dict[str, Any] = {}
    forced: list[tuple[str, str]] = []
    for key, value in raw.items():
        if _word(key) in ("always", "never") and not isinstance(value, dict | bool):
            forced += [(gate_id, _word(key)) for gate_id in _gate_ids(value)]
        elif isinstance(value, str | bool) and _word(value) in _FORCED:
            forced.append((_word(key), _FORCED[_word(value)]))
        elif isinstance(value, dict):
            gates[_word(key)] = {name: _expand_field(_word(name), item) for name, item in value.items()}
        elif value is None:
            gates[_word(key)] = {}
        else:
            raise UsageError(f"gates.{one_line(_word(key))}: expected `always`, `never`, or keys such as `guidance:`")
    for name, switch in forced:
        gates.setdefault(name, {})[switch] = True
    return gates


def as_list(value: Any) -> list[Any]:
    """People write one item where a list is meant."""
    if isinstance(value, list | tuple):
        return list(value)
    return [value]


def as_one_text(value: Any) -> Any:
    """People write a list of sentences where a text is meant."""
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return "\n".join(value)
    return value


def _gate_ids(value: Any) -> list[str]:
    if isinstance(value, str):
        value = value.split(",")
    return [_word(name) for name in as_list(value) if name is not None]


def _expand_trigger(trigger: Any) -> Any:
    if isinstance(trigger, str):
        return {"regex": trigger}
    return trigger


def _expand_field(name: str, value: Any) -> Any:
    if name == "triggers" and value is not None:
        return [_expand_trigger(trigger) for trigger in as_list(value)]
    if name in ("always", "never") and value in (0, 1):
        return bool(value)
    if name in ("checklist", "guidance"):
        return as_one_text(value)
    return value


def _word(value: object) -> str:
    return str(value).strip().lower()
