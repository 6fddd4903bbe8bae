"""What Claude Code and Codex send a hook, and the answers that both understand."""

from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from crossreview_hooks.agents.optin import Agent
from crossreview_hooks.errors import UsageError


class Event(Struct, frozen=True, kw_only=True):
    hook_event_name: str
    session_id: str = ""
    cwd: str = "."
    permission_mode: str | None = None
    transcript_path: str | None = None
    turn_id: str | None = None  # only Codex sends it
    stop_hook_active: bool = False
    tool_name: str = ""
    tool_input: Any = None

    @property
    def agent(self) -> Agent:
        return "codex" if self.turn_id else "claude"

    @property
    def stopping(self) -> bool:
        return self.hook_event_name == "Stop"

    @property
    def leaving_plan_mode(self) -> bool:
        return (self.hook_event_name, self.tool_name) == ("PreToolUse", "ExitPlanMode")


class Plan(Struct, frozen=True):
    path: Path  # the same in each round, which is how the rounds are counted
    text: str | None  # None: it is in the file


class Answer(Struct, frozen=True):
    for_person: str
    for_agent: str = ""  # given, it blocks


def parse_event(data: bytes) -> Event:
    import json  # unlike msgspec it takes half a surrogate pair, which JavaScript writes when it cuts a string

    try:
        return msgspec.convert(json.loads(data), Event)
    except (ValueError, msgspec.ValidationError) as error:
        raise UsageError(f"stdin is not an agent's hook event ({error})") from error


def as_document(answer: Answer, event: Event | None) -> dict[str, Any]:
    """Passing says nothing of permission: an explicit `allow` would approve the plan in the person's place."""
    document: dict[str, Any] = {"systemMessage": answer.for_person}
    if not (answer.for_agent and event):
        return document
    if event.stopping:
        return document | {"decision": "block", "reason": answer.for_agent}
    decision = {"permissionDecision": "deny", "permissionDecisionReason": answer.for_agent}
    return document | {"hookSpecificOutput": {"hookEventName": "PreToolUse"} | decision}
