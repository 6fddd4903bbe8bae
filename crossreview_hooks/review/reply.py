"""The reviewer's reply: its schema, and checking one against it."""

from functools import cache
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import force_setattr

from crossreview_hooks.records import Severity
from crossreview_hooks.reviewers.json_reply import find_object

_CHOICES = {"verdict": str.upper, "severity": str.lower, "state": str.lower}  # vendors do not enforce letter case


class GateNote(Struct, frozen=True):
    id: str
    note: str


class Claim(Struct, frozen=True):
    gate: str
    severity: Severity
    introduced: bool
    path: str
    line: int
    quote: str
    title: str
    problem: str
    cause: str
    impact: str
    fix: str
    replacement: str = ""  # the schema asks for it, but a review is not lost for the lack of it
    dismissal: str = ""  # likewise


class Judgement(Struct, frozen=True):
    id: str
    state: Literal["resolved", "open"]
    note: str

    def __post_init__(self) -> None:
        force_setattr(self, "id", self.id.strip().lower())


class Reply(Struct, frozen=True):
    verdict: Literal["APPROVED", "REVISE"]
    summary: str
    gates: tuple[GateNote, ...]
    findings: tuple[Claim, ...]
    earlier: tuple[Judgement, ...]


class InvalidReplyError(Exception):
    pass


def parse_reply(text: str) -> Reply:
    """It is not masked here, since a mask in a quote or a path would keep a finding from being placed."""
    try:
        return msgspec.convert(_cleaned(msgspec.json.decode(_unwrapped(text))), Reply)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InvalidReplyError(str(error)) from error


def _unwrapped(text: str) -> str:
    """The reply without a code fence or words around it, unless those words leave a doubt about the verdict.

    A model may quote an approving reply that it found in the diff, and go on to reject the change.
    """
    found = find_object(text, ["verdict"])
    if not found:
        return text
    contradicted = "REVISE" in found.around and str(found.document["verdict"]).upper() != "REVISE"
    if contradicted or '"verdict"' in found.around:
        raise InvalidReplyError("it gives more than one verdict")
    return found.text


@cache
def reply_schema() -> dict[str, Any]:
    """In the subset that every vendor's strict mode takes: no references or defaults, and a type on every node."""
    (root,), parts = msgspec.json.schema_components([Reply], ref_template="{name}")

    def strict(node: dict[str, Any]) -> dict[str, Any]:
        if "$ref" in node:
            node = parts[node["$ref"]]
        if "properties" in node:
            properties = {name: strict(child) for name, child in node["properties"].items()}
            return {
                "type": "object",
                "properties": properties,
                "required": [*properties],
                "additionalProperties": False,
            }
        if "items" in node:
            return {"type": "array", "items": strict(node["items"])}
        return {"type": "string"} | {key: value for key, value in node.items() if key != "default"}

    return strict(root)


def _cleaned(value: Any, key: str = "") -> Any:
    if key in ("replacement", "dismissal") and not isinstance(value, str):  # such as null
        return ""
    if isinstance(value, dict):
        return {name: _cleaned(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_cleaned(item) for item in value]
    if isinstance(value, str) and key in _CHOICES:
        return _CHOICES[key](value)
    return value
