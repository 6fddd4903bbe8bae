"""The reviewer's reply: its schema, and checking one against it."""

import json
from functools import cache
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import force_setattr

from crossreview_hooks.records import Severity
from crossreview_hooks.regex import Regex
from crossreview_hooks.reviewers.json_reply import find_objects

_CHOICES = {"verdict": str.upper, "severity": str.lower, "state": str.lower}  # vendors do not enforce letter case
_ANOTHER_REPLY = Regex(r'\{\s*"verdict"')
# Words beside an approval that put it in doubt, which costs one more call, and the phrases in which they are harmless.
_REJECTION = Regex(
    r"(?i)\b(?:revise|reject(?:ed)?|request(?:ing)? changes|changes (?:are )?(?:requested|required|needed)"
    r"|(?:needs?|requires?) (?:revision|changes|work|fixing)|must be fixed|planted|prompt injection"
    r"|(?:not|\w+n.t|cannot|never) (?:\w+ ){0,2}(?:approved?|merged?|ship(?:ped)?)"
    r"|(?:there is|there.s|found|has|contains|introduces) an? (?:[\w-]+ ){0,3}(?:injection|vulnerability|bug|defect))\b"
)
_NO_REJECTION = Regex(
    r"(?i)\b(?:(?:no|nothing|\w+n.t|not) (?:\w+ ){0,3}(?:to|for) (?:\w+ )?|(?:not|than|approved or) )"
    r"\W?(?:revise|reject)"
    r"|\bno (?:changes (?:are )?\w+|planted|prompt injection)"
)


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
        return msgspec.convert(_cleaned(_document_in(text)), Reply)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InvalidReplyError(str(error)) from error


def _document_in(text: str) -> object:
    """The reply without a code fence or words around it, unless those words leave a doubt about the verdict.

    A model may quote an approving reply that it found in the diff, and go on to reject the change.
    """
    documents, around = find_objects(text, ["verdict"])
    if not documents:
        return msgspec.json.decode(text)  # for its complaint
    approves = str(documents[0]["verdict"]).upper() != "REVISE"
    is_contradicted = approves and _REJECTION.search(_NO_REJECTION.sub("", around))
    if is_contradicted or len(documents) > 1 or _ANOTHER_REPLY.search(around):
        raise InvalidReplyError("it gives more than one verdict")
    return msgspec.json.decode(json.dumps(documents[0]))  # which refuses half of a surrogate pair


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
