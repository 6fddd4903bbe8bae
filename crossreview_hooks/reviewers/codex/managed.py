"""An organisation's managed configuration, which beats every option that we give Codex, without a word."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from crossreview_hooks import __version__
from crossreview_hooks.reviewers.base import ReviewerError
from crossreview_hooks.reviewers.codex.confinement import CATALOG, SAFETY
from crossreview_hooks.system.child import Finished
from crossreview_hooks.view.server import SERVER_NAME

INSTRUCTIONS = "model_instructions_file"
TIER = "service_tier"
FAST_MODE = "features.fast_mode"
CHEAP_TIERS = ("default", "flex")

_MANAGED = "legacyManagedConfig"  # the kinds of layer that rank above the command line
# The values that leave a review as we set it up. A setting with none always changes it.
_HARMLESS: Mapping[str, tuple[object, ...]] = {
    **{key: (value,) for key, value in SAFETY.items()},
    "sandbox_mode": ("read-only",),
    "default_permissions": (":read-only",),
    CATALOG: (),
    INSTRUCTIONS: (),
    TIER: CHEAP_TIERS,
    FAST_MODE: (False,),
}
# With one of these the model could reach beyond the view, or would not be given its task.
_FATAL = ("mcp_servers.", "web_search", "features.apps", INSTRUCTIONS)
# These matter only to tools of Codex's own, which our catalogue takes away.
_SHELL = "features.shell_tool"
_SANDBOX = ("sandbox_mode", "default_permissions")
# These show the model nothing, and nobody is there to approve anything.
_IDLE = ("approval_policy", "approvals_reviewer", "features.unified_exec", TIER, FAST_MODE, CATALOG)


class _Source(Struct):
    type: str


class _Layer(Struct):
    name: _Source
    config: dict[str, Any]


class _Layers(Struct):
    layers: list[_Layer]


class LayerQuery:
    """Asks `codex app-server` for its configuration, which on macOS can come from device management too."""

    _ID = 2

    def __init__(self) -> None:
        self.managed: list[dict[str, Any]] | None = None  # stays None if Codex does not say

    def requests(self) -> str:
        client = {"name": "crossreview", "version": __version__}
        messages = [
            {"id": 1, "method": "initialize", "params": {"clientInfo": client}},
            {"method": "initialized"},
            {"id": self._ID, "method": "config/read", "params": {"includeLayers": True}},
        ]
        return "".join(f"{json.dumps(message)}\n" for message in messages)

    def read(self, line: bytes) -> None:
        match _decoded(line):
            case {"id": self._ID, **response}:
                with suppress(msgspec.ValidationError):
                    layers = msgspec.convert(response.get("result"), _Layers).layers
                    self.managed = [layer.config for layer in layers if layer.name.type.startswith(_MANAGED)]
                raise Finished


def forced_settings(configurations: Iterable[dict[str, Any]]) -> list[str]:
    """The names of those that are set against ours."""
    forced = []
    for configuration in configurations:
        for key, value in _flattened(configuration):
            if (key, value) == ("web_search", "cached"):  # its queries go no further than the provider
                forced.append("cached web search")
            elif _overrides_ours(key, value):
                forced.append(key)
    return forced


def check_forced(forced: Iterable[str], *, has_catalog: bool, is_listed: bool, background: bool) -> list[str]:
    """Raise if Codex may not review with these settings forced on it. Return the notes for the report."""
    names = list(dict.fromkeys(forced))
    has_catalog = has_catalog and CATALOG not in names
    fatal = [name for name in names if name.startswith(_FATAL)]
    if not has_catalog:
        fatal += [name for name in names if name in _SANDBOX]
    if background and TIER in names and FAST_MODE in names:
        fatal.append(TIER)
    if fatal:
        message = f"A managed policy sets what a review by Codex has to switch off: {', '.join(fatal)}."
        remedy = "Ask its owner to set that in /etc/codex/config.toml, where it is a default, or use another reviewer."
        raise ReviewerError("setup", message, remedy)
    if _SHELL in names and not (has_catalog and is_listed):
        message = "A managed policy keeps Codex's shell on, and it cannot be taken from this model."
        raise ReviewerError("setup", message, "Choose a model that Codex lists, or another reviewer.")
    others = [name for name in names if name not in (_SHELL, *_SANDBOX, *_IDLE)]
    if others:
        return [f"A managed policy overrides these settings of Codex in a review: {', '.join(others)}."]
    return []


def _overrides_ours(key: str, value: object) -> bool:
    if key.startswith("mcp_servers.") and key.endswith(".enabled"):
        return value is True and key != f"mcp_servers.{SERVER_NAME}.enabled"
    return key in _HARMLESS and value not in _HARMLESS[key]


def _flattened(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _decoded(line: bytes) -> object:
    with suppress(ValueError):
        return json.loads(line)
    return None
