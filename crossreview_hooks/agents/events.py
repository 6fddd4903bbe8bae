"""What Claude Code and Codex send a hook, the plan that it is about, and the answers that both understand."""

import json
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from crossreview_hooks.agents.optin import Agent
from crossreview_hooks.agents.transcripts import last_answer
from crossreview_hooks.errors import UsageError
from crossreview_hooks.regex import Regex
from crossreview_hooks.text import digest

TIMEOUT = 600  # seconds that the agent gives the hook
_PROPOSED = Regex(r"(?ms)^<proposed_plan>[ \t]*\n(.*)^</proposed_plan>")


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
        if self.turn_id:
            return "codex"
        return "claude"

    @property
    def stopping(self) -> bool:
        return self.hook_event_name == "Stop"

    @property
    def leaving_plan_mode(self) -> bool:
        return (self.hook_event_name, self.tool_name) == ("PreToolUse", "ExitPlanMode")


class ProposedPlan(Struct, frozen=True):
    path: Path  # the same in each round, which is how the rounds are counted
    text: str | None  # None: it is in the file


class HookAnswer(Struct, frozen=True):
    for_person: str
    for_agent: str = ""  # given, it blocks


def parse_event(data: bytes) -> Event:
    try:
        # Unlike msgspec, json takes half a surrogate pair, which JavaScript writes when it cuts a string.
        return msgspec.convert(json.loads(data), Event)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise UsageError(f"stdin is not an agent's hook event ({error})") from error


def proposed_plan(event: Event) -> ProposedPlan | None:
    """The plan that the agent is about to put to the person."""
    path = Path(f"/plan-{digest(event.session_id)[:8]}.md")  # for a plan that has no file
    if event.leaving_plan_mode:
        given = event.tool_input if isinstance(event.tool_input, dict) else {}
        file = str(given.get("planFilePath") or "")
        text = str(given.get("plan") or "")
        if not file and not text:
            raise UsageError("the agent left plan mode without naming a plan")
        if file:
            path = Path(event.cwd, file)
        return ProposedPlan(path, text or None)
    if event.agent == "codex" and event.transcript_path:
        # Codex ends a turn of its plan mode with the plan in tags, and leaves it out of the hook's input.
        found = _PROPOSED.search(last_answer(Path(event.transcript_path)))
        if found:
            return ProposedPlan(path, found[1])
    return None


def as_document(answer: HookAnswer, event: Event | None) -> dict[str, Any]:
    """Passing says nothing of permission: an explicit `allow` would approve the plan in the person's place."""
    document: dict[str, Any] = {"systemMessage": answer.for_person}
    if not (answer.for_agent and event):
        return document
    if event.stopping:
        return document | {"decision": "block", "reason": answer.for_agent}
    decision = {"permissionDecision": "deny", "permissionDecisionReason": answer.for_agent}
    return document | {"hookSpecificOutput": {"hookEventName": "PreToolUse"} | decision}
