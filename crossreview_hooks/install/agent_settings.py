"""Add our entries to an agent's JSON settings, and take them out, leaving the rest as it is."""

import json
from pathlib import Path
from typing import Any

from crossreview_hooks.agents.events import TIMEOUT
from crossreview_hooks.agents.optin import Agent
from crossreview_hooks.change.hooks import OWN_DIRECTORY
from crossreview_hooks.errors import UsageError
from crossreview_hooks.regex import Regex

FILES: dict[Agent, str] = {"claude": ".claude/settings.local.json", "codex": ".codex/hooks.json"}
_SCRIPT = f"{OWN_DIRECTORY}/agent"
_BOM = "\ufeff"
_WIDEST_INDENT = 16
_INDENT = Regex(r'(?m)^([ \t]+)"')


def entries(agent: Agent, on_stop: bool) -> dict[str, dict[str, Any]]:
    """By event. They name nothing of this machine, and are idle in a clone that has not opted in."""
    # Claude Code runs a hook wherever its shell has gone, and a tracked directory can pose as a bare repository.
    if agent == "claude":
        git = 'git -C "${CLAUDE_PROJECT_DIR:-.}"'
    else:
        git = "git -c safe.bareRepository=explicit"
    script = f'"$({git} rev-parse --path-format=absolute --git-common-dir 2>/dev/null)/{_SCRIPT}"'
    command = f"test ! -x {script} || exec {script} {agent}"
    group = {"hooks": [{"type": "command", "command": command, "timeout": TIMEOUT, "statusMessage": "crossreview"}]}
    if agent == "codex":  # it has no event for a plan, which ends a turn like any other answer
        return {"Stop": group}
    by_event: dict[str, dict[str, Any]] = {"PreToolUse": {"matcher": "ExitPlanMode"} | group}
    if on_stop:
        by_event["Stop"] = group
    return by_event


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
    document = parse(text, path)
    before = parse(original, path)
    _remove_ours(document)
    had_ours = _remove_ours(before)  # they were committed, and are the team's
    if _meaning(document) == _meaning(before):
        return original
    if had_ours:
        return text
    return _written_like(document, text)


def has_entries(document: dict[str, Any], wanted: dict[str, dict[str, Any]]) -> bool:
    return all(group in document.get("hooks", {}).get(event, ()) for event, group in wanted.items())


def parse(text: str | None, path: Path) -> dict[str, Any]:
    try:
        document = json.loads((text or "").removeprefix(_BOM).rstrip() or "{}")
    except json.JSONDecodeError as error:
        raise UsageError(f"{path}:{error.lineno}: not valid JSON ({error.msg}). Fix it, and try again.") from error
    except RecursionError as error:
        raise UsageError(f"{path} is nested too deeply") from error
    except ValueError as error:
        raise UsageError(f"{path} holds a number with too many digits") from error
    if not isinstance(document, dict):
        raise UsageError(f"{path} must hold a JSON object. Fix it, and try again.")
    hooks = document.get("hooks", {})
    if not (isinstance(hooks, dict) and all(isinstance(groups, list) for groups in hooks.values())):
        raise UsageError(f"{path}: `hooks` must map each event to a list. Fix it, and try again.")
    return document


def _remove_ours(document: dict[str, Any]) -> bool:
    """The user may have put hooks of their own in our group, and those stay."""
    hooks = document.get("hooks", {})
    found = False
    for event, groups in list(hooks.items()):
        kept = []
        for group in groups:
            if _holds_ours(group):
                found = True
                group["hooks"] = [handler for handler in group["hooks"] if not _is_ours(handler)]
                if not group["hooks"]:
                    continue
            kept.append(group)
        hooks[event] = kept
        if groups and not kept:
            del hooks[event]
    if found and not hooks:
        del document["hooks"]
    return found


def _holds_ours(group: object) -> bool:
    if not isinstance(group, dict) or not isinstance(group.get("hooks"), list):
        return False
    return any(map(_is_ours, group["hooks"]))


def _is_ours(handler: object) -> bool:
    return isinstance(handler, dict) and _SCRIPT in str(handler.get("command"))


def _meaning(document: dict[str, Any]) -> dict[str, Any]:
    return document | {"hooks": {event: groups for event, groups in document.get("hooks", {}).items() if groups}}


def _written_like(document: dict[str, Any], sample: str) -> str:
    """With the sample's indentation and line endings. Without its BOM, which Codex cannot read."""
    indented = _INDENT.search(sample)
    indent = indented[1][:_WIDEST_INDENT] if indented else "  "
    text = json.dumps(document, indent=indent, ensure_ascii=False) + "\n"
    if "\r\n" in sample:
        text = text.replace("\n", "\r\n")
    return text.encode(errors="backslashreplace").decode()
