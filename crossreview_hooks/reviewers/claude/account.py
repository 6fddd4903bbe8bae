"""The user's own Claude Code: its program, and how it reaches a model and who pays."""

import json
import os
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from crossreview_hooks.errors import UsageError
from crossreview_hooks.files import read_text
from crossreview_hooks.reviewers.environment import client_environment, find_program, key_from
from crossreview_hooks.reviewers.protocol import ReviewerError
from crossreview_hooks.settings.model import Provider

INSTALL = "npm install -g @anthropic-ai/claude-code@latest"
METERED_KEY = "ANTHROPIC_API_KEY"
_CLOUD = re.compile(r"CLAUDE_CODE_USE_(BEDROCK|VERTEX|FOUNDRY|MANTLE|GATEWAY\w*|ANTHROPIC_\w+)")
# Claude's variables that choose the account, endpoint and model. The rest describe an agent that is running us.
_OWN = re.compile(
    rf"ANTHROPIC_(?!API_KEY$)\w+|{_CLOUD.pattern}|CLAUDE_CONFIG_DIR"
    r"|CLAUDE_CODE_(OAUTH_TOKEN|SKIP_\w+_AUTH|CLIENT_(CERT|KEY\w*)|CERT_STORE|DISABLE_\w+|MAX_OUTPUT_TOKENS|MAX_RETRIES)"
)


class UserSettings(Struct, frozen=True, rename="camel", omit_defaults=True):
    """The part of settings.json that a review keeps. Claude is told to ignore the file, with its permissions."""

    model: str | None = None
    env: dict[str, str | int | float | bool] = {}
    api_key_helper: str | None = None
    aws_auth_refresh: str | None = None
    aws_credential_export: str | None = None
    gcp_auth_refresh: str | None = None


def find_claude(provider: Provider) -> Path:
    if program := find_program("claude", provider.command):
        return program
    if provider.command:
        message = f"Claude Code is not installed at {provider.command}."
        raise ReviewerError("setup", message, "Correct the provider's command.")
    raise ReviewerError("setup", "Claude Code is not installed.", f"Run: {INSTALL} && claude auth login")


def read_settings() -> UserSettings:
    """A broken file is an error: it may name the only endpoint that this user's code is allowed to reach."""
    path = _config_dir() / "settings.json"
    try:
        return msgspec.json.decode((path.exists() and read_text(path).strip()) or "{}", type=UserSettings)
    except (UsageError, msgspec.DecodeError) as error:
        raise ReviewerError(
            "setup", f"Cannot use Claude Code's settings, {path}: {error}", "Correct the file."
        ) from error


def environment(provider: Provider, settings: UserSettings, foreign_keys: Collection[str]) -> dict[str, str]:
    """Claude's environment. It has a metered key only if the user set one for Claude itself."""
    configured = {name: str(value) for name, value in settings.env.items()}
    given = os.environ | configured
    own = [name for name in given if _OWN.fullmatch(name)]
    own += [name for name in given if name.startswith("AWS_")] if _uses_cloud(given) else []
    env = client_environment([*own, *configured.keys() & {METERED_KEY}], foreign_keys, given)
    if provider.base_url:
        env["ANTHROPIC_BASE_URL"] = provider.base_url
    if provider.api_key_env:
        env[METERED_KEY] = key_from(provider.api_key_env)
    return env


def has_stored_login() -> bool:
    """Whether the user signed in, even if that has expired. On macOS the tokens themselves are in the keychain."""
    state = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home(), ".claude.json")
    for path, key in ((_config_dir() / ".credentials.json", "claudeAiOauth"), (state, "oauthAccount")):
        with suppress(OSError, ValueError, AttributeError):
            if json.loads(path.read_bytes()).get(key):
                return True
    return False


def appears_logged_in(provider: Provider) -> bool:
    if provider.api_key_env:
        return bool(os.environ.get(provider.api_key_env))
    settings = read_settings()
    env = environment(provider, settings, ())
    tokens = (METERED_KEY, "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
    return any(map(env.get, tokens)) or _uses_cloud(env) or bool(settings.api_key_helper) or has_stored_login()


def _uses_cloud(env: Mapping[str, str]) -> bool:
    return any(_CLOUD.fullmatch(name) and value.lower() not in ("", "0", "false") for name, value in env.items())


def _config_dir() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
