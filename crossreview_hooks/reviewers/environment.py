"""What the environment says about who is running us, and what of it a reviewer's process may have."""

import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path

from crossreview_hooks.reviewers.protocol import ReviewerError

INSIDE_REVIEWER = "CROSSREVIEW_INSIDE_REVIEWER"

# Variables that coding agents set for their commands, with the vendor of the model where the tool has only one.
AGENT_MARKERS = {
    "CLAUDE_CODE_CHILD_SESSION": "anthropic",
    "CODEX_THREAD_ID": "openai",
    "CODEX_SANDBOX": "openai",
    "CODEX_CI": "openai",
    "GEMINI_CLI": "google",
    "AI_AGENT": None,
    "CURSOR_AGENT": None,
    "COPILOT_CLI": None,
    "OPENCODE": None,
    "ANTIGRAVITY_AGENT": None,
    "AUGMENT_AGENT": None,
}
_DROPPED = frozenset({*AGENT_MARKERS, "AGENT", "CLAUDECODE", "PWD", "OLDPWD", "BASH_ENV", "ENV"})
_DROPPED_PREFIXES = (
    *("GIT_", "PRE_COMMIT", "CROSSREVIEW_"),
    *("CODEX_", "OPENAI_", "AZURE_OPENAI_", "CLAUDE_", "ANTHROPIC_", "GEMINI_"),
)
_SECRET_SUFFIXES = ("_KEY", "_TOKEN", "_SECRET", "_PASSWORD")


def client_environment(
    own: Collection[str], foreign: Collection[str], given: Mapping[str, str] = os.environ
) -> dict[str, str]:
    """The environment without git's variables, agents' markers or keys, other than the client's `own` variables.

    `foreign` names the key variables of the user's providers, which can be called anything.
    """
    env = {name: value for name, value in given.items() if name in own or not (name in foreign or _dropped(name))}
    return env | {"PATH": _absolute_path(), INSIDE_REVIEWER: "1"}


def find_program(name: str, configured: str | None) -> Path | None:
    """Look for a client, never relative to the current directory: that is the repository under review."""
    command = Path(os.path.expanduser(configured or name))
    if not command.is_absolute() and os.sep in (configured or ""):
        raise ReviewerError(
            "setup", f"The provider's command, {configured}, is a relative path.", "Give its absolute path."
        )
    candidates = (Path(directory, command) for directory in _absolute_path().split(os.pathsep))
    return next((path for path in candidates if os.path.isfile(path) and os.access(path, os.X_OK)), None)


def key_from(variable: str) -> str:
    """The key that a provider's `api_key_env` names."""
    if not (key := os.environ.get(variable, "").strip()):
        # A key pasted in place of its variable's name must not be printed.
        name = variable if re.fullmatch(r"[A-Z_][A-Z0-9_]*", variable) else "The variable that api_key_env names"
        raise ReviewerError("auth", f"{name} is not set.", "Set it, or remove the provider's api_key_env.")
    return key


def secret_values(env: Mapping[str, str], also: Collection[str] = ()) -> list[str]:
    """The keys in a client's environment. `also` names variables that hold one under an unusual name."""
    return [
        value for name, value in env.items() if len(value) >= 8 and (name in also or name.endswith(_SECRET_SUFFIXES))
    ]


def _dropped(name: str) -> bool:
    return name in _DROPPED or name.startswith(_DROPPED_PREFIXES) or name.endswith(_SECRET_SUFFIXES)


def _absolute_path() -> str:
    return os.pathsep.join(filter(os.path.isabs, os.get_exec_path())) or os.defpath
