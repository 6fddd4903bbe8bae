"""The table of backends, and the choice of a reviewer whose vendor did not write the change."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from importlib import import_module
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.config.model import BackendKind, Provider, Settings
from crossreview_hooks.errors import UsageError
from crossreview_hooks.reviewers.base import Reviewer
from crossreview_hooks.reviewers.environment import Host
from crossreview_hooks.reviewers.retry import WithFallback
from crossreview_hooks.reviewers.vendors import NAME_VENDORS, vendor_in


class Backend(Struct, frozen=True, kw_only=True):
    reviewer: str  # its module under reviewers/, and its class. It is imported only when it is used.
    vendor: str
    efforts: tuple[str, ...]
    # For a vendor's API: its SDK, its function in api/vendors.py, and where its key and address are by default.
    sdk: str = ""
    connect: str = ""
    key_variables: tuple[str, ...] = ()
    address: str = ""
    address_variable: str = ""


_LOW_TO_MAX = ("low", "medium", "high", "xhigh", "max")
_LEVELS = ("none", "minimal", *_LOW_TO_MAX)
BACKENDS: dict[BackendKind, Backend] = {
    "codex": Backend(reviewer="codex.reviewer:CodexReviewer", vendor="openai", efforts=_LEVELS),
    "claude": Backend(reviewer="claude:ClaudeReviewer", vendor="anthropic", efforts=_LOW_TO_MAX),
    "openai": Backend(
        reviewer="api.reviewer:ApiReviewer",
        vendor="openai",
        efforts=_LEVELS,
        sdk="openai",
        connect="connect_openai",
        key_variables=("OPENAI_API_KEY",),
        address="https://api.openai.com/v1",
        address_variable="OPENAI_BASE_URL",
    ),
    "anthropic": Backend(
        reviewer="api.reviewer:ApiReviewer",
        vendor="anthropic",
        efforts=_LOW_TO_MAX,
        sdk="anthropic",
        connect="connect_anthropic",
        key_variables=("ANTHROPIC_API_KEY",),
        address="https://api.anthropic.com",
        address_variable="ANTHROPIC_BASE_URL",
    ),
    "gemini": Backend(
        reviewer="api.reviewer:ApiReviewer",
        vendor="google",
        efforts=("minimal", "low", "medium", "high"),
        sdk="google.genai",
        connect="connect_gemini",
        key_variables=("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        address="https://generativelanguage.googleapis.com/",
        address_variable="GOOGLE_GEMINI_BASE_URL",
    ),
}


class Spec(Struct, frozen=True):
    """`provider` or `provider/model`, resolved against the settings."""

    name: str
    model: str | None
    provider: Provider
    kind: BackendKind

    def __str__(self) -> str:
        if self.model:
            return f"{self.name}/{self.model}"
        return self.name

    @property
    def backend(self) -> Backend:
        return BACKENDS[self.kind]

    @property
    def is_built_in(self) -> bool:
        return self.name == self.kind


class Setup(Struct, frozen=True):
    """All that a backend is made from."""

    spec: Spec
    effort: str | None  # None leaves it to the provider
    host: Host
    other_keys: frozenset[str]  # the variables that hold other reviewers' keys


class BackendReviewer(Reviewer, Protocol):
    def is_set_up(self) -> bool:
        """Whether this user appears to have the reviewer's program and login, or its key. It starts no process."""


class ReviewerChoice(Struct, frozen=True):
    spec: str
    accepted: tuple[str, ...]  # the listed reviewers whose earlier reviews may be reused
    notice: str = ""


def backend_kind(name: str, provider: Provider) -> BackendKind:
    if provider.kind:
        return provider.kind
    for kind in BACKENDS:
        if kind == name:
            return kind
    return "openai"


def parse_spec(text: str, settings: Settings) -> Spec:
    name, slash, model = text.partition("/")
    name = name.strip().lower()
    model = model.strip()
    providers: dict[str, Provider] = {kind: Provider() for kind in BACKENDS}
    for defined, provider in settings.providers.items():
        providers[defined.lower()] = provider
    if name not in providers:
        raise UsageError(
            f"unknown reviewer {text!r}. Use one of {', '.join(providers)}, as `provider` or `provider/model`, "
            "or define it under `providers` in your own configuration file."
        )
    if slash and (not model or not model.isprintable() or model.startswith("-")):
        raise UsageError(f"reviewer {text!r} needs a model's name after the slash")
    return Spec(name, model or None, providers[name], backend_kind(name, providers[name]))


def check_spec(text: str, settings: Settings) -> Spec:
    """Raise UsageError for an unknown provider, or an effort level that it lacks."""
    spec = parse_spec(text, settings)
    levels = ("default", *spec.backend.efforts)
    if settings.reasoning not in levels:
        raise UsageError(f"{spec.name} has no reasoning level {settings.reasoning!r}. Use one of {', '.join(levels)}.")
    return spec


