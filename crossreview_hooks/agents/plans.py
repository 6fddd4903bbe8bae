"""Find the plan that an agent is about to put to the person."""

import json
import re
from contextlib import suppress
from itertools import islice
from pathlib import Path

from crossreview_hooks.agents.events import Event, Plan
from crossreview_hooks.errors import UsageError
from crossreview_hooks.text import digest

_RECENT_LINES = 30
_PROPOSED = re.compile(r"^<proposed_plan>[ \t]*\n(.*)^</proposed_plan>", re.MULTILINE | re.DOTALL)


def proposed_plan(event: Event) -> Plan | None:
    unnamed = Path(f"/plan-{digest(event.session_id)[:8]}.md")
    if event.leaving_plan_mode:
        given = event.tool_input if isinstance(event.tool_input, dict) else {}
        file, text = (str(given.get(key) or "") for key in ("planFilePath", "plan"))
        if not (file or text):
            raise UsageError("the agent left plan mode without naming a plan")
        return Plan(Path(event.cwd, file) if file else unnamed, text or None)
    if event.agent == "codex" and event.transcript_path:
        # Codex ends a turn of its plan mode with the plan in tags, and leaves it out of the hook's input.
        found = _PROPOSED.search(_last_answer(Path(event.transcript_path)))
        return Plan(unnamed, found[1]) if found else None
    return None


def _last_answer(transcript: Path) -> str:
    from crossreview_hooks.advisor.transcripts import lines_backwards

    with suppress(OSError):
        for line in filter(None, islice(lines_backwards(transcript), _RECENT_LINES)):
            with suppress(ValueError, LookupError, TypeError):
                message = json.loads(line)["payload"]
                if message["type"] == "message" and message["role"] in ("user", "assistant"):
                    return "".join(part["text"] for part in message["content"] if part["type"] == "output_text")
    return ""
