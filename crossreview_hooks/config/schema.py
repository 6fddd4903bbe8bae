"""The JSON schema of a repository's settings: the model's types, widened by the short forms that the loader reads."""

from typing import Any

import msgspec
import msgspec.inspect as types

from crossreview_hooks.config.gates import GateSettings, Trigger
from crossreview_hooks.config.model import USER_ONLY, Settings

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
        setting: Schema = {"description": description}
        if field.default is not msgspec.NODEFAULT:
            setting["default"] = msgspec.to_builtins(field.default)
        forms = _forms(inner, definitions)
        if field.name in _OTHER_VALUES:
            forms.append(_OTHER_VALUES[field.name])
        setting["anyOf"] = [*forms, _NOTHING]
        properties[field.name] = setting
        if "_" in field.name:
            hyphenated[f"^{field.name.replace('_', '-')}$"] = {"$ref": f"#/properties/{field.name}"}
    record: Schema = {"type": "object", "properties": properties}
    if hyphenated:
        record["patternProperties"] = hyphenated
    return record | {"additionalProperties": False}


def _forms(kind: types.Type, definitions: dict[str, Schema]) -> list[Schema]:
    """The ways to write a value of this type."""
    match kind:
        case types.UnionType():
            forms = []
            for member in kind.types:
                if not isinstance(member, types.NoneType):
                    forms += _forms(member, definitions)
            return forms
        case types.StructType():
            definitions[kind.cls.__name__] = _record(kind, definitions)
            return [{"$ref": f"#/definitions/{kind.cls.__name__}"}, _SHORT_FORMS[kind.cls]]
        case types.DictType():  # the gates, where `always` and `never` may also list ids
            lists = {switch: {"anyOf": [_TEXTS, _TEXT, _NOTHING]} for switch in ("always", "never")}
            gate = {"anyOf": _forms(kind.value_type, definitions)}
            return [{"type": "object", "properties": lists, "additionalProperties": gate}]
        case types.VarTupleType():
            item_forms = _forms(kind.item_type, definitions)
            item = item_forms[0] if len(item_forms) == 1 else {"anyOf": item_forms}
            return [{"type": "array", "items": item, **_bounds(kind)}, *item_forms]
        case types.LiteralType():
            words: list[object] = list(kind.values)
            if "always" in kind.values:
                words += _ON
            if "never" in kind.values or "none" in kind.values:
                words += _OFF
            return [{"enum": words}]
        case types.BoolType():
            return [{"enum": [*_ON, *_OFF]}]
        case types.IntType():
            return [{"type": "integer", **_bounds(kind)}]
        case types.FloatType():
            return [{"type": "number", **_bounds(kind)}]
        case types.StrType():
            return [{"type": ["string", "integer"]}]
    raise TypeError(f"no schema for a setting of type {kind}")


def _bounds(kind: types.Type) -> Schema:
    bounds = {}
    for attribute, keyword in _BOUNDS.items():
        bound = getattr(kind, attribute, None)
        if bound is not None:
            bounds[keyword] = bound
    return bounds
