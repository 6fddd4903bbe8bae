"""The table of backends. Each is imported only when it is used."""

from importlib import import_module
from typing import Any, cast

from msgspec import Struct

from crossreview_hooks.errors import UsageError
from crossreview_hooks.reviewers.protocol import Reviewer
from crossreview_hooks.settings.model import Provider, Settings


class Backend(Struct, frozen=True):
    package: str  # under reviewers/; it has the class below and a light is_set_up(name, provider)
    reviewer: str
    vendor: str
    efforts: tuple[str, ...]
    is_program: bool = False  # it starts a client, from which other providers' keys must be kept


_LOW_TO_MAX = ("low", "medium", "high", "xhigh", "max")
BACKENDS = {
    "codex": Backend("codex", "codex.reviewer:CodexReviewer", "openai", ("none", "minimal", *_LOW_TO_MAX), True),
    "claude": Backend("claude", "claude.reviewer:ClaudeReviewer", "anthropic", _LOW_TO_MAX, True),
    "openai": Backend("api", "api:ApiReviewer", "openai", ("none", "minimal", *_LOW_TO_MAX)),
    "anthropic": Backend("api", "api:ApiReviewer", "anthropic", _LOW_TO_MAX),
    "gemini": Backend("api", "api:ApiReviewer", "google", ("minimal", "low", "medium", "high")),
}


class Spec(Struct, frozen=True):
    """`provider` or `provider/model`, resolved against the settings."""

    name: str
    model: str | None
    provider: Provider
    backend: Backend

    def __str__(self) -> str:
        return f"{self.name}/{self.model}" if self.model else self.name


def parse_spec(text: str, settings: Settings) -> Spec:
    name, slash, model = (part.strip() for part in text.partition("/"))
    name = name.lower()
    providers = {name: Provider() for name in BACKENDS} | {
        name.lower(): provider for name, provider in settings.providers.items()
    }
    if name not in providers:
        raise UsageError(
            f"unknown reviewer {text!r}. Use one of {', '.join(providers)}, as `provider` or `provider/model`, "
            "or define it under `providers` in your own configuration file."
        )
    if slash and not (model and model.isprintable() and not model.startswith("-")):
        raise UsageError(f"reviewer {text!r} needs a model's name after the slash")
    provider = providers[name]
    return Spec(name, model or None, provider, BACKENDS[provider.kind or (name if name in BACKENDS else "openai")])


def check_spec(spec: str, settings: Settings) -> None:
    """Raise UsageError for an unknown provider, or an effort level that it lacks."""
    parsed = parse_spec(spec, settings)
    if settings.reasoning not in (levels := ("default", *parsed.backend.efforts)):
        raise UsageError(
            f"{parsed.name} has no reasoning level {settings.reasoning!r}. Use one of {', '.join(levels)}."
        )


def open_reviewer(spec: str, settings: Settings) -> Reviewer:
    check_spec(spec, settings)
    parsed = parse_spec(spec, settings)
    module, _, name = parsed.backend.reviewer.partition(":")
    arguments: list[Any] = [parsed.name, parsed.provider, parsed.model, settings.reasoning]
    if parsed.backend.is_program:
        arguments.append({provider.api_key_env for provider in settings.providers.values() if provider.api_key_env})
    return cast(Reviewer, getattr(import_module(f"{__package__}.{module}"), name)(*arguments))


def is_set_up(spec: Spec) -> bool:
    """Whether this user appears to have the reviewer's program and login, or its key. It starts no process."""
    return bool(import_module(f"{__package__}.{spec.backend.package}").is_set_up(spec.name, spec.provider))
