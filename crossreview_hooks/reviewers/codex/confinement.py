"""What we lay over the user's Codex in every round, so that the model has our read tools and nothing else."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from itertools import islice
from pathlib import Path
from typing import Any

from crossreview_hooks.files import cache_dir, write_atomic
from crossreview_hooks.regex import Regex
from crossreview_hooks.text import digest
from crossreview_hooks.view.server import SERVER_NAME
from crossreview_hooks.view.tools import MAX_RESULT_BYTES, SEARCH_SECONDS

SYSTEM_DIR = Path("/etc/codex")
CATALOG = "model_catalog_json"

# A Codex that rejects or ignores one of these does not review.
SAFETY: Mapping[str, object] = {
    "features.shell_tool": False,
    "features.unified_exec": False,
    "approval_policy": "never",
    "approvals_reviewer": "user",  # where a policy overrides `never`, nobody is there to approve
    "web_search": "disabled",
    "notify": [],
    "developer_instructions": "",
    "project_doc_max_bytes": 0,
    "project_root_markers": [],  # or a home directory kept in git would be the project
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
# A review can do without these, most of which save bytes or time. One that Codex rejects is dropped.
ECONOMY: Mapping[str, object] = {
    "include_collaboration_mode_instructions": False,
    "include_environment_context": False,
    "include_permissions_instructions": False,
    "tools.experimental_request_user_input.enabled": False,
    "tools.update_plan.enabled": False,
    "tool_output_token_limit": MAX_RESULT_BYTES // 3,  # or a model that it does not list gets a third of a result
    "features.code_mode": False,
    "features.code_mode_only": False,
    "features.goals": False,
    "features.sleep_tool": False,
    "features.unbounded_connection_retries": False,
}
# Laid over each model in Codex's catalogue. It leaves our tools as plain functions, in place of a JavaScript runner
# with a long manual, an editor and messaging. It also removes a shell that a managed policy has switched on.
_LEAN_MODEL: Mapping[str, object] = {
    "tool_mode": None,
    "shell_type": "disabled",
    "apply_patch_tool_type": None,
    "experimental_supported_tools": [],
    "supports_search_tool": False,
    "input_modalities": ["text"],  # older versions have no switch for their tool that opens a picture
}
# Codex adds these beside any MCP server. They cannot be removed, but their kilobyte of description can.
RESOURCE_TOOLS = ("list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource")
_UNUSED_TOOL = {"description": "Unused.", "parameters": '{"type":"object","properties":{}}'}

_PROFILE = "crossreview"
_INSTRUCTION_FILES = ("AGENTS.md", "AGENTS.override.md")
# What a home of ours does not share with the user's: instructions, and the state of threads.
_UNSHARED = ("agents*.md", "skills", "*sessions", "*.sqlite*", "*.jsonl", "*locks", "tmp", ".tmp", "log", "app-server*")
_SKILL_MENTION = Regex(r"\$([\w:-]{1,64})")
_MAX_SKILL_NAMES = 500


def lean_model(entry: dict[str, Any]) -> dict[str, Any]:
    lean = {**entry, **_LEAN_MODEL}
    if entry.get("model_messages"):
        tools = {"mcp_resources": dict.fromkeys(RESOURCE_TOOLS, _UNUSED_TOOL)}
        lean["model_messages"] = entry["model_messages"] | {"tools": tools}
    return lean


def read_only(workspace: Path, beyond: Mapping[str, str] | None = None) -> dict[str, object]:
    """For any tool of Codex's own that is left: it can read an empty directory, and write nothing.

    `beyond` are other paths, each with "read" or "none".
    """
    readable = dict(beyond or {})
    if set(str(workspace)).isdisjoint("*?[]"):  # Codex refuses to start on a path that looks like a pattern
        readable[str(workspace)] = "read"
    return {
        "default_permissions": _PROFILE,  # `--sandbox` would cancel this
        f"permissions.{_PROFILE}.filesystem": readable,
        f"permissions.{_PROFILE}.network.enabled": False,
        "projects": {str(workspace): {"trust_level": "untrusted"}},
    }


def mcp_servers(users: Iterable[str], ours: Sequence[str] | None) -> dict[str, object]:
    """The user's servers off, which can be done only by name, and ours on if its command is given."""
    servers: dict[str, object] = {name: {"enabled": False} for name in users}
    if ours:
        servers[SERVER_NAME] = {
            "command": ours[0],
            "args": list(ours[1:]),
            "env_vars": ["LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"],  # some Pythons do not start without
            "required": True,  # or the first request may go out before the tools are there
            "startup_timeout_sec": 60,
            "tool_timeout_sec": 4 * SEARCH_SECONDS,
            "default_tools_approval_mode": "approve",
        }
    return {"mcp_servers": servers}


def as_arguments(settings: Mapping[str, object]) -> list[str]:
    arguments = []
    for key, value in settings.items():
        arguments += ["-c", f"{key}={_toml(value)}"]
    return arguments


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_toml(key)}={_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def skills_off(prompt: str, home: Path) -> dict[str, object]:
    """A `$name` or `[$name](path)` in a diff would load any skill left on, and Codex has no switch for them all.

    Every skill in a place that we know is named by path. The mentioned names cover places that we do not.
    """
    entries = []
    seen: set[str] = set()
    for root in (home / "skills", Path.home() / ".agents/skills", SYSTEM_DIR / "skills"):
        for path in _skill_files(root, seen):
            entries.append({"path": path, "enabled": False})
    names = dict.fromkeys(_SKILL_MENTION.findall(prompt))
    for name in islice(names, _MAX_SKILL_NAMES):
        entries.append({"name": name, "enabled": False})
    return {"skills.config": entries}


def _skill_files(root: Path, seen: set[str]) -> Iterator[str]:
    for directory, children, files in os.walk(root, followlinks=True):
        real = os.path.realpath(directory)
        if real in seen:
            children.clear()
            continue
        seen.add(real)
        children[:] = [name for name in children if not name.startswith(".")]
        for name in files:
            if name.upper() == "SKILL.MD":
                yield os.path.realpath(os.path.join(real, name))


def has_global_instructions(home: Path) -> bool:
    paths = [home / name for name in _INSTRUCTION_FILES]
    return any(os.path.isfile(path) and os.path.getsize(path) for path in paths)


def home_without_instructions(home: Path) -> Path:
    """A CODEX_HOME of links to the user's login and configuration. Codex has no switch to leave out its AGENTS.md."""
    mirror = cache_dir("codex", f"home-{digest(str(home))[:16]}")
    for name in os.listdir(home):
        if not any(fnmatch(name.lower(), pattern) for pattern in _UNSHARED):
            with suppress(FileExistsError):
                (mirror / name).symlink_to(home / name)
    return mirror


def return_login(mirror: Path, home: Path) -> None:
    """Codex renews a login through the link. If it replaced the link instead, the user's old token is spent."""
    renewed = mirror / "auth.json"
    original = home / "auth.json"
    with suppress(FileNotFoundError):
        if not renewed.is_symlink():
            if renewed.stat().st_mtime_ns >= original.stat().st_mtime_ns:
                write_atomic(original, renewed.read_bytes())
            renewed.unlink()
