"""Parse YAML as people write it, or give an error that names the place."""

from collections.abc import Hashable
from typing import Any

import yaml
from yaml.parser import ParserError
from yaml.scanner import ScannerError

from crossreview_hooks.errors import UsageError
from crossreview_hooks.text import plain_key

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
            if plain_key(key.value) in seen:
                raise _fault(f"`{key.value}` is set twice", key)
            seen.add(plain_key(key.value))
            if key.value != "<<":
                key.tag = self.DEFAULT_SCALAR_TAG  # or the id 012345 would be an octal number
        return super().construct_mapping(node, deep)


def parse_mapping(data: bytes, where: str) -> dict[str, Any]:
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
    return {plain_key(key): value for key, value in document.items()}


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
