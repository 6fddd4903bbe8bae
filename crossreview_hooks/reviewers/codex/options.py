"""The settings that we lay over the user's Codex configuration, the same in every round."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path

PROFILE = "crossreview"
CATALOG = "model_catalog_json"

# A Codex that rejects or ignores one of these does not review.
SAFETY: Mapping[str, object] = {
    "approval_policy": "never",
    "web_search": "disabled",
    "notify": [],
    "developer_instructions": "",
    "project_doc_max_bytes": 0,
    "project_root_markers": [],  # or a home directory kept in git would be the project
    "allow_login_shell": False,
    "shell_environment_policy.inherit": "core",
    "shell_environment_policy.include_only": ["PATH"],  # this also filters what the user's configuration sets
    "skills.include_instructions": False,
    "skills.bundled.enabled": False,
    "agents.enabled": False,
    "features.multi_agent": False,
    "features.multi_agent_v2": False,
    "features.plugins": False,
    "features.apps": False,
    "features.hooks": False,
    "features.memories": False,
    "features.view_image": False,
    "features.image_generation": False,
    "features.shell_snapshot": False,
}
# These only save bytes or time. One that Codex rejects is dropped.
ECONOMY: Mapping[str, object] = {
    "include_collaboration_mode_instructions": False,
    "include_environment_context": False,
    "include_permissions_instructions": False,
    "tools.experimental_request_user_input.enabled": False,
    "tools.update_plan.enabled": False,
    "features.goals": False,
    "features.sleep_tool": False,
    "features.unbounded_connection_retries": False,
}
# Laid over each model in Codex's catalogue. It leaves the shell as a plain tool, in place of a JavaScript
# runner with a long manual, an editor and messaging.
LEAN_MODEL: Mapping[str, object] = {
    "tool_mode": None,
    "apply_patch_tool_type": None,
    "experimental_supported_tools": [],
    "supports_search_tool": False,
}


def confinement(workspace: Path, programs: Iterable[str], hidden: Iterable[str]) -> dict[str, object]:
    """Let commands read the workspace and the system's programs, and write nothing. `--sandbox` would cancel this."""
    # Codex refuses to start on a path that looks like a pattern. Without it the probe fails, and there is no shell.
    readable = {path: "read" for path in (":minimal", *programs, str(workspace)) if not set(path) & set("*?[]")}
    return {
        "default_permissions": PROFILE,
        f"permissions.{PROFILE}.filesystem": dict.fromkeys(hidden, "deny") | readable,
        f"permissions.{PROFILE}.network.enabled": False,
        "projects": {str(workspace): {"trust_level": "untrusted"}},
    }


def as_arguments(settings: Mapping[str, object]) -> list[str]:
    return [word for key, value in settings.items() for word in ("-c", f"{key}={_toml(value)}")]


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_toml(key)}={_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