def open_reviewer(text: str, settings: Settings, host: Host | None = None) -> Reviewer:
    """The reviewer, with the user's `fallback` behind it."""
    host = host or Host()
    first = check_spec(text, settings)
    reviewers = {str(first): _open_backend(first, settings, host)}
    caveats = {}
    for listed in settings.fallback:
        spec = _parse_fallback(listed, settings)
        reviewers.setdefault(str(spec), _open_backend(spec, for_fallback(listed, settings), host))
        if _vendor(spec) in host.authors:
            caveats[str(spec)] = _same_vendor(spec, "Put another vendor's model first in `fallback`")
    if len(reviewers) == 1:
        return reviewers[str(first)]
    return WithFallback(reviewers, caveats)


def for_fallback(text: str, settings: Settings) -> Settings:
    """`reasoning` is chosen for the usual reviewer. A fallback that lacks that level gets its nearest."""
    efforts = _parse_fallback(text, settings).backend.efforts
    if settings.reasoning not in _LEVELS:
        return settings
    wanted = _LEVELS.index(settings.reasoning)
    nearest = min(efforts, key=lambda effort: abs(_LEVELS.index(effort) - wanted))
    return replace(settings, reasoning=nearest)


def _parse_fallback(text: str, settings: Settings) -> Spec:
    try:
        return parse_spec(text, settings)
    except UsageError as error:
        raise UsageError(f"`fallback`: {error}") from error


def open_reviewers(texts: Sequence[str], settings: Settings, host: Host) -> dict[str, Reviewer]:
    """The reviewers of a review's seats. A council of several models has no fallback, which would seat one twice."""
    names = dict.fromkeys(texts)
    if len(names) > 1:
        settings = replace(settings, fallback=())
    return {name: open_reviewer(name, settings, host) for name in names}


def setup_of(spec: Spec, settings: Settings, host: Host) -> Setup:
    other_keys = {provider.api_key_env for provider in settings.providers.values() if provider.api_key_env}
    for backend in BACKENDS.values():
        if backend.vendor != spec.backend.vendor:
            other_keys.update(backend.key_variables)
    effort = None if settings.reasoning == "default" else settings.reasoning
    return Setup(spec, effort, host, frozenset(other_keys))


def _open_backend(spec: Spec, settings: Settings, host: Host) -> BackendReviewer:
    module, _, class_name = spec.backend.reviewer.partition(":")
    reviewer_class = getattr(import_module(f"{__package__}.{module}"), class_name)
    reviewer: BackendReviewer = reviewer_class(setup_of(spec, settings, host))
    return reviewer


def with_reviewer_listed(settings: Settings, text: str) -> Settings:
    """With one more reviewer, as the first choice, unless reviews are off or the user no longer has that one."""
    if not _is_off(settings):
        with suppress(UsageError):
            check_spec(text, settings)
            return replace(settings, reviewer=(text, *settings.reviewer))
    return settings


def choose_reviewer(settings: Settings, authors: Collection[str], host: Host | None = None) -> ReviewerChoice:
    """`authors` are the vendors whose agents wrote the change."""
    if _is_off(settings):
        if len(settings.reviewer) > 1:
            raise UsageError("`none` cannot be one of a list of reviewers")
        return ReviewerChoice("none", ("none",))
    listed = [parse_spec(text, settings) for text in settings.reviewer]
    independent = [spec for spec in listed if _vendor(spec) not in authors]
    dependent = [spec for spec in listed if spec not in independent]
    chosen = _first_set_up(independent + dependent, settings, host)
    check_spec(str(chosen), settings)
    for text in settings.fallback:
        _parse_fallback(text, settings)
    if chosen in independent:
        return ReviewerChoice(str(chosen), _names(chosen, *independent))
    remedy = f"Set up {independent[0]}" if independent else "Add another vendor's model to `reviewer`"
    return ReviewerChoice(str(chosen), _names(chosen, *listed), _same_vendor(chosen, remedy))


def _same_vendor(spec: Spec, remedy: str) -> str:
    return f"Author and reviewer are the same vendor ({_vendor(spec)}). {remedy} for an independent review."


def _is_off(settings: Settings) -> bool:
    return any(text.strip().lower() == "none" for text in settings.reviewer)


def _first_set_up(specs: Sequence[Spec], settings: Settings, host: Host | None) -> Spec:
    if len(specs) > 1:
        for spec in specs:
            if _open_backend(spec, settings, host or Host()).is_set_up():
                return spec
    return specs[0]  # with nothing set up it is asked all the same: its failure says what is missing


def _names(*specs: Spec) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(str, specs)))


def _vendor(spec: Spec) -> str | None:
    if spec.provider.vendor:
        declared = spec.provider.vendor.lower()
        return NAME_VENDORS.get(declared, declared)
    named = vendor_in(spec.model or "")
    # An endpoint of the user's own can serve anyone's model, whatever protocol it speaks.
    if named or spec.provider.base_url:
        return named
    return spec.backend.vendor
