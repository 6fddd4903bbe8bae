"""The user's own Codex: its program, login and configuration."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct

from crossreview_hooks.reviewers.environment import find_program
from crossreview_hooks.reviewers.protocol import ReviewerError
from crossreview_hooks.settings.model import Provider

INSTALL = "npm install -g @openai/codex@latest"
SYSTEM_DIR = Path("/etc/codex")
KEY_VARIABLES = ("CODEX_API_KEY", "CODEX_ACCESS_TOKEN")


class UserConfig(Struct, frozen=True):
    """The little that we need from config.toml."""

    model: str | None = None
    effort: str | None = None
    custom_provider: bool = False  # one that may need no login
    uses_keyring: bool = False
    variables: tuple[str, ...] = ()  # those from which its provider takes credentials


def find_codex(provider: Provider) -> Path:
    if program := find_program("codex", provider.command):
        return program
    if provider.command:
        raise ReviewerError(
            "setup", f"Codex is not installed at {provider.command}.", "Correct the provider's command."
        )
    try:
        from codex_cli_bin import bundled_codex_path

        return Path(bundled_codex_path())
    except (ImportError, FileNotFoundError):
        raise ReviewerError("setup", "Codex is not installed.", f"Run: {INSTALL} && codex login") from None


def codex_home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex").absolute()


def config_files() -> tuple[Path, ...]:
    """Weakest first."""
    return SYSTEM_DIR / "config.toml", codex_home() / "config.toml", SYSTEM_DIR / "managed_config.toml"


def has_credentials(provider: Provider) -> bool:
    if provider.api_key_env:
        return bool(os.environ.get(provider.api_key_env))
    return any(map(os.environ.get, KEY_VARIABLES)) or os.path.exists(codex_home() / "auth.json")


def read_config() -> UserConfig:
    """A file that we cannot read counts for nothing here: Codex reports it in its own words."""
    import tomlkit

    document: dict[str, Any] = {}
    for path in config_files():
        with suppress(OSError, ValueError, tomlkit.exceptions.TOMLKitError):
            document |= tomlkit.parse(path.read_text("utf-8-sig")).unwrap()
    try:
        name = document.get("model_provider", "openai")
        provider = document.get("model_providers", {}).get(name, {})
        variables = [provider.get("env_key"), *provider.get("env_http_headers", {}).values()]
    except (AttributeError, TypeError):
        return UserConfig()
    if "bedrock" in str(name) or "aws" in provider:
        variables += ["AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"]
    return UserConfig(
        model=document.get("model"),
        effort=document.get("model_reasoning_effort"),
        custom_provider=name != "openai" and not (provider.get("requires_openai_auth") and not provider.get("env_key")),
        uses_keyring=document.get("cli_auth_credentials_store") in ("keyring", "auto"),
        variables=tuple(variable for variable in variables if isinstance(variable, str)),
    )
