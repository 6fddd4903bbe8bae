"""The JSON schema of a repository's settings: the model's types, widened by the short forms that the loader reads."""

from typing import Any

import msgspec
import msgspec.inspect as types

from crossreview_hooks.settings.gates import GateSettings, Trigger
from crossreview_hooks.settings.model import USER_ONLY, Settings

Schema = dict[str, Any]

# Editors read YAML 1.2, where on, off, yes and no are words.
_ON, _OFF = [True, "on", "yes"], [False, "off", "no"]
_TEXT: Schema = {"type": "string"}
_TEXTS: Schema = {"type": "array", "items": _TEXT}
_NOTHING: Schema = {"type": "null"}
_BOUNDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "min_length": "minItems"}
_SHORT_FORMS: dict[type, Schema] = {
    Trigger: _TEXT,
    GateSettings: {"enum": ["always", "never", *_ON, *_OFF, None]},
}
_OTHER_VALUES: dict[str, Schema] = {"reviewer": {"enum": [False]}, "guidance": _TEXTS, "checklist": _TEXTS}


def policy_schema() -> Schema:
    model = types.type_info(Settings)
    assert isinstance(model, types.StructType)
    definitions: dict[str, Schema] = {}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": ".crossreview.yaml",
        **_record(model, definitions),
        "type": ["object", "null"],
        "definitions": definitions,
    }


def described(field: types.Field) -> tuple[types.Type, str]:
    """A field's type and its description."""
    assert isinstance(field.type, types.Metadata) and field.type.extra_json_schema, f"{field.name} has no description"
    return field.type.type, field.type.extra_json_schema["description"]


def _record(kind: types.StructType, definitions: dict[str, Schema]) -> Schema:
    properties, hyphenated = {}, {}
    for field in kind.fields:
        if field.name in USER_ONLY:
            continue
        inner, description = described(field)
        forms = [*_forms(inner, definitions), *filter(None, [_OTHER_VALUES.get(field.name)]), _NOTHING]
        default = {} if field.default is msgspec.NODEFAULT else {"default": msgspec.to_builtins(field.default)}
        properties[field.name] = {"description": description, **default, "anyOf": forms}
        if "_" in field.name:
            hyphenated[f"^{field.name.replace('_', '-')}$"] = {"$ref": f"#/properties/{field.name}"}
    aliases = {"patternProperties": hyphenated} if hyphenated else {}
    return {"type": "object", "properties": properties, **aliases, "additionalProperties": False}


def _forms(kind: types.Type, definitions: dict[str, Schema]) -> list[Schema]:
    """The ways to write a value of this type."""
    bounds = {word: bound for name, word in _BOUNDS.items() if (bound := getattr(kind, name, None)) is not None}
    match kind:
        case types.UnionType():
            members = (member for member in kind.types if not isinstance(member, types.NoneType))
            return [form for member in members for form in _forms(member, definitions)]
        case types.StructType():
            definitions[kind.cls.__name__] = _record(kind, definitions)
            return [{"$ref": f"#/definitions/{kind.cls.__name__}"}, _SHORT_FORMS[kind.cls]]
        case types.DictType():  # the gates, where `always` and `never` may also list ids
            lists = {switch: {"anyOf": [_TEXTS, _TEXT, _NOTHING]} for switch in ("always", "never")}
            gate = {"anyOf": _forms(kind.value_type, definitions)}
            return [{"type": "object", "properties": lists, "additionalProperties": gate}]
        case types.VarTupleType():
            one = _forms(kind.item_type, definitions)
            return [{"type": "array", "items": one[0] if len(one) == 1 else {"anyOf": one}, **bounds}, *one]
        case types.LiteralType():
            switches = _ON * ("always" in kind.values) + _OFF * any(word in kind.values for word in ("never", "none"))
            return [{"enum": [*kind.values, *switches]}]
        case types.BoolType():
            return [{"enum": [*_ON, *_OFF]}]
        case types.IntType() | types.FloatType():
            return [{"type": "integer" if isinstance(kind, types.IntType) else "number", **bounds}]
        case types.StrType():
            return [{"type": ["string", "integer"]}]
    raise TypeError(f"no schema for a setting of type {kind}")
