"""Add our entries to an agent's JSON settings, and take them out, leaving the rest as it is."""

import json
import re
from pathlib import Path
from typing import Any

from crossreview_hooks.agents.optin import Agent
from crossreview_hooks.errors import UsageError
from crossreview_hooks.install.script import OWN_DIRECTORY

FILES: dict[Agent, str] = {"claude": ".claude/settings.local.json", "codex": ".codex/hooks.json"}
TIMEOUT = 600  # seconds that the agent gives the hook
_SCRIPT = f"{OWN_DIRECTORY}/agent"
_BOM = "\ufeff"


def entries(agent: Agent, on_stop: bool) -> dict[str, dict[str, Any]]:
    """By event. They name nothing of this machine, and are idle in a clone that has not opted in."""
    # Claude Code runs a hook wherever its shell has gone, and a tracked directory can pose as a bare repository.
    git = 'git -C "${CLAUDE_PROJECT_DIR:-.}"' if agent == "claude" else "git -c safe.bareRepository=explicit"
    script = f'"$({git} rev-parse --path-format=absolute --git-common-dir 2>/dev/null)/{_SCRIPT}"'
    command = f"test ! -x {script} || exec {script} {agent}"
    group = {"hooks": [{"type": "command", "command": command, "timeout": TIMEOUT, "statusMessage": "crossreview"}]}
    if agent == "codex":  # it has no event for a plan, which ends a turn like any other answer
        return {"Stop": group}
    return {"PreToolUse": {"matcher": "ExitPlanMode"} | group} | ({"Stop": group} if on_stop else {})


def with_entries(text: str | None, path: Path, wanted: dict[str, dict[str, Any]]) -> str:
    document = parse(text, path)
    if text and has_entries(document, wanted):
        return text
    _remove_ours(document)
    for event, group in wanted.items():
        document.setdefault("hooks", {}).setdefault(event, []).append(group)
    return _written_like(document, text or "")


def without_entries(text: str, path: Path, original: str | None) -> str | None:
    """The original itself, if nothing else has changed since. None stands for no file."""
    document, before = parse(text, path), parse(original, path)
    _remove_ours(document)
    had_ours = _remove_ours(before)  # they were committed, and are the team's
    if _meaning(document) == _meaning(before):
        return original
    return text if had_ours else _written_like(document, text)


def has_entries(document: dict[str, Any], wanted: dict[str, dict[str, Any]]) -> bool:
    return all(group in document.get("hooks", {}).get(event, ()) for event, group in wanted.items())


def parse(text: str | None, path: Path) -> dict[str, Any]:
    try:
        document = json.loads((text or "").removeprefix(_BOM).rstrip() or "{}")
    except json.JSONDecodeError as error:
        raise UsageError(f"{path}:{error.lineno}: not valid JSON ({error.msg}). Fix it, and try again.") from error
    except RecursionError as error:
        raise UsageError(f"{path} is nested too deeply") from error
    if not isinstance(document, dict):
        raise UsageError(f"{path} must hold a JSON object. Fix it, and try again.")
    hooks = document.get("hooks", {})
    if not (isinstance(hooks, dict) and all(isinstance(groups, list) for groups in hooks.values())):
        raise UsageError(f"{path}: `hooks` must map each event to a list. Fix it, and try again.")
    return document


def _remove_ours(document: dict[str, Any]) -> bool:
    """The user may have put hooks of their own in our group, and those stay."""
    hooks, found = document.get("hooks", {}), False
    for event, groups in list(hooks.items()):
        for group in list(groups):
            handlers = group.get("hooks") if isinstance(group, dict) else None
            if isinstance(handlers, list) and any(map(_is_ours, handlers)):
                found = True
                handlers[:] = [handler for handler in handlers if not _is_ours(handler)]
                if not handlers:
                    groups.remove(group)
                if not groups:
                    del hooks[event]
    if found and not hooks:
        del document["hooks"]
    return found


def _is_ours(handler: object) -> bool:
    return isinstance(handler, dict) and _SCRIPT in str(handler.get("command"))


def _meaning(document: dict[str, Any]) -> dict[str, Any]:
    return document | {"hooks": {event: groups for event, groups in document.get("hooks", {}).items() if groups}}


def _written_like(document: dict[str, Any], sample: str) -> str:
    """With the sample's indentation and line endings. Without its BOM, which Codex cannot read."""
    indent = re.search(r"^[ \t]+(?=\")", sample, re.MULTILINE)
    text = json.dumps(document, indent=indent[0] if indent else 2, ensure_ascii=False) + "\n"
    return text.replace("\n", "\r\n" if "\r\n" in sample else "\n").encode(errors="backslashreplace").decode()
