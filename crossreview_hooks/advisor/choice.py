"""Who advises: crossreview's reviewer, unless advisor.toml or the command line names another."""

import os
from typing import NamedTuple

from msgspec.structs import replace

from crossreview_hooks.advisor.config import AdvisorConfig, AdvisorProvider, config_file, load_keys
from crossreview_hooks.errors import UsageError
from crossreview_hooks.reviewers.api.endpoint import key_variables
from crossreview_hooks.reviewers.choice import choose_reviewer, inside_reviewer
from crossreview_hooks.reviewers.registry import BACKENDS
from crossreview_hooks.settings.model import Provider, Settings

# advisor.env's keys enter the environment under this prefix. There they are masked and kept from every client, and
# under its own name an ANTHROPIC_API_KEY would move a subscription's reviews to a metered account.
_PRIVATE = "CROSSREVIEW_ADVISOR_ENV_"


class Advisor(NamedTuple):
    spec: str
    settings: Settings
    notice: str


def refuse_recursion() -> None:
    if inside_reviewer() or os.environ.get("CODEX_ADVISOR_CHILD") == "1":
        raise UsageError("an advisor or a reviewer cannot ask for another opinion")


def choose_advisor(
    settings: Settings,
    config: AdvisorConfig,
    *,
    spec: str | None = None,
    agent: str | None = None,
) -> Advisor:
    refuse_recursion()
    named = spec or config.model.strip()
    providers = {name: Provider() for name in BACKENDS} | settings.providers
    for name, changes in config.providers.items():
        providers[name] = _merged(name, providers.get(name, Provider()), changes)
    aliases = _export(load_keys())
    settings = replace(
        settings,
        reviewer=(named,) if named else settings.reviewer,
        reasoning=(config.reasoning or "default") if config_file().exists() else settings.reasoning,
        providers={name: _with_key(name, provider, aliases) for name, provider in providers.items()},
    )
    choice = choose_reviewer(settings, agent=agent)
    if choice.spec == "none":
        raise UsageError(f"the reviewer is `none`. Name one with --reviewer, or as `model` in {config_file()}.")
    if (own := config.providers.get(choice.spec.partition("/")[0])) and own.auth_method == "chatgpt":
        os.environ.pop("CODEX_API_KEY", None)  # Codex would prefer it to the login
    return Advisor(choice.spec, settings, choice.notice)


def _merged(name: str, provider: Provider, changes: AdvisorProvider) -> Provider:
    kind = changes.kind or provider.kind
    if (kind or name) == "codex":
        metered = changes.auth_method == "api"
        return replace(provider, kind=kind, api_key_env=(changes.api_key_env or "OPENAI_API_KEY") if metered else None)
    return replace(
        provider,
        kind=kind,
        base_url=changes.base_url or provider.base_url,
        api_key_env=changes.api_key_env or provider.api_key_env,
    )


def _export(keys: dict[str, str]) -> dict[str, str]:
    """Replace the keys of the last reading with these, and return the name that each has been given."""
    aliases = {name: f"{_PRIVATE}{name}_KEY" for name in keys}
    for stale in {name for name in os.environ.copy() if name.startswith(_PRIVATE)} - set(aliases.values()):
        os.environ.pop(stale, None)
    os.environ.update({aliases[name]: value for name, value in keys.items()})
    return aliases


def _with_key(name: str, provider: Provider, aliases: dict[str, str]) -> Provider:
    variables = key_variables(name, provider)
    if any(map(os.environ.get, variables)):
        return provider  # the real environment wins
    return next((replace(provider, api_key_env=aliases[name]) for name in variables if name in aliases), provider)
