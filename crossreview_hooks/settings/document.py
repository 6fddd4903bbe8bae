"""Turn a YAML file as people write it into a typed record, or into an error that names the place."""

import difflib
import re
from collections.abc import Hashable
from typing import Any, TypeVar

import msgspec
import msgspec.inspect as types
import yaml

from crossreview_hooks.errors import UsageError

T = TypeVar("T")

_SWITCHES = {"on": True, "yes": True, "true": True, "off": False, "no": False, "false": False}
# YAML reads on, off, yes and no as booleans, so a choice gets the word that the writer meant.
_SWITCH_CHOICES = {True: ("always",), False: ("never", "none")}
_MAX_VALUES = 100_000  # anchors let a short file expand without bound


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if (name := _key(key.value)) in seen:
                raise yaml.MarkedYAMLError(problem=f"`{key.value}` is set twice", problem_mark=key.start_mark)
            seen.add(name)
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                key.tag = self.DEFAULT_SCALAR_TAG  # or the id 012345 would be an octal number
        return super().construct_mapping(node, deep)


def parse_yaml(data: bytes, where: str) -> dict[str, Any]:
    """Parse a mapping, with its keys in lower case. An empty file is an empty mapping."""
    try:
        document = yaml.load(data, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f":{error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UsageError(f"{where}{line}: {error.problem}") from error
    except yaml.YAMLError as error:
        raise UsageError(f"{where}: not UTF-8 text ({str(error).splitlines()[0]}). Save the file as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{where}: {error}") from error
    if document is None:
        return {}
    if not isinstance(document, dict):
        raise UsageError(f"{where}: expected lines of `key: value`, with a space after the colon")
    return {_key(key): value for key, value in document.items()}


def convert(document: dict[str, Any], kind: type[T], where: str) -> T:
    """Validate against a record type, forgiving letter case, on/off, and one item where a list is meant."""
    try:
        return msgspec.convert(_Tidier(where).tidy(document, types.type_info(kind), ""), kind, strict=False)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at `$.")
        raise UsageError(f"{where}: {place.rstrip('`') + ': ' if place else ''}{problem}") from error


def _key(key: object) -> str:
    return re.sub(r"\s+", " ", str(key)).strip().lower()


class _Tidier:
    def __init__(self, where: str) -> None:
        self.where = where
        self.values = 0

    def tidy(self, value: Any, kind: types.Type, place: str) -> Any:
        self.values += 1
        if self.values > _MAX_VALUES:
            raise UsageError(f"{self.where}: more than {_MAX_VALUES:,} values")
        match kind:
            case types.Metadata():
                return self.tidy(value, kind.type, place)
            case types.UnionType() if value is not None:
                return self.tidy(value, self._member(value, kind), place)
            case types.StructType():
                return self._record(value, kind, place)
            case types.DictType() if isinstance(value, dict):
                return {_key(k): self.tidy(v, kind.value_type, f"{place}.{k}") for k, v in value.items()}
            case types.VarTupleType():
                items = value if isinstance(value, list | tuple) else [value]
                return [self.tidy(item, kind.item_type, place) for item in items]
            case types.LiteralType():
                return self._choice(value, kind.values, place)
            case types.BoolType() if isinstance(value, str):
                return _SWITCHES.get(value.strip().lower(), value)
            case types.StrType() if type(value) is int:
                return str(value)
        return value

    def _member(self, value: Any, union: types.UnionType) -> types.Type:
        members = [member for member in union.types if not isinstance(member, types.NoneType)]
        is_switch = isinstance(value, bool) or (isinstance(value, str) and value.lower() in _SWITCHES)
        return next((member for member in members if isinstance(member, types.BoolType) == is_switch), members[0])

    def _record(self, value: Any, kind: types.StructType, place: str) -> Any:
        if not isinstance(value, dict):
            return {} if value is None else value
        fields = {field.encode_name: field.type for field in kind.fields}
        record = {}
        for key, item in value.items():
            name = _key(key).replace("-", "_")
            inner = f"{place}.{name}".lstrip(".")
            if name in fields and item is not None:
                record[name] = self.tidy(item, fields[name], inner)
            elif name not in fields and kind.forbid_unknown_fields:
                close = difflib.get_close_matches(name, fields, n=1)
                hint = f"Did you mean `{close[0]}`?" if close else f"The keys are: {', '.join(fields)}."
                raise UsageError(f"{self.where}: unknown key `{inner}`. {hint}")
        return record

    def _choice(self, value: Any, choices: tuple[Any, ...], place: str) -> Any:
        word = _key(value)
        for candidate in (word, *(_SWITCH_CHOICES[_SWITCHES[word]] if word in _SWITCHES else ())):
            for choice in choices:
                if _key(choice) == candidate:
                    return choice
        shown = {True: "on", False: "off"}[value] if isinstance(value, bool) else value
        raise UsageError(f"{self.where}: {place}: `{shown}` is not one of {', '.join(map(str, choices))}")
