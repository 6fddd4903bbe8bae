"""Turn a YAML file as people write it into a typed record, or into an error that names the place."""

import difflib
from collections.abc import Hashable
from typing import Any, TypeVar

import msgspec
import msgspec.inspect as types
import yaml
from yaml.parser import ParserError
from yaml.scanner import ScannerError

from crossreview_hooks.errors import UsageError

T = TypeVar("T")

_SWITCHES = {"on": True, "yes": True, "true": True, "off": False, "no": False, "false": False}
# YAML reads on, off, yes and no as booleans, so a choice gets the word that the writer meant.
_SWITCH_CHOICES = {True: ("always",), False: ("never", "none")}
_MAX_REPEATED = 1_000_000  # characters; aliases let a short file expand without bound
_LONGEST_NUMBER = 100
_LONGEST_KEY = 1024  # YAML's own limit, but for a key after `?`


class _Loader(yaml.SafeLoader):
    def construct_document(self, node: yaml.Node) -> Any:
        _limit_repeats(node)
        return super().construct_document(node)

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        if isinstance(node, yaml.ScalarNode) and len(node.value) > _LONGEST_NUMBER:
            node.tag = self.DEFAULT_SCALAR_TAG  # reading 1:1:1:… as a number takes quadratic time
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError, AttributeError):  # PyYAML's ways to fail on `2027-13-01` or `!!bool maybe`
            kind = node.tag.rpartition(":")[2]
            raise _fault(f"`{node.value}` is not a valid {kind}. If it is text, put it in quotes.", node) from None

    def construct_scalar(self, node: yaml.ScalarNode | yaml.MappingNode) -> Any:
        text = str(super().construct_scalar(node))
        try:  # tools that write JSON spell an emoji as two escapes, which PyYAML leaves apart
            return text.encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeDecodeError:
            raise _fault("a `\\u` escape here is only half of a character", node) from None

    def construct_mapping(self, node: yaml.Node, deep: bool = False) -> dict[Hashable, Any]:
        if not isinstance(node, yaml.MappingNode):
            raise _fault("expected lines of `key: value`", node)
        seen = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _fault("a key cannot be a list or a mapping. If this is text, put it in quotes.", key)
            if len(key.value) > _LONGEST_KEY:
                raise _fault(f"a key is longer than {_LONGEST_KEY:,} characters", key)
            if _key(key.value) in seen:
                raise _fault(f"`{key.value}` is set twice", key)
            seen.add(_key(key.value))
            if key.value != "<<":
                key.tag = self.DEFAULT_SCALAR_TAG  # or the id 012345 would be an octal number
        return super().construct_mapping(node, deep)


def parse_yaml(data: bytes, where: str) -> dict[str, Any]:
    """Parse a mapping, with its keys in lower case. An empty file is an empty mapping."""
    try:
        document = yaml.load(data, _Loader)
    except yaml.MarkedYAMLError as error:
        if error.problem_mark:
            where = f"{where}:{error.problem_mark.line + 1}"
        raise UsageError(f"{where}: {error.problem}{_likely_cause(error, data)}") from error
    except yaml.YAMLError as error:
        raise UsageError(f"{where}: not UTF-8 text ({str(error).splitlines()[0]}). Save the file as UTF-8.") from error
    except RecursionError as error:
        raise UsageError(f"{where}: it is nested too deeply") from error
    except (ValueError, OverflowError) as error:  # an escape such as \U99999999
        raise UsageError(f"{where}: {error}") from error
    if document is None:
        return {}
    if not isinstance(document, dict):
        raise UsageError(f"{where}: expected lines of `key: value`, with a space after the colon")
    return {_key(key): value for key, value in document.items()}


def convert(document: dict[str, Any], kind: type[T], where: str) -> T:
    """Validate against a record type, forgiving letter case, on/off, and one item where a list is meant."""
    tidied = _tidy(document, types.type_info(kind), where, "")
    try:
        return msgspec.convert(tidied, kind, strict=False)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at `$.")
        if place:
            problem = f"{place.rstrip('`')}: {problem}"
        raise UsageError(f"{where}: {problem}") from error


def as_list(value: Any) -> list[Any]:
    """People write one item where a list is meant."""
    if isinstance(value, list | tuple):
        return list(value)
    return [value]


def _limit_repeats(root: yaml.Node) -> None:
    """Walk the document as its aliases would expand it. A node that is met again has come from an alias."""
    seen = set()
    repeated = 0
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if node in seen:
            repeated += 1 + len(node.value)
            if repeated > _MAX_REPEATED:
                raise _fault(f"aliases repeat more than {_MAX_REPEATED:,} characters", node)
        seen.add(node)
        if isinstance(node, yaml.SequenceNode):
            waiting += node.value
        elif isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                waiting += [key, value]


def _likely_cause(error: yaml.MarkedYAMLError, data: bytes) -> str:
    """PyYAML's own words do not name what pasting leaves behind."""
    if not isinstance(error, ScannerError | ParserError):
        return ""
    problem = error.problem or ""
    if "'\\t'" in problem:
        return ". Use spaces, not tabs."
    if "'`'" in problem:
        return ". Remove the lines of ``` around the text, or put the value in quotes."
    if ":\u00a0".encode() in data:
        return ". A colon is followed by a no-break space: type an ordinary one."
    return ""


def _fault(problem: str, node: yaml.Node) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)


def _key(key: object) -> str:
    return " ".join(str(key).split()).lower()


def _tidy(value: Any, kind: types.Type, where: str, place: str) -> Any:
    """The value as its type would have it written. `where` is the file, and `place` the keys that lead here."""
    match kind:
        case types.Metadata():
            return _tidy(value, kind.type, where, place)
        case types.UnionType() if value is not None:
            return _tidy(value, _member(value, kind), where, place)
        case types.StructType():
            return _record(value, kind, where, place)
        case types.DictType() if isinstance(value, dict):
            return {_key(key): _tidy(item, kind.value_type, where, f"{place}.{key}") for key, item in value.items()}
        case types.VarTupleType():
            return [_tidy(item, kind.item_type, where, place) for item in as_list(value)]
        case types.LiteralType():
            return _choice(value, kind.values, where, place)
        case types.BoolType() if isinstance(value, str):
            return _SWITCHES.get(value.strip().lower(), value)
        case types.StrType() if type(value) is int:
            return str(value)
    return value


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
        name = _key(key).replace("-", "_")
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
    word = _key(value)
    meanings = [word]
    if word in _SWITCHES:
        meanings += _SWITCH_CHOICES[_SWITCHES[word]]
    for meaning in meanings:
        for choice in choices:
            if _key(choice) == meaning:
                return choice
    if isinstance(value, bool):
        value = "on" if value else "off"
    raise UsageError(f"{where}: {place}: `{value}` is not one of {', '.join(map(str, choices))}")
