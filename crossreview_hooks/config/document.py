"""Turn a YAML file as people write it into a typed record, or into an error that names the place."""

import difflib
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import msgspec
import msgspec.inspect as types

from crossreview_hooks.config.gates import as_list
from crossreview_hooks.errors import UsageError
from crossreview_hooks.text import plain_key

T = TypeVar("T")

_SWITCHES = {"on": True, "yes": True, "true": True, "off": False, "no": False, "false": False}
# YAML reads on, off, yes and no as booleans, so a choice gets the word that the writer meant.
_SWITCH_CHOICES = {True: ("always",), False: ("never", "none")}

# It takes 4 ms for the settings, which are read in several layers.
_type_info: Callable[[type], types.Type] = cache(types.type_info)


def parse_yaml(data: bytes, where: str) -> dict[str, Any]:
    """Parse a mapping, with its keys in lower case. An empty file is an empty mapping."""
    from crossreview_hooks.config.yaml_text import parse_mapping  # 8 ms, which a user with no such file is spared

    return parse_mapping(data, where)


def convert(document: dict[str, Any], kind: type[T], where: str) -> T:
    """Validate against a record type, forgiving letter case, on/off, and one item where a list is meant."""
    tidied = _tidy(document, _type_info(kind), where, "")
    try:
        return msgspec.convert(tidied, kind, strict=False)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at `$.")
        if place:
            problem = f"{place.rstrip('`')}: {problem}"
        raise UsageError(f"{where}: {problem}") from error


def _tidy(value: Any, kind: types.Type, where: str, place: str) -> Any:
    """The value as its type would have it written. `where` is the file, and `place` the keys that lead here."""
    match kind:
        case types.Metadata():
            return _tidy(value, kind.type, where, place)
        case types.UnionType() if _is_switch_or_word(kind) and plain_key(value) not in _SWITCHES:
            words = [word for member in kind.types if isinstance(member, types.LiteralType) for word in member.values]
            return _choice(value, ("true", "false", *words), where, place)
        case types.UnionType() if value is not None:
            return _tidy(value, _member(value, kind), where, place)
        case types.StructType():
            return _record(value, kind, where, place)
        case types.DictType() if isinstance(value, dict):
            return {
                plain_key(key): _tidy(item, kind.value_type, where, f"{place}.{key}") for key, item in value.items()
            }
        case types.VarTupleType():
            return [_tidy(item, kind.item_type, where, place) for item in as_list(value)]
        case types.LiteralType():
            return _choice(value, kind.values, where, place)
        case types.BoolType() if isinstance(value, str):
            return _SWITCHES.get(value.strip().lower(), value)
        case types.StrType() if type(value) is int:
            return str(value)
    return value


def _is_switch_or_word(union: types.UnionType) -> bool:
    return {type(member) for member in union.types} == {types.BoolType, types.LiteralType}


def _member(value: Any, union: types.UnionType) -> types.Type:
    """The union's boolean for a value that is on or off, and its other type for any other."""
    members = [member for member in union.types if not isinstance(member, types.NoneType)]
    is_switch = isinstance(value, bool) or (isinstance(value, str) and value.lower() in _SWITCHES)
    for member in members:
        if isinstance(member, types.BoolType) == is_switch:
            return member
    return members[0]


def _record(value: Any, kind: types.StructType, where: str, place: str) -> Any:
    if value is None:
        return {}
    if not isinstance(value, dict):
        return value
    fields = {field.encode_name: field.type for field in kind.fields}
    record = {}
    for key, item in value.items():
        name = plain_key(key).replace("-", "_")
        inner = f"{place}.{name}".lstrip(".")
        if name in fields and item is not None:
            record[name] = _tidy(item, fields[name], where, inner)
        elif name not in fields and kind.forbid_unknown_fields:
            raise UsageError(f"{where}: unknown key `{inner}`. {_hint(name, list(fields))}")
    return record


def _hint(name: str, keys: list[str]) -> str:
    close = difflib.get_close_matches(name, keys, n=1)
    if close:
        return f"Did you mean `{close[0]}`?"
    return f"The keys are: {', '.join(keys)}."


def _choice(value: Any, choices: tuple[Any, ...], where: str, place: str) -> Any:
    word = plain_key(value)
    meanings = [word]
    if word in _SWITCHES:
        meanings += _SWITCH_CHOICES[_SWITCHES[word]]
    for meaning in meanings:
        for choice in choices:
            if plain_key(choice) == meaning:
                return choice
    if isinstance(value, bool):
        value = "on" if value else "off"
    raise UsageError(f"{where}: {place}: `{value}` is not one of {', '.join(map(str, choices))}")
